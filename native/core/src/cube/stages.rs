//! Strings the stages and exchanges of a design together.

use std::sync::Arc;

use arrow::array::AsArray;
use arrow::datatypes::Int32Type;
use serde::{Deserialize, Serialize};

use super::cells::{Cells, Table};
use super::design::{Design, Lane};
use super::results::{ResultStage, Shape};
use super::rollup::RollUpStage;
use super::scan::ScanStage;
use super::sender::Sender;
use super::wire::Outgoing;
use crate::job::{Plan, Session, StagePlan, sql_bytes};
use crate::schema::Schema;
use crate::stage::{Context, Spec, Stage};
use crate::{Error, Result};

/// Spark's default for what one task reads.
const TASK_SOURCE_BYTES: u64 = 128 << 20;

/// The source bytes whose values, if they all differ, fill a bucket that is merged without spilling.
const VALUE_BUCKET_SOURCE_BYTES: u64 = 32 << 20;

/// Spark's default for the least that one task reads, when there are cores to spare.
const MIN_TASK_SOURCE_BYTES: u64 = 4 << 20;

/// Each task that rolls up its own cells sends its own part of every grouping, so that is for few tasks to do.
const MAX_ROLLING_SCANS: u64 = 8;

#[derive(Serialize, Deserialize)]
pub struct StageSpec {
    design: Arc<Design>,
    work: Work,
}

/// `buckets` is the size of the exchange that follows.
#[derive(Serialize, Deserialize)]
enum Work {
    Scan { buckets: usize, rolls_up: bool },
    RollUp { buckets: usize },
    Results { shape: Shape, schema: Schema },
}

impl StageSpec {
    pub fn open(self, context: Context) -> Result<Box<dyn Stage>> {
        Ok(match self.work {
            Work::Scan { buckets, rolls_up } => Box::new(ScanStage::new(self.design, buckets, rolls_up, context)?),
            Work::RollUp { buckets } => Box::new(RollUpStage::new(self.design, buckets, context)?),
            Work::Results { shape, schema } => Box::new(ResultStage::new(self.design, shape, schema, context)),
        })
    }
}

/// The rows that a design makes of the job's input, which has `bytes` at its source.
pub fn plan(design: Design, shape: Shape, schema: Schema, session: &Session, bytes: Option<u64>) -> Result<Plan> {
    let design = Arc::new(design);
    let stage = |name, work| StagePlan::new(name, &Spec::Cube(StageSpec { design: design.clone(), work }));
    let [scan, roll_up, results] = match shape {
        Shape::Cube(_) => ["CubeScan", "CubeRollUp", "Cube"],
        Shape::Profile(_) => ["ProfileScan", "ProfileCount", "Profile"],
    };
    let buckets = if design.keys == 0 { 1 } else { session.buckets(bytes, TASK_SOURCE_BYTES) };
    let scans = |bytes: u64| {
        bytes.div_ceil(TASK_SOURCE_BYTES).max(bytes.div_ceil(MIN_TASK_SOURCE_BYTES).min(session.parallelism as u64))
    };
    let has_few_scans = bytes.is_some_and(|bytes| scans(bytes) <= MAX_ROLLING_SCANS);
    let rolling = |plan: StagePlan| StagePlan { growth: design.groupings.count() as u64, ..plan };
    let input = Plan::Input { index: 0 };
    let mut parts = if design.distincts.is_empty() && (has_few_scans || design.groupings.count() == 1) {
        input.stage(rolling(stage(scan, Work::Scan { buckets, rolls_up: true })?))
    } else {
        let bucket_bytes = if design.distincts.is_empty() { TASK_SOURCE_BYTES } else { VALUE_BUCKET_SOURCE_BYTES };
        let first = session.buckets(bytes, bucket_bytes);
        let finest = input.stage(stage(scan, Work::Scan { buckets: first, rolls_up: false })?);
        finest.exchange(first).stage(rolling(stage(roll_up, Work::RollUp { buckets })?))
    };
    if design.has_grand_total() {
        parts = Plan::union([parts, empty_total(&design, buckets)?]);
    }
    let results = stage(results, Work::Results { shape, schema: schema.clone() })?;
    Ok(parts.exchange(buckets).stage(StagePlan { schema, ..results }))
}

/// A block with the grand total of no rows. An empty input may have no partition, and so no task to send one.
fn empty_total(design: &Arc<Design>, buckets: usize) -> Result<Plan> {
    let Cells { mut numberings, table, .. } = Cells::new(design, Lane::Results, 0);
    let mut codes: Vec<_> = numberings[..design.keys].iter_mut().map(|key| vec![key.number_null()]).collect();
    codes.push(vec![numberings[design.keys].number_word(design.groupings.total() as i64)]);
    let table = &Table { len: 1, codes, ..Table::new(table.keys, Vec::new()) };
    let mut sender = Sender::new(design.clone(), buckets)?;
    sender.send(&Outgoing { lane: Lane::Results, table, numberings: &numberings, first_state: 0 })?;
    let row = sender.queue.pull()?.ok_or_else(|| Error::internal("the grand total was not sent"))?;
    let (label, block) =
        (row.column(0).as_primitive::<Int32Type>().value(0), row.column(1).as_binary::<i32>().value(0));
    Ok(Plan::OneRow.project([format!("{label} AS bucket"), format!("{} AS block", sql_bytes(block))]))
}
