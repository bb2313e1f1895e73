//! The logic of firesteel.

pub mod report;
