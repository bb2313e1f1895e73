//! Numbers as people write them: `1,234.5`, `1.234,5`, `1 234,5`, `(7.75)`.

use crate::job::sql_text;
use crate::schema::DataType;

/// Besides the point or comma that is not the decimal mark.
const GROUP_MARKS: &str = " \u{a0}\u{202f}'\u{2019}";
const MINUS: char = '\u{2212}';

fn other_mark(decimal_mark: char) -> char {
    if decimal_mark == '.' { ',' } else { '.' }
}

/// Whether `value` is a number when `mark` is the decimal mark.
pub fn reads_with(value: &str, mark: char) -> bool {
    let bracketed = value.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let unsigned = bracketed.or(value.strip_prefix(['-', '+', MINUS])).or(value.strip_suffix('-')).unwrap_or(value);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, fraction) = mantissa.split_once(mark).unwrap_or((mantissa, ""));
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let groups: Vec<_> = whole.split(|c| c == other_mark(mark) || GROUP_MARKS.contains(c)).collect();
    let is_grouped = (1..=3).contains(&groups[0].len())
        && !groups[0].starts_with('0')
        && groups[1..].iter().all(|group| group.len() == 3);
    (groups.len() == 1 || is_grouped)
        && groups.iter().all(|group| is_digits(group))
        && is_digits(fraction)
        && whole.len() + fraction.len() > 0
        && exponent.parse::<i16>().is_ok()
}

pub fn is_number(value: &str) -> bool {
    reads_with(value, '.') || reads_with(value, ',')
}

/// Whether every value is three or more full groups, as addresses such as `192.168.100.200` and telephone numbers are.
pub fn are_grouped_codes(values: &[&str]) -> bool {
    let is_code = |value: &&str| value.len() >= "123 456 789".len() && value.split(['.', ' ']).all(|g| g.len() == 3);
    !values.is_empty() && values.iter().all(is_code)
}

/// The decimal mark, if the value can be read with only one.
pub fn evident_mark(value: &str) -> Option<char> {
    match (reads_with(value, '.'), reads_with(value, ',')) {
        (true, false) => Some('.'),
        (false, true) => Some(','),
        _ => None,
    }
}

/// SQL that respells `text` as Spark reads numbers. With no known `mark`, a comma makes it NULL.
pub fn plain(text: &str, mark: Option<char>) -> String {
    let decimal = mark.unwrap_or('.');
    let groups: String = GROUP_MARKS.chars().chain(mark.map(other_mark)).collect();
    let digits = format!(r"(\d*|[1-9]\d{{0,2}}([{groups}]\d{{3}})+)([{decimal}]\d*)?([eE][-+]?\d+)?");
    let shape = sql_text(&format!(r"^([-+{MINUS}]?{digits}|\({digits}\)|{digits}-|(?i:[-+]?(nan|inf|infinity)))$"));
    let signed = format!("regexp_replace({text}, {}, '-$1$2')", sql_text(r"^\((.*)\)$|^(.*)-$"));
    format!(
        "IF({text} RLIKE {shape}, translate({signed}, {}, '.-'), NULL)",
        sql_text(&format!("{decimal}{MINUS}{groups}"))
    )
}

/// SQL for the number in `text`, which is NULL if it holds none or the type would round it.
pub fn parse(text: &str, mark: Option<char>, data_type: &DataType) -> String {
    let cast = |text: &str| match data_type.decimal_shape() {
        None => format!("try_cast({text} AS {data_type})"),
        Some((precision, scale)) => {
            let exact = format!("try_cast({text} AS DECIMAL({precision},{scale}))");
            let fits = sql_text(&format!(r"^[-+]?\d*(\.\d{{0,{}}}0*)?$", scale.max(0)));
            let same = format!("contains(lower({text}), 'e') AND double({exact}) = try_cast({text} AS DOUBLE)");
            format!("IF({text} RLIKE {fits} OR {same}, try_cast({exact} AS {data_type}), NULL)")
        }
    };
    // Most values need no respelling, which is far slower than the cast.
    let quick = match data_type {
        _ if data_type.is_integer() => format!("try_cast({text} AS {data_type})"),
        _ if mark == Some(',') => {
            format!("IF(contains({text}, '.'), NULL, {})", cast(&format!("replace({text}, ',', '.')")))
        }
        _ => cast(text),
    };
    // Java reads `3d` and `3f` as floating-point numbers.
    let quick = if data_type.is_float() { format!("IF(right({text}, 1) <= '9', {quick}, NULL)") } else { quick };
    let number = format!("coalesce({quick}, {})", cast(&plain(text, mark)));
    if !data_type.is_float() {
        return number;
    }
    // It also reads `1E400` as infinity.
    let size = format!("abs({})", cast(&format!("replace({text}, ',', '.')")));
    format!("IF((contains({text}, 'e') OR contains({text}, 'E')) AND {size} = double('inf'), NULL, {number})")
}
