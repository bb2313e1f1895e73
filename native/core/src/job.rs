//! The language in which Rust tells a host what to run with ordinary Spark.
//!
//! A host sends a request and gets a [`Reply`]. It runs the reply's steps in order, and if the reply names a next
//! request, sends that with the blocks the steps collected. So a job can adapt to what it learns, and no host decides.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::request::Request;
use crate::schema::Schema;
use crate::stage::Spec;
use crate::{Error, Result, block};

/// More buckets than this would make blocks too small to be efficient, unless the user's own shuffles have more.
const MAX_BUCKETS: usize = 4096;

/// What the host knows about one input DataFrame without reading it.
#[derive(Clone, Debug, Deserialize)]
pub struct Table {
    /// Spark's JSON, left unparsed so that an unsupported type is reported as the user's error.
    schema: Value,
    /// Reading it again is cheap and gives the same rows.
    pub rereadable: bool,
    /// Its size at the source, if known.
    pub bytes: Option<u64>,
}

impl Table {
    pub(crate) fn schema(&self) -> Result<Schema> {
        self.schema.clone().try_into()
    }
}

/// The session's settings when the job started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Session {
    pub case_sensitive: bool,
    pub ansi: bool,
    pub time_zone: String,
    /// How many tasks can run at once.
    pub parallelism: usize,
    pub shuffle_partitions: usize,
    /// Everything set under `spark.firesteel.`.
    pub settings: BTreeMap<String, String>,
}

impl Session {
    /// The setting `name`, parsed, if it is set.
    pub(crate) fn setting<T: FromStr<Err: std::fmt::Display>>(&self, name: &str) -> Result<Option<T>> {
        let parse = |text: &String| {
            text.trim()
                .to_lowercase()
                .parse()
                .map_err(|error| Error::Argument(format!("{name} is \"{text}\": {error}")))
        };
        self.settings.get(name).map(parse).transpose()
    }

    /// Buckets for an exchange of `bytes`, each about `bucket_bytes`, in whole waves of tasks.
    pub(crate) fn buckets(&self, bytes: Option<u64>, bucket_bytes: u64) -> usize {
        let wanted = bytes.map_or(self.shuffle_partitions, |bytes| bytes.div_ceil(bucket_bytes) as usize);
        wanted.clamp(1, MAX_BUCKETS.max(self.shuffle_partitions)).next_multiple_of(self.parallelism.max(1))
    }
}

/// A lazy DataFrame.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub(crate) enum Plan {
    /// One of the DataFrames that the job was given.
    Input {
        index: usize,
    },
    /// One row in one partition, to project literals from.
    OneRow,
    /// The blocks that an earlier step materialised.
    Held {
        name: String,
    },
    /// `toDF(names)`. Users' names enter plans only this way, never as SQL.
    Rename {
        input: Box<Plan>,
        names: Vec<String>,
    },
    /// `selectExpr(columns)`.
    Project {
        input: Box<Plan>,
        columns: Vec<String>,
    },
    /// `where(condition)`.
    Filter {
        input: Box<Plan>,
        condition: String,
    },
    /// `groupBy(keys).agg(aggregates)`, all SQL expressions.
    Aggregate {
        input: Box<Plan>,
        keys: Vec<String>,
        aggregates: Vec<String>,
    },
    /// `orderBy(columns)`, ascending.
    Sort {
        input: Box<Plan>,
        columns: Vec<String>,
    },
    Stage {
        input: Box<Plan>,
        stage: StagePlan,
    },
    /// By position.
    Union {
        inputs: Vec<Plan>,
    },
    /// Spark's shuffle of blocks by their bucket label.
    Exchange {
        input: Box<Plan>,
        partitions: usize,
    },
    /// `coalesce(1)`: one task does everything, with no shuffle.
    Gather {
        input: Box<Plan>,
    },
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct StagePlan {
    /// Follows `Firesteel` in the name of the operator.
    pub name: &'static str,
    /// JSON that hosts pass on unread.
    pub spec: String,
    pub schema: Schema,
    /// The name of a broadcast that the stage is opened with.
    pub broadcast: Option<String>,
    /// Run on only some of the input's partitions.
    pub partitions: Option<Partitions>,
    /// A rerun may read other rows, so Spark must not mix two attempts' output.
    pub indeterminate: bool,
    /// How many times larger than the input the output may be, for Spark's choice of joins.
    pub growth: u64,
}

/// At most `sample` evenly spaced partitions, or with `rest`, all the others.
#[derive(Clone, Copy, Debug, Serialize)]
pub(crate) struct Partitions {
    pub sample: usize,
    pub rest: bool,
}

impl StagePlan {
    /// A stage whose output is blocks.
    pub fn new(name: &'static str, spec: &Spec) -> Result<Self> {
        let spec = serde_json::to_string(spec)?;
        let schema = block::schema();
        Ok(Self { name, spec, schema, broadcast: None, partitions: None, indeterminate: false, growth: 1 })
    }
}

impl Plan {
    pub fn held(name: &str) -> Self {
        Self::Held { name: name.to_string() }
    }

    pub fn union(inputs: impl IntoIterator<Item = Self>) -> Self {
        Self::Union { inputs: inputs.into_iter().collect() }
    }

    pub fn stage(self, stage: StagePlan) -> Self {
        Self::Stage { input: Box::new(self), stage }
    }

    pub fn rename(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Rename { input: Box::new(self), names: names.into_iter().map(Into::into).collect() }
    }

    /// Names `count` columns `c0`, `c1` and so on, for SQL to refer to.
    pub fn numbered(self, count: usize) -> Self {
        self.rename((0..count).map(|position| format!("c{position}")))
    }

    pub fn project(self, columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Project { input: Box::new(self), columns: columns.into_iter().map(Into::into).collect() }
    }

    pub fn filter(self, condition: impl Into<String>) -> Self {
        Self::Filter { input: Box::new(self), condition: condition.into() }
    }

    pub fn aggregate(self, keys: Vec<String>, aggregates: Vec<String>) -> Self {
        Self::Aggregate { input: Box::new(self), keys, aggregates }
    }

    pub fn sort(self, columns: Vec<String>) -> Self {
        Self::Sort { input: Box::new(self), columns }
    }

    pub fn exchange(self, partitions: usize) -> Self {
        Self::Exchange { input: Box::new(self), partitions }
    }

    pub fn gather(self) -> Self {
        Self::Gather { input: Box::new(self) }
    }
}

/// A SQL string literal that no parser setting or variable substitution can reinterpret.
pub(crate) fn sql_text(text: &str) -> String {
    format!("CAST({} AS STRING)", sql_bytes(text.as_bytes()))
}

pub(crate) fn sql_bytes(bytes: &[u8]) -> String {
    format!("X'{}'", bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>())
}

/// Something a host does at once. Each plan here yields blocks; `description` labels the Spark job.
#[derive(Debug, Serialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub(crate) enum Step {
    /// Brings every block to the driver, for the next request.
    Collect { plan: Plan, description: String },
    /// Keeps the blocks under `name`, and brings those labelled for the driver to the next request.
    ///
    /// Does nothing if `name` is held already. Unless `recomputable`, losing a block must be an error, since a rerun
    /// could give other rows.
    Materialise { name: String, plan: Plan, description: String, recomputable: bool },
    /// Runs an exchange's map side and keeps its shuffle files under `name`. The host may merge small buckets.
    Shuffle { name: String, plan: Plan, description: String },
    /// Sends every block to the executors, for the stages that ask for `name`.
    Broadcast { name: String, plan: Plan, description: String },
    /// Frees what an earlier step kept.
    Release { name: String },
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Reply {
    pub steps: Vec<Step>,
    /// The request to send after the steps, as JSON that hosts pass on unread.
    pub next: Option<String>,
    /// The job's answer.
    pub value: Value,
    /// DataFrames that are part of the answer.
    pub frames: Vec<Plan>,
    /// What the host sends with later requests about the same result, unread.
    pub state: Option<String>,
}

impl Reply {
    pub fn value(value: impl Serialize) -> Result<Self> {
        Ok(Self { value: serde_json::to_value(value)?, ..Self::default() })
    }

    pub fn frame(plan: Plan) -> Self {
        Self { frames: vec![plan], ..Self::default() }
    }

    pub fn continue_with(steps: Vec<Step>, next: &Request) -> Result<Self> {
        Ok(Self { steps, next: Some(serde_json::to_string(next)?), ..Self::default() })
    }

    /// The same reply, with `steps` run before its own.
    pub fn after(mut self, steps: impl IntoIterator<Item = Step>) -> Self {
        self.steps.splice(0..0, steps);
        self
    }
}
