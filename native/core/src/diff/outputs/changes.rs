//! `changed_rows()` and `changes()`.

use arrow::array::RecordBatch;

use super::{Table, column_name};
use crate::Result;
use crate::arrays::{rows_of, string_lists, strings, take_or_null};
use crate::diff::align::Comparison;
use crate::diff::parts::Part;
use crate::diff::values::{Change, Observer, Outcome, Trail};
use crate::diff::{Left, Right, SIDES};
use crate::path::Segment;
use crate::report::ChangeKind;
use crate::schema::{DataType, Field, Schema, batch_of, struct_of};
use crate::time::Zone;

pub struct ChangedRows;

impl Table for ChangedRows {
    fn schema(&self, comparison: &Comparison) -> Schema {
        let [left, right] = SIDES.map(|side| comparison.schema(side).row_field().renamed(side.name()));
        Schema::new([left, right, Field::new("changed_fields", DataType::array_of(DataType::String))])
    }

    fn rows(&mut self, comparison: &Comparison, part: &Part) -> Result<Option<RecordBatch>> {
        let Part::Paired([left, right]) = part else { return Ok(None) };
        let paths: Vec<_> = comparison.root.flatten().iter().map(|node| node.path.to_string()).collect();
        let rows = part.canonical(comparison)?;
        let fields_of = |row| rows.changed_nodes(comparison, row).into_iter().map(|node| &paths[node]).collect();
        let fields: Vec<Vec<_>> = (0..rows.len).map(fields_of).collect();
        batch_of(vec![rows_of(left)?, rows_of(right)?, string_lists(&fields)?], rows.len).map(Some)
    }
}

pub struct Changes;

struct Listed {
    row: usize,
    path: String,
    kind: ChangeKind,
    values: [Option<String>; 2],
}

struct Lister<'a> {
    zone: &'a Zone,
    row: usize,
    changes: Vec<Listed>,
}

impl Observer for Lister<'_> {
    fn change(&mut self, change: Change) {
        if change.outcome == Outcome::Different {
            let (path, values) = (concrete_path(change, self.zone), change.texts(self.zone));
            self.changes.push(Listed { row: self.row, path, kind: change.kind(), values });
        }
    }
}

impl Table for Changes {
    fn schema(&self, comparison: &Comparison) -> Schema {
        let key = comparison.key_nodes().map(|node| Field::new(column_name(&node.path), node.types[Left].clone()));
        let texts = ["path", "kind", "left_value", "right_value"].map(|name| Field::new(name, DataType::String));
        Schema::new([Field::new("key", DataType::Struct(key.collect()))].into_iter().chain(texts))
    }

    fn rows(&mut self, comparison: &Comparison, part: &Part) -> Result<Option<RecordBatch>> {
        let Part::Paired(_) = part else { return Ok(None) };
        let rows = part.canonical(comparison)?;
        let mut lister = Lister { zone: &comparison.zone, row: 0, changes: Vec::new() };
        for row in 0..rows.len {
            lister.row = row;
            rows.walk(comparison, row, &mut lister);
        }
        let changes = lister.changes;
        let key_columns =
            rows.sides[Left].iter().flat_map(|left| comparison.key.iter().map(|route| left.follow(route)));
        let key = key_columns
            .map(|key| take_or_null(&key.source, key.nulls.as_ref(), changes.iter().map(|change| Some(change.row))));
        let kind_name = |change: &Listed| match change.kind {
            ChangeKind::Changed => Some("changed"),
            ChangeKind::Added => Some("added"),
            ChangeKind::Removed => Some("removed"),
        };
        let columns = vec![
            struct_of(key.collect::<Result<_>>()?, None, changes.len())?,
            strings(changes.iter().map(|change| Some(&change.path))),
            strings(changes.iter().map(kind_name)),
            strings(changes.iter().map(|change| change.values[Left].as_ref())),
            strings(changes.iter().map(|change| change.values[Right].as_ref())),
        ];
        batch_of(columns, changes.len()).map(Some)
    }
}

/// The path with each element named: `items[2].qty`, `items[sku=a].qty` or `attrs[colour]`.
fn concrete_path(change: Change, zone: &Zone) -> String {
    let mut trails: Vec<_> = std::iter::successors(change.trail, |trail| trail.outer).collect();
    let mut path = String::new();
    for segment in change.node.path.segments() {
        match segment {
            Segment::Member(_) if path.is_empty() => path = segment.to_string(),
            Segment::Member(_) => path += &format!(".{segment}"),
            _ => path.extend(trails.pop().map(|trail| format!("[{}]", element_name(trail, zone)))),
        }
    }
    path
}

fn element_name(trail: &Trail, zone: &Zone) -> String {
    let (list, side) = (trail.list, if trail.elements[Left].is_some() { Left } else { Right });
    let name_part = |route: &Vec<usize>| {
        let node = list.element.follow(route);
        let value = trail.elements[side].and_then(|element| element.follow(route).text(node, side, zone));
        let inner = &node.path.segments()[list.element.path.segments().len()..];
        let name = inner.iter().map(Segment::to_string).collect::<Vec<_>>().join(".");
        format!("{name}{}{}", if name.is_empty() { "" } else { "=" }, value.as_deref().unwrap_or("NULL"))
    };
    match list.key() {
        [] => trail.position.to_string(),
        key => key.iter().map(name_part).collect::<Vec<_>>().join(","),
    }
}
