//! Rows from evenly spaced windows of a file, and the row count that their density implies.

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};

use super::decoding::{self, Piece};
use super::layout::{Layout, Options};
use super::records::Record;
use crate::report::spelling::{counted, number};
use crate::{Error, Result};

const HEAD_BYTES: u64 = 64 << 10;
/// A file up to this size is read whole, so its counts are exact.
const WHOLE_BYTES: u64 = 1 << 20;
const MAX_HEAD_BYTES: u64 = 16 << 20;
const MAX_WINDOWS_BYTES: u64 = 64 << 20;
const MIN_HEAD_ROWS: usize = 8;
/// Rows to validate at least, which makes the estimate good to a few percent however few rows are wanted.
const MIN_VALIDATED_ROWS: u64 = 8000;
const MIN_WINDOW_ROWS: u64 = 8;
const MIN_WINDOWS: u64 = 250;
const MAX_ROWS: u64 = 100_000;
const MAX_BAD_ROWS: usize = 10;
/// The characters of a last line that tell it from others.
pub const ENDING_LENGTH: usize = 1000;

/// An offset and a length.
type Range = (u64, u64);

#[derive(Serialize, Deserialize)]
pub struct Sampling {
    pub name: String,
    /// `None` for a stream, of which only the start can be read.
    pub size: Option<u64>,
    pub rows: i64,
    /// How many seeks the file system makes quickly.
    pub max_windows: u64,
    /// The caller needs no estimate, so no more is read than `rows` need.
    pub is_brief: bool,
    pub options: Options,
    /// What the bytes hold: the head, and then any windows.
    pub ranges: Vec<Range>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    /// Ask again with these ranges.
    Read(Vec<Range>),
    Sample(Box<Sample>),
}

#[derive(Debug, Serialize)]
pub struct Sample {
    pub layout: Layout,
    pub encoding: &'static str,
    pub rows: Vec<Vec<String>>,
    pub validated_rows: u64,
    pub estimated_rows: Option<u64>,
    pub is_exact: bool,
    pub bad_rows: Vec<BadRow>,
    /// The end of the last line as it would read inside quotes, unless it would close them.
    pub ending: Option<String>,
    pub has_replacement_character: bool,
    pub has_quoted_line_break: bool,
}

#[derive(Debug, Serialize)]
pub struct BadRow {
    pub offset: u64,
    pub problem: String,
}

impl Sampling {
    pub fn answer(&self, bytes: &[u8]) -> Result<Answer> {
        if !(1..=MAX_ROWS as i64).contains(&self.rows) {
            return Err(Error::Argument(format!("rows is {}: use 1 to {}", self.rows, number(MAX_ROWS))));
        }
        let encoding = decoding::encoding(self.options.encoding.as_deref())?;
        let read_head = |length: u64| Ok(Answer::Read(vec![(0, length.min(self.size.unwrap_or(length)))]));
        let Some(&(_, head_length)) = self.ranges.first() else {
            return read_head(if self.is_brief || self.size > Some(WHOLE_BYTES) { HEAD_BYTES } else { WHOLE_BYTES });
        };
        if self.ranges.iter().map(|range| range.1).sum::<u64>() != bytes.len() as u64 && self.size.is_some() {
            return Err(Error::InputChanged(format!("{} changed while it was sampled", self.name)));
        }
        let is_whole = self.size.map_or((bytes.len() as u64) < head_length, |size| size == head_length);
        let (head, windows) = bytes.split_at(bytes.len().min(head_length as usize));
        let head = Piece::head(&self.name, head, encoding, is_whole)?;
        let layout = Layout::detect(&self.name, &head.text, is_whole, &self.options)?;
        let mut records = layout.as_ref().map_or(Vec::new(), |layout| {
            let all = layout.dialect.records(&head.text, usize::MAX).into_iter();
            all.filter(|record| record.start >= layout.data_start).collect()
        });
        if !is_whole {
            records.pop();
        }
        let is_enough = is_whole || records.len() >= MIN_HEAD_ROWS;
        if !is_enough && head_length < MAX_HEAD_BYTES {
            return read_head(4 * head_length);
        }
        let Some(layout) = layout.filter(|_| is_whole || !records.is_empty()) else {
            return Err(Error::Argument(format!(
                "{} has no whole row in its first {} MB: a quote is never closed, or this is not CSV",
                self.name,
                MAX_HEAD_BYTES >> 20
            )));
        };
        let data_start = head.file_offset(layout.data_start);
        let mut found = Found::new(layout, encoding);
        match (self.size, records.last()) {
            (Some(size), Some(last)) if !is_whole && self.ranges.len() == 1 => {
                let row_bytes = (head.file_offset(last.end) - data_start).div_ceil(records.len() as u64);
                return Ok(Answer::Read(self.windows(head_length, size, row_bytes)));
            }
            (Some(size), _) if !is_whole => self.read_windows(&mut found, &head, records, windows, size)?,
            _ => {
                found.add(&head, records, is_whole);
                found.sample.is_exact = is_whole;
                found.sample.estimated_rows = is_whole.then(|| found.sample.validated_rows + found.bad_rows);
            }
        }
        Ok(Answer::Sample(Box::new(found.finish(self.rows as usize))))
    }

    /// The head again, and windows from its end to the file's. If they would cover the file, the whole file.
    fn windows(&self, head: u64, size: u64, row_bytes: u64) -> Vec<Range> {
        let rows = self.rows as u64;
        let affordable = MAX_WINDOWS_BYTES / (MIN_WINDOW_ROWS * row_bytes);
        let (min_windows, min_rows) = if self.is_brief { (1, 0) } else { (MIN_WINDOWS, MIN_VALIDATED_ROWS) };
        let count = rows.max(min_windows).min(self.max_windows).min(affordable).max(1);
        let rows_each = (2 * rows).max(min_rows).div_ceil(count).max(MIN_WINDOW_ROWS);
        let length = (rows_each * row_bytes).max(512).min(MAX_WINDOWS_BYTES / count).next_multiple_of(2);
        if head + count * length >= size {
            return vec![(0, size)];
        }
        let slack = u128::from(size - head - count * length);
        let window = |index: u64| {
            let gap = (slack * u128::from(index + 1) / u128::from(count)) as u64;
            let offset = (head + gap + index * length) & !1;
            (offset, if index + 1 == count { size - offset } else { length })
        };
        [(0, head)].into_iter().chain((0..count).map(window)).collect()
    }

    fn read_windows(&self, found: &mut Found, head: &Piece, first: Vec<Record>, bytes: &[u8], size: u64) -> Result<()> {
        let (dialect, width) = (found.sample.layout.dialect, found.sample.layout.width);
        // Quotes that stand for inches would pass for the ends of quoted values.
        let may_start_in_quotes = !first.iter().any(|record| record.has_stray_quote);
        let head_rows = first.iter().filter(|record| !record.is_blank()).count() as u64;
        found.add(head, first, false);
        let (mut rest, mut starts) = (bytes, 0);
        for &(offset, length) in &self.ranges[1..] {
            let (window, after) = rest.split_at(length as usize);
            rest = after;
            let piece = Piece::window(&self.name, window, offset, found.encoding)?;
            let mut records = dialect.records_within(&piece.text, may_start_in_quotes);
            let is_last = offset + length == size;
            let cut = if is_last { None } else { records.pop() };
            let rows = || records.iter().filter(|record| !record.is_blank());
            // Lines that are mostly of other widths, and not all of the same, are the inside of a long quoted value.
            let is_prose = 2 * rows().filter(|record| record.width() == width).count() < rows().count()
                && (rows().any(|record| record.width() != records[0].width()) || records[0].width() == 1);
            if !is_prose {
                starts += (rows().count() + usize::from(cut.is_some_and(|record| !record.is_blank()))) as u64;
                found.add(&piece, records, is_last);
            }
        }
        let beyond_head = (size - self.ranges[0].1) as f64 * starts as f64 / bytes.len() as f64;
        found.sample.estimated_rows = Some(head_rows + beyond_head.round() as u64);
        Ok(())
    }
}

/// The sample while it is gathered.
struct Found {
    sample: Sample,
    encoding: &'static Encoding,
    bad_rows: u64,
    /// The good rows of each piece.
    pieces: Vec<Vec<Record>>,
}

impl Found {
    fn new(layout: Layout, encoding: &'static Encoding) -> Self {
        let sample = Sample {
            layout,
            encoding: encoding.name(),
            rows: Vec::new(),
            validated_rows: 0,
            estimated_rows: None,
            is_exact: false,
            bad_rows: Vec::new(),
            ending: None,
            has_replacement_character: false,
            has_quoted_line_break: false,
        };
        Self { sample, encoding, bad_rows: 0, pieces: Vec::new() }
    }

    fn add(&mut self, piece: &Piece, mut records: Vec<Record>, is_last: bool) {
        let Layout { width, dialect, quotes_everything, starts_at_top, .. } = self.sample.layout;
        let text = piece.text.as_str();
        let problem = |record: &Record| {
            // A record that is still open would swallow a further line.
            let is_open =
                || dialect.records(&format!("{}{}x", &text[record.start..], dialect.terminator), 2).len() == 1;
            if record.end == text.len() && record.has_stray_quote && is_open() {
                return Some("has a quote that is never closed".into());
            }
            (record.width() != width).then(|| format!("has {}, not {width}", counted(record.width() as u64, "field")))
        };
        records.retain(|record| {
            if record.is_blank() {
                let has_empty_string =
                    starts_at_top && !quotes_everything && text[record.start..record.end].contains("\"\"");
                return has_empty_string && record.width() == width;
            }
            let Some(problem) = problem(record) else { return true };
            self.bad_rows += 1;
            if self.sample.bad_rows.len() < MAX_BAD_ROWS {
                self.sample.bad_rows.push(BadRow { offset: piece.file_offset(record.start), problem });
            }
            false
        });
        if is_last {
            let last_line = text.trim_end().rfind(dialect.terminator).map(|start| text[start + 1..].trim_end());
            self.sample.ending = last_line.filter(|line| !line.replace("\"\"", "").contains('"')).map(|line| {
                let line = line.replace("\"\"", "\"");
                line.chars().skip(line.chars().count().saturating_sub(ENDING_LENGTH)).collect()
            });
        }
        self.sample.has_replacement_character |= text.contains('\u{fffd}');
        self.sample.has_quoted_line_break |= records.iter().any(|record| record.has_line_break(dialect));
        self.sample.validated_rows += records.len() as u64;
        self.pieces.extend((!records.is_empty()).then_some(records));
    }

    /// Takes `wanted` distinct rows in file order, as evenly from the pieces as their lengths allow.
    fn finish(mut self, wanted: usize) -> Sample {
        let layout = &self.sample.layout;
        let wanted = wanted.min(self.sample.validated_rows as usize);
        let mut counts = vec![0; self.pieces.len()];
        let mut left = wanted;
        while left > 0 {
            let open: Vec<_> = (0..counts.len()).filter(|piece| counts[*piece] < self.pieces[*piece].len()).collect();
            for position in spread(left.min(open.len()), open.len()) {
                counts[open[position]] += 1;
                left -= 1;
            }
        }
        for (records, count) in self.pieces.iter().zip(counts) {
            self.sample.rows.extend(spread(count, records.len()).map(|position| {
                let mut values = records[position].values(layout.dialect);
                values.truncate(layout.columns.len());
                values
            }));
        }
        self.sample
    }
}

/// `count` evenly spaced positions below `total`, with the first and the last.
fn spread(count: usize, total: usize) -> impl Iterator<Item = usize> {
    (0..count).map(move |index| index * (total - 1) / (count - 1).max(1))
}
