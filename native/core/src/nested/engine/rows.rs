//! Writes Spark's `UnsafeRow`s, byte for byte as Spark does, since it groups and joins nested values by their bytes.
//!
//! ```text
//! struct   null bits | a word for each member          | contents
//! array    length | null bits | packed values or words | contents
//! map      bytes of the keys | keys as an array | values as an array
//! ```
//!
//! All parts are whole 8-byte words, padded with zeros. The word for a string or nested value is its offset and size.
//! Sizes are summed from the leaves up. Then each column is written in one loop, from the top down, for as many rows as
//! fit in the processor's cache.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, ListArray, RecordBatch};
use arrow::buffer::{Buffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::datatypes::{
    DataType as Arrow, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
};

use super::{Outcome, Stop};
use crate::Result;
use crate::schema::{DataType, Field, batch_of};

const WORD: usize = 8;
const CHUNK_BYTES: usize = 96 << 10;

/// Spark gets a batch with a row larger than this. Sizes saturate above it.
const MAX_ROW_BYTES: u32 = 1 << 30;

/// The place of a value that is NULL, or lies under one.
const NOWHERE: u32 = u32::MAX;

enum Kind {
    /// Each value as the word that a struct holds, which is 0 for NULL. An array packs them at `width` bytes.
    Fixed {
        words: ScalarBuffer<u64>,
        width: usize,
    },
    /// `keys` pick from the strings, if they are a dictionary.
    Bytes {
        strings: BinaryArray,
        keys: Option<ScalarBuffer<i32>>,
    },
    /// A decimal of over 18 digits. A struct keeps 16 bytes for it, even if it is NULL.
    WideDecimal(ScalarBuffer<i128>),
    Struct(Vec<Column>),
    Array {
        offsets: OffsetBuffer<i32>,
        elements: Box<Column>,
    },
    Map(Box<[Column; 2]>),
}

struct Column {
    kind: Kind,
    nulls: Option<NullBuffer>,
    /// The bytes of each value's contents, which is 0 for NULL. Empty for a fixed type.
    sizes: Vec<u32>,
}

fn padded(bytes: u32) -> u32 {
    bytes.saturating_add(7) & !7
}

fn null_words(values: usize) -> usize {
    values.div_ceil(64)
}

/// The bytes of a number's shortest two's complement.
fn decimal_bytes(unscaled: i128) -> u32 {
    (128 - (unscaled ^ (unscaled >> 127)).leading_zeros()) / 8 + 1
}

fn for_each_null(nulls: Option<&NullBuffer>, rows: Range<usize>, visit: impl FnMut(usize)) {
    if let Some(nulls) = nulls {
        (!&nulls.inner().slice(rows.start, rows.len())).set_indices().for_each(visit);
    }
}

/// The dictionary's keys, which may be anything under a NULL, and its entries.
fn split_dictionary(array: &ArrayRef) -> (Option<ScalarBuffer<i32>>, &ArrayRef) {
    match array.as_dictionary_opt::<Int32Type>() {
        Some(dictionary) => (Some(dictionary.keys().values().clone()), dictionary.values()),
        None => (None, array),
    }
}

/// A value for each row, from `entries` or through a dictionary's `keys`.
fn gather<E: Copy, T: Default>(entries: &[E], keys: Option<&[i32]>, convert: impl Fn(E) -> T) -> Vec<T> {
    match keys {
        Some(keys) => {
            keys.iter().map(|key| entries.get(*key as usize).map_or_else(T::default, |e| convert(*e))).collect()
        }
        None => entries.iter().map(|entry| convert(*entry)).collect(),
    }
}

impl Column {
    fn new(array: &ArrayRef, data_type: &DataType) -> Self {
        let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
        let (keys, entries) = split_dictionary(array);
        let (kind, sizes) = match data_type {
            DataType::Struct(fields) => Self::structure(array.as_struct().columns(), fields, array.len()),
            DataType::Array(element) => Self::array(array.as_list(), array.as_list::<i32>().values(), element),
            DataType::Map(entry) => {
                let maps = array.as_list::<i32>();
                let parts = [0, 1].map(|part| {
                    let (kind, sizes) = Self::array(maps, maps.values().as_struct().column(part), &entry[part]);
                    Self { kind, nulls: None, sizes }
                });
                let pairs = parts[0].sizes.iter().zip(&parts[1].sizes);
                let sizes =
                    pairs.map(|(keys, values)| keys.saturating_add(*values).saturating_add(WORD as u32)).collect();
                (Kind::Map(Box::new(parts)), sizes)
            }
            DataType::String | DataType::Binary => {
                let strings = entries.as_binary::<i32>().clone();
                let ends = strings.value_offsets();
                let length = |key: &i32| match ends.get(*key as u32 as usize..) {
                    Some([start, end, ..]) => (end - start) as u32,
                    _ => 0,
                };
                let sizes = match &keys {
                    Some(keys) => keys.iter().map(length).collect(),
                    None => ends.windows(2).map(|ends| (ends[1] - ends[0]) as u32).collect(),
                };
                (Kind::Bytes { strings, keys }, sizes)
            }
            DataType::Decimal { precision: 19.., .. } => {
                let values = gather(entries.as_primitive::<Decimal128Type>().values(), keys.as_deref(), |x| x);
                let sizes = values.iter().map(|unscaled| decimal_bytes(*unscaled)).collect();
                (Kind::WideDecimal(values.into()), sizes)
            }
            _ => {
                let is_decimal = matches!(data_type, DataType::Decimal { .. });
                return Self { kind: Self::fixed(array, is_decimal, nulls.as_ref()), nulls, sizes: Vec::new() };
            }
        };
        let mut column = Self { kind, nulls, sizes };
        for_each_null(column.nulls.as_ref(), 0..array.len(), |row| column.sizes[row] = 0);
        column
    }

    fn fixed(array: &ArrayRef, is_decimal: bool, nulls: Option<&NullBuffer>) -> Kind {
        let (keys, entries) = split_dictionary(array);
        let keys = keys.as_deref();
        let (mut words, width) = match entries.data_type() {
            Arrow::Boolean => {
                let bits: Vec<_> = entries.as_boolean().values().iter().collect();
                (gather(&bits, keys, u64::from), 1)
            }
            Arrow::Int8 => (gather(entries.as_primitive::<Int8Type>().values(), keys, |x| x as u8 as u64), 1),
            Arrow::Int16 => (gather(entries.as_primitive::<Int16Type>().values(), keys, |x| x as u16 as u64), 2),
            // A row holds every narrow decimal as a long.
            Arrow::Int32 if is_decimal => (gather(entries.as_primitive::<Int32Type>().values(), keys, |x| x as u64), 8),
            Arrow::Int32 => (gather(entries.as_primitive::<Int32Type>().values(), keys, |x| x as u32 as u64), 4),
            Arrow::Int64 => (gather(entries.as_primitive::<Int64Type>().values(), keys, |x| x as u64), 8),
            Arrow::Float32 => (gather(entries.as_primitive::<Float32Type>().values(), keys, |x| x.to_bits().into()), 4),
            Arrow::Float64 => (gather(entries.as_primitive::<Float64Type>().values(), keys, f64::to_bits), 8),
            _ => (vec![0; array.len()], 8),
        };
        for_each_null(nulls, 0..array.len(), |row| words[row] = 0);
        Kind::Fixed { words: words.into(), width }
    }

    fn structure(arrays: &[ArrayRef], fields: &[Field], rows: usize) -> (Kind, Vec<u32>) {
        let members: Vec<_> =
            arrays.iter().zip(fields).map(|(array, field)| Self::new(array, &field.data_type)).collect();
        let is_wide = |member: &&Self| matches!(member.kind, Kind::WideDecimal(_));
        let fixed_words = null_words(members.len()) + members.len() + 2 * members.iter().filter(is_wide).count();
        let mut sizes = vec![(fixed_words * WORD) as u32; rows];
        for member in members.iter().filter(|member| !is_wide(member)) {
            sizes.iter_mut().zip(&member.sizes).for_each(|(size, own)| *size = size.saturating_add(padded(*own)));
        }
        (Kind::Struct(members), sizes)
    }

    fn array(lists: &ListArray, elements: &ArrayRef, element: &Field) -> (Kind, Vec<u32>) {
        let elements = Self::new(elements, &element.data_type);
        let width = if let Kind::Fixed { width, .. } = elements.kind { width } else { WORD };
        // Running totals spare a short loop for each list, whose length the processor cannot predict.
        let (mut totals, mut total) = (Vec::with_capacity(elements.sizes.len() + 1), 0);
        totals.push(0);
        totals.extend(elements.sizes.iter().map(|size| {
            total += padded(*size) as usize;
            total
        }));
        let size = |ends: &[i32]| {
            let (start, end) = (ends[0] as usize, ends[1] as usize);
            let contents = totals.get(end).map_or(0, |total| total - totals[start]);
            let words = 1 + null_words(end - start) + ((end - start) * width).div_ceil(WORD);
            u32::try_from(words * WORD + contents).unwrap_or(u32::MAX)
        };
        let sizes = lists.offsets().windows(2).map(size).collect();
        (Kind::Array { offsets: lists.offsets().clone(), elements: Box::new(elements) }, sizes)
    }

    /// Writes the contents of the values from `first` on. `places` has the word of `out` at which each starts.
    fn write(&self, first: usize, places: &[u32], out: &mut [u64]) {
        let placed = || (first..).zip(places).filter(|(_, at)| **at != NOWHERE).map(|(row, at)| (row, *at as usize));
        match &self.kind {
            Kind::Fixed { .. } => {}
            Kind::Bytes { strings, keys } => {
                let (starts, text) = (strings.value_offsets(), strings.value_data());
                for (row, at) in placed() {
                    let entry = keys.as_ref().map_or(row, |keys| keys[row] as usize);
                    copy_words(&text[starts[entry] as usize..], self.sizes[row] as usize, &mut out[at..]);
                }
            }
            Kind::WideDecimal(values) => {
                for (row, at) in placed() {
                    let length = self.sizes[row] as usize;
                    copy_words(&values[row].to_be_bytes()[16 - length..], length, &mut out[at..]);
                }
            }
            Kind::Struct(members) => write_structs(members, first, places, out),
            Kind::Array { offsets, elements } => {
                write_arrays(&offsets[first..=first + places.len()], elements, places, out)
            }
            Kind::Map(parts) => {
                let mut inner = vec![NOWHERE; places.len()];
                for (row, at) in placed() {
                    out[at] = parts[0].sizes[row].into();
                    inner[row - first] = at as u32 + 1;
                }
                parts[0].write(first, &inner, out);
                placed().for_each(|(row, _)| inner[row - first] += parts[0].sizes[row] / WORD as u32);
                parts[1].write(first, &inner, out);
            }
        }
    }
}

/// Copies the first `length` bytes of `source` a word at a time, which for short strings beats a call to copy memory.
#[inline]
fn copy_words(source: &[u8], length: usize, out: &mut [u64]) {
    let words = length.div_ceil(WORD);
    let out = &mut out[..words];
    match source.get(..words * WORD) {
        Some(source) => {
            out.iter_mut().zip(source.as_chunks().0).for_each(|(word, bytes)| *word = u64::from_le_bytes(*bytes))
        }
        None => {
            let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, byte| word << 8 | u64::from(*byte));
            out.iter_mut().zip(source.chunks(WORD)).for_each(|(out, bytes)| *out = word(bytes));
        }
    }
    if let Some(last) = out.last_mut() {
        *last &= u64::MAX >> (8 * (words * WORD - length));
    }
}

fn pointer(offset_words: u32, size: u32) -> u64 {
    (u64::from(offset_words) * WORD as u64) << 32 | u64::from(size)
}

fn write_structs(members: &[Column], first: usize, places: &[u32], out: &mut [u64]) {
    let rows = first..first + places.len();
    let header = null_words(members.len());
    // Where each struct's next contents go, in words from its start.
    let mut cursors = vec![(header + members.len()) as u32; places.len()];
    let mut inner = vec![NOWHERE; places.len()];
    for (position, member) in members.iter().enumerate() {
        let (slot, is_wide) = (header + position, matches!(member.kind, Kind::WideDecimal(_)));
        if let Kind::Fixed { words, .. } = &member.kind {
            for (at, word) in places.iter().zip(&words[rows.clone()]).filter(|(at, _)| **at != NOWHERE) {
                out[*at as usize + slot] = *word;
            }
        } else {
            let values = places.iter().zip(&member.sizes[rows.clone()]).zip(cursors.iter_mut().zip(&mut inner));
            for ((at, size), (cursor, inner)) in values.filter(|((at, _), _)| **at != NOWHERE) {
                out[*at as usize + slot] = pointer(*cursor, *size);
                *inner = at + *cursor;
                *cursor += if is_wide { 2 } else { size.div_ceil(WORD as u32) };
            }
        }
        for_each_null(member.nulls.as_ref(), rows.clone(), |row| {
            if places[row] != NOWHERE {
                let at = places[row] as usize;
                out[at + position / 64] |= 1 << (position % 64);
                out[at + slot] *= u64::from(is_wide);
                inner[row] = NOWHERE;
            }
        });
        member.write(first, &inner, out);
    }
}

fn write_arrays(offsets: &[i32], elements: &Column, places: &[u32], out: &mut [u64]) {
    let (first, end) = (offsets[0] as usize, offsets[places.len()] as usize);
    let mut inner = vec![NOWHERE; if elements.sizes.is_empty() { 0 } else { end - first }];
    for (at, ends) in places.iter().zip(offsets.windows(2)).filter(|(at, _)| **at != NOWHERE) {
        let span = ends[0] as usize..ends[1] as usize;
        let (out, header) = (&mut out[*at as usize..], 1 + null_words(span.len()));
        out[0] = span.len() as u64;
        match &elements.kind {
            Kind::Fixed { words, width } => {
                for (index, word) in words[span.clone()].iter().enumerate() {
                    out[header + index * width / WORD] |= word << (8 * (index * width % WORD));
                }
            }
            _ => {
                let mut cursor = (header + span.len()) as u32;
                let slots = out[header..header + span.len()].iter_mut().zip(&mut inner[span.start - first..]);
                for ((slot, inner), size) in slots.zip(&elements.sizes[span.clone()]) {
                    *slot = pointer(cursor, *size);
                    *inner = at + cursor;
                    cursor += size.div_ceil(WORD as u32);
                }
            }
        }
        let Some(nulls) = &elements.nulls else { continue };
        for (index, element) in span.enumerate().filter(|(_, element)| nulls.is_null(*element)) {
            out[1 + index / 64] |= 1 << (index % 64);
            if let Some(inner) = inner.get_mut(element - first) {
                out[header + index] = 0;
                *inner = NOWHERE;
            }
        }
    }
    elements.write(first, &inner, out);
}

/// A batch on its way to becoming rows.
pub struct UnsafeRows {
    rows: Column,
    written: usize,
}

impl UnsafeRows {
    pub fn new(columns: &[ArrayRef], fields: &[Field], rows: usize) -> Outcome<Self> {
        let (kind, sizes) = Column::structure(columns, fields, rows);
        if cfg!(target_endian = "big") || sizes.iter().any(|size| *size > MAX_ROW_BYTES) {
            return Err(Stop::Declined);
        }
        Ok(Self { rows: Column { kind, nulls: None, sizes }, written: 0 })
    }

    /// The next few rows, as one binary column.
    pub fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        let (mut ends, mut bytes) = (vec![0], 0);
        for size in &self.rows.sizes[self.written..] {
            bytes += *size as usize;
            ends.push(bytes as i32);
            if bytes >= CHUNK_BYTES {
                break;
            }
        }
        let places: Vec<_> = ends[..ends.len() - 1].iter().map(|start| *start as u32 / WORD as u32).collect();
        if places.is_empty() {
            return Ok(None);
        }
        let mut out = vec![0; bytes / WORD];
        self.rows.write(self.written, &places, &mut out);
        self.written += places.len();
        let rows = BinaryArray::try_new(OffsetBuffer::new(ends.into()), Buffer::from_vec(out), None)?;
        batch_of(vec![Arc::new(rows)], places.len()).map(Some)
    }
}
