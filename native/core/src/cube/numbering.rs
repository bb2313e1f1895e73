//! Gives each value of a key a small number, its code. Codes mean nothing outside their task.

use std::sync::{Arc, Weak};

use arrow::array::{Array, ArrayRef};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType as Arrow;
use hashbrown::hash_table::{Entry, HashTable};
use twox_hash::XxHash3_64;

use super::column::{Column, NEGATIVE_ZERO, Values, gather, is_word, make_room};
use crate::Result;

const UNSEEN: u32 = u32::MAX;
const NULL_HASH: u64 = 0x5bd1_e995_9e37_79b9;

/// SplitMix64's finaliser. No two words share a hash.
#[inline]
pub fn mix(word: u64) -> u64 {
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

#[inline]
pub fn hash_bytes(bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot(bytes)
}

/// The word that stands for all those that group with `word`.
#[inline]
pub fn grouped_word(word: i64, is_float: bool) -> i64 {
    if is_float && word == NEGATIVE_ZERO { 0 } else { word }
}

pub struct Numbering {
    physical: Arrow,
    is_float: bool,
    codes: HashTable<u32>,
    /// By code, the same in every task.
    hashes: Vec<u64>,
    /// By code, the word, or where the value ends in `bytes`.
    words: Vec<i64>,
    bytes: Vec<u8>,
    null: Option<u32>,
    /// The codes of the values that the last column picked from, as far as it picked them.
    translated: (Weak<Values>, Vec<u32>),
}

fn bytes_at<'a>(ends: &[i64], bytes: &'a [u8], code: u32) -> &'a [u8] {
    let start = code.checked_sub(1).map_or(0, |previous| ends[previous as usize]);
    &bytes[start as usize..ends[code as usize] as usize]
}

impl Numbering {
    pub fn new(physical: Arrow) -> Self {
        let (codes, hashes, words, bytes, null, translated) = Default::default();
        Self { is_float: physical.is_floating(), physical, codes, hashes, words, bytes, null, translated }
    }

    pub fn len(&self) -> usize {
        self.hashes.len()
    }

    pub fn hashes(&self) -> &[u64] {
        &self.hashes
    }

    pub fn null(&self) -> Option<u32> {
        self.null
    }

    pub fn is_word(&self) -> bool {
        is_word(&self.physical)
    }

    pub fn held_bytes(&self) -> usize {
        let by_code = 8 * (self.hashes.capacity() + self.words.capacity());
        self.codes.allocation_size() + by_code + self.bytes.capacity() + 4 * self.translated.1.capacity()
    }

    pub fn number(&mut self, column: &Column) -> Vec<u32> {
        let values = &*column.values;
        let most_new = column.len().min(values.len() + 1);
        make_room(&mut self.hashes, most_new);
        make_room(&mut self.words, most_new);
        let Some(picks) = &column.picks else {
            return match values {
                Values::Words(words) => words.iter().map(|word| self.number_word(*word)).collect(),
                Values::Bytes(bytes) => (0..bytes.len()).map(|row| self.number_bytes(bytes.value(row))).collect(),
            };
        };
        let (known, mut translated) = std::mem::take(&mut self.translated);
        if known.as_ptr() != Arc::as_ptr(&column.values) {
            translated.clear();
            translated.resize(values.len() + 1, UNSEEN);
        }
        let mut codes = gather(&translated, picks);
        if codes.contains(&UNSEEN) {
            for (code, pick) in codes.iter_mut().zip(picks).filter(|(code, _)| **code == UNSEEN) {
                let pick = *pick as usize;
                if translated[pick] == UNSEEN {
                    translated[pick] = match values {
                        _ if pick == values.len() => self.number_null(),
                        Values::Words(words) => self.number_word(words[pick]),
                        Values::Bytes(bytes) => self.number_bytes(bytes.value(pick)),
                    };
                }
                *code = translated[pick];
            }
        }
        self.translated = (Arc::downgrade(&column.values), translated);
        codes
    }

    pub fn number_null(&mut self) -> u32 {
        *self.null.get_or_insert_with(|| {
            self.hashes.push(NULL_HASH);
            self.words.push(self.bytes.len() as i64);
            self.hashes.len() as u32 - 1
        })
    }

    #[inline]
    pub fn number_word(&mut self, word: i64) -> u32 {
        let word = grouped_word(word, self.is_float);
        let (hash, hashes) = (mix(word as u64), &self.hashes);
        match self.codes.entry(hash, |code| hashes[*code as usize] == hash, |code| hashes[*code as usize]) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(slot) => {
                let code = *slot.insert(self.words.len() as u32).get();
                self.hashes.push(hash);
                self.words.push(word);
                code
            }
        }
    }

    #[inline]
    fn number_bytes(&mut self, value: &[u8]) -> u32 {
        let (hash, hashes) = (hash_bytes(value), &self.hashes);
        let is_same = |code: &u32| hashes[*code as usize] == hash && bytes_at(&self.words, &self.bytes, *code) == value;
        match self.codes.entry(hash, is_same, |code| hashes[*code as usize]) {
            Entry::Occupied(known) => *known.get(),
            Entry::Vacant(slot) => {
                let code = *slot.insert(self.words.len() as u32).get();
                make_room(&mut self.bytes, value.len());
                self.bytes.extend_from_slice(value);
                self.hashes.push(hash);
                self.words.push(self.bytes.len() as i64);
                code
            }
        }
    }

    pub fn values(&self, codes: &[u32]) -> Result<Values> {
        if self.is_word() {
            return Ok(Values::Words(gather(&self.words, codes).into()));
        }
        let values = codes.iter().map(|code| bytes_at(&self.words, &self.bytes, *code));
        Values::from_bytes(values, codes.len() * self.bytes.len().div_ceil(self.len().max(1)))
    }

    /// How many bytes the values of these codes take.
    pub fn value_bytes(&self, codes: &[u32]) -> usize {
        let length = |code: &u32| bytes_at(&self.words, &self.bytes, *code).len();
        if self.is_word() { 8 * codes.len() } else { codes.iter().map(length).sum() }
    }

    pub fn decode(&self, codes: &[u32]) -> Result<ArrayRef> {
        let nulls = self.null.map(|null| codes.iter().map(|code| *code != null).collect::<NullBuffer>());
        self.values(codes)?.decode(&self.physical, nulls)
    }
}
