//! One side's rows as a few fields and some counts, for Spark to group and sum.

use std::sync::Arc;

use arrow::array::{BinaryArray, RecordBatch};
use serde::{Deserialize, Serialize};

use super::Table;
use crate::Result;
use crate::arrays::{longs, strings, take_or_null};
use crate::diff::align::{Comparison, Node, Route};
use crate::diff::parts::Part;
use crate::diff::values::{Canonical, Digester};
use crate::diff::{Left, Right, Side};
use crate::schema::{DataType, Field, Schema, batch_of};

/// The columns are `f0, f1…` for the fields, `digest`, the [`COUNTS`], and `n0, n1…` for the counted nodes.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tabulate {
    pub side: Side,
    pub fields: Vec<Route>,
    /// The nodes whose changes are counted.
    pub counted: Vec<usize>,
}

const COUNTS: [&str; 5] = ["in_left", "in_right", "changed", "only_in_left", "only_in_right"];

/// Spark's union goes by position, so it would refuse or mix up structs whose members differ between the sides.
fn needs_text(node: &Node) -> bool {
    node.domain().is_none() && node.types[Left].to_string() != node.types[Right].to_string()
}

impl Table for Tabulate {
    fn schema(&self, comparison: &Comparison) -> Schema {
        let typed = |(position, route): (usize, &Route)| {
            let node = comparison.root.follow(route);
            let data_type = if needs_text(node) { DataType::String } else { node.types[self.side].clone() };
            Field::new(format!("f{position}"), data_type)
        };
        let counts =
            COUNTS.map(String::from).into_iter().chain((0..self.counted.len()).map(|position| format!("n{position}")));
        let fields = self.fields.iter().enumerate().map(typed).chain([Field::new("digest", DataType::Binary)]);
        Schema::new(fields.chain(counts.map(|name| Field::new(name, DataType::Long))))
    }

    fn rows(&mut self, comparison: &Comparison, part: &Part) -> Result<Option<RecordBatch>> {
        let count = match (part, self.side) {
            (Part::Rows(..), Left) => 0,
            (Part::Rows(..), Right) => 1,
            // A pair is counted under its left values.
            (Part::Paired(_), Left) => 2,
            (Part::Paired(_), Right) => return Ok(None),
            (Part::OneSided(..), Left) => 3,
            (Part::OneSided(..), Right) => 4,
        };
        let (Some(batch), rows) = (part.batches()[self.side], part.len()) else { return Ok(None) };
        let fields = self
            .fields
            .iter()
            .map(|route| Canonical::field(comparison, self.side, batch, route))
            .collect::<Result<Vec<_>>>()?;
        let nodes: Vec<_> = self.fields.iter().map(|route| comparison.root.follow(route)).zip(&fields).collect();
        let values = |(node, field): &(&Node, &Canonical)| match needs_text(node) {
            true => Ok(strings((0..rows).map(|row| field.at(row).text(node, self.side, &comparison.zone)))),
            false => take_or_null(&field.source, field.nulls.as_ref(), (0..rows).map(Some)),
        };
        let mut columns = nodes.iter().map(values).collect::<Result<Vec<_>>>()?;

        // Grouping by digest treats values as the diff does, and works for maps too.
        let digests = Digester::new(comparison.setup.seed).fields(&nodes, &|_| false);
        columns.push(Arc::new(BinaryArray::from_iter_values(digests.iter().map(|digest| digest.to_le_bytes()))));

        columns
            .extend((0..COUNTS.len()).map(|position| longs(std::iter::repeat_n(i64::from(position == count), rows))));
        let changed: Vec<_> = match part {
            Part::Paired(_) => part
                .canonical(comparison)
                .map(|pairs| (0..rows).map(|row| pairs.changed_nodes(comparison, row)).collect())?,
            _ => vec![Vec::new(); rows],
        };
        columns.extend(
            self.counted
                .iter()
                .map(|node| longs(changed.iter().map(|nodes| i64::from(nodes.binary_search(node).is_ok())))),
        );
        batch_of(columns, rows).map(Some)
    }
}
