//! Sends cells through an exchange.

use std::sync::Arc;

use super::design::{Design, Lane};
use super::wire::{Outgoing, Spread};
use crate::Result;
use crate::block::{BlockQueue, bucket_labels};
use crate::stage::Context;

/// The one kind of block here; its payload says the rest.
const CELLS: u8 = 0;

/// Buckets are sliced until there are about this many slices in all, so that each is merged in the processor's cache.
const RESULT_SLICES: usize = 32;
const VALUE_SLICES: usize = 64;

/// A smaller block would cost more to handle than its cells.
const MIN_BLOCK_BYTES: usize = 64 << 10;

pub struct Sender {
    design: Arc<Design>,
    labels: Vec<i32>,
    pub queue: BlockQueue,
}

impl Sender {
    pub fn new(design: Arc<Design>, buckets: usize) -> Result<Self> {
        Ok(Self { design, labels: bucket_labels(buckets)?, queue: BlockQueue::default() })
    }

    pub fn spread(&self, lane: Lane) -> Spread {
        let wanted = match lane {
            // Each slice would be rolled up on its own, and repeat the coarse groupings.
            Lane::Finest => 1,
            Lane::Results => RESULT_SLICES,
            // With many distinct counts, each is a slice already.
            _ => VALUE_SLICES.min(16 * VALUE_SLICES / self.design.distincts.len()),
        };
        Spread { buckets: self.labels.len(), slices: (wanted / self.labels.len()).max(1), depth: 0 }
    }

    /// How much of the results to send at once.
    pub fn batch_bytes(&self, context: &Context) -> usize {
        (MIN_BLOCK_BYTES * self.labels.len().max(RESULT_SLICES)).min(context.memory_share() / 16)
    }

    pub fn send(&mut self, cells: &Outgoing) -> Result<()> {
        cells.scatter(&self.design, self.spread(cells.lane), |bucket, payload| {
            self.queue.push(self.labels[bucket], CELLS, &[payload]);
            Ok(())
        })
    }
}
