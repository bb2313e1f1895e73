//! Paths into nested data: `a.b` is a struct member, `a!` an array's element, `m%key` and `m%value` a map's parts.

use std::fmt;
use std::str::FromStr;

use crate::schema::{Field, Schema};
use crate::{Error, Result};

const SUGGESTIONS: usize = 5;
const MARKERS: [char; 4] = ['.', '!', '%', '`'];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Segment {
    Member(String),
    Element,
    Key,
    Value,
}

/// The empty path stands for the whole row.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Path(Vec<Segment>);

/// The form in which two names are compared.
pub fn fold_name(name: &str, case_sensitive: bool) -> String {
    if case_sensitive { name.to_string() } else { name.to_lowercase() }
}

impl Segment {
    /// The form in which two segments are compared.
    pub fn folded(&self, case_sensitive: bool) -> Self {
        match self {
            Self::Member(name) => Self::Member(fold_name(name, case_sensitive)),
            other => other.clone(),
        }
    }
}

impl Path {
    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    pub fn join(&self, segment: Segment) -> Self {
        Self(self.0.iter().cloned().chain([segment]).collect())
    }

    pub fn member(&self, name: &str) -> Self {
        self.join(Segment::Member(name.to_string()))
    }

    pub fn prefix(&self, length: usize) -> Self {
        Self(self.0[..length].to_vec())
    }

    pub fn starts_with(&self, ancestor: &Self) -> bool {
        self.0.starts_with(&ancestor.0)
    }

    /// The path up to the innermost array element or map part: empty for a field that a row holds once.
    pub fn repeated_part(&self) -> Self {
        let last = self.0.iter().rposition(|segment| !matches!(segment, Segment::Member(_)));
        self.prefix(last.map_or(0, |position| position + 1))
    }

    /// The form in which two paths are compared.
    pub fn folded(&self, case_sensitive: bool) -> Self {
        Self(self.0.iter().map(|segment| segment.folded(case_sensitive)).collect())
    }

    pub fn ends_in_member(&self) -> bool {
        matches!(self.0.last(), Some(Segment::Member(_)))
    }

    /// Refuses an element, key or value, which cannot be `treated` as a field with a name can.
    pub fn require_member(&self, treated: &str) -> Result<()> {
        let refusal = || format!("{} cannot be {treated}: only a column or a struct's member can", self.quoted());
        if self.ends_in_member() { Ok(()) } else { Err(Error::Analysis(refusal())) }
    }

    /// The path with no more backticks than it needs to be parsed, for use as the name of a column.
    pub fn plain(&self) -> String {
        let spell = |(position, segment): (usize, &Segment)| match segment {
            Segment::Member(name) => {
                let needs_quotes = name.is_empty() || name.contains(MARKERS);
                let name = if needs_quotes { segment.to_string() } else { name.clone() };
                if position == 0 { name } else { format!(".{name}") }
            }
            marker => marker.to_string(),
        };
        self.0.iter().enumerate().map(spell).collect()
    }

    /// The path as it stands in a sentence: in backticks, unless it has some already.
    pub fn quoted(&self) -> String {
        let text = self.to_string();
        if text.contains('`') { text } else { format!("`{text}`") }
    }

    /// Finds the field that `text` names, and its path as the schema spells it. `place` names the table in errors.
    pub fn resolve<'a>(text: &str, schema: &'a Schema, case_sensitive: bool, place: &str) -> Result<(Self, &'a Field)> {
        let unknown = |reason: String| {
            let similar = similar_paths(text, schema);
            let advice = if similar.is_empty() { String::new() } else { format!(". Did you mean {similar}?") };
            Error::Analysis(reason + &advice)
        };
        let wanted: Self = text.parse().map_err(|error: Error| unknown(error.to_string()))?;
        let missing = || unknown(format!("{} is not in {place}", wanted.quoted()));

        let mut candidates: Vec<_> = schema.fields.iter().map(|f| (Segment::Member(f.name.clone()), f)).collect();
        let mut found = (Self::default(), None);
        for segment in &wanted.0 {
            candidates.retain(|(candidate, _)| match (candidate, segment) {
                (Segment::Member(a), Segment::Member(b)) => {
                    fold_name(a, case_sensitive) == fold_name(b, case_sensitive)
                }
                _ => candidate == segment,
            });
            if candidates.len() > 1 {
                let names: Vec<_> = candidates.into_iter().map(|(segment, _)| found.0.join(segment).quoted()).collect();
                let (wanted, names) = (wanted.quoted(), names.join(" or "));
                return Err(Error::Analysis(format!("{wanted} is ambiguous in {place}: it could be {names}")));
            }
            let (segment, field) = candidates.pop().ok_or_else(missing)?;
            found = (found.0.join(segment), Some(field));
            candidates = field.data_type.children();
        }
        Ok((found.0, found.1.ok_or_else(missing)?))
    }
}

fn similar_paths(text: &str, schema: &Schema) -> String {
    let simplify = |text: &str| text.replace('`', "").to_lowercase();
    let wanted = simplify(text);
    let score = |path: &Path| {
        let whole = simplify(&path.to_string());
        let last = whole.rsplit('.').next().unwrap_or_default();
        // A little less for the last name alone, so that `id` suggests `ID` before `user.id`.
        strsim::jaro_winkler(&wanted, &whole).max(0.95 * strsim::jaro_winkler(&wanted, last))
    };
    let row = schema.row_field();
    let mut scored: Vec<_> =
        row.data_type.descendants(&Path::default()).into_iter().map(|(p, _)| (score(&p), p)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.iter().take(SUGGESTIONS).map(|(_, path)| path.quoted()).collect::<Vec<_>>().join(", ")
}

/// Splits one name, bare or in backticks, off the front of `text`.
fn split_name(text: &str) -> Result<(String, &str), &'static str> {
    let Some(mut rest) = text.strip_prefix('`') else {
        let (name, rest) = text.split_at(text.find(MARKERS).unwrap_or(text.len()));
        return if name.is_empty() { Err("a name is missing") } else { Ok((name.to_string(), rest)) };
    };
    let mut name = String::new();
    loop {
        let (part, after) = rest.split_once('`').ok_or("a backtick is not closed")?;
        name.push_str(part);
        match after.strip_prefix('`') {
            Some(after_doubled) => rest = after_doubled,
            None => return Ok((name, after)),
        }
        name.push('`');
    }
}

impl FromStr for Path {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = |reason: &str| Error::Analysis(format!("\"{text}\" is not a valid path: {reason}"));
        let (name, mut rest) = split_name(text).map_err(invalid)?;
        let mut segments = vec![Segment::Member(name)];
        while !rest.is_empty() {
            let markers = [("!", Segment::Element), ("%key", Segment::Key), ("%value", Segment::Value)];
            let marker = markers.into_iter().find_map(|(marker, segment)| Some((segment, rest.strip_prefix(marker)?)));
            let (segment, after) = match (marker, rest.strip_prefix('.')) {
                (Some(marker), _) => marker,
                (_, Some(after)) => {
                    split_name(after).map(|(name, after)| (Segment::Member(name), after)).map_err(invalid)?
                }
                _ => return Err(invalid(&format!("expected ., !, %key or %value before \"{rest}\""))),
            };
            segments.push(segment);
            rest = after;
        }
        Ok(Self(segments))
    }
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_plain = |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
        match self {
            Self::Member(name) if is_plain(name) => f.write_str(name),
            Self::Member(name) => write!(f, "`{}`", name.replace('`', "``")),
            Self::Element => f.write_str("!"),
            Self::Key => f.write_str("%key"),
            Self::Value => f.write_str("%value"),
        }
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (position, segment) in self.0.iter().enumerate() {
            let dot = if position > 0 && matches!(segment, Segment::Member(_)) { "." } else { "" };
            write!(f, "{dot}{segment}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::schema::DataType;

    #[test]
    fn prints_what_it_parses() {
        for text in ["a", "a.b!!.c", "a!%value!.x", "m%key.`b c`", "`ti``ck`.`a.b`", "``", "`größe`!"] {
            assert_eq!(text.parse::<Path>().unwrap().to_string(), text);
        }
        assert_eq!("row id".parse::<Path>().unwrap().to_string(), "`row id`");
    }

    #[test]
    fn refuses_bad_syntax() {
        for text in ["", "a.", ".a", "a..b", "a!b", "a%", "a%keys", "`a", "a`b`", "!"] {
            assert!(text.parse::<Path>().is_err(), "{text}");
        }
    }

    #[test]
    fn resolves_by_case_and_suggests_near_names() {
        let names = ["Order_ID", "rate%", "total", "TOTAL"];
        let schema = Schema::new(names.map(|name| Field::new(name, DataType::Int)));
        let resolve = |text, case_sensitive| match Path::resolve(text, &schema, case_sensitive, "the table") {
            Ok((path, _)) => path.to_string(),
            Err(error) => error.to_string(),
        };
        assert_eq!(resolve("order_id", false), "Order_ID");
        assert_eq!(resolve("total", true), "total");
        assert!(resolve("order_id", true).starts_with("`order_id` is not in the table. Did you mean `Order_ID`,"));
        assert!(resolve("rate%", false).contains("Did you mean `rate%`,"));
        assert!(resolve("total", false).ends_with("it could be `total` or `TOTAL`"));
    }
}
