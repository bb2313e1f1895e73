//! The logic of firesteel. It knows Arrow, and nothing of JNI or Python.
//!
//! A host sends a [`request`] to plan a [`job`], runs the job's steps with Spark, and feeds Arrow IPC to each
//! [`stage`] on the executors. `docs/architecture.md` has the whole picture.

#![forbid(unsafe_code)]

mod arrays;
mod block;
mod csv;
mod cube;
mod diff;
mod error;
mod etl;
mod ipc;
pub mod job;
mod json;
mod nested;
mod path;
pub mod report;
pub mod request;
mod schema;
pub mod stage;
mod text;
mod time;

pub use error::{Error, Result};
pub use path::Path;
