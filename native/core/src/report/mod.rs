//! The report of a diff, and its text, JSON and HTML forms.

mod model;

pub use model::*;
