//! Drives a diff from the driver: chooses the path, and adapts to what each step finds.

use serde::{Deserialize, Serialize};

use super::align::{Comparison, Setup};
use super::engine::{Compare, Fingerprint, Pack, share_of_changed_rows};
use super::inference::Search;
use super::options::Options;
use super::result::{DIFFERENCES, Finished, Method, ROWS};
use super::tally::Tally;
use super::{Side, Work, both};
use crate::block::Block;
use crate::job::{Plan, Reply, Session, StagePlan, Step, Table};
use crate::request::Request;
use crate::{Error, Result};

const METHOD_SETTING: &str = "spark.firesteel.diff.method";
const BROADCAST_SETTING: &str = "spark.firesteel.diff.maxBroadcastBytes";
const DEFAULT_BROADCAST_BYTES: u64 = 32 << 20;

/// Up to this size at the source, one task is done before several could be scheduled.
const SINGLE_TASK_BYTES: u64 = 1 << 20;

/// Below this size at the source, a wasted first pass costs less than probing for one.
const PROBE_FROM_BYTES: u64 = 256 << 20;
const PROBE_HEAD_BYTES: u64 = 8 << 20;

/// Past this share of changed rows, picking them out saves less than the first pass costs.
const MOSTLY_CHANGED: f64 = 0.5;

/// A bucket of rows this large is compared without spilling, under the default memory budget.
const ROW_BUCKET_BYTES: u64 = 24 << 20;

/// The source bytes whose fingerprints fill a bucket, if a row takes as little as 16 bytes there.
const FINGERPRINT_BUCKET_SOURCE_BYTES: u64 = 64 << 20;

/// How much larger than its Parquet files a table typically is in memory.
const EXPANSION: u64 = 3;

const FINGERPRINTS: &str = "fingerprints";
const KEYS: &str = "keys";
const SELECTED: &str = "selected";

#[derive(Deserialize)]
pub struct Arguments {
    tables: [Table; 2],
    session: Session,
    options: Options,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub setup: Setup,
    pub session: Session,
    pub rereadable: bool,
    /// Both tables' size at the source.
    pub bytes: Option<u64>,
    pub key_inferred: bool,
}

/// What the steps that just ran were for.
#[derive(Serialize, Deserialize)]
pub enum Progress {
    Sketched(Search),
    Probed,
    Fingerprinted,
    /// The first pass's tally.
    ComparedUnmatched(Tally),
    Compared(Method),
}

pub fn description(what: &str) -> String {
    format!("firesteel diff: {what}")
}

impl Job {
    pub fn new(Arguments { tables, session, options }: Arguments) -> Result<Self> {
        let [left, right] = &tables;
        Ok(Self {
            rereadable: left.rereadable && right.rereadable,
            bytes: left.bytes.zip(right.bytes).map(|(left, right)| left.saturating_add(right)),
            key_inferred: options.join_cols.is_none(),
            setup: Setup {
                schemas: both(|side| tables[side].schema())?,
                options,
                case_sensitive: session.case_sensitive,
                time_zone: session.time_zone.clone(),
                seed: rand::random(),
            },
            session,
        })
    }

    pub fn comparison(&self) -> Result<Comparison> {
        Comparison::new(&self.setup)
    }

    pub fn start(self) -> Result<Reply> {
        let comparison = self.comparison()?;
        if self.setup.options.join_cols.is_none() {
            return self.infer_key(Search::new(&comparison));
        }
        let is_under = |limit| self.bytes.is_some_and(|bytes| bytes < limit);
        match self.session.setting::<String>(METHOD_SETTING)?.as_deref().unwrap_or("auto") {
            "auto" | "fingerprint" if !self.rereadable => self.compare_all(None),
            "auto" if is_under(SINGLE_TASK_BYTES) => self.compare_in_one_task(),
            "auto" if !is_under(PROBE_FROM_BYTES) => self.probe(),
            "auto" | "fingerprint" => self.fingerprint(),
            "one_pass" => self.compare_all(None),
            other => {
                Err(Error::Argument(format!("{METHOD_SETTING} is \"{other}\": use auto, fingerprint or one_pass")))
            }
        }
    }

    pub fn resume(self, progress: Progress, blocks: &[Block]) -> Result<Reply> {
        let release = |name: &str| Step::Release { name: name.to_string() };
        let tally = Tally::of(blocks)?;
        match progress {
            Progress::Sketched(search) => {
                let search = search.advance(&self.comparison()?, blocks)?;
                self.infer_key(search)
            }
            Progress::Probed if share_of_changed_rows(blocks).is_some_and(|share| share > MOSTLY_CHANGED) => {
                self.compare_all(None)
            }
            Progress::Probed => self.fingerprint(),
            Progress::Fingerprinted if tally.unmatched == 0 => {
                // The kept keys, of which there are none, stand in for the differing rows.
                Ok(Finished::new(self, Method::Fingerprint, KEYS, tally).reply()?.after([release(FINGERPRINTS)]))
            }
            Progress::Fingerprinted => {
                let broadcast_cap = self.session.setting(BROADCAST_SETTING)?.unwrap_or(DEFAULT_BROADCAST_BYTES);
                let fits = tally.unmatched * size_of::<u32>() as u64 <= broadcast_cap;
                let reply = if fits {
                    self.compare_unmatched(tally)?
                } else {
                    self.compare_all(Some(tally.bytes))?.after([release(KEYS)])
                };
                Ok(Reply { steps: reply.steps.into_iter().chain([release(FINGERPRINTS)]).collect(), ..reply })
            }
            Progress::ComparedUnmatched(first) if is_same_input(&first, &tally) => {
                Finished::new(self, Method::Fingerprint, DIFFERENCES, tally).reply()
            }
            // The input changed between the passes, so only a single read can be trusted.
            Progress::ComparedUnmatched(_) => {
                let job = Self { rereadable: false, ..self };
                Ok(job.compare_all(Some(tally.bytes))?.after([DIFFERENCES, SELECTED, KEYS].map(release)))
            }
            Progress::Compared(method) => Finished::new(self, method, DIFFERENCES, tally).reply(),
        }
    }

    fn then(self, steps: Vec<Step>, progress: Progress) -> Result<Reply> {
        Reply::continue_with(steps, &Request::Diff(super::Request::Resume(Box::new(self), progress)))
    }

    /// Both tables, each through a stage.
    fn read_both(&self, stage: impl Fn(Side) -> Result<StagePlan>) -> Result<Plan> {
        let read = |side: Side| {
            Ok(Plan::Input { index: side as usize }
                .stage(StagePlan { indeterminate: !self.rereadable, ..stage(side)? }))
        };
        both(read).map(Plan::union)
    }

    fn infer_key(mut self, search: Search) -> Result<Reply> {
        let comparison = self.comparison()?;
        if let Some(key) = search.outcome(&comparison) {
            self.setup.options.join_cols = Some(key);
            return self.start();
        }
        let step = Step::Collect { plan: search.plan(&comparison)?, description: description("inferring the key") };
        self.then(vec![step], Progress::Sketched(search))
    }

    /// Fingerprints the first rows of each side, to notice cheaply if most of the rows have changed.
    fn probe(self) -> Result<Reply> {
        let plan = self.read_both(|side| {
            let head = Work::Fingerprint(Fingerprint { side, buckets: 1, head_bytes: Some(PROBE_HEAD_BYTES) });
            Ok(StagePlan {
                sample_partitions: Some(self.session.parallelism.div_ceil(2).min(8)),
                ..head.plan(&self.setup)?
            })
        })?;
        self.then(vec![Step::Collect { plan, description: description("probing the first rows") }], Progress::Probed)
    }

    fn fingerprint(self) -> Result<Reply> {
        let buckets = self.session.buckets(self.bytes, FINGERPRINT_BUCKET_SOURCE_BYTES);
        let fingerprints = self
            .read_both(|side| Work::Fingerprint(Fingerprint { side, buckets, head_bytes: None }).plan(&self.setup))?;
        let steps = vec![
            shuffle(FINGERPRINTS, fingerprints, buckets, "fingerprinting the rows"),
            self.materialise(KEYS, Plan::held(FINGERPRINTS), Work::Cancel, "matching the fingerprints")?,
        ];
        self.then(steps, Progress::Fingerprinted)
    }

    fn compare_unmatched(self, first_pass: Tally) -> Result<Reply> {
        let row_bytes = first_pass.bytes.div_ceil(first_pass.rows_read().max(1));
        let buckets = self.session.buckets(Some(first_pass.unmatched * row_bytes), ROW_BUCKET_BYTES);
        let rows = self.read_both(|side| {
            let pack = Work::Pack(Pack { side, buckets, only_unmatched: true });
            Ok(StagePlan { broadcast: Some(KEYS.to_string()), ..pack.plan(&self.setup)? })
        })?;
        let steps = vec![
            Step::Broadcast {
                name: KEYS.into(),
                plan: Plan::held(KEYS),
                description: description("sharing the unmatched keys"),
            },
            shuffle(SELECTED, rows, buckets, "reading the unmatched rows"),
            self.compare(Plan::held(SELECTED), Compare::default())?,
        ];
        self.then(steps, Progress::ComparedUnmatched(first_pass))
    }

    /// Every row of both tables, packed for an exchange, and the number of buckets.
    pub fn pack_all(&self, measured_bytes: Option<u64>) -> Result<(Plan, usize)> {
        let bytes = measured_bytes.or(self.bytes.map(|bytes| bytes.saturating_mul(EXPANSION)));
        let buckets = self.session.buckets(bytes, ROW_BUCKET_BYTES);
        Ok((self.pack(buckets)?, buckets))
    }

    fn pack(&self, buckets: usize) -> Result<Plan> {
        self.read_both(|side| Work::Pack(Pack { side, buckets, only_unmatched: false }).plan(&self.setup))
    }

    fn compare_all(self, measured_bytes: Option<u64>) -> Result<Reply> {
        let (rows, buckets) = self.pack_all(measured_bytes)?;
        let steps =
            vec![shuffle(ROWS, rows, buckets, "reading the rows"), self.compare(Plan::held(ROWS), Compare::default())?];
        self.then(steps, Progress::Compared(Method::OnePass))
    }

    fn compare_in_one_task(self) -> Result<Reply> {
        let step = self.compare(self.pack(1)?.gather(), Compare { keep_input: true, ..Compare::default() })?;
        self.then(vec![step], Progress::Compared(Method::SingleTask))
    }

    fn compare(&self, rows: Plan, compare: Compare) -> Result<Step> {
        self.materialise(DIFFERENCES, rows, Work::Compare(compare), "comparing the rows")
    }

    fn materialise(&self, name: &str, input: Plan, work: Work, what: &str) -> Result<Step> {
        let plan = input.stage(work.plan(&self.setup)?);
        Ok(Step::Materialise { name: name.into(), plan, description: description(what), recomputable: self.rereadable })
    }
}

fn shuffle(name: &str, blocks: Plan, buckets: usize, what: &str) -> Step {
    Step::Shuffle { name: name.into(), plan: blocks.exchange(buckets), description: description(what) }
}

/// Whether the second pass read as many rows as the first, and found exactly the rows that did not cancel there.
fn is_same_input(first: &Tally, second: &Tally) -> bool {
    let levels = first.levels.len().max(second.levels.len());
    first.balance == second.balance
        && (0..levels).all(|level| first.level(level).present == second.level(level).present)
}
