//! Numbers combinations of codes, in the order in which they first appear. Those numbers are the cells.
//!
//! A row's codes are the digits of one integer. With radices 2, 3 and 5, the codes (1, 2, 4) are `(1 * 3 + 2) * 5 + 4`.
//! Where that would pass 64 bits, the digits so far are numbered first, and their number leads the next integer.

use std::ops::Range;

use super::hashes::{Hashes, mix};

enum Lookup {
    /// By integer, the number plus one.
    Direct(Vec<u32>),
    Hashed(Hashes),
}

struct Level {
    keys: Range<usize>,
    lookup: Lookup,
    count: u32,
}

pub struct Index {
    radices: Vec<usize>,
    levels: Vec<Level>,
}

/// How many combinations the radices allow, at most `u64::MAX`.
pub fn key_space(radices: impl IntoIterator<Item = usize>) -> u64 {
    radices.into_iter().fold(1, |space, radix| space.saturating_mul(radix as u64))
}

impl Index {
    /// Up to `direct_limit` combinations are looked up in an array, and more in a hash table for `expected` of them.
    pub fn new(radices: Vec<usize>, direct_limit: usize, expected: usize) -> Self {
        let level = |keys, space: u64| {
            let lookup = match space <= direct_limit as u64 {
                true => Lookup::Direct(vec![0; space as usize]),
                false => Lookup::Hashed(Hashes::with_capacity(expected)),
            };
            Level { keys, lookup, count: 0 }
        };
        let (mut levels, mut start, mut space) = (Vec::new(), 0, 1u64);
        for (key, radix) in radices.iter().enumerate() {
            if space.checked_mul(*radix as u64).is_none() {
                levels.push(level(start..key, space));
                (start, space) = (key, 1 << 32);
            }
            space *= *radix as u64;
        }
        levels.push(level(start..radices.len(), space));
        Self { radices, levels }
    }

    pub fn radices(&self) -> &[usize] {
        &self.radices
    }

    pub fn held_bytes(&self) -> usize {
        let bytes = |level: &Level| match &level.lookup {
            Lookup::Direct(numbers) => 4 * numbers.len(),
            Lookup::Hashed(numbers) => numbers.held_bytes(),
        };
        self.levels.iter().map(bytes).sum()
    }

    /// The cell of each of the `rows` of `codes`, and the rows that began a new cell.
    pub fn assign(&mut self, codes: &[impl AsRef<[u32]>], rows: Range<usize>) -> (Vec<u32>, Vec<u32>) {
        let (mut cells, mut fresh) = (vec![0u32; rows.len()], Vec::new());
        for level in &mut self.levels {
            let digits = level.keys.clone().map(|key| (&codes[key].as_ref()[rows.clone()], self.radices[key]));
            match &mut level.lookup {
                Lookup::Direct(numbers) => {
                    for (digits, radix) in digits {
                        cells.iter_mut().zip(digits).for_each(|(key, digit)| *key = *key * radix as u32 + digit);
                    }
                    // Read first, without a branch, so that the waits for memory overlap.
                    let keys = std::mem::take(&mut cells);
                    cells = keys.iter().map(|key| numbers[*key as usize].wrapping_sub(1)).collect();
                    fresh.clear();
                    for (row, cell) in cells.iter_mut().enumerate().filter(|(_, cell)| **cell == u32::MAX) {
                        let number = &mut numbers[keys[row] as usize];
                        if *number == 0 {
                            fresh.push(row as u32);
                            level.count += 1;
                            *number = level.count;
                        }
                        *cell = *number - 1;
                    }
                }
                Lookup::Hashed(numbers) => {
                    let mut keys: Vec<u64> = cells.iter().map(|cell| u64::from(*cell)).collect();
                    for (digits, radix) in digits {
                        keys.iter_mut().zip(digits).for_each(|(key, digit)| *key = *key * radix as u64 + *digit as u64);
                    }
                    keys.iter_mut().for_each(|key| *key = mix(*key));
                    (cells, fresh) = numbers.number(&keys, |_, _, _| true);
                }
            }
        }
        fresh.iter_mut().for_each(|row| *row += rows.start as u32);
        (cells, fresh)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use rand::prelude::*;

    use super::*;

    #[test]
    fn numbers_rows_by_first_appearance_at_any_width() {
        let mut random = StdRng::seed_from_u64(1);
        for (keys, radix, direct_limit) in [(0, 1, 1), (3, 4, 64), (3, 4, 1), (9, 1 << 20, 64), (70, 2, 64)] {
            let mut digits = || (0..keys).map(|_| random.random_range(0..radix)).collect::<Vec<u32>>();
            let kinds: Vec<_> = (0..40).map(|_| digits()).collect();
            let rows: Vec<_> = (0..300).map(|_| &kinds[random.random_range(0..40)]).collect();
            let codes: Vec<Vec<u32>> = (0..keys).map(|key| rows.iter().map(|row| row[key]).collect()).collect();
            let mut index = Index::new(vec![radix as usize; keys], direct_limit, 0);
            let cells = [index.assign(&codes, 0..20).0, index.assign(&codes, 20..300).0].concat();
            let mut seen = HashMap::new();
            let number = |row| {
                let next = seen.len() as u32;
                *seen.entry(row).or_insert(next)
            };
            assert_eq!(cells, rows.into_iter().map(number).collect::<Vec<_>>());
        }
    }
}
