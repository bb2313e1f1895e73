//! How the two schemas differ.

use std::collections::HashMap;

use crate::diff::{Left, Right};
use crate::path::Path;
use crate::report::{SchemaChange, SchemaDiff, SchemaField};
use crate::schema::{Field, Schema};

#[derive(Clone, Debug)]
pub struct Located<F> {
    pub path: Path,
    pub field: F,
}

impl Located<&Field> {
    pub fn owned(&self) -> Located<Field> {
        Located { path: self.path.clone(), field: self.field.clone() }
    }
}

/// One line of the schema diff.
#[derive(Clone, Debug)]
pub struct Entry {
    /// At least one is present.
    pub sides: [Option<Located<Field>>; 2],
    pub change: SchemaChange,
    /// Apart from any other change, it has another position among its siblings.
    pub moved: bool,
}

impl Entry {
    /// The left side's field, or the right side's if the left has none.
    pub fn first(&self) -> &Located<Field> {
        self.sides.iter().flatten().next().expect("an entry has a side")
    }

    pub fn path(&self) -> &Path {
        &self.first().path
    }

    pub fn is_unchanged(&self) -> bool {
        self.change == SchemaChange::Unchanged && !self.moved
    }

    pub fn is_skipped(&self) -> bool {
        matches!(self.change, SchemaChange::Added | SchemaChange::Removed | SchemaChange::Incomparable)
    }
}

pub fn describe(entries: &[Entry], schemas: &[Schema; 2]) -> SchemaDiff {
    let field = |entry: &Entry| {
        let [left_type, right_type] =
            entry.sides.each_ref().map(|side| side.as_ref().map(|located| located.field.type_name()));
        let only_moved = entry.moved && entry.change == SchemaChange::Unchanged;
        let change = if only_moved { SchemaChange::Moved } else { entry.change };
        SchemaField { path: entry.path().to_string(), left_type, right_type, change }
    };
    SchemaDiff {
        nb_cols: schemas[Left].fields.len(),
        diff_str: unified_diff(entries, &schemas[Right]),
        fields: entries.iter().map(field).collect(),
    }
}

fn unified_diff(entries: &[Entry], right_schema: &Schema) -> String {
    let line = |entry: &Entry, side| {
        // Both sides go by the left's name and, if nothing changed, its type: case and mapped names are no change.
        let located: &Located<Field> = entry.sides[side as usize].as_ref()?;
        let typed = if entry.change == SchemaChange::Unchanged { entry.first() } else { located };
        Some(format!("{} {}", entry.path(), typed.field.type_name()))
    };
    let left: Vec<_> = entries.iter().filter_map(|entry| line(entry, Left)).collect();
    if entries.iter().all(Entry::is_unchanged) {
        return left.join("\n");
    }
    let mut on_the_right: Vec<_> = entries.iter().filter(|entry| entry.sides[Right].is_some()).collect();
    let right_row = right_schema.row_field();
    let in_order = right_row.data_type.descendants(&Path::default()).into_iter().map(|(path, _)| path);
    let positions: HashMap<Path, usize> = in_order.zip(0..).collect();
    on_the_right.sort_by_key(|entry| entry.sides[Right].as_ref().and_then(|located| positions.get(&located.path)));
    let right: Vec<_> = on_the_right.into_iter().filter_map(|entry| line(entry, Right)).collect();

    let mut lines = vec![format!("@@ -1,{} +1,{} @@", left.len(), right.len()), String::new()];
    for edit in similar::capture_diff_slices(similar::Algorithm::Myers, &left, &right) {
        lines.extend(edit.iter_changes(&left, &right).map(|change| format!("{}{}", change.tag(), change.value())));
    }
    lines.join("\n")
}
