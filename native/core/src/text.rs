//! Values as text. Two different values of one type never give the same text, unless one is a string that is not UTF-8.

use std::fmt::Write;

use arrow::array::{Array, AsArray};
use arrow::datatypes::{Decimal128Type, DecimalType, Int32Type};
use arrow::temporal_conversions::date32_to_datetime;

use crate::arrays::{float_at, integer_at};
use crate::schema::DataType;
use crate::time::{MICROS_PER_DAY, MICROS_PER_SECOND, Zone};

/// The value at `row`, or `None` for NULL. Structs, arrays and maps become JSON.
pub fn value_text(array: &dyn Array, row: usize, data_type: &DataType, zone: &Zone) -> Option<String> {
    if *data_type == DataType::Void || array.data_type().is_null() || array.is_null(row) {
        return None;
    }
    if let Some(dictionary) = array.as_dictionary_opt::<Int32Type>() {
        return value_text(dictionary.values(), dictionary.keys().value(row) as usize, data_type, zone);
    }
    let integer = || integer_at(array, row) as i64;
    let elements = || {
        let list = array.as_list::<i32>();
        (list.values(), list.value_offsets()[row] as usize..list.value_offsets()[row + 1] as usize)
    };
    Some(match data_type {
        DataType::Void => return None,
        DataType::Boolean => array.as_boolean().value(row).to_string(),
        DataType::Byte | DataType::Short | DataType::Int | DataType::Long => integer().to_string(),
        DataType::Float => float_text(format!("{:?}", float_at(array, row) as f32)),
        DataType::Double => float_text(format!("{:?}", float_at(array, row))),
        DataType::Decimal { scale, .. } => Decimal128Type::format_decimal(integer_at(array, row), 38, *scale),
        DataType::String => string_text(array.as_binary::<i32>().value(row)),
        DataType::Binary => array.as_binary::<i32>().value(row).iter().fold("0x".to_string(), |mut text, byte| {
            _ = write!(text, "{byte:02X}");
            text
        }),
        DataType::Date => date_text(integer()),
        DataType::TimestampNtz => local_text(integer()),
        DataType::Timestamp => instant_text(integer(), zone),
        DataType::Time => clock_text(integer().unsigned_abs(), 9),
        DataType::YearMonthInterval => format!("{} months", integer()),
        DataType::DayTimeInterval => duration_text(integer()),
        DataType::CalendarInterval => {
            let part = |member| integer_at(array.as_struct().column(member), row) as i64;
            format!("{} months {} days {}", part(0), part(1), duration_text(part(2)))
        }
        DataType::Array(element) => {
            let (values, rows) = elements();
            format!("[{}]", join(rows.map(|row| json_text(values, row, &element.data_type, zone))))
        }
        DataType::Map(entry) => {
            let (entries, rows) = elements();
            let (keys, values) = (entries.as_struct().column(0), entries.as_struct().column(1));
            let entry_text = |row| {
                let key = value_text(keys, row, &entry[0].data_type, zone).unwrap_or_default();
                format!("{}: {}", quote(&key), json_text(values, row, &entry[1].data_type, zone))
            };
            format!("{{{}}}", join(rows.map(entry_text)))
        }
        DataType::Struct(members) => {
            let members = members.iter().zip(array.as_struct().columns());
            let texts = members
                .map(|(m, column)| format!("{}: {}", quote(&m.name), json_text(column, row, &m.data_type, zone)));
            format!("{{{}}}", join(texts))
        }
    })
}

fn join(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}

fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn json_text(array: &dyn Array, row: usize, data_type: &DataType, zone: &Zone) -> String {
    let Some(text) = value_text(array, row, data_type, zone) else { return "null".into() };
    let is_number =
        data_type.decimal_shape().is_some() || data_type.is_float() && text.ends_with(|c: char| c.is_ascii_digit());
    if is_number || data_type.is_nested() || *data_type == DataType::Boolean { text } else { quote(&text) }
}

fn float_text(shortest: String) -> String {
    shortest.replace("inf", "Infinity")
}

/// Bytes that are not UTF-8 show as `\xNN`.
fn string_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        chunk.invalid().iter().for_each(|byte| _ = write!(text, "\\x{byte:02X}"));
    }
    text
}

fn date_text(days: i64) -> String {
    let date = i32::try_from(days).ok().and_then(date32_to_datetime);
    date.map_or_else(|| format!("day {days}"), |midnight| midnight.date().to_string())
}

/// Hours, minutes and seconds from a count of `10^-digits` seconds.
fn clock_text(ticks: u64, digits: u32) -> String {
    let (seconds, fraction) = (ticks / 10u64.pow(digits), ticks % 10u64.pow(digits));
    let fraction = format!(".{fraction:0width$}", width = digits as usize);
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

pub fn duration_text(micros: i64) -> String {
    format!("{}{}", if micros < 0 { "-" } else { "" }, clock_text(micros.unsigned_abs(), 6))
}

fn local_text(micros: i64) -> String {
    let (days, of_day) = (micros.div_euclid(MICROS_PER_DAY), micros.rem_euclid(MICROS_PER_DAY));
    format!("{} {}", date_text(days), duration_text(of_day))
}

/// With its offset, since a zone's clocks show some times twice.
fn instant_text(micros: i64, zone: &Zone) -> String {
    let offset = zone.offset_micros(micros);
    let Some(local) = micros.checked_add(offset).filter(|_| offset != 0) else { return local_text(micros) + "Z" };
    let clock = clock_text(offset.unsigned_abs(), 6);
    let clock = if offset % (60 * MICROS_PER_SECOND) == 0 { &clock[..5] } else { &clock };
    format!("{}{}{clock}", local_text(local), if offset < 0 { '-' } else { '+' })
}
