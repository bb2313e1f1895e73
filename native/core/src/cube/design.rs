//! What the stages of one cube or profile agree on: the keys, the accumulators and the measures made of them.

use std::collections::HashMap;

use arrow::datatypes::DataType as Arrow;
use serde::{Deserialize, Serialize};

use super::accumulators::Kind;
use super::groupings::Groupings;
use crate::schema::{DataType, Field, Schema};

/// A field of the input: the position of a column, then of a child at each level below it.
pub type Source = Vec<usize>;

/// An accumulator's place among a cell's states. Distinct counts follow the others.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Slot {
    State(usize),
    Distinct(usize),
}

/// The states that together count a source's values.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Presence {
    pub rows: Slot,
    pub nulls: Slot,
}

/// A kind of cell. With `n` grouping keys, key `n` is the grouping id and later keys are values being counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    /// The grouping keys, with the states.
    Finest,
    /// The grouping keys and id, with some of the states and distinct counts.
    Results,
    /// The grouping keys and the values of one distinct count.
    Values(usize),
    /// The same, with a grouping id.
    GroupedValues(usize),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Design {
    pub input: Schema,
    pub groupings: Groupings,
    /// How many of the first sources are grouping keys: the dimensions, then the keys that are always on.
    pub keys: usize,
    pub sources: Vec<Source>,
    /// Each accumulator and its source. One without a source counts rows.
    pub states: Vec<(Kind, Option<usize>)>,
    /// The sources of each exact distinct count.
    pub distincts: Vec<Vec<usize>>,
    #[serde(skip)]
    known_states: HashMap<(Kind, Option<usize>), usize>,
}

impl Design {
    pub fn new(input: Schema, groupings: Groupings, keys: Vec<Source>) -> Self {
        let (states, distincts, known_states) = Default::default();
        Self { input, groupings, keys: keys.len(), sources: keys, states, distincts, known_states }
    }

    pub fn add_source(&mut self, source: Source) -> usize {
        position_or_push(&mut self.sources, source)
    }

    /// Measures share accumulators: a sum and an average of one column need one sum.
    pub fn add_state(&mut self, kind: Kind, source: Option<usize>) -> Slot {
        Slot::State(*self.known_states.entry((kind, source)).or_insert_with(|| {
            self.states.push((kind, source));
            self.states.len() - 1
        }))
    }

    pub fn add_presence(&mut self, source: usize) -> Presence {
        let route = &self.sources[source];
        let is_list = |depth| matches!(self.field_at(&route[..depth]).data_type, DataType::Array(_) | DataType::Map(_));
        let is_repeated = (1..route.len()).any(is_list);
        let rows = self.add_state(Kind::Rows, Some(source).filter(|_| is_repeated));
        Presence { rows, nulls: self.add_state(Kind::Nulls, Some(source)) }
    }

    pub fn add_distinct(&mut self, sources: Vec<usize>) -> Slot {
        Slot::Distinct(position_or_push(&mut self.distincts, sources))
    }

    pub fn position(&self, slot: Slot) -> usize {
        match slot {
            Slot::State(state) => state,
            Slot::Distinct(distinct) => self.states.len() + distinct,
        }
    }

    pub fn field(&self, source: usize) -> &Field {
        self.field_at(&self.sources[source])
    }

    fn field_at(&self, route: &[usize]) -> &Field {
        route[1..].iter().fold(&self.input.fields[route[0]], |field, child| field.data_type.children()[*child].1)
    }

    /// The types of all the keys that a lane's cells have or can come to have.
    pub fn key_types(&self, lane: Lane) -> Vec<Arrow> {
        let physical = |source| self.field(source).data_type.physical();
        let values = self.counted(lane).iter().map(|source| physical(*source));
        (0..self.keys).map(physical).chain([Arrow::Int64]).chain(values).collect()
    }

    /// The keys that a lane's cells have.
    pub fn keys_of(&self, lane: Lane) -> Vec<usize> {
        let has_id = matches!(lane, Lane::Results | Lane::GroupedValues(_));
        (0..=self.keys + self.counted(lane).len()).filter(|key| has_id || *key != self.keys).collect()
    }

    /// The keys that decide where a lane's cells go. All of a value's cells that can meet in a grouping go together.
    pub fn routing_keys(&self, lane: Lane) -> Vec<usize> {
        let ignored = if let Lane::Values(_) = lane { self.groupings.ever_off() } else { 0 };
        self.keys_of(lane).into_iter().filter(|key| self.groupings.bit(*key) & ignored == 0).collect()
    }

    pub fn kinds_of(&self, lane: Lane) -> Vec<Kind> {
        let states = self.states.iter().map(|(kind, _)| *kind);
        match lane {
            Lane::Finest => states.collect(),
            Lane::Results => states.chain(self.distincts.iter().map(|_| Kind::Rows)).collect(),
            Lane::Values(_) | Lane::GroupedValues(_) => Vec::new(),
        }
    }

    /// Whether there is one result row even without input.
    pub fn has_grand_total(&self) -> bool {
        self.keys == self.groupings.dimensions && self.groupings.has_total()
    }

    fn counted(&self, lane: Lane) -> &[usize] {
        match lane {
            Lane::Values(distinct) | Lane::GroupedValues(distinct) => &self.distincts[distinct],
            Lane::Finest | Lane::Results => &[],
        }
    }
}

pub fn position_or_push<T: PartialEq>(known: &mut Vec<T>, item: T) -> usize {
    known.iter().position(|other| *other == item).unwrap_or_else(|| {
        known.push(item);
        known.len() - 1
    })
}

/// Why the bytes of two values of this field do not tell whether Spark takes them for equal, if they do not.
pub fn obstacle_to_comparing(field: &Field) -> Option<String> {
    if let Some(collation) = field.collation() {
        return Some(format!("has the collation {collation}"));
    }
    if let DataType::Map(_) = field.data_type {
        return Some("holds a map".into());
    }
    field.data_type.children().into_iter().find_map(|(_, child)| obstacle_to_comparing(child))
}
