//! Kernels on arrays and maps, which are both lists here. Each works on the elements of all the lists at once.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int32Array, ListArray};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::compute::{filter, interleave};
use arrow::datatypes::DataType;

use super::Outcome;
use super::compile::{Each, Expression};
use super::evaluate::{holds, member};
use super::scope::Scope;
use crate::arrays::{integer_at, unpack};
use crate::schema::{list_of, struct_of};

/// Up to this many keys, comparing each pair beats hashing them.
const FEW_KEYS: usize = 8;

/// The same lists, without any elements before the first or after the last.
pub fn spanning(lists: &ArrayRef) -> Outcome<ListArray> {
    let lists = lists.as_list::<i32>();
    let (first, last) = (lists.offsets()[0] as usize, lists.offsets()[lists.len()] as usize);
    if first == 0 && last == lists.values().len() {
        return Ok(lists.clone());
    }
    let offsets = OffsetBuffer::from_lengths(lists.offsets().lengths());
    Ok(list_of(offsets, lists.values().slice(first, last - first), lists.nulls().cloned())?.as_list().clone())
}

pub fn with_elements(lists: &ListArray, elements: ArrayRef) -> Outcome<ArrayRef> {
    Ok(list_of(lists.offsets().clone(), elements, lists.nulls().cloned())?)
}

/// The positions of each list's elements.
pub fn spans(lists: &ListArray) -> impl Iterator<Item = std::ops::Range<usize>> {
    lists.offsets().windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
}

pub fn member_of_elements(lists: &ArrayRef, position: usize) -> Outcome<ArrayRef> {
    let lists = lists.as_list::<i32>();
    with_elements(lists, member(lists.values(), position)?)
}

/// For each row, a list of its value in each column.
pub fn of_columns(columns: &[ArrayRef], rows: usize) -> Outcome<ArrayRef> {
    let picks: Vec<_> = (0..rows).flat_map(|row| (0..columns.len()).map(move |column| (column, row))).collect();
    let elements = interleave(&columns.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &picks)?;
    Ok(list_of(OffsetBuffer::from_repeated_length(columns.len(), rows), elements, None)?)
}

pub fn size(lists: &ArrayRef, null_is_minus_one: bool) -> ArrayRef {
    let lengths = lists.as_list::<i32>().offsets().lengths().enumerate();
    let sizes = lengths.map(|(list, length)| if lists.is_valid(list) { length as i32 } else { -1 });
    Arc::new(Int32Array::new(sizes.collect(), lists.nulls().filter(|_| !null_is_minus_one).cloned()))
}

/// As in Spark, one NULL among a list's lists makes the result NULL.
pub fn flatten(lists: &ArrayRef) -> Outcome<ArrayRef> {
    let outer = lists.as_list::<i32>();
    let inner = outer.values().as_list::<i32>();
    let offsets = OffsetBuffer::new(outer.offsets().iter().map(|list| inner.offsets()[*list as usize]).collect());
    let whole = |nulls: &NullBuffer| spans(outer).map(|mut span| span.all(|list| nulls.is_valid(list))).collect();
    let whole: Option<NullBuffer> = inner.nulls().map(whole);
    Ok(list_of(offsets, inner.values().clone(), NullBuffer::union(outer.nulls(), whole.as_ref()))?)
}

/// The higher-order functions.
pub fn each(
    kind: Each,
    container: &ArrayRef,
    body: &Expression,
    level: u32,
    wants_index: bool,
    scope: &Scope,
) -> Outcome<ArrayRef> {
    let lists = spanning(container)?;
    let elements = lists.values();
    let mut variables = match kind {
        Each::TransformKeys | Each::TransformValues => elements.as_struct().columns().to_vec(),
        _ if wants_index => {
            let indices = lists.offsets().lengths().flat_map(|length| 0..length as i32);
            vec![elements.clone(), Arc::new(Int32Array::from_iter_values(indices))]
        }
        _ => vec![elements.clone()],
    };
    let inner = scope.of_elements(&lists, level, &variables);
    let result = body.evaluate(&inner)?;
    match kind {
        Each::Transform => return with_elements(&lists, result),
        Each::Filter => return keep(&lists, holds(unpack(&result)?.as_boolean())),
        Each::TransformKeys => {
            let keys = unpack(&result)?;
            inner.decline_at(bad_keys(&lists, &keys).into_iter(), None)?;
            variables[0] = result;
        }
        Each::TransformValues => variables[1] = result,
    }
    with_elements(&lists, struct_of(variables, None, elements.len())?)
}

fn keep(lists: &ListArray, kept: BooleanBuffer) -> Outcome<ArrayRef> {
    if kept.count_set_bits() == kept.len() {
        return Ok(Arc::new(lists.clone()));
    }
    let offsets = OffsetBuffer::from_lengths(spans(lists).map(|span| span.filter(|at| kept.value(*at)).count()));
    Ok(list_of(offsets, filter(lists.values(), &BooleanArray::new(kept, None))?, lists.nulls().cloned())?)
}

/// NULL and repeated keys. What becomes of those depends on Spark's settings.
fn bad_keys(maps: &ListArray, keys: &ArrayRef) -> Vec<usize> {
    fn repeated<K: Eq + std::hash::Hash>(maps: &ListArray, key: impl Fn(usize) -> K) -> Vec<usize> {
        let first_repeat = |mut span: std::ops::Range<usize>| {
            let (start, mut seen) = (span.start, None);
            match span.len() <= FEW_KEYS {
                true => span.find(|at| (start..*at).any(|earlier| key(earlier) == key(*at))),
                false => span.find(|at| !seen.get_or_insert_with(HashSet::new).insert(key(*at))),
            }
        };
        spans(maps).filter_map(first_repeat).collect()
    }
    let mut bad = match keys.data_type() {
        DataType::Null => Vec::new(),
        DataType::Binary => {
            let keys = keys.as_binary::<i32>();
            repeated(maps, |at| keys.value(at))
        }
        DataType::Boolean => repeated(maps, |at| keys.as_boolean().value(at)),
        _ => repeated(maps, |at| integer_at(keys, at)),
    };
    bad.extend(keys.logical_nulls().iter().flat_map(|nulls| (0..keys.len()).filter(|at| nulls.is_null(*at))));
    bad
}
