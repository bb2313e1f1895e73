//! What a cell remembers of its rows. Accumulators know cells only by number, and nothing of keys.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::convert::identity;

use bytemuck::{Pod, bytes_of, cast_slice, pod_read_unaligned};
use serde::{Deserialize, Serialize};

use super::column::{Column, make_room, wide_decimal, word_float};
use super::sketch::Sketches;

pub trait Accumulator: Send + Sync {
    /// Adds empty states until there are `cells`.
    fn grow(&mut self, cells: usize);

    /// Adds each value to its cell. No value is NULL, unless [`Kind::sees_nulls`].
    fn update(&mut self, cells: &[u32], values: &Column);

    /// Adds each exported state to its cell.
    fn merge(&mut self, cells: &[u32], states: &[u8]);

    /// Appends the states of `cells`.
    fn export(&self, cells: &[u32], output: &mut Vec<u8>);

    /// All states, as exported.
    fn states(&self) -> Cow<'_, [u8]>;

    fn held_bytes(&self) -> usize;
}

/// A kind of accumulator, with the type of its exported state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    /// `i64`, with NULLs counted.
    Rows,
    /// `i64`. Values are counted as the rows less the NULLs, which costs nothing in a column without any.
    Nulls,
    /// `i64`.
    CountTrue,
    /// `i128`, which no number of rows can overflow.
    IntegerSum,
    /// `[i128; 2]`: the sums of the upper and the lower 64 bits.
    WideSum,
    /// `f64`.
    FloatSum,
    /// `[f64; 3]`: the count, the mean and the sum of squared deviations.
    Moments {
        of_floats: bool,
    },
    /// `i64`, a word, as are the next four.
    Least,
    Greatest,
    BitAnd,
    BitOr,
    BitXor,
    /// See [`optional_bytes`].
    LeastBytes,
    GreatestBytes,
    /// The registers of a HyperLogLog.
    Sketch {
        precision: u8,
        of_floats: bool,
    },
}

impl Kind {
    pub fn sees_nulls(self) -> bool {
        matches!(self, Self::Rows | Self::Nulls)
    }

    /// Whether a value that a cell has seen before can be skipped, and that is worth finding out.
    pub fn skips_repeats(self) -> bool {
        matches!(self, Self::LeastBytes | Self::GreatestBytes)
    }

    /// How many 64-bit words an exported state is, if it is made of them.
    pub fn words(self) -> Option<usize> {
        match self {
            Self::LeastBytes | Self::GreatestBytes | Self::Sketch { .. } => None,
            Self::IntegerSum => Some(2),
            Self::Moments { .. } => Some(3),
            Self::WideSum => Some(4),
            Self::Rows | Self::Nulls | Self::CountTrue | Self::FloatSum => Some(1),
            Self::Least | Self::Greatest | Self::BitAnd | Self::BitOr | Self::BitXor => Some(1),
        }
    }

    pub fn accumulator(self) -> Box<dyn Accumulator> {
        match self {
            Self::Rows => fold(0i64, |column| vec![(); column.len()].into(), |()| 1, |a, b| a + b),
            Self::Nulls => fold(0, |column| column.null_flags().into(), identity, |a, b| a + b),
            Self::CountTrue => fold(0, Column::words, identity, |a, b| a + b),
            Self::IntegerSum => fold(0, Column::words, i128::from, |a, b| a + b),
            Self::WideSum => fold(
                [0; 2],
                |column| (0..column.len()).map(|row| wide_decimal(column.bytes(row))).collect(),
                |value| [value >> 64, i128::from(value as u64)],
                |a, b| [a[0] + b[0], a[1] + b[1]],
            ),
            Self::FloatSum => fold(0.0, Column::words, word_float, |a, b| a + b),
            Self::Moments { of_floats } => {
                let alone = |value: f64| [1.0, value, if value.is_finite() { 0.0 } else { f64::NAN }];
                let lift = move |word| alone(if of_floats { word_float(word) } else { word as f64 });
                fold([0.0; 3], Column::words, lift, merge_moments)
            }
            Self::Least => fold(i64::MAX, Column::words, identity, i64::min),
            Self::Greatest => fold(i64::MIN, Column::words, identity, i64::max),
            Self::BitAnd => fold(-1, Column::words, identity, |a, b| a & b),
            Self::BitOr => fold(0, Column::words, identity, |a, b| a | b),
            Self::BitXor => fold(0, Column::words, identity, |a, b| a ^ b),
            Self::LeastBytes => Box::new(Extremes::new(Ordering::Less)),
            Self::GreatestBytes => Box::new(Extremes::new(Ordering::Greater)),
            Self::Sketch { precision, of_floats } => Box::new(Sketches::new(precision, of_floats)),
        }
    }
}

/// Chan, Golub and LeVeque's pairwise update, as in Spark.
fn merge_moments(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    if a[0] == 0.0 || b[0] == 0.0 {
        return if a[0] == 0.0 { b } else { a };
    }
    let (count, delta) = (a[0] + b[0], b[1] - a[1]);
    let step = delta / count;
    [count, a[1] + step * b[0], a[2] + b[2] + delta * step * a[0] * b[0]]
}

/// Reads numbers that need not be aligned.
pub fn records<S: Pod>(bytes: &[u8]) -> impl ExactSizeIterator<Item = S> {
    bytes.chunks_exact(size_of::<S>()).map(pod_read_unaligned)
}

type Read<V> = fn(&Column) -> Cow<'_, [V]>;

/// A state of fixed size: `lift` makes one of each value that `read` finds, and `combine` makes one of two.
struct Fold<S, V: Clone, L, C> {
    states: Vec<S>,
    empty: S,
    read: Read<V>,
    lift: L,
    combine: C,
}

fn fold<S: Pod + Send + Sync, V: Copy + 'static>(
    empty: S,
    read: Read<V>,
    lift: impl Fn(V) -> S + Send + Sync + 'static,
    combine: impl Fn(S, S) -> S + Send + Sync + 'static,
) -> Box<dyn Accumulator> {
    Box::new(Fold { states: Vec::new(), empty, read, lift, combine })
}

fn add_to_cells<S: Copy>(states: &mut [S], cells: &[u32], more: impl Iterator<Item = S>, combine: impl Fn(S, S) -> S) {
    match states {
        [only] => *only = more.fold(*only, combine),
        states => cells.iter().zip(more).for_each(|(cell, more)| {
            let state = &mut states[*cell as usize];
            *state = combine(*state, more);
        }),
    }
}

impl<S, V, L, C> Accumulator for Fold<S, V, L, C>
where
    S: Pod + Send + Sync,
    V: Copy,
    L: Fn(V) -> S + Send + Sync,
    C: Fn(S, S) -> S + Send + Sync,
{
    fn grow(&mut self, cells: usize) {
        let more = cells - self.states.len();
        make_room(&mut self.states, more);
        self.states.resize(cells, self.empty);
    }

    fn update(&mut self, cells: &[u32], values: &Column) {
        let values = (self.read)(values);
        add_to_cells(&mut self.states, cells, values.iter().map(|value| (self.lift)(*value)), &self.combine);
    }

    fn merge(&mut self, cells: &[u32], states: &[u8]) {
        add_to_cells(&mut self.states, cells, records(states), &self.combine);
    }

    fn export(&self, cells: &[u32], output: &mut Vec<u8>) {
        let start = output.len();
        output.resize(start + cells.len() * size_of::<S>(), 0);
        let slots = output[start..].chunks_exact_mut(size_of::<S>());
        slots.zip(cells).for_each(|(slot, cell)| slot.copy_from_slice(bytes_of(&self.states[*cell as usize])));
    }

    fn states(&self) -> Cow<'_, [u8]> {
        cast_slice(&self.states).into()
    }

    fn held_bytes(&self) -> usize {
        self.states.capacity() * size_of::<S>()
    }
}

/// Reads byte strings that each follow their length as a `u32`. A missing one has the greatest length.
pub fn optional_bytes(mut states: &[u8]) -> impl Iterator<Item = Option<&[u8]>> {
    std::iter::from_fn(move || {
        let (length, rest) = states.split_first_chunk()?;
        let length = Some(u32::from_le_bytes(*length)).filter(|length| *length != u32::MAX);
        let (value, rest) = rest.split_at_checked(length.unwrap_or(0) as usize)?;
        states = rest;
        Some(length.map(|_| value))
    })
}

/// Most values differ in their first bytes, which are compared without a call.
#[inline]
fn compare(a: &[u8], b: &[u8]) -> Ordering {
    match (a.first_chunk(), b.first_chunk()) {
        (Some(a), Some(b)) if a != b => u64::from_be_bytes(*a).cmp(&u64::from_be_bytes(*b)),
        _ => a.cmp(b),
    }
}

/// The least or the greatest bytes.
struct Extremes {
    wanted: Ordering,
    states: Vec<Option<Box<[u8]>>>,
    value_bytes: usize,
}

impl Extremes {
    /// What the allocator spends on each value besides its bytes.
    const OVERHEAD_BYTES: usize = 16;

    fn new(wanted: Ordering) -> Self {
        Self { wanted, states: Vec::new(), value_bytes: 0 }
    }

    #[inline]
    fn offer(&mut self, cell: u32, value: &[u8]) {
        let state = &mut self.states[cell as usize];
        if state.as_deref().is_none_or(|best| compare(value, best) == self.wanted) {
            self.value_bytes += value.len();
            self.value_bytes -= state.replace(value.into()).map_or(0, |previous| previous.len());
        }
    }
}

impl Accumulator for Extremes {
    fn grow(&mut self, cells: usize) {
        let more = cells - self.states.len();
        make_room(&mut self.states, more);
        self.states.resize(cells, None);
    }

    fn update(&mut self, cells: &[u32], values: &Column) {
        cells.iter().enumerate().for_each(|(row, cell)| self.offer(*cell, values.bytes(row)));
    }

    fn merge(&mut self, cells: &[u32], states: &[u8]) {
        for (cell, state) in cells.iter().zip(optional_bytes(states)) {
            state.into_iter().for_each(|value| self.offer(*cell, value));
        }
    }

    fn export(&self, cells: &[u32], output: &mut Vec<u8>) {
        for state in cells.iter().map(|cell| self.states[*cell as usize].as_deref()) {
            output.extend(state.map_or(u32::MAX, |value| value.len() as u32).to_le_bytes());
            output.extend_from_slice(state.unwrap_or_default());
        }
    }

    fn states(&self) -> Cow<'_, [u8]> {
        let mut output = Vec::new();
        self.export(&(0..self.states.len() as u32).collect::<Vec<_>>(), &mut output);
        output.into()
    }

    fn held_bytes(&self) -> usize {
        self.states.capacity() * (size_of::<Box<[u8]>>() + Self::OVERHEAD_BYTES) + self.value_bytes
    }
}
