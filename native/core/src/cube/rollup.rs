//! Turns merged cells into the cells of every grouping, and sends those on to be merged with other tasks'.
//!
//! A task has all the cells of its values, so its distinct counts simply add to those of other tasks.

use std::sync::Arc;

use arrow::array::RecordBatch;

use super::accumulators::Kind;
use super::cells::{Cells, Table};
use super::column::make_room;
use super::design::{Design, Lane, Slot};
use super::inbox::{Inbox, Merged};
use super::lattice::Lattice;
use super::numbering::Numbering;
use super::sender::Sender;
use super::wire::Outgoing;
use crate::Result;
use crate::block::{Block, no_blocks};
use crate::stage::{Context, Stage};

/// The groupings of one set of cells, gathered into tables that are worth sending.
struct Rolling {
    lattice: Lattice,
    numberings: Vec<Numbering>,
    radices: Vec<usize>,
    /// The grouping being gathered, and how many of its cells are.
    current: Option<(u64, Arc<Table>, usize)>,
    lane: Lane,
    /// The distinct count, if the cells are values to count.
    counted: Option<usize>,
    /// The depth at which the groupings go back to the inbox, if they are not ready for other tasks.
    kept_at: Option<u32>,
}

impl Rolling {
    /// Gathers about `bytes` of cells, or the rest.
    fn gather(&mut self, design: &Design, bytes: usize) -> Table {
        let kinds = match (self.lane, self.counted) {
            (Lane::Results, Some(_)) => vec![Kind::Rows],
            (Lane::Results, None) => design.kinds_of(Lane::Finest),
            _ => Vec::new(),
        };
        let mut gathered = Table::new(design.keys_of(self.lane), kinds);
        while gathered.held_bytes() <= bytes {
            let Some((id, table, start)) = self.current.take().or_else(|| self.next_grouping(design)) else { break };
            let cell_bytes = table.held_bytes() / table.len.max(1) + 4 * gathered.keys.len();
            let end = table.len.min(start + 1 + bytes / 4 / cell_bytes);
            self.append(&mut gathered, design, id, &table, start..end);
            self.current = Some((id, table, end)).filter(|(_, table, _)| end < table.len);
        }
        gathered
    }

    fn next_grouping(&mut self, design: &Design) -> Option<(u64, Arc<Table>, usize)> {
        let (id, table) = self.lattice.next()?;
        let counts = self.counted.map(|_| Arc::new(table.count(|key| key < design.keys, &self.radices)));
        Some((id, counts.unwrap_or(table), 0))
    }

    fn append(&mut self, gathered: &mut Table, design: &Design, id: u64, table: &Table, cells: std::ops::Range<usize>) {
        let (start, end) = (gathered.len, gathered.len + cells.len());
        for (key, codes) in gathered.keys.iter().zip(&mut gathered.codes) {
            make_room(codes, cells.len());
            match table.codes_of(*key) {
                Some(own) => codes.extend_from_slice(&own[cells.clone()]),
                None if *key == design.keys => codes.resize(end, self.numberings[*key].number_word(id as i64)),
                None => codes.resize(end, self.numberings[*key].number_null()),
            }
        }
        gathered.len = end;
        gathered.grow_states();
        let (from, to): (Vec<_>, Vec<_>) = cells.zip(start..).map(|(from, to)| (from as u32, to as u32)).unzip();
        let mut states = Vec::new();
        for (own, other) in gathered.states.iter_mut().zip(&table.states) {
            states.clear();
            other.export(&from, &mut states);
            own.merge(&to, &states);
        }
    }
}

pub struct RollUpStage {
    design: Arc<Design>,
    context: Context,
    pub inbox: Inbox,
    sender: Sender,
    rolling: Option<Rolling>,
    is_finished: bool,
}

impl RollUpStage {
    pub fn new(design: Arc<Design>, buckets: usize, context: Context) -> Result<Self> {
        let (inbox, sender) = (Inbox::new(design.clone(), context.clone()), Sender::new(design.clone(), buckets)?);
        Ok(Self { design, context, inbox, sender, rolling: None, is_finished: false })
    }

    /// Starts on some cells. The ones before must be done, which they are once `pull` has given `None`.
    pub fn start(&mut self, cells: Cells, kept_at: Option<u32>) -> Result<()> {
        let Cells { lane, numberings, table, .. } = cells;
        let radices: Vec<_> = numberings.iter().map(Numbering::len).collect();
        let (lane, counted) = match lane {
            Lane::GroupedValues(distinct) => {
                let table = &table.count(|key| key <= self.design.keys, &radices);
                let first_state = self.design.position(Slot::Distinct(distinct));
                return self.sender.send(&Outgoing {
                    lane: Lane::Results,
                    table,
                    numberings: &numberings,
                    first_state,
                });
            }
            Lane::Values(distinct) if kept_at.is_some() => (Lane::GroupedValues(distinct), None),
            Lane::Values(distinct) => (Lane::Results, Some(distinct)),
            Lane::Finest | Lane::Results => (Lane::Results, None),
        };
        let numbering_bytes = numberings.iter().map(Numbering::held_bytes).sum::<usize>() + self.inbox.held_bytes();
        let budget = (self.context.memory_share() * 7 / 8).saturating_sub(numbering_bytes);
        let lattice = Lattice::new(&self.design.groupings, table, radices.clone(), budget);
        self.rolling = Some(Rolling { lattice, numberings, radices, current: None, lane, counted, kept_at });
        Ok(())
    }

    /// Does a little work, and says whether there was any.
    fn step(&mut self) -> Result<bool> {
        if let Some(mut rolling) = self.rolling.take() {
            let table = &rolling.gather(&self.design, self.sender.batch_bytes(&self.context));
            if table.len > 0 {
                let first_state = rolling.counted.map_or(0, |distinct| self.design.position(Slot::Distinct(distinct)));
                let cells = Outgoing { lane: rolling.lane, table, numberings: &rolling.numberings, first_state };
                match rolling.kept_at {
                    Some(depth) => self.inbox.keep(&cells, depth)?,
                    None => self.sender.send(&cells)?,
                }
                self.rolling = Some(rolling);
            }
            return Ok(true);
        }
        match if self.is_finished { self.inbox.merge()? } else { None } {
            Some(Merged::Complete(cells)) => self.start(cells, None)?,
            Some(Merged::Partial(cells, depth)) => self.start(cells, Some(depth))?,
            Some(Merged::NotYet) => {}
            None => return Ok(false),
        }
        Ok(true)
    }
}

impl Stage for RollUpStage {
    fn push(&mut self, batch: RecordBatch) -> Result<()> {
        Block::in_batch(&batch)?.into_iter().try_for_each(|block| self.inbox.receive(block.payload))
    }

    fn finish(&mut self) -> Result<()> {
        self.is_finished = true;
        Ok(())
    }

    fn pull(&mut self) -> Result<Option<RecordBatch>> {
        if self.sender.queue.is_full() || !self.step()? {
            return self.sender.queue.pull();
        }
        Ok(Some(no_blocks()))
    }
}
