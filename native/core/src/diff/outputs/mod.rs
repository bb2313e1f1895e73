//! The DataFrames that a result gives.

mod changes;
mod frames;
mod level;
mod shards;
mod tabulate;

use std::collections::VecDeque;
use std::sync::Arc;

use arrow::array::RecordBatch;
use serde::{Deserialize, Serialize};

use super::Side;
use super::align::Comparison;
use super::parts::{Input, Part, PartStage};
use crate::Result;
use crate::path::{Path, Segment};
use crate::schema::Schema;
use crate::stage::Stage;

pub use frames::Frames;

#[derive(Serialize, Deserialize)]
pub enum Output {
    OnlyIn { side: Side, level: usize },
    ChangedRows,
    Changes,
    Tabulate(tabulate::Tabulate),
    Shard { level: usize },
    Cells,
}

/// Turns parts into the rows of a DataFrame.
trait Table: Send + 'static {
    fn schema(&self, comparison: &Comparison) -> Schema;

    fn rows(&mut self, comparison: &Comparison, part: &Part) -> Result<Option<RecordBatch>>;

    /// What each task adds whatever its input.
    fn closing_rows(&self) -> Result<Option<RecordBatch>> {
        Ok(None)
    }
}

impl Output {
    fn table(&self, comparison: &Comparison) -> Box<dyn Table> {
        match self {
            Self::OnlyIn { side, level } => Box::new(level::OnlyIn::new(comparison, *side, *level)),
            Self::ChangedRows => Box::new(changes::ChangedRows),
            Self::Changes => Box::new(changes::Changes),
            Self::Tabulate(tabulate) => Box::new(tabulate.clone()),
            Self::Shard { level } => Box::new(shards::Shard(level::Level::new(comparison, *level))),
            Self::Cells => Box::new(shards::Cells::new(comparison)),
        }
    }

    pub fn open(self, input: Input, comparison: Arc<Comparison>) -> Result<Box<dyn Stage>> {
        let stage =
            OutputStage { table: self.table(&comparison), comparison: comparison.clone(), ready: VecDeque::new() };
        input.feed(&comparison, stage)
    }
}

struct OutputStage {
    comparison: Arc<Comparison>,
    table: Box<dyn Table>,
    ready: VecDeque<RecordBatch>,
}

impl PartStage for OutputStage {
    fn take(&mut self, part: Part) -> Result<()> {
        self.ready.extend(self.table.rows(&self.comparison, &part)?);
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.ready.extend(self.table.closing_rows()?);
        Ok(())
    }

    fn pull(&mut self) -> Result<Option<RecordBatch>> {
        Ok(self.ready.pop_front())
    }
}

/// The name of a column that holds a field: a top-level column's own name, or else the path.
fn column_name(path: &Path) -> String {
    match path.segments() {
        [Segment::Member(name)] => name.clone(),
        _ => path.to_string(),
    }
}
