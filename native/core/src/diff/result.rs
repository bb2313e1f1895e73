//! A finished diff on the driver, and the questions that a host can ask about it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::align::{Comparison, Setup};
use super::engine::{Compare, Keep};
use super::parts::Input;
use super::start::Job;
use super::tally::Tally;
use super::{Left, Side, Work, findings, outputs};
use crate::Result;
use crate::job::{Plan, Reply};

/// The names under which the host holds the differing rows and, after one pass, all rows.
pub const DIFFERENCES: &str = "differences";
pub const ROWS: &str = "rows";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Fingerprint,
    OnePass,
    SingleTask,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Finished {
    pub job: Job,
    pub tally: Tally,
    method: Method,
    differences: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    OnlyIn {
        side: Side,
        level: String,
    },
    ChangedRows {},
    Changes {},
    DuplicateKeys {},
    Breakdown {
        by: Vec<String>,
    },
    /// spark-frame's `diff_df_shards`, a frame for each level.
    Shards {},
    /// spark-frame's `top_per_col_state_df`.
    TopValues {},
    /// spark-frame's `get_diff_per_col_df`.
    PerColumn {
        top_values: u32,
    },
    Report(findings::Format),
}

impl Finished {
    pub fn new(job: Job, method: Method, differences: &str, tally: Tally) -> Self {
        Self { job, tally, method, differences: differences.to_string() }
    }

    /// The reply that ends the job.
    pub fn reply(&self) -> Result<Reply> {
        let comparison = self.job.comparison()?;
        let (nodes, columns) = (comparison.root.flatten(), &comparison.schema(Left).fields);
        let named = |counts: &BTreeMap<usize, u64>, name: &dyn Fn(usize) -> String| {
            counts.iter().map(|(position, count)| (name(*position), Value::from(*count))).collect::<Map<_, _>>()
        };
        let value = json!({
            "method": self.method,
            "same_schema": comparison.same_schema(),
            "same_data": self.same_data(&comparison),
            "is_ok": self.is_ok(&comparison),
            "join_cols": self.join_cols(&comparison),
            "key_inferred": self.job.key_inferred,
            "schema": comparison.schema_diff(),
            "levels": self.tally.stats(&comparison),
            "changed_columns": named(&self.tally.changed_columns, &|column| columns[column].name.clone()),
            "changed_fields": named(&self.tally.changed, &|node| nodes[node].path.to_string()),
            "tolerated_fields": named(&self.tally.tolerated, &|node| nodes[node].path.to_string()),
        });
        Ok(Reply { value, state: Some(serde_json::to_string(self)?), ..Reply::default() })
    }

    pub fn same_data(&self, comparison: &Comparison) -> bool {
        !self.tally.has_differences() && !comparison.skips_fields()
    }

    pub fn is_ok(&self, comparison: &Comparison) -> bool {
        comparison.same_schema() && self.same_data(comparison)
    }

    pub fn join_cols(&self, comparison: &Comparison) -> Vec<String> {
        comparison.join_cols.iter().map(ToString::to_string).collect()
    }

    pub fn answer(self, question: Question) -> Result<Reply> {
        // If most rows differed they were only counted, and the first question copies them out of the exchange.
        let hold = (self.method == Method::OnePass)
            .then(|| self.job.compare(Plan::held(ROWS), Compare::default()))
            .transpose()?;
        Ok(self.plan_answer(question)?.after(hold))
    }

    fn plan_answer(self, question: Question) -> Result<Reply> {
        let comparison = self.job.comparison()?;
        let frames = outputs::Frames { finished: &self, comparison: &comparison };
        Ok(Reply::frame(match question {
            Question::OnlyIn { side, level } => frames.only_in(side, &level)?,
            Question::ChangedRows {} => frames.changed_rows()?,
            Question::Changes {} => frames.changes()?,
            Question::DuplicateKeys {} => frames.duplicate_keys()?,
            Question::Breakdown { by } => frames.breakdown(&by)?,
            Question::TopValues {} => frames.top_values()?,
            Question::PerColumn { top_values } => frames.per_column(top_values)?,
            Question::Shards {} => return Ok(Reply { frames: frames.shards()?, ..Reply::default() }),
            Question::Report(format) => return findings::Job::new(self, format).start(),
        }))
    }

    /// The blocks of changed and one-sided rows.
    pub fn differences(&self) -> Plan {
        Plan::held(&self.differences)
    }

    /// All of one side's rows, with at least these columns: the ones that were compared if they were kept.
    pub fn rows(&self, side: Side, columns: impl IntoIterator<Item = usize>) -> (Plan, Input) {
        match self.method {
            Method::OnePass => (Plan::held(ROWS), Input::Rows(side)),
            Method::SingleTask => (self.differences(), Input::Rows(side)),
            Method::Fingerprint => read_columns(&self.job.setup, side, columns),
        }
    }

    /// The blocks of every pair and one-sided row, compared afresh.
    pub fn all_compared(&self) -> Result<Plan> {
        let rows = match self.method {
            Method::OnePass => Plan::held(ROWS),
            Method::SingleTask => self.differences(),
            Method::Fingerprint => {
                self.job.pack_all(Some(self.tally.bytes)).map(|(rows, buckets)| rows.exchange(buckets))?
            }
        };
        Ok(rows.stage(Work::Compare(Compare { keep: Keep::Everything, ..Compare::default() }).plan(&self.job.setup)?))
    }
}

/// Some of one input's columns, so that Spark reads no others.
pub fn read_columns(setup: &Setup, side: Side, columns: impl IntoIterator<Item = usize>) -> (Plan, Input) {
    let columns: BTreeSet<usize> = columns.into_iter().collect();
    let table = Plan::Input { index: side as usize }.numbered(setup.schemas[side].fields.len());
    let plan = table.project(columns.iter().map(|position| format!("c{position}")));
    (plan, Input::Table { side, columns: Some(columns.into_iter().collect()) })
}
