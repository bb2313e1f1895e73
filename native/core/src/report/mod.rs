//! The report of a diff, and its text, JSON and HTML forms.

mod html;
mod json;
mod model;
mod outline;
pub(crate) mod spelling;
mod text;

pub use model::*;

/// The stored report that the tests of every form start from.
#[cfg(test)]
fn stored_report() -> Report {
    Report::from_json(include_str!("../../../../tests/reports/version-1.json")).unwrap()
}
