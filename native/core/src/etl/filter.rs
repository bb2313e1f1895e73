//! `shop(S20..S50, =S99) amount(float >= 100)` as a SQL condition.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};

use super::columns::{Column, Kind, Table, number_literal};
use super::syntax::{Command, Word};
use crate::Result;
use crate::job::sql_text;

/// Longer ones first.
const OPERATORS: [(&str, &str); 8] =
    [(">=", ">="), ("<=", "<="), ("!=", "!="), ("<>", "!="), ("==", "="), (">", ">"), ("<", "<"), ("=", "=")];
const VALUE_ENDS: [&str; 4] = [",", "(", ")", ".."];

struct Condition {
    operator: &'static str,
    value: Word,
    /// The end of a range.
    high: Option<Word>,
}

pub fn condition(command: &mut Command, table: &Table) -> Result<String> {
    Ok(command.clauses(|command| clause(command, table))?.join(" AND "))
}

fn read_condition(command: &mut Command) -> Result<Condition> {
    let operator = OPERATORS.into_iter().find(|(symbol, _)| command.take(symbol)).map(|(_, operator)| operator);
    // `=>5` or `>>5` would otherwise compare with the text `>5`.
    if ["<", ">", "=", "!"].into_iter().any(|symbol| command.is_at(symbol)) {
        let problem = "Expected one of >, <, >=, <=, = and !=, then a value. Text that starts like them needs quotes";
        return Err(command.error(command.at(), problem));
    }
    let value = command.word("a value", &VALUE_ENDS)?;
    let is_range = operator.is_none() && command.take("..");
    let high = is_range.then(|| command.word("the end of the range", &VALUE_ENDS)).transpose()?;
    Ok(Condition { operator: operator.unwrap_or("="), value, high })
}

/// A row passes if it meets any of the conditions and all of the exclusions.
fn clause(command: &mut Command, table: &Table) -> Result<String> {
    let column = table.column(command)?;
    let (mut conditions, mut as_number) = (Vec::new(), false);
    command.bracketed(|command| {
        while conditions.is_empty() || command.take(",") {
            let starts_number = |after: &str| after.starts_with(|c: char| c.is_ascii_digit() || "<>=!+-.".contains(c));
            as_number |= command.take_prefix("float", starts_number);
            conditions.push(read_condition(command)?);
        }
        Ok(())
    })?;
    let value = if as_number { column.number(command)? } else { column.sql() };
    let literal = |word: &Word| literal(command, column, as_number, word);
    let (mut any, mut all, mut equal, mut unequal) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for Condition { operator, value: word, high } in &conditions {
        let is_null = !word.is_quoted && word.text.eq_ignore_ascii_case("null");
        match (*operator, high) {
            ("=", None) if is_null => any.push(format!("{value} IS NULL")),
            ("!=", _) if is_null => all.push(format!("{value} IS NOT NULL")),
            _ if is_null => return Err(command.error(word.at, "null has no order. As text it needs quotes")),
            (_, Some(high)) => any.push(format!("{value} >= {} AND {value} <= {}", literal(word)?, literal(high)?)),
            ("=", _) => equal.push(literal(word)?),
            ("!=", _) => unequal.push(literal(word)?),
            _ => any.push(format!("{value} {operator} {}", literal(word)?)),
        }
    }
    any.extend((!equal.is_empty()).then(|| format!("{value} IN ({})", equal.join(", "))));
    all.extend((!unequal.is_empty()).then(|| format!("{value} NOT IN ({})", unequal.join(", "))));
    all.extend((!any.is_empty()).then(|| format!("({})", any.join(" OR "))));
    Ok(all.join(" AND "))
}

/// A value in its column's type. It is checked here, since Spark would make NULL of a bad one and match nothing.
fn literal(command: &Command, column: Column, as_number: bool, word: &Word) -> Result<String> {
    let text = word.text.as_str();
    let (found, what) = match if as_number { Kind::Number } else { column.kind() } {
        Kind::Text => return Ok(sql_text(text)),
        Kind::Other => return Err(column.unfit(command, "which compares only with null")),
        // As a double, 0.1 is not the FLOAT 0.1.
        Kind::Number if column.type_name == "float" => {
            (number_literal(text).map(|sql| format!("float{sql}")), "a number")
        }
        Kind::Number => (number_literal(text), "a number"),
        Kind::Boolean => (text.to_lowercase().parse::<bool>().ok().map(|value| value.to_string()), "true or false"),
        Kind::Time => (time_literal(text, column.type_name), "a date such as 2024-01-31, or 2024-01-31 14:05:00"),
    };
    found.ok_or_else(|| command.error(word.at, format_args!("Expected {what} to compare `{}` with", column.name)))
}

fn time_literal(text: &str, type_name: &str) -> Option<String> {
    if let Ok(instant) = text.parse::<Timestamp>() {
        return Some(format!("CAST('{instant}' AS TIMESTAMP)"));
    }
    let local: DateTime = text.parse().ok()?;
    Some(match type_name {
        "date" if local.time() == Time::midnight() => format!("DATE '{}'", local.date()),
        "timestamp" => format!("CAST('{local}' AS TIMESTAMP)"),
        _ => format!("TIMESTAMP_NTZ '{local}'"),
    })
}
