//! A sample of the differing rows in which every changed field, and each side's own rows, are well represented.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::arrays::{batch_bytes, take_rows};
use crate::block::{Block, UNLABELLED};
use crate::diff::align::Comparison;
use crate::diff::both;
use crate::diff::parts::{Input, Part, PartReader, PartStage, PartWriter, Rows};
use crate::diff::tally::Tally;
use crate::stage::Stage;

/// Enough to meet any value that makes up 1% of a field's changes.
const ROWS_WANTED: u64 = 1000;
const MIN_ROWS_WANTED: u64 = 5;

/// About what the driver receives, at most.
const SAMPLE_BYTES: u64 = 32 << 20;

/// A piece of a sample is left out if its rows are this many times the usual size, within these bounds.
const OUTSIZE_FACTOR: u64 = 4;
const OUTSIZE_BYTES: [u64; 2] = [1 << 20, 16 << 20];

/// The chance that a row is taken, by what is wrong with it.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    changed: BTreeMap<usize, f64>,
    one_sided: [f64; 2],
    max_row_bytes: usize,
}

impl Sample {
    pub fn new(tally: &Tally) -> Self {
        let pair_bytes = 2 * tally.bytes.div_ceil(tally.rows_read().max(1)).max(1);
        let strata = tally.changed.len() as u64 + 2;
        let wanted = (SAMPLE_BYTES / pair_bytes / strata).clamp(MIN_ROWS_WANTED, ROWS_WANTED) as f64;
        let chance = |rows: u64| wanted / rows.max(1) as f64;
        Self {
            changed: tally.changed.iter().map(|(node, rows)| (*node, chance(*rows))).collect(),
            one_sided: tally.level(0).one_sided.map(chance),
            max_row_bytes: (OUTSIZE_FACTOR * pair_bytes).clamp(OUTSIZE_BYTES[0], OUTSIZE_BYTES[1]) as usize,
        }
    }

    pub fn open(self, comparison: Arc<Comparison>) -> Result<Box<dyn Stage>> {
        let best_chance = self.changed.values().copied().fold(0.0, f64::max);
        let stage =
            SampleStage { spec: self, best_chance, comparison: comparison.clone(), writer: PartWriter::default() };
        Input::Compared.feed(&comparison, stage)
    }
}

struct SampleStage {
    spec: Sample,
    best_chance: f64,
    comparison: Arc<Comparison>,
    writer: PartWriter,
}

impl PartStage for SampleStage {
    fn take(&mut self, part: Part) -> Result<()> {
        // One draw a row, so that fields which change together share their sample.
        let draws = (0..part.len() as u32).map(|row| (row, rand::random::<f64>()));
        let sample = match &part {
            Part::Paired(batches) => {
                let rows = part.canonical(&self.comparison)?;
                let is_taken = |(row, draw): &(u32, f64)| {
                    let changed = || rows.changed_nodes(&self.comparison, *row as usize);
                    *draw < self.best_chance
                        && changed().iter().any(|node| self.spec.changed.get(node).is_some_and(|chance| draw < chance))
                };
                let taken: Vec<_> = draws.filter(is_taken).map(|(row, _)| row).collect();
                Part::Paired(both(|side| take_rows(&batches[side], taken.clone()))?)
            }
            Part::OneSided(side, batch) | Part::Rows(side, batch) => {
                let taken = draws.filter(|(_, draw)| *draw < self.spec.one_sided[*side]).map(|(row, _)| row);
                Part::OneSided(*side, take_rows(batch, taken.collect())?)
            }
        };
        let bytes: usize = sample.batches().into_iter().flatten().map(batch_bytes).sum();
        if sample.len() > 0 && bytes <= sample.len() * self.spec.max_row_bytes {
            self.writer.write(UNLABELLED, &sample)
        } else {
            Ok(())
        }
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    fn pull(&mut self) -> Result<Option<RecordBatch>> {
        self.writer.queue.pull()
    }
}

pub fn read(comparison: &Comparison, blocks: &[Block]) -> Result<Vec<Rows>> {
    let mut reader = PartReader::new(comparison);
    blocks.iter().filter_map(|block| reader.decode(block).transpose()).map(|part| part?.canonical(comparison)).collect()
}
