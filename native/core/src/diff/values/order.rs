//! The order of values: NULL first, then field by field, as Spark sorts.

use std::cmp::Ordering;

use super::{Cell, Values};
use crate::diff::align::{List, Node, Pairing, Shape};

/// The order in which rows that share a key, or the elements of unordered lists, pair up.
///
/// Fields without a tolerance decide first, so that a small difference does not carry a row past its partner.
pub fn value_order(node: &Node, a: Cell, b: Cell) -> Ordering {
    let exact_fields = if node.tolerant { compare(node, a, b, true) } else { Ordering::Equal };
    exact_fields.then_with(|| compare(node, a, b, false))
}

pub(super) fn key_order(list: &List, a: Cell, b: Cell) -> Ordering {
    first_difference(
        list.key().iter().map(|route| compare(list.element.follow(route), a.follow(route), b.follow(route), false)),
    )
}

fn first_difference(mut orders: impl Iterator<Item = Ordering>) -> Ordering {
    orders.find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
}

/// The order of two leaves that are not NULL.
#[inline]
pub(super) fn leaf_order(a: Cell, b: Cell) -> Ordering {
    match (&a.column.values, &b.column.values) {
        (Values::Narrow(left), Values::Narrow(right)) => left[a.row].cmp(&right[b.row]),
        (Values::Wide(left), Values::Wide(right)) => left[a.row].cmp(&right[b.row]),
        _ => a.bytes().cmp(b.bytes()),
    }
}

fn compare(node: &Node, a: Cell, b: Cell, skip_tolerant: bool) -> Ordering {
    if skip_tolerant && node.is_tolerant_leaf() {
        return Ordering::Equal;
    }
    if a.is_null() || b.is_null() {
        return b.is_null().cmp(&a.is_null());
    }
    match &node.shape {
        Shape::Leaf { .. } => leaf_order(a, b),
        Shape::Struct(members) => {
            let columns = a.column.members().iter().zip(b.column.members());
            first_difference(
                members
                    .iter()
                    .zip(columns)
                    .map(|(m, (x, y))| compare(&m.node, x.at(a.row), y.at(b.row), skip_tolerant)),
            )
        }
        Shape::List(list) => {
            let by_position = list.pairing == Pairing::Position;
            let pairs = elements(list, a, by_position).zip(elements(list, b, by_position));
            first_difference(pairs.map(|(x, y)| compare(&list.element, x, y, skip_tolerant)))
                .then(a.span().len().cmp(&b.span().len()))
        }
    }
}

/// A list's elements, as stored or sorted by key and value.
pub(super) fn elements<'a>(
    list: &List,
    cell: Cell<'a>,
    as_stored: bool,
) -> impl Iterator<Item = Cell<'a>> + Clone + use<'a> {
    let sorted = match &cell.column.values {
        Values::List { offsets, elements, sorted } if !as_stored => Some(sorted.get_or_init(|| {
            let mut positions: Vec<u32> = (0..elements.len() as u32).collect();
            for ends in offsets.windows(2) {
                positions[ends[0] as usize..ends[1] as usize].sort_by(|a, b| {
                    let (a, b) = (elements.at(*a as usize), elements.at(*b as usize));
                    key_order(list, a, b).then_with(|| value_order(&list.element, a, b))
                });
            }
            positions
        })),
        _ => None,
    };
    cell.span().map(move |position| cell.elements().at(sorted.map_or(position, |sorted| sorted[position] as usize)))
}

/// Whether two lists hold the same elements, however they are ordered.
pub fn same_in_any_order(list: &List, a: Cell, b: Cell) -> bool {
    let mut pairs = elements(list, a, false).zip(elements(list, b, false));
    a.span().len() == b.span().len() && pairs.all(|(x, y)| compare(&list.element, x, y, false).is_eq())
}
