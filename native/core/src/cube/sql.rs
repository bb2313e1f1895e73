//! Takes `function([DISTINCT] arguments) [FILTER (WHERE condition)] [[AS] name]` apart, for hosts without Catalyst.
//!
//! The arguments stay SQL for Spark to parse. Anything else, or anything doubtful, is left to Spark whole.

use super::measures::{Call, Function};

/// Splits a word off the front, after any spaces.
fn word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()))
}

fn after_keyword<'a>(text: &'a str, keyword: &str) -> Option<&'a str> {
    let (first, rest) = word(text);
    first.eq_ignore_ascii_case(keyword).then_some(rest)
}

/// The comma-separated items in the parentheses at the front, and what follows them.
fn parenthesised(text: &str) -> Option<(Vec<&str>, &str)> {
    let text = text.trim_start().strip_prefix('(')?;
    let (mut items, mut start, mut depth, mut quote) = (Vec::new(), 0, 0, None);
    for (position, character) in text.char_indices() {
        match character {
            // Whether it escapes the quote depends on settings.
            '\\' if text[position + 1..].starts_with(['\'', '"']) => return None,
            _ if quote.is_some() => quote = quote.filter(|quote| *quote != character),
            '-' | '/' if ["--", "/*"].iter().any(|comment| text[position..].starts_with(comment)) => return None,
            '\'' | '"' | '`' => quote = Some(character),
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            ',' | ')' if depth == 0 => {
                items.push(text[start..position].trim());
                start = position + 1;
                if character == ')' {
                    return Some((items, &text[start..]));
                }
            }
            _ => {}
        }
    }
    None
}

fn is_alias(text: &str) -> bool {
    let name = after_keyword(text, "as").unwrap_or(text).trim();
    let quoted = name.strip_prefix('`').and_then(|name| name.strip_suffix('`'));
    quoted.map_or(word(name).1.is_empty(), |inner| !inner.replace("``", "").contains('`'))
}

/// The call in `text`, with its filter folded into its arguments.
pub fn parse_call(text: &str) -> Option<Call<String>> {
    let (function, rest) = word(text);
    // Any other function may be no aggregate, and have some among its arguments.
    let known = Function::named(function)?;
    let (mut arguments, mut rest) = parenthesised(rest)?;
    let mut condition = None;
    if let Some((items, after)) = after_keyword(rest, "filter").and_then(parenthesised) {
        let [clause] = items[..] else { return None };
        (condition, rest) = (Some(after_keyword(clause, "where")?), after);
    }
    let distinct = after_keyword(arguments[0], "distinct").map(|first| arguments[0] = first.trim()).is_some();
    let mut deviation = None;
    if known == Function::ApproximateCount && arguments.len() == 2 {
        deviation = Some(arguments.pop()?.parse().ok()?);
    }
    if known == Function::Count && !distinct && matches!(arguments[..], ["*" | "1"]) {
        arguments = condition.iter().map(|_| "1").collect();
    }
    let is_plain = |argument: &&str| {
        !argument.is_empty()
            && !argument.ends_with('*')
            && !argument.contains("=>")
            && after_keyword(argument, "all").is_none()
    };
    let filtered =
        |argument: &&str| condition.map_or(argument.to_string(), |only| format!("IF({only}, {argument}, NULL)"));
    (is_alias(rest) && arguments.iter().all(is_plain)).then(|| Call {
        function: function.to_lowercase(),
        distinct,
        arguments: arguments.iter().map(filtered).collect(),
        deviation,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_calls_apart() {
        let parts = |text| parse_call(text).map(|call| (call.function, call.distinct, call.arguments.join("|")));
        assert_eq!(parts("SUM (a + f(b, ')')) AS `x``y`"), Some(("sum".into(), false, "a + f(b, ')')".into())));
        assert_eq!(parts("count(distinct a, `b,c`) n"), Some(("count".into(), true, "a|`b,c`".into())));
        assert_eq!(parts("count(*)"), Some(("count".into(), false, String::new())));
        assert_eq!(parts("count(*) filter (where a>1)"), Some(("count".into(), false, "IF( a>1, 1, NULL)".into())));
        assert_eq!(parse_call("approx_count_distinct(a, 0.1)").unwrap().deviation, Some(0.1));
    }

    #[test]
    fn leaves_the_rest_to_spark() {
        let texts =
            ["sum(a) + 1", "sum(a) / sum(b)", "sum(a) over ()", "count(distinct *)", "count(t.*)", "sum(a", "a"];
        let doubtful = ["max(a) `x` + `y`", r"max('a\')')", "sum(a /* ) */)", "sum(all a)", "count()", "abs(sum(a))"];
        assert!(texts.iter().chain(&doubtful).all(|text| parse_call(text).is_none()));
    }
}
