//! Finds the delimiter, the title and the header in the start of a file.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::records::{Dialect, Record};
use super::{dates, numbers};
use crate::report::spelling::{counted, literal};
use crate::{Error, Result};

const USUAL_DELIMITERS: [char; 4] = ['\t', ';', '|', ','];
/// These occur in ordinary values too, so they count only if every row agrees.
const RARE_DELIMITERS: [char; 4] = ['\u{1}', '^', '~', ':'];
/// The records that decide the layout.
const EVIDENCE: usize = 200;
const MAX_TITLE_ROWS: usize = 50;
/// Spark's own limit.
const MAX_COLUMNS: usize = 20_480;

/// What the user said about the file. The rest is detected.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Options {
    pub encoding: Option<String>,
    pub delimiter: Option<String>,
    pub escape: Option<String>,
    pub header: Option<bool>,
    pub skip_rows: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Layout {
    #[serde(flatten)]
    pub dialect: Dialect,
    pub line_ending: String,
    /// The rows above the header, empty ones aside.
    pub title: Vec<String>,
    pub header: bool,
    /// The header could as well be a row of data.
    pub header_is_doubtful: bool,
    /// The header or the first row is the first thing in the file.
    pub starts_at_top: bool,
    /// Every name is in quotes, so `""` says no more than an empty field does. In a lone column it is a row.
    pub quotes_everything: bool,
    /// Fields in each row. Those beyond `columns` come of trailing delimiters.
    pub width: usize,
    pub columns: Vec<String>,
    /// Where the rows start in the text.
    #[serde(skip)]
    pub data_start: usize,
}

impl Layout {
    /// `None` if the text ends before the header does.
    pub fn detect(name: &str, text: &str, is_whole: bool, options: &Options) -> Result<Option<Self>> {
        if let Some(escape) = options.escape.as_deref().filter(|escape| !["\"", "\\"].contains(escape)) {
            return Err(Error::Argument(format!("escape is {}: use a quote or a backslash", literal(Some(escape)))));
        }
        let first_break =
            text.split('"').step_by(2).chain([text]).find_map(|part| part.find(['\r', '\n']).map(|at| &part[at..]));
        let line_ending = match first_break {
            Some(rest) if rest.trim_start_matches('\r').starts_with('\n') && rest.starts_with('\r') => "\r\n",
            Some(rest) if rest.starts_with('\r') => "\r",
            _ => "\n",
        };
        let start = Start { text, is_whole, terminator: if line_ending == "\r" { '\r' } else { '\n' }, options };
        let mut dialect = start.dialect(match &options.delimiter {
            Some(given) => given_delimiter(given)?,
            None => start.delimiter(name)?,
        });
        let records = start.records(dialect);
        let header = options.header.unwrap_or(true);
        // Without a header, nothing tells a title from a row with few values.
        let skipped = options.skip_rows.unwrap_or_else(|| if header { title_rows(&records, dialect) } else { 0 });
        let Some(first) = records.get(skipped) else {
            return match (is_whole, skipped) {
                (false, _) => Ok(None),
                (_, 0) => Err(Error::Argument(format!("{name} is empty"))),
                _ => Err(Error::Argument(format!(
                    "skip_rows is {skipped}, but {name} has {}",
                    counted(records.len() as u64, "row")
                ))),
            };
        };
        if first.width() > MAX_COLUMNS {
            return Err(Error::Argument(format!("{name} has more than {}", counted(MAX_COLUMNS as u64, "column"))));
        }
        let line = |record: &Record| text[record.start..record.end].trim_end_matches(['\r', '\n']);
        dialect.padded = dialect.padded && is_padded(line(first), dialect.delimiter);
        let (names, rows) = (first.values(dialect), &records[skipped + 1..]);
        let rows: Vec<_> = rows.iter().map(|row| row.values(dialect)).collect();
        let is_unused = |column: &usize| {
            let mut values = rows.iter().chain([&names]).filter_map(|row| row.get(*column));
            header && values.all(|value| value.trim().is_empty())
        };
        let used = names.len() - (1..names.len()).rev().take_while(is_unused).count();
        // The header and the rows need not agree on trailing delimiters.
        let ends_in_blanks = |row: &Vec<String>| {
            row.len() == rows[0].len() && row.get(used..).is_some_and(|rest| rest.concat().trim().is_empty())
        };
        let width = rows.first().filter(|_| rows.iter().all(ends_in_blanks)).map_or(names.len(), Vec::len);
        Ok(Some(Self {
            dialect,
            line_ending: line_ending.into(),
            title: records[..skipped].iter().map(|record| line(record).into()).collect(),
            header,
            header_is_doubtful: options.header.is_none() && resembles_data(&names, &rows),
            starts_at_top: first.start == 0,
            quotes_everything: used > 1 && line(first).starts_with('"') && line(first).matches('"').count() >= 2 * used,
            width,
            columns: unique_names(names[..used].iter().map(|name| if header { name.trim() } else { "" })),
            data_start: if header { first.end } else { first.start },
        }))
    }
}

fn given_delimiter(text: &str) -> Result<char> {
    match text.as_bytes() {
        b"\\t" | b"tab" => Ok('\t'),
        [byte] if !b"\"\r\n".contains(byte) => Ok(char::from(*byte)),
        _ => Err(Error::Argument(format!(
            "delimiter is {}: use one ASCII character other than a quote or a line break",
            literal(Some(text))
        ))),
    }
}

fn is_padded(line: &str, delimiter: char) -> bool {
    let after: Vec<_> = line.split('"').step_by(2).flat_map(|part| part.split(delimiter).skip(1)).collect();
    !after.is_empty() && after.iter().all(|field| field.starts_with(' '))
}

struct Start<'a> {
    text: &'a str,
    is_whole: bool,
    terminator: char,
    options: &'a Options,
}

impl Start<'_> {
    fn has_backslash_escapes(&self, delimiter: char) -> bool {
        // Where quotes are doubled, a backslash and a quote can only end a value or precede another quote.
        let continues = |rest: &str| !rest.is_empty() && !rest.starts_with([delimiter, '"', '\r', '\n']);
        // `"5\""` is whole only with backslash escapes, and `"C:\"` only without.
        let telling = || self.text.split(self.terminator).filter(|line| line.matches("\\\"").count() % 2 == 1);
        let unpaired = telling().filter(|line| line.contains("\\\"\"") && line.matches('"').count() % 2 == 1).count();
        self.text.split("\\\"").skip(1).any(continues) || 2 * unpaired > telling().count()
    }

    fn dialect(&self, delimiter: char) -> Dialect {
        let detected = || if self.has_backslash_escapes(delimiter) { '\\' } else { '"' };
        let escape = self.options.escape.as_ref().and_then(|given| given.chars().next()).unwrap_or_else(detected);
        let mut lines = self.text.split(self.terminator).take(MAX_TITLE_ROWS);
        let padded = lines.any(|line| is_padded(line, delimiter));
        Dialect { delimiter, terminator: self.terminator, escape, padded }
    }

    /// The first whole records that hold something.
    fn records(&self, dialect: Dialect) -> Vec<Record> {
        let mut records = dialect.records(self.text, EVIDENCE.saturating_add(self.options.skip_rows.unwrap_or(0)));
        records.retain(|record| !record.is_blank() && (self.is_whole || record.end < self.text.len()));
        records
    }

    fn delimiter(&self, name: &str) -> Result<char> {
        let lines: Vec<_> = self.text.split(self.terminator).map(str::trim).take(EVIDENCE).collect();
        let is_one_number = |line: &&str| line.is_empty() || numbers::reads_with(line, ',');
        if !lines[0].contains(USUAL_DELIMITERS) && lines.concat().contains(',') && lines[1..].iter().all(is_one_number)
        {
            // One column with decimal commas, as a spreadsheet that separates by semicolons saves it.
            return Ok(';');
        }
        let rate = |delimiter: char| {
            let dialect = self.dialect(delimiter);
            let records = self.records(dialect);
            let records = records.get(self.options.skip_rows.unwrap_or(0)..)?;
            let width = usual_width(records)?;
            let agreeing = records.iter().filter(|row| row.width() == width && !row.has_stray_quote).count();
            let is_plausible = match RARE_DELIMITERS.contains(&delimiter) {
                true => agreeing == records.len() && agreeing > 1,
                false => records[0].width() > 1 || 2 * agreeing > records.len() || (width > 2 && agreeing > 1),
            };
            // Commas between digits are the weakest evidence: they may be decimal commas.
            let is_decimal = |row: &Record| {
                let line = &self.text.as_bytes()[row.start..row.end];
                line.windows(3).all(|near| near[1] != b',' || (near[0].is_ascii_digit() && near[2].is_ascii_digit()))
            };
            let is_weak =
                RARE_DELIMITERS.contains(&delimiter) || delimiter == ',' && records[1..].iter().all(is_decimal);
            let share = 1000 * agreeing / records.len();
            let is_usual = USUAL_DELIMITERS.contains(&delimiter);
            is_plausible
                .then_some(((share, is_usual, !is_weak || records.len() == 1, delimiter == '\t', width), delimiter))
        };
        let mut rated: Vec<_> = USUAL_DELIMITERS.into_iter().chain(RARE_DELIMITERS).filter_map(rate).collect();
        rated.sort_by_key(|(rating, _)| Reverse(*rating));
        match rated[..] {
            [(best, one), (next, other), ..] if best == next => Err(Error::Argument(format!(
                "{name} splits as evenly at {one:?} as at {other:?}: set delimiter to one of them"
            ))),
            [(_, delimiter), ..] => Ok(delimiter),
            [] => Ok(','),
        }
    }
}

/// The width, above one, that accounts for the most fields.
fn usual_width(records: &[Record]) -> Option<usize> {
    let mut fields = BTreeMap::new();
    for record in records.iter().filter(|record| record.width() > 1) {
        *fields.entry(record.width()).or_insert(0) += record.width();
    }
    fields.into_iter().max_by_key(|(_, fields)| *fields).map(|(width, _)| width)
}

/// How many records precede the header. A title is narrower than the table, or fills few of its cells.
fn title_rows(records: &[Record], dialect: Dialect) -> usize {
    let Some(width) = usual_width(records) else { return 0 };
    let fullest = records.iter().filter(|row| row.width() == width).map(Record::filled).max().unwrap_or(0);
    let is_header = |row: &Record| {
        // The first column of a table with an index has no name.
        let has_index = row.values(dialect)[0].is_empty() && row.filled() + 1 == width;
        row.width() == width && (2 * row.filled() > fullest || has_index)
    };
    let Some(position) = records.iter().take(MAX_TITLE_ROWS).position(is_header).filter(|position| *position > 0)
    else {
        return 0;
    };
    let (above, header) = (&records[position - 1], &records[position]);
    let is_set_apart = above.end < header.start;
    let is_narrow_header = !is_set_apart && above.filled() > 1 && above.filled() + 1 >= header.filled();
    let has_only_names = !header.values(dialect).iter().any(|value| is_typed(value));
    let is_plain_title = records[..position].iter().all(|row| row.width() == 1 || (row.filled() == 1 && width > 2));
    match (has_only_names && !is_narrow_header) || is_plain_title {
        true => position,
        // The row above is then the header, and the rows under it are too wide.
        false => records[..position].iter().position(|row| row.width() > 1).unwrap_or(0),
    }
}

fn is_typed(value: &str) -> bool {
    numbers::is_number(value.trim()) || dates::is_date(value.trim())
}

/// Whether the first row has numbers or dates, and in just the columns where the other rows have them.
fn resembles_data(first: &[String], rows: &[Vec<String>]) -> bool {
    let agrees = |(column, name): (usize, &String)| {
        let mut values =
            rows.iter().filter_map(|row| row.get(column)).filter(|value| !value.trim().is_empty()).peekable();
        name.trim().is_empty() || is_typed(name) || values.peek().is_none() || !values.all(|value| is_typed(value))
    };
    first.iter().any(|name| is_typed(name)) && first.iter().enumerate().all(agrees)
}

/// Spark's `_c0` for a missing name, and `name_2` for a repeated one.
fn unique_names<'a>(names: impl Iterator<Item = &'a str> + Clone) -> Vec<String> {
    let written: HashSet<_> = names.clone().map(str::to_lowercase).collect();
    let (mut taken, mut last_numbers) = (HashSet::new(), HashMap::new());
    let unique = |(position, name): (usize, &str)| {
        let stem = if name.is_empty() { format!("_c{position}") } else { name.to_string() };
        let (mut unique, number) = (stem.clone(), last_numbers.entry(stem.to_lowercase()).or_insert(1));
        while (unique != name && written.contains(&unique.to_lowercase())) || !taken.insert(unique.to_lowercase()) {
            *number += 1;
            unique = format!("{stem}_{number}");
        }
        unique
    };
    names.enumerate().map(unique).collect()
}
