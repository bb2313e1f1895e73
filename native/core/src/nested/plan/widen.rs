//! The type that Spark gives the union of two columns when ANSI mode is off.

use serde_json::Value;

use super::shape;
use crate::Result;
use crate::schema::{DataType, Field};

const NUMBERS: [DataType; 6] =
    [DataType::Byte, DataType::Short, DataType::Int, DataType::Long, DataType::Float, DataType::Double];
const TIMES: [DataType; 3] = [DataType::Date, DataType::TimestampNtz, DataType::Timestamp];
const MAX_PRECISION: i8 = 38;

pub fn widen_columns(left: Value, right: Value) -> Result<Option<Value>> {
    let (left, right) = (shape::parse_schema(left)?, shape::parse_schema(right)?);
    let wider = left.fields.first().zip(right.fields.first()).and_then(|(left, right)| wider(left, right));
    Ok(wider.as_ref().map(shape::type_of))
}

pub fn same_type(left: &Field, right: &Field) -> bool {
    left.data_type == right.data_type && left.declared == right.declared
}

pub fn wider(left: &Field, right: &Field) -> Option<Field> {
    use DataType::*;
    let is_opaque = |field: &Field| field.declared.as_ref().is_some_and(Value::is_object);
    let later = |order: &[DataType]| {
        let rank = |field: &Field| order.iter().position(|known| *known == field.data_type);
        Some(order[rank(left)?.max(rank(right)?)].clone())
    };
    let data_type = match (&left.data_type, &right.data_type) {
        _ if same_type(left, right) => return Some(left.clone()),
        (_, Void) => return Some(left.clone()),
        (Void, _) => return Some(right.clone()),
        _ if is_opaque(left) || is_opaque(right) => return None,
        (Array(left), Array(right)) => Array(Box::new(wider(left, right)?)),
        (Map(left), Map(right)) => Map(Box::new([wider(&left[0], &right[0])?, wider(&left[1], &right[1])?])),
        (Struct(left), Struct(right)) if left.len() == right.len() => {
            let member = |(a, b): (&Field, &Field)| wider(a, b).filter(|_| a.name.eq_ignore_ascii_case(&b.name));
            Struct(left.iter().zip(right).map(member).collect::<Option<_>>()?)
        }
        (String, other) | (other, String) if !other.is_nested() && !matches!(other, Binary | Boolean) => String,
        (Decimal { .. }, Float | Double) | (Float | Double, Decimal { .. }) => Double,
        (a @ Decimal { .. }, b) | (b, a @ Decimal { .. }) => wider_decimal(a, b)?,
        (a @ (YearMonthInterval | DayTimeInterval), b) if a == b => a.clone(),
        _ => later(&NUMBERS).or_else(|| later(&TIMES))?,
    };
    Some(Field { nullable: left.nullable || right.nullable, ..Field::new(&left.name, data_type) })
}

/// Past 38 digits, the fraction gives way.
fn wider_decimal(left: &DataType, right: &DataType) -> Option<DataType> {
    // Spark allows 20 digits for a BIGINT.
    let shape = |number: &DataType| if *number == DataType::Long { Some((20, 0)) } else { number.decimal_shape() };
    let ((left_precision, left_scale), (right_precision, right_scale)) = (shape(left)?, shape(right)?);
    let whole = (left_precision as i8 - left_scale).max(right_precision as i8 - right_scale);
    let scale = left_scale.max(right_scale).min(MAX_PRECISION - whole);
    Some(DataType::Decimal { precision: (whole + scale) as u8, scale })
}
