//! What a differing row has to say about each field, told the same way to the sample and to the exact count.

use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::diff::align::{Comparison, List, Node, Pairing, Route};
use crate::diff::parts::Rows;
use crate::diff::values::{Cell, Change, Observer, Outcome, Trail, Values, same_in_any_order};
use crate::diff::{Left, Right, SIDES, Side};
use crate::time::Zone;

/// Values are cut to this many characters in reports.
const MAX_TEXT_CHARS: usize = 200;

pub enum Event<'a> {
    Change(Change<'a>),
    /// A field of a row or keyed element that one side alone has.
    OneSided {
        side: Side,
        node: &'a Node,
        cell: Cell<'a>,
    },
    /// Two arrays that differ where order matters.
    ChangedArray {
        node: &'a Node,
        only_in_order: bool,
    },
}

/// Which of a field's lists of frequent values an event belongs in.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Listing {
    Changes,
    OnlyIn(Side),
}

impl Event<'_> {
    pub fn listing(&self) -> Option<(usize, Listing)> {
        match self {
            Self::Change(change) => Some((change.node.id, Listing::Changes)),
            Self::OneSided { side, node, .. } => Some((node.id, Listing::OnlyIn(*side))),
            Self::ChangedArray { .. } => None,
        }
    }

    /// The event as a change, which for a one-sided field has one cell.
    pub fn as_change(&self) -> Option<Change<'_>> {
        match *self {
            Self::Change(change) => Some(change),
            Self::OneSided { side, node, cell } => {
                Some(Change { node, cells: side.only(cell), outcome: Outcome::Different, trail: None })
            }
            Self::ChangedArray { .. } => None,
        }
    }
}

/// A hash that equal changes share, and that is cheaper to make than their text.
///
/// All of a masked field's values count as one, so that not even their frequencies show.
pub fn identity(change: &Change, is_masked: bool, zone: &Zone) -> u64 {
    if is_masked {
        return 0;
    }
    SIDES.into_iter().fold(0, |seed, side| match change.cells[side] {
        None => XxHash3_64::oneshot_with_seed(!seed, b"absent"),
        Some(cell) if cell.is_null() => XxHash3_64::oneshot_with_seed(!seed, b"null"),
        Some(cell) => match &cell.column.values {
            Values::Narrow(_) | Values::Wide(_) => XxHash3_64::oneshot_with_seed(seed, &cell.integer().to_le_bytes()),
            Values::Bytes { .. } => XxHash3_64::oneshot_with_seed(seed, cell.bytes()),
            _ => XxHash3_64::oneshot_with_seed(seed, cell.text(change.node, side, zone).unwrap_or_default().as_bytes()),
        },
    })
}

/// Cuts long texts to a window that shows where they first differ.
pub fn shorten(texts: [Option<String>; 2]) -> [Option<String>; 2] {
    let common = match &texts {
        [Some(left), Some(right)] if left != right => {
            left.chars().zip(right.chars()).take_while(|(a, b)| a == b).count()
        }
        _ => 0,
    };
    let skipped = if common > MAX_TEXT_CHARS * 3 / 4 { common - MAX_TEXT_CHARS / 4 } else { 0 };
    let is_long = texts.iter().flatten().any(|text| text.chars().nth(MAX_TEXT_CHARS).is_some());
    texts.map(|text| {
        let text = text?;
        let mut chars = text.chars().skip(skipped);
        let window: String = chars.by_ref().take(MAX_TEXT_CHARS).collect();
        let ellipsis = |is_cut| if is_cut { "…" } else { "" };
        Some(if is_long {
            format!("{}{window}{}", ellipsis(skipped > 0), ellipsis(chars.next().is_some()))
        } else {
            text.clone()
        })
    })
}

pub struct Narrator<'a> {
    comparison: &'a Comparison,
    /// By level, the fields that its rows or elements hold themselves.
    fields: Vec<Vec<(Route, &'a Node)>>,
}

struct Teller<'a, F> {
    narrator: &'a Narrator<'a>,
    listen: F,
}

impl<'a> Narrator<'a> {
    pub fn new(comparison: &'a Comparison) -> Self {
        let own_fields =
            |element: &'a Node| element.struct_leaves().into_iter().filter(|(_, node)| !node.has_levels).collect();
        Self { comparison, fields: comparison.level_nodes().into_iter().map(own_fields).collect() }
    }

    pub fn field_count(&self) -> usize {
        self.fields.iter().map(Vec::len).sum()
    }

    pub fn tell(&self, rows: &Rows, row: usize, listen: impl FnMut(Event)) {
        let mut teller = Teller { narrator: self, listen };
        teller.tell_if_one_sided(0, rows.at(row));
        rows.walk(self.comparison, row, &mut teller);
    }
}

impl<F: FnMut(Event)> Teller<'_, F> {
    fn tell_if_one_sided(&mut self, level: usize, cells: [Option<Cell>; 2]) {
        let ([Some(cell), None] | [None, Some(cell)]) = cells else { return };
        let side = if cells[Left].is_some() { Left } else { Right };
        for (route, node) in &self.narrator.fields[level] {
            (self.listen)(Event::OneSided { side, node, cell: cell.follow(route) });
        }
    }
}

impl<F: FnMut(Event)> Observer for Teller<'_, F> {
    fn change(&mut self, change: Change) {
        if change.outcome == Outcome::Different {
            (self.listen)(Event::Change(change));
        }
    }

    fn element(&mut self, level: usize, trail: &Trail, _: Outcome) {
        self.tell_if_one_sided(level, trail.elements);
    }

    fn changed_list(&mut self, node: &Node, list: &List, [left, right]: [Cell; 2]) {
        if list.pairing == Pairing::Position {
            (self.listen)(Event::ChangedArray { node, only_in_order: same_in_any_order(list, left, right) });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_texts_keep_their_difference_in_view() {
        let [left, right] = shorten(["x", "y"].map(|end| Some("é".repeat(1000) + end))).map(Option::unwrap);
        assert!(left.starts_with('…') && left.ends_with("éx") && right.ends_with("éy"));
        assert_eq!(shorten([Some("short".into()), None]), [Some("short".into()), None]);
    }
}
