//! What both sets of exports do, in safe Rust: keep the open stages, and turn panics into errors.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use firesteel_core::stage::Run;
use firesteel_core::{Error, Result, request};

use crate::allocator::Usage;

/// Handles are numbers in a table, not pointers, so a stale one cannot reach freed memory.
static STAGES: Mutex<BTreeMap<i64, Arc<Mutex<Option<Open>>>>> = Mutex::new(BTreeMap::new());
static NEXT_HANDLE: AtomicI64 = AtomicI64::new(1);

struct Open {
    run: Run,
    usage: Usage,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    // After a panic the host only closes the stage, which is safe in any state.
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::internal(format!("panic: {}", message.unwrap_or("no message"))))
    })
}

pub fn call(request: &[u8], blocks: Vec<u8>) -> Vec<u8> {
    catch_panic(|| Ok(request::answer(request, blocks))).unwrap_or_else(|error| request::refusal(&error))
}

pub fn open(spec: &[u8], environment: &[u8], broadcast: Vec<u8>) -> Result<i64> {
    let mut usage = Usage::default();
    let run = usage.meter(|| Run::open(spec, environment, broadcast))?;
    let handle = NEXT_HANDLE.fetch_add(1, Ordering::Relaxed);
    lock(&STAGES).insert(handle, Arc::new(Mutex::new(Some(Open { run, usage }))));
    Ok(handle)
}

pub fn with_stage<T>(handle: i64, work: impl FnOnce(&mut Run) -> Result<T>) -> Result<T> {
    let closed = || Error::internal("the stage is closed");
    let stage = lock(&STAGES).get(&handle).cloned().ok_or_else(closed)?;
    let mut stage = lock(&stage);
    let Open { run, usage } = stage.as_mut().ok_or_else(closed)?;
    usage.meter(|| work(run))
}

/// Frees a stage and gives its peak bytes, spill files and spilled bytes. Closing it again gives zeros.
pub fn close(handle: i64) -> [i64; 3] {
    let stage = lock(&STAGES).remove(&handle);
    stage.and_then(|stage| lock(&stage).take()).map_or([0; 3], |Open { run, usage }| {
        let spills = run.spills();
        [usage.peak, spills.files as i64, spills.bytes as i64]
    })
}
