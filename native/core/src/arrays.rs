//! Operations on arrays in their physical types that Arrow has no single kernel for.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryBuilder, BooleanArray, Int64Array, RecordBatch, UInt32Array};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::compute::{interleave, take};
use arrow::datatypes::{DataType, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type};

use crate::Result;
use crate::schema::{batch_of, list_of, struct_of};

/// Decodes the dictionaries in an array, at any depth.
pub fn unpack(array: &ArrayRef) -> Result<ArrayRef> {
    match array.data_type() {
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            Ok(take(dictionary.values(), dictionary.keys(), None)?)
        }
        DataType::Struct(_) => {
            let members = array.as_struct().columns().iter().map(unpack).collect::<Result<_>>()?;
            struct_of(members, array.nulls().cloned(), array.len())
        }
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            list_of(list.offsets().clone(), unpack(list.values())?, list.nulls().cloned())
        }
        _ => Ok(array.clone()),
    }
}

pub fn unpack_batch(batch: &RecordBatch) -> Result<RecordBatch> {
    batch_of(batch.columns().iter().map(unpack).collect::<Result<_>>()?, batch.num_rows())
}

/// The rows of a batch as one struct array.
pub fn rows_of(batch: &RecordBatch) -> Result<ArrayRef> {
    struct_of(batch.columns().to_vec(), None, batch.num_rows())
}

/// A member of nested structs, and the rows in which one of those structs is NULL.
pub fn descend(mut array: ArrayRef, mut nulls: Option<NullBuffer>, route: &[usize]) -> (ArrayRef, Option<NullBuffer>) {
    for position in route {
        // A column that was not read is VOID all the way down.
        let Some(structs) = array.as_struct_opt() else { break };
        nulls = NullBuffer::union(nulls.as_ref(), structs.nulls());
        array = structs.column(*position).clone();
    }
    (array, nulls)
}

/// The values at `rows`, with NULL where there is no row or `hidden` says so.
pub fn take_or_null(
    array: &ArrayRef,
    hidden: Option<&NullBuffer>,
    rows: impl Iterator<Item = Option<usize>>,
) -> Result<ArrayRef> {
    let is_visible = |row: &usize| hidden.is_none_or(|hidden| hidden.is_valid(*row));
    let rows: UInt32Array = rows.map(|row| row.filter(is_visible).map(|row| row as u32)).collect();
    unpack(&take(array, &rows, None)?)
}

pub fn strings<S: AsRef<str>>(texts: impl IntoIterator<Item = Option<S>>) -> ArrayRef {
    let mut builder = BinaryBuilder::new();
    texts.into_iter().for_each(|text| builder.append_option(text.as_ref().map(|text| text.as_ref().as_bytes())));
    Arc::new(builder.finish())
}

pub fn string_lists<S: AsRef<str>>(lists: &[Vec<S>]) -> Result<ArrayRef> {
    list_of(OffsetBuffer::from_lengths(lists.iter().map(Vec::len)), strings(lists.iter().flatten().map(Some)), None)
}

pub fn booleans(values: impl IntoIterator<Item = bool>) -> ArrayRef {
    Arc::new(BooleanArray::new(values.into_iter().collect(), None))
}

pub fn longs(values: impl IntoIterator<Item = i64>) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(values))
}

pub fn take_rows(batch: &RecordBatch, rows: Vec<u32>) -> Result<RecordBatch> {
    let rows = UInt32Array::from(rows);
    let columns = batch.columns().iter().map(|column| take(column, &rows, None)).collect::<Result<_, _>>()?;
    batch_of(columns, rows.len())
}

/// Gathers `(batch, row)` positions from batches of one schema.
pub fn interleave_rows(batches: &[&RecordBatch], rows: &[(usize, usize)]) -> Result<RecordBatch> {
    let gather = |column| interleave(&batches.iter().map(|b| b.column(column).as_ref()).collect::<Vec<_>>(), rows);
    let columns = batches.first().map_or(0, |batch| batch.num_columns());
    batch_of((0..columns).map(gather).collect::<Result<_, _>>()?, rows.len())
}

/// The bytes that a batch's values take once unpacked, or an estimate where it has dictionaries.
///
/// Arrow's own measure counts a whole IPC message again for each array that points into it.
pub fn batch_bytes(batch: &RecordBatch) -> usize {
    batch.columns().iter().map(|column| array_bytes(column)).sum()
}

fn array_bytes(array: &dyn Array) -> usize {
    let rows = array.len();
    let values = match array.data_type() {
        DataType::Binary => {
            let offsets = array.as_binary::<i32>().value_offsets();
            4 * rows + (offsets[rows] - offsets[0]) as usize
        }
        DataType::List(_) => 4 * rows + array_bytes(array.as_list::<i32>().values()),
        DataType::Struct(_) => array.as_struct().columns().iter().map(|member| array_bytes(member)).sum(),
        DataType::Dictionary(..) => {
            let values = array.as_any_dictionary().values();
            rows * array_bytes(values).div_ceil(values.len().max(1))
        }
        other => rows * other.primitive_width().unwrap_or(0),
    };
    values + rows.div_ceil(8)
}

/// The value at `row` of an array of integers of any width, or of unscaled decimals.
pub fn integer_at(array: &dyn Array, row: usize) -> i128 {
    match array.data_type() {
        DataType::Int8 => array.as_primitive::<Int8Type>().value(row).into(),
        DataType::Int16 => array.as_primitive::<Int16Type>().value(row).into(),
        DataType::Int32 => array.as_primitive::<Int32Type>().value(row).into(),
        DataType::Int64 => array.as_primitive::<Int64Type>().value(row).into(),
        _ => array.as_primitive::<arrow::datatypes::Decimal128Type>().value(row),
    }
}

/// The value at `row` of an array of floats of either width.
pub fn float_at(array: &dyn Array, row: usize) -> f64 {
    match array.data_type() {
        DataType::Float32 => array.as_primitive::<Float32Type>().value(row).into(),
        _ => array.as_primitive::<Float64Type>().value(row),
    }
}
