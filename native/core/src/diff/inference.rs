//! Finds a key when the user gives none.
//!
//! Each round reads the candidate columns of both tables and sketches some combinations of them. A sketch keeps the
//! smallest hashes of a combination's values with their exact counts on each side: a fair sample of keys, however the
//! rows are ordered. If no combination is a key, the most promising ones grow by a column in the next round.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};

use super::align::{Comparison, Domain, Node, Route};
use super::parts::{Input, Kind, Part, PartStage};
use super::result::read_columns;
use super::values::{Canonical, Digester};
use super::{Left, Right, SIDES, Side, Work, both};
use crate::Result;
use crate::block::{Block, BlockQueue, UNLABELLED};
use crate::job::Plan;
use crate::path::Segment;
use crate::stage::Stage;

const MAX_CANDIDATES: usize = 32;
const MAX_KEY_COLUMNS: usize = 5;

/// How many combinations grow in each round.
const BEAM: usize = 3;

/// Estimates the number of keys within about 2%.
const SKETCH_SIZE: usize = 2048;

/// A key may repeat this little: real tables have a few duplicates, and the diff pairs them well.
const MIN_UNIQUENESS: f64 = 0.98;

/// The share of the smaller side's keys that the other side must have too.
const MIN_OVERLAP: f64 = 0.5;

/// Positions among the candidates.
type Combination = Vec<usize>;

#[derive(Serialize, Deserialize)]
pub struct Search {
    candidates: Vec<Route>,
    /// What the next round sketches. None are left when the search is over.
    combinations: Vec<Combination>,
    found: Combination,
}

/// Whether the name says that it identifies something: `id`, `order_id`, `orderKey`.
fn is_named_like_a_key(node: &Node) -> bool {
    let Some(Segment::Member(name)) = node.path.segments().last() else { return false };
    let word_start = name.char_indices().rfind(|(at, c)| c.is_uppercase() && name[..*at].ends_with(char::is_lowercase));
    let last_word =
        name[word_start.map_or(0, |(at, _)| at)..].rsplit(['_', ' ', '-']).next().unwrap_or_default().to_lowercase();
    ["id", "uuid", "guid", "pk", "no", "number", "code", "line"].contains(&last_word.as_str())
        || last_word.ends_with("key")
}

impl Search {
    pub fn new(comparison: &Comparison) -> Self {
        let mut fields = comparison.scalar_fields();
        // Measures are what changes, and a key must be compared exactly.
        fields.retain(|(_, node)| match node.domain() {
            Some(Domain::Exact { .. } | Domain::Temporal { .. }) if comparison.has_own_tolerance(node) => false,
            // A tolerance for all numbers is not meant for `id`.
            Some(Domain::Exact { scale: 0, .. }) => !node.tolerant || is_named_like_a_key(node),
            Some(Domain::Temporal { .. }) => !node.tolerant,
            Some(Domain::Text { ignore_case, ignore_whitespace }) => !ignore_case && !ignore_whitespace,
            domain => matches!(domain, Some(Domain::Binary | Domain::Plain)),
        });
        fields.sort_by_key(|(_, node)| !is_named_like_a_key(node));
        fields.truncate(MAX_CANDIDATES);
        fields.sort_by_key(|(_, node)| node.id);
        // With all the candidates together, to stop at once if even they are not unique.
        let everything = (fields.len() > 1).then(|| (0..fields.len()).collect());
        let combinations = (0..fields.len()).map(|candidate| vec![candidate]).chain(everything).collect();
        Self { candidates: fields.into_iter().map(|(route, _)| route).collect(), combinations, found: Vec::new() }
    }

    /// The key, which is empty if there is none, once the search is over.
    pub fn outcome(&self, comparison: &Comparison) -> Option<Vec<String>> {
        let path = |candidate: &usize| comparison.root.follow(&self.candidates[*candidate]).path.to_string();
        self.combinations.is_empty().then(|| self.found.iter().map(path).collect())
    }

    pub fn plan(&self, comparison: &Comparison) -> Result<Plan> {
        // A fixed seed, so that the same tables always get the same key.
        let setup = &super::Setup { seed: 0, ..comparison.setup.clone() };
        let sides = both(|side| {
            let (plan, input) =
                read_columns(setup, side, self.candidates.iter().map(|route| comparison.column_of(route, side)));
            let sketch = Sketch { input, candidates: self.candidates.clone(), combinations: self.combinations.clone() };
            Ok(plan.stage(Work::Sketch(sketch).plan(setup)?))
        })?;
        Ok(Plan::union(sides).exchange(1).stage(Work::MergeSketches.plan(setup)?))
    }

    pub fn advance(self, comparison: &Comparison, blocks: &[Block]) -> Result<Self> {
        let mut sketches = Sketches::default();
        sketches.add(blocks)?;
        let size = self.combinations[0].len();
        let verdicts = self
            .combinations
            .iter()
            .zip(&sketches.samples)
            .map(|(columns, sample)| (columns, sample.verdict(sketches.rows)));
        let (mut tried, everything): (Vec<_>, Vec<_>) = verdicts.partition(|(columns, _)| columns.len() == size);
        let named = |columns: &Combination| {
            columns
                .iter()
                .filter(|column| is_named_like_a_key(comparison.root.follow(&self.candidates[**column])))
                .count()
        };

        // A name outweighs a few points of agreement, which a unique but changing column may well have.
        let merit =
            |columns, verdict: &Verdict| 4.0 * verdict.uniqueness + verdict.agreement + 0.25 * named(columns) as f64;
        let keys =
            tried.iter().filter(|(_, verdict)| verdict.uniqueness >= MIN_UNIQUENESS && verdict.overlap >= MIN_OVERLAP);
        // In whole points, and reversed, so that the earliest columns win a near tie.
        let best = keys.rev().max_by_key(|(columns, verdict)| (merit(columns, verdict) * 50.0).round() as i64);
        // A key of all the columns would say no more than no key.
        let can_grow = size < MAX_KEY_COLUMNS && size + 1 < comparison.root.struct_leaves().len();
        if best.is_some() || !can_grow || everything.iter().any(|(_, verdict)| verdict.uniqueness < MIN_UNIQUENESS) {
            return Ok(Self {
                found: best.map(|(columns, _)| columns.to_vec()).unwrap_or_default(),
                combinations: Vec::new(),
                ..self
            });
        }

        tried.retain(|(_, verdict)| verdict.overlap >= MIN_OVERLAP);
        let promise =
            |(columns, verdict): &(&Combination, Verdict)| verdict.shared_keys * 4f64.powi(named(columns) as i32);
        tried.sort_by(|a, b| promise(b).total_cmp(&promise(a)));
        let mut grown = BTreeSet::new();
        for (columns, _) in tried.iter().take(BEAM) {
            let others = (0..self.candidates.len()).filter(|candidate| !columns.contains(candidate));
            grown.extend(others.map(|other| columns.iter().copied().chain([other]).collect::<BTreeSet<_>>()));
        }
        Ok(Self { combinations: grown.into_iter().map(Vec::from_iter).collect(), ..self })
    }
}

/// The smallest hashes of a combination's values, with their count on each side.
#[derive(Clone, Default, Serialize, Deserialize)]
struct KeySample(BTreeMap<u64, [u64; 2]>);

struct Verdict {
    /// Keys for each row, on the side where that is highest: a join may have multiplied the other's rows.
    uniqueness: f64,
    /// The shared keys, as a share of the side with fewer keys and of the side with more.
    overlap: f64,
    agreement: f64,
    shared_keys: f64,
}

impl KeySample {
    /// The largest hash that belongs in the sample.
    fn ceiling(&self) -> u64 {
        self.0.last_key_value().filter(|_| self.0.len() == SKETCH_SIZE).map_or(u64::MAX, |(hash, _)| *hash)
    }

    fn add(&mut self, hash: u64, side: Side, count: u64) {
        self.0.entry(hash).or_default()[side] += count;
        if self.0.len() > SKETCH_SIZE {
            self.0.pop_last();
        }
    }

    fn verdict(&self, rows: [u64; 2]) -> Verdict {
        let keys_per_sampled = u64::MAX as f64 / self.ceiling() as f64;
        let keys = SIDES.map(|side| self.0.values().filter(|counts| counts[side] > 0).count() as f64);
        let shared = self.0.values().filter(|counts| counts[Left] > 0 && counts[Right] > 0).count() as f64;
        let uniqueness = |side: Side| {
            let sampled_rows = self.0.values().map(|counts| counts[side]).sum::<u64>() as f64;
            // One hot value, which the sample is likely to miss, shows as too few keys for the rows.
            (keys[side] / sampled_rows).min(1.15 * keys[side] * keys_per_sampled / rows[side] as f64)
        };
        // A side with a handful of rows is unique in anything.
        let telling = SIDES.into_iter().filter(|&side| keys[side] > 0.0 && rows[side] * 10 >= rows[side.other()]);
        let fewer_keys = keys[Left].min(keys[Right]);
        Verdict {
            uniqueness: telling.map(uniqueness).fold(0.0, f64::max),
            overlap: if fewer_keys > 0.0 { shared / fewer_keys } else { 1.0 },
            agreement: shared / keys[Left].max(keys[Right]).max(1.0),
            shared_keys: if fewer_keys > 0.0 { shared } else { keys[Left] + keys[Right] } * keys_per_sampled,
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Sketches {
    rows: [u64; 2],
    samples: Vec<KeySample>,
}

impl Sketches {
    fn add(&mut self, blocks: &[Block]) -> Result<()> {
        for block in blocks {
            let other: Self = block.json()?;
            self.samples.resize(self.samples.len().max(other.samples.len()), KeySample::default());
            for side in SIDES {
                self.rows[side] += other.rows[side];
                for (ours, theirs) in self.samples.iter_mut().zip(&other.samples) {
                    theirs.0.iter().for_each(|(hash, counts)| ours.add(*hash, side, counts[side]));
                }
            }
        }
        Ok(())
    }
}

#[derive(Serialize, Deserialize)]
pub struct Sketch {
    input: Input,
    candidates: Vec<Route>,
    combinations: Vec<Combination>,
}

impl Sketch {
    pub fn open(self, comparison: Arc<Comparison>) -> Result<Box<dyn Stage>> {
        self.input.clone().feed(
            &comparison.clone(),
            SketchStage {
                // A seed for each column, so that a sum of their hashes tells the columns apart.
                digesters: (0..self.candidates.len() as u64).map(Digester::new).collect(),
                sketches: Sketches { samples: vec![KeySample::default(); self.combinations.len()], rows: [0; 2] },
                spec: self,
                comparison,
                queue: BlockQueue::default(),
            },
        )
    }
}

struct SketchStage {
    spec: Sketch,
    comparison: Arc<Comparison>,
    digesters: Vec<Digester>,
    sketches: Sketches,
    queue: BlockQueue,
}

impl PartStage for SketchStage {
    fn take(&mut self, part: Part) -> Result<()> {
        let Part::Rows(side, batch) = part else { return Ok(()) };
        self.sketches.rows[side] += batch.num_rows() as u64;
        let mut hashes: Vec<Vec<u64>> = Vec::new();
        for (route, digester) in self.spec.candidates.iter().zip(&mut self.digesters) {
            let column = Canonical::field(&self.comparison, side, &batch, route)?;
            let digests = digester.fields(&[(self.comparison.root.follow(route), &column)], &|_| false);
            hashes.push(digests.into_iter().map(|digest| digest as u64).collect());
        }
        for (columns, sample) in self.spec.combinations.iter().zip(&mut self.sketches.samples) {
            let mut combined = vec![0u64; batch.num_rows()];
            for column in columns {
                combined.iter_mut().zip(&hashes[*column]).for_each(|(sum, hash)| *sum = sum.wrapping_add(*hash));
            }
            let ceiling = sample.ceiling();
            combined.retain(|hash| *hash <= ceiling);
            combined.sort_unstable();
            combined
                .chunk_by(|a, b| a == b)
                .take(SKETCH_SIZE)
                .for_each(|run| sample.add(run[0], side, run.len() as u64));
        }
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.queue.push_json(UNLABELLED, Kind::Note.byte(), &self.sketches)
    }

    fn pull(&mut self) -> Result<Option<RecordBatch>> {
        self.queue.pull()
    }
}

/// Merges the tasks' sketches, so that the driver gets one however many tasks there are.
pub fn open_merge() -> Result<Box<dyn Stage>> {
    Ok(Box::new(Merge::default()))
}

#[derive(Default)]
struct Merge {
    sketches: Sketches,
    queue: BlockQueue,
}

impl Stage for Merge {
    fn push(&mut self, batch: RecordBatch) -> Result<()> {
        self.sketches.add(&Block::in_batch(&batch)?)
    }

    fn finish(&mut self) -> Result<()> {
        self.queue.push_json(UNLABELLED, Kind::Note.byte(), &self.sketches)
    }

    fn pull(&mut self) -> Result<Option<RecordBatch>> {
        self.queue.pull()
    }
}
