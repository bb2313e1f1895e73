//! Decides, from the schemas and options alone, which field is compared with which, and how.

mod builder;
mod domain;
mod node;
mod rules;
mod schema_diff;

use serde::{Deserialize, Serialize};

use super::options::Options;
use super::{Left, Right, Side};
use crate::path::{Path, Segment};
use crate::report::SchemaDiff;
use crate::schema::{DataType, Schema};
use crate::time::Zone;
use crate::{Error, Result};
use builder::Builder;
use rules::{Rules, rebased};

pub use domain::Domain;
pub use node::{List, Member, Node, Pairing, Route, Shape};
pub use schema_diff::Entry;

/// Everything that a comparison depends on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub schemas: [Schema; 2],
    pub options: Options,
    pub case_sensitive: bool,
    pub time_zone: String,
    /// Drawn afresh for each comparison, so that no pair of rows collides twice.
    pub seed: u64,
}

pub struct Comparison {
    pub setup: Setup,
    pub zone: Zone,
    /// The struct of a row's compared columns.
    pub root: Node,
    /// The routes from `root` to the key's fields. Without any, rows pair only when they are equal.
    pub key: Vec<Route>,
    /// The key as the left schema spells it, keys of arrays included.
    pub join_cols: Vec<Path>,
    /// The empty path for rows, then the element of each keyed array.
    pub levels: Vec<Path>,
    /// The fields of both schemas, down to leaves and unkeyed arrays.
    pub entries: Vec<Entry>,
    mapping: Vec<[Path; 2]>,
    tolerance_scopes: Vec<Path>,
}

impl Comparison {
    pub fn new(setup: &Setup) -> Result<Self> {
        let rules = Rules::new(setup)?;
        let mut builder = Builder::new(&rules);
        let root = builder.root(&setup.schemas)?;
        let key = builder.key_routes(&root)?;
        rules.check_applied(&root)?;
        if key.is_empty()
            && let Some(array_key) = rules.keys.first()
        {
            let array_key = array_key.quoted();
            return Err(Error::Analysis(format!(
                "{array_key} keys an array, so join_cols also needs a key for the rows"
            )));
        }
        let (levels, entries) = (builder.levels, builder.entries);
        Ok(Self {
            setup: setup.clone(),
            zone: Zone::new(&setup.time_zone)?,
            root,
            key,
            tolerance_scopes: rules.tolerance_scopes(),
            join_cols: rules.keys,
            levels,
            entries,
            mapping: rules.mapping,
        })
    }

    pub fn schema(&self, side: Side) -> &Schema {
        &self.setup.schemas[side]
    }

    pub fn schema_diff(&self) -> SchemaDiff {
        schema_diff::describe(&self.entries, &self.setup.schemas)
    }

    pub fn same_schema(&self) -> bool {
        self.entries.iter().all(Entry::is_unchanged)
    }

    /// Whether some field was left out because one side lacks it or its types do not compare.
    pub fn skips_fields(&self) -> bool {
        self.entries.iter().any(Entry::is_skipped)
    }

    /// Where `column_mapping` puts a side's field, or any part of it, on the other side.
    pub fn counterparts(&self, side: Side, path: &Path) -> impl Iterator<Item = Path> {
        self.mapping.iter().filter_map(move |pair| match (&pair[side], &pair[side.other()]) {
            (from, to) if path.starts_with(from) => Some(rebased(path, from, to)),
            (from, to) => from.starts_with(path).then(|| to.clone()),
        })
    }

    /// Whether a tolerance names this field, or something around it, as opposed to every field.
    pub fn has_own_tolerance(&self, node: &Node) -> bool {
        self.tolerance_scopes.iter().any(|scope| node.path.starts_with(scope))
    }

    pub fn key_nodes(&self) -> impl Iterator<Item = &Node> {
        self.key.iter().map(|route| self.root.follow(route))
    }

    /// For each level, the struct of a row or the element of a keyed array.
    pub fn level_nodes(&self) -> Vec<&Node> {
        let lists = self
            .root
            .flatten()
            .into_iter()
            .filter_map(|node| if let Shape::List(list) = &node.shape { Some(list) } else { None });
        [&self.root].into_iter().chain(lists.filter(|list| list.level().is_some()).map(|list| &list.element)).collect()
    }

    /// The top-level columns that a side's key digests are made from.
    pub fn key_columns(&self, side: Side) -> Vec<usize> {
        match self.key.is_empty() {
            true => (0..self.schema(side).fields.len()).collect(),
            false => self.key.iter().map(|route| self.column_of(route, side)).collect(),
        }
    }

    /// The position, on one side, of the top-level column that a route from `root` starts in.
    pub fn column_of(&self, route: &[usize], side: Side) -> usize {
        self.root.members()[route[0]].routes[side][0]
    }

    /// The compared fields that a row holds exactly once and that hold nothing else, with their routes.
    pub fn scalar_fields(&self) -> Vec<(Route, &Node)> {
        let mut fields = self.root.struct_leaves();
        fields.retain(|(_, node)| matches!(node.shape, Shape::Leaf { .. }));
        fields
    }

    /// A field that one side alone has, as compared with itself, if a row holds it once.
    pub fn orphan(&self, entry: &Entry) -> Option<(Side, Member)> {
        let ([Some(field), None] | [None, Some(field)]) = &entry.sides else { return None };
        let side = if entry.sides[Left].is_some() { Left } else { Right };
        let (Segment::Member(name), inner) = field.path.segments().split_first()? else { return None };
        let (column, outermost) = self.schema(side).fields.iter().enumerate().find(|(_, known)| known.name == *name)?;
        let route = [vec![column], route_to(&outermost.data_type, inner)?].concat();
        let node = Builder::new(&Rules::strict(self.setup.case_sensitive)).alone(field)?;
        Some((side, Member { routes: [route.clone(), route], node }))
    }
}

/// The positions of the struct members that `segments` name, unless they pass through an array or map.
pub fn route_to(from: &DataType, segments: &[Segment]) -> Option<Route> {
    let mut current = from;
    let step = |segment: &Segment| {
        let (DataType::Struct(members), Segment::Member(name)) = (current, segment) else { return None };
        let position = members.iter().position(|member| member.name == *name)?;
        current = &members[position].data_type;
        Some(position)
    };
    segments.iter().map(step).collect()
}
