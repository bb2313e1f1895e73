//! Edits by path. The paths are merged into a tree, and only what lies on that tree is rebuilt.
//!
//! ```text
//! items!.price, items!.taxes!.rate      items ─ ! ┬ price
//!                                                 └ taxes ─ ! ─ rate
//! ```

use std::collections::HashMap;

use serde_json::Value;

use super::Assignment;
use super::recipe::{Named, Planner, Projection, Recipe};
use crate::path::{Path, Segment};
use crate::schema::{DataType, Field};
use crate::{Error, Result};

/// Each `withField` nests Spark's expression one level deeper, so a struct with more edits is built anew.
const MAX_CHAINED_EDITS: usize = 16;

pub enum Action {
    Keep,
    Drop,
    Given(usize),
    Cast(Value),
}

/// The children of a field by their folded segment. `None` marks a name that several of them have.
type Index<'a> = HashMap<Segment, Option<(usize, Segment, &'a Field)>>;

struct Node<'a> {
    path: Path,
    /// The field, and its position in its parent, unless it is new.
    existing: Option<(usize, &'a Field)>,
    action: Option<Action>,
    /// In the order of their first mention.
    children: Vec<Node<'a>>,
    mentioned: HashMap<Segment, usize>,
    index: Option<Index<'a>>,
}

impl<'a> Node<'a> {
    fn new(path: Path, existing: Option<(usize, &'a Field)>) -> Self {
        Self { path, existing, action: None, children: Vec::new(), mentioned: HashMap::new(), index: None }
    }

    fn name(&self) -> &str {
        match self.path.segments().last() {
            Some(Segment::Member(name)) => name,
            _ => "",
        }
    }

    fn is_dropped(&self) -> bool {
        matches!(self.action, Some(Action::Drop))
    }

    /// Whether selecting this node's paths gives the field just as it is.
    fn selects_all(&self) -> bool {
        let Some((_, field)) = self.existing else { return false };
        let in_place = |(position, child): (usize, &Node)| match field.data_type {
            DataType::Struct(_) => child.existing.is_some_and(|(old, _)| old == position) && child.selects_all(),
            _ => child.selects_all(),
        };
        match (&self.action, &field.data_type) {
            (Some(action), _) => matches!(action, Action::Keep),
            (_, DataType::Struct(members)) if members.len() != self.children.len() => false,
            _ => self.children.iter().enumerate().all(in_place),
        }
    }
}

pub struct Edits<'a> {
    planner: &'a Planner<'a>,
    root: Node<'a>,
    /// Whether the fields that no path names stay.
    keeps_others: bool,
}

impl<'a> Edits<'a> {
    /// `row` is the planner's schema as a struct.
    pub fn new(planner: &'a Planner<'a>, row: &'a Field, keeps_others: bool) -> Self {
        Self { planner, root: Node::new(Path::default(), Some((0, row))), keeps_others }
    }

    pub fn add(&mut self, text: &str, action: Action) -> Result<()> {
        let planner = self.planner;
        // Resolving the path again, slowly, finds the words for what is wrong with it.
        let unresolved = |text: &str| planner.resolve(text).err().unwrap_or(Error::internal("a path resolved late"));
        let wanted: Path = text.parse().map_err(|_| unresolved(text))?;
        let overlap = |other: &Path| {
            Error::Analysis(format!("{} and {} overlap: name only one of them", other.quoted(), wanted.quoted()))
        };
        let mut node = &mut self.root;
        for (depth, segment) in wanted.segments().iter().enumerate() {
            match node.action {
                Some(Action::Drop) => return planner.resolve(text).map(drop),
                Some(_) => return Err(overlap(&node.path)),
                None => {}
            }
            let key = segment.folded(planner.case_sensitive);
            let parent = node.existing.map(|(_, field)| field);
            let found = node.index.get_or_insert_with(|| index(parent, planner.case_sensitive)).get(&key);
            let child = match (found, segment) {
                (Some(Some((position, spelled, field))), _) => {
                    Node::new(node.path.join(spelled.clone()), Some((*position, *field)))
                }
                (None, Segment::Member(_)) if matches!(action, Action::Given(_)) => {
                    let other = parent.filter(|parent| !matches!(parent.data_type, DataType::Struct(_)));
                    // A selection may put a struct in place of anything, but not beside the old contents.
                    let has_contents = node.children.iter().any(|child| child.existing.is_some());
                    if let Some(other) = other.filter(|_| self.keeps_others || has_contents) {
                        return Err(not_a_struct(&wanted, &node.path, other));
                    }
                    Node::new(node.path.join(segment.clone()), None)
                }
                _ => return Err(unresolved(&wanted.prefix(depth + 1).to_string())),
            };
            if let Some(new) = node.children.first().filter(|first| first.existing.is_none())
                && !matches!(segment, Segment::Member(_))
            {
                return Err(overlap(&new.path));
            }
            let position = *node.mentioned.entry(key).or_insert(node.children.len());
            if position == node.children.len() {
                node.children.push(child);
            }
            node = &mut node.children[position];
        }
        match (&action, node.children.first()) {
            (Action::Drop, _) => node.children.clear(),
            (_, Some(child)) => return Err(overlap(&child.path)),
            _ if node.action.is_some() => return Err(overlap(&node.path)),
            _ => {}
        }
        node.action = Some(action);
        Ok(())
    }

    pub fn projection(&self) -> Result<Projection> {
        let (planner, root) = (self.planner, &self.root);
        if self.keeps_others && !root.children.iter().any(Node::is_dropped) {
            let column = |child: &Node| child.existing.map(|(_, field)| Recipe::column(&field.name));
            let columns = root.children.iter().map(|child| self.member(child, column(child), &[]));
            return Ok(Projection { rename_input: None, columns: columns.collect::<Result<_>>()?, keeps_others: true });
        }
        let columns = self.members(root, &planner.schema.fields, &planner.columns(), &[])?;
        if self.keeps_others {
            return Ok(planner.select(columns));
        }
        // No path can name a column that has a twin, and renaming the input would cut off the user's own Columns.
        Ok(Projection { rename_input: None, columns, keeps_others: false })
    }

    fn member(&self, node: &Node, old: Option<Recipe>, elements: &[Recipe]) -> Result<Named> {
        let value = self.value(node, old, elements)?;
        Ok(match (node.existing, &node.action) {
            (Some((_, field)), None | Some(Action::Keep | Action::Cast(_))) => value.like(field),
            _ => value.named(node.name()),
        })
    }

    /// All the members of the new struct, given the old one's `fields` and their `values`.
    fn members(&self, node: &Node, fields: &[Field], values: &[Recipe], elements: &[Recipe]) -> Result<Vec<Named>> {
        let kept = fields.iter().zip(values).filter(|_| self.keeps_others);
        let mut members: Vec<_> = kept.map(|(field, value)| Some(value.clone().named(&field.name))).collect();
        for child in &node.children {
            let old = child.existing.and_then(|(position, _)| values.get(position).cloned());
            let member = (!child.is_dropped()).then(|| self.member(child, old, elements)).transpose()?;
            match child.existing {
                Some((position, _)) if self.keeps_others => members[position] = member,
                _ => members.push(member),
            }
        }
        Ok(members.into_iter().flatten().collect())
    }

    fn value(&self, node: &Node, old: Option<Recipe>, elements: &[Recipe]) -> Result<Recipe> {
        let has_members = node.children.first().is_some_and(|child| child.path.ends_in_member());
        match (&node.action, old, node.existing.map(|(_, field)| (field, &field.data_type))) {
            (Some(Action::Given(index)), ..) => Ok(Recipe::Given { index: *index, elements: elements.to_vec() }),
            (Some(Action::Cast(to)), Some(old), _) => Ok(old.cast(to.clone())),
            (_, Some(old), _) if node.selects_all() => Ok(old),
            (_, Some(old), Some((field, DataType::Struct(fields)))) => {
                self.structure(node, old, field, fields, elements)
            }
            (_, Some(mut container), _) if !has_members => {
                for child in node.children.iter().filter(|child| !child.selects_all()) {
                    let segment = &child.path.segments()[node.path.segments().len()];
                    let (part, close) = self.planner.each(segment, false);
                    let elements = [elements, std::slice::from_ref(&part)].concat();
                    container = close(container, self.value(child, Some(part), &elements)?);
                }
                Ok(container)
            }
            _ => {
                Ok(Recipe::Struct { members: self.members(node, &[], &[], elements)?, present: None, unvisited: None })
            }
        }
    }

    fn structure(
        &self,
        node: &Node,
        old: Recipe,
        field: &Field,
        fields: &[Field],
        elements: &[Recipe],
    ) -> Result<Recipe> {
        let open = self.planner.open(old, field, fields);
        let dropped: Vec<_> = node.children.iter().filter(|child| child.is_dropped()).map(Node::name).collect();
        if !dropped.is_empty() && dropped.len() == fields.len() {
            let path = node.path.quoted();
            return Err(Error::Analysis(format!("That would leave {path} without fields: drop all of it instead")));
        }
        // `withField` cannot give a member metadata.
        let needs_metadata =
            |child: &Node| child.action.is_none() && child.existing.is_some_and(|(_, old)| !old.metadata.is_empty());
        let can_update = node.children.len() <= MAX_CHAINED_EDITS && !node.children.iter().any(needs_metadata);
        if !self.keeps_others || open.has_twins || !can_update {
            let members = self.members(node, fields, &open.members, elements)?;
            return Ok(open.rebuild(members, None));
        }
        let old = |child: &Node| child.existing.map(|(position, _)| open.members[position].clone());
        let set = node.children.iter().filter(|child| !child.is_dropped());
        let set = set.map(|child| self.member(child, old(child), elements)).collect::<Result<_>>()?;
        Ok(open.update(set, &dropped))
    }
}

fn index(parent: Option<&Field>, case_sensitive: bool) -> Index<'_> {
    let mut index = Index::new();
    for (position, (segment, field)) in parent.iter().flat_map(|parent| parent.data_type.children()).enumerate() {
        let entry = index.entry(segment.folded(case_sensitive));
        entry.and_modify(|twin| *twin = None).or_insert(Some((position, segment, field)));
    }
    index
}

fn not_a_struct(wanted: &Path, parent: &Path, field: &Field) -> Error {
    let advice = match field.data_type {
        DataType::Array(_) => format!("an array, whose elements are {}", parent.join(Segment::Element).quoted()),
        DataType::Map(_) => format!("a map, whose values are {}", parent.join(Segment::Value).quoted()),
        _ => format!("of type {}, and not a struct", field.type_name()),
    };
    Error::Analysis(format!("{} cannot be set: {} is {advice}", wanted.quoted(), parent.quoted()))
}

pub fn select(planner: &Planner, assignments: &[Assignment]) -> Result<Projection> {
    let row = planner.schema.row_field();
    let mut edits = Edits::new(planner, &row, false);
    for (index, Assignment { path, given }) in assignments.iter().enumerate() {
        edits.add(path, if *given { Action::Given(index) } else { Action::Keep })?;
    }
    edits.projection()
}

pub fn with_fields(planner: &Planner, assignments: &[Assignment]) -> Result<Projection> {
    let row = planner.schema.row_field();
    let mut edits = Edits::new(planner, &row, true);
    for (index, Assignment { path, given }) in assignments.iter().enumerate() {
        match given {
            true => edits.add(path, Action::Given(index))?,
            false => _ = planner.resolve(path)?,
        }
    }
    edits.projection()
}

pub fn drop_fields(planner: &Planner, paths: &[String]) -> Result<Projection> {
    let row = planner.schema.row_field();
    let mut edits = Edits::new(planner, &row, true);
    for text in paths {
        edits.add(text, Action::Drop)?;
        text.parse::<Path>()?.require_member("dropped")?;
    }
    edits.projection()
}
