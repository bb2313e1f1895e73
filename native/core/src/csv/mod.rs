//! CSV files: a sample drawn without a scan, and the options and SQL with which Spark reads the same rows.
//!
//! The host reads the bytes, so that local and remote files take one route. It sends the start of the file, and
//! is asked for further ranges until there is a sample.

mod dates;
mod decoding;
mod layout;
mod numbers;
mod records;
mod sample;
mod scan;
mod table;
mod typing;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::job::Reply;

pub use scan::failure;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Sample(sample::Sampling),
    /// How Spark reads a sampled file as text.
    Scan(scan::Scan),
    /// The types that each column may have, and the SQL that checks them against every row.
    Candidates {
        columns: typing::Columns,
        schema: serde_json::Value,
    },
    /// The SQL that gives each column its type.
    Convert {
        columns: typing::Columns,
        schema: serde_json::Value,
    },
    Table(table::Table),
}

impl Request {
    pub fn answer(self, bytes: Vec<u8>) -> Result<Reply> {
        match self {
            Self::Sample(sampling) => Reply::value(sampling.answer(&bytes)?),
            Self::Scan(scan) => Reply::value(scan.plan()?),
            Self::Candidates { columns, schema } => Reply::value(columns.candidates(&schema.try_into()?)?),
            Self::Convert { columns, schema } => Reply::value(columns.convert(&schema.try_into()?)?),
            Self::Table(table) => Reply::value(table.render()),
        }
    }
}
