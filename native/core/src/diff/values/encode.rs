//! Puts the leaves of one side into the form of their [`Domain`].

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType as Arrow, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, i256,
};

use super::Values;
use crate::Result;
use crate::arrays::{float_at, integer_at, unpack};
use crate::diff::align::Domain;
use crate::schema::DataType;
use crate::time::{MICROS_PER_DAY, Zone};

pub fn leaf(array: &ArrayRef, data_type: &DataType, domain: Domain, zone: &Zone) -> Result<Values> {
    let own_scale = data_type.decimal_shape().map_or(0, |(_, scale)| scale);
    Ok(match domain {
        Domain::Plain | Domain::Float { .. } => narrow(array, |value| value),
        Domain::Exact { scale, wide: false } if scale == own_scale => narrow(array, |value| value),
        Domain::Exact { scale, wide: false } => {
            let factor = 10i64.pow((scale - own_scale) as u32);
            // What lies under a NULL may be any number.
            narrow(array, |value| value.wrapping_mul(factor))
        }
        Domain::Exact { scale, wide: true } => {
            let factor = i256::from_i128(10i128.pow((scale - own_scale) as u32));
            wide(array, |array, row| i256::from_i128(integer_at(array, row)).wrapping_mul(factor))?
        }
        Domain::Mixed { .. } if data_type.is_float() => wide(array, |array, row| mixed(float_at(array, row), 0))?,
        Domain::Mixed { .. } => wide(array, |array, row| exact_among_floats(integer_at(array, row), own_scale))?,
        Domain::Temporal { nanos_per_tick, zoned } => {
            let to_micros = *data_type == DataType::Date && nanos_per_tick < MICROS_PER_DAY;
            let local = |value: i64| if to_micros { value.saturating_mul(MICROS_PER_DAY) } else { value };
            match zoned && *data_type != DataType::Timestamp {
                true => narrow(array, |value| zone.instant(local(value))),
                false if to_micros => narrow(array, local),
                false => narrow(array, |value| value),
            }
        }
        Domain::Text { ignore_case, ignore_whitespace } if ignore_case || ignore_whitespace => {
            let loosen = |text: &[u8]| match (ignore_case, ignore_whitespace) {
                (true, true) => fold_case(&collapse_whitespace(text)),
                (true, false) => fold_case(text),
                _ => collapse_whitespace(text),
            };
            let values: BinaryArray = unpack(array)?.as_binary::<i32>().iter().map(|text| text.map(loosen)).collect();
            Values::Bytes { values, codes: None }
        }
        Domain::Text { .. } | Domain::Binary => match array.as_dictionary_opt::<Int32Type>() {
            Some(dictionary) => Values::Bytes {
                values: dictionary.values().as_binary().clone(),
                codes: Some(dictionary.keys().values().clone()),
            },
            None => Values::Bytes { values: array.as_binary().clone(), codes: None },
        },
        Domain::CalendarInterval => wide(array, |array, row| {
            let part = |member| integer_at(array.as_struct().column(member), row);
            i256::from_parts((part(1) << 64).wrapping_add(part(2)) as u128, part(0))
        })?,
    })
}

/// Integers of any width, booleans and floats as 64-bit integers, each then passed through `finish`.
fn narrow(array: &ArrayRef, finish: impl Fn(i64) -> i64) -> Values {
    let value_type = if let Arrow::Dictionary(_, values) = array.data_type() { values } else { array.data_type() };
    let values = match value_type {
        Arrow::Boolean => array.as_boolean().values().iter().map(i64::from).collect(),
        Arrow::Int8 => convert::<Int8Type>(array, |value| finish(value.into())),
        Arrow::Int16 => convert::<Int16Type>(array, |value| finish(value.into())),
        Arrow::Int32 => convert::<Int32Type>(array, |value| finish(value.into())),
        Arrow::Int64 => convert::<Int64Type>(array, finish),
        Arrow::Decimal128(..) => convert::<Decimal128Type>(array, |value| finish(value as i64)),
        Arrow::Float32 => convert::<Float32Type>(array, |value| ordered_bits(value.into())),
        Arrow::Float64 => convert::<Float64Type>(array, ordered_bits),
        _ => vec![0; array.len()],
    };
    Values::Narrow(values.into())
}

fn convert<T: ArrowPrimitiveType>(array: &ArrayRef, widen: impl Fn(T::Native) -> i64) -> Vec<i64> {
    let Some(dictionary) = array.as_dictionary_opt::<Int32Type>() else {
        return array.as_primitive::<T>().values().iter().map(|value| widen(*value)).collect();
    };
    let values: &[T::Native] = dictionary.values().as_primitive::<T>().values();
    // The code under a NULL may be out of range.
    dictionary
        .keys()
        .values()
        .iter()
        .map(|code| widen(values.get(*code as usize).copied().unwrap_or_default()))
        .collect()
}

fn wide(array: &ArrayRef, value: impl Fn(&dyn Array, usize) -> i256) -> Result<Values> {
    let array = unpack(array)?;
    Ok(Values::Wide((0..array.len()).map(|row| value(&array, row)).collect()))
}

/// Bits that order as Spark orders doubles: one zero, and one NaN above infinity.
#[inline]
fn ordered_bits(value: f64) -> i64 {
    flip_negative(if value.is_nan() { f64::NAN.abs() } else { value + 0.0 }.to_bits() as i64)
}

#[inline]
fn flip_negative(bits: i64) -> i64 {
    bits ^ ((bits >> 63) as u64 >> 1) as i64
}

/// A number in the mixed domain: its nearest double, and its exact digits if that double does not stand for it.
fn mixed(nearest: f64, digits: i128) -> i256 {
    i256::from_parts((digits ^ i128::MIN) as u128, ordered_bits(nearest).into())
}

/// A double stands for a whole number that it equals, and for the decimal that is its shortest spelling: 0.1 for 0.1D.
fn exact_among_floats(unscaled: i128, scale: i8) -> i256 {
    const EXACT_IN_A_DOUBLE: u128 = 10u128.pow(15);
    if unscaled.unsigned_abs() < EXACT_IN_A_DOUBLE && scale <= 22 {
        // Both operands are exact, so the quotient is the nearest double; and 15 digits survive any double.
        return mixed(unscaled as f64 / 10i128.pow(scale as u32) as f64, 0);
    }
    let exact = bigdecimal::BigDecimal::new(unscaled.into(), scale.into());
    let nearest: f64 = format!("{unscaled}e-{scale}").parse().unwrap_or(f64::NAN);
    let spelled = if exact.is_integer() { format!("{nearest:.0}") } else { format!("{nearest:e}") };
    mixed(nearest, if spelled.parse().ok() == Some(exact) { 0 } else { unscaled })
}

/// The nearest double to a canonical integer of a numeric or temporal domain.
pub fn float_of(value: i256, domain: Domain) -> f64 {
    let from_bits = |bits: i128| f64::from_bits(flip_negative(bits as i64) as u64);
    let (low, high) = value.to_parts();
    match domain {
        Domain::Float { .. } => from_bits(low as i128),
        Domain::Mixed { .. } => from_bits(high),
        _ => {
            let whole = value.to_i128().map_or_else(|| high as f64 * 2f64.powi(128) + low as f64, |value| value as f64);
            if let Domain::Exact { scale, .. } = domain { whole / 10f64.powi(scale.into()) } else { whole }
        }
    }
}

/// Rewrites the valid stretches of a string, and keeps bytes that are not UTF-8.
fn rewrite(text: &[u8], mut character: impl FnMut(Option<char>, &mut String)) -> Vec<u8> {
    let (mut bytes, mut stretch) = (Vec::with_capacity(text.len()), String::with_capacity(text.len()));
    for chunk in text.utf8_chunks() {
        chunk.valid().chars().for_each(|c| character(Some(c), &mut stretch));
        if !chunk.invalid().is_empty() {
            character(None, &mut stretch);
        }
        bytes.extend_from_slice(stretch.as_bytes());
        bytes.extend_from_slice(chunk.invalid());
        stretch.clear();
    }
    bytes
}

/// Through upper case, so that ß matches SS and both Greek sigmas match.
pub fn fold_case(text: &[u8]) -> Vec<u8> {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    rewrite(text, |c, out| {
        out.extend(
            c.into_iter().flat_map(char::to_lowercase).flat_map(char::to_uppercase).flat_map(char::to_lowercase),
        );
    })
}

/// Trims Unicode whitespace, and turns each inner run of it into one space.
pub fn collapse_whitespace(text: &[u8]) -> Vec<u8> {
    let (mut started, mut gap) = (false, false);
    rewrite(text, |c, out| {
        if c.is_some_and(char::is_whitespace) {
            gap = started;
        } else {
            out.extend(std::mem::take(&mut gap).then_some(' ').into_iter().chain(c));
            started = true;
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_order_as_in_spark() {
        let bits = [f64::NEG_INFINITY, -1.5, -1e-300, 0.0, 1e-300, f64::INFINITY, f64::NAN].map(ordered_bits);
        assert!(bits.is_sorted_by(|a, b| a < b));
        assert_eq!([-0.0, -f64::NAN].map(ordered_bits), [bits[3], bits[6]]);
        assert_eq!(float_of(i256::from(bits[1]), Domain::Float { single: false }), -1.5);
    }

    #[test]
    fn a_double_equals_only_the_number_it_stands_for() {
        let equal = |unscaled, scale, double| exact_among_floats(unscaled, scale) == mixed(double, 0);
        assert!(equal(1, 1, 0.1) && equal(10i128.pow(29), 30, 0.1) && equal(0, 30, -0.0));
        assert!(equal(1 << 60, 0, 2f64.powi(60)) && equal(30000000000000004, 17, 0.1 + 0.2));
        assert!(!equal(9007199254740993, 0, 9007199254740992.0) && !equal(10i128.pow(29) + 1, 30, 0.1));
    }

    #[test]
    fn loosened_text_keeps_invalid_bytes() {
        assert_eq!(fold_case("Straße".as_bytes()), fold_case(b"STRASSE"));
        assert_eq!(collapse_whitespace(b" \xff \t a\xc2\xa0 b\n"), b"\xff a b");
    }
}
