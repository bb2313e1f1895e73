//! Reads and writes the JSON of Spark's `DataType.json`.

use serde_json::{Value, json};

use super::{DataType, Field, MAX_NESTING, Schema, too_deep};
use crate::path::{Path, Segment};
use crate::{Error, Result};

const LEAVES: [(&str, DataType); 17] = [
    ("void", DataType::Void),
    ("boolean", DataType::Boolean),
    ("byte", DataType::Byte),
    ("short", DataType::Short),
    ("integer", DataType::Int),
    ("long", DataType::Long),
    ("float", DataType::Float),
    ("double", DataType::Double),
    ("string", DataType::String),
    ("binary", DataType::Binary),
    ("date", DataType::Date),
    ("timestamp", DataType::Timestamp),
    ("timestamp_ntz", DataType::TimestampNtz),
    ("time(6)", DataType::Time),
    ("interval year to month", DataType::YearMonthInterval),
    ("interval day to second", DataType::DayTimeInterval),
    ("interval", DataType::CalendarInterval),
];

pub(super) fn leaf_name(leaf: &DataType) -> String {
    match leaf {
        DataType::Decimal { precision, scale } => format!("decimal({precision},{scale})"),
        _ => LEAVES.iter().find(|(_, known)| known == leaf).map(|(name, _)| name.to_string()).unwrap_or_default(),
    }
}

fn parse_leaf(name: &str) -> Option<DataType> {
    if let Some((_, leaf)) = LEAVES.iter().find(|(known, _)| *known == name) {
        return Some(leaf.clone());
    }
    if let Some(unit) = name.strip_prefix("interval ") {
        let is_year_month = unit.starts_with("year") || unit.starts_with("month");
        return Some(if is_year_month { DataType::YearMonthInterval } else { DataType::DayTimeInterval });
    }
    match name.strip_suffix(')')?.split_once('(')? {
        ("char" | "varchar", _) => Some(DataType::String),
        ("time", _) => Some(DataType::Time),
        ("decimal", shape) => {
            let (precision, scale) = shape.split_once(',')?;
            let (precision, scale): (u8, i8) = (precision.trim().parse().ok()?, scale.trim().parse().ok()?);
            let is_standard = (1..=38).contains(&precision) && (0..=38).contains(&scale);
            is_standard.then_some(DataType::Decimal { precision, scale })
        }
        _ => None,
    }
}

fn parse_type(json: &Value, nullable: &Value, path: &Path) -> Result<Field> {
    // The row itself is not a level.
    if path.segments().len() > MAX_NESTING + 1 {
        return Err(too_deep(format_args!("Column {}", path.prefix(1).quoted())));
    }
    let child = |segment, json, nullable| parse_type(json, nullable, &path.join(segment));
    let unsupported = |name: &dyn std::fmt::Display| {
        Error::Analysis(format!(
            "{} has the type {name}, which firesteel does not support. Cast it to another type or drop it first",
            path.quoted()
        ))
    };
    let (data_type, keep_declared) = match (json.as_str(), json["type"].as_str()) {
        (Some(name), _) => {
            let leaf = parse_leaf(name).ok_or_else(|| unsupported(&name.to_uppercase()))?;
            let says_more = leaf_name(&leaf) != name;
            (leaf, says_more)
        }
        (_, Some("array")) => {
            (DataType::Array(Box::new(child(Segment::Element, &json["elementType"], &json["containsNull"])?)), false)
        }
        (_, Some("map")) => {
            let key = child(Segment::Key, &json["keyType"], &Value::Bool(false))?;
            let value = child(Segment::Value, &json["valueType"], &json["valueContainsNull"])?;
            (DataType::Map(Box::new([key, value])), false)
        }
        (_, Some("struct")) => (DataType::Struct(parse_members(json, path)?), false),
        (_, Some("udt")) => (parse_type(&json["sqlType"], nullable, path)?.data_type, true),
        _ => return Err(unsupported(json)),
    };
    let nullable = nullable.as_bool().unwrap_or(true);
    Ok(Field { nullable, declared: keep_declared.then(|| json.clone()), ..Field::new("", data_type) })
}

fn parse_members(json: &Value, path: &Path) -> Result<Vec<Field>> {
    let members = json["fields"].as_array().ok_or_else(|| Error::internal("a struct type without fields"))?;
    let parse = |member: &Value| {
        let name = member["name"].as_str().ok_or_else(|| Error::internal("a field without a name"))?.to_string();
        let field = parse_type(&member["type"], &member["nullable"], &path.member(&name))?;
        Ok(Field { name, metadata: member["metadata"].as_object().cloned().unwrap_or_default(), ..field })
    };
    members.iter().map(parse).collect()
}

fn type_json(field: &Field) -> Value {
    field.declared.clone().unwrap_or_else(|| match &field.data_type {
        DataType::Array(element) => {
            json!({"type": "array", "elementType": type_json(element), "containsNull": element.nullable})
        }
        DataType::Map(entry) => json!({
            "type": "map",
            "keyType": type_json(&entry[0]),
            "valueType": type_json(&entry[1]),
            "valueContainsNull": entry[1].nullable,
        }),
        DataType::Struct(members) => struct_json(members),
        leaf => Value::String(leaf_name(leaf)),
    })
}

fn struct_json(members: &[Field]) -> Value {
    let member = |field: &Field| json!({"name": field.name, "type": type_json(field), "nullable": field.nullable, "metadata": field.metadata});
    json!({"type": "struct", "fields": members.iter().map(member).collect::<Vec<_>>()})
}

impl TryFrom<Value> for Schema {
    type Error = Error;

    fn try_from(json: Value) -> Result<Self> {
        Ok(Self { fields: parse_members(&json, &Path::default())? })
    }
}

impl From<Schema> for Value {
    fn from(schema: Schema) -> Self {
        struct_json(&schema.fields)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn column(data_type: Value) -> Value {
        json!({"type": "struct", "fields": [{"name": "c", "type": data_type, "nullable": false, "metadata": {"a": 1}}]})
    }

    fn array(element: Value) -> Value {
        json!({"type": "array", "elementType": element, "containsNull": true})
    }

    #[test]
    fn round_trips_what_spark_declared() {
        let udt = json!({"type": "udt", "class": "Point", "sqlType": array(json!("double"))});
        for data_type in [json!("varchar(5)"), json!("interval hour"), json!("decimal(38,18)"), array(udt)] {
            let json = column(data_type);
            assert_eq!(Value::from(Schema::try_from(json.clone()).unwrap()), json);
        }
    }

    #[test]
    fn names_the_path_of_an_unknown_type() {
        let error = Schema::try_from(column(array(json!("variant")))).unwrap_err().to_string();
        assert!(error.starts_with("`c!` has the type VARIANT"), "{error}");
    }

    #[test]
    fn accepts_nesting_up_to_the_limit() {
        let nested = |levels| column((0..levels).fold(json!("long"), |inner, _| array(inner)));
        assert!(Schema::try_from(nested(MAX_NESTING)).is_ok());
        assert!(Schema::try_from(nested(MAX_NESTING + 1)).unwrap_err().to_string().contains("Column `c` is nested"));
    }
}
