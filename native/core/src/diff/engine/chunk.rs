//! Batches of one side's rows with their key digests, and ways to point into them.

use std::cmp::Ordering;
use std::sync::{Arc, OnceLock};

use arrow::array::RecordBatch;

use crate::Result;
use crate::arrays::{batch_bytes, interleave_rows};
use crate::diff::Side;
use crate::diff::align::Comparison;
use crate::diff::values::{Canonical, Cell, Digester, value_order};
use crate::stage::Context;

/// What the parts of a compare stage need to know about one side.
#[derive(Clone)]
pub struct Scope {
    pub comparison: Arc<Comparison>,
    pub context: Context,
    pub side: Side,
}

impl Scope {
    /// Small enough for a merge to hold one chunk of each run.
    pub fn chunk_bytes(&self) -> usize {
        (self.context.memory_share() / 128).min(1 << 20)
    }

    pub fn chunk(&self, batch: RecordBatch) -> Result<Arc<Chunk>> {
        let keys = Digester::new(self.comparison.setup.seed).keys_of_batch(&self.comparison, self.side, &batch)?;
        Ok(self.chunk_with_keys(batch, keys))
    }

    pub fn chunk_with_keys(&self, batch: RecordBatch, keys: Vec<u128>) -> Arc<Chunk> {
        let row_bytes = batch_bytes(&batch) / batch.num_rows().max(1) + size_of::<u128>();
        Arc::new(Chunk { batch, keys, row_bytes, scope: self.clone(), rows: OnceLock::new() })
    }
}

pub struct Chunk {
    pub batch: RecordBatch,
    pub keys: Vec<u128>,
    /// The average.
    pub row_bytes: usize,
    scope: Scope,
    rows: OnceLock<Canonical>,
}

impl Chunk {
    /// Made when first needed, since sorting needs it only where keys repeat.
    #[inline]
    pub fn row(&self, row: usize) -> Cell<'_> {
        let make = || Canonical::rows(&self.scope.comparison, self.scope.side, &self.batch);
        self.rows.get_or_init(|| make().expect("a decoded block has its side's types and no dictionaries")).at(row)
    }

    /// The order of two rows: by key digest, then by value.
    #[inline]
    pub fn order(&self, row: usize, other: &Self, other_row: usize) -> Ordering {
        let comparison = &self.scope.comparison;
        let key_is_whole_row = comparison.key.is_empty() && !comparison.root.tolerant;
        match self.keys[row].cmp(&other.keys[other_row]) {
            Ordering::Equal if !key_is_whole_row => value_order(&comparison.root, self.row(row), other.row(other_row)),
            by_key => by_key,
        }
    }
}

/// Rows picked from chunks, to be copied out together.
#[derive(Default)]
pub struct Selection {
    chunks: Vec<Arc<Chunk>>,
    rows: Vec<(usize, usize)>,
    /// The size of the chunks that it keeps alive.
    pub pinned_bytes: usize,
    /// The size of the picked rows.
    pub bytes: usize,
}

impl Selection {
    #[inline]
    pub fn push(&mut self, chunk: &Arc<Chunk>, row: usize) {
        let position = self.chunks.iter().rposition(|known| Arc::ptr_eq(known, chunk)).unwrap_or_else(|| {
            self.pinned_bytes += chunk.row_bytes * chunk.keys.len();
            self.chunks.push(chunk.clone());
            self.chunks.len() - 1
        });
        self.rows.push((position, row));
        self.bytes += chunk.row_bytes;
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn keys(&self) -> Vec<u128> {
        self.rows.iter().map(|(chunk, row)| self.chunks[*chunk].keys[*row]).collect()
    }

    /// Copies the rows out, and starts afresh.
    pub fn take(&mut self) -> Result<RecordBatch> {
        let Self { chunks, rows, .. } = std::mem::take(self);
        interleave_rows(&chunks.iter().map(|chunk| &chunk.batch).collect::<Vec<_>>(), &rows)
    }
}

pub type Chunks = Box<dyn Iterator<Item = Result<Arc<Chunk>>> + Send>;

/// Reads chunks a row at a time.
pub struct Cursor {
    rest: Chunks,
    chunk: Option<Arc<Chunk>>,
    row: usize,
}

impl Cursor {
    /// None of the chunks may be empty.
    pub fn new(mut chunks: Chunks) -> Result<Self> {
        Ok(Self { chunk: chunks.next().transpose()?, rest: chunks, row: 0 })
    }

    #[inline]
    pub fn head(&self) -> Option<(&Arc<Chunk>, usize)> {
        Some((self.chunk.as_ref()?, self.row))
    }

    #[inline]
    pub fn key(&self) -> Option<u128> {
        Some(self.chunk.as_ref()?.keys[self.row])
    }

    /// Whether the next row is known to have another key. At the end of a chunk it is not known.
    #[inline]
    pub fn ends_its_key(&self) -> bool {
        self.head().is_some_and(|(chunk, row)| chunk.keys.get(row + 1).is_some_and(|next| *next != chunk.keys[row]))
    }

    #[inline]
    pub fn advance(&mut self) -> Result<()> {
        self.row += 1;
        if self.chunk.as_ref().is_some_and(|chunk| self.row == chunk.keys.len()) {
            (self.chunk, self.row) = (self.rest.next().transpose()?, 0);
        }
        Ok(())
    }
}
