//! Cubes and profiles: aggregate the input once, then roll the cells up.
//!
//! ```text
//! rows ── scan ── exchange ── roll up ── exchange ── results
//!         finest  by keys, or  every     by keys and  one row for each cell,
//!         cells   by value     grouping  grouping id  or for each profiled leaf
//! ```
//!
//! When few tasks read the input and nothing is counted distinctly, they roll up their own cells and the first exchange
//! goes. [`design`] says what is computed, [`numbering`] and [`index`] turn keys into cells, [`accumulators`] keep their
//! states, and [`wire`] writes them into blocks.

mod accumulators;
mod cells;
mod column;
mod design;
mod groupings;
mod hashes;
mod inbox;
mod index;
mod lattice;
mod measures;
mod numbering;
mod packing;
mod profile;
mod results;
mod rollup;
mod scan;
mod sender;
mod sketch;
mod source;
mod sql;
mod stages;
mod start;
mod wire;

use serde::{Deserialize, Serialize};

use crate::Result;
use crate::block::Block;
use crate::job::Reply;

pub use stages::StageSpec;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    #[serde(skip_serializing)]
    Start(start::Arguments),
    #[serde(skip_serializing)]
    Profile(profile::Arguments),
    /// An aggregate in SQL as a call, or null if it is anything else.
    ParseCall(String),
}

impl Request {
    pub fn answer(self, _blocks: &[Block]) -> Result<Reply> {
        match self {
            Self::Start(arguments) => arguments.start(),
            Self::Profile(arguments) => arguments.start(),
            Self::ParseCall(text) => Reply::value(sql::parse_call(&text)),
        }
    }
}
