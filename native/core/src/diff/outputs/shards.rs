//! The frames that spark-frame documents, which cover unchanged values too.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int32Array, RecordBatch};
use serde_json::{Map, Value};

use super::Table;
use super::level::{Column, Item, Level, values};
use crate::Result;
use crate::arrays::{booleans, longs, string_lists, strings};
use crate::diff::align::Comparison;
use crate::diff::parts::{Part, Rows};
use crate::diff::values::{Outcome, matches};
use crate::diff::{Left, Right, SIDES, both};
use crate::path::{Path, Segment};
use crate::schema::{DataType, Field, Schema, batch_of, struct_of};
use crate::text::value_text;

/// A level's items with each column's two sides.
struct Flattened<'a> {
    comparison: &'a Comparison,
    level: &'a Level,
    items: Vec<Item>,
    values: Vec<[ArrayRef; 2]>,
    is_equal: Vec<Vec<bool>>,
}

impl<'a> Flattened<'a> {
    fn new(comparison: &'a Comparison, level: &'a Level, rows: &Rows) -> Result<Self> {
        let (items, elements, nodes) = (level.items(comparison, rows), level.elements(rows), comparison.root.flatten());
        let values = level
            .columns
            .iter()
            .map(|column| both(|side| values(column, side, &elements, &items)))
            .collect::<Result<_>>()?;
        let is_equal = |column: &Column, item: &Item| {
            let route = column.compared.as_ref()?;
            let cell = |side| {
                Some(elements[side as usize].as_ref()?[column.depth].follow(route).at(item.place(column.depth, side)?))
            };
            Some(matches(nodes[level.chain[column.depth].1].follow(route), cell(Left)?, cell(Right)?))
        };
        let is_equal = level
            .columns
            .iter()
            .map(|column| items.iter().map(|item| is_equal(column, item) == Some(true)).collect())
            .collect();
        Ok(Self { comparison, level, items, values, is_equal })
    }

    fn texts(&self, column: usize, item: usize) -> [Option<String>; 2] {
        SIDES.map(|side| {
            value_text(
                &self.values[column][side],
                item,
                self.level.columns[column].data_type(side),
                &self.comparison.zone,
            )
        })
    }

    fn has(&self, column: usize, item: usize) -> [bool; 2] {
        SIDES.map(|side| self.level.columns[column].sides[side].is_some() && self.items[item].exists(side))
    }

    /// For each level, the JSON of the keys that lead to the item there, or nothing if it is not in that level.
    fn sample_id(&self, item: usize) -> Vec<String> {
        let mut ids = vec![String::new(); self.comparison.levels.len()];
        let mut keys = Map::new();
        for (depth, (level, _)) in self.level.chain.iter().enumerate() {
            for (position, column) in
                self.level.columns.iter().enumerate().filter(|(_, c)| c.is_key && c.depth == depth)
            {
                let [left, right] = self.texts(position, item);
                let as_number =
                    |text: &String| column.data_type(Left).is_integer().then(|| text.parse::<i64>().ok()).flatten();
                let value = left.or(right).map(|text| as_number(&text).map_or(Value::from(text), Value::from));
                keys.insert(shard_name(&column.path), value.unwrap_or_default());
            }
            ids[*level] = Value::from(keys.clone()).to_string();
        }
        ids
    }
}

fn shard_name(path: &Path) -> String {
    let part = |(position, segment): (usize, &Segment)| match segment {
        Segment::Member(name) => format!("{}{name}", if position > 0 { "__STRUCT__" } else { "" }),
        Segment::Element => "__ARRAY__".to_string(),
        map_part => format!("__MAP__{}", &map_part.to_string()[1..]),
    };
    path.segments().iter().enumerate().map(part).collect()
}

/// One of `diff_df_shards`.
pub struct Shard(pub Level);

impl Table for Shard {
    fn schema(&self, _: &Comparison) -> Schema {
        let flag = |name| Field::new(name, DataType::Boolean);
        let field = |column: &Column| {
            let values = [("left_value", Left), ("right_value", Right)]
                .map(|(name, side)| Field::new(name, column.data_type(side).clone()));
            let members = values.into_iter().chain(["is_equal", "exists_left", "exists_right"].map(flag));
            Field::new(shard_name(&column.path), DataType::Struct(members.collect()))
        };
        Schema::new(self.0.columns.iter().map(field).chain([
            Field::new("__EXISTS__", DataType::Struct(["left_value", "right_value"].map(flag).into())),
            flag("__IS_EQUAL__"),
            Field::new("__SAMPLE_ID__", DataType::array_of(DataType::String)),
        ]))
    }

    fn rows(&mut self, comparison: &Comparison, part: &Part) -> Result<Option<RecordBatch>> {
        let flat = Flattened::new(comparison, &self.0, &part.canonical(comparison)?)?;
        let (items, count) = (&flat.items, flat.items.len());
        let mut columns = Vec::new();
        for (column, values) in flat.values.iter().enumerate() {
            let exists = SIDES.map(|side| booleans((0..count).map(|item| flat.has(column, item)[side])));
            let members = values.iter().cloned().chain([booleans(flat.is_equal[column].iter().copied())]).chain(exists);
            columns.push(struct_of(members.collect(), None, count)?);
        }
        columns.push(struct_of(
            SIDES.map(|side| booleans(items.iter().map(|item| item.exists(side)))).into(),
            None,
            count,
        )?);
        columns.push(booleans(items.iter().map(|item| item.outcome != Outcome::Different)));
        columns.push(string_lists(&(0..count).map(|item| flat.sample_id(item)).collect::<Vec<_>>())?);
        batch_of(columns, count).map(Some)
    }
}

/// A row for each value of each field: `column_number, column_name, state, left_value, right_value, sample_ids, nb`.
pub struct Cells {
    levels: Vec<Level>,
    /// Each field's level and column, in the order of the schema diff.
    fields: Vec<(usize, usize)>,
}

struct CellRow {
    number: usize,
    state: &'static str,
    values: [Option<String>; 2],
    sample_ids: Vec<String>,
}

impl Cells {
    pub fn new(comparison: &Comparison) -> Self {
        let levels: Vec<_> = (0..comparison.levels.len()).map(|index| Level::new(comparison, index)).collect();
        let own_columns = |level: &Level| {
            let own = level.columns.iter().enumerate().filter(|(_, column)| column.depth == level.chain.len() - 1);
            own.map(|(column, _)| (level.index, column)).collect::<Vec<_>>()
        };
        let mut fields: Vec<_> = levels.iter().flat_map(own_columns).collect();
        fields.sort_by_key(|(level, column)| levels[*level].columns[*column].position);
        Self { levels, fields }
    }

    fn batch(&self, rows: Vec<CellRow>, weight: i64) -> Result<Option<RecordBatch>> {
        let names: Vec<_> =
            self.fields.iter().map(|(level, column)| self.levels[*level].columns[*column].path.to_string()).collect();
        let mut columns = vec![
            Arc::new(Int32Array::from_iter_values(rows.iter().map(|row| row.number as i32))) as ArrayRef,
            strings(rows.iter().map(|row| Some(&names[row.number]))),
            strings(rows.iter().map(|row| Some(row.state))),
        ];
        columns.extend(SIDES.map(|side| strings(rows.iter().map(|row| row.values[side].as_ref()))));
        let sample_ids: Vec<_> = rows.into_iter().map(|row| row.sample_ids).collect();
        columns.extend([string_lists(&sample_ids)?, longs(sample_ids.iter().map(|_| weight))]);
        batch_of(columns, sample_ids.len()).map(Some)
    }
}

impl Table for Cells {
    fn schema(&self, _: &Comparison) -> Schema {
        use DataType::{Int, Long, String};
        let types = [Int, String, String, String, String, DataType::array_of(String), Long];
        let names = ["column_number", "column_name", "state", "left_value", "right_value", "sample_ids", "nb"];
        Schema::new(names.into_iter().zip(types).map(|(name, data_type)| Field::new(name, data_type)))
    }

    fn rows(&mut self, comparison: &Comparison, part: &Part) -> Result<Option<RecordBatch>> {
        let (rows, mut cells) = (part.canonical(comparison)?, Vec::new());
        for level in &self.levels {
            let flat = Flattened::new(comparison, level, &rows)?;
            for item in 0..flat.items.len() {
                let sample_ids = flat.sample_id(item);
                for (number, (_, column)) in self.fields.iter().enumerate().filter(|(_, field)| field.0 == level.index)
                {
                    let state = match flat.has(*column, item) {
                        [true, true] if flat.is_equal[*column][item] => "no_change",
                        [true, true] => "changed",
                        [true, false] => "only_in_left",
                        [false, true] => "only_in_right",
                        [false, false] => continue,
                    };
                    cells.push(CellRow {
                        number,
                        state,
                        values: flat.texts(*column, item),
                        sample_ids: sample_ids.clone(),
                    });
                }
            }
        }
        self.batch(cells, 1)
    }

    /// A row that counts for nothing, so that a field with no values is still listed.
    fn closing_rows(&self) -> Result<Option<RecordBatch>> {
        let placeholder = |number| CellRow { number, state: "", values: [None, None], sample_ids: Vec::new() };
        self.batch((0..self.fields.len()).map(placeholder).collect(), 0)
    }
}
