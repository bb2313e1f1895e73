//! Spark's types, as far as firesteel needs to tell them apart.

mod physical;
mod spark_json;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Error;
use crate::path::{Path, Segment};

pub use physical::{batch_of, list_of, struct_of};

/// How many structs, arrays and maps may enclose a value.
pub const MAX_NESTING: usize = 64;

pub fn too_deep(what: impl fmt::Display) -> Error {
    Error::Analysis(format!("{what} is nested more than {MAX_NESTING} levels deep, which is firesteel's limit"))
}

#[derive(Clone, Debug, PartialEq)]
pub enum DataType {
    Void,
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: i8,
    },
    String,
    Binary,
    Date,
    Timestamp,
    TimestampNtz,
    /// Nanoseconds since midnight.
    Time,
    YearMonthInterval,
    DayTimeInterval,
    CalendarInterval,
    Array(Box<Field>),
    /// The key and the value.
    Map(Box<[Field; 2]>),
    Struct(Vec<Field>),
}

/// A column, a struct member, an array's element, or a map's key or value. The last three have no name.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub data_type: DataType,
    pub nullable: bool,
    pub metadata: Map<String, Value>,
    /// Spark's JSON for the type where it says more than `data_type`: a user-defined type, `varchar(5)`, `time(3)`.
    pub declared: Option<Value>,
}

/// The columns of a table. It travels as Spark's JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub struct Schema {
    pub fields: Vec<Field>,
}

impl Schema {
    pub fn new(fields: impl IntoIterator<Item = Field>) -> Self {
        Self { fields: fields.into_iter().collect() }
    }

    /// The type of a whole row.
    pub fn row_field(&self) -> Field {
        Field::new("", DataType::Struct(self.fields.clone()))
    }
}

impl Field {
    /// A nullable field without metadata.
    pub fn new(name: impl Into<String>, data_type: DataType) -> Self {
        Self { name: name.into(), data_type, nullable: true, metadata: Map::new(), declared: None }
    }

    /// A nullable field of the same type under another name.
    pub fn renamed(&self, name: impl Into<String>) -> Self {
        Self { declared: self.declared.clone(), ..Self::new(name, self.data_type.clone()) }
    }

    /// The collation of a string in this field, if it has one other than the binary default.
    pub fn collation(&self) -> Option<&str> {
        // Spark lists collations in the metadata of the nearest struct member, under "provider.NAME".
        let collations = self.metadata.get("__COLLATIONS")?.as_object()?;
        let names = collations.values().filter_map(|name| name.as_str()?.rsplit('.').next());
        names.into_iter().find(|name| *name != "UTF8_BINARY")
    }

    /// The type as Spark prints it, in upper case.
    pub fn type_name(&self) -> String {
        match &self.declared {
            Some(Value::String(name)) => name.to_uppercase(),
            _ => self.data_type.to_string(),
        }
    }
}

impl DataType {
    pub fn array_of(element: DataType) -> Self {
        Self::Array(Box::new(Field::new("", element)))
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Self::Byte | Self::Short | Self::Int | Self::Long)
    }

    pub fn is_float(&self) -> bool {
        matches!(self, Self::Float | Self::Double)
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::Array(_) | Self::Map(_) | Self::Struct(_))
    }

    /// The precision and scale that hold every value of an integer or decimal type.
    pub fn decimal_shape(&self) -> Option<(u8, i8)> {
        match *self {
            Self::Byte => Some((3, 0)),
            Self::Short => Some((5, 0)),
            Self::Int => Some((10, 0)),
            Self::Long => Some((19, 0)),
            Self::Decimal { precision, scale } => Some((precision, scale)),
            _ => None,
        }
    }

    /// What lies directly inside this type, with the path segment that leads to it.
    pub fn children(&self) -> Vec<(Segment, &Field)> {
        match self {
            Self::Array(element) => vec![(Segment::Element, element)],
            Self::Map(entry) => vec![(Segment::Key, &entry[0]), (Segment::Value, &entry[1])],
            Self::Struct(members) => members.iter().map(|field| (Segment::Member(field.name.clone()), field)).collect(),
            _ => Vec::new(),
        }
    }

    /// Every field inside this type, depth first and each container before its contents.
    pub fn descendants(&self, path: &Path) -> Vec<(Path, &Field)> {
        let mut found = Vec::new();
        for (segment, field) in self.children() {
            let child = path.join(segment);
            let inner = field.data_type.descendants(&child);
            found.push((child, field));
            found.extend(inner);
        }
        found
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Byte => f.write_str("TINYINT"),
            Self::Short => f.write_str("SMALLINT"),
            Self::Int => f.write_str("INT"),
            Self::Long => f.write_str("BIGINT"),
            Self::Array(element) => write!(f, "ARRAY<{}>", element.type_name()),
            Self::Map(entry) => write!(f, "MAP<{},{}>", entry[0].type_name(), entry[1].type_name()),
            Self::Struct(members) => {
                let members: Vec<_> =
                    members.iter().map(|field| format!("{}:{}", field.name, field.type_name())).collect();
                write!(f, "STRUCT<{}>", members.join(","))
            }
            leaf => f.write_str(&spark_json::leaf_name(leaf).to_uppercase()),
        }
    }
}
