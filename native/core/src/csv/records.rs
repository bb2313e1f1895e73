//! Splits text into records as Spark will, also from the middle of a file.

use std::borrow::Cow;

use csv::{ByteRecord, ReaderBuilder, Terminator};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Dialect {
    pub delimiter: char,
    /// A line feed, which a carriage return may precede, or a carriage return alone.
    pub terminator: char,
    /// What precedes a quote inside quotes: another quote, or the backslash of Spark's own writer.
    pub escape: char,
    /// Spaces follow each delimiter, and belong to no value.
    pub padded: bool,
}

#[derive(Debug)]
pub struct Record {
    /// Its position in the text.
    pub start: usize,
    pub end: usize,
    fields: ByteRecord,
    /// It has an odd number of quotes.
    pub has_stray_quote: bool,
}

impl Record {
    pub fn width(&self) -> usize {
        self.fields.len()
    }

    /// How many fields hold more than white space.
    pub fn filled(&self) -> usize {
        self.fields.iter().filter(|field| !field.trim_ascii().is_empty()).count()
    }

    pub fn is_blank(&self) -> bool {
        self.fields.as_slice().trim_ascii().is_empty()
    }

    pub fn has_line_break(&self, dialect: Dialect) -> bool {
        self.fields.as_slice().contains(&(dialect.terminator as u8))
    }

    pub fn values(&self, dialect: Dialect) -> Vec<String> {
        let value = |(position, field): (usize, &[u8])| {
            let field = if position + 1 == self.width() { field.strip_suffix(b"\r").unwrap_or(field) } else { field };
            String::from_utf8_lossy(if dialect.padded { field.trim_ascii_start() } else { field }).into_owned()
        };
        self.fields.iter().enumerate().map(value).collect()
    }
}

impl Dialect {
    /// The records of `text`, which starts at one. The last may be cut short.
    pub fn records(self, text: &str, limit: usize) -> Vec<Record> {
        let bytes = self.with_quotes_first(text.as_bytes());
        let mut reader = ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(self.delimiter as u8)
            .terminator(Terminator::Any(self.terminator as u8))
            .escape((self.escape != '"').then_some(self.escape as u8))
            .from_reader(&*bytes);
        let (mut records, mut fields, mut end) = (Vec::new(), ByteRecord::new(), 0);
        // Reading from memory, at any width, cannot fail.
        while records.len() < limit && reader.read_byte_record(&mut fields).unwrap_or(false) {
            let start = end + bytes[end..].iter().take_while(|byte| **byte == self.terminator as u8).count();
            end = reader.position().byte() as usize;
            let has_stray_quote = self.quotes(&bytes[start..end]) % 2 == 1;
            records.push(Record { start, end, fields: fields.clone(), has_stray_quote });
        }
        records
    }

    fn quotes(self, bytes: &[u8]) -> usize {
        let all = bytes.iter().filter(|byte| **byte == b'"').count();
        if self.escape == '"' { all } else { all - bytes.windows(2).filter(|pair| pair == b"\\\"").count() }
    }

    /// Moves each opening quote ahead of the padding before it, where the csv crate looks for it.
    fn with_quotes_first(self, bytes: &[u8]) -> Cow<'_, [u8]> {
        let mut bytes = Cow::Borrowed(bytes);
        let mut is_inside = false;
        for position in 0..if self.padded { bytes.len() } else { 0 } {
            if bytes[position] == b'"' {
                let padding = bytes[..position].iter().rev().take_while(|byte| **byte == b' ').count();
                if !is_inside {
                    bytes.to_mut().swap(position - padding, position);
                }
                is_inside = !is_inside;
            }
        }
        bytes
    }

    /// The records that start within `text`, which itself starts anywhere, perhaps between quotes.
    ///
    /// Both readings are tried. The wrong one takes a closing quote for an opening one, which leaves a stray.
    pub fn records_within(self, text: &str, may_start_in_quotes: bool) -> Vec<Record> {
        let strays = |records: &[Record]| records.iter().rev().skip(1).filter(|record| record.has_stray_quote).count();
        let mut records = self.records(&format!("x{text}"), usize::MAX);
        if may_start_in_quotes && strays(&records) > 0 {
            let quoted = self.records(&format!("\"{text}"), usize::MAX);
            let opened = self.records(&format!("{}{text}", self.delimiter), usize::MAX);
            for other in [opened, quoted] {
                if strays(&other) < strays(&records) && other.len() > 1 {
                    records = other;
                }
            }
        }
        let in_text = |record: Record| Record { start: record.start - 1, end: record.end - 1, ..record };
        records.into_iter().skip(1).map(in_text).collect()
    }
}
