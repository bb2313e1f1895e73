//! Converts between the physical types and the Arrow types that Spark gives to, and takes from, a Python worker.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Int32Array, Int64Array, RecordBatch, make_array};
use arrow::compute::cast;
use arrow::datatypes::{
    DataType as Arrow, Decimal128Type, Int32Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType,
};

use crate::Result;
use crate::arrays::integer_at;
use crate::schema::{DataType, Schema, batch_of, list_of, struct_of};

const NANOS_PER_MICRO: i64 = 1000;

pub fn to_physical(batch: &RecordBatch) -> Result<RecordBatch> {
    batch_of(batch.columns().iter().map(physical).collect::<Result<_>>()?, batch.num_rows())
}

/// Output carries no schema, so only the types whose buffers differ need converting.
pub fn from_physical(batch: &RecordBatch, schema: &Schema) -> Result<RecordBatch> {
    let columns = batch.columns().iter().zip(&schema.fields).map(|(column, field)| portable(column, &field.data_type));
    batch_of(columns.collect::<Result<_>>()?, batch.num_rows())
}

fn reinterpret(array: &ArrayRef, data_type: Arrow) -> Result<ArrayRef> {
    Ok(make_array(array.to_data().into_builder().data_type(data_type).build()?))
}

fn physical(array: &ArrayRef) -> Result<ArrayRef> {
    let nulls = array.nulls().cloned();
    match array.data_type() {
        Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::LargeBinary => Ok(cast(array, &Arrow::Binary)?),
        Arrow::Decimal128(precision, _) => {
            let unscaled = array.as_primitive::<Decimal128Type>();
            Ok(match (DataType::Decimal { precision: *precision, scale: 0 }).physical() {
                Arrow::Int32 => Arc::new(unscaled.unary::<_, Int32Type>(|value| value as i32)),
                Arrow::Int64 => Arc::new(unscaled.unary::<_, Int64Type>(|value| value as i64)),
                wide => Arc::new(unscaled.clone().with_data_type(wide)),
            })
        }
        Arrow::Interval(arrow::datatypes::IntervalUnit::MonthDayNano) => {
            let intervals = array.as_primitive::<IntervalMonthDayNanoType>().values();
            let months = Int32Array::from_iter_values(intervals.iter().map(|interval| interval.months));
            let days = Int32Array::from_iter_values(intervals.iter().map(|interval| interval.days));
            let micros = Int64Array::from_iter_values(intervals.iter().map(|i| i.nanoseconds / NANOS_PER_MICRO));
            struct_of(vec![Arc::new(months), Arc::new(days), Arc::new(micros)], nulls, array.len())
        }
        Arrow::Date32 | Arrow::Interval(_) => reinterpret(array, Arrow::Int32),
        Arrow::Timestamp(..) | Arrow::Duration(_) | Arrow::Time64(_) => reinterpret(array, Arrow::Int64),
        Arrow::Struct(_) => {
            struct_of(array.as_struct().columns().iter().map(physical).collect::<Result<_>>()?, nulls, array.len())
        }
        Arrow::List(_) => {
            let list = array.as_list::<i32>();
            list_of(list.offsets().clone(), physical(list.values())?, nulls)
        }
        Arrow::Map(..) => {
            let map = array.as_map();
            list_of(map.offsets().clone(), physical(&(Arc::new(map.entries().clone()) as ArrayRef))?, nulls)
        }
        _ => Ok(array.clone()),
    }
}

fn portable(array: &ArrayRef, data_type: &DataType) -> Result<ArrayRef> {
    let nulls = array.nulls().cloned();
    let list = |element: &DataType, nulls| {
        let list = array.as_list::<i32>();
        list_of(list.offsets().clone(), portable(list.values(), element)?, nulls)
    };
    match data_type {
        DataType::Decimal { .. } => {
            let unscaled = (0..array.len()).map(|row| integer_at(array, row)).collect();
            Ok(Arc::new(arrow::array::Decimal128Array::new(unscaled, nulls)))
        }
        DataType::CalendarInterval => {
            let part = |member, row| integer_at(array.as_struct().column(member), row) as i64;
            let interval = |row| {
                let nanoseconds = part(2, row).saturating_mul(NANOS_PER_MICRO);
                IntervalMonthDayNano::new(part(0, row) as i32, part(1, row) as i32, nanoseconds)
            };
            Ok(Arc::new(arrow::array::IntervalMonthDayNanoArray::new((0..array.len()).map(interval).collect(), nulls)))
        }
        DataType::Struct(members) => {
            let columns = array.as_struct().columns().iter().zip(members);
            let columns = columns.map(|(column, member)| portable(column, &member.data_type));
            struct_of(columns.collect::<Result<_>>()?, nulls, array.len())
        }
        DataType::Array(element) => list(&element.data_type, nulls),
        DataType::Map(entry) => list(&DataType::Struct(entry.to_vec()), nulls),
        _ => Ok(array.clone()),
    }
}
