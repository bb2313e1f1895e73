//! The ways in which a field's values may all have changed alike.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use crate::diff::align::Domain;
use crate::diff::values::{Cell, Change, collapse_whitespace, float_of, fold_case};
use crate::diff::{Left, Right, Side};

const NANOS_PER_HOUR: f64 = 3.6e12;
const MAX_DECIMALS: i32 = 12;

/// Offsets and factors are tried at up to this many significant digits, the roundest first.
const MAX_DIGITS: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Pattern {
    ToNull,
    FromNull,
    Whitespace,
    Case,
    CaseAndWhitespace,
    /// Two neighbouring numbers of hours, as between zones of which one has summer time.
    HourShift(i64, i64),
    /// That side holds the other's value, rounded to so many decimals.
    Rounded(Side, i32),
    /// That side holds the other's value, stored as a FLOAT.
    SinglePrecision(Side),
    /// In ticks, for dates and times.
    Offset(f64),
    Factor(f64),
}

/// A changed leaf, or any value that one side has as NULL.
#[derive(Clone, Copy)]
pub struct Changed<'a> {
    cells: [Cell<'a>; 2],
    domain: Option<Domain>,
    /// Both values and their difference, if they are finite numbers, dates or times.
    pub numbers: Option<([f64; 2], f64)>,
}

impl<'a> Changed<'a> {
    pub fn new(cells: [Cell<'a>; 2], domain: Option<Domain>) -> Self {
        let numbers = || {
            let (domain, [left, right]) = (domain?, cells);
            let values = [left.number(domain)?, right.number(domain)?];
            let difference = match domain {
                Domain::Float { .. } | Domain::Mixed { .. } => values[Right] - values[Left],
                // Subtracted before rounding, since a BIGINT has more digits than a double.
                _ => float_of(right.integer().wrapping_sub(left.integer()), domain),
            };
            difference.is_finite().then_some((values, difference))
        };
        Self { cells, domain, numbers: numbers() }
    }

    pub fn of(change: &Change<'a>) -> Option<Self> {
        Some(Self::new([change.cells[Left]?, change.cells[Right]?], change.node.domain()))
    }

    /// How far arithmetic in the field's type may be from exact at this size.
    fn slack(&self, magnitude: f64) -> f64 {
        magnitude.abs()
            * if matches!(self.domain, Some(Domain::Float { single: true } | Domain::Mixed { single: true })) {
                3e-7
            } else {
                1e-14
            }
    }

    fn hours(&self) -> Option<f64> {
        let Some(Domain::Temporal { nanos_per_tick: nanos @ ..=1000, .. }) = self.domain else { return None };
        Some(self.numbers?.1 * nanos as f64 / NANOS_PER_HOUR)
    }

    fn same_text_after(&self, loosen: impl Fn(&[u8]) -> Vec<u8>) -> bool {
        let [left, right] = self.cells;
        self.domain.is_some_and(Domain::is_text)
            && !left.is_null()
            && !right.is_null()
            && loosen(left.bytes()) == loosen(right.bytes())
    }
}

impl Pattern {
    pub fn holds(self, changed: &Changed) -> bool {
        let with_numbers = |test: &dyn Fn([f64; 2], f64) -> bool| {
            changed.numbers.is_some_and(|(values, difference)| test(values, difference))
        };
        match self {
            Self::ToNull => changed.cells[Right].is_null(),
            Self::FromNull => changed.cells[Left].is_null(),
            Self::Whitespace => changed.same_text_after(collapse_whitespace),
            Self::Case => changed.same_text_after(fold_case),
            Self::CaseAndWhitespace => changed.same_text_after(|text| fold_case(&collapse_whitespace(text))),
            Self::HourShift(least, most) => {
                changed.hours().is_some_and(|hours| hours == least as f64 || hours == most as f64)
            }
            Self::Rounded(side, decimals) => with_numbers(&|values, difference| {
                let scaled = values[side] * 10f64.powi(decimals);
                let is_round = (scaled - scaled.round()).abs() <= changed.slack(scaled) && changed.slack(scaled) < 0.01;
                is_round && difference.abs() <= 0.5 * 10f64.powi(-decimals) + changed.slack(values[side])
            }),
            Self::SinglePrecision(side) => with_numbers(&|values, _| {
                values[side] == f64::from(values[side.other()] as f32) && values[Left] != values[Right]
            }),
            Self::Offset(offset) => with_numbers(&|[left, right], difference| {
                let is_exact = matches!(changed.domain, Some(Domain::Exact { .. } | Domain::Temporal { .. }));
                let slack = changed.slack(if is_exact { offset } else { left.abs().max(right.abs()) });
                (difference - offset).abs() <= slack && offset.abs() > 100.0 * slack
            }),
            Self::Factor(factor) => with_numbers(&|[left, right], difference| {
                let error = (right - left * factor).abs();
                // A product stored in a decimal is rounded to its scale. That excuses only an error far below the change.
                let rounding = if let Some(Domain::Exact { scale, .. }) = changed.domain {
                    0.5 * 10f64.powi(-i32::from(scale))
                } else {
                    0.0
                };
                error <= rounding + changed.slack(right)
                    && error * 20.0 < difference.abs()
                    && difference.abs() > 100.0 * changed.slack(right)
            }),
        }
    }

    /// Whether stating it would tell something of the values themselves.
    pub fn reveals_values(self) -> bool {
        matches!(self, Self::Offset(_) | Self::Factor(_) | Self::HourShift(..))
    }

    /// The patterns worth counting for a field: the one that best fits a sample of its changes, and those about NULL.
    pub fn suggest(sample: &[Changed]) -> Vec<Self> {
        let numbers: Vec<_> = sample.iter().filter_map(|changed| changed.numbers).collect();
        let is_number = sample.first().is_some_and(|changed| changed.domain.is_some_and(Domain::is_number));
        // With one pair of values over and over, the commonest change says it better.
        let distinct = numbers.iter().map(|(values, _)| values.map(f64::to_bits)).collect::<HashSet<_>>().len();
        let varies = distinct > 1 || numbers.len() == 1;

        // The earlier of two that fit equally well wins.
        let mut candidates = vec![Self::Whitespace, Self::Case, Self::CaseAndWhitespace];
        if let Some(hours) =
            median(sample.iter().filter_map(Changed::hours)).filter(|hours| hours.fract() == 0.0 && hours.abs() <= 26.0)
        {
            let hours = hours as i64;
            candidates.extend([
                Self::HourShift(hours, hours),
                Self::HourShift(hours, hours + 1),
                Self::HourShift(hours - 1, hours),
            ]);
        }
        if distinct > 1 {
            let offsets = roundings(median(numbers.iter().map(|(_, difference)| *difference))).map(Self::Offset);
            let ratios =
                numbers.iter().map(|([left, right], _)| right / left).filter(|ratio| is_number && ratio.is_normal());
            candidates.extend(offsets.chain(roundings(median(ratios)).map(Self::Factor)));
        }
        if is_number && varies {
            let widest = numbers.iter().map(|(_, difference)| difference.abs()).fold(0.0, f64::max);
            // Real rounding moves some values by a good part of a step; tiny noise on round values does not.
            let is_plausible = |decimals: &i32| widest * 10f64.powi(*decimals) > 0.05;
            for side in [Right, Left] {
                candidates.push(Self::SinglePrecision(side));
                let rounded_values =
                    numbers.iter().map(|(values, _)| values[side].to_bits()).collect::<HashSet<_>>().len();
                let decimals =
                    (0..=MAX_DECIMALS).filter(is_plausible).filter(|_| rounded_values > 1 || numbers.len() < 5);
                candidates.extend(decimals.map(|decimals| Self::Rounded(side, decimals)));
            }
        }

        let support = |pattern: &Self| sample.iter().filter(|changed| pattern.holds(changed)).count();
        let best =
            candidates.into_iter().rev().max_by_key(support).filter(|pattern| 2 * support(pattern) > sample.len());
        best.into_iter().chain([Self::ToNull, Self::FromNull]).collect()
    }
}

fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}

/// A number at one significant digit, at two, and so on, and then whole.
fn roundings(number: Option<f64>) -> impl Iterator<Item = f64> {
    number.into_iter().flat_map(|number| {
        (0..MAX_DIGITS).filter_map(move |digits| format!("{number:.digits$e}").parse().ok()).chain([number])
    })
}
