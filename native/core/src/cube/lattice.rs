//! Derives every grouping of some cells from a small parent.
//!
//! The groupings are split on one dimension after another, from the one with most values to the one with fewest. Each
//! part is served by the finest grouping in it. So of `a` (50 values), `b` (10) and `c` (2):
//!
//! ```text
//! abc ─┬─ ab
//!      ├─ ac ─── a
//!      └─ bc ─┬─ b
//!             └─ c ─── total
//! ```

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use super::cells::Table;
use super::groupings::Groupings;
use super::index::key_space;

/// Some groupings to derive, which agree on the first `decided` dimensions of the order.
struct Branch {
    ids: Range<usize>,
    decided: usize,
    parent: Arc<Table>,
    parent_id: u64,
    /// What the parent and the tables above it take.
    held_bytes: usize,
}

pub struct Lattice {
    groupings: Groupings,
    radices: Vec<usize>,
    /// The dimensions' bits, from most values to fewest.
    order: Vec<u64>,
    ids: Vec<u64>,
    branches: Vec<Branch>,
    budget_bytes: usize,
}

impl Lattice {
    /// Tables are kept as parents only while they fit `budget_bytes`; past that, children come from a finer ancestor.
    pub fn new(groupings: &Groupings, finest: Table, radices: Vec<usize>, budget_bytes: usize) -> Self {
        let mut dimensions: Vec<_> = (0..groupings.dimensions).collect();
        dimensions.sort_by_key(|dimension| Reverse(radices[*dimension]));
        let order: Vec<_> = dimensions.into_iter().map(|dimension| groupings.bit(dimension)).collect();
        let mut ids = groupings.ids();
        ids.sort_by_cached_key(|id| order.iter().fold(0, |rank, bit| rank << 1 | u64::from(id & bit != 0)));
        let held_bytes = finest.held_bytes();
        let root = Branch { ids: 0..ids.len(), decided: 0, parent: Arc::new(finest), parent_id: 0, held_bytes };
        Self { groupings: groupings.clone(), radices, order, ids, branches: vec![root], budget_bytes }
    }

    /// Makes the branch's parent the finest grouping that it needs, where that pays.
    fn narrow(&self, branch: &mut Branch) {
        let ids = &self.ids[branch.ids.clone()];
        let shared = ids.iter().fold(u64::MAX, |off, id| off & id);
        if shared == branch.parent_id {
            return;
        }
        let is_on = |key: usize| self.groupings.bit(key) & shared == 0;
        let parent = &branch.parent;
        let space = key_space(parent.keys.iter().filter(|key| is_on(**key)).map(|key| self.radices[*key]));
        let share = (space as f64 / parent.len.max(1) as f64).min(1.0);
        // Twice, to leave room for a child of its own.
        let fits = branch.held_bytes + (2.0 * share * parent.held_bytes() as f64) as usize <= self.budget_bytes;
        if ids.len() == 1 || fits && (ids[0] == shared || share <= 0.5) {
            branch.parent = Arc::new(parent.roll_up(is_on, &self.radices));
            branch.parent_id = shared;
            branch.held_bytes = self.held_bytes() + branch.parent.held_bytes();
        }
    }

    fn held_bytes(&self) -> usize {
        self.branches.last().map_or(0, |branch| branch.held_bytes)
    }
}

impl Iterator for Lattice {
    type Item = (u64, Arc<Table>);

    fn next(&mut self) -> Option<Self::Item> {
        let mut branch = self.branches.pop()?;
        loop {
            self.narrow(&mut branch);
            if branch.ids.len() == 1 {
                return Some((branch.parent_id, branch.parent));
            }
            let bit = self.order[branch.decided];
            let middle = branch.ids.start + self.ids[branch.ids.clone()].partition_point(|id| id & bit == 0);
            branch.decided += 1;
            if middle > branch.ids.start && middle < branch.ids.end {
                self.branches.push(Branch { ids: middle..branch.ids.end, parent: branch.parent.clone(), ..branch });
                branch.ids.end = middle;
            }
        }
    }
}
