//! Counts the bytes that each thread holds, so that a stage's peak memory is measured and not estimated.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

thread_local! {
    static USAGE: Cell<Usage> = const { Cell::new(Usage { held: 0, peak: 0 }) };
}

#[derive(Clone, Copy, Default)]
pub struct Usage {
    held: i64,
    pub peak: i64,
}

impl Usage {
    /// Charges what `work` allocates and frees on this thread to `self`.
    pub fn meter<T>(&mut self, work: impl FnOnce() -> T) -> T {
        USAGE.set(*self);
        let result = work();
        *self = USAGE.get();
        result
    }
}

fn count(bytes: i64) {
    let Usage { held, peak } = USAGE.get();
    USAGE.set(Usage { held: held + bytes, peak: peak.max(held + bytes) });
}

struct Counting;

// SAFETY: each method passes its arguments unchanged to the system allocator, and counting does not allocate.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as i64);
        // SAFETY: the caller upholds the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as i64);
        // SAFETY: the caller upholds the same contract.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        count(-(layout.size() as i64));
        // SAFETY: the caller upholds the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        count(new_size as i64 - layout.size() as i64);
        // SAFETY: the caller upholds the same contract.
        unsafe { System.realloc(pointer, layout, new_size) }
    }
}
