//! Conditions on a row's values, such as `origin = LGA`, and whether their link to a difference could be chance.

use std::collections::HashMap;

use arrow::buffer::BooleanBuffer;
use serde::{Deserialize, Serialize};

use super::events::shorten;
use crate::diff::align::{Comparison, Node, Route};
use crate::diff::values::{Canonical, Cell, Values};
use crate::diff::{Left, Right, Side};
use crate::time::Zone;

/// The most values that one test lists, and the most tests that one condition joins.
const MAX_TERMS: usize = 3;

/// The most fields that are tried in combination.
const MAX_COMBINED_FIELDS: usize = 6;

const MAX_VALUE_BYTES: usize = 100;

/// The rows that a "where" is sought for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Target {
    /// Pairs that differ at this node, by their left values.
    Changed(usize),
    OneSided(Side),
}

impl Target {
    /// The side whose values conditions are about.
    pub fn side(self) -> Side {
        if self == Self::OneSided(Right) { Right } else { Left }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Scalar {
    Null,
    Narrow(i64),
    Bytes(Vec<u8>),
}

impl Scalar {
    fn of(cell: Cell) -> Self {
        match &cell.column.values {
            _ if cell.is_null() => Self::Null,
            Values::Narrow(values) => Self::Narrow(values[cell.row]),
            Values::Wide(values) => Self::Bytes(values[cell.row].to_le_bytes().into()),
            _ => Self::Bytes(cell.bytes().into()),
        }
    }

    fn rows_in(&self, column: &Canonical) -> BooleanBuffer {
        let rows = column.len();
        match (self, &column.values) {
            (Self::Null, _) => !&valid_rows(column, BooleanBuffer::new_set(rows)),
            (Self::Narrow(wanted), Values::Narrow(values)) => {
                valid_rows(column, BooleanBuffer::collect_bool(rows, |row| values[row] == *wanted))
            }
            (Self::Bytes(wanted), Values::Bytes { .. }) => {
                BooleanBuffer::collect_bool(rows, |row| !column.at(row).is_null() && column.at(row).bytes() == wanted)
            }
            _ => BooleanBuffer::collect_bool(rows, |row| Self::of(column.at(row)) == *self),
        }
    }
}

fn valid_rows(column: &Canonical, rows: BooleanBuffer) -> BooleanBuffer {
    column.nulls.as_ref().map_or_else(|| rows.clone(), |nulls| &rows & nulls.inner())
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Check {
    OneOf(Vec<Scalar>),
    /// Canonical bounds, both included.
    Between(i64, i64),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Test {
    pub field: Route,
    pub check: Check,
    /// The values or bounds, as text.
    pub texts: Vec<Option<String>>,
}

impl Test {
    fn rows_in(&self, column: &Canonical) -> BooleanBuffer {
        let nothing = BooleanBuffer::new_unset(column.len());
        match (&self.check, &column.values) {
            (Check::OneOf(values), _) => values.iter().fold(nothing, |rows, value| &rows | &value.rows_in(column)),
            (Check::Between(least, most), Values::Narrow(values)) => {
                let width = most.wrapping_sub(*least) as u64;
                valid_rows(
                    column,
                    BooleanBuffer::collect_bool(values.len(), |row| values[row].wrapping_sub(*least) as u64 <= width),
                )
            }
            _ => nothing,
        }
    }

    fn describe(&self, comparison: &Comparison) -> String {
        let path = &comparison.root.follow(&self.field).path;
        let words: Vec<_> = self.texts.iter().map(|text| spoken(text.as_deref())).collect();
        match (&self.check, words.as_slice()) {
            (Check::Between(..), [least, most]) => format!("{path} between {least} and {most}"),
            (_, [_]) if self.texts[0].is_none() => format!("{path} IS NULL"),
            (_, [value]) => format!("{path} = {value}"),
            _ => format!("{path} in ({})", words.join(", ")),
        }
    }
}

/// A value in a sentence: in quotes if it could be misread without them.
pub fn spoken(text: Option<&str>) -> String {
    let Some(text) = text else { return "NULL".into() };
    let is_plain = |c: char| {
        c.is_alphanumeric() || "-+_.:/@".contains(c) || c == ' ' && text.starts_with(|c: char| c.is_ascii_digit())
    };
    let is_json = text.starts_with(['[', '{']);
    if is_json || !text.is_empty() && text.trim() == text && text != "NULL" && text.chars().all(is_plain) {
        text.into()
    } else {
        format!("{text:?}")
    }
}

/// Tests that all hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition(pub Vec<Test>);

impl Condition {
    pub fn describe(&self, comparison: &Comparison) -> String {
        self.0.iter().map(|test| test.describe(comparison)).collect::<Vec<_>>().join(" and ")
    }

    pub fn is_range(&self) -> bool {
        self.0.iter().any(|test| matches!(test.check, Check::Between(..)))
    }

    /// How many of the target's rows were spent on choosing the values, and so are no evidence for them.
    pub fn rows_spent(&self) -> u64 {
        self.0.iter().map(|test| test.texts.len() as u64).max().unwrap_or(0)
    }

    /// The conditions that most of a sample of rows meet. Each row is given by its cell in each field.
    pub fn suggest(fields: &[(Route, &Node)], sample: &[Cell], side: Side, zone: &Zone) -> Vec<Self> {
        let (mut conditions, mut constants) = (Vec::new(), Vec::new());
        for (route, node) in fields {
            let mut counts: HashMap<Scalar, (usize, Cell)> = HashMap::new();
            for cell in sample
                .iter()
                .map(|row| row.follow(route))
                .filter(|cell| cell.is_null() || cell.bytes().len() <= MAX_VALUE_BYTES)
            {
                counts.entry(Scalar::of(cell)).or_insert((0, cell)).0 += 1;
            }
            let mut common: Vec<_> =
                counts.into_iter().filter(|(_, (count, _))| *count > 1 && count * 10 >= sample.len()).collect();
            common.sort_by(|a, b| b.1.0.cmp(&a.1.0).then(a.0.cmp(&b.0)));
            for length in 1..=common.len().min(MAX_TERMS) {
                let mut listed: Vec<_> = common[..length].iter().collect();
                listed.sort_by_key(|(value, _)| value);
                let covered: usize = listed.iter().map(|(_, (count, _))| count).sum();
                let test = Test {
                    field: route.clone(),
                    check: Check::OneOf(listed.iter().map(|(value, _)| value.clone()).collect()),
                    texts: listed
                        .iter()
                        .map(|(_, (_, cell))| shorten([cell.text(node, side, zone), None])[0].take())
                        .collect(),
                };
                constants.extend((length == 1 && covered * 10 >= sample.len() * 9).then(|| test.clone()));
                conditions.extend((covered * 2 > sample.len()).then(|| Self(vec![test])));
            }
        }
        // A column that is NULL in the sample is probably NULL everywhere, so it is the last to be combined.
        constants.sort_by_key(|test| test.texts[0].is_none());
        constants.truncate(MAX_COMBINED_FIELDS);
        let subsets =
            (0..1u32 << constants.len()).filter(|subset| (2..=MAX_TERMS).contains(&(subset.count_ones() as usize)));
        let members = |subset: u32| {
            constants.iter().enumerate().filter(move |(bit, _)| subset >> bit & 1 == 1).map(|(_, test)| test.clone())
        };
        conditions.extend(subsets.map(|subset| Self(members(subset).collect())));
        conditions
    }
}

/// Finds the rows of one batch that meet conditions, running each test once.
pub struct Matcher<'a, F> {
    column: F,
    tested: HashMap<&'a Test, BooleanBuffer>,
}

impl<'a, 'c, F: Fn(&Route) -> &'c Canonical> Matcher<'a, F> {
    pub fn new(column: F) -> Self {
        Self { column, tested: HashMap::new() }
    }

    /// How many of `rows` meet the condition.
    pub fn count(&mut self, condition: &'a Condition, rows: &BooleanBuffer) -> u64 {
        let mut meeting = rows.clone();
        for test in &condition.0 {
            meeting = &meeting & self.tested.entry(test).or_insert_with(|| test.rows_in((self.column)(&test.field)));
        }
        meeting.count_set_bits() as u64
    }
}

/// How a target's rows fall inside and outside a condition.
#[derive(Clone, Copy, PartialEq)]
pub struct Split {
    pub hits_inside: u64,
    pub hits: u64,
    pub rows_inside: u64,
    pub rows: u64,
}

impl Split {
    /// The logarithm of an upper bound on the chance that hits scattered at random would gather inside as much.
    pub fn log_chance(self, rows_spent: u64) -> f64 {
        if self.hits_inside <= rows_spent
            || self.rows_inside < self.hits_inside
            || self.rows - self.rows_inside < self.hits - self.hits_inside
        {
            return 0.0;
        }
        let [hits_inside, hits, rows_inside, rows] =
            [self.hits_inside, self.hits, self.rows_inside, self.rows].map(|n| (n - rows_spent) as f64);
        let ways = |n: f64, k: f64| libm::lgamma(n + 1.0) - libm::lgamma(k + 1.0) - libm::lgamma(n - k + 1.0);
        let hypergeometric =
            ways(rows_inside, hits_inside) + ways(rows - rows_inside, hits - hits_inside) - ways(rows, hits);
        // The tail has this many terms, none larger, and any of the rows could have been the ones spent.
        hypergeometric + (hits - hits_inside + 1.0).ln() + ways(self.hits as f64, rows_spent as f64)
    }
}
