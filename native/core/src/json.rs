//! JSON parsing that goes deep enough for nested schemas, yet cannot overflow a JVM thread's stack.

use serde::de::DeserializeOwned;

use crate::Result;
use crate::schema::{MAX_NESTING, too_deep};

/// Spark's JSON spends up to three levels on each level of a type; the rest is room for the message around it.
const MAX_DEPTH: usize = 3 * MAX_NESTING + 32;

pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    if depth(json) > MAX_DEPTH {
        return Err(too_deep("The schema"));
    }
    let mut deserializer = serde_json::Deserializer::from_slice(json);
    deserializer.disable_recursion_limit();
    let value = T::deserialize(&mut deserializer)?;
    deserializer.end()?;
    Ok(value)
}

fn depth(json: &[u8]) -> usize {
    let (mut current, mut deepest, mut in_string) = (0usize, 0, false);
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' if in_string => _ = bytes.next(),
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => current += 1,
            b']' | b'}' if !in_string => current = current.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(current);
    }
    deepest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_deep_nesting_but_not_brackets_in_text() {
        let brackets = "[".repeat(100_000);
        assert!(parse::<serde_json::Value>(brackets.as_bytes()).unwrap_err().to_string().contains("nested"));
        assert_eq!(parse::<String>(format!(r#""\"{brackets}""#).as_bytes()).unwrap().len(), 100_001);
    }
}
