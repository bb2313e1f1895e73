//! Sends 128-bit digests through an exchange, and counts how often each side has each of them.

use std::hash::{BuildHasherDefault, Hasher};
use std::ops::Range;

use hashbrown::HashMap;

use super::flush_bytes;
use crate::Result;
use crate::block::{Block, BlockQueue, bucket_labels, bucket_of};
use crate::diff::parts::Kind;
use crate::diff::{SIDES, Side};
use crate::stage::{Context, SpillFile};

/// A digest as it travels. Bits 32 to 63 choose its bucket, and the lowest bits its slice within the bucket.
type Record = [u8; 16];

/// A bucket is counted in this many slices, each with a hash table that fits the processor's cache.
const SLICES: usize = 256;

/// With 1% of rows changed, about one cell in 25 then holds a difference.
const DIGESTS_PER_CELL: usize = 4;
const MAX_CELLS: usize = 1 << 13;

pub struct DigestSender {
    side: Side,
    labels: Vec<i32>,
    buckets: Vec<Vec<Record>>,
    block_records: usize,
}

impl DigestSender {
    pub fn new(side: Side, buckets: usize, context: &Context) -> Result<Self> {
        let block_records = (flush_bytes(context, buckets) / buckets.max(1) / size_of::<Record>()).max(1);
        Ok(Self { side, labels: bucket_labels(buckets)?, buckets: vec![Vec::new(); buckets], block_records })
    }

    /// The label of the bucket that also takes tallies and notes.
    pub fn first_label(&self) -> i32 {
        self.labels[0]
    }

    pub fn send(&mut self, digests: impl IntoIterator<Item = u128>, queue: &mut BlockQueue) {
        for digest in digests {
            let bucket = bucket_of((digest >> 32) as u32, self.buckets.len());
            self.buckets[bucket].push(digest.to_le_bytes());
            if self.buckets[bucket].len() == self.block_records {
                self.flush_bucket(bucket, queue);
            }
        }
    }

    pub fn flush(&mut self, queue: &mut BlockQueue) {
        (0..self.buckets.len()).for_each(|bucket| self.flush_bucket(bucket, queue));
    }

    fn flush_bucket(&mut self, bucket: usize, queue: &mut BlockQueue) {
        if !self.buckets[bucket].is_empty() {
            queue.push(self.labels[bucket], Kind::Digests(self.side).byte(), &[self.buckets[bucket].as_flattened()]);
            self.buckets[bucket].clear();
        }
    }
}

pub fn digests_in(bytes: &[u8]) -> impl Iterator<Item = u128> {
    bytes.as_chunks().0.iter().map(|record| u128::from_le_bytes(*record))
}

/// Digests are hashes already.
#[derive(Default)]
struct Prehashed(u64);

impl Hasher for Prehashed {
    fn write(&mut self, _: &[u8]) {}

    fn write_u128(&mut self, digest: u128) {
        // Bits 64 to 95 and 8 to 39: the digests of a slice differ in them, even if they share a key.
        self.0 = ((digest >> 64) as u64) << 32 | u64::from((digest >> 8) as u32);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

#[derive(Default)]
struct Slice {
    records: [Vec<Record>; 2],
    spilled: Vec<(Side, Range<u64>)>,
    length: usize,
}

impl Slice {
    fn visit(&self, spill: &mut Option<SpillFile>, mut visit: impl FnMut(Side, u128)) -> Result<()> {
        let mut visit_all = |side: Side, bytes: &[u8]| digests_in(bytes).for_each(|digest| visit(side, digest));
        SIDES.into_iter().for_each(|side| visit_all(side, self.records[side].as_flattened()));
        if let Some(file) = spill {
            for (side, record) in &self.spilled {
                visit_all(*side, &file.read(record.clone())?);
            }
        }
        Ok(())
    }
}

pub struct DigestCounter {
    context: Context,
    slices: Vec<Slice>,
    held_bytes: usize,
    spill: Option<SpillFile>,
    counts: HashMap<u128, [u64; 2], BuildHasherDefault<Prehashed>>,
}

impl DigestCounter {
    pub fn new(context: Context) -> Self {
        let slices = (0..SLICES).map(|_| Slice::default()).collect();
        Self { context, slices, held_bytes: 0, spill: None, counts: HashMap::default() }
    }

    /// Takes a block if it holds digests.
    pub fn add(&mut self, block: &Block) -> Result<()> {
        let Some(side) = Kind::side_of(block, Kind::Digests) else { return Ok(()) };
        for digest in digests_in(&block.payload) {
            let slice = &mut self.slices[digest as usize % SLICES];
            slice.records[side].push(digest.to_le_bytes());
            slice.length += 1;
        }
        self.held_bytes += block.payload.len();
        // A growing vector may be only half full.
        if self.held_bytes > self.context.memory_share() * 2 / 5 {
            self.spill()?;
        }
        Ok(())
    }

    fn spill(&mut self) -> Result<()> {
        let file = match &mut self.spill {
            Some(file) => file,
            unopened => unopened.insert(SpillFile::new(&self.context)?),
        };
        for slice in &mut self.slices {
            for side in SIDES {
                let records = std::mem::take(&mut slice.records[side]);
                if !records.is_empty() {
                    slice.spilled.push((side, file.write(&[records.as_flattened()])?));
                }
            }
        }
        self.held_bytes = 0;
        Ok(())
    }

    /// Counts one more slice, and gives each of its digests with its count on each side, or `None` when all are done.
    ///
    /// With `skip_balanced`, most digests that both sides have equally often are left out.
    pub fn next_slice(&mut self, skip_balanced: bool) -> Result<Option<impl Iterator<Item = (u128, [u64; 2])>>> {
        let Some(slice) = self.slices.pop() else { return Ok(None) };
        // Adding is several times cheaper than counting, and a cell whose sides have the same sum has the same digests.
        let cells = (slice.length / DIGESTS_PER_CELL).next_power_of_two().min(MAX_CELLS);
        let cell_of = |digest: u128| (digest as usize / SLICES) & (cells - 1);
        let mut sums = vec![[0u128; 2]; cells];
        if skip_balanced {
            slice.visit(&mut self.spill, |side, digest| {
                let sum = &mut sums[cell_of(digest)][side];
                *sum = sum.wrapping_add(digest);
            })?;
        }
        let is_wanted = |[left, right]: &[u128; 2]| !skip_balanced || left != right;
        if sums.iter().any(is_wanted) {
            slice.visit(&mut self.spill, |side, digest| {
                if is_wanted(&sums[cell_of(digest)]) {
                    self.counts.entry(digest).or_default()[side] += 1;
                }
            })?;
        }
        Ok(Some(self.counts.drain()))
    }
}
