//! The tree of fields that both sides have and that can be compared.

use super::Domain;
use crate::diff::values::Tolerance;
use crate::path::Path;
use crate::schema::DataType;

/// Positions of struct members, outermost first.
pub type Route = Vec<usize>;

#[derive(Debug)]
pub struct Node {
    /// The position in [`Node::flatten`] of the root.
    pub id: usize,
    /// As the left side spells it.
    pub path: Path,
    pub right_path: Path,
    /// A side whose field is VOID has the other side's type here.
    pub types: [DataType; 2],
    pub shape: Shape,
    /// Part of a key, or of a map's key, so no option applies to it.
    pub is_key: bool,
    /// A tolerance applies here or further in.
    pub tolerant: bool,
    /// There is a keyed array here or further in.
    pub has_levels: bool,
}

#[derive(Debug)]
pub enum Shape {
    Leaf {
        domain: Domain,
        tolerance: Option<Tolerance>,
    },
    Struct(Vec<Member>),
    /// An array, or a map as a list of `(key, value)` structs.
    List(Box<List>),
}

#[derive(Debug)]
pub struct Member {
    /// Where each side's struct keeps it: more than one step if `column_mapping` moved it between structs.
    pub routes: [Route; 2],
    pub node: Node,
}

#[derive(Debug)]
pub struct List {
    pub element: Node,
    pub pairing: Pairing,
}

/// How the elements of two lists find their partners.
#[derive(Debug, PartialEq)]
pub enum Pairing {
    Position,
    /// Order is ignored.
    Value,
    /// `key` holds routes from the element. A map has no `level`, since its entries are not counted.
    Key {
        key: Vec<Route>,
        level: Option<usize>,
    },
}

impl List {
    pub fn key(&self) -> &[Route] {
        if let Pairing::Key { key, .. } = &self.pairing { key } else { &[] }
    }

    pub fn level(&self) -> Option<usize> {
        if let Pairing::Key { level, .. } = self.pairing { level } else { None }
    }

    pub fn is_map(&self) -> bool {
        matches!(self.pairing, Pairing::Key { level: None, .. })
    }
}

impl Node {
    pub(super) fn new([path, right_path]: [Path; 2], types: [DataType; 2], shape: Shape, is_key: bool) -> Self {
        let (tolerant, has_levels) = match &shape {
            Shape::Leaf { tolerance, .. } => (tolerance.is_some(), false),
            Shape::Struct(members) => {
                (members.iter().any(|m| m.node.tolerant), members.iter().any(|m| m.node.has_levels))
            }
            Shape::List(list) => (list.element.tolerant, list.element.has_levels || list.level().is_some()),
        };
        Self { id: 0, path, right_path, types, shape, is_key, tolerant, has_levels }
    }

    pub(super) fn number(&mut self, next: &mut usize) {
        self.id = *next;
        *next += 1;
        match &mut self.shape {
            Shape::Leaf { .. } => {}
            Shape::Struct(members) => members.iter_mut().for_each(|member| member.node.number(next)),
            Shape::List(list) => list.element.number(next),
        }
    }

    /// This node and all inside it, each before its contents.
    pub fn flatten(&self) -> Vec<&Self> {
        let inner = match &self.shape {
            Shape::List(list) => list.element.flatten(),
            _ => self.members().iter().flat_map(|member| member.node.flatten()).collect(),
        };
        [self].into_iter().chain(inner).collect()
    }

    pub fn members(&self) -> &[Member] {
        if let Shape::Struct(members) = &self.shape { members } else { &[] }
    }

    pub fn domain(&self) -> Option<Domain> {
        if let Shape::Leaf { domain, .. } = self.shape { Some(domain) } else { None }
    }

    pub fn is_tolerant_leaf(&self) -> bool {
        self.tolerant && self.domain().is_some()
    }

    pub fn follow(&self, route: &[usize]) -> &Self {
        route.iter().fold(self, |node, member| &node.members()[*member].node)
    }

    /// The route to `path` through structs alone.
    pub fn route_to(&self, path: &Path) -> Option<Route> {
        if self.path == *path {
            return Some(Route::new());
        }
        let on_the_way = self.members().iter().enumerate().filter(|(_, member)| path.starts_with(&member.node.path));
        on_the_way
            .into_iter()
            .find_map(|(position, member)| Some([vec![position], member.node.route_to(path)?].concat()))
    }

    /// The leaves and lists that can be reached through structs alone.
    pub fn struct_leaves(&self) -> Vec<(Route, &Self)> {
        let Shape::Struct(members) = &self.shape else { return vec![(Route::new(), self)] };
        let mut leaves = Vec::new();
        for (position, member) in members.iter().enumerate() {
            let inner = member.node.struct_leaves().into_iter();
            leaves.extend(inner.map(|(route, leaf)| ([vec![position], route].concat(), leaf)));
        }
        leaves
    }
}
