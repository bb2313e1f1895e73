//! The reduce side of the comparing pass: sorts, pairs and counts a bucket's rows, and writes those that differ.

use std::sync::Arc;

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};

use super::chunk::{Scope, Selection};
use super::pairing::{Pairer, Row, Sink};
use super::sorter::Sorter;
use crate::Result;
use crate::block::{self, Block, FOR_DRIVER, UNLABELLED};
use crate::diff::align::Comparison;
use crate::diff::parts::{Kind, Part, PartReader, PartWriter};
use crate::diff::tally::{Counter, Tally};
use crate::diff::values::Outcome;
use crate::diff::{Left, SIDES, Side, both};
use crate::stage::{Context, Stage};

/// Rows are paired this many at a time between two calls.
const STEPS_PER_PULL: usize = 4096;

/// More would gain no speed, however much memory the executor has.
const MAX_HELD_BYTES: usize = 64 << 20;

/// Which rows are written, once they are paired and counted.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Keep {
    Nothing,
    #[default]
    Differences,
    Everything,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Compare {
    /// Also pass the input on, for a job that has no exchange to keep it.
    pub keep_input: bool,
    pub keep: Keep,
}

impl Compare {
    pub fn open(self, comparison: Arc<Comparison>, context: Context) -> Result<Box<dyn Stage>> {
        let scopes = SIDES.map(|side| Scope { comparison: comparison.clone(), context: context.clone(), side });
        Ok(Box::new(CompareStage {
            keep_input: self.keep_input,
            reader: PartReader::new(&comparison),
            sorters: scopes.clone().map(Sorter::new),
            phase: Phase::Reading,
            received: Tally::default(),
            collector: Collector {
                keep: self.keep,
                chunk_bytes: scopes[Left].chunk_bytes(),
                counter: Counter::new(&comparison),
                comparison,
                paired: Default::default(),
                one_sided: Default::default(),
                writer: PartWriter::default(),
            },
            scopes,
        }))
    }
}

enum Phase {
    Reading,
    Merging,
    Pairing(Box<Pairer>),
    Done,
}

struct CompareStage {
    scopes: [Scope; 2],
    keep_input: bool,
    reader: PartReader,
    sorters: [Sorter; 2],
    phase: Phase,
    /// What the map tasks counted.
    received: Tally,
    collector: Collector,
}

impl CompareStage {
    fn work(&mut self) -> Result<()> {
        match &mut self.phase {
            Phase::Merging if both(|side| self.sorters[side].shorten_runs())? == [true; 2] => {
                let cursors = both(|side| self.sorters[side].finish())?;
                self.phase = Phase::Pairing(Box::new(Pairer::new(self.scopes.clone(), cursors)));
            }
            Phase::Pairing(pairer) => {
                for _ in 0..STEPS_PER_PULL {
                    if !pairer.step(&mut self.collector)? {
                        self.phase = Phase::Done;
                        return self.collector.finish(&self.received);
                    }
                    if self.collector.writer.queue.is_full() {
                        break;
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl Stage for CompareStage {
    fn push(&mut self, batch: RecordBatch) -> Result<()> {
        let blocks = Block::in_batch(&batch)?;
        self.received.merge(&Tally::of(&blocks)?);
        for block in &blocks {
            let Some(Part::Rows(side, rows)) = self.reader.decode(block)? else { continue };
            self.sorters[side].push(rows)?;
            if self.keep_input {
                self.collector.writer.queue.push(UNLABELLED, block.kind, &[block.payload.as_slice()]);
            }
        }
        // The other half is for the canonical form of rows whose keys repeat, and for the output.
        let limit = (self.scopes[Left].context.memory_share() / 2).min(MAX_HELD_BYTES);
        if self.sorters.iter().map(|sorter| sorter.held_bytes).sum::<usize>() > limit {
            self.sorters.iter_mut().try_for_each(Sorter::spill)?;
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        if self.sorters.iter().any(Sorter::has_spilled) {
            self.sorters.iter_mut().try_for_each(Sorter::spill)?;
        }
        self.phase = Phase::Merging;
        Ok(())
    }

    fn pull(&mut self) -> Result<Option<RecordBatch>> {
        if let Some(ready) = self.collector.writer.queue.pull()? {
            return Ok(Some(ready));
        }
        if matches!(self.phase, Phase::Reading | Phase::Done) {
            return Ok(None);
        }
        self.work()?;
        Ok(Some(self.collector.writer.queue.pull()?.unwrap_or_else(block::no_blocks)))
    }
}

/// Counts the rows as they are placed, and writes those that are kept.
struct Collector {
    comparison: Arc<Comparison>,
    keep: Keep,
    chunk_bytes: usize,
    counter: Counter,
    paired: [Selection; 2],
    one_sided: [Selection; 2],
    writer: PartWriter,
}

impl Collector {
    fn is_due(&self, selection: &Selection) -> bool {
        selection.bytes >= self.chunk_bytes / 4 || selection.pinned_bytes >= 4 * self.chunk_bytes
    }

    fn write_paired(&mut self) -> Result<()> {
        if self.paired[Left].is_empty() {
            return Ok(());
        }
        self.writer.write(UNLABELLED, &Part::Paired(both(|side| self.paired[side].take())?))
    }

    fn write_one_sided(&mut self, side: Side) -> Result<()> {
        if self.one_sided[side].is_empty() {
            return Ok(());
        }
        self.writer.write(UNLABELLED, &Part::OneSided(side, self.one_sided[side].take()?))
    }

    fn finish(&mut self, received: &Tally) -> Result<()> {
        self.write_paired()?;
        both(|side| self.write_one_sided(side))?;
        let mut tally = std::mem::take(&mut self.counter).into_tally();
        tally.merge(received);
        self.writer.queue.push_json(FOR_DRIVER, Kind::Tally.byte(), &tally)
    }
}

impl Sink for Collector {
    #[inline]
    fn pair(&mut self, rows: [Row; 2]) -> Result<()> {
        let outcome = self.counter.pair(&self.comparison, rows.map(|(chunk, row)| chunk.row(row)));
        if self.keep == Keep::Nothing || self.keep == Keep::Differences && outcome != Outcome::Different {
            return Ok(());
        }
        self.paired.iter_mut().zip(rows).for_each(|(selection, (chunk, row))| selection.push(chunk, row));
        if self.paired.iter().any(|selection| self.is_due(selection)) { self.write_paired() } else { Ok(()) }
    }

    fn one_sided(&mut self, side: Side, (chunk, row): Row) -> Result<()> {
        self.counter.one_sided(&self.comparison, side, chunk.row(row));
        if self.keep == Keep::Nothing {
            return Ok(());
        }
        self.one_sided[side].push(chunk, row);
        if self.is_due(&self.one_sided[side]) { self.write_one_sided(side) } else { Ok(()) }
    }
}
