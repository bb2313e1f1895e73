//! Nested transformations. [`plan`] turns an edit into ordinary Spark expressions, and [`engine`] runs the expressions
//! that it can match exactly.

mod engine;
mod plan;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Result;
use crate::block::Block;
use crate::job::Reply;

pub use engine::StageSpec;

/// Schemas come as Spark's JSON, and may hold types that firesteel can only pass along.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    /// Every path of a schema.
    Fields { schema: Value },
    /// The projections that carry out an operation.
    Plan { schema: Value, case_sensitive: bool, operation: plan::Operation },
    /// All the values at a path as one array. `relative` paths start at a column that the host has.
    Gather { path: String, relative: bool },
    /// The type to which Spark widens the only columns of two schemas, as a schema, or null.
    Widen { left: Value, right: Value },
    /// For each of Spark's expressions, why the engine cannot run it, or null.
    Check { columns: Vec<engine::SparkExpression> },
}

impl Request {
    pub fn answer(self, _blocks: &[Block]) -> Result<Reply> {
        match self {
            Self::Fields { schema } => Reply::value(plan::list_fields(&plan::parse_schema(schema)?)),
            Self::Plan { schema, case_sensitive, operation } => {
                Reply::value(operation.plan(&plan::parse_schema(schema)?, case_sensitive)?)
            }
            Self::Gather { path, relative } => Reply::value(plan::gather(&path, relative)?),
            Self::Widen { left, right } => Reply::value(plan::widen_columns(left, right)?),
            Self::Check { columns } => Reply::value(columns.iter().map(engine::obstacle).collect::<Vec<_>>()),
        }
    }
}
