//! How numbers, names and values are written for people, in text and HTML alike.

pub const NULL: &str = "NULL";
/// The side that lacks an array element or map entry.
pub const ABSENT: &str = "(absent)";
/// Explains a change whose two sides read the same, as values that were cut short can.
pub const HIDDEN_DIFFERENCE: &str = "differs beyond the text shown";

/// `1234567` as `1,234,567`.
pub fn number(n: u64) -> String {
    let mut text = n.to_string();
    for comma in (1..text.len()).rev().skip(2).step_by(3) {
        text.insert(comma, ',');
    }
    text
}

/// `1 row` or `2 rows`.
pub fn counted(n: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(n), if n == 1 { "" } else { "s" })
}

/// A share that reads `0%` only for none and `100%` only for all.
pub fn percent(part: u64, whole: u64) -> String {
    if part == 0 || whole == 0 {
        return "0%".into();
    }
    if part == whole {
        return "100%".into();
    }
    match format!("{:.2}%", 100.0 * part as f64 / whole as f64).as_str() {
        "0.00%" => "<0.01%".into(),
        "100.00%" => ">99.99%".into(),
        share => share.into(),
    }
}

/// Whether a character would act on the display, show as nothing, or pass for another spelling of the same text.
fn needs_escape(c: char) -> bool {
    match c {
        ' '..='~' => false,
        // Combining accents and variation selectors.
        '\u{300}'..='\u{36f}' | '\u{fe00}'..='\u{fe0f}' => true,
        // The standard library knows what is printable. After a letter it leaves other scripts' vowel signs alone.
        _ => format!("a{c}").escape_debug().count() > 2,
    }
}

/// Text with its control and invisible characters as escapes, such as `\n` and `\u{1b}`.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if needs_escape(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// Whether a value without quotes could be misread.
pub fn needs_quotes(value: &str) -> bool {
    ["", NULL, ABSENT].contains(&value)
        || value.starts_with([' ', '"'])
        || value.ends_with(' ')
        || value.contains("  ")
        || value.chars().any(needs_escape)
}

/// A value as it stands between quotes.
pub fn escaped(value: &str) -> String {
    visible(&value.replace('\\', "\\\\").replace('"', "\\\""))
}

/// A value, spelled so that no two values read the same.
pub fn literal(value: Option<&str>) -> String {
    match value {
        None => NULL.into(),
        Some(value) if needs_quotes(value) => format!("\"{}\"", escaped(value)),
        Some(value) => value.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_grouped() {
        let spelled = [0, 999, 1000, 123_456, 1_234_567].map(number);
        assert_eq!(spelled, ["0", "999", "1,000", "123,456", "1,234,567"]);
    }

    #[test]
    fn shares_never_round_to_none_or_all() {
        let many = 10_000_000;
        let shares = [(0, 0), (0, 5), (1, many), (1, 3), (many - 1, many), (u64::MAX - 1, u64::MAX), (5, 5)];
        let spelled = shares.map(|(part, whole)| percent(part, whole));
        assert_eq!(spelled, ["0%", "0%", "<0.01%", "33.33%", ">99.99%", ">99.99%", "100%"]);
    }

    #[test]
    fn look_alike_values_read_differently() {
        assert_eq!(literal(None), "NULL");
        for (value, spelled) in [
            ("NULL", r#""NULL""#),
            ("\"NULL\"", r#""\"NULL\"""#),
            ("(absent)", r#""(absent)""#),
            ("", r#""""#),
            ("a ", r#""a ""#),
            ("a  b", r#""a  b""#),
            ("a\u{a0}b", r#""a\u{a0}b""#),
            ("a\tb", r#""a\tb""#),
            (r"a\tb", r"a\tb"),
            ("e\u{301}", r#""e\u{301}""#),
            ("\u{202e}\u{200b}\u{9b}\u{7f}", r#""\u{202e}\u{200b}\u{9b}\u{7f}""#),
            ("é 東京 हिंदी 😀", "é 東京 हिंदी 😀"),
        ] {
            assert_eq!(literal(Some(value)), spelled);
        }
    }
}
