//! One stage on one partition, as a host sees it: IPC bytes in, IPC bytes out.

use arrow::buffer::{Buffer, MutableBuffer};

use super::{Context, Environment, Spec, Stage, portable};
use crate::block::Block;
use crate::ipc::{Decoder, Encoder};
use crate::schema::Schema;
use crate::{Error, Result, json};

pub struct Spills {
    pub files: u64,
    pub bytes: u64,
}

pub struct Run {
    stage: Box<dyn Stage>,
    context: Context,
    portable_output: Option<Schema>,
    input: MutableBuffer,
    decoder: Decoder,
    encoder: Encoder,
    finished: bool,
}

impl Run {
    /// `spec` comes from the job's plan, `environment` is an [`Environment`] as JSON, and `broadcast` holds blocks.
    pub fn open(spec: &[u8], environment: &[u8], broadcast: Vec<u8>) -> Result<Self> {
        let mut environment: Environment = json::parse(environment)?;
        let portable_output = environment.portable_output.take();
        let context = Context::new(environment, Block::split(broadcast.into())?)?;
        let stage = json::parse::<Spec>(spec)?.open(context.clone())?;
        let (input, decoder, encoder) = Default::default();
        Ok(Self { stage, context, portable_output, input, decoder, encoder, finished: false })
    }

    /// At least `capacity` bytes for the host to write its next messages into. Growing keeps what it has written.
    ///
    /// The memory is ours, so a stage can keep a batch without copying it.
    pub fn input(&mut self, capacity: usize) -> Result<&mut [u8]> {
        if capacity > i32::MAX as usize {
            return Err(Error::Argument("A batch of input is over firesteel's limit of 2 GB".into()));
        }
        if capacity > self.input.len() {
            self.input.resize(capacity, 0);
        }
        Ok(self.input.as_slice_mut())
    }

    /// Takes the whole messages in the first `length` bytes of the input, and says whether the stage wants more.
    pub fn push(&mut self, length: usize) -> Result<bool> {
        if self.finished || length > self.input.len() {
            return Err(Error::internal("a push after the end of the input or of its buffer"));
        }
        // A small batch that the stage keeps must not pin a large buffer.
        if length < self.input.len() / 2 {
            return self.push_messages(Buffer::from_slice_ref(&self.input[..length]));
        }
        let shared = Buffer::from(std::mem::take(&mut self.input));
        let wants_input = self.push_messages(shared.slice_with_length(0, length));
        self.input = shared.into_mutable().unwrap_or_default();
        wants_input
    }

    fn push_messages(&mut self, mut messages: Buffer) -> Result<bool> {
        while let Some(batch) = self.decoder.next(&mut messages)? {
            self.stage.push(if self.portable_output.is_some() { portable::to_physical(&batch)? } else { batch })?;
        }
        Ok(self.stage.wants_input())
    }

    pub fn finish(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.finished, true) {
            return Err(Error::internal("a stage was finished twice"));
        }
        self.input = MutableBuffer::default();
        self.stage.finish()
    }

    /// The next batch of output as one IPC message in pieces, without a schema: the plan has told the host that.
    pub fn pull(&mut self) -> Result<Option<Vec<Buffer>>> {
        let Some(mut batch) = self.stage.pull()? else { return Ok(None) };
        if let Some(schema) = &self.portable_output {
            batch = portable::from_physical(&batch, schema)?;
        }
        self.encoder.encode(&batch).map(Some)
    }

    pub fn spills(&self) -> Spills {
        self.context.spills()
    }
}
