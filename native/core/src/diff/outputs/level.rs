//! The rows, or the elements of one keyed array, as a flat table beside their parents' keys.

use arrow::array::{ArrayRef, RecordBatch, new_null_array};

use super::{Table, column_name};
use crate::Result;
use crate::arrays::{descend, take_or_null};
use crate::diff::align::{Comparison, Node, Route, route_to};
use crate::diff::parts::{Part, Rows};
use crate::diff::values::{Canonical, Observer, Outcome, Trail};
use crate::diff::{Left, Right, SIDES, Side};
use crate::path::Path;
use crate::schema::{DataType, Field, Schema, batch_of};

/// A field of the level, or a key of a level that encloses it.
pub struct Column {
    pub path: Path,
    /// Its level's position in [`Level::chain`].
    pub depth: usize,
    /// Where each side's element keeps it, and as what.
    pub sides: [Option<(Route, DataType)>; 2],
    /// The route among the compared nodes, unless it was left out.
    pub compared: Option<Route>,
    pub is_key: bool,
    /// Its place in the schema diff.
    pub position: usize,
}

impl Column {
    /// A side that lacks the field shows NULLs of the other side's type.
    pub fn data_type(&self, side: Side) -> &DataType {
        self.sides[side]
            .as_ref()
            .or(self.sides[side.other()].as_ref())
            .map_or(&DataType::Void, |(_, data_type)| data_type)
    }
}

pub struct Level {
    pub index: usize,
    /// The enclosing levels from the rows inwards, then this one: each one's index and its element's node.
    pub chain: Vec<(usize, usize)>,
    /// The enclosing levels' keys, then this level's fields.
    pub columns: Vec<Column>,
}

/// One row or element: where it and its parents lie on each side, in the order of [`Level::chain`].
pub struct Item {
    pub places: Vec<[Option<usize>; 2]>,
    pub outcome: Outcome,
}

impl Item {
    pub fn exists(&self, side: Side) -> bool {
        self.places.last().is_some_and(|place| place[side].is_some())
    }

    /// Where the parent at `depth` lies, on the sides where the item itself exists.
    pub fn place(&self, depth: usize, side: Side) -> Option<usize> {
        self.places[depth][side].filter(|_| self.exists(side))
    }
}

impl Level {
    pub fn new(comparison: &Comparison, index: usize) -> Self {
        let elements = comparison.level_nodes();
        let chain: Vec<_> =
            elements.iter().enumerate().filter(|(_, outer)| elements[index].path.starts_with(&outer.path)).collect();
        let mut columns = Vec::new();
        for (depth, (level, element)) in chain.iter().enumerate() {
            columns.extend(
                columns_of(comparison, element, depth).into_iter().filter(|column| column.is_key || *level == index),
            );
        }
        Self { index, chain: chain.iter().map(|(level, element)| (*level, element.id)).collect(), columns }
    }

    pub fn items(&self, comparison: &Comparison, rows: &Rows) -> Vec<Item> {
        let mut finder = Finder { level: self.index, row: [None; 2], items: Vec::new() };
        for row in 0..rows.len {
            finder.row = rows.at(row).map(|cell| cell.map(|cell| cell.row));
            let outcome = rows.walk(comparison, row, &mut finder);
            finder.items.extend((self.index == 0).then(|| Item { places: vec![finder.row], outcome }));
        }
        finder.items
    }

    /// For each side, the elements of each level in the chain.
    pub fn elements<'a>(&self, rows: &'a Rows) -> [Option<Vec<&'a Canonical>>; 2] {
        rows.sides.each_ref().map(|side| {
            let by_node = side.as_ref()?.flatten();
            Some(self.chain.iter().map(|(_, node)| by_node[*node]).collect())
        })
    }
}

/// One side's values of a column, for each item.
pub fn values(
    column: &Column,
    side: Side,
    elements: &[Option<Vec<&Canonical>>; 2],
    items: &[Item],
) -> Result<ArrayRef> {
    let (Some((route, _)), Some(elements)) = (&column.sides[side], &elements[side]) else {
        return Ok(new_null_array(&column.data_type(side).physical(), items.len()));
    };
    let (array, hidden) = descend(elements[column.depth].source.clone(), None, route);
    take_or_null(&array, hidden.as_ref(), items.iter().map(|item| item.place(column.depth, side)))
}

fn columns_of(comparison: &Comparison, element: &Node, depth: usize) -> Vec<Column> {
    let locate = |side: Side, path: &Path| {
        let own_path = if side == Left { &element.path } else { &element.right_path };
        let route = route_to(&element.types[side], path.segments().strip_prefix(own_path.segments())?)?;
        let data_type =
            route.iter().fold(&element.types[side], |parent, member| &parent.children()[*member].1.data_type);
        Some((route, data_type.clone()))
    };
    let position = |path: &Path| {
        comparison.entries.iter().position(|entry| entry.path().starts_with(path) || path.starts_with(entry.path()))
    };
    let column = |path: &Path, sides, compared, is_key| Column {
        path: path.clone(),
        depth,
        sides,
        compared,
        is_key,
        position: position(path).unwrap_or(0),
    };

    let compared = element.struct_leaves().into_iter().filter(|(route, node)| !node.has_levels || route.is_empty());
    let mut columns: Vec<_> = compared
        .map(|(route, node)| {
            column(&node.path, [locate(Left, &node.path), locate(Right, &node.right_path)], Some(route), node.is_key)
        })
        .collect();
    for entry in comparison.entries.iter().filter(|entry| entry.is_skipped()) {
        let sides = SIDES.map(|side| locate(side, &entry.sides[side].as_ref()?.path));
        columns.extend(sides.iter().any(Option::is_some).then(|| column(entry.path(), sides, None, false)));
    }
    columns.sort_by_key(|column| column.position);
    columns
}

struct Finder {
    level: usize,
    row: [Option<usize>; 2],
    items: Vec<Item>,
}

impl Observer for Finder {
    fn element(&mut self, level: usize, trail: &Trail, outcome: Outcome) {
        if level == self.level {
            let keyed =
                std::iter::successors(Some(trail), |trail| trail.outer).filter(|trail| trail.list.level().is_some());
            let mut places: Vec<_> =
                keyed.map(|trail| trail.elements.map(|cell| cell.map(|cell| cell.row))).chain([self.row]).collect();
            places.reverse();
            self.items.push(Item { places, outcome });
        }
    }
}

/// `only_in_left()` and `only_in_right()`.
pub struct OnlyIn {
    side: Side,
    /// For a keyed array, its parents' keys and then the whole element.
    level: Option<Level>,
}

impl OnlyIn {
    pub fn new(comparison: &Comparison, side: Side, index: usize) -> Self {
        let level = (index > 0).then(|| {
            let (mut level, element) = (Level::new(comparison, index), comparison.level_nodes()[index]);
            let depth = level.chain.len() - 1;
            level.columns.retain(|column| column.depth < depth);
            let sides = element.types.clone().map(|data_type| Some((Route::new(), data_type)));
            level.columns.push(Column {
                path: element.path.clone(),
                depth,
                sides,
                compared: None,
                is_key: false,
                position: 0,
            });
            level
        });
        Self { side, level }
    }
}

impl Table for OnlyIn {
    fn schema(&self, comparison: &Comparison) -> Schema {
        let field = |column: &Column| Field::new(column_name(&column.path), column.data_type(self.side).clone());
        self.level
            .as_ref()
            .map_or_else(|| comparison.schema(self.side).clone(), |level| Schema::new(level.columns.iter().map(field)))
    }

    fn rows(&mut self, comparison: &Comparison, part: &Part) -> Result<Option<RecordBatch>> {
        let Some(level) = &self.level else {
            return Ok(if let Part::OneSided(..) = part { part.batches()[self.side].cloned() } else { None });
        };
        let rows = part.canonical(comparison)?;
        let mut items = level.items(comparison, &rows);
        items.retain(|item| !item.exists(self.side.other()));
        let elements = level.elements(&rows);
        let columns = level.columns.iter().map(|column| values(column, self.side, &elements, &items));
        batch_of(columns.collect::<Result<_>>()?, items.len()).map(Some)
    }
}
