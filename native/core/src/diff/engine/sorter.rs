//! Sorts one side's rows by key digest, then by value, spilling sorted runs when memory is short.

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;

use super::chunk::{Chunk, Chunks, Cursor, Scope, Selection};
use crate::Result;
use crate::arrays::{batch_bytes, interleave_rows};
use crate::stage::SpillFile;

/// The most runs that are merged at once.
const FAN_IN: usize = 16;

/// Gathering from a block has a cost for each column, so blocks with fewer rows than this are joined first.
const MIN_BLOCK_ROWS: usize = 256;

/// A row's place in the sort: 64 bits of its key's digest, its chunk and its row.
type Place = (u64, u32, u32);

pub struct Sorter {
    scope: Scope,
    small_blocks: Vec<RecordBatch>,
    small_rows: usize,
    chunks: Vec<Arc<Chunk>>,
    pub held_bytes: usize,
    runs: VecDeque<SpillFile>,
    merging: Option<(Merge, SpillFile)>,
}

impl Sorter {
    pub fn new(scope: Scope) -> Self {
        let (small_blocks, chunks, runs) = Default::default();
        Self { scope, small_blocks, small_rows: 0, chunks, held_bytes: 0, runs, merging: None }
    }

    pub fn push(&mut self, batch: RecordBatch) -> Result<()> {
        self.held_bytes += batch_bytes(&batch) + batch.num_rows() * (size_of::<u128>() + size_of::<Place>());
        self.small_rows += batch.num_rows();
        self.small_blocks.push(batch);
        if self.small_rows >= MIN_BLOCK_ROWS { self.join_small_blocks() } else { Ok(()) }
    }

    fn join_small_blocks(&mut self) -> Result<()> {
        let blocks = std::mem::take(&mut self.small_blocks);
        if std::mem::take(&mut self.small_rows) > 0 {
            self.chunks.push(self.scope.chunk(concat_batches(&blocks[0].schema(), &blocks)?)?);
        }
        Ok(())
    }

    pub fn has_spilled(&self) -> bool {
        !self.runs.is_empty()
    }

    /// Writes what is held as a sorted run.
    pub fn spill(&mut self) -> Result<()> {
        if self.held_bytes > 0 {
            let mut run = SpillFile::new(&self.scope.context)?;
            self.sort_held()?.try_for_each(|chunk| run.write_batch(&chunk?.batch))?;
            self.runs.push_back(run);
        }
        Ok(())
    }

    fn sort_held(&mut self) -> Result<Chunks> {
        self.join_small_blocks()?;
        self.held_bytes = 0;
        let chunks = std::mem::take(&mut self.chunks);
        let mut places: Vec<Place> = Vec::with_capacity(chunks.iter().map(|chunk| chunk.keys.len()).sum());
        for (chunk, position) in chunks.iter().zip(0..) {
            places.extend(chunk.keys.iter().zip(0..).map(|(key, row)| ((key >> 64) as u64, position, row)));
        }
        self.scope.context.sort_by_key(&mut places, |place| place.0);
        for tied in places.chunk_by_mut(|a, b| a.0 == b.0).filter(|tied| tied.len() > 1) {
            tied.sort_unstable_by(|a, b| chunks[a.1 as usize].order(a.2 as usize, &chunks[b.1 as usize], b.2 as usize));
        }

        let (scope, mut places) = (self.scope.clone(), places.into_iter());
        Ok(Box::new(std::iter::from_fn(move || {
            let (mut rows, mut bytes, limit) = (Vec::new(), 0, scope.chunk_bytes());
            while bytes < limit
                && let Some((_, chunk, row)) = places.next()
            {
                rows.push((chunk as usize, row as usize));
                bytes += chunks[chunk as usize].row_bytes;
            }
            let keys = rows.iter().map(|(chunk, row)| chunks[*chunk].keys[*row]).collect();
            let batches: Vec<_> = chunks.iter().map(|chunk| &chunk.batch).collect();
            (!rows.is_empty()).then(|| Ok(scope.chunk_with_keys(interleave_rows(&batches, &rows)?, keys)))
        })))
    }

    /// Does one chunk's worth of merging runs into longer ones, and says whether few enough are left to finish.
    pub fn shorten_runs(&mut self) -> Result<bool> {
        match self.merging.take() {
            None if self.runs.len() <= FAN_IN => return Ok(true),
            None => self.merging = Some((self.merge(FAN_IN)?, SpillFile::new(&self.scope.context)?)),
            Some((mut merge, mut run)) => match merge.next() {
                Some(chunk) => {
                    run.write_batch(&chunk?.batch)?;
                    self.merging = Some((merge, run));
                }
                None => self.runs.push_back(run),
            },
        }
        Ok(false)
    }

    fn merge(&mut self, runs: usize) -> Result<Merge> {
        let cursors =
            self.runs.drain(..runs).map(|run| Cursor::new(read_back(run, &self.scope))).collect::<Result<_>>()?;
        Ok(Merge { scope: self.scope.clone(), cursors })
    }

    /// All the rows in order. If it has spilled, it must hold nothing, and have shortened its runs.
    pub fn finish(&mut self) -> Result<Cursor> {
        Cursor::new(if self.has_spilled() { Box::new(self.merge(self.runs.len())?) } else { self.sort_held()? })
    }
}

pub fn read_back(run: SpillFile, scope: &Scope) -> Chunks {
    let scope = scope.clone();
    Box::new(run.into_batches().map(move |batch| scope.chunk(batch?)))
}

struct Merge {
    scope: Scope,
    cursors: Vec<Cursor>,
}

impl Merge {
    fn next_chunk(&mut self) -> Result<Option<Arc<Chunk>>> {
        let (mut selection, limit) = (Selection::default(), self.scope.chunk_bytes());
        while selection.bytes < limit {
            let heads = self.cursors.iter().enumerate().filter_map(|(run, cursor)| Some((run, cursor.head()?)));
            let first = heads.min_by(|(_, (a, a_row)), (_, (b, b_row))| a.order(*a_row, b, *b_row));
            let Some((run, (chunk, row))) = first else { break };
            selection.push(chunk, row);
            self.cursors[run].advance()?;
        }
        let keys = selection.keys();
        Ok(if keys.is_empty() { None } else { Some(self.scope.chunk_with_keys(selection.take()?, keys)) })
    }
}

impl Iterator for Merge {
    type Item = Result<Arc<Chunk>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_chunk().transpose()
    }
}
