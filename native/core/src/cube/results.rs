//! The last stage: merges each cell's parts from all tasks, and writes it out as rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use serde::{Deserialize, Serialize};

use super::cells::Cells;
use super::column::gather;
use super::design::Design;
use super::inbox::{Inbox, Merged};
use super::measures::{Measure, Selection};
use super::profile::Statistics;
use crate::Result;
use crate::block::Block;
use crate::schema::{Schema, batch_of};
use crate::stage::{Context, Stage};

const BATCH_ROWS: usize = 4096;

/// A few long values may stand in very many cells, so keys are counted at their full size.
const BATCH_KEY_BYTES: usize = 2 << 20;

/// What a cell turns into.
#[derive(Clone, Serialize, Deserialize)]
pub enum Shape {
    /// One row: its keys, its grouping id and these.
    Cube(Vec<Measure>),
    /// A row for each field.
    Profile(Statistics),
}

pub struct ResultStage {
    design: Arc<Design>,
    shape: Shape,
    schema: Schema,
    inbox: Inbox,
    /// Finished cells, and how many of them are written.
    writing: Option<(Cells, usize)>,
    is_finished: bool,
}

impl ResultStage {
    pub fn new(design: Arc<Design>, shape: Shape, schema: Schema, context: Context) -> Self {
        Self { inbox: Inbox::new(design.clone(), context), design, shape, schema, writing: None, is_finished: false }
    }

    /// The cells of the next batch.
    fn next_cells(&self, cells: &Cells, start: usize) -> Vec<u32> {
        let rows_per_cell = if let Shape::Profile(statistics) = &self.shape { statistics.len().max(1) } else { 1 };
        let mut end = cells.table.len.min(start + BATCH_ROWS.div_ceil(rows_per_cell));
        let bytes = |end: usize| -> usize {
            let keys = cells.numberings.iter().zip(&cells.table.codes);
            keys.map(|(numbering, codes)| numbering.value_bytes(&codes[start..end])).sum()
        };
        while end - start > 1 && bytes(end) * rows_per_cell > BATCH_KEY_BYTES {
            end = start.midpoint(end);
        }
        (start as u32..end as u32).collect()
    }

    fn write(&self, cells: &Cells, chosen: &[u32]) -> Result<RecordBatch> {
        let keys = cells.numberings.iter().zip(&cells.table.codes);
        let keys = keys.map(|(numbering, codes)| numbering.decode(&gather(codes, chosen)));
        let mut columns = keys.collect::<Result<Vec<ArrayRef>>>()?;
        let selection = Selection { design: &self.design, table: &cells.table, cells: chosen };
        match &self.shape {
            Shape::Cube(measures) => {
                for (measure, field) in measures.iter().zip(&self.schema.fields[columns.len()..]) {
                    columns.push(measure.evaluate(&selection, field)?);
                }
                batch_of(columns, chosen.len())
            }
            Shape::Profile(statistics) => statistics.rows(&selection, &columns[..self.design.keys]),
        }
    }
}

impl Stage for ResultStage {
    fn push(&mut self, batch: RecordBatch) -> Result<()> {
        Block::in_batch(&batch)?.into_iter().try_for_each(|block| self.inbox.receive(block.payload))
    }

    fn finish(&mut self) -> Result<()> {
        self.is_finished = true;
        Ok(())
    }

    fn pull(&mut self) -> Result<Option<RecordBatch>> {
        let (cells, start) = match self.writing.take() {
            Some(writing) => writing,
            None if !self.is_finished => return Ok(None),
            None => match self.inbox.merge()? {
                Some(Merged::Complete(cells)) => (cells, 0),
                Some(_) => return Ok(Some(RecordBatch::new_empty(self.schema.physical()))),
                None => return Ok(None),
            },
        };
        let chosen = self.next_cells(&cells, start);
        let (batch, end) = (self.write(&cells, &chosen)?, start + chosen.len());
        self.writing = Some((cells, end)).filter(|(cells, _)| end < cells.table.len);
        Ok(Some(batch))
    }
}
