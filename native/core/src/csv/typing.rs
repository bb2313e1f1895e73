//! Turns columns of text into typed ones. The sample tells how values are spelled; SQL checks each value.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::dates::{self, Spelling};
use super::numbers;
use super::scan::failure;
use crate::job::sql_text;
use crate::schema::{DataType, Field, Schema};
use crate::{Error, Result};

/// Digits that a double is sure to keep.
const DOUBLE_DIGITS: usize = 15;
/// Digits of a double that a program printed.
const PRINTED_DIGITS: usize = 17;
/// A number that long with fewer decimals than this is an identifier or an amount, which a double would round.
const PRINTED_DECIMALS: usize = 5;
const WIDE_DECIMALS: [DataType; 2] =
    [DataType::Decimal { precision: 38, scale: 0 }, DataType::Decimal { precision: 38, scale: 18 }];

/// A table of text, whose columns SQL knows as `c0`, `c1` and so on.
#[derive(Serialize, Deserialize)]
pub struct Columns {
    name: String,
    columns: Vec<String>,
    rows: Vec<Vec<String>>,
    delimiter: char,
    decimal: Option<char>,
    day_first: Option<bool>,
    date_format: Option<String>,
    null_value: Option<String>,
    #[serde(skip)]
    file_wide: std::cell::OnceCell<(Option<char>, Option<bool>)>,
}

#[derive(Serialize)]
pub struct Candidates {
    /// Narrowest first.
    checks: Vec<Check>,
    /// Why a column that looks typed is not.
    note: Option<String>,
}

#[derive(Serialize)]
struct Check {
    /// In Spark's JSON.
    data_type: Value,
    /// It passes only values that a bare cast reads. The SQL for other spellings is many times longer and slower.
    is_plain: bool,
    /// The aggregate that says whether every value has the type.
    sql: String,
}

impl Check {
    fn new(field: Field, is_plain: bool, sql: String) -> Self {
        Self { data_type: Value::from(Schema::new([field]))["fields"][0]["type"].take(), is_plain, sql }
    }
}

/// The one thing that all the evidence says.
fn unanimous<T: Ord>(evidence: impl Iterator<Item = T>) -> Option<T> {
    let mut seen: BTreeSet<_> = evidence.collect();
    seen.pop_first().filter(|_| seen.is_empty())
}

fn evident_order(value: &str) -> Option<bool> {
    let Some(Spelling::YearLast { day_first }) = dates::spelling(value) else { return None };
    day_first
}

fn is_number(data_type: &DataType) -> bool {
    data_type.is_float() || data_type.decimal_shape().is_some()
}

fn is_time(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Date | DataType::Timestamp | DataType::TimestampNtz)
}

/// The column without the spaces around its values.
fn trimmed(column: usize) -> String {
    format!("trim(c{column})")
}

impl Columns {
    fn values(&self, column: usize) -> Vec<&str> {
        let values = self.rows.iter().filter_map(|row| Some(row.get(column)?.trim()));
        values.filter(|value| !value.is_empty() && Some(*value) != self.null_value.as_deref()).collect()
    }

    /// The decimal mark and date order of the columns that hold only numbers or only dates, where they agree.
    fn file_wide(&self) -> (Option<char>, Option<bool>) {
        *self.file_wide.get_or_init(|| {
            let all = |test: fn(&str) -> bool| {
                let columns = (0..self.columns.len()).map(|column| self.values(column));
                let columns = columns.filter(|values| !numbers::are_grouped_codes(values));
                columns.filter(move |values| values.iter().all(|value| test(value))).flatten()
            };
            let mark = unanimous(all(numbers::is_number).filter_map(numbers::evident_mark));
            (mark, unanimous(all(dates::is_date).filter_map(evident_order)))
        })
    }

    fn ambiguous(&self, column: usize, value: &str, advice: &str) -> Error {
        let (column, name) = (&self.columns[column], &self.name);
        Error::Argument(format!("\"{value}\" in column `{column}` of {name} can be read in two ways: {advice}"))
    }

    /// A point is the decimal mark by default, except in the files of countries that group thousands with it.
    fn may_group_by_points(&self) -> bool {
        self.delimiter == ';'
    }

    fn decimal_mark(&self, column: usize, values: &[&str]) -> Result<Option<char>> {
        let evident = values.iter().find_map(|value| numbers::evident_mark(value));
        let mark = self.decimal.or(evident).or(self.file_wide().0);
        let is_doubtful = |value: &&&str| {
            numbers::is_number(value) && (value.contains(',') || (value.contains('.') && self.may_group_by_points()))
        };
        match values.iter().find(is_doubtful) {
            Some(value) if mark.is_none() => Err(self.ambiguous(column, value, "set decimal to \".\" or \",\"")),
            _ => Ok(mark),
        }
    }

    fn date_order(&self, column: usize, values: &[&str]) -> Result<Option<bool>> {
        let order = self.day_first.or(values.iter().find_map(|value| evident_order(value))).or(self.file_wide().1);
        match values.iter().find(|value| matches!(dates::spelling(value), Some(Spelling::YearLast { .. }))) {
            Some(value) if order.is_none() => Err(self.ambiguous(column, value, "set day_first to true or false")),
            _ => Ok(order),
        }
    }

    /// SQL for a column's value, NULL where the text is not of the type.
    fn parse(&self, column: usize, field: &Field) -> Result<String> {
        let (text, values, data_type) = (trimmed(column), self.values(column), &field.data_type);
        Ok(match data_type {
            _ if field.metadata.get("is_plain") == Some(&Value::Bool(true)) => {
                format!("try_cast(c{column} AS {data_type})")
            }
            _ if is_time(data_type) => match &self.date_format {
                None => dates::parse(&text, &values, self.date_order(column, &values)?, data_type),
                Some(format) => {
                    let parsed = format!("try_to_timestamp({text}, {})", sql_text(format));
                    let typed = format!("CAST({parsed} AS {data_type})");
                    // A date must not drop a time of day.
                    let typed = if *data_type == DataType::Date {
                        format!("IF({typed} = {parsed}, {typed}, NULL)")
                    } else {
                        typed
                    };
                    format!("coalesce({typed}, {})", dates::parse(&text, &values, self.day_first, data_type))
                }
            },
            _ if is_number(data_type) => match self.decimal_mark(column, &values)? {
                // The sample may have missed a value that reads in two ways.
                None if self.may_group_by_points() => {
                    let (number, doubtful) = (numbers::parse(&text, None, data_type), r"^\D?[1-9]\d{0,2}\.\d{3}\D?$");
                    format!("IF(contains({text}, '.') AND {text} RLIKE {}, NULL, {number})", sql_text(doubtful))
                }
                mark => numbers::parse(&text, mark, data_type),
            },
            _ if data_type.is_nested() || matches!(data_type, DataType::Void | DataType::CalendarInterval) => {
                let name = &self.columns[column];
                return Err(Error::Analysis(format!("Column `{name}` cannot be {data_type}: CSV has no such values")));
            }
            DataType::Binary => format!("CAST(c{column} AS BINARY)"),
            _ => format!("try_cast({text} AS {})", field.type_name()),
        })
    }

    /// One expression for each column, given a field for each.
    pub fn convert(&self, schema: &Schema) -> Result<Vec<String>> {
        let convert = |(column, field): (usize, &Field)| {
            if field.data_type == DataType::String {
                return Ok(format!("c{column}"));
            }
            let before = format!("Column `{}` of {} holds \"", self.columns[column], self.name);
            let advice = match field.data_type {
                _ if is_time(&field.data_type) => "day_first, date_format or null_value",
                DataType::Boolean => "null_value",
                _ => "decimal or null_value",
            };
            let after = format!("\", which does not fit {}. Correct it, or set {advice}", field.data_type);
            let (text, refusal) = (trimmed(column), failure(&before, &format!("c{column}"), &after));
            Ok(format!("IF({text} <> '', coalesce({}, {refusal}), NULL)", self.parse(column, field)?))
        };
        schema.fields.iter().enumerate().map(convert).collect()
    }

    /// The types that each column may have, starting with the one in `preferred` unless that is a string.
    pub fn candidates(&self, preferred: &Schema) -> Result<Vec<Candidates>> {
        let of_column = |(column, field): (usize, &Field)| match self.checks(column, field) {
            Ok(checks) => Ok(Candidates { checks, note: None }),
            Err(error) if field.data_type != DataType::String => Err(error),
            Err(error) => Ok(Candidates { checks: Vec::new(), note: Some(format!("{error}. It is read as text")) }),
        };
        preferred.fields.iter().enumerate().map(of_column).collect()
    }

    fn checks(&self, column: usize, preferred: &Field) -> Result<Vec<Check>> {
        let check = |field: Field, condition: &str| {
            let (text, parsed) = (trimmed(column), self.parse(column, &field)?);
            let sql = format!("bool_and(IF({text} <> '', {condition} AND {parsed} IS NOT NULL, NULL))");
            Ok(Check::new(field, false, sql))
        };
        let (wanted, mut plausible) = (&preferred.data_type, self.plausible(column));
        let first = if *wanted == DataType::String {
            plausible.first().and_then(|(data_type, _)| self.plain_check(column, data_type)).map(Ok)
        } else {
            // A wider type must still compare with the preferred one: a spreadsheet's day number is not a date.
            plausible
                .retain(|(found, _)| found != wanted && [is_number, is_time].iter().any(|is| is(found) && is(wanted)));
            Some(check(preferred.clone(), "true"))
        };
        let others = plausible.into_iter().map(|(found, condition)| check(Field::new("", found), &condition));
        first.into_iter().chain(others).collect()
    }

    fn plain_check(&self, column: usize, data_type: &DataType) -> Option<Check> {
        const MOMENT: &str = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(\.\d{1,6})?";
        let values = self.values(column);
        let shape = match data_type {
            DataType::Long => r"-?(0|[1-9]\d*)".into(),
            DataType::Double
                if self.decimal_mark(column, &values).ok()?.map_or(!self.may_group_by_points(), |mark| mark == '.') =>
            {
                let printed = format!(r"(?![\d.]{{19}})\d+\.\d{{{PRINTED_DECIMALS},}}");
                format!(r"-?(?!0\d)(\d{{1,15}}|(?![\d.]{{17}})\d+\.\d+|{printed})([eE][-+]?\d\d?)?")
            }
            _ if self.date_format.is_some() => return None,
            DataType::Date => r"\d{4}-\d\d-\d\d".into(),
            DataType::TimestampNtz => MOMENT.into(),
            DataType::Timestamp => format!(r"{MOMENT}(Z|[-+]\d\d:\d\d)"),
            _ => return None,
        };
        let looks_plain = |value: &&str| value.parse::<f64>().is_ok() || value.as_bytes().get(4) == Some(&b'-');
        let (text, shape) = (format!("c{column}"), sql_text(&format!(r"^{shape}\z")));
        let sql = format!(
            "bool_and(IF({text} <> '', {text} RLIKE {shape} AND try_cast({text} AS {data_type}) IS NOT NULL, NULL))"
        );
        values.iter().all(looks_plain).then(|| Check::new(Field::new("", data_type.clone()), true, sql))
    }

    /// The types that the sample leaves open, each with what a value must meet besides being of the type.
    fn plausible(&self, column: usize) -> Vec<(DataType, String)> {
        let (text, values) = (trimmed(column), self.values(column));
        let all = |test: &dyn Fn(&str) -> bool| values.iter().all(|value| test(value));
        let mut types = Vec::new();
        let is_special = |value: &str| value.parse::<f64>().is_ok();
        let is_padded = |value: &str| matches!(value.as_bytes(), [b'0', b'0'..=b'9', ..]);
        let is_number = |value: &str| (numbers::is_number(value) || is_special(value)) && !is_padded(value);
        if all(&is_number) && !numbers::are_grouped_codes(&values) {
            // Codes and telephone numbers are text: as numbers they would lose their start.
            let is_code = format!("{text} < '1' AND {text} RLIKE {}", sql_text(r"^(\+\d[\d ]{6,}$|[-+(]?0\d)"));
            let digits = format!("length(regexp_replace({text}, {}, ''))", sql_text(r"[eE].*|^[-0.,]+|\D"));
            let is_printed = format!("{text} RLIKE {}", sql_text(&format!(r"[.,]\d{{{PRINTED_DECIMALS}}}")));
            let is_short = format!(
                "(length({text}) <= {DOUBLE_DIGITS} OR {digits} <= IF({is_printed}, {PRINTED_DIGITS}, {DOUBLE_DIGITS}))"
            );
            let mark = self.decimal_mark(column, &values).ok().flatten().unwrap_or('.');
            if all(&|value| !value.contains(|c: char| c == mark || c.is_alphabetic())) {
                types.push((DataType::Long, format!("NOT ({is_code})")));
            }
            types.push((DataType::Double, format!("NOT ({is_code}) AND {is_short}")));
            types.extend(WIDE_DECIMALS.map(|wide| (wide, format!("NOT ({is_code})"))));
        }
        if all(&|value| ["true", "false"].contains(&value.to_lowercase().as_str())) {
            types.push((DataType::Boolean, format!("lower({text}) IN ('true', 'false')")));
        }
        if all(&dates::is_date) || (self.date_format.is_some() && all(&|value| value.contains(char::is_numeric))) {
            let has_zone = |value: &str| value.split_once(':').is_some_and(|(_, time)| time.contains(['Z', '+', '-']));
            if all(&|value| !value.contains(':')) {
                types.push((DataType::Date, "true".into()));
            }
            if all(&|value| !has_zone(value)) {
                types.push((DataType::TimestampNtz, "true".into()));
            }
            types.push((DataType::Timestamp, "true".into()));
        }
        types
    }
}
