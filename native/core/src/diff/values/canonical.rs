//! One side's values in the form that both sides share.

use std::ops::Range;
use std::sync::OnceLock;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, RecordBatch, new_null_array};
use arrow::buffer::{NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow::datatypes::i256;

use super::encode::{self, float_of};
use crate::Result;
use crate::arrays::{descend, rows_of};
use crate::diff::Side;
use crate::diff::align::{Comparison, Domain, Member, Node, Shape};
use crate::text::value_text;
use crate::time::Zone;

/// The values of one [`Node`], at the same positions as in the side's own array.
pub struct Canonical {
    pub source: ArrayRef,
    /// Also set under a NULL struct. What `values` holds under a NULL means nothing.
    pub nulls: Option<NullBuffer>,
    pub values: Values,
}

/// Leaves are integers or bytes whose own equality and order are the values'.
pub enum Values {
    Narrow(ScalarBuffer<i64>),
    Wide(Vec<i256>),
    /// With `codes`, `values` is a dictionary.
    Bytes {
        values: BinaryArray,
        codes: Option<ScalarBuffer<i32>>,
    },
    Struct(Vec<Canonical>),
    /// `sorted` lists each list's elements by key and value, and is made when first needed.
    List {
        offsets: OffsetBuffer<i32>,
        elements: Box<Canonical>,
        sorted: OnceLock<Vec<u32>>,
    },
}

impl Canonical {
    /// Whole rows.
    pub fn rows(comparison: &Comparison, side: Side, batch: &RecordBatch) -> Result<Self> {
        Self::new(&comparison.root, side, rows_of(batch)?, None, &comparison.zone)
    }

    /// One field of the rows, without the work of the others.
    pub fn field(comparison: &Comparison, side: Side, batch: &RecordBatch, route: &[usize]) -> Result<Self> {
        let (mut node, mut array, mut nulls) = (&comparison.root, rows_of(batch)?, None);
        for position in route {
            let member = &node.members()[*position];
            (array, nulls) = descend(typed(array, node, side), nulls, &member.routes[side]);
            node = &member.node;
        }
        Self::new(node, side, array, nulls, &comparison.zone)
    }

    /// One member of an array of structs.
    pub fn member(
        member: &Member,
        side: Side,
        structs: ArrayRef,
        nulls: Option<NullBuffer>,
        zone: &Zone,
    ) -> Result<Self> {
        let (array, nulls) = descend(structs, nulls, &member.routes[side]);
        Self::new(&member.node, side, array, nulls, zone)
    }

    fn new(node: &Node, side: Side, array: ArrayRef, hidden: Option<NullBuffer>, zone: &Zone) -> Result<Self> {
        let source = typed(array, node, side);
        let own_nulls = if source.data_type().is_null() { source.logical_nulls() } else { source.nulls().cloned() };
        let nulls = NullBuffer::union(hidden.as_ref(), own_nulls.as_ref()).filter(|nulls| nulls.null_count() > 0);
        let values = match &node.shape {
            Shape::Leaf { domain, .. } => encode::leaf(&source, &node.types[side], *domain, zone)?,
            Shape::Struct(members) => {
                let member = |member| Self::member(member, side, source.clone(), nulls.clone(), zone);
                Values::Struct(members.iter().map(member).collect::<Result<_>>()?)
            }
            Shape::List(list) => {
                let lists = source.as_list::<i32>();
                let elements = Box::new(Self::new(&list.element, side, lists.values().clone(), None, zone)?);
                Values::List { offsets: lists.offsets().clone(), elements, sorted: OnceLock::new() }
            }
        };
        Ok(Self { source, nulls, values })
    }

    pub fn len(&self) -> usize {
        self.source.len()
    }

    pub fn at(&self, row: usize) -> Cell<'_> {
        Cell { column: self, row }
    }

    pub fn members(&self) -> &[Self] {
        if let Values::Struct(members) = &self.values { members } else { &[] }
    }

    pub fn follow(&self, route: &[usize]) -> &Self {
        route.iter().fold(self, |column, member| &column.members()[*member])
    }

    /// This column and all inside it, in the order of [`Node::flatten`].
    pub fn flatten(&self) -> Vec<&Self> {
        let inner = match &self.values {
            Values::List { elements, .. } => elements.flatten(),
            _ => self.members().iter().flat_map(Self::flatten).collect(),
        };
        [self].into_iter().chain(inner).collect()
    }
}

/// Gives a VOID array the type that it is compared as.
fn typed(array: ArrayRef, node: &Node, side: Side) -> ArrayRef {
    if array.data_type().is_null() { new_null_array(&node.types[side].physical(), array.len()) } else { array }
}

/// One value.
#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub column: &'a Canonical,
    pub row: usize,
}

impl<'a> Cell<'a> {
    #[inline]
    pub fn is_null(self) -> bool {
        self.column.nulls.as_ref().is_some_and(|nulls| nulls.is_null(self.row))
    }

    pub fn follow(self, route: &[usize]) -> Self {
        self.column.follow(route).at(self.row)
    }

    /// The bytes of a string or binary value that is not NULL.
    #[inline]
    pub fn bytes(self) -> &'a [u8] {
        match &self.column.values {
            Values::Bytes { values, codes: None } => values.value(self.row),
            Values::Bytes { values, codes: Some(codes) } => values.value(codes[self.row] as usize),
            _ => &[],
        }
    }

    /// The canonical integer of any other leaf that is not NULL.
    pub fn integer(self) -> i256 {
        match &self.column.values {
            Values::Narrow(values) => i256::from(values[self.row]),
            Values::Wide(values) => values[self.row],
            _ => i256::ZERO,
        }
    }

    /// The nearest double to a number, or the ticks of a date or time.
    pub fn number(self, domain: Domain) -> Option<f64> {
        (!self.is_null() && (domain.is_number() || domain.is_temporal())).then(|| float_of(self.integer(), domain))
    }

    /// Where a list's elements lie in [`Cell::elements`]: nowhere if it is NULL.
    #[inline]
    pub fn span(self) -> Range<usize> {
        match &self.column.values {
            Values::List { offsets, .. } if !self.is_null() => {
                offsets[self.row] as usize..offsets[self.row + 1] as usize
            }
            _ => 0..0,
        }
    }

    /// The elements of all the lists in this cell's column.
    pub fn elements(self) -> &'a Canonical {
        if let Values::List { elements, .. } = &self.column.values { elements } else { self.column }
    }

    /// The value as its side holds it, before any option, or `None` for NULL.
    pub fn text(self, node: &Node, side: Side, zone: &Zone) -> Option<String> {
        if self.is_null() { None } else { value_text(&self.column.source, self.row, &node.types[side], zone) }
    }
}
