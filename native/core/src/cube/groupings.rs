//! Which groupings a cube has. A grouping goes by Spark's id: a set bit for each dimension that is switched off, with
//! the first dimension as the most significant.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A grouping id is a non-negative 64-bit integer.
const MAX_DIMENSIONS: usize = 63;

/// All those of 20 dimensions. Each costs a pass over its parent's cells and gives at least one row.
const MAX_GROUPINGS: u128 = 1 << 20;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Groupings {
    pub dimensions: usize,
    /// The ids, if they were chosen one by one.
    chosen: Option<Vec<u64>>,
    /// The most dimensions that are on at once.
    most: usize,
}

impl Groupings {
    /// `sets` lists the positions of the dimensions that are on. A repeated set counts once.
    pub fn new(dimensions: usize, sets: Option<Vec<Vec<usize>>>, max_dimensions: Option<i64>) -> Result<Self> {
        let refuse = |message: String| Err(Error::Argument(message));
        if dimensions > MAX_DIMENSIONS {
            return refuse(format!("There are {dimensions} dimensions, and firesteel's limit is {MAX_DIMENSIONS}"));
        }
        let most = match max_dimensions {
            Some(most @ ..0) => return refuse(format!("max_dimensions is {most}, and cannot be negative")),
            most => most.map_or(dimensions, |most| dimensions.min(most as usize)),
        };
        let mut groupings = Self { dimensions, chosen: None, most };
        groupings.chosen = sets.map(|sets| {
            let id = |set: Vec<usize>| set.into_iter().fold(groupings.total(), |id, on| id & !groupings.bit(on));
            let mut ids: Vec<_> = sets.into_iter().map(id).collect();
            ids.retain(|id| dimensions - id.count_ones() as usize <= most);
            ids.sort_unstable();
            ids.dedup();
            ids
        });
        match groupings.count() {
            0 if max_dimensions.is_some() => refuse(format!("sets has no grouping within max_dimensions={most}")),
            0 => refuse("sets is empty. For the grand total alone, give it one empty list".into()),
            count if count > MAX_GROUPINGS => refuse(format!(
                "These {dimensions} dimensions make {count} groupings, and firesteel's limit is {MAX_GROUPINGS}. \
                 Choose fewer with sets or max_dimensions"
            )),
            _ => Ok(groupings),
        }
    }

    pub fn count(&self) -> u128 {
        let next = |ways: &mut u128, on: usize| {
            let these = *ways;
            *ways = these * (self.dimensions - on) as u128 / (on + 1) as u128;
            Some(these)
        };
        self.chosen.as_ref().map_or_else(|| (0..=self.most).scan(1, next).sum(), |ids| ids.len() as u128)
    }

    /// The bit of a key in an id. Keys past the dimensions are always on, and have none.
    pub fn bit(&self, key: usize) -> u64 {
        if key < self.dimensions { 1 << (self.dimensions - 1 - key) } else { 0 }
    }

    /// The id with every dimension off.
    pub fn total(&self) -> u64 {
        (1 << self.dimensions) - 1
    }

    pub fn has_total(&self) -> bool {
        self.chosen.as_ref().is_none_or(|ids| ids.contains(&self.total()))
    }

    /// The bits of the dimensions that some grouping switches off.
    pub fn ever_off(&self) -> u64 {
        self.chosen.as_ref().map_or(self.total(), |ids| ids.iter().fold(0, |off, id| off | id))
    }

    pub fn ids(&self) -> Vec<u64> {
        self.chosen.clone().unwrap_or_else(|| {
            let mut ids = vec![self.total()];
            for dimension in 0..self.dimensions {
                let has_room = |id: &&u64| self.dimensions - (id.count_ones() as usize) < self.most;
                ids.extend(ids.iter().filter(has_room).map(|id| id & !self.bit(dimension)).collect::<Vec<_>>());
            }
            ids
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_what_it_lists() {
        for (dimensions, most, count) in [(0, None, 1), (5, None, 32), (5, Some(9), 32), (63, Some(2), 2017)] {
            let groupings = Groupings::new(dimensions, None, most).unwrap();
            let ids: std::collections::BTreeSet<_> = groupings.ids().into_iter().collect();
            assert_eq!((groupings.count(), ids.len()), (count as u128, count));
        }
    }
}
