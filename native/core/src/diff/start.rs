//! Drives a diff from the driver: chooses the path, and adapts to what each step finds.

use serde::{Deserialize, Serialize};

use super::align::{Comparison, Setup};
use super::engine::{Compare, Fingerprint, Keep, Pack, share_of_changed_rows};
use super::inference::Search;
use super::options::Options;
use super::result::{DIFFERENCES, Finished, Method, ROWS};
use super::tally::Tally;
use super::{Side, Work, both};
use crate::block::Block;
use crate::job::{Partitions, Plan, Reply, Session, StagePlan, Step, Table};
use crate::request::Request;
use crate::{Error, Result};

const METHOD_SETTING: &str = "spark.firesteel.diff.method";
const TWO_WAVES_SETTING: &str = "spark.firesteel.diff.earlyCheckBytes";
const BROADCAST_SETTING: &str = "spark.firesteel.diff.maxBroadcastBytes";
const DEFAULT_BROADCAST_BYTES: u64 = 32 << 20;

/// Up to this size at the source, one task is done before several could be scheduled.
const SINGLE_TASK_BYTES: u64 = 1 << 20;

/// Below this size at the source, a wasted first pass costs too little to run it in two waves.
const TWO_WAVES_FROM_BYTES: u64 = 256 << 20;

/// The keys that all the first wave's tasks together show the driver.
const SAMPLED_KEYS: usize = 64 << 10;

/// Past this share of changed rows, picking them out saves less than the first pass costs.
const MOSTLY_CHANGED: f64 = 0.5;

/// A bucket of rows this large is compared without spilling, under the default memory budget.
const ROW_BUCKET_BYTES: u64 = 24 << 20;

/// The source bytes whose fingerprints fill a bucket, if a row takes as little as 16 bytes there.
const FINGERPRINT_BUCKET_SOURCE_BYTES: u64 = 64 << 20;

/// How much larger than its Parquet files a table typically is in memory.
const EXPANSION: u64 = 3;

const FIRST_WAVE: &str = "first wave";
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
    FirstWave,
    Fingerprinted,
    /// The first pass's tally.
    ComparedUnmatched(Tally),
    Compared(Method),
}

#[derive(Clone, Copy, PartialEq)]
enum Wave {
    First,
    Rest,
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
        let two_waves_from = self.session.setting(TWO_WAVES_SETTING)?.unwrap_or(TWO_WAVES_FROM_BYTES);
        let is_under = |limit| self.bytes.is_some_and(|bytes| bytes < limit);
        match self.session.setting::<String>(METHOD_SETTING)?.as_deref().unwrap_or("auto") {
            "auto" | "fingerprint" if !self.rereadable => self.compare_all(None, Keep::Differences),
            "auto" if !is_under(two_waves_from) => self.first_wave(),
            "auto" if is_under(SINGLE_TASK_BYTES) => self.compare_in_one_task(),
            "auto" | "fingerprint" => self.fingerprints(None).and_then(|all| self.match_fingerprints(all)),
            "one_pass" => self.compare_all(None, Keep::Differences),
            other => {
                Err(Error::Argument(format!("{METHOD_SETTING} is \"{other}\": use auto, fingerprint or one_pass")))
            }
        }
    }

    pub fn resume(self, progress: Progress, blocks: &[Block]) -> Result<Reply> {
        let tally = Tally::of(blocks)?;
        match progress {
            Progress::Sketched(search) => {
                let search = search.advance(&self.comparison()?, blocks)?;
                self.infer_key(search)
            }
            // The exchange then holds little but differing rows, so they are not copied out until they are asked for.
            Progress::FirstWave if share_of_changed_rows(blocks).is_some_and(|share| share > MOSTLY_CHANGED) => {
                Ok(self.compare_all(None, Keep::Nothing)?.after([release(FIRST_WAVE)]))
            }
            Progress::FirstWave => {
                let all = Plan::union([Plan::held(FIRST_WAVE), self.fingerprints(Some(Wave::Rest))?]);
                self.match_fingerprints(all)
            }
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
                    self.compare_all(Some(tally.bytes), Keep::Differences)?.after([release(KEYS)])
                };
                Ok(Reply { steps: reply.steps.into_iter().chain([release(FINGERPRINTS)]).collect(), ..reply })
            }
            Progress::ComparedUnmatched(first) if is_same_input(&first, &tally) => {
                Finished::new(self, Method::Fingerprint, DIFFERENCES, tally).reply()
            }
            // The input changed between the passes, so only a single read can be trusted.
            Progress::ComparedUnmatched(_) => {
                let job = Self { rereadable: false, ..self };
                Ok(job
                    .compare_all(Some(tally.bytes), Keep::Differences)?
                    .after([DIFFERENCES, SELECTED, KEYS].map(release)))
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

    /// The fingerprints of all partitions, of the first wave of tasks, or of the rest.
    fn fingerprints(&self, wave: Option<Wave>) -> Result<Plan> {
        let sample = self.session.parallelism.div_ceil(2).max(1);
        let partitions = wave.map(|wave| Partitions { sample, rest: wave == Wave::Rest });
        let sampled_keys = if wave == Some(Wave::First) { (SAMPLED_KEYS / (2 * sample)).max(64) } else { 0 };
        self.read_both(|side| {
            let work = Work::Fingerprint(Fingerprint { side, buckets: self.fingerprint_buckets(), sampled_keys });
            Ok(StagePlan { partitions, ..work.plan(&self.setup)? })
        })
    }

    fn fingerprint_buckets(&self) -> usize {
        self.session.buckets(self.bytes, FINGERPRINT_BUCKET_SOURCE_BYTES)
    }

    /// Starts the first pass, and stops to see whether most rows have changed. If not, none of the work is lost.
    fn first_wave(self) -> Result<Reply> {
        let step = self.materialise(FIRST_WAVE, self.fingerprints(Some(Wave::First))?, "fingerprinting some rows");
        self.then(vec![step], Progress::FirstWave)
    }

    fn match_fingerprints(self, fingerprints: Plan) -> Result<Reply> {
        let unmatched = Plan::held(FINGERPRINTS).stage(Work::Cancel.plan(&self.setup)?);
        let steps = vec![
            shuffle(FINGERPRINTS, fingerprints, self.fingerprint_buckets(), "fingerprinting the rows"),
            release(FIRST_WAVE),
            self.materialise(KEYS, unmatched, "matching the fingerprints"),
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

    fn compare_all(self, measured_bytes: Option<u64>, keep: Keep) -> Result<Reply> {
        let (rows, buckets) = self.pack_all(measured_bytes)?;
        let compare = if keep == Keep::Nothing {
            let work = Work::Compare(Compare { keep, ..Compare::default() });
            Step::Collect {
                plan: Plan::held(ROWS).stage(work.plan(&self.setup)?),
                description: description("comparing the rows"),
            }
        } else {
            self.compare(Plan::held(ROWS), Compare::default())?
        };
        self.then(vec![shuffle(ROWS, rows, buckets, "reading the rows"), compare], Progress::Compared(Method::OnePass))
    }

    fn compare_in_one_task(self) -> Result<Reply> {
        let step = self.compare(self.pack(1)?.gather(), Compare { keep_input: true, ..Compare::default() })?;
        self.then(vec![step], Progress::Compared(Method::SingleTask))
    }

    /// Compares packed rows, and holds those that differ.
    pub fn compare(&self, rows: Plan, compare: Compare) -> Result<Step> {
        Ok(self.materialise(DIFFERENCES, rows.stage(Work::Compare(compare).plan(&self.setup)?), "comparing the rows"))
    }

    fn materialise(&self, name: &str, plan: Plan, what: &str) -> Step {
        Step::Materialise { name: name.into(), plan, description: description(what), recomputable: self.rereadable }
    }
}

fn release(name: &str) -> Step {
    Step::Release { name: name.to_string() }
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
