//! Gives two tables the leaves that they share, in one order and of one type.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::edits::{Action, Edits};
use super::recipe::{Planner, Projection};
use super::{shape, widen};
use crate::Result;
use crate::path::Path;
use crate::schema::Schema;

pub fn side(
    planner: &Planner,
    other: &Schema,
    is_left: bool,
    columns: Option<Vec<(String, Option<String>)>>,
    keep_missing: bool,
) -> Result<Projection> {
    let fold = |path: &Path| path.folded(planner.case_sensitive);
    let (left, right) = if is_left { (planner.schema, other) } else { (other, planner.schema) };
    let mut chosen: Vec<(Path, Action)> = Vec::new();
    if let Some(columns) = columns {
        for (text, sql_type) in columns {
            chosen.push((text.parse()?, sql_type.map_or(Action::Keep, |name| Action::Cast(Value::String(name)))));
        }
    } else {
        let right: HashMap<_, _> = shape::leaves(right).into_iter().map(|(path, field)| (fold(&path), field)).collect();
        for (path, left) in shape::leaves(left) {
            let Some(right) = right.get(&fold(&path)) else { continue };
            let own = if is_left { left } else { right };
            let wider = widen::wider(left, right).filter(|wider| !widen::same_type(wider, own));
            chosen.push((path, wider.map_or(Action::Keep, |wider| Action::Cast(shape::type_of(&wider)))));
        }
    }
    if keep_missing {
        let taken: HashSet<_> = chosen.iter().map(|(path, _)| fold(path)).collect();
        let is_taken =
            |path: &Path| (1..=path.segments().len()).any(|length| taken.contains(&fold(&path.prefix(length))));
        let own = shape::leaves(planner.schema).into_iter().filter(|(path, _)| !is_taken(path));
        chosen.extend(own.map(|(path, _)| (path, Action::Keep)));
    }
    let row = planner.schema.row_field();
    let mut edits = Edits::new(planner, &row, false);
    for (path, action) in chosen {
        edits.add(&path.to_string(), action)?;
    }
    edits.projection()
}
