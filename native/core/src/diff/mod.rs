//! Compares two tables.
//!
//! ```text
//! left      right
//! 1 oak     1 oak     no change
//! 2 ash     2 elm     changed
//! 3 fir               only in left
//!           4 yew     only in right
//! ```
//!
//! [`align`] decides what is compared with what, [`values`] when two values are equal, and [`engine`] finds the rows
//! that differ. [`start`] drives it from the driver. The rest answers questions about the result.

mod align;
mod engine;
mod findings;
mod inference;
mod options;
mod outputs;
mod parts;
mod result;
mod start;
mod tally;
mod values;

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::block::Block;
use crate::job::{Reply, StagePlan};
use crate::stage::{Context, Spec, Stage};
use align::{Comparison, Setup};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Left,
    Right,
}

use Side::{Left, Right};

const SIDES: [Side; 2] = [Left, Right];

impl Side {
    fn other(self) -> Self {
        if self == Left { Right } else { Left }
    }

    fn name(self) -> &'static str {
        if self == Left { "left" } else { "right" }
    }

    /// A pair that has a value on this side alone.
    fn only<T>(self, value: T) -> [Option<T>; 2] {
        if self == Left { [Some(value), None] } else { [None, Some(value)] }
    }
}

impl<T> Index<Side> for [T] {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        &self[side as usize]
    }
}

impl<T> IndexMut<Side> for [T] {
    fn index_mut(&mut self, side: Side) -> &mut T {
        &mut self[side as usize]
    }
}

/// Does something that can fail for each side.
fn both<T>(mut work: impl FnMut(Side) -> Result<T>) -> Result<[T; 2]> {
    Ok([work(Left)?, work(Right)?])
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    #[serde(skip_serializing)]
    Start(start::Arguments),
    /// The schema diff alone, with the same arguments.
    #[serde(skip_serializing)]
    Schemas(start::Arguments),
    Resume(Box<start::Job>, start::Progress),
    /// A question about a finished diff, whose `state` the host was given.
    #[serde(skip_serializing)]
    Ask {
        state: String,
        question: result::Question,
    },
    Explain(Box<findings::Job>, Box<findings::Progress>),
}

impl Request {
    pub fn answer(self, blocks: &[Block]) -> Result<Reply> {
        match self {
            Self::Start(arguments) => start::Job::new(arguments)?.start(),
            Self::Schemas(arguments) => Reply::value(start::Job::new(arguments)?.comparison()?.schema_diff()),
            Self::Resume(job, progress) => job.resume(progress, blocks),
            Self::Ask { state, question } => crate::json::parse::<result::Finished>(state.as_bytes())?.answer(question),
            Self::Explain(job, progress) => job.resume(*progress, blocks),
        }
    }
}

/// Each executor aligns the schemas again, which is cheaper than sending it the outcome.
#[derive(Serialize, Deserialize)]
pub struct StageSpec {
    setup: Setup,
    work: Work,
}

#[derive(Serialize, Deserialize)]
enum Work {
    Sketch(inference::Sketch),
    MergeSketches,
    Fingerprint(engine::Fingerprint),
    Cancel,
    Pack(engine::Pack),
    Compare(engine::Compare),
    Output(parts::Input, outputs::Output),
    Sample(findings::Sample),
    Verify(findings::Hypotheses),
    Survey(findings::Survey),
    CountMatches,
}

impl Work {
    fn plan(self, setup: &Setup) -> Result<StagePlan> {
        let name = match &self {
            Self::Sketch(_) | Self::MergeSketches => "DiffInferKey",
            Self::Fingerprint(_) => "DiffFingerprint",
            Self::Cancel => "DiffCancel",
            Self::Pack(_) => "DiffPack",
            Self::Compare(_) => "DiffCompare",
            Self::Output(..) => "DiffOutput",
            Self::Sample(_) | Self::Verify(_) | Self::Survey(_) | Self::CountMatches => "DiffFindings",
        };
        StagePlan::new(name, &Spec::Diff(StageSpec { setup: setup.clone(), work: self }))
    }
}

impl StageSpec {
    pub fn open(self, context: Context) -> Result<Box<dyn Stage>> {
        let comparison = Arc::new(Comparison::new(&self.setup)?);
        match self.work {
            Work::Sketch(spec) => spec.open(comparison),
            Work::MergeSketches => inference::open_merge(),
            Work::Fingerprint(spec) => spec.open(comparison, context),
            Work::Cancel => engine::open_cancel(context),
            Work::Pack(spec) => spec.open(comparison, context),
            Work::Compare(spec) => spec.open(comparison, context),
            Work::Output(input, output) => output.open(input, comparison),
            Work::Sample(spec) => spec.open(comparison),
            Work::Verify(hypotheses) => hypotheses.open(comparison),
            Work::Survey(spec) => spec.open(comparison, context),
            Work::CountMatches => findings::open_count_matches(context),
        }
    }
}
