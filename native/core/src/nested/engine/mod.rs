//! Runs Spark's expressions on Arrow arrays. An edit of `items!.taxes!.rate` is one pass over one flat buffer, and the
//! offsets and siblings around it are shared.
//!
//! The engine never raises Spark's errors, and never guesses. At a value that would fail, or whose result depends on
//! the JVM, it declines the batch, and the host gives that batch to Spark's own expression.

mod compile;
mod evaluate;
mod lists;
mod numbers;
mod rows;
mod scope;
mod sort;
mod strings;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::error::ArrowError;
use serde::{Deserialize, Serialize};

use crate::arrays::{batch_bytes, unpack_batch};
use crate::schema::{DataType, Field, Schema, batch_of};
use crate::stage::{Context, Stage};
use crate::{Error, Result};
use compile::Expression;
use rows::UnsafeRows;
use scope::Scope;

pub use compile::SparkExpression;

/// Past this, copying a batch to Rust and back costs more than Spark spends on its values. See `bench/nested.py`.
const MAX_BYTES_PER_VALUE: usize = 256;

/// Bounds native memory, since a few bytes of dictionary keys can stand for any amount of text.
const MAX_UNPACKED_BYTES: usize = 64 << 20;

/// Why a batch has no result.
enum Stop {
    Declined,
    Failed(Error),
}

type Outcome<T> = std::result::Result<T, Stop>;

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        match error {
            // Spark's rows have no limit on a whole batch's strings or elements.
            Error::Arrow(ArrowError::OffsetOverflowError(_)) => Self::Declined,
            other => Self::Failed(other),
        }
    }
}

impl From<ArrowError> for Stop {
    fn from(error: ArrowError) -> Self {
        Error::from(error).into()
    }
}

/// Why the engine cannot run an expression.
pub fn obstacle(expression: &SparkExpression) -> Option<String> {
    Expression::compile(expression).err()
}

#[derive(Serialize, Deserialize)]
pub struct StageSpec {
    /// Projections, each of the one before.
    layers: Vec<Vec<SparkExpression>>,
    schema: Schema,
    /// Whether the output is one binary column of Spark's `UnsafeRow`s, in place of the columns.
    as_rows: bool,
}

impl StageSpec {
    pub fn open(self, _context: Context) -> Result<Box<dyn Stage>> {
        let compile = |layer: &Vec<_>| layer.iter().map(Expression::compile).collect();
        let layers: Vec<Vec<_>> =
            self.layers.iter().map(compile).collect::<Result<_, String>>().map_err(Error::Internal)?;
        let only_copies_text = self.as_rows && !layers.iter().flatten().any(Expression::works_on_text);
        Ok(Box::new(Project { layers, schema: self.schema, as_rows: self.as_rows, only_copies_text, pending: None }))
    }
}

enum Pending {
    Batch(RecordBatch),
    Rows(UnsafeRows),
}

/// Answers each batch before it takes the next. A batch without rows says that it was declined.
struct Project {
    layers: Vec<Vec<Expression>>,
    schema: Schema,
    as_rows: bool,
    /// Whether strings only pass through on their way to Spark's rows.
    only_copies_text: bool,
    pending: Option<Pending>,
}

/// At every level.
fn count_values(array: &ArrayRef) -> usize {
    let members = array.as_struct_opt().map_or(&[][..], |structs| structs.columns());
    let elements = array.as_list_opt::<i32>().map(|lists| lists.values());
    array.len() + members.iter().chain(elements).map(count_values).sum::<usize>()
}

impl Project {
    fn project(&self, batch: &RecordBatch) -> Outcome<Pending> {
        let bytes = batch_bytes(batch);
        let values: usize = batch.columns().iter().map(count_values).sum();
        if bytes > MAX_UNPACKED_BYTES || self.only_copies_text && bytes > MAX_BYTES_PER_VALUE * values {
            return Err(Stop::Declined);
        }
        let mut columns = batch.columns().to_vec();
        for layer in &self.layers {
            let scope = Scope::of_rows(&columns, batch.num_rows());
            columns = layer.iter().map(|column| column.evaluate(&scope)).collect::<Outcome<_>>()?;
        }
        Ok(match self.as_rows {
            true => Pending::Rows(UnsafeRows::new(&columns, &self.schema.fields, batch.num_rows())?),
            false => Pending::Batch(unpack_batch(&batch_of(columns, batch.num_rows())?)?),
        })
    }

    fn refusal(&self) -> RecordBatch {
        let rows = Schema::new([Field::new("", DataType::Binary)]);
        RecordBatch::new_empty(if self.as_rows { rows.physical() } else { self.schema.physical() })
    }
}

impl Stage for Project {
    fn push(&mut self, batch: RecordBatch) -> Result<()> {
        self.pending = Some(match self.project(&batch) {
            Ok(pending) => pending,
            Err(Stop::Declined) => Pending::Batch(self.refusal()),
            Err(Stop::Failed(error)) => return Err(error),
        });
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    fn pull(&mut self) -> Result<Option<RecordBatch>> {
        match self.pending.take() {
            Some(Pending::Batch(batch)) => Ok(Some(batch)),
            Some(Pending::Rows(mut rows)) => {
                let batch = rows.next_batch()?;
                self.pending = batch.is_some().then_some(Pending::Rows(rows));
                Ok(batch)
            }
            None => Ok(None),
        }
    }
}
