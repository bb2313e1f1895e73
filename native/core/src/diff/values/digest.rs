//! 128-bit digests of rows and keys: seeded XXH3 over a fixed-width encoding of their canonical values.
//!
//! ```text
//! number        | 8 or 32 bytes | 1 |
//! string        | digest of its bytes |
//! struct        | 1 | its members, one after another |
//! array         | digest of its elements, one after another |
//! unordered     | digest of the sum of its elements' digests |
//! any NULL      | zeros, as wide as the value |
//! ```
//!
//! Fixed widths make the encoding unambiguous, and let it be written a column at a time.

use std::collections::HashMap;
use std::ops::Range;

use arrow::array::{Array, BinaryArray, RecordBatch};
use twox_hash::XxHash3_128;

use super::{Canonical, Values};
use crate::Result;
use crate::diff::Side;
use crate::diff::align::{Comparison, Node, Pairing, Shape};

const DIGEST_BYTES: usize = 16;

/// Rows are encoded in tiles of about this size, which stay in the first-level cache.
const TILE_BYTES: usize = 24 << 10;
const MIN_TILE_ROWS: usize = 32;

/// Says which fields a digest leaves out.
pub type Skip<'a> = &'a dyn Fn(&Node) -> bool;

pub struct Digester {
    seed: u64,
    /// By node, the dictionary last seen and the digests of its values.
    dictionaries: HashMap<usize, (BinaryArray, Vec<u128>)>,
    spare_tiles: Vec<Vec<u8>>,
}

/// Where one field lies in a tile of rows.
struct Slots<'a> {
    tile: &'a mut [u8],
    stride: usize,
    offset: usize,
}

impl Slots<'_> {
    #[inline]
    fn fill<const WIDTH: usize>(&mut self, values: impl Iterator<Item = [u8; WIDTH]>) {
        let offset = self.offset;
        for (row, value) in self.tile.chunks_exact_mut(self.stride).zip(values) {
            row[offset..offset + WIDTH].copy_from_slice(&value);
        }
        self.offset += WIDTH;
    }

    /// Zeroes what was written since `start` in the rows that are NULL.
    fn clear_nulls(&mut self, start: usize, column: &Canonical, rows: &Range<usize>) {
        let Some(nulls) = &column.nulls else { return };
        let is_null = !&nulls.inner().slice(rows.start, rows.len());
        for row in is_null.set_indices() {
            self.tile[row * self.stride + start..row * self.stride + self.offset].fill(0);
        }
    }
}

fn width(node: &Node, column: &Canonical, skip: Skip) -> usize {
    match &column.values {
        _ if skip(node) => 0,
        Values::Narrow(_) => 9,
        Values::Wide(_) => 33,
        Values::Bytes { .. } | Values::List { .. } => DIGEST_BYTES,
        Values::Struct(columns) => {
            1 + node
                .members()
                .iter()
                .zip(columns)
                .map(|(member, column)| width(&member.node, column, skip))
                .sum::<usize>()
        }
    }
}

impl Digester {
    pub fn new(seed: u64) -> Self {
        Self { seed, dictionaries: HashMap::new(), spare_tiles: Vec::new() }
    }

    #[inline(always)]
    fn hash(&self, bytes: &[u8]) -> u128 {
        XxHash3_128::oneshot_with_seed(self.seed, bytes)
    }

    /// The digest of each whole row.
    pub fn rows(&mut self, comparison: &Comparison, rows: &Canonical) -> Vec<u128> {
        self.fields(&[(&comparison.root, rows)], &|_| false)
    }

    /// The digest of each row's key. Without a key, rows can only pair if they agree wherever no tolerance applies.
    pub fn keys(&mut self, comparison: &Comparison, rows: &Canonical) -> Vec<u128> {
        if comparison.key.is_empty() {
            return self.fields(&[(&comparison.root, rows)], &Node::is_tolerant_leaf);
        }
        let columns = comparison.key.iter().map(|route| rows.follow(route));
        self.fields(&comparison.key_nodes().zip(columns).collect::<Vec<_>>(), &|_| false)
    }

    /// The same as [`Digester::keys`], without the work of the other columns.
    pub fn keys_of_batch(&mut self, comparison: &Comparison, side: Side, batch: &RecordBatch) -> Result<Vec<u128>> {
        if comparison.key.is_empty() {
            return Ok(self.keys(comparison, &Canonical::rows(comparison, side, batch)?));
        }
        let columns = comparison.key.iter().map(|route| Canonical::field(comparison, side, batch, route));
        let columns = columns.collect::<Result<Vec<_>>>()?;
        Ok(self.fields(&comparison.key_nodes().zip(&columns).collect::<Vec<_>>(), &|_| false))
    }

    /// One digest for each row of these columns together.
    pub fn fields(&mut self, fields: &[(&Node, &Canonical)], skip: Skip) -> Vec<u128> {
        let rows = fields.first().map_or(0, |(_, column)| column.len());
        let stride = fields.iter().map(|(node, column)| width(node, column, skip)).sum::<usize>().max(1);
        let tile_rows = (TILE_BYTES / stride).max(MIN_TILE_ROWS);
        let mut digests = Vec::with_capacity(rows);
        for start in (0..rows).step_by(tile_rows) {
            let tile = self.encode_tile(fields, start..rows.min(start + tile_rows), stride, skip);
            digests.extend(tile.chunks_exact(stride).map(|row| self.hash(row)));
            self.spare_tiles.push(tile);
        }
        digests
    }

    fn encode_tile(
        &mut self,
        fields: &[(&Node, &Canonical)],
        rows: Range<usize>,
        stride: usize,
        skip: Skip,
    ) -> Vec<u8> {
        let mut tile = self.spare_tiles.pop().unwrap_or_default();
        tile.resize(rows.len() * stride, 0);
        let mut slots = Slots { tile: &mut tile, stride, offset: 0 };
        fields.iter().for_each(|(node, column)| self.encode(node, column, &rows, &mut slots, skip));
        if slots.offset == 0 {
            // Everything was skipped, and each row is one byte of padding.
            tile.fill(0);
        }
        tile
    }

    fn encode(&mut self, node: &Node, column: &Canonical, rows: &Range<usize>, slots: &mut Slots, skip: Skip) {
        if skip(node) {
            return;
        }
        let start = slots.offset;
        match &column.values {
            Values::Narrow(values) => {
                slots.fill(values[rows.clone()].iter().map(|value| marked::<9>(&value.to_le_bytes())))
            }
            Values::Wide(values) => {
                slots.fill(values[rows.clone()].iter().map(|value| marked::<33>(&value.to_le_bytes())))
            }
            Values::Bytes { values, codes: None } => {
                let (offsets, bytes) = (&values.value_offsets()[rows.start..=rows.end], values.value_data());
                slots.fill(
                    offsets.windows(2).map(|ends| self.hash(&bytes[ends[0] as usize..ends[1] as usize]).to_le_bytes()),
                );
            }
            Values::Bytes { values, codes: Some(codes) } => {
                let digests = self.dictionary(node, values);
                slots.fill(
                    codes[rows.clone()].iter().map(|code| digests.get(*code as usize).unwrap_or(&0).to_le_bytes()),
                );
            }
            Values::Struct(columns) => {
                slots.fill(std::iter::repeat([1]));
                // The members of a NULL struct are NULL, and zero themselves.
                slots.clear_nulls(start, column, rows);
                node.members()
                    .iter()
                    .zip(columns)
                    .for_each(|(member, column)| self.encode(&member.node, column, rows, slots, skip));
                return;
            }
            Values::List { offsets, elements, .. } => {
                self.encode_lists(node, &offsets[rows.start..=rows.end], elements, slots, skip)
            }
        }
        slots.clear_nulls(start, column, rows);
    }

    fn encode_lists(&mut self, node: &Node, offsets: &[i32], elements: &Canonical, slots: &mut Slots, skip: Skip) {
        let Shape::List(list) = &node.shape else { return };
        let (first, last) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
        let stride = width(&list.element, elements, skip).max(1);
        let tile = self.encode_tile(&[(&list.element, elements)], first..last, stride, skip);
        let lists = offsets
            .windows(2)
            .map(|ends| &tile[(ends[0] as usize - first) * stride..(ends[1] as usize - first) * stride]);
        if list.pairing == Pairing::Position {
            slots.fill(lists.map(|list| self.hash(list).to_le_bytes()));
        } else {
            let sum = |list: &[u8]| {
                list.chunks_exact(stride).fold(0u128, |sum, element| sum.wrapping_add(self.hash(element)))
            };
            slots.fill(lists.map(|list| self.hash(&sum(list).to_le_bytes()).to_le_bytes()));
        }
        self.spare_tiles.push(tile);
    }

    fn dictionary(&mut self, node: &Node, values: &BinaryArray) -> &[u128] {
        // The cache holds the old dictionary, so a new one cannot have its address.
        let is_current = |(known, _): &(BinaryArray, _)| known.offsets().ptr_eq(values.offsets());
        if !self.dictionaries.get(&node.id).is_some_and(is_current) {
            let digests = (0..values.len()).map(|code| self.hash(values.value(code))).collect();
            self.dictionaries.insert(node.id, (values.clone(), digests));
        }
        &self.dictionaries[&node.id].1
    }
}

#[inline]
fn marked<const WIDTH: usize>(value: &[u8]) -> [u8; WIDTH] {
    let mut bytes = [1; WIDTH];
    bytes[..WIDTH - 1].copy_from_slice(value);
    bytes
}
