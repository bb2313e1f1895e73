//! Schemas as planning sees them: a type that firesteel does not look into, such as VARIANT, is just another leaf.

use serde::Serialize;
use serde_json::{Value, json};

use crate::Result;
use crate::path::{Path, Segment};
use crate::schema::{DataType, Field, Schema};

const CHILD_TYPES: [&str; 3] = ["elementType", "keyType", "valueType"];

fn for_each_child_type(data_type: &mut Value, visit: fn(&mut Value)) {
    let Some(object) = data_type.as_object_mut() else { return };
    for (key, value) in object {
        match value.as_array_mut() {
            Some(members) if key == "fields" => members.iter_mut().filter_map(|m| m.get_mut("type")).for_each(visit),
            _ if CHILD_TYPES.contains(&key.as_str()) => visit(value),
            _ => {}
        }
    }
}

/// Wraps each opaque type as a user-defined one, whose JSON a [`Field`] keeps.
fn disguise(data_type: &mut Value) {
    if matches!(data_type["type"].as_str(), Some("array" | "map" | "struct")) {
        return for_each_child_type(data_type, disguise);
    }
    let is_known = || Schema::try_from(json!({"fields": [{"name": "", "type": data_type}]})).is_ok();
    if !(data_type.is_string() && is_known()) {
        *data_type = json!({"type": "udt", "sqlType": "binary", "opaque": data_type.take()});
    }
}

fn reveal(data_type: &mut Value) {
    match data_type.get_mut("opaque") {
        Some(original) => *data_type = original.take(),
        None => for_each_child_type(data_type, reveal),
    }
}

pub fn parse_schema(mut json: Value) -> Result<Schema> {
    disguise(&mut json);
    Schema::try_from(json)
}

/// A field's type as a schema of one column, since Spark's JSON keeps collations beside the name.
pub fn type_of(field: &Field) -> Value {
    let mut json = Value::from(Schema::new([rename(field, "value")]));
    reveal(&mut json);
    json
}

/// The same field under another name.
pub fn rename(field: &Field, name: &str) -> Field {
    let mut renamed = Field { name: name.to_string(), ..field.clone() };
    if let Some(Value::Object(collations)) = renamed.metadata.get_mut("__COLLATIONS") {
        let rekey = |key: &str| format!("{name}{}", key.strip_prefix(&field.name).unwrap_or(key));
        *collations = collations.iter().map(|(key, collation)| (rekey(key), collation.clone())).collect();
    }
    renamed
}

/// An empty struct is a leaf too, or it would vanish from every list of leaves.
pub fn is_leaf(field: &Field) -> bool {
    !field.data_type.is_nested() || matches!(&field.data_type, DataType::Struct(members) if members.is_empty())
}

pub fn leaves(schema: &Schema) -> Vec<(Path, &Field)> {
    let mut found = Vec::new();
    for column in &schema.fields {
        let path = Path::default().member(&column.name);
        let inner = column.data_type.descendants(&path);
        found.extend([(path, column)].into_iter().chain(inner).filter(|(_, field)| is_leaf(field)));
    }
    found
}

#[derive(Serialize)]
pub struct Listed {
    path: String,
    /// Absent for an element, key or value.
    name: Option<String>,
    type_name: String,
    /// Whether the field or anything around it can be NULL.
    nullable: bool,
    is_leaf: bool,
}

/// The name that PySpark's `typeName` gives, which has no parameters.
fn type_name(field: &Field) -> String {
    let json = match &field.data_type {
        DataType::Array(_) => return "array".into(),
        DataType::Map(_) => return "map".into(),
        DataType::Struct(_) => return "struct".into(),
        DataType::DayTimeInterval => return "daytimeinterval".into(),
        DataType::YearMonthInterval => return "yearmonthinterval".into(),
        _ => type_of(&field.renamed(""))["fields"][0]["type"].take(),
    };
    let class = || json["pyClass"].as_str().or(json["class"].as_str())?.rsplit('.').next();
    json.as_str().and_then(|name| name.split('(').next()).or_else(class).unwrap_or("udt").to_lowercase()
}

/// Depth first, and each container before its contents.
pub fn list_fields(schema: &Schema) -> Vec<Listed> {
    fn list(parent: &Field, path: &Path, nullable: bool, found: &mut Vec<Listed>) {
        for (segment, field) in parent.data_type.children() {
            let name = matches!(segment, Segment::Member(_)).then(|| field.name.clone());
            let (path, nullable) = (path.join(segment), nullable || field.nullable);
            let (type_name, is_leaf) = (type_name(field), is_leaf(field));
            found.push(Listed { path: path.to_string(), name, type_name, nullable, is_leaf });
            list(field, &path, nullable, found);
        }
    }
    let mut found = Vec::new();
    list(&schema.row_field(), &Path::default(), false, &mut found);
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn opaque_types_are_leaves_and_come_back_as_they_were() {
        let udt = json!({"type": "udt", "class": "a.Point", "sqlType": {"type": "struct", "fields": []}});
        let map = json!({"type": "map", "keyType": udt, "valueType": "variant", "valueContainsNull": true});
        let json =
            json!({"type": "struct", "fields": [{"name": "value", "type": map, "nullable": true, "metadata": {}}]});
        let schema = parse_schema(json.clone()).unwrap();
        assert_eq!(type_of(&schema.fields[0]), json);
        let names: Vec<_> = list_fields(&schema).into_iter().map(|field| field.type_name).collect();
        assert_eq!(names, ["map", "point", "variant"]);
    }
}
