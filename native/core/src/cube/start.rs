//! Plans a cube: natively if every aggregate is known, and otherwise as an aggregation for Spark.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::design::{Design, obstacle_to_comparing};
use super::groupings::Groupings;
use super::measures::{Call, Measure};
use super::results::Shape;
use super::stages;
use crate::job::{Reply, Session, Table, sql_text};
use crate::path::{Path, fold_name};
use crate::schema::{DataType, Field, Schema};
use crate::{Error, Result};

const ENGINE_SETTING: &str = "spark.firesteel.cube.engine";
const GROUPING_ID: &str = "grouping_id";

/// Columns that an aggregation by Spark adds to the user's own start with this.
const PREFIX: &str = "_firesteel_";

const NO_STAR: &str = "When Spark computes a cube, only count(*) can have a `*`: name the columns in its place";

#[derive(Deserialize)]
pub struct Arguments {
    /// The dimensions, the partition columns, then the calls' arguments.
    tables: [Table; 1],
    session: Session,
    options: Options,
}

#[derive(Deserialize)]
struct Options {
    /// As the user wrote them, which is how `sets` refers to them.
    dimensions: Vec<String>,
    partition_columns: Vec<String>,
    /// The names of both in the result.
    key_names: Vec<String>,
    sets: Option<Vec<Vec<String>>>,
    max_dimensions: Option<i64>,
    all_label: Option<String>,
    /// Missing if the host could not take the aggregates apart.
    calls: Option<Vec<Call>>,
    /// Spark's names and types for the calls.
    results: serde_json::Value,
}

/// How a host has Spark aggregate, with all but the names as SQL.
///
/// It adds the keys to the input under `aliases`, and only then `expansion`, so that each row's keys are computed once.
/// It groups by `keys`, and replaces the columns in `labelled`. That is what Spark's grouping sets do, but with one copy
/// of the code, where Spark generates one for each grouping and gives out at about a thousand.
#[derive(Serialize)]
struct BySpark {
    aliases: Vec<String>,
    expansion: [String; 2],
    keys: Vec<String>,
    /// The keys of the grand total, if there is one, for the host to add when the input has no rows.
    ///
    /// Spark computes that row even when it is not added, so it must aggregate the input itself: over no rows,
    /// `count(a) / count(*)` would fail the cube of any table.
    empty_total: Option<Vec<String>>,
    labelled: BTreeMap<String, String>,
    names: Vec<String>,
}

impl Options {
    fn groupings(&self, case_sensitive: bool) -> Result<Groupings> {
        let fold = |name: &String| fold_name(name, case_sensitive);
        let quoted = |name: &str| Path::default().member(name).quoted();
        let given: Vec<_> = self.dimensions.iter().chain(&self.partition_columns).collect();
        if given.len() != self.key_names.len() {
            return Err(Error::Argument(
                "Each dimension and partition column must be one column, and not a `*`".into(),
            ));
        }
        let folded: Vec<_> = given.iter().map(|name| fold(name)).collect();
        if let Some(repeated) = (0..given.len()).find(|key| folded[..*key].contains(&folded[*key])) {
            let name = quoted(given[repeated]);
            return Err(Error::Argument(format!("{name} is given twice in dimensions and partition_columns")));
        }
        if self.key_names.iter().any(|name| fold(name) == GROUPING_ID) {
            return Err(Error::Argument(format!(
                "The result has its own `{GROUPING_ID}`: rename the column of that name"
            )));
        }
        let position = |name: &String| {
            folded[..self.dimensions.len()].iter().position(|dimension| *dimension == fold(name)).ok_or_else(|| {
                let known: Vec<_> = self.dimensions.iter().map(|dimension| quoted(dimension)).collect();
                Error::Argument(format!("sets has {}, which is not in dimensions: {}", quoted(name), known.join(", ")))
            })
        };
        let sets = self.sets.as_ref().map(|sets| sets.iter().map(|set| set.iter().map(position).collect()).collect());
        Groupings::new(self.dimensions.len(), sets.transpose()?, self.max_dimensions)
    }

    fn names(&self) -> Vec<String> {
        self.key_names.iter().cloned().chain([GROUPING_ID.into()]).collect()
    }
}

impl Arguments {
    /// Answers with the native result as a frame, or else with a [`BySpark`].
    pub fn start(&self) -> Result<Reply> {
        let groupings = self.options.groupings(self.session.case_sensitive)?;
        let engine = self.session.setting::<String>(ENGINE_SETTING)?;
        match (engine.as_deref().unwrap_or("auto"), self.design(&groupings)) {
            ("auto" | "native", Ok((design, measures, results))) => self.natively(design, measures, results),
            ("native", Err(reason)) => Err(Error::Analysis(format!("{ENGINE_SETTING} is native, but {reason}"))),
            ("auto" | "spark", _) => Reply::value(self.by_spark(&groupings)),
            (other, _) => Err(Error::Argument(format!("{ENGINE_SETTING} is \"{other}\": use auto, native or spark"))),
        }
    }

    /// The design, its measures and their fields, or the reason why there is none.
    fn design(&self, groupings: &Groupings) -> Result<(Design, Vec<Measure>, Schema), String> {
        let calls = self.options.calls.as_ref().ok_or("an aggregate is not made of calls that Rust knows")?;
        let input = self.tables[0].schema().map_err(|error| error.to_string())?;
        let results = Schema::try_from(self.options.results.clone()).map_err(|error| error.to_string())?;
        for (name, field) in self.options.key_names.iter().zip(&input.fields) {
            obstacle_to_comparing(field).map_or(Ok(()), |obstacle| Err(format!("`{name}` {obstacle}")))?;
        }
        let keys = (0..self.options.key_names.len()).map(|column| vec![column]).collect();
        let mut design = Design::new(input, groupings.clone(), keys);
        let measure = |(call, result): (&Call, &Field)| {
            Measure::of(call, &mut design, self.session.ansi).ok_or(format!("only Spark computes {}", result.name))
        };
        let measures = calls.iter().zip(&results.fields).map(measure).collect::<Result<_, _>>()?;
        Ok((design, measures, results))
    }

    fn natively(&self, design: Design, measures: Vec<Measure>, results: Schema) -> Result<Reply> {
        let (options, groupings, keys) = (&self.options, design.groupings.clone(), design.keys);
        let key = |(key, (name, field)): (usize, (&String, &Field))| Field {
            nullable: field.nullable || key < groupings.dimensions,
            ..field.renamed(name)
        };
        let id = Field { nullable: false, ..Field::new(GROUPING_ID, DataType::Long) };
        let fields = options.key_names.iter().zip(&design.input.fields).enumerate().map(key);
        let schema = Schema::new(fields.chain([id]).chain(results.fields));
        let names: Vec<_> = schema.fields.iter().map(|field| field.name.clone()).collect();
        let plan = stages::plan(design, Shape::Cube(measures), schema, &self.session, self.tables[0].bytes)?;
        let Some(label) = &options.all_label else { return Ok(Reply::frame(plan)) };
        let column = |position: usize| match groupings.bit(position) {
            0 => format!("c{position}"),
            bit => labelled(&format!("c{position}"), &format!("c{keys}"), bit, label),
        };
        Ok(Reply::frame(plan.numbered(names.len()).project((0..names.len()).map(column)).rename(names)))
    }

    fn by_spark(&self, groupings: &Groupings) -> BySpark {
        let (options, id) = (&self.options, format!("{PREFIX}id"));
        let aliases: Vec<_> = (0..options.key_names.len()).map(|key| format!("{PREFIX}{key}")).collect();
        let ids: Vec<_> = groupings.ids().iter().map(u64::to_string).collect();
        let bits = || aliases.iter().enumerate().map(|(key, alias)| (alias, groupings.bit(key)));
        let key = |(alias, bit): (&String, u64)| match bit {
            0 => alias.clone(),
            _ => format!("IF({id} & {bit}L = 0, {alias}, NULL) AS {alias}"),
        };
        let has_total = aliases.len() == groupings.dimensions && groupings.has_total();
        let total = aliases.iter().map(|_| "NULL".into()).chain([format!("{}L", groupings.total())]);
        // After grouping, because different values can have the same text.
        let label = |(alias, bit): (&String, u64)| {
            let label = options.all_label.as_ref().filter(|_| bit != 0)?;
            Some((alias.clone(), labelled(alias, &id, bit, label)))
        };
        BySpark {
            expansion: [
                format!("explode(CAST(split('{}', ',') AS ARRAY<BIGINT>)) AS {id}", ids.join(",")),
                // Spark prunes this, unless a `*` takes in the added columns and would give a wrong result.
                format!("raise_error({}) AS {PREFIX}name_the_columns_in_place_of_a_star", sql_text(NO_STAR)),
            ],
            keys: bits().map(key).chain([id.clone()]).collect(),
            empty_total: has_total.then(|| total.collect()),
            labelled: bits().filter_map(label).collect(),
            names: options.names(),
            aliases,
        }
    }
}

/// SQL for a dimension as text, or for the label where its bit is set in the grouping id.
fn labelled(dimension: &str, id: &str, bit: u64, label: &str) -> String {
    format!("IF({id} & {bit}L = 0, CAST({dimension} AS STRING), {})", sql_text(label))
}
