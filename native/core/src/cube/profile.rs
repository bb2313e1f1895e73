//! The profile of a table: a cube of one grouping, with five measures for each leaf, written as a row for each leaf.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int32Array, RecordBatch, UInt32Array, new_null_array};
use arrow::compute::{interleave, take};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::design::{Design, Presence, Slot, Source, obstacle_to_comparing, position_or_push};
use super::groupings::Groupings;
use super::measures::{Measure, Selection};
use super::results::Shape;
use super::stages;
use crate::arrays::{longs, strings};
use crate::job::{Plan, Reply, Session, Table};
use crate::path::{Path, Segment, fold_name};
use crate::schema::{DataType, Field, Schema, batch_of, struct_of};
use crate::{Error, Result};

const COLUMNS: [(&str, DataType); 6] = [
    ("column_number", DataType::Int),
    ("column_name", DataType::String),
    ("column_type", DataType::String),
    ("count", DataType::Long),
    ("count_distinct", DataType::Long),
    ("count_null", DataType::Long),
];
const EXTREMES: [&str; 2] = ["min", "max"];

#[derive(Deserialize)]
pub struct Arguments {
    tables: [Table; 1],
    session: Session,
    options: Options,
}

#[derive(Deserialize)]
struct Options {
    group_by: Vec<String>,
    group_alias: String,
    /// Only list the fields, for a host that computes statistics of the user's own.
    #[serde(default)]
    list_only: bool,
}

/// A field of the input.
#[derive(Serialize)]
struct Located<'a> {
    name: String,
    /// Its position among all leaves, if it is one.
    number: Option<usize>,
    route: Source,
    /// The innermost array element or map part that it is in.
    level: String,
    #[serde(skip)]
    path: Path,
    #[serde(skip)]
    field: &'a Field,
    #[serde(skip)]
    collation: Option<&'a str>,
}

/// Every field, each container before its contents.
fn locate<'a>(parent: &'a DataType, above: (&Path, &[usize], Option<&'a str>), found: &mut Vec<Located<'a>>) {
    for (position, (segment, field)) in parent.children().into_iter().enumerate() {
        let collation = if let Segment::Member(_) = segment { field.collation() } else { above.2 };
        let (path, route) = (above.0.join(segment), [above.1, &[position]].concat());
        let (name, level) = (path.to_string(), path.repeated_part().to_string());
        found.push(Located { name, level, number: None, route: route.clone(), path: path.clone(), field, collation });
        locate(&field.data_type, (&path, &route, collation), found);
    }
}

/// PySpark's `typeName`, in upper case.
fn type_name(data_type: &DataType) -> String {
    match data_type {
        DataType::Byte => "BYTE".into(),
        DataType::Short => "SHORT".into(),
        DataType::Int => "INTEGER".into(),
        DataType::Long => "LONG".into(),
        DataType::Decimal { .. } => "DECIMAL".into(),
        DataType::Time => "TIME".into(),
        DataType::YearMonthInterval => "YEARMONTHINTERVAL".into(),
        DataType::DayTimeInterval => "DAYTIMEINTERVAL".into(),
        other => other.to_string(),
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Leaf {
    number: usize,
    name: String,
    type_name: String,
    presence: Presence,
    distinct: Slot,
    /// The place of its type in [`Statistics::types`], and its least and greatest value, if it has an order.
    extremes: Option<(usize, [Measure; 2])>,
}

/// What the last stage writes. Extremes keep their type, in a pair of columns for each, for Spark to cast to text.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Statistics {
    leaves: Vec<Leaf>,
    types: Schema,
}

impl Statistics {
    pub fn len(&self) -> usize {
        self.leaves.len()
    }

    fn add(&mut self, design: &mut Design, leaf: &Located) -> Result<()> {
        if let Some(collation) = leaf.collation.filter(|_| leaf.field.data_type == DataType::String) {
            let name = leaf.path.quoted();
            return Err(Error::Analysis(format!(
                "{name} has the collation {collation}: cast it to STRING to profile it"
            )));
        }
        let source = design.add_source(leaf.route.clone());
        let has_order = !matches!(leaf.field.data_type, DataType::Void | DataType::CalendarInterval);
        let extremes = has_order.then(|| {
            let place = position_or_push(&mut self.types.fields, leaf.field.renamed("extreme"));
            (place, [false, true].map(|greatest| Measure::extreme(design, source, greatest)))
        });
        self.leaves.push(Leaf {
            number: leaf.number.unwrap_or_default(),
            name: leaf.name.clone(),
            type_name: type_name(&leaf.field.data_type),
            presence: design.add_presence(source),
            distinct: design.add_distinct(vec![source]),
            extremes,
        });
        Ok(())
    }

    /// A row for each leaf and group, a leaf at a time.
    pub fn rows(&self, groups: &Selection, keys: &[ArrayRef]) -> Result<RecordBatch> {
        let count = groups.cells.len();
        let rows = || self.leaves.iter().flat_map(|leaf| (0..count).map(move |group| (leaf, group)));
        let counts = |slot: fn(&Leaf) -> Slot| self.leaves.iter().flat_map(move |leaf| groups.read::<i64>(slot(leaf)));
        let mut columns = Vec::new();
        if !keys.is_empty() {
            let positions = UInt32Array::from_iter_values(rows().map(|(_, group)| group as u32));
            columns.push(take(&struct_of(keys.to_vec(), None, count)?, &positions, None)?);
        }
        columns.extend([
            Arc::new(Int32Array::from_iter_values(rows().map(|(leaf, _)| leaf.number as i32))),
            strings(rows().map(|(leaf, _)| Some(&leaf.name))),
            strings(rows().map(|(leaf, _)| Some(&leaf.type_name))),
            longs(counts(|leaf| leaf.presence.rows)),
            longs(counts(|leaf| leaf.distinct)),
            longs(counts(|leaf| leaf.presence.nulls)),
        ]);
        let positions: Vec<_> = (0..self.len()).flat_map(|leaf| (0..count).map(move |group| (leaf, group))).collect();
        for (place, field) in self.types.fields.iter().enumerate() {
            let nulls = new_null_array(&field.data_type.physical(), count);
            for extreme in 0..EXTREMES.len() {
                let values = self.leaves.iter().map(|leaf| match &leaf.extremes {
                    Some((own, measures)) if *own == place => measures[extreme].evaluate(groups, field),
                    _ => Ok(nulls.clone()),
                });
                let values = values.collect::<Result<Vec<_>>>()?;
                columns.push(interleave(&values.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>(), &positions)?);
            }
        }
        batch_of(columns, positions.len())
    }
}

impl Arguments {
    /// Answers with the profile as a frame, and with the grouping keys and the other leaves as its value.
    pub fn start(&self) -> Result<Reply> {
        let input = self.tables[0].schema()?;
        let (row, mut fields) = (input.row_field(), Vec::new());
        locate(&row.data_type, (&Path::default(), &[], None), &mut fields);
        let leaves = fields.iter_mut().filter(|found| !found.field.data_type.is_nested());
        leaves.enumerate().for_each(|(number, leaf)| leaf.number = Some(number));
        let keys = self.keys(&input, &fields)?;
        let is_key = |leaf: &Located| keys.iter().any(|key| leaf.route.starts_with(&key.route));
        let leaves: Vec<_> = fields.iter().filter(|found| found.number.is_some() && !is_key(found)).collect();
        let members = member_names(&keys);
        let listing = Reply::value(json!({"keys": keys, "members": members, "leaves": leaves}))?;
        if self.options.list_only {
            return Ok(listing);
        }
        let routes = keys.iter().map(|key| key.route.clone()).collect();
        let (mut design, mut statistics) =
            (Design::new(input.clone(), Groupings::default(), routes), Statistics::default());
        leaves.iter().try_for_each(|leaf| statistics.add(&mut design, leaf))?;
        let members = keys.iter().zip(members).map(|(key, name)| key.field.renamed(name)).collect();
        Ok(Reply { frames: vec![self.plan(design, statistics, members)?], ..listing })
    }

    fn keys<'a>(&self, input: &Schema, fields: &'a [Located<'a>]) -> Result<Vec<&'a Located<'a>>> {
        let (Options { group_by, group_alias, .. }, case_sensitive) = (&self.options, self.session.case_sensitive);
        let mut taken = COLUMNS.iter().map(|(name, _)| *name).chain(EXTREMES);
        if !group_by.is_empty() && taken.any(|name| name == fold_name(group_alias, case_sensitive)) {
            return Err(Error::Argument(format!("group_alias is `{group_alias}`, which is the name of a statistic")));
        }
        let mut keys: Vec<&Located> = Vec::new();
        for text in group_by {
            let is_column = input.fields.iter().any(|field| field.name == *text);
            let text = if is_column { Path::default().member(text).to_string() } else { text.clone() };
            let (path, _) = Path::resolve(&text, input, case_sensitive, "the table")?;
            let key = fields.iter().find(|found| found.path == path).ok_or_else(|| Error::internal("a lost path"))?;
            let obstacle = match key.path.repeated_part().segments() {
                _ if keys.iter().any(|other| other.path == path) => Some("is given twice".into()),
                [] => obstacle_to_comparing(key.field),
                _ => Some("is inside an array or a map".into()),
            };
            if let Some(obstacle) = obstacle {
                return Err(Error::Analysis(format!("Cannot group by {}: it {obstacle}", path.quoted())));
            }
            keys.push(key);
        }
        Ok(keys)
    }

    fn plan(&self, design: Design, statistics: Statistics, members: Vec<Field>) -> Result<Plan> {
        let is_grouped = !members.is_empty();
        let group = is_grouped.then(|| Field::new(&self.options.group_alias, DataType::Struct(members)));
        let plain: Vec<_> =
            group.into_iter().chain(COLUMNS.map(|(name, data_type)| Field::new(name, data_type))).collect();
        let names: Vec<_> = plain.iter().map(|field| field.name.clone()).chain(EXTREMES.map(String::from)).collect();
        let typed = statistics.types.fields.iter().flat_map(|field| EXTREMES.map(|_| field.clone()));
        let (first_typed, fields) = (plain.len(), plain.into_iter().chain(typed).enumerate());
        let schema = Schema::new(fields.map(|(position, field)| field.renamed(format!("c{position}"))));
        let as_text = |extreme: usize| {
            let columns = (first_typed + extreme..schema.fields.len()).step_by(EXTREMES.len());
            let texts: String = columns.map(|column| format!("CAST(c{column} AS STRING), ")).collect();
            format!("coalesce({texts}CAST(NULL AS STRING))")
        };
        let columns: Vec<_> = (0..first_typed).map(|column| format!("c{column}")).chain([0, 1].map(as_text)).collect();
        let mut plan = stages::plan(design, Shape::Profile(statistics), schema, &self.session, self.tables[0].bytes)?;
        // Without groups, one task writes the rows in order.
        if is_grouped {
            plan = plan.sort(vec!["c1".into(), "c0".into()]);
        }
        Ok(plan.project(columns).rename(names))
    }
}

/// The keys' own names, or their paths where those would repeat.
fn member_names(keys: &[&Located]) -> Vec<String> {
    let shares_name =
        |key: &Located| keys.iter().filter(|other| other.field.name.eq_ignore_ascii_case(&key.field.name)).count() > 1;
    keys.iter().map(|key| if shares_name(key) { key.name.clone() } else { key.field.name.clone() }).collect()
}
