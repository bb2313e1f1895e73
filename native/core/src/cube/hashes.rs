//! Numbers 64-bit hashes in the order in which they first appear, a batch at a time.
//!
//! A general hash table waits for memory once or twice for each key. This one reads the slots of a whole chunk before it
//! branches on any, so those waits overlap.

use twox_hash::XxHash3_64;

use super::column::make_room;

/// The slots and hashes of this many rows stay in the fastest cache between passes.
const CHUNK_ROWS: usize = 256;

/// SplitMix64's finaliser. No two words share a hash.
#[inline]
pub fn mix(word: u64) -> u64 {
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

/// The inverse of [`mix`].
#[inline]
pub fn unmix(hash: u64) -> u64 {
    let hash = (hash ^ (hash >> 31) ^ (hash >> 62)).wrapping_mul(0x3196_42b2_d24d_8ec3);
    let hash = (hash ^ (hash >> 27) ^ (hash >> 54)).wrapping_mul(0x96de_1b17_3f11_9089);
    hash ^ (hash >> 30) ^ (hash >> 60)
}

#[inline]
pub fn hash_bytes(bytes: &[u8]) -> u64 {
    XxHash3_64::oneshot(bytes)
}

#[derive(Default)]
pub struct Hashes {
    /// By number.
    known: Vec<u64>,
    /// Probed linearly, and at most half full. The bits of `mask` hold a number plus one, and the rest are the hash's.
    slots: Vec<u32>,
    mask: u32,
}

impl Hashes {
    pub fn with_capacity(capacity: usize) -> Self {
        let mut hashes = Self::default();
        hashes.reserve(capacity);
        hashes
    }

    pub fn known(&self) -> &[u64] {
        &self.known
    }

    pub fn held_bytes(&self) -> usize {
        8 * self.known.capacity() + 4 * self.slots.len()
    }

    /// The number of each hash, and the rows that were given a new one.
    ///
    /// Where hashes are equal, `is_same` is asked with the row, the known number and the new rows so far.
    pub fn number(&mut self, hashes: &[u64], is_same: impl Fn(usize, u32, &[u32]) -> bool) -> (Vec<u32>, Vec<u32>) {
        let (mut numbers, mut fresh) = (Vec::with_capacity(hashes.len()), Vec::new());
        let mut is_found = [false; CHUNK_ROWS];
        for chunk in hashes.chunks(CHUNK_ROWS) {
            self.reserve(chunk.len());
            let start = numbers.len();
            numbers.extend(chunk.iter().map(|hash| self.number_at(self.home(*hash), *hash).unwrap_or(0)));
            for ((is_found, number), hash) in is_found.iter_mut().zip(&numbers[start..]).zip(chunk) {
                *is_found = self.known.get(*number as usize) == Some(hash);
            }
            for (((row, number), hash), is_found) in (start..).zip(&mut numbers[start..]).zip(chunk).zip(&is_found) {
                if !(*is_found && is_same(row, *number, &fresh)) {
                    *number = self.probe(*hash, |number| is_same(row, number, &fresh)).unwrap_or_else(|free| {
                        fresh.push(row as u32);
                        self.known.push(*hash);
                        self.slots[free] = self.tag(*hash) | self.known.len() as u32;
                        self.known.len() as u32 - 1
                    });
                }
            }
        }
        (numbers, fresh)
    }

    #[inline]
    fn home(&self, hash: u64) -> usize {
        (hash as u32 & self.mask) as usize
    }

    #[inline]
    fn tag(&self, hash: u64) -> u32 {
        (hash >> 32) as u32 & !self.mask
    }

    /// The number in a slot, if it has one that may be this hash's.
    #[inline]
    fn number_at(&self, slot: usize, hash: u64) -> Option<u32> {
        Some((self.slots[slot] ^ self.tag(hash)).wrapping_sub(1)).filter(|number| *number < self.mask)
    }

    /// The number of a hash, or else the free slot for it.
    #[inline]
    fn probe(&self, hash: u64, is_same: impl Fn(u32) -> bool) -> Result<u32, usize> {
        let mut slot = self.home(hash);
        while self.slots[slot] != 0 {
            match self.number_at(slot, hash) {
                Some(number) if self.known[number as usize] == hash && is_same(number) => return Ok(number),
                _ => slot = (slot + 1) & self.mask as usize,
            }
        }
        Err(slot)
    }

    fn reserve(&mut self, more: usize) {
        make_room(&mut self.known, more);
        let wanted = 2 * (self.known.len() + more);
        if wanted <= self.slots.len() {
            return;
        }
        // The old slots go first, so that both never count against the task's memory.
        self.slots = Vec::new();
        self.slots = vec![0; wanted.next_power_of_two()];
        self.mask = (self.slots.len() - 1) as u32;
        for (hash, number) in self.known.iter().zip(1..) {
            let mut slot = self.home(*hash);
            while self.slots[slot] != 0 {
                slot = (slot + 1) & self.mask as usize;
            }
            self.slots[slot] = self.tag(*hash) | number;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use rand::prelude::*;

    use super::*;

    #[test]
    fn mixing_can_be_undone() {
        assert!([0, 1, 77, 1 << 63, u64::MAX].into_iter().all(|word| unmix(mix(word)) == word));
    }

    #[test]
    fn keys_keep_their_numbers_however_their_hashes_collide() {
        let mut random = StdRng::seed_from_u64(1);
        let hashers: [fn(u64) -> u64; 4] = [mix, |key| mix(key / 3), |key| key << 56, |_| u64::MAX];
        for hash in hashers {
            let (mut table, mut stored, mut expected) = (Hashes::default(), Vec::new(), HashMap::new());
            for rows in [0, 1, 700, 3, 900] {
                let keys: Vec<u64> = (0..rows).map(|_| random.random_range(0..1000)).collect();
                let is_same = |row: usize, number: u32, fresh: &[u32]| {
                    let earlier = || keys[fresh[number as usize - stored.len()] as usize];
                    keys[row] == stored.get(number as usize).copied().unwrap_or_else(earlier)
                };
                let (numbers, fresh) = table.number(&keys.iter().map(|key| hash(*key)).collect::<Vec<_>>(), is_same);
                stored.extend(fresh.iter().map(|row| keys[*row as usize]));
                for (key, number) in keys.iter().zip(numbers) {
                    let next = expected.len() as u32;
                    assert_eq!(number, *expected.entry(*key).or_insert(next));
                }
            }
        }
    }
}
