//! Compares two values field by field, and tells an [`Observer`] what differs.

use std::iter::Peekable;

use super::Cell;
use super::order::{elements, key_order, leaf_order, value_order};
use crate::diff::align::{List, Node, Pairing, Shape};
use crate::diff::{Left, Right, SIDES, Side};
use crate::report::ChangeKind;
use crate::time::Zone;

/// Values left over on each side are tried against each other up to this many, which keeps pairing linear.
const SECOND_CHANCE_LIMIT: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Equal,
    Tolerated,
    Different,
}

/// A difference at one field. A side is `None` where its list has no such element.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub node: &'a Node,
    pub cells: [Option<Cell<'a>>; 2],
    pub outcome: Outcome,
    pub trail: Option<&'a Trail<'a>>,
}

impl Change<'_> {
    pub fn kind(&self) -> ChangeKind {
        match self.cells {
            [None, _] => ChangeKind::Added,
            [_, None] => ChangeKind::Removed,
            _ => ChangeKind::Changed,
        }
    }

    pub fn texts(&self, zone: &Zone) -> [Option<String>; 2] {
        SIDES.map(|side| self.cells[side]?.text(self.node, side, zone))
    }
}

/// The list elements that enclose a value, innermost first.
pub struct Trail<'a> {
    pub list: &'a List,
    pub elements: [Option<Cell<'a>>; 2],
    /// The position in its list of the left element, or else of the right one.
    pub position: usize,
    pub outer: Option<&'a Trail<'a>>,
}

pub trait Observer {
    /// Whether the walk may stop at the first difference.
    const ONLY_VERDICT: bool = false;

    fn change(&mut self, _change: Change) {}

    /// Called for each element of a keyed array, paired or not.
    fn element(&mut self, _level: usize, _trail: &Trail, _outcome: Outcome) {}

    /// Called for two lists that differ and are not NULL.
    fn changed_list(&mut self, _node: &Node, _list: &List, _cells: [Cell; 2]) {}
}

struct Verdict;

impl Observer for Verdict {
    const ONLY_VERDICT: bool = true;
}

/// Whether two values are equal, or within their tolerances.
pub fn matches(node: &Node, left: Cell, right: Cell) -> bool {
    walk(node, [left, right], None, &mut Verdict) != Outcome::Different
}

#[inline]
pub fn walk<O: Observer>(node: &Node, cells: [Cell; 2], trail: Option<&Trail>, observer: &mut O) -> Outcome {
    let [left, right] = cells;
    let outcome = match (&node.shape, left.is_null(), right.is_null()) {
        (_, true, true) => return Outcome::Equal,
        (Shape::Leaf { .. }, false, false) if leaf_order(left, right).is_eq() => return Outcome::Equal,
        (Shape::Leaf { domain, tolerance: Some(tolerance) }, false, false)
            if tolerance.accepts(left.integer(), right.integer(), *domain) =>
        {
            Outcome::Tolerated
        }
        (Shape::Leaf { .. }, ..) => Outcome::Different,
        (_, false, false) => return walk_inside(node, cells, trail, observer),
        _ => {
            SIDES.iter().for_each(|&side| walk_one_sided(node, side, cells[side], trail, observer));
            Outcome::Different
        }
    };
    observer.change(Change { node, cells: cells.map(Some), outcome, trail });
    outcome
}

fn walk_inside<O: Observer>(node: &Node, cells: [Cell; 2], trail: Option<&Trail>, observer: &mut O) -> Outcome {
    let [left, right] = cells;
    let mut worst = Outcome::Equal;
    let Shape::List(list) = &node.shape else {
        for (member, (a, b)) in node.members().iter().zip(left.column.members().iter().zip(right.column.members())) {
            worst = worst.max(walk(&member.node, [a.at(left.row), b.at(right.row)], trail, observer));
            if O::ONLY_VERDICT && worst == Outcome::Different {
                break;
            }
        }
        return worst;
    };
    pair_elements(list, cells, &mut |elements| {
        if !O::ONLY_VERDICT || worst != Outcome::Different {
            worst = worst.max(walk_element(list, cells, elements, trail, observer));
        }
    });
    if worst == Outcome::Different {
        observer.changed_list(node, list, cells);
    }
    worst
}

fn walk_element(
    list: &List,
    lists: [Cell; 2],
    elements: [Option<Cell>; 2],
    outer: Option<&Trail>,
    observer: &mut impl Observer,
) -> Outcome {
    let side = if elements[Left].is_some() { Left } else { Right };
    let Some(first) = elements[side] else { return Outcome::Equal };
    let trail = Trail { list, elements, position: first.row - lists[side].span().start, outer };
    let outcome = if let [Some(left), Some(right)] = elements {
        walk(&list.element, [left, right], Some(&trail), observer)
    } else {
        // A map's entry is told by its value, or by its key if the values are ignored.
        let route = if list.is_map() { &[list.element.members().len() - 1][..] } else { &[] };
        let cells = side.only(first.follow(route));
        observer.change(Change {
            node: list.element.follow(route),
            cells,
            outcome: Outcome::Different,
            trail: Some(&trail),
        });
        walk_one_sided(&list.element, side, first, Some(&trail), observer);
        Outcome::Different
    };
    if let Some(level) = list.level() {
        observer.element(level, &trail, outcome);
    }
    outcome
}

/// Tells the observer of the keyed elements inside a value that has no partner.
pub fn walk_one_sided(node: &Node, side: Side, cell: Cell, outer: Option<&Trail>, observer: &mut impl Observer) {
    if !node.has_levels {
        return;
    }
    let Shape::List(list) = &node.shape else {
        for (member, column) in node.members().iter().zip(cell.column.members()) {
            walk_one_sided(&member.node, side, column.at(cell.row), outer, observer);
        }
        return;
    };
    for (position, element) in elements(list, cell, true).enumerate() {
        let trail = Trail { list, elements: side.only(element), position, outer };
        walk_one_sided(&list.element, side, element, Some(&trail), observer);
        if let Some(level) = list.level() {
            observer.element(level, &trail, Outcome::Different);
        }
    }
}

type Emit<'a, 'b> = &'b mut dyn FnMut([Option<Cell<'a>>; 2]);

fn pair_elements<'a>(list: &List, lists: [Cell<'a>; 2], emit: Emit<'a, '_>) {
    let by_position = list.pairing == Pairing::Position;
    let [mut left, mut right] = lists.map(|cell| elements(list, cell, by_position).peekable());
    if by_position {
        return zip_longest(left, right, emit);
    }
    let mut rest = [Vec::new(), Vec::new()];
    while let Some(key) =
        [left.peek(), right.peek()].into_iter().flatten().copied().min_by(|a, b| key_order(list, *a, *b))
    {
        // A key that each side has once pairs untried. Trying first would double the work at each level of nesting.
        let has_it_once = |side: &Peekable<_>| {
            let mut has_key = Clone::clone(side).map(|cell| key_order(list, cell, key).is_eq());
            has_key.next() == Some(true) && has_key.next() != Some(true)
        };
        if has_it_once(&left) && has_it_once(&right) {
            emit([left.next(), right.next()]);
            continue;
        }
        let head =
            |side: &mut Peekable<_>| side.peek().copied().filter(|cell: &Cell| key_order(list, *cell, key).is_eq());
        loop {
            let behind = match (head(&mut left), head(&mut right)) {
                (None, None) => break,
                (Some(a), Some(b)) if matches(&list.element, a, b) => {
                    emit([left.next(), right.next()]);
                    continue;
                }
                (Some(a), Some(b)) if value_order(&list.element, a, b).is_gt() => Right,
                (Some(_), _) => Left,
                (None, _) => Right,
            };
            rest[behind].extend(if behind == Left { left.next() } else { right.next() });
        }
        let [left_rest, right_rest] = &mut rest;
        if list.element.tolerant {
            let is_match = |a: &Cell, b: &Cell| matches(&list.element, *a, *b);
            pair_again(left_rest, right_rest, is_match).into_iter().for_each(|pair| emit(pair.map(Some)));
        }
        zip_longest(left_rest.drain(..), right_rest.drain(..), emit);
    }
}

fn zip_longest<'a>(
    mut left: impl Iterator<Item = Cell<'a>>,
    mut right: impl Iterator<Item = Cell<'a>>,
    emit: Emit<'a, '_>,
) {
    while let pair @ ([Some(_), _] | [_, Some(_)]) = [left.next(), right.next()] {
        emit(pair);
    }
}

/// Takes out the pairs that match although the value order kept them apart, as it can with several tolerant fields.
pub fn pair_again<T>(left: &mut Vec<T>, right: &mut Vec<T>, is_match: impl Fn(&T, &T) -> bool) -> Vec<[T; 2]> {
    let mut pairs = Vec::new();
    if left.len().max(right.len()) <= SECOND_CHANCE_LIMIT {
        for value in std::mem::take(left) {
            match right.iter().position(|candidate| is_match(&value, candidate)) {
                Some(position) => pairs.push([value, right.remove(position)]),
                None => left.push(value),
            }
        }
    }
    pairs
}
