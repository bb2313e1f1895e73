//! The ETL verbs: a command such as `shop, product => count() sum(qty)` becomes a few steps of ordinary Spark.
//!
//! SQL knows the columns as `c0`, `c1` and so on unless their names are plain, and text as bytes, so nothing in a
//! command is ever run.

mod columns;
mod filter;
mod syntax;
mod verbs;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::job::Reply;

#[derive(Serialize, Deserialize)]
pub struct Request {
    verb: Verb,
    command: String,
    table: columns::Table,
    /// The table that a join looks into.
    other: Option<verbs::Other>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Verb {
    AddColumn,
    BuildKeyvalue,
    CreateFolderLake,
    Distinct,
    Filter,
    FilterUnmatch,
    Groupby,
    JoinKeyvalue,
    Jointable,
    Orderby,
    Select,
    SelectUnmatch,
}

#[derive(Serialize)]
#[serde(tag = "step", rename_all = "snake_case")]
enum Step {
    Where {
        condition: String,
    },
    Select {
        columns: Vec<String>,
    },
    Distinct,
    Group {
        keys: Vec<String>,
        aggregates: Vec<String>,
    },
    /// Each key with whether it descends.
    Sort {
        keys: Vec<(String, bool)>,
    },
    /// With the other table after its own `steps`. Its columns are `r0`, `r1` and so on.
    Join {
        steps: Vec<Step>,
        condition: String,
        how: &'static str,
    },
}

#[derive(Default, Serialize)]
struct Plan {
    steps: Vec<Step>,
    /// The steps use the columns' own names, and leave them as they are.
    keeps_names: bool,
    /// Of the result's columns.
    names: Vec<String>,
    /// The columns by which a lake is split or a lookup table is keyed.
    keys: Vec<String>,
    /// The folder of that lake, or the name of that table.
    target: Option<String>,
}

impl Request {
    pub fn answer(mut self) -> Result<Reply> {
        // Renaming sorted rows would copy them, and would cut the result off from the caller's own columns.
        let is_plain = |name: &String| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        self.table.keeps_names = matches!(self.verb, Verb::Filter | Verb::FilterUnmatch | Verb::Orderby)
            && self.table.names.iter().all(is_plain);
        let mut command = syntax::Command::new(&self.command);
        let plan = verbs::plan(self.verb, &mut command, &self.table, self.other.as_ref())?;
        command.finish()?;
        Reply::value(Plan { keeps_names: self.table.keeps_names, ..plan })
    }
}
