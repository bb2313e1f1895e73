//! Approximate distinct counts: HyperLogLog, with the estimator of Ertl's "New cardinality estimation algorithms for
//! HyperLogLog sketches" (2017), which is unbiased at every size without tables of corrections.

use std::borrow::Cow;

use super::accumulators::Accumulator;
use super::column::{Column, Values, grouped_word, make_room};
use super::hashes::{hash_bytes, mix};

/// Past this precision a cell's registers outweigh the values that most cells have, so those are counted exactly.
const MAX_PRECISION: u8 = 12;

/// The precision that Spark chooses for a relative standard deviation, if a sketch is worth it.
pub fn precision_for(deviation: f64) -> Option<u8> {
    let precision = (2.0 * (1.106 / deviation).log2()).ceil().max(4.0);
    (precision <= MAX_PRECISION.into()).then_some(precision as u8)
}

/// One byte for each of a cell's `2^precision` registers.
pub struct Sketches {
    precision: u8,
    of_floats: bool,
    registers: Vec<u8>,
}

impl Sketches {
    pub fn new(precision: u8, of_floats: bool) -> Self {
        Self { precision, of_floats, registers: Vec::new() }
    }

    fn add(&mut self, cell: u32, hash: u64) {
        let register = ((cell as usize) << self.precision) + (hash >> (64 - self.precision)) as usize;
        let rank = (hash << self.precision | 1 << (self.precision - 1)).leading_zeros() as u8 + 1;
        self.registers[register] = self.registers[register].max(rank);
    }

    fn range(&self, cell: u32) -> std::ops::Range<usize> {
        (cell as usize) << self.precision..(cell as usize + 1) << self.precision
    }
}

impl Accumulator for Sketches {
    fn grow(&mut self, cells: usize) {
        let more = (cells << self.precision) - self.registers.len();
        make_room(&mut self.registers, more);
        self.registers.resize(cells << self.precision, 0);
    }

    fn update(&mut self, cells: &[u32], values: &Column) {
        if let Values::Bytes(_) = *values.values {
            return cells.iter().enumerate().for_each(|(row, cell)| self.add(*cell, hash_bytes(values.bytes(row))));
        }
        for (cell, word) in cells.iter().zip(values.words().iter()) {
            // Twice, with an offset between, so that 0 and runs of small integers look random too.
            self.add(*cell, mix(!mix(grouped_word(*word, self.of_floats) as u64)));
        }
    }

    fn merge(&mut self, cells: &[u32], states: &[u8]) {
        for (cell, other) in cells.iter().zip(states.chunks_exact(1 << self.precision)) {
            let range = self.range(*cell);
            self.registers[range].iter_mut().zip(other).for_each(|(own, other)| *own = (*own).max(*other));
        }
    }

    fn export(&self, cells: &[u32], output: &mut Vec<u8>) {
        cells.iter().for_each(|cell| output.extend_from_slice(&self.registers[self.range(*cell)]));
    }

    fn states(&self) -> Cow<'_, [u8]> {
        self.registers[..].into()
    }

    fn held_bytes(&self) -> usize {
        self.registers.capacity()
    }
}

/// The paper's correction for full registers is left out: with 64-bit hashes, none fills.
pub fn estimate(registers: &[u8]) -> i64 {
    let size = registers.len() as f64;
    let empty = registers.iter().filter(|rank| **rank == 0).count();
    if empty == registers.len() {
        return 0;
    }
    let weight = |rank: &u8| if *rank == 0 { 0.0 } else { f64::from_bits((1023 - u64::from(*rank)) << 52) };
    let harmonic = registers.iter().map(weight).sum::<f64>() + size * sigma(empty as f64 / size);
    (size * size / (2.0 * std::f64::consts::LN_2 * harmonic)).round() as i64
}

fn sigma(mut share: f64) -> f64 {
    let (mut sum, mut weight) = (share, 1.0);
    while share > f64::EPSILON * f64::EPSILON {
        share *= share;
        sum += share * weight;
        weight *= 2.0;
    }
    sum
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn the_error_has_the_stated_deviation_at_every_size() {
        const TRIALS: i64 = 200;
        for (deviation, size) in [(0.05, 1), (0.05, 40), (0.05, 1500), (0.05, 20_000), (0.02, 5000)] {
            let error = |trial: i64| {
                let mut sketches = Sketches::new(precision_for(deviation).unwrap(), false);
                let values = Values::Words((trial * size..(trial + 1) * size).collect());
                sketches.grow(1);
                sketches.update(&vec![0; size as usize], &Column::new(Arc::new(values), None, None));
                estimate(&sketches.states()) as f64 / size as f64 - 1.0
            };
            let measured = ((0..TRIALS).map(|trial| error(trial).powi(2)).sum::<f64>() / TRIALS as f64).sqrt();
            assert!(measured <= deviation, "{measured} at {size}");
        }
    }
}
