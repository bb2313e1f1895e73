//! Plans each of a result's DataFrames.

use super::tabulate::Tabulate;
use super::{Output, column_name};
use crate::diff::align::{Comparison, Node, Route};
use crate::diff::parts::Input;
use crate::diff::result::Finished;
use crate::diff::{Left, Right, Side, Work, both};
use crate::job::{Plan, StagePlan, sql_text};
use crate::path::Path;
use crate::{Error, Result};

pub struct Frames<'a> {
    pub finished: &'a Finished,
    pub comparison: &'a Comparison,
}

fn texts<const N: usize>(texts: [&str; N]) -> Vec<String> {
    texts.map(String::from).into()
}

impl Frames<'_> {
    fn output(&self, (plan, input): (Plan, Input), output: Output) -> Result<Plan> {
        let schema = output.table(self.comparison).schema(self.comparison);
        Ok(plan.stage(StagePlan { schema, ..Work::Output(input, output).plan(&self.comparison.setup)? }))
    }

    fn of_differences(&self, output: Output) -> Result<Plan> {
        self.output((self.finished.differences(), Input::Compared), output)
    }

    fn of_everything(&self, output: Output) -> Result<Plan> {
        self.output((self.finished.all_compared()?, Input::Compared), output)
    }

    fn resolve(&self, option: &str, text: &str) -> Result<Path> {
        let found =
            Path::resolve(text, self.comparison.schema(Left), self.comparison.setup.case_sensitive, "the left table");
        found.map(|(path, _)| path).map_err(|error| Error::Analysis(format!("{option}: {error}")))
    }

    pub fn only_in(&self, side: Side, level: &str) -> Result<Plan> {
        let levels = &self.comparison.levels;
        let path = if level.is_empty() { Some(Path::default()) } else { self.resolve("level", level).ok() };
        let level = levels.iter().position(|known| Some(known) == path.as_ref()).ok_or_else(|| {
            let known: Vec<_> = levels.iter().map(|path| format!("\"{path}\"")).collect();
            Error::Argument(format!(
                "level is \"{level}\", but the levels that join_cols keys are {}",
                known.join(", ")
            ))
        })?;
        self.of_differences(Output::OnlyIn { side, level })
    }

    pub fn changed_rows(&self) -> Result<Plan> {
        self.of_differences(Output::ChangedRows)
    }

    pub fn changes(&self) -> Result<Plan> {
        self.of_differences(Output::Changes)
    }

    /// All of one side's rows, tabulated.
    fn tabulate(&self, tabulate: Tabulate) -> Result<Plan> {
        let columns = tabulate.fields.iter().map(|route| self.comparison.column_of(route, tabulate.side));
        self.output(self.finished.rows(tabulate.side, columns), Output::Tabulate(tabulate))
    }

    /// Groups tabulated rows by their fields, into those fields and the named `totals`, sorted by the fields.
    fn group(&self, rows: Plan, fields: &[Route], totals: &[(&str, String)], condition: &str) -> Plan {
        let field_columns: Vec<_> = (0..fields.len()).map(|position| format!("f{position}")).collect();
        let firsts = field_columns.iter().map(|column| format!("first({column}) AS {column}"));
        let aggregates = firsts.chain(totals.iter().map(|(name, total)| format!("{total} AS {name}")));
        let nodes = fields.iter().map(|route| self.comparison.root.follow(route));
        let is_sortable = |(_, node): &(_, &Node)| node.domain().is_some();
        let order = field_columns.iter().zip(nodes.clone()).filter(is_sortable).map(|(column, _)| column.clone());
        let total_names = totals.iter().map(|(name, _)| name.to_string());
        rows.aggregate(texts(["digest"]), aggregates.collect())
            .filter(condition)
            .sort(order.chain(texts(["digest"])).collect())
            .project(field_columns.iter().cloned().chain(total_names.clone()))
            .rename(nodes.map(|node| column_name(&node.path)).chain(total_names))
    }

    pub fn duplicate_keys(&self) -> Result<Plan> {
        let whole_row = || (0..self.comparison.root.members().len()).map(|member| vec![member]).collect();
        let fields: Vec<Route> = if self.comparison.key.is_empty() { whole_row() } else { self.comparison.key.clone() };
        if fields.is_empty() {
            return Err(Error::Analysis("The tables have no column in common, so they have no keys to repeat".into()));
        }
        let rows = both(|side| self.tabulate(Tabulate { side, fields: fields.clone(), counted: Vec::new() }))?;
        let totals = [("left_count", "sum(in_left)".into()), ("right_count", "sum(in_right)".into())];
        Ok(self.group(Plan::union(rows), &fields, &totals, "left_count > 1 OR right_count > 1"))
    }

    pub fn breakdown(&self, by: &[String]) -> Result<Plan> {
        let route = |text: &String| {
            let path = self.resolve("breakdown", text)?;
            self.comparison.root.route_to(&path).ok_or_else(|| {
                Error::Analysis(format!(
                    "breakdown: {} must be a compared field outside any array or map",
                    path.quoted()
                ))
            })
        };
        let fields: Vec<Route> = by.iter().map(route).collect::<Result<_>>()?;
        if fields.is_empty() {
            return Err(Error::Argument("breakdown needs at least one column to group by".into()));
        }
        let counted: Vec<usize> = self.finished.tally.changed.keys().copied().collect();
        let tabulate = |side| Tabulate { side, fields: fields.clone(), counted: counted.clone() };
        let differences = |side| self.of_differences(Output::Tabulate(tabulate(side)));
        let rows = Plan::union([self.tabulate(tabulate(Left))?, differences(Left)?, differences(Right)?]);

        let nodes = self.comparison.root.flatten();
        let entry = |(position, node): (usize, &usize)| {
            format!("{}, sum(n{position})", sql_text(&nodes[*node].path.to_string()))
        };
        let entries = counted.iter().enumerate().map(entry).collect::<Vec<_>>().join(", ");
        let totals = [
            ("total", "sum(in_left + only_in_right)".into()),
            ("no_change", "sum(in_left - changed - only_in_left)".into()),
            ("changed", "sum(changed)".into()),
            ("only_in_left", "sum(only_in_left)".into()),
            ("only_in_right", "sum(only_in_right)".into()),
            ("changed_fields", format!("map_filter(CAST(map({entries}) AS MAP<STRING, BIGINT>), (path, n) -> n > 0)")),
        ];
        Ok(self.group(rows, &fields, &totals, "true"))
    }

    pub fn shards(&self) -> Result<Vec<Plan>> {
        (0..self.comparison.levels.len()).map(|level| self.of_everything(Output::Shard { level })).collect()
    }

    /// Each distinct value of each field in each state, with its count and a row that is the same in every run.
    fn value_counts(&self) -> Result<Plan> {
        let keys = texts(["column_number", "column_name", "state", "left_value", "right_value"]);
        Ok(self
            .of_everything(Output::Cells)?
            .aggregate(keys, texts(["sum(nb) AS nb", "min(sample_ids) AS sample_ids"])))
    }

    fn ranked(counts: Plan) -> Plan {
        let rank = "row_number() OVER (PARTITION BY column_number, state ORDER BY nb DESC, left_value, right_value) AS row_num";
        counts.filter("nb > 0").project(["*", rank])
    }

    pub fn top_values(&self) -> Result<Plan> {
        let columns = ["column_name", "state", "left_value", "right_value", "nb", "sample_ids", "row_num"];
        Ok(Self::ranked(self.value_counts()?).project(columns))
    }

    pub fn per_column(&self, top_values: u32) -> Result<Plan> {
        let counts = self.value_counts()?;
        // Totals go round the ranking, which lets Spark drop all but the top values before it sorts them.
        let totals = counts.clone().project(["*", "0 AS row_num"]);
        let rows = Plan::union([totals, Self::ranked(counts).filter(format!("row_num <= {top_values}"))]);
        let states = [
            ("changed", "left_value, right_value"),
            ("no_change", "left_value AS value"),
            ("only_in_left", "left_value AS value"),
            ("only_in_right", "right_value AS value"),
        ];
        let count = states.map(|(state, _)| format!("sum(if(row_num = 0 AND state = '{state}', nb, 0)) AS {state}"));
        let top = states.map(|(state, values)| {
            format!(
                "collect_list(if(row_num > 0 AND state = '{state}', struct({values}, nb, sample_ids), NULL)) AS {state}"
            )
        });
        let aggregates = vec![
            format!("struct(sum(if(row_num = 0, nb, 0)) AS total, {}) AS counts", count.join(", ")),
            format!("struct({}) AS diff", top.join(", ")),
        ];
        Ok(rows.aggregate(texts(["column_number", "column_name"]), aggregates).sort(texts(["column_number"])))
    }
}
