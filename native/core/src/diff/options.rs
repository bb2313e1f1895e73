//! The user's options, as hosts send them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// In the options that apply by path, this stands for every field.
pub const EVERYWHERE: &str = "";

/// Numbers travel as text, so that a decimal tolerance arrives exactly.
pub type NumberByPath = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// `None` asks for the key to be inferred.
    pub join_cols: Option<Vec<String>>,
    pub ignore_columns: Vec<String>,
    pub column_mapping: BTreeMap<String, String>,
    pub abs_tol: NumberByPath,
    pub rel_tol: NumberByPath,
    /// In seconds.
    pub time_tol: NumberByPath,
    pub ignore_case: Vec<String>,
    pub ignore_whitespace: Vec<String>,
    pub ignore_array_order: Vec<String>,
}

impl Options {
    /// The options that loosen the comparison, for reports.
    pub fn describe(&self) -> Vec<String> {
        let on = |path: &str| if path == EVERYWHERE { String::new() } else { format!(" on {path}") };
        let mut lines = Vec::new();
        for (name, unit, numbers) in
            [("abs_tol", "", &self.abs_tol), ("rel_tol", "", &self.rel_tol), ("time_tol", "s", &self.time_tol)]
        {
            let set = numbers.iter().filter(|(path, number)| *path != EVERYWHERE || number.parse() != Ok(0.0));
            lines.extend(set.map(|(path, number)| format!("{name}={number}{unit}{}", on(path))));
        }
        for (name, paths) in [
            ("ignore_case", &self.ignore_case),
            ("ignore_whitespace", &self.ignore_whitespace),
            ("ignore_array_order", &self.ignore_array_order),
        ] {
            lines.extend(paths.iter().map(|path| format!("{name}{}", on(path))));
        }
        lines.extend(self.ignore_columns.iter().map(|path| format!("ignoring {path}")));
        lines.extend(self.column_mapping.iter().map(|(left, right)| format!("{left} is {right} on the right")));
        lines
    }
}
