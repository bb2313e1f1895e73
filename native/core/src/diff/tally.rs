//! The counts of a diff. They travel as blocks, so a retried task is never counted twice.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};

use super::align::Comparison;
use super::parts::Kind;
use super::values::{Canonical, Cell, Change, Observer, Outcome, Trail, walk, walk_one_sided};
use super::{Left, Right, SIDES, Side};
use crate::Result;
use crate::arrays::batch_bytes;
use crate::block::Block;
use crate::path::Path;
use crate::report::Level;

/// What one task, or all of them, counted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// Rows first, then each keyed array; shorter if the rest are zero.
    pub levels: Vec<LevelTally>,
    /// Paired rows that differ, by node.
    pub changed: BTreeMap<usize, u64>,
    /// Paired rows that differ within the tolerance, by node.
    pub tolerated: BTreeMap<usize, u64>,
    /// Paired rows that differ, by the left side's top-level column.
    pub changed_columns: BTreeMap<usize, u64>,
    /// The size of the rows read.
    pub bytes: u64,
    /// The sum of the left fingerprints less the right ones, to which equal rows add nothing.
    pub balance: [u64; 2],
    /// Fingerprints that the other side does not have as often.
    pub unmatched: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct LevelTally {
    pub present: [u64; 2],
    pub one_sided: [u64; 2],
    pub changed: u64,
}

impl Tally {
    /// The sum of the tallies among these blocks.
    pub fn of(blocks: &[Block]) -> Result<Self> {
        let mut total = Self::default();
        for block in blocks.iter().filter(|block| Kind::Tally.is(block)) {
            total.merge(&block.json()?);
        }
        Ok(total)
    }

    pub fn merge(&mut self, other: &Self) {
        for (position, theirs) in other.levels.iter().enumerate() {
            let ours = self.level_mut(position);
            ours.changed += theirs.changed;
            for side in SIDES {
                ours.present[side] += theirs.present[side];
                ours.one_sided[side] += theirs.one_sided[side];
            }
        }
        let maps = [
            (&mut self.changed, &other.changed),
            (&mut self.tolerated, &other.tolerated),
            (&mut self.changed_columns, &other.changed_columns),
        ];
        for (ours, theirs) in maps {
            theirs.iter().for_each(|(key, count)| *ours.entry(*key).or_default() += count);
        }
        self.bytes += other.bytes;
        self.unmatched += other.unmatched;
        self.balance = [0, 1].map(|half| self.balance[half].wrapping_add(other.balance[half]));
    }

    pub fn level(&self, level: usize) -> LevelTally {
        self.levels.get(level).copied().unwrap_or_default()
    }

    fn level_mut(&mut self, level: usize) -> &mut LevelTally {
        if level >= self.levels.len() {
            self.levels.resize(level + 1, LevelTally::default());
        }
        &mut self.levels[level]
    }

    pub fn rows_read(&self) -> u64 {
        self.level(0).present.iter().sum()
    }

    /// Counts rows that were read. `rows` is only asked for if they hold keyed arrays.
    pub fn count_present<R: Borrow<Canonical>>(
        &mut self,
        comparison: &Comparison,
        side: Side,
        batch: &RecordBatch,
        rows: impl FnOnce() -> Result<R>,
    ) -> Result<()> {
        struct Present<'a>(&'a mut Tally, Side);
        impl Observer for Present<'_> {
            fn element(&mut self, level: usize, _: &Trail, _: Outcome) {
                self.0.level_mut(level).present[self.1] += 1;
            }
        }
        self.level_mut(0).present[side] += batch.num_rows() as u64;
        self.bytes += batch_bytes(batch) as u64;
        if comparison.root.has_levels {
            let rows = rows()?;
            let (rows, present) = (rows.borrow(), &mut Present(self, side));
            (0..rows.len()).for_each(|row| walk_one_sided(&comparison.root, side, rows.at(row), None, present));
        }
        Ok(())
    }

    pub fn add_to_balance(&mut self, side: Side, fingerprints: &[u128]) {
        for (half, total) in self.balance.iter_mut().enumerate() {
            let sum = fingerprints
                .iter()
                .fold(0u64, |sum, fingerprint| sum.wrapping_add((fingerprint >> (64 * half)) as u64));
            *total = if side == Left { total.wrapping_add(sum) } else { total.wrapping_sub(sum) };
        }
    }

    pub fn stats(&self, comparison: &Comparison) -> Vec<Level> {
        let stats = |(level, path): (usize, &Path)| {
            let LevelTally { present: [in_left, in_right], one_sided: [only_in_left, only_in_right], changed } =
                self.level(level);
            let no_change = in_left - only_in_left - changed;
            let (path, total) = (path.to_string(), in_left + only_in_right);
            Level { path, total, no_change, changed, in_left, in_right, only_in_left, only_in_right }
        };
        comparison.levels.iter().enumerate().map(stats).collect()
    }

    pub fn has_differences(&self) -> bool {
        self.level(0).changed > 0 || self.level(0).one_sided != [0, 0]
    }
}

/// Counts each thing at most once a row.
#[derive(Default)]
struct RowCounter {
    counts: Vec<u64>,
    last_rows: Vec<u64>,
}

impl RowCounter {
    /// `row` numbers rows from 1.
    #[inline]
    fn count(&mut self, thing: usize, row: u64) {
        if thing >= self.counts.len() {
            self.counts.resize(thing + 1, 0);
            self.last_rows.resize(thing + 1, 0);
        }
        self.counts[thing] += u64::from(std::mem::replace(&mut self.last_rows[thing], row) != row);
    }

    fn into_map(self) -> BTreeMap<usize, u64> {
        self.counts.into_iter().enumerate().filter(|(_, count)| *count > 0).collect()
    }
}

/// Counts the differences in paired and one-sided rows.
#[derive(Default)]
pub struct Counter {
    tally: Tally,
    row: u64,
    /// The left side's top-level column, by node.
    columns: Vec<usize>,
    changed: RowCounter,
    tolerated: RowCounter,
    changed_columns: RowCounter,
}

impl Counter {
    pub fn new(comparison: &Comparison) -> Self {
        let members = comparison.root.members().iter();
        let columns = members.flat_map(|member| vec![member.routes[Left][0]; member.node.flatten().len()]);
        Self { columns: [0].into_iter().chain(columns).collect(), ..Self::default() }
    }

    pub fn pair(&mut self, comparison: &Comparison, rows: [Cell; 2]) -> Outcome {
        self.row += 1;
        let outcome = walk(&comparison.root, rows, None, self);
        self.tally.level_mut(0).changed += u64::from(outcome == Outcome::Different);
        outcome
    }

    pub fn one_sided(&mut self, comparison: &Comparison, side: Side, row: Cell) {
        self.tally.level_mut(0).one_sided[side] += 1;
        walk_one_sided(&comparison.root, side, row, None, self);
    }

    pub fn into_tally(self) -> Tally {
        let [changed, tolerated, changed_columns] =
            [self.changed, self.tolerated, self.changed_columns].map(RowCounter::into_map);
        Tally { changed, tolerated, changed_columns, ..self.tally }
    }
}

impl Observer for Counter {
    #[inline]
    fn change(&mut self, change: Change) {
        if change.outcome == Outcome::Tolerated {
            return self.tolerated.count(change.node.id, self.row);
        }
        self.changed.count(change.node.id, self.row);
        self.changed_columns.count(self.columns[change.node.id], self.row);
    }

    fn element(&mut self, level: usize, trail: &Trail, outcome: Outcome) {
        let counts = self.tally.level_mut(level);
        match trail.elements {
            [Some(_), Some(_)] => counts.changed += u64::from(outcome == Outcome::Different),
            [Some(_), None] => counts.one_sided[Left] += 1,
            [None, _] => counts.one_sided[Right] += 1,
        }
    }
}
