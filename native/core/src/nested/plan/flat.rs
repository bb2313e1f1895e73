//! Struct members as columns with joined names, and back.
//!
//! Flat columns cannot tell a NULL struct from a struct of NULLs. A presence marker can: it is one more boolean member
//! of each struct, which says whether the struct is there.

use std::collections::HashMap;

use super::recipe::{Named, Planner, Projection, Recipe};
use crate::path::Path;
use crate::schema::{DataType, Field, MAX_NESTING, too_deep};
use crate::{Error, Result};

/// The members of a struct that has any.
fn members_of<'a>(planner: &Planner, value: &Recipe, field: &'a Field) -> Option<Vec<(Recipe, &'a Field)>> {
    let DataType::Struct(members) = &field.data_type else { return None };
    let (value, names) = planner.readable(value.clone(), members);
    let name = |position: usize| names.as_ref().map_or(&members[position].name, |names| &names[position]);
    let members: Vec<_> = members.iter().enumerate().map(|(i, member)| (value.member(name(i)), member)).collect();
    (!members.is_empty()).then_some(members)
}

pub fn flatten(planner: &Planner, separator: &str, presence_marker: Option<&str>) -> Result<Projection> {
    let columns = planner.columns().into_iter().zip(&planner.schema.fields);
    let mut pending: Vec<_> = columns.map(|(value, field)| (field.name.clone(), value, field)).rev().collect();
    let mut flat = Vec::new();
    while let Some((name, value, field)) = pending.pop() {
        let Some(members) = members_of(planner, &value, field) else {
            flat.push(value.named(&name));
            continue;
        };
        let joined = |member: &str| format!("{name}{separator}{member}");
        flat.extend(presence_marker.map(|marker| value.apply("isnotnull").named(&joined(marker))));
        pending.extend(members.into_iter().rev().map(|(value, member)| (joined(&member.name), value, member)));
    }
    if planner.repeated_name(planner.schema.fields.iter().map(|field| field.name.as_str())).is_none() {
        planner.refuse_repeats(flat.iter().map(|column| column.name.as_str()), &Path::default())?;
    }
    Ok(planner.select(flat))
}

/// A value, and the rest of the names that lead to its place.
struct Placed<'a> {
    names: Vec<&'a str>,
    value: Recipe,
    field: &'a Field,
}

pub fn unflatten(planner: &Planner, separator: &str, presence_marker: Option<&str>) -> Result<Projection> {
    if separator.is_empty() {
        return Err(Error::Argument("The separator is empty".into()));
    }
    let mut columns = Vec::new();
    for (value, field) in planner.columns().into_iter().zip(&planner.schema.fields) {
        let names: Vec<_> = field.name.split(separator).collect();
        if names.len() > MAX_NESTING + 1 {
            return Err(too_deep(Path::default().member(&field.name).quoted()));
        }
        columns.push(Placed { names, value, field });
    }
    Ok(planner.select(nest(planner, columns, &Path::default(), presence_marker)?))
}

/// Groups values by their first name, in the order in which the names first appear.
fn nest(planner: &Planner, values: Vec<Placed>, parent: &Path, marker: Option<&str>) -> Result<Vec<Named>> {
    let mut groups: Vec<(&str, Vec<Placed>)> = Vec::new();
    let mut positions = HashMap::new();
    for mut placed in values {
        let name = placed.names.remove(0);
        let position = *positions.entry(name).or_insert(groups.len());
        if position == groups.len() {
            groups.push((name, Vec::new()));
        }
        groups[position].1.push(placed);
    }
    let build = |(name, group): (&str, Vec<Placed>)| match &group[..] {
        [only] if only.names.is_empty() => Ok(only.value.clone().named(name)),
        _ => Ok(structure(planner, group, &parent.member(name), marker)?.named(name)),
    };
    groups.into_iter().map(build).collect()
}

fn structure(planner: &Planner, group: Vec<Placed>, path: &Path, marker: Option<&str>) -> Result<Recipe> {
    let (mut members, mut signs, mut declared) = (Vec::new(), Vec::new(), None);
    for placed in group {
        let is_marker = marker.is_some() && placed.names.last().copied() == marker;
        if is_marker && placed.field.data_type != DataType::Boolean {
            let column = Path::default().member(&placed.field.name).quoted();
            return Err(Error::Analysis(format!("{column} is named as a presence marker, but is not a boolean")));
        }
        signs.push(if is_marker { placed.value.clone() } else { placed.value.clone().apply("isnotnull") });
        match placed.names.len() {
            1 if is_marker => declared = Some(placed.value),
            // A struct that is there already takes in the columns that are named after it.
            0 => {
                let clash = || Error::Analysis(format!("{} would be both a value and a struct", path.quoted()));
                let old = members_of(planner, &placed.value, placed.field).ok_or_else(clash)?;
                members.extend(old.into_iter().map(|(value, field)| Placed { names: vec![&field.name], value, field }));
            }
            _ => members.push(placed),
        }
    }
    let present = Some(Box::new(declared.unwrap_or_else(|| any(signs))));
    Ok(Recipe::Struct { members: nest(planner, members, path, marker)?, present, unvisited: None })
}

/// Balanced, so that thousands of conditions do not overflow Spark's stack. There must be at least one.
fn any(mut conditions: Vec<Recipe>) -> Recipe {
    if conditions.len() == 1 {
        return conditions.remove(0);
    }
    let second = conditions.split_off(conditions.len() / 2);
    Recipe::Call { function: "or", arguments: vec![any(conditions), any(second)] }
}
