//! Counts, over all the differing rows, how often each hypothesis holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{BooleanBufferBuilder, RecordBatch};
use arrow::buffer::BooleanBuffer;
use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::condition::{Matcher, Target};
use super::events::{Event, Listing, Narrator, identity, shorten};
use super::pattern::Changed;
use super::{Hypotheses, add, merge_each};
use crate::Result;
use crate::block::{BlockQueue, UNLABELLED};
use crate::diff::align::{Comparison, Route};
use crate::diff::parts::{Input, Kind, Part, PartStage};
use crate::diff::values::{Canonical, Values};
use crate::stage::Stage;

/// Each list follows the order of the [`Hypotheses`].
#[derive(Default, Serialize, Deserialize)]
pub struct Verified {
    /// By node.
    pub fields: BTreeMap<usize, FieldCounts>,
    pub frequent: Vec<u64>,
    pub targets: Vec<TargetCounts>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct FieldCounts {
    /// Changed values, of which a row with arrays may have several.
    pub values: u64,
    pub patterns: Vec<u64>,
    pub arrays: u64,
    pub reordered_arrays: u64,
    /// The size of the largest numeric change, and its values.
    pub largest: Option<(f64, [Option<String>; 2])>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct TargetCounts {
    pub conditions: Vec<u64>,
    pub ranges: Vec<Option<Span>>,
}

/// The values that a field takes in a target's rows.
#[derive(Clone, Serialize, Deserialize)]
pub struct Span {
    /// Canonical, and as text.
    pub least: (i64, Option<String>),
    pub most: (i64, Option<String>),
    /// The rows in which it is not NULL.
    pub rows: u64,
}

fn widen(ours: &mut Option<Span>, theirs: Option<Span>) {
    *ours = match (ours.take(), theirs) {
        (Some(a), Some(b)) => {
            Some(Span { least: a.least.min(b.least), most: a.most.max(b.most), rows: a.rows + b.rows })
        }
        (a, b) => a.or(b),
    };
}

impl Verified {
    pub fn merge(&mut self, other: Self) {
        for (node, theirs) in other.fields {
            let ours = self.fields.entry(node).or_default();
            ours.values += theirs.values;
            ours.arrays += theirs.arrays;
            ours.reordered_arrays += theirs.reordered_arrays;
            merge_each(&mut ours.patterns, theirs.patterns, add);
            if theirs.largest > ours.largest {
                ours.largest = theirs.largest;
            }
        }
        merge_each(&mut self.frequent, other.frequent, add);
        merge_each(&mut self.targets, other.targets, |ours, theirs| {
            merge_each(&mut ours.conditions, theirs.conditions, add);
            merge_each(&mut ours.ranges, theirs.ranges, widen);
        });
    }
}

impl Hypotheses {
    pub fn open(self, comparison: Arc<Comparison>) -> Result<Box<dyn Stage>> {
        let nodes = comparison.root.flatten().len();
        Input::Compared.feed(
            &comparison.clone(),
            VerifyStage {
                frequent: self
                    .frequent
                    .iter()
                    .enumerate()
                    .map(|(position, value)| ((value.node, value.listing, value.identity), position))
                    .collect(),
                fields: (0..nodes).map(|_| FieldCounts::default()).collect(),
                verified: Verified { frequent: vec![0; self.frequent.len()], ..Verified::default() },
                hypotheses: self,
                comparison,
                queue: BlockQueue::default(),
            },
        )
    }
}

struct VerifyStage {
    comparison: Arc<Comparison>,
    hypotheses: Hypotheses,
    frequent: HashMap<(usize, Listing, u64), usize>,
    /// By node.
    fields: Vec<FieldCounts>,
    verified: Verified,
    queue: BlockQueue,
}

impl VerifyStage {
    fn count_event(&mut self, event: &Event) {
        if let Event::ChangedArray { node, only_in_order } = event {
            self.fields[node.id].arrays += 1;
            self.fields[node.id].reordered_arrays += u64::from(*only_in_order);
        }
        let (Some((node, listing)), Some(change)) = (event.listing(), event.as_change()) else { return };
        let identity = identity(&change, self.hypotheses.masked[node], &self.comparison.zone);
        if let Some(position) = self.frequent.get(&(node, listing, identity)) {
            self.verified.frequent[*position] += 1;
        }
        let counts = &mut self.fields[node];
        counts.values += u64::from(listing == Listing::Changes);
        let Some(changed) = Changed::of(&change) else { return };
        let patterns = self.hypotheses.patterns.get(&node).map_or(&[][..], Vec::as_slice);
        counts.patterns.resize(patterns.len(), 0);
        counts
            .patterns
            .iter_mut()
            .zip(patterns)
            .for_each(|(count, pattern)| *count += u64::from(pattern.holds(&changed)));
        let size = changed.numbers.filter(|_| !self.hypotheses.masked[node]).map(|(_, difference)| difference.abs());
        if let Some(size) = size.filter(|size| counts.largest.as_ref().is_none_or(|(largest, _)| size > largest)) {
            counts.largest = Some((size, shorten(change.texts(&self.comparison.zone))));
        }
    }

    fn span(&self, field: &Route, target: Target, rows: &Canonical, members: &BooleanBuffer) -> Option<Span> {
        let column = rows.follow(field);
        let Values::Narrow(values) = &column.values else { return None };
        let present = column.nulls.as_ref().map_or_else(|| members.clone(), |nulls| members & nulls.inner());
        let bound = |row: usize| {
            (values[row], column.at(row).text(self.comparison.root.follow(field), target.side(), &self.comparison.zone))
        };
        let least = bound(present.set_indices().min_by_key(|row| values[*row])?);
        let most = bound(present.set_indices().max_by_key(|row| values[*row])?);
        Some(Span { least, most, rows: present.count_set_bits() as u64 })
    }
}

impl PartStage for VerifyStage {
    fn take(&mut self, part: Part) -> Result<()> {
        let comparison = self.comparison.clone();
        let (narrator, rows) = (Narrator::new(&comparison), part.canonical(&comparison)?);
        let targets: Vec<Target> = self.hypotheses.targets.iter().map(|located| located.target).collect();
        let members = |target: &Target| {
            let mut members = BooleanBufferBuilder::new(rows.len);
            members.append_n(
                rows.len,
                matches!((target, &part), (Target::OneSided(wanted), Part::OneSided(side, _)) if wanted == side),
            );
            members
        };
        let mut members: Vec<_> = targets.iter().map(members).collect();
        for row in 0..rows.len {
            narrator.tell(&rows, row, |event| {
                self.count_event(&event);
                if let Event::Change(change) = event
                    && let Some(target) = targets.iter().position(|t| *t == Target::Changed(change.node.id))
                {
                    members[target].set_bit(row, true);
                }
            });
        }

        let mut counts = Vec::new();
        for (located, mut members) in self.hypotheses.targets.iter().zip(members) {
            let members = members.finish();
            let side_rows = rows.sides[located.target.side()].as_ref().filter(|_| members.count_set_bits() > 0);
            counts.push(side_rows.map_or_else(TargetCounts::default, |rows| {
                let mut matcher = Matcher::new(|route: &Route| rows.follow(route));
                TargetCounts {
                    conditions: located.conditions.iter().map(|condition| matcher.count(condition, &members)).collect(),
                    ranges: self
                        .hypotheses
                        .ranged_fields
                        .iter()
                        .map(|field| self.span(field, located.target, rows, &members))
                        .collect(),
                }
            }));
        }
        self.verified.merge(Verified { targets: counts, ..Verified::default() });
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        let fields = std::mem::take(&mut self.fields).into_iter().enumerate();
        self.verified.fields = fields.filter(|(_, counts)| counts.values + counts.arrays > 0).collect();
        self.queue.push_json(UNLABELLED, Kind::Note.byte(), &self.verified)
    }

    fn pull(&mut self) -> Result<Option<RecordBatch>> {
        self.queue.pull()
    }
}
