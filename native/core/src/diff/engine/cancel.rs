//! The reduce side of the first pass: equal fingerprints cancel, and the keys of the rest are kept.

use arrow::array::RecordBatch;

use super::DigestCounter;
use super::fingerprint::key_prefix;
use crate::Result;
use crate::block::{Block, BlockQueue, FOR_DRIVER, UNLABELLED};
use crate::diff::parts::Kind;
use crate::diff::tally::Tally;
use crate::stage::{Context, Stage};

/// Keys are gathered up to this many before they are written.
const KEYS_PER_BLOCK: usize = 16 << 10;

pub fn open_cancel(context: Context) -> Result<Box<dyn Stage>> {
    let counter = DigestCounter::new(context);
    Ok(Box::new(Cancel { counter, tally: Tally::default(), queue: BlockQueue::default(), counting: false }))
}

struct Cancel {
    counter: DigestCounter,
    tally: Tally,
    queue: BlockQueue,
    counting: bool,
}

impl Cancel {
    fn cancel_some(&mut self) -> Result<()> {
        let mut keys = Vec::new();
        while self.counting && keys.len() < KEYS_PER_BLOCK {
            match self.counter.next_slice(true)? {
                Some(counts) => {
                    let unmatched = counts.filter(|(_, [left, right])| left != right);
                    keys.extend(unmatched.map(|(fingerprint, _)| key_prefix(fingerprint).to_le_bytes()));
                }
                None => self.counting = false,
            }
        }
        self.tally.unmatched += keys.len() as u64;
        self.queue.push(UNLABELLED, Kind::Keys.byte(), &[keys.as_flattened()]);
        if self.counting { Ok(()) } else { self.queue.push_json(FOR_DRIVER, Kind::Tally.byte(), &self.tally) }
    }
}

impl Stage for Cancel {
    fn push(&mut self, batch: RecordBatch) -> Result<()> {
        let blocks = Block::in_batch(&batch)?;
        self.tally.merge(&Tally::of(&blocks)?);
        blocks.iter().try_for_each(|block| self.counter.add(block))
    }

    fn finish(&mut self) -> Result<()> {
        self.counting = true;
        Ok(())
    }

    fn pull(&mut self) -> Result<Option<RecordBatch>> {
        if self.counting {
            self.cancel_some()?;
        }
        self.queue.pull()
    }
}
