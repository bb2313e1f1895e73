//! Records set aside on disk. The files have no name, so they vanish with their handle however the task ends.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use arrow::array::RecordBatch;
use arrow::buffer::{Buffer, MutableBuffer};
use arrow::datatypes::SchemaRef;

use super::Context;
use crate::ipc::{Decoder, Encoder};
use crate::{Error, Result};

pub struct SpillFile {
    context: Context,
    file: File,
    length: u64,
    encoder: Encoder,
    schema: Option<SchemaRef>,
    batches: Vec<Range<u64>>,
}

fn failed(context: &Context, source: io::Error) -> Error {
    Error::Spill { directory: context.spill_directory().display().to_string(), source }
}

impl SpillFile {
    pub fn new(context: &Context) -> Result<Self> {
        let file = tempfile::tempfile_in(context.spill_directory()).map_err(|error| failed(context, error))?;
        context.count_spill(1, 0);
        let context = context.clone();
        Ok(Self { context, file, length: 0, encoder: Encoder::default(), schema: None, batches: Vec::new() })
    }

    /// Appends the pieces as one record, and says where it lies.
    pub fn write(&mut self, pieces: &[impl AsRef<[u8]>]) -> Result<Range<u64>> {
        let start = self.length;
        let mut append = || {
            self.file.seek(SeekFrom::Start(start))?;
            let mut writer = io::BufWriter::with_capacity(64 << 10, &mut self.file);
            pieces.iter().try_for_each(|piece| writer.write_all(piece.as_ref()))?;
            writer.flush()
        };
        append().map_err(|error| failed(&self.context, error))?;
        self.length += pieces.iter().map(|piece| piece.as_ref().len() as u64).sum::<u64>();
        self.context.count_spill(0, self.length - start);
        Ok(start..self.length)
    }

    pub fn read(&mut self, record: Range<u64>) -> Result<Buffer> {
        let mut bytes = MutableBuffer::from_len_zeroed((record.end - record.start) as usize);
        let read = self.file.seek(SeekFrom::Start(record.start)).and_then(|_| self.file.read_exact(&mut bytes));
        read.map_err(|error| failed(&self.context, error))?;
        Ok(bytes.into())
    }

    /// Appends a batch without dictionaries. All of a file's batches have the same schema.
    pub fn write_batch(&mut self, batch: &RecordBatch) -> Result<()> {
        let message = self.encoder.encode(batch)?;
        let record = self.write(&message)?;
        self.batches.push(record);
        self.schema.get_or_insert_with(|| batch.schema());
        Ok(())
    }

    pub fn into_batches(mut self) -> SpillReader {
        let decoder = self.schema.take().map(Decoder::with_schema).unwrap_or_default();
        SpillReader { records: std::mem::take(&mut self.batches).into_iter(), decoder, file: self }
    }
}

/// The batches of a [`SpillFile`], in the order written.
pub struct SpillReader {
    file: SpillFile,
    records: std::vec::IntoIter<Range<u64>>,
    decoder: Decoder,
}

impl Iterator for SpillReader {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let record = self.records.next()?;
        Some(self.file.read(record).and_then(|mut message| self.decoder.batch(&mut message)))
    }
}
