//! Gives each value of a key a small number, its code. Codes mean nothing outside their task.

use std::sync::{Arc, Weak};

use arrow::array::{ArrayRef, BinaryArray};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::datatypes::DataType as Arrow;

use super::column::{Column, Values, gather, grouped_word, is_word, make_room};
use super::hashes::{Hashes, hash_bytes, mix, unmix};
use crate::Result;

const UNSEEN: u32 = u32::MAX;
const PENDING: u32 = u32::MAX - 1;

/// That of the word 0, which is what then stands in a NULL's place.
const NULL_HASH: u64 = 0;

pub struct Numbering {
    physical: Arrow,
    /// By code, the same in every task. A word is kept only as its hash.
    hashes: Hashes,
    /// Where each code's value starts in `bytes`, and where the last one ends.
    offsets: Vec<usize>,
    bytes: Vec<u8>,
    null: Option<u32>,
    /// The codes of the values that the last column picked from, as far as it picked them.
    translated: (Weak<Values>, Vec<u32>),
}

impl Numbering {
    pub fn new(physical: Arrow) -> Self {
        let (hashes, bytes, null, translated) = Default::default();
        Self { physical, hashes, offsets: vec![0], bytes, null, translated }
    }

    pub fn len(&self) -> usize {
        self.hashes().len()
    }

    pub fn hashes(&self) -> &[u64] {
        self.hashes.known()
    }

    pub fn null(&self) -> Option<u32> {
        self.null
    }

    pub fn is_word(&self) -> bool {
        is_word(&self.physical)
    }

    pub fn held_bytes(&self) -> usize {
        let values = 8 * self.offsets.capacity() + self.bytes.capacity();
        self.hashes.held_bytes() + values + 4 * self.translated.1.capacity()
    }

    pub fn number(&mut self, column: &Column) -> Vec<u32> {
        let values = &*column.values;
        let Some(picks) = &column.picks else { return self.number_some(values, values.len(), |row| row) };
        let (known, mut translated) = std::mem::take(&mut self.translated);
        if known.as_ptr() != Arc::as_ptr(&column.values) {
            translated.clear();
            translated.resize(values.len() + 1, UNSEEN);
        }
        let mut codes = gather(&translated, picks);
        if codes.contains(&UNSEEN) {
            if column.has_nulls && picks.contains(&(values.len() as u32)) {
                translated[values.len()] = self.number_null();
            }
            let mut unseen = Vec::new();
            for pick in picks.iter().map(|pick| *pick as usize) {
                if translated[pick] == UNSEEN {
                    translated[pick] = PENDING;
                    unseen.push(pick);
                }
            }
            let numbered = self.number_some(values, unseen.len(), |row| unseen[row]);
            unseen.iter().zip(numbered).for_each(|(pick, code)| translated[*pick] = code);
            codes = gather(&translated, picks);
        }
        self.translated = (Arc::downgrade(&column.values), translated);
        codes
    }

    pub fn number_null(&mut self) -> u32 {
        *self.null.get_or_insert_with(|| {
            self.offsets.push(self.bytes.len());
            self.hashes.number(&[NULL_HASH], |_, _, _| false).0[0]
        })
    }

    pub fn number_word(&mut self, word: i64) -> u32 {
        self.number_words([word].into_iter())[0]
    }

    /// The codes of the values at `position(0)` to `position(count - 1)`.
    fn number_some(&mut self, values: &Values, count: usize, position: impl Fn(usize) -> usize) -> Vec<u32> {
        match values {
            Values::Words(words) => self.number_words((0..count).map(|row| words[position(row)])),
            Values::Bytes(bytes) => self.number_bytes(bytes, count, position),
        }
    }

    fn number_words(&mut self, words: impl Iterator<Item = i64>) -> Vec<u32> {
        let (is_float, null) = (self.physical.is_floating(), self.null.unwrap_or(UNSEEN));
        let hashes: Vec<_> = words.map(|word| mix(grouped_word(word, is_float) as u64)).collect();
        self.hashes.number(&hashes, |_, code, _| code != null).0
    }

    fn number_bytes(&mut self, values: &BinaryArray, count: usize, position: impl Fn(usize) -> usize) -> Vec<u32> {
        let (stored, value) = (self.len(), |row: usize| values.value(position(row)));
        let hashes: Vec<_> = (0..count).map(|row| hash_bytes(value(row))).collect();
        let is_same = |row, code: u32, fresh: &[u32]| match code as usize {
            new if new >= stored => value(row) == value(fresh[new - stored] as usize),
            old => Some(code) != self.null && *value(row) == self.bytes[self.offsets[old]..self.offsets[old + 1]],
        };
        let (codes, fresh) = self.hashes.number(&hashes, is_same);
        let fresh = fresh.iter().map(|row| value(*row as usize));
        make_room(&mut self.offsets, fresh.len());
        make_room(&mut self.bytes, fresh.clone().map(<[u8]>::len).sum());
        for value in fresh {
            self.bytes.extend_from_slice(value);
            self.offsets.push(self.bytes.len());
        }
        codes
    }

    /// The value of a code, if [`Self::is_word`].
    pub fn word(&self, code: u32) -> i64 {
        unmix(self.hashes()[code as usize]) as i64
    }

    /// The value of a code, unless [`Self::is_word`].
    pub fn bytes(&self, code: u32) -> &[u8] {
        &self.bytes[self.offsets[code as usize]..self.offsets[code as usize + 1]]
    }

    /// How many bytes the values of these codes take.
    pub fn value_bytes(&self, codes: &[u32]) -> usize {
        if self.is_word() { 8 * codes.len() } else { codes.iter().map(|code| self.bytes(*code).len()).sum() }
    }

    pub fn decode(&self, codes: &[u32]) -> Result<ArrayRef> {
        let nulls =
            self.null.map(|null| NullBuffer::new(BooleanBuffer::collect_bool(codes.len(), |row| codes[row] != null)));
        let values = match self.is_word() {
            true => Values::Words(codes.iter().map(|code| self.word(*code)).collect()),
            false => Values::from_bytes(codes.iter().map(|code| self.bytes(*code)), self.value_bytes(codes))?,
        };
        values.decode(&self.physical, nulls)
    }
}
