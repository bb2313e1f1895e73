//! Arithmetic, casts and sums, with Java's overflow and Spark's rounding.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ArrowNativeTypeOp, AsArray, Float32Array, Float64Array, PrimitiveArray};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType as Arrow, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type,
};

use super::evaluate::only_where;
use super::lists::spans;
use super::scope::Scope;
use super::{Outcome, strings};
use crate::schema::DataType;

/// Spark computes decimals to this many digits before it rounds them to their type.
const MAX_DIGITS: u32 = 38;

/// Spark rounds a decimal to this many digits when it changes its sign.
const NEGATED_DIGITS: u32 = 34;

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Legacy,
    Ansi,
    Try,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// Calls a function that is generic over the Arrow type of some numbers.
macro_rules! for_type_of {
    ($values:expr, $function:ident($($argument:expr),*)) => {
        match $values.data_type() {
            Arrow::Int8 => $function::<Int8Type>($($argument),*),
            Arrow::Int16 => $function::<Int16Type>($($argument),*),
            Arrow::Int32 => $function::<Int32Type>($($argument),*),
            Arrow::Int64 => $function::<Int64Type>($($argument),*),
            Arrow::Float32 => $function::<Float32Type>($($argument),*),
            Arrow::Float64 => $function::<Float64Type>($($argument),*),
            _ => $function::<Decimal128Type>($($argument),*),
        }
    };
}

pub fn is_number(data_type: &DataType) -> bool {
    data_type.is_float() || data_type.decimal_shape().is_some()
}

/// The results, with a default for those that are missing, and the rows of those.
fn attempt<T: Default>(results: impl Iterator<Item = Option<T>>) -> (Vec<T>, Vec<usize>) {
    let mut failed = Vec::new();
    let mut fail = |row| {
        failed.push(row);
        T::default()
    };
    let values = results.enumerate().map(|(row, result)| result.unwrap_or_else(|| fail(row))).collect();
    (values, failed)
}

pub fn arithmetic(
    operator: Operator,
    mode: Mode,
    left: &ArrayRef,
    right: &ArrayRef,
    scope: &Scope,
) -> Outcome<ArrayRef> {
    fn typed<T: ArrowPrimitiveType>(operator: Operator, mode: Mode, sides: [&ArrayRef; 2]) -> (ArrayRef, Vec<usize>) {
        let [left, right] = sides.map(|side| side.as_primitive::<T>());
        let pairs = left.values().iter().copied().zip(right.values().iter().copied());
        let (values, failed) = match (operator, mode) {
            (Operator::Add, Mode::Legacy) => attempt(pairs.map(|(a, b)| Some(a.add_wrapping(b)))),
            (Operator::Subtract, Mode::Legacy) => attempt(pairs.map(|(a, b)| Some(a.sub_wrapping(b)))),
            (Operator::Multiply, Mode::Legacy) => attempt(pairs.map(|(a, b)| Some(a.mul_wrapping(b)))),
            (Operator::Add, _) => attempt(pairs.map(|(a, b)| a.add_checked(b).ok())),
            (Operator::Subtract, _) => attempt(pairs.map(|(a, b)| a.sub_checked(b).ok())),
            (Operator::Multiply, _) => attempt(pairs.map(|(a, b)| a.mul_checked(b).ok())),
            (Operator::Divide, _) => attempt(pairs.map(|(a, b)| (!b.is_zero()).then(|| a.div_wrapping(b)))),
            (Operator::Remainder, _) => attempt(pairs.map(|(a, b)| (!b.is_zero()).then(|| a.mod_wrapping(b)))),
        };
        (Arc::new(PrimitiveArray::<T>::new(values.into(), NullBuffer::union(left.nulls(), right.nulls()))), failed)
    }
    let (values, failed) = for_type_of!(left, typed(operator, mode, [left, right]));
    if mode == Mode::Ansi || failed.is_empty() {
        return scope.decline_at(failed.into_iter(), values.nulls()).map(|()| values);
    }
    let mut succeeded = vec![true; values.len()];
    failed.into_iter().for_each(|row| succeeded[row] = false);
    only_where(&values, &succeeded.into())
}

/// Minus, or the absolute value if `only_negatives` change their sign.
pub fn negate(values: &ArrayRef, only_negatives: bool, mode: Mode, scope: &Scope) -> Outcome<ArrayRef> {
    fn typed<T: ArrowPrimitiveType>(values: &ArrayRef, only_negatives: bool, mode: Mode) -> (ArrayRef, Vec<usize>) {
        let negate = |x: &T::Native| match mode {
            // In Arrow's order, -0.0 is less than zero.
            _ if only_negatives && !x.is_lt(T::Native::ZERO) => Some(*x),
            Mode::Legacy => Some(x.neg_wrapping()),
            _ => x.neg_checked().ok(),
        };
        let (negated, failed) = attempt(values.as_primitive::<T>().values().iter().map(negate));
        let negated = PrimitiveArray::<T>::new(negated.into(), values.nulls().cloned());
        (Arc::new(negated.with_data_type(values.data_type().clone())), failed)
    }
    let (negated, mut failed) = for_type_of!(values, typed(values, only_negatives, mode));
    if let Some(decimals) = values.as_primitive_opt::<Decimal128Type>() {
        failed
            .extend((0..values.len()).filter(|row| decimals.value(*row).unsigned_abs() >= 10u128.pow(NEGATED_DIGITS)));
    }
    scope.decline_at(failed.into_iter(), values.nulls()).map(|()| negated)
}

/// Integers, or unscaled decimals.
fn widened(values: &ArrayRef) -> Vec<i128> {
    fn typed<T: ArrowPrimitiveType<Native: Into<i128>>>(values: &ArrayRef) -> Vec<i128> {
        values.as_primitive::<T>().values().iter().map(|value| (*value).into()).collect()
    }
    match values.data_type() {
        Arrow::Int8 => typed::<Int8Type>(values),
        Arrow::Int16 => typed::<Int16Type>(values),
        Arrow::Int32 => typed::<Int32Type>(values),
        Arrow::Int64 => typed::<Int64Type>(values),
        _ => typed::<Decimal128Type>(values),
    }
}

/// An array of a type that is stored as integers. As in Java, bits that do not fit are dropped.
pub fn integers(values: Vec<i128>, nulls: Option<NullBuffer>, data_type: &DataType) -> ArrayRef {
    let each = values.iter();
    match data_type.physical() {
        Arrow::Int8 => Arc::new(PrimitiveArray::<Int8Type>::new(each.map(|x| *x as i8).collect(), nulls)),
        Arrow::Int16 => Arc::new(PrimitiveArray::<Int16Type>::new(each.map(|x| *x as i16).collect(), nulls)),
        Arrow::Int32 => Arc::new(PrimitiveArray::<Int32Type>::new(each.map(|x| *x as i32).collect(), nulls)),
        Arrow::Int64 => Arc::new(PrimitiveArray::<Int64Type>::new(each.map(|x| *x as i64).collect(), nulls)),
        wide => Arc::new(PrimitiveArray::<Decimal128Type>::new(values.into(), nulls).with_data_type(wide)),
    }
}

/// The same, but declines at a result that is missing or does not fit.
fn fitting(
    results: impl Iterator<Item = Option<i128>>,
    nulls: Option<NullBuffer>,
    data_type: &DataType,
    scope: &Scope,
) -> Outcome<ArrayRef> {
    let range = match data_type {
        DataType::Decimal { precision, .. } => 1 - 10i128.pow((*precision).into())..10i128.pow((*precision).into()),
        integer => {
            let limit = 1i128 << (8 * integer.physical().primitive_width().unwrap_or(8) - 1);
            -limit..limit
        }
    };
    let (values, failed) = attempt(results.map(|result| result.filter(|value| range.contains(value))));
    scope.decline_at(failed.into_iter(), nulls.as_ref())?;
    Ok(integers(values, nulls, data_type))
}

fn scale_of(data_type: &DataType) -> i8 {
    data_type.decimal_shape().map_or(0, |(_, scale)| scale)
}

/// Moves the decimal point by `digits`. Halves round away from zero.
fn rescaler(digits: i8) -> impl Fn(i128) -> Option<i128> {
    let factor = 10i128.checked_pow(digits.unsigned_abs().into());
    move |value| match (digits, factor?) {
        (0, _) => Some(value),
        (1.., factor) => value.checked_mul(factor),
        (_, factor) => Some(value / factor + if (value % factor).abs() >= factor / 2 { value.signum() } else { 0 }),
    }
}

pub fn decimal_arithmetic(
    operator: Operator,
    [left, right]: [&ArrayRef; 2],
    scales: [i8; 2],
    result: &DataType,
    scope: &Scope,
) -> Outcome<ArrayRef> {
    let scale = if operator == Operator::Multiply { scales[0] + scales[1] } else { scales[0].max(scales[1]) };
    let [align_left, align_right] = scales.map(|own| rescaler(scale - own));
    let round = rescaler(scale_of(result) - scale);
    let compute = |(a, b): (i128, i128)| {
        let exact = match operator {
            Operator::Add => align_left(a)?.checked_add(align_right(b)?),
            Operator::Subtract => align_left(a)?.checked_sub(align_right(b)?),
            _ => a.checked_mul(b),
        };
        round(exact.filter(|exact| exact.unsigned_abs() < 10u128.pow(MAX_DIGITS))?)
    };
    let nulls = NullBuffer::union(left.nulls(), right.nulls());
    fitting(widened(left).into_iter().zip(widened(right)).map(compute), nulls, result, scope)
}

/// The nearest double to a decimal.
fn to_double(unscaled: i128, scale: i8) -> f64 {
    // Here both numbers are exact doubles, so the division rounds once.
    if unscaled.unsigned_abs() < 1 << 53 && scale <= 22 {
        return unscaled as i64 as f64 / 10i128.pow(scale as u32) as f64;
    }
    format!("{unscaled}e-{scale}").parse().unwrap_or(f64::NAN)
}

fn doubles(values: &ArrayRef, data_type: &DataType) -> ScalarBuffer<f64> {
    match data_type {
        DataType::Double => values.as_primitive::<Float64Type>().values().clone(),
        DataType::Float => values.as_primitive::<Float32Type>().values().iter().map(|x| f64::from(*x)).collect(),
        DataType::Decimal { scale, .. } => widened(values).into_iter().map(|x| to_double(x, *scale)).collect(),
        _ => widened(values).into_iter().map(|x| x as i64 as f64).collect(),
    }
}

pub fn can_cast(from: &DataType, to: &DataType) -> bool {
    match to {
        DataType::String => from.is_integer(),
        DataType::Float => from.is_integer() || from.is_float(),
        DataType::Decimal { .. } => from.decimal_shape().is_some(),
        _ => is_number(from) && is_number(to),
    }
}

pub fn cast(values: &ArrayRef, from: &DataType, to: &DataType, mode: Mode, scope: &Scope) -> Outcome<ArrayRef> {
    let nulls = values.nulls().cloned();
    Ok(match to {
        DataType::String => {
            let numbers = widened(values);
            return strings::build(values.len(), nulls, scope, |row, text| {
                write!(text, "{}", numbers[row] as i64).ok()
            });
        }
        DataType::Double => Arc::new(Float64Array::new(doubles(values, from), nulls)),
        DataType::Float if from.is_float() => {
            Arc::new(Float32Array::new(doubles(values, from).iter().map(|x| *x as f32).collect(), nulls))
        }
        DataType::Float => {
            Arc::new(Float32Array::new(widened(values).iter().map(|x| *x as i64 as f32).collect(), nulls))
        }
        DataType::Decimal { scale, .. } => {
            return fitting(widened(values).into_iter().map(rescaler(scale - scale_of(from))), nulls, to, scope);
        }
        _ if mode == Mode::Legacy && from.is_float() => {
            // Java saturates to an int, and only then drops bits.
            let truncate = |x: &f64| if *to == DataType::Long { i128::from(*x as i64) } else { i128::from(*x as i32) };
            integers(doubles(values, from).iter().map(truncate).collect(), nulls, to)
        }
        _ if mode == Mode::Legacy && from.is_integer() => integers(widened(values), nulls, to),
        _ if from.is_float() => {
            let floats = doubles(values, from);
            return fitting(floats.iter().map(|x| x.is_finite().then_some(*x as i128)), nulls, to, scope);
        }
        _ => {
            let unit = 10i128.pow(scale_of(from) as u32);
            let truncate = |x: i128| Some(if unit == 1 { x } else { x / unit });
            return fitting(widened(values).into_iter().map(truncate), nulls, to, scope);
        }
    })
}

/// The sum or average of each list. See `ArrayTotal.scala`, which it must match.
pub fn total(
    lists: &ArrayRef,
    average: bool,
    element: &DataType,
    result: &DataType,
    scope: &Scope,
) -> Outcome<ArrayRef> {
    let lists = lists.as_list::<i32>();
    let (values, nulls) = (lists.values(), lists.values().nulls());
    let present = |span: std::ops::Range<usize>| span.filter(move |at| nulls.is_none_or(|nulls| nulls.is_valid(*at)));
    let counts: Vec<_> = spans(lists).map(|span| present(span).count()).collect();
    let has_result = spans(lists).zip(&counts).map(|(span, count)| *count > 0 || span.is_empty() && !average);
    let nulls = NullBuffer::union(lists.nulls(), Some(&has_result.collect()));
    let sums: Vec<f64> = if element.is_float() || average && element.is_integer() {
        let values = doubles(values, element);
        spans(lists).map(|span| present(span).fold(0.0, |sum, at| sum + values[at])).collect()
    } else {
        let values = widened(values);
        let limit = if element.is_integer() { i64::MAX as u128 } else { u128::MAX };
        let add = |sum: i128, at: usize| sum.checked_add(values[at]).filter(|sum| sum.unsigned_abs() <= limit);
        let sums = spans(lists).map(|span| present(span).try_fold(0, add));
        if !average {
            return fitting(sums, nulls, result, scope);
        }
        let (sums, failed) = attempt(sums.map(|sum| Some(to_double(sum?, scale_of(element)))));
        scope.decline_at(failed.into_iter(), nulls.as_ref())?;
        sums
    };
    let finish = |(sum, count): (f64, usize)| if average { sum / count as f64 } else { sum };
    Ok(Arc::new(Float64Array::new(sums.into_iter().zip(counts).map(finish).collect(), nulls)))
}
