//! Keeps the blocks that a task receives, on disk if need be, and merges them a slice at a time.
//!
//! A slice whose cells outgrow memory is cut into smaller ones, one depth down, which are merged before any other.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::buffer::Buffer;

use super::cells::Cells;
use super::design::{Design, Lane};
use super::wire::{Outgoing, Spread, address};
use crate::Result;
use crate::stage::{Context, SpillFile};

const SLICES_PER_CUT: usize = 16;

/// So few cells are not worth cutting up, however large they are.
const MIN_CELLS_TO_CUT: usize = 16;

/// Values that still overflow at this depth are few, and each has too many cells: no cut would part them.
const HOT_VALUES_DEPTH: u32 = 2;

/// One call merges about this much, so that the task can be cancelled in between.
const STEP_BYTES: usize = 16 << 20;

enum Stored {
    Held(Buffer),
    Spilled(Range<u64>),
}

struct Merging {
    depth: u32,
    blocks: Vec<Stored>,
    cells: Cells,
    has_overflowed: bool,
}

pub enum Merged {
    /// Cells that no other block adds to.
    Complete(Cells),
    /// Some of the cells of hot values. Their groupings must come back through [`Inbox::keep`] at this depth.
    Partial(Cells, u32),
    NotYet,
}

pub struct Inbox {
    design: Arc<Design>,
    context: Context,
    /// By depth, lane and slice.
    slices: BTreeMap<(u32, Lane, usize), Vec<Stored>>,
    held_bytes: usize,
    file: Option<SpillFile>,
    merging: Option<Merging>,
}

impl Inbox {
    pub fn new(design: Arc<Design>, context: Context) -> Self {
        Self { design, context, slices: BTreeMap::new(), held_bytes: 0, file: None, merging: None }
    }

    pub fn is_empty(&self) -> bool {
        self.slices.is_empty()
    }

    pub fn held_bytes(&self) -> usize {
        self.held_bytes
    }

    /// Takes a block from an exchange.
    pub fn receive(&mut self, payload: Buffer) -> Result<()> {
        let (lane, slice, _) = address(&payload)?;
        self.held_bytes += payload.len();
        self.slices.entry((0, lane, slice)).or_default().push(Stored::Held(payload));
        if self.held_bytes <= self.context.memory_share() * 3 / 8 {
            return Ok(());
        }
        let file = opened(&mut self.file, &self.context)?;
        for blocks in self.slices.values_mut() {
            for block in blocks.iter_mut().rev() {
                let Stored::Held(payload) = block else { break };
                *block = Stored::Spilled(file.write(&[payload.as_slice()])?);
            }
        }
        self.held_bytes = 0;
        Ok(())
    }

    /// Sets aside cells of this task's own.
    pub fn keep(&mut self, cells: &Outgoing, depth: u32) -> Result<()> {
        let file = opened(&mut self.file, &self.context)?;
        // As buckets, since a block does not need to say its slice to stay in the task.
        cells.scatter(&self.design, Spread { buckets: SLICES_PER_CUT, slices: 1, depth }, |slice, payload| {
            self.slices.entry((depth, cells.lane, slice)).or_default().push(Stored::Spilled(file.write(&[payload])?));
            Ok(())
        })
    }

    fn no_cells(&self, lane: Lane) -> Cells {
        Cells::new(&self.design, lane, self.context.memory_share() / 32)
    }

    /// Merges some more, or gives `None` when every block is merged.
    pub fn merge(&mut self) -> Result<Option<Merged>> {
        let mut merging = match self.merging.take() {
            Some(merging) => merging,
            None => {
                let Some(((depth, lane, _), blocks)) = self.slices.pop_last() else { return Ok(None) };
                Merging { depth, blocks, cells: self.no_cells(lane), has_overflowed: false }
            }
        };
        let (mut merged_bytes, mut is_full) = (0, false);
        while merged_bytes < STEP_BYTES && !is_full {
            let payload = match merging.blocks.pop() {
                Some(Stored::Held(payload)) => payload,
                Some(Stored::Spilled(record)) => opened(&mut self.file, &self.context)?.read(record)?,
                None => break,
            };
            merged_bytes += payload.len();
            merging.cells.absorb(payload)?;
            is_full = self.is_full(&merging.cells);
        }
        let is_last = merging.blocks.is_empty();
        if is_last && !merging.has_overflowed {
            return Ok(Some(Merged::Complete(merging.cells)));
        }
        let mut outcome = Merged::NotYet;
        if is_full || is_last {
            let (lane, depth) = (merging.cells.lane, merging.depth);
            let cells = std::mem::replace(&mut merging.cells, self.no_cells(lane));
            merging.has_overflowed = true;
            match lane {
                Lane::Values(_) if depth >= HOT_VALUES_DEPTH => outcome = Merged::Partial(cells, depth + 1),
                _ => self.keep(&cells.outgoing(), depth + 1)?,
            }
        }
        self.merging = Some(merging).filter(|_| !is_last);
        Ok(Some(outcome))
    }

    fn is_full(&self, cells: &Cells) -> bool {
        let to_roll_up = if cells.lane == Lane::Results { 0 } else { cells.coarser_bytes() };
        let room = (self.context.memory_share() * 3 / 4).saturating_sub(self.held_bytes);
        cells.table.len > MIN_CELLS_TO_CUT
            && cells.held_bytes() + to_roll_up > room.max(self.context.memory_share() / 4)
    }
}

fn opened<'a>(file: &'a mut Option<SpillFile>, context: &Context) -> Result<&'a mut SpillFile> {
    Ok(match file {
        Some(file) => file,
        unopened => unopened.insert(SpillFile::new(context)?),
    })
}
