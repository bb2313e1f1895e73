//! The Arrow types in which stages see Spark's values.
//!
//! They are the types of Spark's own column vectors, so that the JVM can copy in bulk: a date is an `Int32`, a string
//! is `Binary` (it may hold invalid UTF-8), a map is a list of two-member structs. Every field is nullable and
//! nameless, since the meaning lives in Spark's schema. On input, any leaf may be dictionary-encoded.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, ListArray, RecordBatch, RecordBatchOptions, StructArray};
use arrow::buffer::{NullBuffer, OffsetBuffer};
use arrow::datatypes::{self as arrow_types, DataType as Arrow, FieldRef, Fields, SchemaRef};

use super::{DataType, Field, Schema};
use crate::Result;

fn unnamed(data_type: Arrow) -> FieldRef {
    Arc::new(arrow_types::Field::new("", data_type, true))
}

fn physical_fields(fields: &[Field]) -> Fields {
    fields.iter().map(|field| unnamed(field.data_type.physical())).collect()
}

fn fields_of(arrays: &[ArrayRef]) -> Fields {
    arrays.iter().map(|array| unnamed(array.data_type().clone())).collect()
}

impl DataType {
    pub fn physical(&self) -> Arrow {
        match self {
            Self::Void => Arrow::Null,
            Self::Boolean => Arrow::Boolean,
            Self::Byte => Arrow::Int8,
            Self::Short => Arrow::Int16,
            Self::Int | Self::Date | Self::YearMonthInterval | Self::Decimal { precision: ..=9, .. } => Arrow::Int32,
            Self::Long
            | Self::Timestamp
            | Self::TimestampNtz
            | Self::Time
            | Self::DayTimeInterval
            | Self::Decimal { precision: ..=18, .. } => Arrow::Int64,
            // Unscaled, like the narrower decimals.
            Self::Decimal { .. } => Arrow::Decimal128(38, 0),
            Self::Float => Arrow::Float32,
            Self::Double => Arrow::Float64,
            Self::String | Self::Binary => Arrow::Binary,
            // Months, days and microseconds.
            Self::CalendarInterval => Arrow::Struct([Arrow::Int32, Arrow::Int32, Arrow::Int64].map(unnamed).into()),
            Self::Array(element) => Arrow::List(unnamed(element.data_type.physical())),
            Self::Map(entry) => Arrow::List(unnamed(Arrow::Struct(physical_fields(entry.as_slice())))),
            Self::Struct(members) => Arrow::Struct(physical_fields(members)),
        }
    }
}

impl Schema {
    pub fn physical(&self) -> SchemaRef {
        Arc::new(arrow_types::Schema::new(physical_fields(&self.fields)))
    }
}

/// A batch of these columns. The row count is explicit because there may be none.
pub fn batch_of(columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let schema = Arc::new(arrow_types::Schema::new(fields_of(&columns)));
    Ok(RecordBatch::try_new_with_options(schema, columns, &RecordBatchOptions::new().with_row_count(Some(rows)))?)
}

pub fn struct_of(members: Vec<ArrayRef>, nulls: Option<NullBuffer>, rows: usize) -> Result<ArrayRef> {
    Ok(Arc::new(StructArray::try_new_with_length(fields_of(&members), members, nulls, rows)?))
}

pub fn list_of(offsets: OffsetBuffer<i32>, elements: ArrayRef, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    Ok(Arc::new(ListArray::try_new(unnamed(elements.data_type().clone()), offsets, elements, nulls)?))
}
