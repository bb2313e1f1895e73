//! What a stage may use of its executor: memory, threads, disk and a broadcast.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::Deserialize;

use crate::block::Block;
use crate::schema::Schema;
use crate::{Error, Result};

/// Below this a stage would spend its time on tiny spills.
const MIN_SHARE_BYTES: usize = 1 << 20;

/// The stages open in this process, which share its pool of memory.
static OPEN_STAGES: AtomicUsize = AtomicUsize::new(0);

/// What the host says about the executor.
#[derive(Clone, Deserialize)]
pub struct Environment {
    /// The memory that all stages in the process may hold together.
    pub pool_bytes: usize,
    /// How many tasks may run at once in the process.
    pub task_slots: usize,
    /// `spark.task.cpus`.
    pub threads: usize,
    pub spill_directory: PathBuf,
    /// The stage's output schema, from a host that speaks Spark's public Arrow types instead of the physical ones.
    #[serde(default)]
    pub portable_output: Option<Schema>,
}

#[derive(Clone)]
pub struct Context(Arc<Shared>);

struct Shared {
    environment: Environment,
    broadcast: Vec<Block>,
    threads: Option<ThreadPool>,
    spill_files: AtomicU64,
    spilled_bytes: AtomicU64,
}

impl Drop for Shared {
    fn drop(&mut self) {
        OPEN_STAGES.fetch_sub(1, Relaxed);
    }
}

impl Context {
    pub(crate) fn new(environment: Environment, broadcast: Vec<Block>) -> Result<Self> {
        let build_pool = || ThreadPoolBuilder::new().num_threads(environment.threads).build();
        let threads = (environment.threads > 1).then(build_pool).transpose().map_err(Error::internal)?;
        OPEN_STAGES.fetch_add(1, Relaxed);
        Ok(Self(Arc::new(Shared { environment, broadcast, threads, spill_files: 0.into(), spilled_bytes: 0.into() })))
    }

    /// This stage's share of the pool. It shrinks while more stages are open, so ask again before each growth.
    pub fn memory_share(&self) -> usize {
        let Environment { pool_bytes, task_slots, .. } = self.0.environment;
        (pool_bytes / task_slots.max(OPEN_STAGES.load(Relaxed)).max(1)).max(MIN_SHARE_BYTES)
    }

    pub(crate) fn broadcast(&self) -> &[Block] {
        &self.0.broadcast
    }

    /// Sorts on the task's own thread, or on as many threads as Spark gave the task cores.
    pub fn sort_by_key<T: Send, K: Ord>(&self, values: &mut [T], key: impl Fn(&T) -> K + Send + Sync) {
        match &self.0.threads {
            Some(pool) => pool.install(|| values.par_sort_unstable_by_key(key)),
            None => values.sort_unstable_by_key(key),
        }
    }

    pub(super) fn spill_directory(&self) -> &PathBuf {
        &self.0.environment.spill_directory
    }

    pub(super) fn count_spill(&self, files: u64, bytes: u64) {
        self.0.spill_files.fetch_add(files, Relaxed);
        self.0.spilled_bytes.fetch_add(bytes, Relaxed);
    }

    pub(super) fn spills(&self) -> super::Spills {
        super::Spills { files: self.0.spill_files.load(Relaxed), bytes: self.0.spilled_bytes.load(Relaxed) }
    }
}
