//! Spark's order: NULL first, NaN last, and -0.0 equal to 0.0.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array, make_comparator};
use arrow::compute::{SortOptions, take};
use arrow::datatypes::{DataType, Float32Type, Float64Type};

use super::Outcome;
use super::lists::{spanning, spans, with_elements};
use super::scope::Scope;
use crate::arrays::{float_at, unpack};
use crate::schema::struct_of;

/// Values whose order in Arrow, which tells all of a float's bits apart, is their order in Spark.
pub fn comparable(values: &ArrayRef) -> Outcome<ArrayRef> {
    Ok(match values.data_type() {
        // Adding zero turns -0.0 into 0.0.
        DataType::Float32 => {
            let floats = values.as_primitive::<Float32Type>();
            Arc::new(floats.unary::<_, Float32Type>(|x| if x.is_nan() { f32::NAN.abs() } else { x + 0.0 }))
        }
        DataType::Float64 => {
            let floats = values.as_primitive::<Float64Type>();
            Arc::new(floats.unary::<_, Float64Type>(|x| if x.is_nan() { f64::NAN.abs() } else { x + 0.0 }))
        }
        DataType::Dictionary(_, entry) if entry.is_floating() => comparable(&unpack(values)?)?,
        DataType::Struct(_) => {
            let members = values.as_struct().columns().iter().map(comparable).collect::<Outcome<_>>()?;
            struct_of(members, values.nulls().cloned(), values.len())?
        }
        DataType::List(_) => with_elements(values.as_list(), comparable(values.as_list::<i32>().values())?)?,
        _ => values.clone(),
    })
}

/// Stable, as Spark's is.
pub fn sort_elements(lists: &ArrayRef, ascending: bool, scope: &Scope) -> Outcome<ArrayRef> {
    let lists = spanning(lists)?;
    let keys = comparable(lists.values())?;
    let compare = make_comparator(&keys, &keys, SortOptions { descending: false, nulls_first: true })?;
    let mut order: Vec<u32> = (0..keys.len() as u32).collect();
    for span in spans(&lists) {
        let (first, second) = if ascending { (0, 1) } else { (1, 0) };
        order[span].sort_by(|a, b| compare(*[a, b][first] as usize, *[a, b][second] as usize));
    }
    let is_sorted = order.is_sorted();
    let sorted =
        if is_sorted { lists.values().clone() } else { take(lists.values(), &UInt32Array::from(order), None)? };
    if keys.data_type().is_floating() {
        // Whether Spark keeps the two zeros as they were, or puts -0.0 first, depends on its code path.
        let floats = unpack(&sorted)?;
        let is_mixed = |at: usize| {
            let (earlier, later) = (float_at(&floats, at - 1), float_at(&floats, at));
            earlier == later && earlier.to_bits() != later.to_bits() && floats.is_valid(at - 1) && floats.is_valid(at)
        };
        let mixed = spans(&lists).enumerate().filter(|(_, span)| span.clone().skip(1).any(is_mixed));
        scope.decline_at(mixed.map(|(list, _)| list), lists.nulls())?;
    }
    with_elements(&lists, sorted)
}
