//! Blocks: the `(bucket, block)` rows that pass between stages, through exchanges and to the driver.
//!
//! ```text
//! | kind: u8 | 7 zero bytes | payload length: u64 | payload | padding to 16 bytes |
//! ```
//!
//! A block says how long it is, so a host may join any number of them into one array of bytes. Each feature numbers its
//! own kinds. A payload is IPC messages without a schema, JSON or plain numbers, and only Spark compresses it.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray, Int32Array, RecordBatch};
use arrow::buffer::{Buffer, OffsetBuffer};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::ipc::{ALIGNMENT, split_off};
use crate::schema::{DataType, Field, Schema, batch_of};
use crate::{Error, Result, json};

/// The label of the blocks that a materialising step hands to the driver.
pub const FOR_DRIVER: i32 = -1;

/// The label of blocks that go to no exchange, or to one with a single partition.
pub const UNLABELLED: i32 = 0;

const HEADER_BYTES: usize = 16;

/// Output is handed over in batches of about this size, which stay in the processor's cache.
const BATCH_BYTES: usize = 256 << 10;

pub fn schema() -> Schema {
    Schema::new([Field::new("bucket", DataType::Int), Field::new("block", DataType::Binary)])
}

/// The output of a piece of work that wrote nothing.
pub fn no_blocks() -> RecordBatch {
    RecordBatch::new_empty(schema().physical())
}

/// For each partition of an exchange, a label that Spark's hash partitioning sends there.
///
/// Labelling bucket `i` with `i` would leave a third of the partitions empty and double others.
pub fn bucket_labels(partitions: usize) -> Result<Vec<i32>> {
    const SPARK_SEED: u32 = 42;
    let modulus = i32::try_from(partitions).ok().filter(|n| *n > 0).ok_or_else(|| Error::internal("no partitions"))?;
    let mut labels = vec![FOR_DRIVER; partitions];
    let (mut label, mut missing) = (0i32, partitions);
    while missing > 0 {
        let hash = murmur3::murmur3_32(&mut label.to_le_bytes().as_slice(), SPARK_SEED).map_err(Error::internal)?;
        let slot = &mut labels[(hash as i32).rem_euclid(modulus) as usize];
        if *slot == FOR_DRIVER {
            *slot = label;
            missing -= 1;
        }
        label += 1;
    }
    Ok(labels)
}

/// Spreads evenly distributed hashes over `buckets`.
pub fn bucket_of(hash: u32, buckets: usize) -> usize {
    ((u64::from(hash) * buckets as u64) >> 32) as usize
}

#[derive(Clone)]
pub struct Block {
    pub kind: u8,
    pub payload: Buffer,
}

impl Block {
    /// The blocks in an array of bytes, as the driver and broadcasts get them.
    pub fn split(mut bytes: Buffer) -> Result<Vec<Self>> {
        let mut blocks = Vec::new();
        while !bytes.is_empty() {
            let header = split_off(&mut bytes, HEADER_BYTES)?;
            let length = u64::from_le_bytes(header[8..].try_into().map_err(Error::internal)?) as usize;
            blocks.push(Self { kind: header[0], payload: split_off(&mut bytes, length)? });
            split_off(&mut bytes, length.next_multiple_of(ALIGNMENT) - length)?;
        }
        Ok(blocks)
    }

    /// The blocks in a batch of `(bucket, block)` rows.
    pub fn in_batch(batch: &RecordBatch) -> Result<Vec<Self>> {
        let column = batch.columns().get(1).and_then(|column| column.as_binary_opt::<i32>());
        let column = column.ok_or_else(|| Error::internal("a stage expected blocks"))?;
        let offsets = column.value_offsets();
        let (start, end) = (offsets[0] as usize, offsets[batch.num_rows()] as usize);
        Self::split(column.values().slice_with_length(start, end - start))
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        json::parse(&self.payload)
    }
}

/// The blocks that a stage has written and its host has yet to pull.
#[derive(Default)]
pub struct BlockQueue {
    sealed: VecDeque<(Vec<i32>, Vec<usize>, Vec<u8>)>,
    labels: Vec<i32>,
    lengths: Vec<usize>,
    bytes: Vec<u8>,
}

impl BlockQueue {
    /// Adds one block, whose payload is the pieces joined.
    pub fn push(&mut self, label: i32, kind: u8, pieces: &[impl AsRef<[u8]>]) {
        let length: usize = pieces.iter().map(|piece| piece.as_ref().len()).sum();
        let padded = HEADER_BYTES + length.next_multiple_of(ALIGNMENT);
        if self.bytes.len() + padded > BATCH_BYTES {
            self.seal();
        }
        let end = self.bytes.len() + padded;
        self.bytes.reserve(padded);
        self.bytes.extend(u64::from(kind).to_le_bytes());
        self.bytes.extend((length as u64).to_le_bytes());
        pieces.iter().for_each(|piece| self.bytes.extend_from_slice(piece.as_ref()));
        self.bytes.resize(end, 0);
        self.labels.push(label);
        self.lengths.push(padded);
    }

    pub fn push_json(&mut self, label: i32, kind: u8, value: &impl Serialize) -> Result<()> {
        self.push(label, kind, &[serde_json::to_vec(value)?]);
        Ok(())
    }

    /// Whether a batch's worth is waiting.
    pub fn is_full(&self) -> bool {
        !self.sealed.is_empty()
    }

    pub fn pull(&mut self) -> Result<Option<RecordBatch>> {
        if self.sealed.is_empty() {
            self.seal();
        }
        let Some((labels, lengths, bytes)) = self.sealed.pop_front() else { return Ok(None) };
        let rows = labels.len();
        let offsets = OffsetBuffer::try_from_lengths(lengths).map_err(Error::internal)?;
        let blocks: ArrayRef = Arc::new(BinaryArray::try_new(offsets, bytes.into(), None)?);
        batch_of(vec![Arc::new(Int32Array::from(labels)), blocks], rows).map(Some)
    }

    fn seal(&mut self) {
        use std::mem::take;
        if !self.labels.is_empty() {
            self.sealed.push_back((take(&mut self.labels), take(&mut self.lengths), take(&mut self.bytes)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_of_any_length_round_trip() {
        let payloads: Vec<Vec<u8>> = [0, 1, 16, 17, BATCH_BYTES, 5].map(|length| vec![7; length]).into();
        let mut queue = BlockQueue::default();
        payloads.iter().zip(0..).for_each(|(payload, kind)| queue.push(UNLABELLED, kind, &[payload]));
        let batches = std::iter::from_fn(|| queue.pull().unwrap());
        let blocks: Vec<_> = batches.flat_map(|batch| Block::in_batch(&batch).unwrap()).collect();
        assert_eq!(blocks.iter().map(|block| block.kind).collect::<Vec<_>>(), [0, 1, 2, 3, 4, 5]);
        assert_eq!(blocks.iter().map(|block| block.payload.to_vec()).collect::<Vec<_>>(), payloads);
    }
}
