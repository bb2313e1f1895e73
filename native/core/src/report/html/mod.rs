//! The HTML form of a report: one file that needs no network.
//!
//! The template holds the verdict, findings and schema. The script draws the columns from [`data`], and replaces the
//! text report that stands in for them wherever scripts are blocked.

mod data;
mod marks;

use std::collections::HashSet;

use minijinja::{Environment, UndefinedBehavior, Value, context};
use twox_hash::XxHash3_128;

use super::spelling::{number, percent, visible};
use super::{Category, Finding, Level, Report};

/// The height of a notebook's frame in pixels; a sandboxed page cannot size its own frame.
const NOTEBOOK_HEIGHT: u32 = 760;
const NOTEBOOK_HEIGHT_WHEN_EQUAL: u32 = 530;

impl Report {
    /// The report as a page of pure ASCII. The default title is `<left alias> vs <right alias>`.
    pub fn to_html(&self, title: Option<&str>) -> Result<String, String> {
        let [left, right] = self.aliases();
        let title = title.map_or_else(|| format!("{left} vs {right}"), visible);
        let data = data::page_data(self);
        // Derived from all the text on the page, so that no value can name it and the output stays reproducible.
        let nonce = format!("{:032x}", XxHash3_128::oneshot((self.to_json() + &title).as_bytes()));
        let paths = self.fields.iter().map(|field| &field.path).chain(self.schema.fields.iter().map(|f| &f.path));
        let names: HashSet<&str> = paths.chain(&self.columns).map(String::as_str).collect();
        let compared: HashSet<&str> = self.fields.iter().map(|field| field.path.as_str()).collect();
        let schema_changes = self.schema_changes().map(|field| {
            context! {
                path => visible(&field.path),
                left => field.left_type.as_deref().map(visible),
                right => field.right_type.as_deref().map(visible),
                change => field.change.label(),
                consequence => field.change.consequence(),
            }
        });
        let page = context! {
            title, nonce, left, right,
            state => if self.is_ok { "equal" } else if self.same_data { "similar" } else { "different" },
            verdict => self.verdict(),
            row_summary => self.row_summary(),
            key => self.key_summary(),
            options => visible(&self.options.join("; ")),
            schema => self.schema_summary(),
            schema_changes => Value::from_iter(schema_changes),
            levels => Value::from_iter(self.levels.iter().map(|level| self.level_context(level))),
            findings => Value::from_iter(self.findings.iter().map(|each| finding_context(each, &names, &compared))),
            samples_left_out => (data.samples_left_out > 0).then(|| number(data.samples_left_out as u64)),
            text => self.to_text(false),
            data => Value::from_safe_string(data.json),
            style => Value::from_safe_string(include_str!("page.css").into()),
            script => Value::from_safe_string(include_str!("page.js").into()),
        };
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        // The name's extension turns on escaping.
        let html = environment.render_named_str("page.html", include_str!("page.html"), page);
        html.map(|html| ascii(&html)).map_err(|error| format!("Could not render the HTML report: {error}"))
    }

    /// The page in a sandboxed frame, which shares no styles, ids or scripts with the notebook around it.
    pub fn to_notebook_html(&self) -> Result<String, String> {
        let page = self.to_html(None)?.replace('&', "&amp;").replace('"', "&quot;");
        let page = page.replace('<', "&lt;").replace('>', "&gt;");
        let height = if self.is_ok { NOTEBOOK_HEIGHT_WHEN_EQUAL } else { NOTEBOOK_HEIGHT };
        Ok(format!(
            "<iframe title=\"Diff report\" sandbox=\"allow-scripts\" width=\"100%\" height=\"{height}\" \
             style=\"box-sizing:border-box;border:1px solid #8884;border-radius:8px;resize:vertical\" \
             srcdoc=\"{page}\"></iframe>"
        ))
    }

    fn level_context(&self, level: &Level) -> Value {
        let shares = self.shares(level).map(|share| {
            context! {
                class => share.class,
                label => share.label,
                count => share.count,
                number => number(share.count),
                percent => percent(share.count, level.total),
            }
        });
        context! { title => level.title(), totals => self.side_totals(level), shares => Value::from_iter(shares) }
    }
}

fn finding_context(finding: &Finding, names: &HashSet<&str>, compared: &HashSet<&str>) -> Value {
    let parts = split_at_names(&finding.text, names).into_iter().map(|(text, is_name)| {
        context! { text => visible(text), is_name, is_link => is_name && compared.contains(text) }
    });
    let category = match finding.category {
        Category::Key => "key",
        Category::Schema => "schema",
        Category::Where => "where",
        Category::How => "how",
        Category::Summary => "summary",
    };
    context! { category, parts => Value::from_iter(parts) }
}

/// Cuts a sentence into plain text and the names between backticks. Names and values may hold backticks themselves,
/// so only a known name counts.
fn split_at_names<'a>(sentence: &'a str, names: &HashSet<&str>) -> Vec<(&'a str, bool)> {
    const MAX_BACKTICKS_IN_NAME: usize = 16;
    let ticks: Vec<usize> = sentence.match_indices('`').map(|(position, _)| position).collect();
    let mut parts = Vec::new();
    let mut done = 0;
    for (index, &open) in ticks.iter().enumerate() {
        let closes = ticks[index + 1..].iter().take(MAX_BACKTICKS_IN_NAME + 1);
        if open >= done
            && let Some(&close) = closes.rev().find(|&&close| names.contains(&sentence[open + 1..close]))
        {
            parts.extend([(&sentence[done..open], false), (&sentence[open + 1..close], true)]);
            done = close + 1;
        }
    }
    parts.push((&sentence[done..], false));
    parts
}

/// Character references mean nothing in a script or style, so those must be ASCII already.
fn ascii(html: &str) -> String {
    let mut ascii = String::with_capacity(html.len());
    for c in html.chars() {
        if c.is_ascii() { ascii.push(c) } else { ascii += &format!("&#{};", u32::from(c)) }
    }
    ascii
}

#[cfg(test)]
mod tests {
    use super::super::stored_report;
    use super::*;

    #[test]
    fn the_page_is_ascii_and_reproducible() {
        assert!(include_str!("page.css").is_ascii() && include_str!("page.js").is_ascii());
        let page = stored_report().to_html(Some("Größe <b>")).unwrap();
        assert!(page.is_ascii() && page.contains("<title>Gr&#246;&#223;e &lt;b&gt;</title>"));
        assert_eq!(page, stored_report().to_html(Some("Größe <b>")).unwrap());
    }

    #[test]
    fn only_known_names_lose_their_backticks() {
        let names = HashSet::from(["a", "s.`b c`"]);
        assert_eq!(
            split_at_names("`s.`b c`` is `x` where `a` = `", &names),
            [("", false), ("s.`b c`", true), (" is `x` where ", false), ("a", true), (" = `", false)]
        );
    }
}
