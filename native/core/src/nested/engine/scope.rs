//! Where an expression is evaluated: on a batch's rows, or on all the elements of some arrays at once.

use arrow::array::{Array, ArrayRef, ListArray, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::take;

use super::{Outcome, Stop};
use crate::arrays::batch_bytes;
use crate::schema::batch_of;

/// The most that copying a value to each of its row's elements may take. Spark shares it, and takes nothing.
const MAX_REPEATED_BYTES: usize = 64 << 20;

/// The rows that Spark would evaluate. Kernels compute all rows, and ask only about those that fail.
///
/// To count a row too many is safe, since Spark then gets the batch.
#[derive(Clone, Copy)]
enum Live<'a> {
    All,
    Where(&'a Live<'a>, &'a BooleanBuffer),
    ElementsOf(&'a Live<'a>, &'a ListArray),
}

impl Live<'_> {
    fn has(&self, row: usize) -> bool {
        match self {
            Self::All => true,
            Self::Where(outer, taken) => taken.value(row) && outer.has(row),
            Self::ElementsOf(outer, lists) => {
                let list = lists.offsets().partition_point(|start| *start as usize <= row) - 1;
                lists.is_valid(list) && outer.has(list)
            }
        }
    }
}

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub rows: usize,
    pub variables: &'a [ArrayRef],
    level: u32,
    live: Live<'a>,
    outer: Option<(&'a Scope<'a>, &'a ListArray)>,
}

impl<'a> Scope<'a> {
    pub fn of_rows(columns: &'a [ArrayRef], rows: usize) -> Self {
        Self { rows, variables: columns, level: 0, live: Live::All, outer: None }
    }

    /// `lists` must span all of their elements.
    pub fn of_elements(&'a self, lists: &'a ListArray, level: u32, variables: &'a [ArrayRef]) -> Self {
        let live = Live::ElementsOf(&self.live, lists);
        Self { rows: lists.values().len(), variables, level, live, outer: Some((self, lists)) }
    }

    pub fn branch(&'a self, taken: &'a BooleanBuffer) -> Self {
        Self { live: Live::Where(&self.live, taken), ..*self }
    }

    /// The scope around this one, if an expression that reads these `levels` is the same for all of a list's elements.
    pub fn outer_for(&self, levels: u64) -> Option<(&'a Scope<'a>, &'a ListArray)> {
        self.outer.filter(|_| levels != 0 && levels >> self.level == 0)
    }

    /// Declines the batch if any of these rows matters. `nulls` marks rows in which there was nothing to compute.
    pub fn decline_at(&self, mut failed: impl Iterator<Item = usize>, nulls: Option<&NullBuffer>) -> Outcome<()> {
        let matters = |row| nulls.is_none_or(|nulls| nulls.is_valid(row)) && self.live.has(row);
        if failed.any(matters) { Err(Stop::Declined) } else { Ok(()) }
    }
}

/// Declines to copy `values` this many times, if they are strings or nested and that would take too much memory.
pub fn check_copies(values: &ArrayRef, copies: usize) -> Outcome<()> {
    let is_small = values.data_type().is_primitive()
        || batch_bytes(&batch_of(vec![values.clone()], values.len())?).saturating_mul(copies) <= MAX_REPEATED_BYTES;
    if is_small { Ok(()) } else { Err(Stop::Declined) }
}

/// Each list's value, once for each of its elements.
pub fn repeat_for_elements(values: &ArrayRef, lists: &ListArray) -> Outcome<ArrayRef> {
    if values.data_type().is_nested() || *values.data_type() == arrow::datatypes::DataType::Binary {
        check_copies(values, lists.offsets().lengths().max().unwrap_or(0))?;
    }
    let mut owners = Vec::with_capacity(lists.values().len());
    for (list, length) in lists.offsets().lengths().enumerate() {
        owners.extend(std::iter::repeat_n(list as u32, length));
    }
    Ok(take(values, &UInt32Array::from(owners), None)?)
}
