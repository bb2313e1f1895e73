//! Cells: combinations of keys, with what the accumulators remember of their rows.

use std::ops::Range;

use super::accumulators::{Accumulator, Kind};
use super::column::{Column, make_room};
use super::design::{Design, Lane};
use super::index::{Index, key_space};
use super::numbering::Numbering;

/// Cells are worked through this many at a time, so that their temporary keys stay in the processor's cache.
const CHUNK_CELLS: usize = 4096;

/// An array of this many entries for each cell is smaller than a hash table, and faster.
const DIRECT_ENTRIES_PER_CELL: usize = 6;

pub fn chunks(length: usize, size: usize) -> impl Iterator<Item = Range<usize>> {
    (0..length).step_by(size).map(move |start| start..length.min(start + size))
}

/// Cells as columns. The codes belong to numberings that are kept elsewhere.
pub struct Table {
    pub len: usize,
    /// Which keys the cells have, ascending.
    pub keys: Vec<usize>,
    /// For each of `keys`, by cell.
    pub codes: Vec<Vec<u32>>,
    pub kinds: Vec<Kind>,
    pub states: Vec<Box<dyn Accumulator>>,
}

impl Table {
    pub fn new(keys: Vec<usize>, kinds: Vec<Kind>) -> Self {
        let states = kinds.iter().map(|kind| kind.accumulator()).collect();
        Self { len: 0, codes: vec![Vec::new(); keys.len()], keys, kinds, states }
    }

    pub fn codes_of(&self, key: usize) -> Option<&[u32]> {
        self.keys.binary_search(&key).ok().map(|position| self.codes[position].as_slice())
    }

    pub fn held_bytes(&self) -> usize {
        let codes = self.codes.iter().map(|codes| 4 * codes.capacity());
        codes.chain(self.states.iter().map(|state| state.held_bytes())).sum()
    }

    pub fn grow_states(&mut self) {
        self.states.iter_mut().for_each(|state| state.grow(self.len));
    }

    /// Finds the cell of each of the `rows` of `codes`, and adds the keys of those that are new.
    fn place(&mut self, index: &mut Index, codes: &[impl AsRef<[u32]>], rows: Range<usize>) -> Vec<u32> {
        let (cells, fresh) = index.assign(codes, rows);
        for (own, codes) in self.codes.iter_mut().zip(codes) {
            make_room(own, fresh.len());
            own.extend(fresh.iter().map(|row| codes.as_ref()[*row as usize]));
        }
        self.len += fresh.len();
        cells
    }

    /// The cells that only the keys that are `kept` tell apart, with empty states, and where each of these cells goes.
    fn regroup(&self, kept: impl Fn(usize) -> bool, radices: &[usize], kinds: Vec<Kind>) -> (Self, Vec<u32>) {
        let (keys, codes): (Vec<usize>, Vec<_>) =
            self.keys.iter().zip(&self.codes).filter(|(key, _)| kept(**key)).unzip();
        let radices = keys.iter().map(|key| radices[*key]).collect();
        let mut index = Index::new(radices, DIRECT_ENTRIES_PER_CELL * self.len.max(1), self.len / 2);
        let (mut coarser, mut cells) = (Self::new(keys, kinds), Vec::with_capacity(self.len));
        chunks(self.len, CHUNK_CELLS).for_each(|rows| cells.extend(coarser.place(&mut index, &codes, rows)));
        drop(index);
        coarser.grow_states();
        (coarser, cells)
    }

    /// Merges the cells that agree on the keys that are `kept`.
    pub fn roll_up(&self, kept: impl Fn(usize) -> bool, radices: &[usize]) -> Self {
        let (mut coarser, cells) = self.regroup(kept, radices, self.kinds.clone());
        coarser.states.iter_mut().zip(&self.states).for_each(|(own, finer)| own.merge(&cells, &finer.states()));
        coarser
    }

    /// Counts the cells that agree on the keys that are `kept`.
    pub fn count(&self, kept: impl Fn(usize) -> bool, radices: &[usize]) -> Self {
        let (mut coarser, cells) = self.regroup(kept, radices, vec![Kind::Rows]);
        for cells in cells.chunks(CHUNK_CELLS) {
            coarser.states[0].merge(cells, bytemuck::cast_slice(&[1i64; CHUNK_CELLS][..cells.len()]));
        }
        coarser
    }
}

/// A table that grows as rows or other cells arrive, with the numberings of its keys.
pub struct Cells {
    pub lane: Lane,
    pub numberings: Vec<Numbering>,
    pub table: Table,
    /// How many rows or cells went in.
    pub arrivals: usize,
    index: Index,
    direct_limit: usize,
}

impl Cells {
    /// Below this many cells, building the index again is cheap enough to do for every new value.
    const FEW: usize = 1 << 15;

    /// A direct index of up to `index_bytes` is used however few the cells are.
    pub fn new(design: &Design, lane: Lane, index_bytes: usize) -> Self {
        let table = Table::new(design.keys_of(lane), design.kinds_of(lane));
        let numberings = design.key_types(lane).into_iter().map(Numbering::new).collect();
        let index = Index::new(vec![0; table.keys.len()], 1, 0);
        Self { lane, numberings, table, arrivals: 0, index, direct_limit: (index_bytes / 4).max(1) }
    }

    /// Finds or adds the cell of each row.
    pub fn place(&mut self, keys: &[Column], rows: usize) -> Vec<u32> {
        let numbered = self.table.keys.iter().zip(keys).map(|(key, column)| self.numberings[*key].number(column));
        let mut codes: Vec<_> = numbered.collect();
        let cells = if let [key] = self.table.keys[..] {
            // The codes of a single key can be the cells.
            let (before, after) = (self.table.len, self.numberings[key].len());
            make_room(&mut self.table.codes[0], after - before);
            self.table.codes[0].extend(before as u32..after as u32);
            self.table.len = after;
            codes.swap_remove(0)
        } else {
            self.fit_index();
            self.table.place(&mut self.index, &codes, 0..rows)
        };
        self.table.grow_states();
        self.arrivals += rows;
        cells
    }

    fn sizes(&self) -> impl Iterator<Item = usize> {
        self.table.keys.iter().map(|key| self.numberings[*key].len())
    }

    /// Builds the index again if a key has outgrown its radix.
    fn fit_index(&mut self) {
        if self.sizes().zip(self.index.radices()).all(|(size, radix)| size <= *radix) {
            return;
        }
        let cells = self.table.len;
        let radix = |(size, radix): (usize, &usize)| match size {
            _ if size <= *radix => *radix,
            ..=64 if cells < Self::FEW => size,
            _ => 2 * size,
        };
        let radices = self.sizes().zip(self.index.radices()).map(radix).collect();
        let direct_limit = self.direct_limit.max(DIRECT_ENTRIES_PER_CELL * self.sizes().fold(cells, usize::max));
        self.index = Index::new(radices, direct_limit, cells);
        chunks(cells, CHUNK_CELLS).for_each(|rows| _ = self.index.assign(&self.table.codes, rows));
    }

    pub fn held_bytes(&self) -> usize {
        self.numberings.iter().map(Numbering::held_bytes).sum::<usize>()
            + self.index.held_bytes()
            + self.table.held_bytes()
    }

    /// The most that the next coarser table can take: switching a dimension off at least halves the key space.
    pub fn coarser_bytes(&self) -> usize {
        let share = key_space(self.sizes()) as f64 / 2.0 / self.table.len.max(1) as f64;
        (self.table.held_bytes() as f64 * share.min(1.0)) as usize
    }
}
