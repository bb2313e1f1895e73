//! The kinds of block that diff stages exchange, and the reading and writing of those that hold rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, NullArray, RecordBatch};
use serde::{Deserialize, Serialize};

use super::align::Comparison;
use super::values::{Canonical, Cell, Change, Observer, Outcome, walk, walk_one_sided};
use super::{Left, Right, SIDES, Side, both};
use crate::Result;
use crate::block::{Block, BlockQueue};
use crate::ipc::{Decoder, Encoder};
use crate::schema::batch_of;
use crate::stage::Stage;

#[derive(Clone, Copy)]
pub enum Kind {
    /// A [`super::tally::Tally`] as JSON.
    Tally,
    /// Other JSON, which the stage that reads it knows.
    Note,
    /// The leading 32 bits of key digests.
    Keys,
    /// Two batches whose rows are partners.
    Paired,
    /// 128-bit digests.
    Digests(Side),
    /// Rows yet to be compared.
    Rows(Side),
    OneSided(Side),
    /// Some fingerprints again, for the driver.
    Sample(Side),
}

impl Kind {
    pub fn byte(self) -> u8 {
        match self {
            Self::Tally => 0,
            Self::Note => 1,
            Self::Keys => 2,
            Self::Paired => 3,
            Self::Digests(side) => 4 + side as u8,
            Self::Rows(side) => 6 + side as u8,
            Self::OneSided(side) => 8 + side as u8,
            Self::Sample(side) => 10 + side as u8,
        }
    }

    pub fn is(self, block: &Block) -> bool {
        block.kind == self.byte()
    }

    /// The side for which `kind` gives this block's kind.
    pub fn side_of(block: &Block, kind: fn(Side) -> Self) -> Option<Side> {
        SIDES.into_iter().find(|side| kind(*side).is(block))
    }
}

pub enum Part {
    Rows(Side, RecordBatch),
    Paired([RecordBatch; 2]),
    OneSided(Side, RecordBatch),
}

impl Part {
    /// The batch of each side that the part has.
    pub fn batches(&self) -> [Option<&RecordBatch>; 2] {
        match self {
            Self::Rows(side, batch) | Self::OneSided(side, batch) => side.only(batch),
            Self::Paired(batches) => batches.each_ref().map(Some),
        }
    }

    pub fn len(&self) -> usize {
        self.batches().into_iter().flatten().next().map_or(0, RecordBatch::num_rows)
    }

    pub fn canonical(&self, comparison: &Comparison) -> Result<Rows> {
        let sides =
            both(|side| self.batches()[side].map(|batch| Canonical::rows(comparison, side, batch)).transpose())?;
        Ok(Rows { sides, len: self.len() })
    }
}

/// A part's rows, ready to compare.
pub struct Rows {
    pub sides: [Option<Canonical>; 2],
    pub len: usize,
}

impl Rows {
    pub fn at(&self, row: usize) -> [Option<Cell<'_>>; 2] {
        self.sides.each_ref().map(|side| side.as_ref().map(|rows| rows.at(row)))
    }

    /// Compares a row with its partner, or walks it alone if it has none.
    pub fn walk(&self, comparison: &Comparison, row: usize, observer: &mut impl Observer) -> Outcome {
        let cells = self.at(row);
        if let [Some(left), Some(right)] = cells {
            return walk(&comparison.root, [left, right], None, observer);
        }
        SIDES.into_iter().for_each(|side| {
            cells[side].into_iter().for_each(|cell| walk_one_sided(&comparison.root, side, cell, None, observer))
        });
        Outcome::Different
    }

    /// The nodes at which a row differs from its partner, in order.
    pub fn changed_nodes(&self, comparison: &Comparison, row: usize) -> Vec<usize> {
        struct Nodes(Vec<usize>);
        impl Observer for Nodes {
            fn change(&mut self, change: Change) {
                self.0.extend((change.outcome == Outcome::Different).then_some(change.node.id));
            }
        }
        let mut nodes = Nodes(Vec::new());
        self.walk(comparison, row, &mut nodes);
        nodes.0.sort_unstable();
        nodes.0.dedup();
        nodes.0
    }
}

/// What a stage's batches are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Input {
    /// One side's own table, or the listed columns of it.
    Table { side: Side, columns: Option<Vec<usize>> },
    /// Blocks, of which one side's rows are wanted.
    Rows(Side),
    /// Blocks, of which the paired and one-sided rows are wanted.
    Compared,
}

pub struct PartReader {
    decoders: [Decoder; 2],
    column_counts: [usize; 2],
}

impl PartReader {
    pub fn new(comparison: &Comparison) -> Self {
        Self {
            decoders: SIDES.map(|side| Decoder::with_schema(comparison.schema(side).physical())),
            column_counts: SIDES.map(|side| comparison.schema(side).fields.len()),
        }
    }

    /// The parts that `input` asks for in a batch. Columns that were not read are VOID.
    fn read(&mut self, input: &Input, batch: RecordBatch) -> Result<Vec<Part>> {
        let is_wanted = |block: &Block| match input {
            Input::Rows(side) => Kind::Rows(*side).is(block),
            _ => Kind::side_of(block, Kind::Rows).is_none(),
        };
        match input {
            Input::Table { side, columns: None } => Ok(vec![Part::Rows(*side, batch)]),
            Input::Table { side, columns: Some(positions) } => {
                let mut columns =
                    vec![Arc::new(NullArray::new(batch.num_rows())) as ArrayRef; self.column_counts[*side]];
                positions
                    .iter()
                    .zip(batch.columns())
                    .for_each(|(position, column)| columns[*position] = column.clone());
                Ok(vec![Part::Rows(*side, batch_of(columns, batch.num_rows())?)])
            }
            _ => Block::in_batch(&batch)?
                .into_iter()
                .filter(is_wanted)
                .filter_map(|block| self.decode(&block).transpose())
                .collect(),
        }
    }

    /// The rows in a block, if it holds any.
    pub fn decode(&mut self, block: &Block) -> Result<Option<Part>> {
        let mut payload = block.payload.clone();
        let mut batch = |side: Side| self.decoders[side].batch(&mut payload);
        Ok(if Kind::Paired.is(block) {
            Some(Part::Paired(both(batch)?))
        } else if let Some(side) = Kind::side_of(block, Kind::Rows) {
            Some(Part::Rows(side, batch(side)?))
        } else if let Some(side) = Kind::side_of(block, Kind::OneSided) {
            Some(Part::OneSided(side, batch(side)?))
        } else {
            None
        })
    }
}

/// A stage that works on parts, however they arrive.
pub trait PartStage: Send + 'static {
    fn take(&mut self, part: Part) -> Result<()>;
    fn finish(&mut self) -> Result<()>;
    fn pull(&mut self) -> Result<Option<RecordBatch>>;
}

impl Input {
    pub fn feed(self, comparison: &Comparison, stage: impl PartStage) -> Result<Box<dyn Stage>> {
        Ok(Box::new(Fed { input: self, reader: PartReader::new(comparison), stage }))
    }
}

struct Fed<S> {
    input: Input,
    reader: PartReader,
    stage: S,
}

impl<S: PartStage> Stage for Fed<S> {
    fn push(&mut self, batch: RecordBatch) -> Result<()> {
        self.reader.read(&self.input, batch)?.into_iter().try_for_each(|part| self.stage.take(part))
    }

    fn finish(&mut self) -> Result<()> {
        self.stage.finish()
    }

    fn pull(&mut self) -> Result<Option<RecordBatch>> {
        self.stage.pull()
    }
}

#[derive(Default)]
pub struct PartWriter {
    pub queue: BlockQueue,
    encoders: [Encoder; 2],
}

impl PartWriter {
    /// Adds rows that have no dictionaries.
    pub fn write(&mut self, label: i32, part: &Part) -> Result<()> {
        let mut encode = |side: Side, batch| self.encoders[side].encode(batch);
        let (kind, pieces) = match part {
            Part::Rows(side, batch) => (Kind::Rows(*side), encode(*side, batch)?),
            Part::OneSided(side, batch) => (Kind::OneSided(*side), encode(*side, batch)?),
            Part::Paired([left, right]) => (Kind::Paired, [encode(Left, left)?, encode(Right, right)?].concat()),
        };
        self.queue.push(label, kind.byte(), &pieces);
        Ok(())
    }
}
