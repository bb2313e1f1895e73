//! The one pass over the input: aggregates rows into the finest cells, and drops repeated values of distinct counts.

use std::cell::OnceCell;
use std::sync::Arc;

use arrow::array::RecordBatch;
use bytemuck::cast_slice;

use super::accumulators::Kind;
use super::cells::Cells;
use super::column::{Column, gather};
use super::design::{Design, Lane};
use super::rollup::RollUpStage;
use super::sender::Sender;
use super::source::{Reached, SourceReader};
use crate::Result;
use crate::stage::{Context, Stage};

/// Values that hardly repeat are sent once each block would have this many, while their table is still in the cache.
const UNREPEATED_BLOCK_CELLS: usize = 1024;
const MIN_UNREPEATED_CELLS: usize = 1 << 16;

/// Where the finest cells go.
enum Next {
    Exchange(Sender),
    /// They are rolled up in this task, which saves an exchange.
    RollUp(Box<RollUpStage>),
}

/// A source in one batch.
struct Read {
    all: Reached,
    present: OnceCell<Option<Reached>>,
}

impl Read {
    /// The values that are not NULL.
    fn present(&self) -> &Reached {
        let without_nulls = || Column::complete_rows(&[&self.all.column]).map(|rows| self.all.take(&rows));
        self.present.get_or_init(without_nulls).as_ref().unwrap_or(&self.all)
    }
}

pub struct ScanStage {
    design: Arc<Design>,
    context: Context,
    readers: Vec<SourceReader>,
    /// For each source, its accumulators.
    states: Vec<Vec<usize>>,
    /// The finest cells, then the values of each distinct count.
    lanes: Vec<Cells>,
    next: Next,
    is_finished: bool,
}

impl ScanStage {
    pub fn new(design: Arc<Design>, buckets: usize, rolls_up: bool, context: Context) -> Result<Self> {
        let readers = design.sources.iter().map(|source| SourceReader::new(source, &design.input)).collect();
        let mut states = vec![Vec::new(); design.sources.len()];
        for (state, (_, source)) in design.states.iter().enumerate() {
            source.iter().for_each(|source| states[*source].push(state));
        }
        let next = match rolls_up {
            true => Next::RollUp(Box::new(RollUpStage::new(design.clone(), buckets, context.clone())?)),
            false => Next::Exchange(Sender::new(design.clone(), buckets)?),
        };
        let mut stage = Self { design, context, readers, states, lanes: Vec::new(), next, is_finished: false };
        let lanes = std::iter::once(Lane::Finest).chain((0..stage.design.distincts.len()).map(Lane::Values));
        stage.lanes = lanes.map(|lane| stage.no_cells(lane)).collect();
        Ok(stage)
    }

    fn no_cells(&self, lane: Lane) -> Cells {
        Cells::new(&self.design, lane, self.context.memory_share() / 16 / (1 + self.design.distincts.len()))
    }

    /// Notes the values of each distinct count. Gives, by source, the positions in `present` of those that were new.
    fn note_values(&mut self, keys: &[Column], sources: &[Read]) -> Vec<Option<Vec<u32>>> {
        let mut novel = vec![None; sources.len()];
        for (counted, lane) in self.design.distincts.iter().zip(&mut self.lanes[1..]) {
            let several: Vec<Reached>;
            let mut values: Vec<_> = counted.iter().map(|source| &sources[*source].all).collect();
            if let [only] = counted[..] {
                values = vec![sources[only].present()];
            } else if let Some(rows) = Column::complete_rows(&values.iter().map(|v| &v.column).collect::<Vec<_>>()) {
                several = values.iter().map(|value| value.take(&rows)).collect();
                values = several.iter().collect();
            }
            let key = |key: &Column| values[0].owners.as_ref().map_or_else(|| key.clone(), |owners| key.take(owners));
            let columns: Vec<_> = keys.iter().map(key).chain(values.iter().map(|value| value.column.clone())).collect();
            let (known, cells) = (lane.table.len as u32, lane.place(&columns, values[0].column.len()));
            if let [only] = counted[..]
                && self.states[only].iter().any(|state| self.design.states[*state].0.skips_repeats())
            {
                novel[only] = Some((0..).zip(cells).filter(|(_, cell)| *cell >= known).map(|(row, _)| row).collect());
            }
        }
        novel
    }

    fn accumulate(&mut self, keys: &[Column], sources: &[Read], novel: &[Option<Vec<u32>>], rows: usize) {
        let finest = &mut self.lanes[0];
        let cells = finest.place(keys, rows);
        for ((states, source), novel) in self.states.iter().zip(sources).zip(novel) {
            let novel = novel.as_ref().map(|positions| source.present().take(positions));
            for state in states {
                let values = match (self.design.states[*state].0, &novel) {
                    (Kind::Nulls, _) if !source.all.column.has_nulls => continue,
                    (kind, _) if kind.sees_nulls() => &source.all,
                    (kind, Some(novel)) if kind.skips_repeats() => novel,
                    _ => source.present(),
                };
                let own_cells = values.owners.as_ref().map(|owners| gather(&cells, owners));
                finest.table.states[*state].update(own_cells.as_ref().unwrap_or(&cells), &values.column);
            }
        }
        if let Some(state) = self.design.states.iter().position(|(_, source)| source.is_none()) {
            finest.table.states[state].merge(&cells, cast_slice(&vec![1i64; rows]));
        }
    }

    /// The lane to send now, if any.
    fn lane_to_flush(&self) -> Option<usize> {
        let share = self.context.memory_share();
        let sender = match &self.next {
            _ if self.is_finished => return self.lanes.iter().position(|lane| lane.table.len > 0),
            Next::Exchange(sender) => sender,
            Next::RollUp(_) => {
                return (self.lanes[0].held_bytes() + self.lanes[0].coarser_bytes() > share * 7 / 8).then_some(0);
            }
        };
        let hardly_repeats = |lane: &Cells| {
            let (cells, to) = (lane.table.len, sender.spread(lane.lane));
            cells >= MIN_UNREPEATED_CELLS.max(UNREPEATED_BLOCK_CELLS * to.buckets * to.slices)
                && cells * 10 > lane.arrivals * 9
        };
        (1..self.lanes.len()).find(|lane| hardly_repeats(&self.lanes[*lane])).or_else(|| {
            let bytes = self.lanes.iter().map(Cells::held_bytes);
            let (largest, most) = bytes.clone().enumerate().max_by_key(|(_, bytes)| *bytes)?;
            // Sending a lane takes as much again.
            (bytes.sum::<usize>() + most > share * 7 / 8).then_some(largest)
        })
    }

    /// Empties a lane, and says whether there was anything in it.
    fn flush(&mut self, lane: usize) -> Result<bool> {
        let empty = self.no_cells(self.lanes[lane].lane);
        let cells = std::mem::replace(&mut self.lanes[lane], empty);
        match &mut self.next {
            _ if cells.table.len == 0 => return Ok(false),
            Next::Exchange(sender) => sender.send(&cells.outgoing())?,
            Next::RollUp(stage) if self.design.groupings.count() == 1 || self.is_finished && stage.inbox.is_empty() => {
                stage.start(cells, None)?
            }
            // Rolling up now would send the same coarse cells again and again.
            Next::RollUp(stage) => stage.inbox.keep(&cells.outgoing(), 1)?,
        }
        Ok(true)
    }
}

impl Stage for ScanStage {
    fn push(&mut self, batch: RecordBatch) -> Result<()> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let read = |reader: &mut SourceReader| Ok(Read { all: reader.read(&batch)?, present: OnceCell::new() });
        let sources = self.readers.iter_mut().map(read).collect::<Result<Vec<_>>>()?;
        let keys: Vec<_> = sources[..self.design.keys].iter().map(|key| key.all.column.clone()).collect();
        let novel = self.note_values(&keys, &sources);
        self.accumulate(&keys, &sources, &novel, batch.num_rows());
        Ok(())
    }

    fn finish(&mut self) -> Result<()> {
        self.is_finished = true;
        if let Next::RollUp(_) = self.next {
            self.flush(0)?;
        }
        if let Next::RollUp(stage) = &mut self.next { stage.finish() } else { Ok(()) }
    }

    fn pull(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            let output = match &mut self.next {
                Next::Exchange(sender) => sender.queue.pull()?,
                Next::RollUp(stage) => stage.pull()?,
            };
            if output.is_some() || !self.lane_to_flush().map_or(Ok(false), |lane| self.flush(lane))? {
                return Ok(output);
            }
        }
    }
}
