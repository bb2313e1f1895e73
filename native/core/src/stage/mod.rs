//! A stage is the one thing that runs on an executor: a spec, batches in, batches out.

mod context;
mod portable;
mod run;
mod spill;

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};

use crate::{Result, cube, diff, nested};

pub use context::{Context, Environment};
pub use run::{Run, Spills};
pub use spill::{SpillFile, SpillReader};

/// The host pulls until there is nothing after every push, and again after `finish`.
///
/// Calls should be short, because a task can only be cancelled between them: put long work into `pull`, a piece at a
/// time, and return an empty batch if a piece has no output.
pub trait Stage: Send {
    fn push(&mut self, batch: RecordBatch) -> Result<()>;

    /// No more input will come.
    fn finish(&mut self) -> Result<()>;

    /// The next batch of output, in physical types and without dictionaries.
    fn pull(&mut self) -> Result<Option<RecordBatch>>;

    /// Whether the host should go on reading the partition.
    fn wants_input(&self) -> bool {
        true
    }
}

/// Every kind of stage, by feature.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(clippy::large_enum_variant, reason = "there is one for each task")]
pub(crate) enum Spec {
    Cube(cube::StageSpec),
    Diff(diff::StageSpec),
    Nested(nested::StageSpec),
}

impl Spec {
    fn open(self, context: Context) -> Result<Box<dyn Stage>> {
        match self {
            Self::Cube(spec) => spec.open(context),
            Self::Diff(spec) => spec.open(context),
            Self::Nested(spec) => spec.open(context),
        }
    }
}
