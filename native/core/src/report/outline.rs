//! What the text and HTML forms both say, and in which order. Every string from here is safe to print.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::spelling::{counted, number, visible};
use super::{FieldReport, Level, Report, SchemaChange, SchemaField};

/// One part of a level's total.
pub struct Share {
    /// The CSS class that colours it.
    pub class: &'static str,
    pub label: String,
    pub count: u64,
}

impl Report {
    pub(super) fn aliases(&self) -> [String; 2] {
        [visible(&self.left_alias), visible(&self.right_alias)]
    }

    pub(super) fn verdict(&self) -> &'static str {
        match (self.is_ok, self.same_data) {
            (true, _) => "The tables match",
            (false, true) => "The data matches, but the schemas differ",
            (false, false) => "The tables differ",
        }
    }

    /// What became of the rows, in one sentence.
    pub(super) fn row_summary(&self) -> String {
        let Some(rows) = self.levels.first().filter(|rows| rows.total > 0) else {
            return "Both tables are empty.".into();
        };
        if !rows.differs() {
            let scope = if self.same_data { "" } else { " in the columns that could be compared" };
            return format!("No differences in {}{scope}.", counted(rows.total, "row"));
        }
        let differing = self.shares(rows).into_iter().skip(1).filter(|share| share.count > 0);
        let parts: Vec<_> = differing.map(|share| format!("{} {}", number(share.count), share.label)).collect();
        format!("Of {}: {}.", counted(rows.total, "row"), parts.join(", "))
    }

    pub(super) fn key_summary(&self) -> String {
        match (visible(&self.join_cols.join(", ")), self.join_cols.is_empty(), self.key_inferred) {
            (_, true, true) => "none found, so whole rows were compared".into(),
            (_, true, false) => "none, so whole rows were compared".into(),
            (key, false, true) => format!("{key} (inferred)"),
            (key, false, false) => key,
        }
    }

    pub(super) fn schema_summary(&self) -> String {
        match (self.same_schema, self.schema_changes().count()) {
            (true, _) => format!("the same {}", counted(self.schema.nb_cols as u64, "column")),
            (false, 0) => "different".into(),
            (false, changes) => counted(changes as u64, "difference"),
        }
    }

    /// Mere moves come last, so that they cannot crowd out the rest.
    pub(super) fn schema_changes(&self) -> impl Iterator<Item = &SchemaField> {
        let changes = self.schema.fields.iter().filter(|field| field.change != SchemaChange::Unchanged);
        let (moves, others): (Vec<_>, Vec<_>) = changes.partition(|field| field.change == SchemaChange::Moved);
        others.into_iter().chain(moves)
    }

    pub(super) fn shares(&self, level: &Level) -> [Share; 4] {
        let [left, right] = self.aliases();
        [
            Share { class: "same", label: "unchanged".into(), count: level.no_change },
            Share { class: "changed", label: "changed".into(), count: level.changed },
            Share { class: "left", label: format!("only in {left}"), count: level.only_in_left },
            Share { class: "right", label: format!("only in {right}"), count: level.only_in_right },
        ]
    }

    /// The size of each side, such as `5 in left, 7 in right (+2)`.
    pub(super) fn side_totals(&self, level: &Level) -> String {
        let [left, right] = self.aliases();
        let growth = match level.in_right.abs_diff(level.in_left) {
            0 => String::new(),
            gap => format!(" ({}{})", if level.in_right > level.in_left { '+' } else { '-' }, number(gap)),
        };
        format!("{} in {left}, {} in {right}{growth}", number(level.in_left), number(level.in_right))
    }

    /// What every field's counts are a share of. A field in a keyed array counts rows too, not elements.
    pub(super) fn paired_rows(&self) -> u64 {
        self.levels.first().map_or(0, |rows| rows.no_change.saturating_add(rows.changed))
    }

    /// A level's fields, the most changed first.
    pub(super) fn ranked_fields(&self, level: &Level) -> Vec<&FieldReport> {
        let mut fields: Vec<_> = self.fields.iter().filter(|field| field.level == level.path).collect();
        fields.sort_by_key(|field| Reverse((field.changed, field.tolerated)));
        fields
    }

    /// The positions of all samples. Every field gets one before any gets a second, so a prefix is a fair choice.
    pub(super) fn ranked_samples(&self) -> Vec<usize> {
        let fields = self.levels.iter().flat_map(|level| self.ranked_fields(level));
        let mut turns: Vec<_> = fields.flat_map(|field| field.sample_positions().enumerate()).collect();
        turns.sort_by_key(|&(turn, _)| turn);
        let mut seen = HashSet::new();
        let positions = turns.into_iter().map(|(_, sample)| sample).chain(0..self.samples.len());
        positions.filter(|&sample| sample < self.samples.len() && seen.insert(sample)).collect()
    }
}

impl SchemaChange {
    pub(super) fn label(self) -> &'static str {
        match self {
            Self::Unchanged => "unchanged",
            Self::Moved => "moved",
            Self::Retyped => "retyped",
            Self::Incomparable => "incomparable",
            Self::Added => "added",
            Self::Removed => "removed",
        }
    }

    /// What the change means for the counts.
    pub(super) fn consequence(self) -> &'static str {
        match self {
            Self::Unchanged | Self::Moved => "compared",
            Self::Retyped => "compared by value",
            Self::Incomparable | Self::Added | Self::Removed => "not compared",
        }
    }
}

impl Level {
    pub(super) fn title(&self) -> String {
        if self.path.is_empty() { "Rows".into() } else { format!("Elements of {}", visible(&self.path)) }
    }

    pub(super) fn noun(&self) -> &'static str {
        if self.path.is_empty() { "row" } else { "element" }
    }

    pub(super) fn differs(&self) -> bool {
        self.changed > 0 || self.only_in_left > 0 || self.only_in_right > 0
    }
}

impl FieldReport {
    pub(super) fn sample_positions(&self) -> impl Iterator<Item = usize> {
        let one_sided = self.only_in_left.iter().chain(&self.only_in_right).map(|value| value.sample);
        self.changes.iter().map(|change| change.sample).chain(one_sided).flatten()
    }
}
