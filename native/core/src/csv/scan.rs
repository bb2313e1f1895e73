//! The options and guards with which Spark's reader gives a file's rows as text, or fails.
//!
//! Spark reads permissively, and puts the text of a row of the wrong width in an extra column. SQL then tells the
//! empty rows from the broken ones, which Spark's own `FAILFAST` cannot.

use std::collections::BTreeMap;

use encoding_rs::{Encoding, UTF_8};
use serde::{Deserialize, Serialize};

use super::decoding;
use super::layout::Layout;
use super::sample::ENDING_LENGTH;
use crate::job::sql_text;
use crate::{Error, Result};

const BROKEN: &str = "_firesteel_broken";
/// NULL, unless computing it fails the job.
const REFUSAL: &str = "_firesteel_refusal";
const POSITION: &str = "_firesteel_position";
/// What the parser gives for an empty field without quotes. It is a noncharacter, so no text holds it.
const NOTHING: &str = "\u{fdd0}";

#[derive(Serialize, Deserialize)]
pub struct Scan {
    name: String,
    layout: Layout,
    encoding: Option<String>,
    /// The ending of each file whose sample has one.
    endings: Vec<String>,
    /// A file could be read only from its start, so its last line is not known.
    has_unseen_end: bool,
    /// U+FFFD is a character of the file, and not what Spark made of bytes in another encoding.
    has_replacement_character: bool,
    trim: bool,
    keep_empty_rows: bool,
    null_value: Option<String>,
}

#[derive(Serialize)]
pub struct Plan {
    options: BTreeMap<&'static str, String>,
    /// The string columns that Spark reads.
    fields: Vec<String>,
    steps: Vec<Step>,
    /// The value of each of the layout's columns.
    values: Vec<String>,
    /// Whether the line in `value` ends between quotes. If no line does, Spark may split the file among tasks.
    ends_in_quotes: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Step {
    Where(String),
    Set(String, String),
}

/// SQL that fails with a message around the start of `value`.
pub fn failure(before: &str, value: &str, after: &str) -> String {
    format!("raise_error(concat({}, left({value}, 200), {}))", sql_text(before), sql_text(after))
}

impl Scan {
    pub fn plan(&self) -> Result<Plan> {
        let (layout, encoding) = (&self.layout, decoding::encoding(self.encoding.as_deref())?);
        if layout.header_is_doubtful {
            return Err(Error::Argument(format!(
                "The first row of {} holds numbers or dates, like the rows under it: set header to say whether it \
                 names the columns",
                self.name
            )));
        }
        let is_numbered = !layout.starts_at_top;
        if is_numbered && self.keep_empty_rows {
            return Err(Error::Argument(format!(
                "keep_empty_rows needs the header on the first line of {}",
                self.name
            )));
        }
        let fields: Vec<_> = (0..layout.width).map(|position| format!("_firesteel_{position}")).collect();
        let mut steps = Vec::new();
        let has_value = self.has_value(&fields);
        if is_numbered {
            steps.extend([
                Step::Where(has_value.clone()),
                Step::Set(POSITION.into(), "monotonically_increasing_id()".into()),
                Step::Where(format!("{POSITION} >= {}", layout.title.len() + usize::from(layout.header))),
            ]);
        }
        // `""` is a value: it is how a writer keeps an empty string from being an empty row.
        let is_row = format!("{has_value} OR array_contains(array({}), '')", fields.join(", "));
        steps.push(Step::Where(self.guard(&fields, encoding, if self.keep_empty_rows { "true" } else { &is_row })));
        steps.push(Step::Set(REFUSAL.into(), format!("string(IF({BROKEN} IS NULL, NULL, {}))", self.broken_row())));
        let values = (0..layout.columns.len()).map(|position| self.value(&fields, position, encoding)).collect();
        let fields = fields.into_iter().chain([BROKEN.into()]).collect();
        let can_split = !is_numbered && (encoding == UTF_8 || encoding.is_single_byte());
        let ends_in_quotes = can_split.then(|| self.ends_in_quotes());
        Ok(Plan { options: self.options(encoding, is_numbered), fields, steps, values, ends_in_quotes })
    }

    fn ends_in_quotes(&self) -> String {
        let dialect = self.layout.dialect;
        let delimiter = format!(r"\x{:02x}", dialect.delimiter as u8);
        let opening = match dialect.padded || self.trim {
            true => format!(r#"[\x00- &&[^{delimiter}]]*+""#),
            false => "\"".into(),
        };
        // Java matches possessive loops without recursion, so a long line cannot overflow its stack.
        let inside = if dialect.escape == '"' { r#"(?:[^"]++|"")*+"# } else { r#"(?:[^"\\]++|\\.?)*+"# };
        let field = format!(r#"(?:{opening}{inside}"|(?!{opening}))[^{delimiter}]*+"#);
        let pattern = format!("(?s)^\u{feff}?+(?:{field}{delimiter})*+{opening}{inside}\\z");
        format!("contains(value, {}) AND value RLIKE {}", sql_text("\""), sql_text(&pattern))
    }

    fn options(&self, encoding: &'static Encoding, is_numbered: bool) -> BTreeMap<&'static str, String> {
        let dialect = self.layout.dialect;
        BTreeMap::from([
            ("sep", dialect.delimiter.to_string().replace('\\', "\\\\")),
            ("lineSep", dialect.terminator.to_string()),
            ("escape", dialect.escape.to_string()),
            ("encoding", if encoding.is_single_byte() { "ISO-8859-1" } else { encoding.name() }.into()),
            ("header", (self.layout.header && !is_numbered).to_string()),
            ("multiLine", "true".into()),
            ("mode", "PERMISSIVE".into()),
            ("columnNameOfCorruptRecord", BROKEN.into()),
            ("unescapedQuoteHandling", "RAISE_ERROR".into()),
            ("nullValue", if self.layout.quotes_everything { "" } else { NOTHING }.into()),
            ("ignoreLeadingWhiteSpace", (dialect.padded || self.trim).to_string()),
            ("ignoreTrailingWhiteSpace", self.trim.to_string()),
        ])
    }

    fn is_broken_row_empty(&self) -> String {
        let filler = format!("{} \t\r\n\"\u{feff}", self.layout.dialect.delimiter);
        format!("translate({BROKEN}, {}, '') = ''", sql_text(&filler))
    }

    fn has_value(&self, fields: &[String]) -> String {
        let (first, all, visible) = (&fields[0], fields.join(", "), sql_text("[^ \t\r\n]"));
        format!(
            "CASE WHEN {BROKEN} IS NOT NULL THEN NOT {} WHEN {first} >= '!' THEN true \
             ELSE concat_ws('', {all}) RLIKE {visible} END",
            self.is_broken_row_empty()
        )
    }

    /// NULL for an empty row, and otherwise a failure.
    fn broken_row(&self) -> String {
        let message = format!("{} has a row that does not have {} fields: ", self.name, self.layout.width);
        let row = format!("btrim({BROKEN}, {})", sql_text("\r\n"));
        format!("IF({}, NULL, {})", self.is_broken_row_empty(), failure(&message, &row, ""))
    }

    /// Whether to keep a row. It names every field, since Spark checks a row's width only if it reads them all.
    fn guard(&self, fields: &[String], encoding: &'static Encoding, keep: &str) -> String {
        let (name, row) = (&self.name, format!("concat_ws(',', {})", fields.join(", ")));
        let mut cases =
            vec![format!("WHEN {BROKEN} IS NOT NULL THEN concat({}, {row}) IS NOT NULL", self.broken_row())];
        let mut refuse = |condition: String, problem: &str, advice: &str| {
            cases.push(format!("WHEN {condition} THEN {}", failure(&format!("{name} {problem}: "), &row, advice)));
        };
        if !encoding.is_single_byte() && !self.has_replacement_character {
            let advice = ". Set encoding to the one it was saved in, or set lenient_encoding to accept the row";
            let problem = format!("has a row that is not {}", encoding.name());
            refuse(format!("contains({row}, {})", sql_text("\u{fffd}")), &problem, advice);
        }
        if let Some(condition) = self.is_never_closed(&fields[fields.len() - 1], encoding) {
            refuse(condition, "has a quote that is never closed", "");
        }
        if let unnamed @ [_, ..] = &fields[self.layout.columns.len()..] {
            let condition = format!("concat_ws('', {}) RLIKE {}", unnamed.join(", "), sql_text(r"\S"));
            refuse(condition, "has a value beyond the last named column", "");
        }
        format!("CASE {} ELSE {keep} END", cases.join(" "))
    }

    /// Spark lets a quote that is never closed run to the end of the file, so the value ends as the file does.
    fn is_never_closed(&self, last: &str, encoding: &'static Encoding) -> Option<String> {
        let dialect = self.layout.dialect;
        let line_break = sql_text(&dialect.terminator.to_string());
        let trimmed = format!("regexp_replace({}, {}, '')", decoded(last, encoding), sql_text(r"(?<!\s)\s++\z"));
        let line = format!("substring_index({trimmed}, {line_break}, -1)");
        let mut signs = Vec::new();
        if !self.endings.is_empty() {
            let endings: Vec<_> = self.endings.iter().map(|ending| sql_text(ending)).collect();
            signs.push(format!("right({line}, {ENDING_LENGTH}) IN ({})", endings.join(", ")));
        }
        if self.has_unseen_end && self.layout.width > 1 {
            let (delimiter, width) = (sql_text(&format!(r"\x{:02x}", dialect.delimiter as u8)), self.layout.width);
            signs.push(format!("endswith({last}, {line_break}) AND size(split({line}, {delimiter})) = {width}"));
        }
        let has_lines = format!("contains({last}, {line_break}) AND contains({trimmed}, {line_break})");
        (!signs.is_empty()).then(|| format!("{has_lines} AND ({})", signs.join(" OR ")))
    }

    fn value(&self, fields: &[String], position: usize, encoding: &'static Encoding) -> String {
        let mut value = fields[position].clone();
        if position + 1 == fields.len() {
            // Rows end at the line feed, so that line ends may be mixed and those inside quotes stay as they are.
            let stripped = format!("nullif(left({value}, length({value}) - 1), '')");
            value = format!("IF(endswith({value}, {}), {stripped}, {value})", sql_text("\r"));
        }
        value = decoded(&value, encoding);
        if let Some(null) = &self.null_value {
            value = format!("nullif({value}, {})", sql_text(null));
        }
        // Checked here too, or a filter that Spark moves ahead of the guard could discard a broken row unseen.
        format!("coalesce({REFUSAL}, {value})")
    }
}

/// Spark 4 knows one single-byte encoding, so the others are read as that and translated.
fn decoded(value: &str, encoding: &'static Encoding) -> String {
    if !encoding.is_single_byte() {
        return value.into();
    }
    let bytes: Vec<u8> = (0x80..=0xff).collect();
    let text = encoding.decode_without_bom_handling(&bytes).0;
    let (from, to): (String, String) =
        bytes.iter().map(|byte| char::from(*byte)).zip(text.chars()).filter(|(a, b)| a != b).unzip();
    format!("translate({value}, {}, {})", sql_text(&from), sql_text(&to))
}
