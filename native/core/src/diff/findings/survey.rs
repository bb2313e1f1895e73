//! The one more read of the tables: what the differing rows alone cannot tell.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::buffer::BooleanBuffer;
use serde::{Deserialize, Serialize};

use super::condition::{Check, Condition, Matcher, Target, Test};
use super::verify::Verified;
use super::{Hypotheses, add, merge_each, merge_notes};
use crate::Result;
use crate::arrays::rows_of;
use crate::block::{Block, BlockQueue, UNLABELLED};
use crate::diff::align::{Comparison, Member, Route};
use crate::diff::engine::{DigestCounter, DigestSender};
use crate::diff::parts::{Input, Kind, Part, PartStage};
use crate::diff::tally::Tally;
use crate::diff::values::{Canonical, Digester};
use crate::diff::{Left, Right, SIDES, Side, both};
use crate::stage::{Context, Stage};

/// A digest's top byte says what it is of: a key, or a one-sided row without one of its key's fields.
const CHANNEL_SHIFT: u32 = 120;
const KEY_CHANNEL: usize = 0;
const MAX_KEY_FIELDS: usize = 16;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Questions {
    pub candidates: Vec<Candidate>,
    /// By side, the positions in the schema diff of its own fields, if both sides have some.
    pub orphans: [Vec<usize>; 2],
    /// Whether both sides have rows that may be the same but for their key.
    seek_changed_keys: bool,
}

/// A condition, and how many of its target's rows meet it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Candidate {
    pub target: Target,
    pub condition: Condition,
    pub hits_inside: u64,
}

impl Questions {
    pub fn new(comparison: &Comparison, tally: &Tally, hypotheses: &Hypotheses, verified: &Verified) -> Self {
        let mut candidates = Vec::new();
        for (located, counts) in hypotheses.targets.iter().zip(&verified.targets) {
            let ranges = hypotheses.ranged_fields.iter().zip(&counts.ranges).filter_map(|(field, span)| {
                let span = span.clone().filter(|span| span.least.0 < span.most.0)?;
                let (check, texts) = (Check::Between(span.least.0, span.most.0), vec![span.least.1, span.most.1]);
                Some((Condition(vec![Test { field: field.clone(), check, texts }]), span.rows))
            });
            let all = located.conditions.iter().cloned().zip(counts.conditions.iter().copied()).chain(ranges);
            candidates.extend(all.map(|(condition, hits_inside)| Candidate {
                target: located.target,
                condition,
                hits_inside,
            }));
        }
        let mut orphans = [Vec::new(), Vec::new()];
        for (position, entry) in comparison.entries.iter().enumerate() {
            comparison.orphan(entry).into_iter().for_each(|(side, _)| orphans[side].push(position));
        }
        if orphans.iter().any(Vec::is_empty) {
            orphans = Default::default();
        }
        let has_values = comparison.root.struct_leaves().iter().any(|(_, node)| !node.is_key);
        Self { candidates, orphans, seek_changed_keys: has_values && !tally.level(0).one_sided.contains(&0) }
    }

    pub fn has_orphans(&self) -> bool {
        !self.orphans[Left].is_empty()
    }

    fn fields(&self, side: Side) -> impl Iterator<Item = &Route> {
        let candidates = self.candidates.iter().filter(move |candidate| candidate.target.side() == side);
        candidates.flat_map(|candidate| &candidate.condition.0).map(|test| &test.field)
    }

    pub fn orphan_members(&self, comparison: &Comparison, side: Side) -> Vec<Member> {
        self.orphans[side].iter().filter_map(|entry| Some(comparison.orphan(&comparison.entries[*entry])?.1)).collect()
    }

    /// The top-level columns that the survey of a side reads.
    pub fn columns(&self, comparison: &Comparison, side: Side) -> Vec<usize> {
        let orphans = self.orphan_members(comparison, side).into_iter().map(|member| member.routes[side][0]);
        let key =
            if comparison.key.is_empty() && !self.has_orphans() { Vec::new() } else { comparison.key_columns(side) };
        self.fields(side).map(|route| comparison.column_of(route, side)).chain(orphans).chain(key).collect()
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Surveyed {
    pub all: [Population; 2],
    pub one_sided: [Population; 2],
    /// Keys that several of a side's rows have, and those rows.
    pub repeated_keys: [u64; 2],
    pub repeated_rows: [u64; 2],
    /// By key field, the one-sided rows that have exactly one twin on the other side if that field is disregarded.
    pub twins: Vec<u64>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Population {
    pub rows: u64,
    /// By candidate, the rows that meet it.
    pub inside: Vec<u64>,
    /// By orphan, a sum of hashes of each row's key with its value, and the values that are not NULL.
    pub orphan_sums: Vec<u64>,
    pub orphan_values: Vec<u64>,
}

impl Population {
    fn merge(&mut self, other: Self) {
        self.rows += other.rows;
        merge_each(&mut self.inside, other.inside, add);
        merge_each(&mut self.orphan_sums, other.orphan_sums, add);
        merge_each(&mut self.orphan_values, other.orphan_values, add);
    }
}

impl Surveyed {
    pub fn merge(&mut self, other: Self) {
        self.all
            .iter_mut()
            .chain(&mut self.one_sided)
            .zip(other.all.into_iter().chain(other.one_sided))
            .for_each(|(ours, theirs)| ours.merge(theirs));
        for side in SIDES {
            self.repeated_keys[side] += other.repeated_keys[side];
            self.repeated_rows[side] += other.repeated_rows[side];
        }
        merge_each(&mut self.twins, other.twins, add);
    }

    /// A count over the rows of a side that have a partner.
    pub fn paired(&self, side: Side, count: impl Fn(&Population) -> Option<&u64>) -> u64 {
        let [all, one_sided] =
            [&self.all[side], &self.one_sided[side]].map(|population| count(population).copied().unwrap_or(0));
        all.wrapping_sub(one_sided)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Survey {
    pub input: Input,
    pub buckets: usize,
    pub questions: Questions,
}

impl Survey {
    pub fn open(self, comparison: Arc<Comparison>, context: Context) -> Result<Box<dyn Stage>> {
        self.input.feed(
            &comparison.clone(),
            SurveyStage {
                digester: Digester::new(comparison.setup.seed),
                senders: both(|side| DigestSender::new(side, self.buckets, &context))?,
                orphans: SIDES.map(|side| {
                    let members = self.questions.orphan_members(&comparison, side).into_iter();
                    members.map(|member| (member, Digester::new(comparison.setup.seed))).collect()
                }),
                questions: self.questions,
                comparison,
                surveyed: Surveyed::default(),
                queue: BlockQueue::default(),
            },
        )
    }
}

struct SurveyStage {
    comparison: Arc<Comparison>,
    questions: Questions,
    digester: Digester,
    senders: [DigestSender; 2],
    orphans: [Vec<(Member, Digester)>; 2],
    surveyed: Surveyed,
    queue: BlockQueue,
}

impl SurveyStage {
    fn send(&mut self, side: Side, channel: usize, digests: &[u128]) {
        let tagged =
            digests.iter().map(|digest| digest & ((1 << CHANNEL_SHIFT) - 1) | (channel as u128) << CHANNEL_SHIFT);
        self.senders[side].send(tagged, &mut self.queue);
    }

    fn population(&mut self, side: Side, batch: &RecordBatch, keys: &[u128]) -> Result<Population> {
        let mut columns = BTreeMap::new();
        for route in self.questions.fields(side) {
            if !columns.contains_key(route) {
                columns.insert(route, Canonical::field(&self.comparison, side, batch, route)?);
            }
        }
        let (mut matcher, all_rows) =
            (Matcher::new(|route: &Route| &columns[route]), BooleanBuffer::new_set(batch.num_rows()));
        let inside = self
            .questions
            .candidates
            .iter()
            .map(|c| if c.target.side() == side { matcher.count(&c.condition, &all_rows) } else { 0 });
        let mut population =
            Population { rows: batch.num_rows() as u64, inside: inside.collect(), ..Population::default() };
        for (member, digester) in &mut self.orphans[side] {
            let column = Canonical::member(member, side, rows_of(batch)?, None, &self.comparison.zone)?;
            let values = digester.fields(&[(&member.node, &column)], &|_| false);
            // A product, so that the sum depends on which key has which value.
            let products = values.iter().zip(keys).map(|(value, key)| (*value as u64).wrapping_mul(*key as u64 | 1));
            population.orphan_sums.push(products.fold(0, u64::wrapping_add));
            population
                .orphan_values
                .push((column.len() - column.nulls.as_ref().map_or(0, |nulls| nulls.null_count())) as u64);
        }
        Ok(population)
    }
}

impl PartStage for SurveyStage {
    fn take(&mut self, part: Part) -> Result<()> {
        let (Part::Rows(side, batch) | Part::OneSided(side, batch)) = &part else { return Ok(()) };
        let (comparison, side) = (self.comparison.clone(), *side);
        let needs_keys = !comparison.key.is_empty() || self.questions.has_orphans();
        let keys = if needs_keys { self.digester.keys_of_batch(&comparison, side, batch)? } else { Vec::new() };
        let population = self.population(side, batch, &keys)?;
        if let Part::Rows(..) = part {
            self.surveyed.all[side].merge(population);
            if !comparison.key.is_empty() {
                self.send(side, KEY_CHANNEL, &keys);
            }
            return Ok(());
        }
        self.surveyed.one_sided[side].merge(population);
        if self.questions.seek_changed_keys {
            let rows = Canonical::rows(&comparison, side, batch)?;
            for (position, key) in comparison.key_nodes().take(MAX_KEY_FIELDS).enumerate() {
                let digests = self
                    .digester
                    .fields(&[(&comparison.root, &rows)], &|node| node.id == key.id || node.is_tolerant_leaf());
                self.send(side, KEY_CHANNEL + 1 + position, &digests);
            }
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.senders.iter_mut().for_each(|sender| sender.flush(&mut self.queue));
        self.queue.push_json(self.senders[Left].first_label(), Kind::Note.byte(), &self.surveyed)
    }

    fn pull(&mut self) -> Result<Option<RecordBatch>> {
        self.queue.pull()
    }
}

/// The reduce side of the survey: counts the repeated keys and the twins, and sums the map tasks' notes.
pub fn open_count_matches(context: Context) -> Result<Box<dyn Stage>> {
    Ok(Box::new(CountMatches {
        counter: DigestCounter::new(context),
        surveyed: Surveyed::default(),
        queue: BlockQueue::default(),
    }))
}

struct CountMatches {
    counter: DigestCounter,
    surveyed: Surveyed,
    queue: BlockQueue,
}

impl Stage for CountMatches {
    fn push(&mut self, batch: RecordBatch) -> Result<()> {
        let blocks = Block::in_batch(&batch)?;
        self.surveyed.merge(merge_notes(&blocks, Surveyed::merge)?);
        blocks.iter().try_for_each(|block| self.counter.add(block))
    }

    fn finish(&mut self) -> Result<()> {
        let mut found = Surveyed { twins: vec![0; MAX_KEY_FIELDS], ..Surveyed::default() };
        while let Some(slice) = self.counter.next_slice(false)? {
            for (digest, counts) in slice {
                match (digest >> CHANNEL_SHIFT) as usize {
                    KEY_CHANNEL => SIDES.into_iter().filter(|side| counts[*side] > 1).for_each(|side| {
                        found.repeated_keys[side] += 1;
                        found.repeated_rows[side] += counts[side];
                    }),
                    channel => found.twins[channel - 1] += u64::from(counts[Left] == 1 && counts[Right] == 1),
                }
            }
        }
        self.surveyed.merge(found);
        self.queue.push_json(UNLABELLED, Kind::Note.byte(), &self.surveyed)
    }

    fn pull(&mut self) -> Result<Option<RecordBatch>> {
        self.queue.pull()
    }
}
