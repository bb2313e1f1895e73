//! Resolves an operation against a schema, into projections that a host builds with Spark's own functions.

mod edits;
mod flat;
mod harmonize;
mod recipe;
mod rename;
mod rewrite;
mod shape;
mod unnest;
mod widen;

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Result;
use crate::schema::Schema;
use recipe::{Planner, Projection};
use rewrite::Rewrite;

pub use shape::{list_fields, parse_schema};
pub use unnest::gather;
pub use widen::widen_columns;

/// A path, and whether the host has a new value for it.
#[derive(Serialize, Deserialize)]
pub struct Assignment {
    path: String,
    given: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Select(Vec<Assignment>),
    WithFields(Vec<Assignment>),
    DropFields(Vec<String>),
    /// Paths and their new names.
    RenameFields(Vec<(String, String)>),
    /// Names, at any depth, and their new names.
    RenameAll(HashMap<String, String>),
    Rewrite(Rewrite),
    Flatten {
        separator: String,
        presence_marker: Option<String>,
    },
    Unflatten {
        separator: String,
        presence_marker: Option<String>,
    },
    /// One path, or every level if there is none.
    Unnest {
        path: Option<String>,
        keep: Vec<String>,
        outer: bool,
    },
    /// One side of a pair. `columns` are paths with the SQL types to cast them to.
    Harmonize {
        other: Value,
        is_left: bool,
        columns: Option<Vec<(String, Option<String>)>>,
        keep_missing: bool,
    },
}

/// One DataFrame of the result, as projections to apply in turn.
#[derive(Serialize)]
pub struct Output {
    level: String,
    steps: Vec<Projection>,
    /// Whether the last step rebuilds nested values, which the engine may take over.
    rebuilds: bool,
}

impl Operation {
    pub fn plan(self, schema: &Schema, case_sensitive: bool) -> Result<Vec<Output>> {
        let planner = &Planner::new(schema, case_sensitive);
        let rebuilds = !matches!(self, Self::Flatten { .. });
        let step = match self {
            Self::Select(assignments) => edits::select(planner, &assignments)?,
            Self::WithFields(assignments) => edits::with_fields(planner, &assignments)?,
            Self::DropFields(paths) => edits::drop_fields(planner, &paths)?,
            Self::RenameFields(names) => rename::by_path(planner, &names)?,
            Self::RenameAll(names) => rename::by_name(planner, &names)?,
            Self::Rewrite(rewrite) => rewrite.plan(planner)?,
            Self::Flatten { separator, presence_marker } => {
                flat::flatten(planner, &separator, presence_marker.as_deref())?
            }
            Self::Unflatten { separator, presence_marker } => {
                flat::unflatten(planner, &separator, presence_marker.as_deref())?
            }
            Self::Unnest { path, keep, outer } => return unnest::unnest(planner, path.as_deref(), &keep, outer),
            Self::Harmonize { other, is_left, columns, keep_missing } => {
                harmonize::side(planner, &parse_schema(other)?, is_left, columns, keep_missing)?
            }
        };
        Ok(vec![Output { level: String::new(), steps: vec![step], rebuilds }])
    }
}
