//! The map side of the comparing pass: whole rows go to the bucket of their key.

use std::sync::Arc;

use arrow::array::RecordBatch;
use fastbloom::BloomFilter;
use serde::{Deserialize, Serialize};

use super::fingerprint::{fingerprints, key_prefix};
use super::flush_bytes;
use crate::Result;
use crate::arrays::{batch_bytes, interleave_rows, take_rows, unpack_batch};
use crate::block::{Block, bucket_labels, bucket_of};
use crate::diff::Side;
use crate::diff::align::Comparison;
use crate::diff::parts::{Kind, Part, PartWriter};
use crate::diff::tally::Tally;
use crate::diff::values::{Canonical, Digester};
use crate::stage::{Context, Stage};

/// A batch costs this much for each column even when it is tiny, as most are after a selective filter.
const COLUMN_OVERHEAD_BYTES: usize = 256;

#[derive(Serialize, Deserialize)]
pub struct Pack {
    pub side: Side,
    pub buckets: usize,
    /// Send only the rows whose keys are in the broadcast.
    pub only_unmatched: bool,
}

impl Pack {
    pub fn open(self, comparison: Arc<Comparison>, context: Context) -> Result<Box<dyn Stage>> {
        Ok(Box::new(PackStage {
            side: self.side,
            filter: self.only_unmatched.then(|| KeyFilter::new(context.broadcast())),
            digester: Digester::new(comparison.setup.seed),
            labels: bucket_labels(self.buckets)?,
            buckets: vec![Vec::new(); self.buckets],
            batches: Vec::new(),
            held_bytes: 0,
            tally: Tally::default(),
            writer: PartWriter::default(),
            comparison,
            context,
        }))
    }
}

/// The keys that the first pass could not match. A false positive lets equal rows through, on both sides alike.
struct KeyFilter(BloomFilter);

impl KeyFilter {
    fn new(blocks: &[Block]) -> Self {
        const BITS_PER_KEY: usize = 32;
        const MAX_BITS: usize = 1 << 27;
        let keys = || blocks.iter().filter(|block| Kind::Keys.is(block)).flat_map(|block| block.payload.as_chunks().0);
        let mut filter = BloomFilter::with_num_bits((keys().count() * BITS_PER_KEY).clamp(512, MAX_BITS)).hashes(4);
        keys().for_each(|key| _ = filter.insert_hash(Self::spread(u32::from_le_bytes(*key))));
        Self(filter)
    }

    /// The filter wants 64 well-mixed bits.
    fn spread(prefix: u32) -> u64 {
        u64::from(prefix).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    }

    fn contains(&self, key: u128) -> bool {
        self.0.contains_hash(Self::spread(key_prefix(key)))
    }
}

struct PackStage {
    comparison: Arc<Comparison>,
    context: Context,
    side: Side,
    filter: Option<KeyFilter>,
    digester: Digester,
    labels: Vec<i32>,
    /// For each bucket, its rows as positions in `batches`.
    buckets: Vec<Vec<(usize, usize)>>,
    batches: Vec<RecordBatch>,
    held_bytes: usize,
    tally: Tally,
    writer: PartWriter,
}

impl PackStage {
    fn flush(&mut self) -> Result<()> {
        let batches: Vec<_> = self.batches.iter().collect();
        for (rows, label) in self.buckets.iter_mut().zip(&self.labels).filter(|(rows, _)| !rows.is_empty()) {
            self.writer.write(*label, &Part::Rows(self.side, interleave_rows(&batches, rows)?))?;
            rows.clear();
        }
        self.batches.clear();
        self.held_bytes = 0;
        Ok(())
    }
}

impl Stage for PackStage {
    fn push(&mut self, batch: RecordBatch) -> Result<()> {
        let (comparison, side) = (&*self.comparison, self.side);
        self.tally.count_present(comparison, side, &batch, || Canonical::rows(comparison, side, &batch))?;
        let keys = self.digester.keys_of_batch(comparison, side, &batch)?;
        let is_wanted = |key: &u128| self.filter.as_ref().is_none_or(|filter| filter.contains(*key));
        let buckets = self.buckets.len();
        let wanted = keys.iter().zip(0..).filter(|(key, _)| is_wanted(key));
        let mut rows: Vec<(u32, u32)> =
            wanted.map(|(key, row)| (bucket_of(*key as u32, buckets) as u32, row)).collect();
        if rows.is_empty() {
            return Ok(());
        }
        // Ordered now, while the batch is in the cache, so that writing a bucket later reads runs of rows.
        rows.sort_unstable_by_key(|(bucket, _)| *bucket);
        let batch = unpack_batch(&take_rows(&batch, rows.iter().map(|(_, row)| *row).collect())?)?;
        if self.filter.is_some() {
            // For the driver to check that these are the rows that the first pass saw.
            let selected = Canonical::rows(comparison, side, &batch)?;
            self.tally.add_to_balance(side, &fingerprints(&mut self.digester, comparison, &selected));
        }
        rows.iter()
            .enumerate()
            .for_each(|(row, (bucket, _))| self.buckets[*bucket as usize].push((self.batches.len(), row)));
        self.held_bytes += batch_bytes(&batch)
            + rows.len() * size_of::<(usize, usize)>()
            + batch.num_columns() * COLUMN_OVERHEAD_BYTES;
        self.batches.push(batch);
        if self.held_bytes >= flush_bytes(&self.context, buckets) { self.flush() } else { Ok(()) }
    }

    fn finish(&mut self) -> Result<()> {
        self.flush()?;
        self.writer.queue.push_json(self.labels[0], Kind::Tally.byte(), &self.tally)
    }

    fn pull(&mut self) -> Result<Option<RecordBatch>> {
        self.writer.queue.pull()
    }
}
