//! Dates and times as people write them: `31/01/2024`, `2024/01/31`, `31 Jan 2024`, `1/31/2024 2:05 PM`.

use crate::job::sql_text;
use crate::schema::DataType;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    YearFirst,
    MonthName,
    /// The day and the month as numbers, then the year. `day_first` is known if only one order is possible.
    YearLast {
        day_first: Option<bool>,
    },
}

pub fn spelling(value: &str) -> Option<Spelling> {
    let mut parts = value.split([' ', '/', '.', '-', ',']).filter(|part| !part.is_empty());
    let (first, second, third) = (parts.next()?, parts.next()?, parts.next()?);
    let third = third.split('T').next()?;
    let number = |part: &str, limit: u32| part.parse().ok().filter(|n| part.len() <= 2 && (1..=limit).contains(n));
    let is_year = |part: &str| part.len() == 4 && part.bytes().all(|byte| byte.is_ascii_digit());
    let is_month = |part: &str| MONTHS.iter().any(|name| [*name, &name[..3]].contains(&part.to_lowercase().as_str()));
    if is_year(first) {
        return number(second, 12).and(number(third, 31)).map(|_| Spelling::YearFirst);
    }
    match (number(first, 31), number(second, 31)) {
        _ if !is_year(third) => None,
        (Some(_), None) if is_month(second) => Some(Spelling::MonthName),
        (None, Some(_)) if is_month(first) => Some(Spelling::MonthName),
        (Some(13..), Some(13..)) | (None, _) | (_, None) => None,
        (_, Some(13..)) => Some(Spelling::YearLast { day_first: Some(false) }),
        // No country writes the month first with dots.
        (Some(day), _) => {
            let has_dots = value.get(first.len()..).is_some_and(|rest| rest.starts_with('.'));
            Some(Spelling::YearLast { day_first: (day > 12 || has_dots).then_some(true) })
        }
    }
}

pub fn is_date(value: &str) -> bool {
    spelling(value).is_some()
}

/// SQL for the date or timestamp in `text`, which is NULL if it holds none or the type would drop a part of it.
///
/// Other spellings are rewritten to ISO 8601, since Spark's patterns fail, rather than give NULL, on near misses.
pub fn parse(text: &str, values: &[&str], day_first: Option<bool>, data_type: &DataType) -> String {
    let replace =
        |text: &str, pattern: &str, with: &str| format!("regexp_replace({text}, {}, {with})", sql_text(pattern));
    let mut iso = replace(text, r"^(\d{4})[./](\d\d?)[./]", "'$1-$2-'");
    if values.iter().any(|value| value.len() == 8 && value.bytes().all(|byte| byte.is_ascii_digit())) {
        iso = replace(&iso, r"^(\d{4})(\d\d)(\d\d)$", "'$1-$2-$3'");
    }
    if let Some(day_first) = day_first {
        iso = replace(&iso, r"^(\d\d?)[-./](\d\d?)[-./](\d{4}),?", if day_first { "'$3-$2-$1'" } else { "'$3-$1-$2'" });
    }
    if values.iter().any(|value| spelling(value) == Some(Spelling::MonthName)) {
        let name = format!("lower(regexp_extract({text}, '[A-Za-z]+', 0))");
        let names: Vec<_> = MONTHS.iter().map(|name| format!("'{}', '{name}'", &name[..3])).collect();
        let month = format!("(array_position(array({}), {name}) + 1) DIV 2", names.join(", "));
        let pattern = r"^(?:(\d\d?)\.?[- ][A-Za-z]+|[A-Za-z]+\.? (\d\d?))\.?,?[- ](\d{4}),?";
        iso = replace(&iso, pattern, &format!("concat('$3-', {month}, '-$1$2')"));
    }
    if values.iter().any(|value| value.ends_with(['M', 'm'])) {
        let hour = format!("try_cast(regexp_extract({text}, {}, 1) AS INT)", sql_text(r" (\d\d?):"));
        let hour = format!("coalesce({hour}, 0) % 12 + IF(lower(right({text}, 2)) = 'pm', 12, 0)");
        iso = replace(&iso, r" (?:0?\d|1[0-2])(:[\d:.]+)\h?[AaPp][Mm]$", &format!("concat(' ', {hour}, '$1')"));
    }
    if *data_type == DataType::Timestamp {
        // Spark reads a zone only after seconds.
        iso = replace(&iso, r"([ T]\d\d?:\d\d)(?=[Z+-])", "'$1:00'");
    }
    let time = match data_type {
        DataType::Date => r"([ T]0?0:00(:00(\.0*)?)?)?",
        DataType::TimestampNtz => r"([ T]\d\d?:\d\d(:\d\d(\.\d{0,6}0*)?)?)?",
        _ => r"([ T]\d\d?:\d\d(:\d\d(\.\d{0,6}0*)?)?([^\d.:].*)?)?",
    };
    let shape = sql_text(&format!(r"^\d{{4}}-\d\d?-\d\d?{time}$"));
    let cast = |text: &str| format!("IF({text} RLIKE {shape}, try_cast({text} AS {data_type}), NULL)");
    format!("coalesce({}, {})", cast(text), cast(&iso))
}
