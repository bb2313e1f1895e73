//! Arrow IPC messages, read in place and written without repeating their schema.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use arrow::buffer::Buffer;
use arrow::datatypes::SchemaRef;
use arrow::error::ArrowError;
use arrow_ipc::convert::try_fb_to_schema;
use arrow_ipc::reader::{read_dictionary, read_record_batch};
use arrow_ipc::writer::{IpcWriteOptions, StreamEncoder};
use arrow_ipc::{MetadataVersion, root_as_message_with_opts};
use flatbuffers::VerifierOptions;

use crate::Result;
use crate::schema::MAX_NESTING;

/// Enough for 128-bit decimals, so that every buffer can be read where it lies.
pub const ALIGNMENT: usize = 16;

/// A continuation marker and the length of the metadata.
const PREFIX_BYTES: usize = 8;

fn malformed(reason: impl ToString) -> ArrowError {
    ArrowError::IpcError(reason.to_string())
}

/// Splits `length` bytes off the front of a buffer.
pub fn split_off(buffer: &mut Buffer, length: usize) -> Result<Buffer> {
    if length > buffer.len() {
        return Err(malformed("the message is truncated").into());
    }
    let front = buffer.slice_with_length(0, length);
    buffer.advance(length);
    Ok(front)
}

/// Reads a stream in which a new schema may come at any time: Parquet turns dictionaries on and off between pages.
#[derive(Default)]
pub struct Decoder {
    schema: Option<SchemaRef>,
    dictionaries: HashMap<i64, ArrayRef>,
}

impl Decoder {
    /// A decoder for what an [`Encoder`] of the same schema wrote.
    pub fn with_schema(schema: SchemaRef) -> Self {
        Self { schema: Some(schema), ..Self::default() }
    }

    /// Consumes whole messages up to the next batch, which points into `input`.
    pub fn next(&mut self, input: &mut Buffer) -> Result<Option<RecordBatch>> {
        // A map takes two levels in Arrow.
        let limits = VerifierOptions { max_depth: 2 * MAX_NESTING + 16, ..VerifierOptions::default() };
        while !input.is_empty() {
            let prefix = split_off(input, PREFIX_BYTES)?;
            let [0xff, 0xff, 0xff, 0xff, a, b, c, d] = *prefix else {
                return Err(malformed("a message does not start with the continuation marker").into());
            };
            let metadata = split_off(input, u32::from_le_bytes([a, b, c, d]) as usize)?;
            if metadata.is_empty() {
                continue;
            }
            let message = root_as_message_with_opts(&limits, &metadata).map_err(malformed)?;
            let body = split_off(input, usize::try_from(message.bodyLength()).map_err(malformed)?)?;
            if let Some(schema) = message.header_as_schema() {
                *self = Self::with_schema(Arc::new(try_fb_to_schema(schema)?));
                continue;
            }
            let schema = self.schema.clone().ok_or_else(|| malformed("a batch came before its schema"))?;
            let version = message.version();
            if let Some(dictionary) = message.header_as_dictionary_batch() {
                // Copied, because a dictionary outlives the buffer that the host wants to fill again.
                let body = Buffer::from_slice_ref(body.as_slice());
                read_dictionary(&body, dictionary, &schema, &mut self.dictionaries, &version)?;
                continue;
            }
            let batch = message.header_as_record_batch().ok_or_else(|| malformed("a message of an unknown kind"))?;
            return Ok(Some(read_record_batch(&body, batch, schema, &self.dictionaries, None, &version)?));
        }
        Ok(None)
    }

    /// The batch at the front of `input`, which must hold one.
    pub fn batch(&mut self, input: &mut Buffer) -> Result<RecordBatch> {
        Ok(self.next(input)?.ok_or_else(|| malformed("a batch is missing"))?)
    }
}

/// Writes batches without dictionaries as bare messages, for a reader that knows their schema.
#[derive(Default)]
pub struct Encoder(Option<StreamEncoder>);

impl Encoder {
    /// The message in pieces, most of which are the batch's own buffers. Every batch must have the same schema.
    pub fn encode(&mut self, batch: &RecordBatch) -> Result<Vec<Buffer>> {
        let encoder = match &mut self.0 {
            Some(encoder) => encoder,
            unset => {
                let options = IpcWriteOptions::try_new(ALIGNMENT, false, MetadataVersion::V5)?;
                let encoder = unset.insert(StreamEncoder::try_new_with_options(&batch.schema(), options)?);
                // The first message of a stream is its schema: spend it on nothing.
                encoder.encode(&RecordBatch::new_empty(batch.schema()))?;
                encoder
            }
        };
        Ok(encoder.encode(batch)?)
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::Int64Array;

    use super::*;
    use crate::schema::batch_of;

    #[test]
    fn every_truncation_is_an_error() {
        let batch = batch_of(vec![Arc::new(Int64Array::from(vec![Some(1), None]))], 2).unwrap();
        let bytes: Vec<u8> = Encoder::default().encode(&batch).unwrap().iter().flat_map(|b| b.to_vec()).collect();
        let decode = |length| Decoder::with_schema(batch.schema()).batch(&mut Buffer::from(&bytes[..length]));
        assert_eq!(decode(bytes.len()).unwrap(), batch);
        assert!((0..bytes.len()).all(|length| decode(length).is_err()));
    }
}
