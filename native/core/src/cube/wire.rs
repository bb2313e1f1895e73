//! Cells as the payloads of blocks, which carry values since codes mean nothing in another task.
//!
//! ```text
//! | lane kind | distinct count | slice | cells | first state | keys… | states… |      these numbers are u32
//! key:   | values | NULL's position | words, or lengths and bytes | picks |
//! state: | each of its words, for all cells |   or   | length | exported states |
//! ```
//!
//! A key lists only the values that the block's own cells have. If those all differ, it has no picks. Words, lengths and
//! picks are [packed](super::packing).

use std::sync::Arc;

use arrow::array::BinaryArray;
use arrow::buffer::{Buffer, OffsetBuffer};
use bytemuck::{cast_slice, pod_read_unaligned};

use super::accumulators::records;
use super::cells::{Cells, Table};
use super::column::{Column, Values};
use super::design::{Design, Lane};
use super::hashes::mix;
use super::numbering::Numbering;
use super::packing::{pack, unpack};
use crate::block::bucket_of;
use crate::ipc::split_off;
use crate::{Error, Result};

const NOWHERE: u32 = u32::MAX;

/// A block's cells take about this much at most, so that whoever merges them can mind its memory in between.
const BLOCK_BYTES: usize = 256 << 10;

/// Where cells go: to one of some buckets, and there to one of some slices, which are merged one at a time.
#[derive(Clone, Copy)]
pub struct Spread {
    pub buckets: usize,
    pub slices: usize,
    /// Cells that were together at one depth part at the next.
    pub depth: u32,
}

/// Cells on their way out.
pub struct Outgoing<'a> {
    pub lane: Lane,
    pub table: &'a Table,
    pub numberings: &'a [Numbering],
    /// The place of the table's first state among those of the lane.
    pub first_state: usize,
}

impl Cells {
    pub fn outgoing(&self) -> Outgoing<'_> {
        Outgoing { lane: self.lane, table: &self.table, numberings: &self.numberings, first_state: 0 }
    }

    /// Merges the cells of a block of this lane.
    pub fn absorb(&mut self, mut payload: Buffer) -> Result<()> {
        let [.., rows, first_state] = take_numbers::<5>(&mut payload)?;
        let keys = self.table.keys.iter().map(|key| take_key(&mut payload, rows, self.numberings[*key].is_word()));
        let keys = keys.collect::<Result<Vec<_>>>()?;
        let cells = self.place(&keys, rows);
        for (state, kind) in self.table.states.iter_mut().zip(&self.table.kinds).skip(first_state) {
            match kind.words() {
                _ if payload.is_empty() => break,
                Some(words) => state.merge(&cells, cast_slice(&take_words(&mut payload, rows, words)?)),
                None => {
                    let [length] = take_numbers(&mut payload)?;
                    state.merge(&cells, &split_off(&mut payload, length)?);
                }
            }
        }
        Ok(())
    }
}

/// The lane and the slice that a block is for, and how many cells it has.
pub fn address(payload: &Buffer) -> Result<(Lane, usize, usize)> {
    let [kind, distinct, slice, cells] = take_numbers(&mut payload.clone())?;
    let lanes = [Lane::Finest, Lane::Results, Lane::Values(distinct), Lane::GroupedValues(distinct)];
    Ok((*lanes.get(kind).ok_or_else(|| Error::internal("a block of an unknown lane"))?, slice, cells))
}

impl Outgoing<'_> {
    /// Gives `send` each bucket's blocks.
    pub fn scatter(&self, design: &Design, to: Spread, mut send: impl FnMut(usize, &[u8]) -> Result<()>) -> Result<()> {
        let (cells, ends) = self.sort(design, to);
        let mut positions: Vec<_> =
            self.table.keys.iter().map(|key| vec![NOWHERE; self.numberings[*key].len()]).collect();
        let bytes = self.table.held_bytes() + self.numberings.iter().map(Numbering::held_bytes).sum::<usize>();
        let block_cells = (BLOCK_BYTES * self.table.len / bytes.max(1)).max(1);
        let (mut start, mut payload) = (0, Vec::new());
        for (destination, end) in ends.into_iter().enumerate() {
            for cells in cells[start..end].chunks(block_cells) {
                payload.clear();
                self.write(cells, destination % to.slices, &mut positions, &mut payload)?;
                send(destination / to.slices, &payload)?;
            }
            start = end;
        }
        Ok(())
    }

    /// The cells in the order of their destinations, and where those of each end.
    fn sort(&self, design: &Design, to: Spread) -> (Vec<u32>, Vec<usize>) {
        let mut hashes = vec![u64::from(to.depth); self.table.len];
        for key in design.routing_keys(self.lane) {
            let (of_codes, null) = (self.numberings[key].hashes(), self.numberings[key].null().unwrap_or(NOWHERE));
            for (hash, code) in hashes.iter_mut().zip(self.table.codes_of(key).unwrap_or_default()) {
                // NULL has the hash of 0, and cells that differ only in those must still part at some depth.
                let of_code = of_codes[*code as usize] ^ u64::from(*code == null);
                *hash = (hash.rotate_left(23) ^ of_code).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            }
        }
        let mut next = vec![0; to.buckets * to.slices];
        for hash in &mut hashes {
            *hash = bucket_of(mix(*hash) as u32, next.len()) as u64;
            next[*hash as usize] += 1;
        }
        next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        let mut cells = vec![0; self.table.len];
        for (cell, destination) in hashes.into_iter().enumerate() {
            cells[next[destination as usize]] = cell as u32;
            next[destination as usize] += 1;
        }
        (cells, next)
    }

    fn write(&self, cells: &[u32], slice: usize, positions: &mut [Vec<u32>], payload: &mut Vec<u8>) -> Result<()> {
        let (kind, distinct) = match self.lane {
            Lane::Finest => (0, 0),
            Lane::Results => (1, 0),
            Lane::Values(distinct) => (2, distinct),
            Lane::GroupedValues(distinct) => (3, distinct),
        };
        put_numbers(payload, [kind, distinct, slice, cells.len(), self.first_state]);
        for ((key, codes), positions) in self.table.keys.iter().zip(&self.table.codes).zip(positions) {
            put_key(payload, &self.numberings[*key], cells.iter().map(|cell| codes[*cell as usize]), positions);
        }
        let mut exported = Vec::new();
        for (state, kind) in self.table.states.iter().zip(&self.table.kinds) {
            exported.clear();
            state.export(cells, &mut exported);
            if let Some(words) = kind.words() {
                put_words(payload, &exported, words);
            } else {
                payload.extend(u32::try_from(exported.len()).map_err(Error::internal)?.to_ne_bytes());
                payload.extend_from_slice(&exported);
            }
        }
        Ok(())
    }
}

fn put_numbers<const N: usize>(payload: &mut Vec<u8>, numbers: [usize; N]) {
    payload.extend_from_slice(cast_slice(&numbers.map(|number| number as u32)));
}

fn take_numbers<const N: usize>(payload: &mut Buffer) -> Result<[usize; N]> {
    let bytes = split_off(payload, 4 * N)?;
    let mut numbers = records::<u32>(&bytes);
    Ok([(); N].map(|()| numbers.next().unwrap_or_default() as usize))
}

/// Writes states of `words` words each. Apart, the upper word of a wide sum takes no room.
fn put_words(payload: &mut Vec<u8>, states: &[u8], words: usize) {
    for word in 0..words {
        pack(states.chunks_exact(8 * words).map(|state| pod_read_unaligned(&state[8 * word..][..8])), payload);
    }
}

fn take_words(payload: &mut Buffer, rows: usize, words: usize) -> Result<Vec<i64>> {
    if words == 1 {
        return unpack(payload, rows);
    }
    let mut states = vec![0; rows * words];
    for word in 0..words {
        states.chunks_exact_mut(words).zip(unpack(payload, rows)?).for_each(|(state, value)| state[word] = value);
    }
    Ok(states)
}

/// `positions` has `NOWHERE` for every code, before and after.
fn put_key(payload: &mut Vec<u8>, numbering: &Numbering, codes: impl Iterator<Item = u32>, positions: &mut [u32]) {
    let mut used = Vec::new();
    let pick = |code: u32| {
        let position = &mut positions[code as usize];
        if *position == NOWHERE {
            *position = used.len() as u32;
            used.push(code);
        }
        *position
    };
    let picks: Vec<u32> = codes.map(pick).collect();
    let null = numbering.null().map_or(NOWHERE, |null| positions[null as usize]);
    used.iter().for_each(|code| positions[*code as usize] = NOWHERE);
    put_numbers(payload, [used.len(), null as usize]);
    if numbering.is_word() {
        let words: Vec<_> = used.iter().map(|code| numbering.word(*code)).collect();
        pack(words.iter().copied(), payload);
    } else {
        let values: Vec<_> = used.iter().map(|code| numbering.bytes(*code)).collect();
        pack(values.iter().map(|value| value.len() as i64), payload);
        values.iter().for_each(|value| payload.extend_from_slice(value));
    }
    if used.len() < picks.len() {
        pack(picks.iter().map(|pick| i64::from(*pick)), payload);
    }
}

fn take_key(payload: &mut Buffer, rows: usize, is_word: bool) -> Result<Column> {
    let [count, null] = take_numbers(payload)?;
    let words = unpack(payload, count)?;
    let values = Arc::new(if is_word {
        Values::Words(words.into())
    } else {
        let offsets = OffsetBuffer::<i32>::from_lengths(words.into_iter().map(|length| length as usize));
        let bytes = split_off(payload, offsets[count] as usize)?;
        Values::Bytes(BinaryArray::try_new(offsets, bytes, None)?)
    });
    let (has_nulls, pick) = (null < count, |position: usize| if position == null { count } else { position } as u32);
    let picks = match count < rows {
        true => Some(unpack(payload, rows)?.iter().map(|position| pick(*position as usize)).collect()),
        false => has_nulls.then(|| (0..rows).map(pick).collect()),
    };
    Ok(Column { values, picks, has_nulls })
}
