//! Pairs two sorted streams of rows.
//!
//! Within a key, both sides are walked in value order. Rows that match pair at once, and the others are set aside. At
//! the end of the key those pair one to one, and the surplus is one-sided:
//!
//! ```text
//! left  a b c d      a = a, c = c      matched on the way
//! right a c e        b ~ e             changed
//!                    d                 only in left
//! ```

use std::sync::Arc;

use super::chunk::{Chunk, Chunks, Cursor, Scope, Selection};
use super::sorter::read_back;
use crate::Result;
use crate::diff::align::Comparison;
use crate::diff::values::{matches, pair_again};
use crate::diff::{Left, Right, SIDES, Side, both};
use crate::stage::SpillFile;

pub type Row<'a> = (&'a Arc<Chunk>, usize);

pub trait Sink {
    fn pair(&mut self, rows: [Row; 2]) -> Result<()>;
    fn one_sided(&mut self, side: Side, row: Row) -> Result<()>;
}

/// One side's rows of the current key that found no match. A hot key's go to disk.
struct SetAside {
    scope: Scope,
    rows: Vec<(Arc<Chunk>, usize)>,
    chunks_pinned: usize,
    spilled: Option<SpillFile>,
}

impl SetAside {
    const MAX_CHUNKS_PINNED: usize = 4;

    fn is_empty(&self) -> bool {
        self.rows.is_empty() && self.spilled.is_none()
    }

    fn push(&mut self, (chunk, row): Row) -> Result<()> {
        if self.rows.last().is_none_or(|(last, _)| !Arc::ptr_eq(last, chunk)) {
            if self.rows.is_empty() {
                self.chunks_pinned = 0;
            } else if self.chunks_pinned == Self::MAX_CHUNKS_PINNED {
                self.spill()?;
            }
            self.chunks_pinned += 1;
        }
        self.rows.push((chunk.clone(), row));
        Ok(())
    }

    fn spill(&mut self) -> Result<()> {
        let mut selection = Selection::default();
        self.rows.drain(..).for_each(|(chunk, row)| selection.push(&chunk, row));
        self.chunks_pinned = 0;
        if selection.is_empty() {
            return Ok(());
        }
        match &mut self.spilled {
            Some(file) => file.write_batch(&selection.take()?),
            unopened => unopened.insert(SpillFile::new(&self.scope.context)?).write_batch(&selection.take()?),
        }
    }

    fn read_from_disk(&mut self) -> Result<Cursor> {
        self.spill()?;
        let nothing = || Box::new(std::iter::empty()) as Chunks;
        Cursor::new(self.spilled.take().map_or_else(nothing, |file| read_back(file, &self.scope)))
    }
}

pub struct Pairer {
    comparison: Arc<Comparison>,
    cursors: [Cursor; 2],
    /// The key whose rows are being walked, unless the last one was simple.
    open_key: Option<u128>,
    set_aside: [SetAside; 2],
    /// A hot key's rows, on their way back from disk.
    draining: Option<[Cursor; 2]>,
}

impl Pairer {
    pub fn new(scopes: [Scope; 2], cursors: [Cursor; 2]) -> Self {
        let comparison = scopes[Left].comparison.clone();
        let set_aside = scopes.map(|scope| SetAside { scope, rows: Vec::new(), chunks_pinned: 0, spilled: None });
        Self { comparison, cursors, open_key: None, set_aside, draining: None }
    }

    /// Places about one row of each side, and says whether any are left.
    #[inline]
    pub fn step(&mut self, sink: &mut impl Sink) -> Result<bool> {
        if let Some(cursors) = &mut self.draining {
            match cursors.each_ref().map(Cursor::head) {
                [None, None] => self.draining = None,
                heads => {
                    settle(&self.comparison, heads, sink)?;
                    cursors.iter_mut().try_for_each(Cursor::advance)?;
                }
            }
            return Ok(true);
        }
        let keys = self.cursors.each_ref().map(Cursor::key);
        let Some(key) = self.open_key.or_else(|| keys.into_iter().flatten().min()) else { return Ok(false) };
        let heads = SIDES.map(|side| self.cursors[side].head().filter(|_| keys[side] == Some(key)));
        let is_unique =
            self.open_key.is_none() && !self.comparison.key.is_empty() && self.cursors.iter().all(Cursor::ends_its_key);
        let (side, row) = match heads {
            [None, None] => return self.close_key(sink).map(|()| true),
            [Some(left), Some(right)] if is_unique || is_match(&self.comparison, left, right) => {
                sink.pair([left, right])?;
                self.open_key = (!is_unique).then_some(key);
                return self.cursors.iter_mut().try_for_each(Cursor::advance).map(|()| true);
            }
            [Some(left), Some(right)] if left.0.order(left.1, right.0, right.1).is_gt() => (Right, right),
            [Some(left), _] => (Left, left),
            [None, Some(right)] => (Right, right),
        };
        if heads[side.other()].is_none() && self.set_aside[side.other()].is_empty() {
            sink.one_sided(side, row)?;
        } else {
            self.set_aside[side].push(row)?;
        }
        self.open_key = Some(key);
        self.cursors[side].advance().map(|()| true)
    }

    fn close_key(&mut self, sink: &mut impl Sink) -> Result<()> {
        self.open_key = None;
        if self.set_aside.iter().any(|rows| rows.spilled.is_some()) {
            self.draining = Some(both(|side| self.set_aside[side].read_from_disk())?);
            return Ok(());
        }
        let [left, right] = self.set_aside.each_mut().map(|set_aside| &mut set_aside.rows);
        if self.comparison.root.tolerant {
            for [a, b] in pair_again(left, right, |a, b| is_match(&self.comparison, (&a.0, a.1), (&b.0, b.1))) {
                sink.pair([(&a.0, a.1), (&b.0, b.1)])?;
            }
        }
        for position in 0..left.len().max(right.len()) {
            settle(
                &self.comparison,
                [&*left, &*right].map(|rows| rows.get(position).map(|(chunk, row)| (chunk, *row))),
                sink,
            )?;
        }
        left.clear();
        right.clear();
        Ok(())
    }
}

fn is_match(comparison: &Comparison, left: Row, right: Row) -> bool {
    matches(&comparison.root, left.0.row(left.1), right.0.row(right.1))
}

/// Places rows that were set aside. Without a key there is no reason to call two different rows the same row.
fn settle(comparison: &Comparison, rows: [Option<Row>; 2], sink: &mut impl Sink) -> Result<()> {
    match rows {
        [Some(left), Some(right)] if !comparison.key.is_empty() || is_match(comparison, left, right) => {
            sink.pair([left, right])
        }
        _ => SIDES
            .into_iter()
            .filter_map(|side| Some((side, rows[side]?)))
            .try_for_each(|(side, row)| sink.one_sided(side, row)),
    }
}
