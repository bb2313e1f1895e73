//! Walks both schemas together, building the tree of compared fields and the list of schema differences.

use std::collections::HashMap;

use super::rules::Rules;
use super::schema_diff::{Entry, Located};
use super::{Domain, List, Member, Node, Pairing, Route, Shape, route_to};
use crate::diff::{Left, Right, SIDES, Side, both};
use crate::path::{Path, Segment, fold_name};
use crate::report::SchemaChange;
use crate::schema::{DataType, Field, Schema};
use crate::{Error, Result};

pub struct Builder<'a> {
    rules: &'a Rules,
    pub levels: Vec<Path>,
    pub entries: Vec<Entry>,
    /// The mappings that no struct has taken up yet.
    unplaced: Vec<&'a [Path; 2]>,
}

/// A field of each side, about to be compared.
type Pair<'a> = [Located<&'a Field>; 2];

fn inside<'a>(parent: &Located<&Field>, segment: Segment, field: &'a Field) -> Located<&'a Field> {
    Located { path: parent.path.join(segment), field }
}

fn members_of<'a>(parent: &Located<&'a Field>) -> Vec<Located<&'a Field>> {
    parent.field.data_type.children().into_iter().map(|(segment, field)| inside(parent, segment, field)).collect()
}

impl<'a> Builder<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        Self { rules, levels: vec![Path::default()], entries: Vec::new(), unplaced: rules.mapping.iter().collect() }
    }

    pub fn root(&mut self, schemas: &[Schema; 2]) -> Result<Node> {
        let rows = schemas.each_ref().map(Schema::row_field);
        let pair = rows.each_ref().map(|field| Located { path: Path::default(), field });
        let shape = Shape::Struct(self.members(&pair)?);
        if let Some([left, right]) = self.unplaced.iter().find(|pair| !self.is_ignored(Left, &pair[Left])) {
            let (left, right) = (left.quoted(), right.quoted());
            return Err(Error::Argument(format!(
                "column_mapping: {left} and {right} are not in the same array or map"
            )));
        }
        let mut root = Node::new(Default::default(), rows.map(|row| row.data_type), shape, false);
        root.number(&mut 0);
        // Every key must have found its place, also those inside arrays that were left out.
        let nodes = root.flatten();
        let spoils =
            |key: &Path, entry: &Entry| entry.change == SchemaChange::Incomparable && entry.path().starts_with(key);
        match self
            .rules
            .keys
            .iter()
            .find(|key| !nodes.iter().any(|n| n.path == **key) || self.entries.iter().any(|e| spoils(key, e)))
        {
            Some(key) => Err(self.incomparable_key(key)),
            None => Ok(root),
        }
    }

    /// A field as compared with itself.
    pub fn alone(&mut self, located: &Located<Field>) -> Option<Node> {
        let located = Located { path: located.path.clone(), field: &located.field };
        let mut node = self.node(&[located.clone(), located]).ok()??;
        node.number(&mut 0);
        Some(node)
    }

    /// The routes from a row or an array's element to its key fields.
    pub fn key_routes(&self, element: &Node) -> Result<Vec<Route>> {
        let keys = self.rules.keys.iter().filter(|key| key.repeated_part() == element.path);
        keys.map(|key| element.route_to(key).ok_or_else(|| self.incomparable_key(key))).collect()
    }

    fn incomparable_key(&self, key: &Path) -> Error {
        let overlaps =
            |entry: &&Entry| entry.is_skipped() && (key.starts_with(entry.path()) || entry.path().starts_with(key));
        let reason = match self.entries.iter().find(overlaps).map(|entry| &entry.sides) {
            Some([Some(left), Some(right)]) => {
                format!(
                    "{} is {} on the left and {} on the right",
                    left.path.quoted(),
                    left.field.type_name(),
                    right.field.type_name()
                )
            }
            _ => "it has no partner on the right".to_string(),
        };
        Error::Analysis(format!("join_cols: the key {} cannot be compared: {reason}", key.quoted()))
    }

    fn is_ignored(&self, side: Side, path: &Path) -> bool {
        self.rules.ignored[side].iter().any(|ignored| path.starts_with(ignored))
    }

    fn is_mapped(&self, side: Side, path: &Path) -> bool {
        self.rules.mapping.iter().any(|pair| pair[side] == *path)
    }

    /// The node for two fields, or `None` if their types do not compare. Either way, `entries` says so.
    fn node(&mut self, declared: &Pair) -> Result<Option<Node>> {
        let path = &declared[Left].path;
        for located in declared {
            if let Some(collation) = located.field.collation() {
                return Err(Error::Analysis(format!(
                    "{} has the collation {collation}, which firesteel does not support. \
                     Cast it to STRING, and use ignore_case if you need it",
                    located.path.quoted()
                )));
            }
        }
        // A VOID field is a field of the other side's type that is always NULL.
        let is_void = |side: Side| declared[side].field.data_type == DataType::Void;
        let pair = SIDES.map(|side| Located {
            field: declared[if is_void(side) { side.other() } else { side }].field,
            ..declared[side].clone()
        });
        let first_entry = self.entries.len();
        let types = pair.each_ref().map(|located| located.field.data_type.clone());
        let shape = match &types {
            [DataType::Struct(_), DataType::Struct(_)] => Some(Shape::Struct(self.members(&pair)?)),
            [DataType::Array(_), DataType::Array(_)] => self.array(&pair)?,
            [DataType::Map(_), DataType::Map(_)] => self.map(&pair)?,
            [left, right] => Domain::of(left, right).map(|domain| self.rules.leaf(path, domain)),
        };
        let node =
            shape.map(|shape| Node::new(pair.map(|located| located.path), types, shape, self.rules.is_key(path)));

        // Structs and keyed arrays are listed by their contents; so is any list whose contents differ in part.
        let inner = &self.entries[first_entry..];
        let is_listed_inside = node.as_ref().is_some_and(|node| {
            let differs_in_part = inner.iter().any(|entry| {
                !entry.is_unchanged() && matches!(entry.path().segments().last(), Some(Segment::Member(_)))
            });
            node.has_levels || differs_in_part || !node.members().is_empty()
        });
        let has_void = is_void(Left) != is_void(Right);
        if has_void || !is_listed_inside {
            let differs = if declared[Left].field.data_type.is_nested() && !has_void {
                !inner.iter().all(Entry::is_unchanged)
            } else {
                declared[Left].field.type_name() != declared[Right].field.type_name()
            };
            let change = match node {
                None => SchemaChange::Incomparable,
                Some(_) if differs => SchemaChange::Retyped,
                Some(_) => SchemaChange::Unchanged,
            };
            self.entries.truncate(first_entry);
            self.entries.push(Entry {
                sides: declared.each_ref().map(|located| Some(located.owned())),
                change,
                moved: false,
            });
        }
        Ok(node)
    }

    fn array(&mut self, arrays: &Pair) -> Result<Option<Shape>> {
        let elements = arrays.each_ref().map(|array| members_of(array).remove(0));
        let is_keyed = self.rules.keys.iter().any(|key| key.repeated_part() == elements[Left].path);
        let level = is_keyed.then(|| {
            self.levels.push(elements[Left].path.clone());
            self.levels.len() - 1
        });
        let Some(element) = self.node(&elements)? else { return Ok(None) };
        let pairing = match level {
            Some(_) => Pairing::Key { key: self.key_routes(&element)?, level },
            None if self.rules.is_unordered(&arrays[Left].path) => Pairing::Value,
            None => Pairing::Position,
        };
        Ok(Some(Shape::List(Box::new(List { element, pairing }))))
    }

    fn map(&mut self, maps: &Pair) -> Result<Option<Shape>> {
        let parts = maps.each_ref().map(members_of);
        let mut members = Vec::new();
        for position in 0..2 {
            let pair = parts.each_ref().map(|parts| parts[position].clone());
            if !SIDES.iter().any(|&side| self.is_ignored(side, &pair[side].path)) {
                let Some(node) = self.node(&pair)? else { return Ok(None) };
                members.push(Member { routes: [vec![position], vec![position]], node });
            }
        }
        let types = parts.map(|parts| DataType::Struct(parts.iter().map(|part| part.field.clone()).collect()));
        let element =
            Node::new(maps.each_ref().map(|map| map.path.join(Segment::Value)), types, Shape::Struct(members), false);
        Ok(Some(Shape::List(Box::new(List { element, pairing: Pairing::Key { key: vec![vec![0]], level: None } }))))
    }

    fn members(&mut self, structs: &Pair) -> Result<Vec<Member>> {
        let fields = structs.each_ref().map(members_of);
        let partners = self.partners(&fields)?;
        let mut is_taken = vec![false; fields[Right].len()];
        partners.iter().flatten().for_each(|right| is_taken[*right] = true);
        let compared = |left: usize| partners[left].filter(|_| !self.is_ignored(Left, &fields[Left][left].path));
        let moved = moved_positions(&(0..partners.len()).filter_map(compared).collect::<Vec<_>>());

        let mut members = Vec::new();
        let mut added = (0..is_taken.len()).filter(|right| !is_taken[*right]).peekable();
        for (left, located) in fields[Left].iter().enumerate() {
            let Some(right) = partners[left] else {
                self.list_one_sided(Left, located);
                continue;
            };
            if self.is_ignored(Left, &located.path) || self.is_ignored(Right, &fields[Right][right].path) {
                continue;
            }
            while let Some(earlier) = added.next_if(|added| *added < right && !moved.contains(&right)) {
                self.list_one_sided(Right, &fields[Right][earlier]);
            }
            let first_entry = self.entries.len();
            let node = self.node(&[located.clone(), fields[Right][right].clone()])?;
            members.extend(node.map(|node| Member { routes: [vec![left], vec![right]], node }));
            self.entries[first_entry..].iter_mut().for_each(|entry| entry.moved |= moved.contains(&right));
        }
        added.for_each(|right| self.list_one_sided(Right, &fields[Right][right]));
        self.add_members_mapped_across_structs(structs, &mut members)?;
        Ok(members)
    }

    /// For each left member, the position of the right one that the mapping or its name gives it.
    fn partners(&mut self, fields: &[Vec<Located<&Field>>; 2]) -> Result<Vec<Option<usize>>> {
        let fold = |located: &Located<&Field>| fold_name(&located.field.name, self.rules.case_sensitive);
        let [_, right_by_name] = both(|side| {
            let mut by_name = HashMap::new();
            for (position, located) in fields[side].iter().enumerate() {
                if let Some(twin) = by_name.insert(fold(located), position) {
                    let (first, second) = (fields[side][twin].path.quoted(), located.path.quoted());
                    let advice = if first == second { "" } else { ", or set spark.sql.caseSensitive" };
                    let side = side.name();
                    return Err(Error::Analysis(format!(
                        "The {side} table has both {first} and {second}: rename one{advice}"
                    )));
                }
            }
            Ok(by_name)
        })?;
        let mut partners = Vec::new();
        for left in &fields[Left] {
            partners.push(match self.rules.mapping.iter().find(|pair| pair[Left] == left.path) {
                Some(pair) => {
                    let sibling = fields[Right].iter().position(|right| right.path == pair[Right]);
                    self.unplaced.retain(|unplaced| sibling.is_none() || *unplaced != pair);
                    sibling
                }
                None => right_by_name
                    .get(&fold(left))
                    .copied()
                    .filter(|right| !self.is_mapped(Right, &fields[Right][*right].path)),
            });
        }
        Ok(partners)
    }

    /// Takes up mappings such as `address.city` to `city`, in the innermost struct that holds both.
    fn add_members_mapped_across_structs(&mut self, structs: &Pair, members: &mut Vec<Member>) -> Result<()> {
        for mapping in self.unplaced.clone() {
            let find = |side: Side| {
                let inner = mapping[side].segments().strip_prefix(structs[side].path.segments())?;
                let route = route_to(&structs[side].field.data_type, inner).filter(|route| !route.is_empty())?;
                let located =
                    route.iter().fold(structs[side].clone(), |parent, position| members_of(&parent).remove(*position));
                Some((route, located))
            };
            let (Some(left), Some(right)) = (find(Left), find(Right)) else { continue };
            self.unplaced.retain(|unplaced| *unplaced != mapping);
            if !self.is_ignored(Left, &left.1.path) {
                members.extend(self.node(&[left.1, right.1])?.map(|node| Member { routes: [left.0, right.0], node }));
            }
        }
        Ok(())
    }

    fn list_one_sided(&mut self, side: Side, located: &Located<&Field>) {
        if self.is_ignored(side, &located.path) || self.is_mapped(side, &located.path) {
            return;
        }
        match &located.field.data_type {
            DataType::Struct(members) if !members.is_empty() => {
                members_of(located).iter().for_each(|member| self.list_one_sided(side, member));
            }
            _ => {
                let change = if side == Left { SchemaChange::Removed } else { SchemaChange::Added };
                self.entries.push(Entry { sides: side.only(located.owned()), change, moved: false });
            }
        }
    }
}

/// The fewest of these positions that, taken out, leave the rest in order.
fn moved_positions(positions: &[usize]) -> std::collections::HashSet<usize> {
    let mut sorted = positions.to_vec();
    sorted.sort_unstable();
    let edits = similar::capture_diff_slices(similar::Algorithm::Myers, positions, &sorted);
    let changed = edits.iter().filter(|edit| edit.tag() != similar::DiffTag::Equal);
    changed.flat_map(|edit| positions[edit.old_range()].iter().copied()).collect()
}
