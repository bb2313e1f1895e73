//! Says where and how the tables differ, and fills the report.
//!
//! 1. [`sample`] brings a bounded sample of the differing rows to the driver, which draws [`hypotheses`] from it.
//! 2. [`verify`] counts, over all the differing rows, how often each hypothesis holds.
//! 3. [`survey`] reads the tables again, to count the same conditions over all rows, and to find renames and repeated keys.
//! 4. [`statements`] words what is unlikely to be chance.
//!
//! So a sample only ever suggests: every count in a report is exact.

mod assemble;
mod condition;
mod events;
mod hypotheses;
mod pattern;
mod sample;
mod statements;
mod survey;
mod verify;

use serde::{Deserialize, Serialize};

use super::align::{Comparison, Node};
use super::parts::{Input, Kind};
use super::result::Finished;
use super::start::description;
use super::{Left, Right, SIDES, Work};
use crate::block::Block;
use crate::job::{Plan, Reply, Step};
use crate::path::Path;
use crate::report::SampleRow;
use crate::request::Request;
use crate::{Error, Result};
use survey::{Questions, Surveyed};
use verify::Verified;

pub use hypotheses::Hypotheses;
pub use sample::Sample;
pub use survey::{Survey, open_count_matches};

/// Keeps a report's size within reason.
const MAX_TOP_VALUES: usize = 1000;

/// A bucket of key digests this large is counted without spilling, under the default memory budget.
const DIGEST_BUCKET_BYTES: u64 = 24 << 20;

/// The user's `DiffFormatOptions`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Format {
    top_values: usize,
    left_alias: String,
    right_alias: String,
    mask_columns: Vec<String>,
}

/// The fields whose values must not reach a report.
struct Mask(Vec<Path>);

impl Mask {
    fn new(comparison: &Comparison, texts: &[String]) -> Result<Self> {
        let mut paths = Vec::new();
        for text in texts {
            let case_sensitive = comparison.setup.case_sensitive;
            let found = SIDES.map(|side| Path::resolve(text, comparison.schema(side), case_sensitive, "either table"));
            if let [Err(error), Err(_)] = &found {
                return Err(Error::Analysis(format!("mask_columns: {error}")));
            }
            for (side, (path, _)) in SIDES.into_iter().zip(found).filter_map(|(side, found)| Some((side, found.ok()?)))
            {
                // A mapped field may lie in another struct on the other side, whose text would show it.
                paths.extend(comparison.counterparts(side, &path));
                paths.push(path);
            }
        }
        Ok(Self(paths))
    }

    /// A struct or array is masked too if it holds a masked field, since its text would show it.
    fn covers(&self, node: &Node) -> bool {
        let overlaps = |path: &Path| self.0.iter().any(|masked| path.starts_with(masked) || masked.starts_with(path));
        overlaps(&node.path) || overlaps(&node.right_path)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Job {
    finished: Finished,
    format: Format,
}

/// Everything learnt so far.
#[derive(Default, Serialize, Deserialize)]
pub struct Evidence {
    hypotheses: Hypotheses,
    samples: Vec<SampleRow>,
    verified: Verified,
    questions: Questions,
    surveyed: Surveyed,
}

/// What the steps that just ran were for.
#[derive(Serialize, Deserialize)]
pub enum Progress {
    Sampled,
    Verified(Evidence),
    Surveyed(Evidence),
}

/// The sum of the notes among these blocks.
fn merge_notes<T: Default + serde::de::DeserializeOwned>(blocks: &[Block], merge: impl Fn(&mut T, T)) -> Result<T> {
    let mut total = T::default();
    for block in blocks.iter().filter(|block| Kind::Note.is(block)) {
        merge(&mut total, block.json()?);
    }
    Ok(total)
}

/// Adds `theirs` to `ours` position by position. Either may be the shorter.
fn merge_each<T: Default>(ours: &mut Vec<T>, theirs: Vec<T>, merge: impl Fn(&mut T, T)) {
    ours.resize_with(ours.len().max(theirs.len()), T::default);
    ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| merge(ours, theirs));
}

fn add(ours: &mut u64, theirs: u64) {
    *ours = ours.wrapping_add(theirs);
}

impl Job {
    pub fn new(finished: Finished, format: Format) -> Self {
        Self { finished, format }
    }

    pub fn start(self) -> Result<Reply> {
        let comparison = self.finished.job.comparison()?;
        Mask::new(&comparison, &self.format.mask_columns)?;
        if self.format.top_values > MAX_TOP_VALUES {
            return Err(Error::Argument(format!("nb_top_values_kept_per_column must be at most {MAX_TOP_VALUES}")));
        }
        if !self.finished.tally.has_differences() {
            return self.survey(&comparison, Evidence::default());
        }
        let plan = self.over_differences(Work::Sample(Sample::new(&self.finished.tally)))?;
        self.then(plan, "sampling the differences", Progress::Sampled)
    }

    pub fn resume(self, progress: Progress, blocks: &[Block]) -> Result<Reply> {
        let comparison = self.finished.job.comparison()?;
        match progress {
            Progress::Sampled => {
                let mask = Mask::new(&comparison, &self.format.mask_columns)?;
                let sampled = sample::read(&comparison, blocks)?;
                let (hypotheses, samples) =
                    hypotheses::draw(&comparison, &self.finished.tally, &sampled, &mask, self.format.top_values);
                let plan = self.over_differences(Work::Verify(hypotheses.clone()))?;
                self.then(
                    plan,
                    "testing explanations",
                    Progress::Verified(Evidence { hypotheses, samples, ..Evidence::default() }),
                )
            }
            Progress::Verified(evidence) => {
                self.survey(&comparison, Evidence { verified: merge_notes(blocks, Verified::merge)?, ..evidence })
            }
            Progress::Surveyed(evidence) => {
                let surveyed = merge_notes(blocks, Surveyed::merge)?;
                if SIDES.map(|side| surveyed.all[side].rows) != self.finished.tally.level(0).present {
                    return Err(Error::InputChanged(
                        "A table has changed since it was compared. Compare it again".into(),
                    ));
                }
                self.report(&comparison, Evidence { surveyed, ..evidence })
            }
        }
    }

    fn over_differences(&self, work: Work) -> Result<Plan> {
        Ok(self.finished.differences().stage(work.plan(&self.finished.job.setup)?))
    }

    fn then(self, plan: Plan, what: &str, progress: Progress) -> Result<Reply> {
        let next = Request::Diff(super::Request::Explain(Box::new(self), Box::new(progress)));
        Reply::continue_with(vec![Step::Collect { plan, description: description(what) }], &next)
    }

    fn survey(self, comparison: &Comparison, mut evidence: Evidence) -> Result<Reply> {
        let (finished, setup) = (&self.finished, &self.finished.job.setup);
        let questions = Questions::new(comparison, &finished.tally, &evidence.hypotheses, &evidence.verified);
        if !finished.tally.has_differences() && !questions.has_orphans() {
            return self.report(comparison, evidence);
        }
        let digest_bytes = finished.tally.rows_read() * size_of::<u128>() as u64;
        let buckets = if digest_bytes < DIGEST_BUCKET_BYTES / 8 {
            1
        } else {
            finished.job.session.buckets(Some(digest_bytes), DIGEST_BUCKET_BYTES)
        };
        let survey = |(plan, input): (Plan, Input)| {
            Ok(plan.stage(Work::Survey(Survey { input, buckets, questions: questions.clone() }).plan(setup)?))
        };
        let rows = |side| survey(finished.rows(side, questions.columns(comparison, side)));
        let surveys: [Result<Plan>; 3] = [rows(Left), rows(Right), survey((finished.differences(), Input::Compared))];
        let plan = Plan::union(surveys.into_iter().collect::<Result<Vec<_>>>()?)
            .exchange(buckets)
            .stage(Work::CountMatches.plan(setup)?);
        evidence.questions = questions;
        self.then(plan, "surveying all rows", Progress::Surveyed(evidence))
    }

    fn report(self, comparison: &Comparison, evidence: Evidence) -> Result<Reply> {
        let mask = Mask::new(comparison, &self.format.mask_columns)?;
        Reply::value(assemble::report(&self.finished, comparison, self.format, &mask, evidence).to_json())
    }
}
