//! Reads one field of each batch, which may lie inside structs, arrays and maps.

use std::sync::Arc;

use arrow::array::{Array, ArrayData, ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::buffer::{NullBuffer, ScalarBuffer};
use arrow::compute::take;
use arrow::datatypes::Int32Type;

use super::column::{Column, Values, gather};
use super::design::Source;
use crate::Result;
use crate::arrays::descend;
use crate::schema::{DataType, Schema};

/// A field's values in one batch.
pub struct Reached {
    pub column: Column,
    /// The row of the batch that each value belongs to. Without it, each row has one.
    pub owners: Option<Vec<u32>>,
}

impl Reached {
    pub fn take(&self, positions: &[u32]) -> Self {
        let owners = self.owners.as_ref().map_or_else(|| positions.to_vec(), |owners| gather(owners, positions));
        Self { column: Column { has_nulls: false, ..self.column.take(positions) }, owners: Some(owners) }
    }
}

enum Move {
    Member(usize),
    Elements,
}

pub struct SourceReader {
    column: usize,
    moves: Vec<Move>,
    /// Parquet's dictionary stays the same for many batches, and is encoded once.
    dictionary: Option<(ArrayData, Arc<Values>)>,
}

impl SourceReader {
    pub fn new(source: &Source, input: &Schema) -> Self {
        let (mut moves, mut field) = (Vec::new(), &input.fields[source[0]]);
        for position in &source[1..] {
            match field.data_type {
                DataType::Array(_) => moves.push(Move::Elements),
                DataType::Map(_) => moves.extend([Move::Elements, Move::Member(*position)]),
                _ => moves.push(Move::Member(*position)),
            }
            field = field.data_type.children()[*position].1;
        }
        Self { column: source[0], moves, dictionary: None }
    }

    pub fn read(&mut self, batch: &RecordBatch) -> Result<Reached> {
        let (mut array, mut hidden, mut owners) = (batch.column(self.column).clone(), None, None);
        for step in &self.moves {
            match step {
                Move::Member(position) => (array, hidden) = descend(array, hidden, &[*position]),
                Move::Elements => {
                    let (inner, inner_owners) = elements(&array, hidden.take(), owners.as_deref())?;
                    (array, owners) = (inner, Some(inner_owners));
                }
            }
        }
        let nulls = NullBuffer::union(hidden.as_ref(), array.logical_nulls().as_ref());
        let Some(encoded) = array.as_dictionary_opt::<Int32Type>() else {
            return Ok(Reached {
                column: Column::new(Arc::new(Values::encode(&array)?), None, nulls.as_ref()),
                owners,
            });
        };
        let entries = encoded.values().to_data();
        let values = match self.dictionary.take() {
            Some((known, values)) if known.ptr_eq(&entries) => values,
            _ => Arc::new(Values::encode(encoded.values())?),
        };
        self.dictionary = Some((entries, values.clone()));
        let picks = ScalarBuffer::from(encoded.keys().values().inner().clone());
        Ok(Reached { column: Column::new(values, Some(picks), nulls.as_ref()), owners })
    }
}

/// The elements of the lists that are not NULL, and their owners.
fn elements(lists: &ArrayRef, hidden: Option<NullBuffer>, owners: Option<&[u32]>) -> Result<(ArrayRef, Vec<u32>)> {
    let lists = lists.as_list::<i32>();
    let (offsets, nulls) = (lists.value_offsets(), NullBuffer::union(hidden.as_ref(), lists.nulls()));
    let rows = || (0..lists.len()).filter(|row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row)));
    let (start, length) = (offsets[0] as usize, (offsets[lists.len()] - offsets[0]) as usize);
    let mut inner_owners = Vec::with_capacity(length);
    for row in rows() {
        let owner = owners.map_or(row as u32, |owners| owners[row]);
        inner_owners.extend((offsets[row]..offsets[row + 1]).map(|_| owner));
    }
    if inner_owners.len() == length {
        return Ok((lists.values().slice(start, length), inner_owners));
    }
    let visible = UInt32Array::from_iter_values(rows().flat_map(|row| offsets[row] as u32..offsets[row + 1] as u32));
    Ok((take(lists.values(), &visible, None)?, inner_owners))
}
