//! The stages that find the rows that differ.
//!
//! ```text
//! first pass    Fingerprint ── exchange ── Cancel ── keys that did not match ─┐ broadcast
//! second pass   Pack ───────── exchange ── Compare ── differing rows          │
//!                 └───────────────────────────────────────────────────────────┘
//! ```
//!
//! Without the first pass, `Pack` sends every row.

mod cancel;
mod chunk;
mod compare;
mod digests;
mod fingerprint;
mod pack;
mod pairing;
mod sorter;

pub use cancel::open_cancel;
pub use compare::{Compare, Keep};
pub use digests::{DigestCounter, DigestSender};
pub use fingerprint::{Fingerprint, share_of_changed_rows};
pub use pack::Pack;

use crate::stage::Context;

/// How much a map task gathers before it writes a block for each bucket: enough for efficient blocks, and little
/// enough to stay in the processor's cache when the buckets are few.
fn flush_bytes(context: &Context, buckets: usize) -> usize {
    const BLOCK_BYTES: usize = 128 << 10;
    // Writing the blocks takes as much memory again.
    (buckets * BLOCK_BYTES).min(context.memory_share() / 3)
}
