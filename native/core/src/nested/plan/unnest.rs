//! The values at a repeated path: one row for each, or all of a row's in one array.

use std::collections::HashMap;

use super::recipe::{Named, Planner, Projection, Recipe};
use super::{Output, shape};
use crate::path::{Path, Segment};
use crate::schema::Schema;
use crate::{Error, Result};

/// A path, and the name of its column.
type Wanted = (Path, String);

/// The arrays and maps that enclose a path, outermost first.
fn containers(path: &Path) -> Vec<Path> {
    let segments = path.segments().iter().enumerate();
    segments
        .filter(|(_, segment)| !matches!(segment, Segment::Member(_)))
        .map(|(depth, _)| path.prefix(depth))
        .collect()
}

/// A map's keys and values share a level, so that they stay paired.
fn level(path: &Path) -> String {
    let repeated = path.repeated_part();
    match repeated.segments().split_last() {
        Some((Segment::Key | Segment::Value, map)) => format!("{}%", repeated.prefix(map.len()).plain()),
        _ => repeated.plain(),
    }
}

pub fn unnest(planner: &Planner, path: Option<&str>, keep: &[String], outer: bool) -> Result<Vec<Output>> {
    let resolve = |text: &str| planner.resolve(text).map(|(path, _)| (path.clone(), path.plain()));
    let kept: Vec<Wanted> = keep.iter().map(|text| resolve(text)).collect::<Result<_>>()?;
    let encloses = |kept: &Path, inner: &Path| containers(inner).starts_with(&containers(kept));
    let mut levels: Vec<Vec<Wanted>> = Vec::new();
    if let Some(text) = path {
        let target = resolve(text)?;
        if let Some((stray, _)) = kept.iter().find(|(kept, _)| !encloses(kept, &target.0)) {
            let (stray, target) = (stray.quoted(), target.0.quoted());
            return Err(Error::Analysis(format!("{stray} cannot be kept: it has no single value for each {target}")));
        }
        levels.push(vec![target]);
    } else {
        let mut positions = HashMap::new();
        for (path, _) in shape::leaves(planner.schema) {
            let position = *positions.entry(level(&path)).or_insert(levels.len());
            levels.resize(levels.len().max(position + 1), Vec::new());
            levels[position].push((path.clone(), path.plain()));
        }
    }
    let output = |own: Vec<Wanted>| {
        let innermost = own[0].0.clone();
        let mut columns: Vec<_> = kept.iter().filter(|(kept, _)| encloses(kept, &innermost)).cloned().collect();
        columns.extend(own.into_iter().filter(|column| !kept.contains(column)));
        Output { level: level(&innermost), steps: explode(&innermost, &columns, outer), rebuilds: false }
    };
    Ok(levels.into_iter().map(output).collect())
}

/// One projection for each container around `innermost`. Each carries along the columns that are known by then.
fn explode(innermost: &Path, columns: &[Wanted], outer: bool) -> Vec<Projection> {
    const ELEMENT: &str = "element";
    let containers_around = containers(innermost);
    // What a path is after `depth` explosions, when it lies in the element that they led to.
    let read = |path: &Path, depth: usize| {
        let start = depth.checked_sub(1).map_or(0, |last| containers_around[last].segments().len());
        let step = |value: Option<Recipe>, segment: &Segment| match (value, segment) {
            (None, Segment::Member(name)) => Some(Recipe::column(name)),
            (Some(value), Segment::Member(name)) => Some(value.member(name)),
            (_, Segment::Element) => Some(Recipe::column(ELEMENT)),
            (_, Segment::Key) => Some(Recipe::column(ELEMENT).member("key")),
            (_, Segment::Value) => Some(Recipe::column(ELEMENT).member("value")),
        };
        path.segments()[start..].iter().fold(None, step)
    };
    let project = |depth: usize| {
        let container = containers_around.get(depth);
        let known = columns.iter().enumerate().filter_map(|(position, (path, name))| {
            let carried = format!("kept{position}");
            let value = match containers(path).len().cmp(&depth) {
                std::cmp::Ordering::Less => Recipe::column(&carried),
                std::cmp::Ordering::Equal => read(path, depth)?,
                std::cmp::Ordering::Greater => return None,
            };
            Some(value.named(if container.is_some() { &carried } else { name }))
        });
        let exploded = container.and_then(|container| {
            let is_array = innermost.segments()[container.segments().len()] == Segment::Element;
            let array =
                read(container, depth).map(|value| if is_array { value } else { value.apply("map_entries") })?;
            Some(array.apply(if outer { "explode_outer" } else { "explode" }).named(ELEMENT))
        });
        Projection { rename_input: None, columns: known.chain(exploded).collect::<Vec<Named>>(), keeps_others: false }
    };
    (0..=containers_around.len()).map(project).collect()
}

/// An array of all the values at a path, found without a schema. A `relative` path starts at the host's value 0.
pub fn gather(text: &str, relative: bool) -> Result<Recipe> {
    let joint = if text.starts_with(['!', '%']) { "" } else { "." };
    let path: Path = match relative {
        true => format!("start{joint}{text}").parse().or_else(|_| text.parse())?,
        false => text.parse()?,
    };
    let no_schema = Schema::default();
    let planner = Planner::new(&no_schema, true);
    let mut value = Recipe::Given { index: 0, elements: Vec::new() };
    let mut is_array = false;
    for (depth, segment) in path.segments().iter().enumerate() {
        let parts = |container: Recipe| match segment {
            Segment::Key => container.apply("map_keys"),
            Segment::Value => container.apply("map_values"),
            _ => container,
        };
        value = match segment {
            Segment::Member(_) if depth == 0 && relative => value,
            Segment::Member(name) if depth == 0 => Recipe::column(name),
            // Spark reads a member of all of an array's structs at once, and then reads no other from the file.
            Segment::Member(name) => value.member(name),
            _ if !std::mem::replace(&mut is_array, true) => parts(value),
            Segment::Element => planner.concatenate(value),
            _ => {
                let (map, close) = planner.each(&Segment::Element, false);
                planner.concatenate(close(value, parts(map)))
            }
        };
    }
    Ok(if is_array { value } else { value.apply("array") })
}
