//! The map side of the first pass: each row becomes 16 bytes.
//!
//! ```text
//! | 32 bits of the key's digest | 96 bits of the whole row's digest |
//! ```
//!
//! The row's bits choose the bucket, so a hot key spreads over all tasks. The key's bits let the second pass pick out
//! the rows to compare after hashing their keys alone.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};

use super::DigestSender;
use super::digests::digests_in;
use crate::Result;
use crate::block::{Block, BlockQueue, FOR_DRIVER};
use crate::diff::align::Comparison;
use crate::diff::parts::Kind;
use crate::diff::tally::Tally;
use crate::diff::values::{Canonical, Digester};
use crate::diff::{Left, Right, Side};
use crate::stage::{Context, Stage};

const ROW_BITS: u32 = 96;

pub fn key_prefix(digest: u128) -> u32 {
    (digest >> ROW_BITS) as u32
}

pub fn fingerprints(digester: &mut Digester, comparison: &Comparison, rows: &Canonical) -> Vec<u128> {
    let mut digests = digester.rows(comparison, rows);
    if !comparison.key.is_empty() || comparison.root.tolerant {
        let row_mask = (1 << ROW_BITS) - 1;
        let keys = digester.keys(comparison, rows);
        digests.iter_mut().zip(keys).for_each(|(digest, key)| *digest = *digest & row_mask | key & !row_mask);
    }
    digests
}

#[derive(Serialize, Deserialize)]
pub struct Fingerprint {
    pub side: Side,
    pub buckets: usize,
    /// Also tell the driver the fingerprints of about this many keys: the smallest, so that all tasks pick alike.
    pub sampled_keys: usize,
}

impl Fingerprint {
    pub fn open(self, comparison: Arc<Comparison>, context: Context) -> Result<Box<dyn Stage>> {
        Ok(Box::new(FingerprintStage {
            digester: Digester::new(comparison.setup.seed),
            sender: DigestSender::new(self.side, self.buckets, &context)?,
            spec: self,
            comparison,
            tally: Tally::default(),
            sample: Vec::new(),
            sample_ceiling: u128::MAX,
            queue: BlockQueue::default(),
        }))
    }
}

struct FingerprintStage {
    spec: Fingerprint,
    comparison: Arc<Comparison>,
    digester: Digester,
    sender: DigestSender,
    tally: Tally,
    sample: Vec<u128>,
    sample_ceiling: u128,
    queue: BlockQueue,
}

impl FingerprintStage {
    fn add_to_sample(&mut self, fingerprints: &[u128]) {
        let wanted = self.spec.sampled_keys;
        self.sample.extend(fingerprints.iter().filter(|fingerprint| **fingerprint < self.sample_ceiling));
        if self.sample.len() > 2 * wanted {
            self.sample_ceiling = *self.sample.select_nth_unstable(wanted).1;
            self.sample.truncate(wanted);
        }
    }
}

impl Stage for FingerprintStage {
    fn push(&mut self, batch: RecordBatch) -> Result<()> {
        let (comparison, side) = (&self.comparison, self.spec.side);
        let rows = Canonical::rows(comparison, side, &batch)?;
        let fingerprints = fingerprints(&mut self.digester, comparison, &rows);
        self.tally.count_present(comparison, side, &batch, || Ok(&rows))?;
        self.tally.add_to_balance(side, &fingerprints);
        if self.spec.sampled_keys > 0 {
            self.add_to_sample(&fingerprints);
        }
        self.sender.send(fingerprints, &mut self.queue);
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.sender.flush(&mut self.queue);
        if !self.sample.is_empty() {
            let records: Vec<_> = self.sample.iter().map(|fingerprint| fingerprint.to_le_bytes()).collect();
            self.queue.push(FOR_DRIVER, Kind::Sample(self.spec.side).byte(), &records);
        }
        self.queue.push_json(self.sender.first_label(), Kind::Tally.byte(), &self.tally)
    }

    fn pull(&mut self) -> Result<Option<RecordBatch>> {
        self.queue.pull()
    }
}

/// Among the keys that both sides' samples share, the share whose rows differ, if enough are shared to tell.
pub fn share_of_changed_rows(blocks: &[Block]) -> Option<f64> {
    const ENOUGH_KEYS: usize = 30;
    let of = |side| {
        blocks.iter().filter(move |block| Kind::Sample(side).is(block)).flat_map(|block| digests_in(&block.payload))
    };
    // A key that repeats says nothing: which of its rows were read is chance.
    let mut left = HashMap::new();
    of(Left).for_each(|fingerprint| {
        _ = left.entry(key_prefix(fingerprint)).and_modify(|seen| *seen = None).or_insert(Some(fingerprint))
    });
    let differs: Vec<bool> = of(Right).filter_map(|right| Some((*left.get(&key_prefix(right))?)? != right)).collect();
    (differs.len() >= ENOUGH_KEYS)
        .then(|| differs.iter().filter(|differs| **differs).count() as f64 / differs.len() as f64)
}
