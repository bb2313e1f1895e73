//! The text form of a report, for terminals and logs.

use std::cmp::Reverse;

use comfy_table::{CellAlignment, Table, presets};

use super::spelling::{ABSENT, HIDDEN_DIFFERENCE, counted, literal, number, percent, visible};
use super::{ChangeKind, FieldReport, FrequentValue, Level, MASK, Report, SampleRow, Text};

const MAX_FINDINGS: usize = 15;
const MAX_SCHEMA_CHANGES: usize = 40;
const MAX_LEVELS: usize = 10;
const MAX_RANKED_COLUMNS: usize = 40;
/// Columns whose frequent changes or values are listed.
const MAX_DETAILED_COLUMNS: usize = 15;
const MAX_SAMPLES: usize = 20;
const MAX_SAMPLE_COLUMNS: usize = 12;
const VALUE_WIDTH: usize = 48;
const LIST_WIDTH: usize = 80;
const SENTENCE_WIDTH: usize = 500;

impl Report {
    /// The report as plain text of bounded length; `show_examples` adds sample rows.
    pub fn to_text(&self, show_examples: bool) -> String {
        let mut writer = Writer { report: self, lines: Vec::new() };
        writer.verdict();
        writer.findings();
        writer.comparison();
        if self.levels.iter().any(Level::differs) {
            self.levels.iter().take(MAX_LEVELS).for_each(|level| writer.level(level));
            writer.left_out(self.levels.len(), MAX_LEVELS, "more keyed array");
        } else {
            writer.tolerated();
        }
        if show_examples {
            writer.samples();
        }
        writer.lines.join("\n")
    }
}

struct Writer<'a> {
    report: &'a Report,
    lines: Vec<String>,
}

impl Writer<'_> {
    fn line(&mut self, line: String) {
        self.lines.push(clip(&line, 0, SENTENCE_WIDTH));
    }

    fn heading(&mut self, heading: String) {
        self.lines.push(String::new());
        self.line(heading);
    }

    /// An indented table without borders. The columns at the positions `numeric` align right.
    fn table(&mut self, header: &[&str], numeric: &[usize], rows: impl IntoIterator<Item = Vec<String>>) {
        let mut table = Table::new();
        table.load_style(presets::NOTHING);
        if !header.is_empty() {
            table.set_header(header.iter().map(|name| shorten(name)));
        }
        table.add_rows(rows);
        for (position, column) in table.column_iter_mut().enumerate() {
            column.set_padding((2, 0));
            if numeric.contains(&position) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        self.lines.extend(table.lines().map(|line| line.trim_end().to_owned()));
    }

    fn left_out(&mut self, total: usize, limit: usize, noun: &str) {
        if total > limit {
            self.line(format!("  ... and {}", counted((total - limit) as u64, noun)));
        }
    }

    fn verdict(&mut self) {
        let [left, right] = self.report.aliases();
        self.line(format!("{}: {left} vs {right}", self.report.verdict()));
        self.line(self.report.row_summary());
    }

    fn findings(&mut self) {
        let findings = &self.report.findings;
        if findings.is_empty() {
            return;
        }
        self.heading("Findings".into());
        for finding in findings.iter().take(MAX_FINDINGS) {
            self.line(format!("  - {}", visible(&finding.text)));
        }
        self.left_out(findings.len(), MAX_FINDINGS, "more finding");
        self.lines.push(String::new());
    }

    fn comparison(&mut self) {
        let report = self.report;
        self.line(format!("Key: {}", report.key_summary()));
        if !report.options.is_empty() {
            self.line(format!("Options: {}", visible(&report.options.join("; "))));
        }
        self.line(format!("Schema: {}", report.schema_summary()));
        let changes = report.schema_changes().count();
        if changes > 0 {
            let [left, right] = report.aliases();
            let rows = report.schema_changes().take(MAX_SCHEMA_CHANGES).map(|field| {
                let [left, right] = [&field.left_type, &field.right_type].map(|side| side.as_deref().unwrap_or("-"));
                let (left, right) = clip_pair(&visible(left), &visible(right));
                let change = format!("{}, {}", field.change.label(), field.change.consequence());
                vec![name(&field.path), left, right, change]
            });
            self.table(&["column", &left, &right, "change"], &[], rows);
            self.left_out(changes, MAX_SCHEMA_CHANGES, "more difference");
        }
    }

    /// All there is to add when every row matches.
    fn tolerated(&mut self) {
        let mut fields: Vec<_> = self.report.fields.iter().filter(|field| field.tolerated > 0).collect();
        fields.sort_by_key(|field| Reverse(field.tolerated));
        if !fields.is_empty() {
            self.line("Differences within the tolerance:".into());
            let rows = fields.iter().map(|field| vec![name(&field.path), number(field.tolerated)]);
            self.table(&[], &[1], rows.take(MAX_DETAILED_COLUMNS));
            self.left_out(fields.len(), MAX_DETAILED_COLUMNS, "more column");
        }
    }

    fn level(&mut self, level: &Level) {
        let report = self.report;
        self.heading(format!("{}: {}", level.title(), report.side_totals(level)));
        let shares = report.shares(level);
        let rows =
            shares.map(|share| vec![shorten(&share.label), number(share.count), percent(share.count, level.total)]);
        self.table(&[], &[1, 2], rows);

        let fields = report.ranked_fields(level);
        self.ranking(&fields);
        self.frequent_changes(&fields);
        let [left, right] = report.aliases();
        let heading = |count, alias| format!("Frequent values in the {} only in {alias}", counted(count, level.noun()));
        self.frequent_values(heading(level.only_in_left, left), &fields, |field| &field.only_in_left);
        self.frequent_values(heading(level.only_in_right, right), &fields, |field| &field.only_in_right);
    }

    fn ranking(&mut self, fields: &[&FieldReport]) {
        let listed: Vec<_> = fields.iter().filter(|field| field.changed > 0 || field.tolerated > 0).collect();
        if listed.is_empty() {
            return;
        }
        let changed = number(fields.iter().filter(|field| field.changed > 0).count() as u64);
        let (columns, paired) = (number(fields.len() as u64), self.report.paired_rows());
        self.heading(format!("Changed columns: {changed} of {columns}, over {}", counted(paired, "paired row")));
        let width = if listed.iter().any(|field| field.tolerated > 0) { 5 } else { 4 };
        let rows = listed.iter().take(MAX_RANKED_COLUMNS).map(|field| {
            let share = percent(field.changed, paired);
            let row =
                [name(&field.path), name(&field.data_type), number(field.changed), share, number(field.tolerated)];
            row[..width].to_vec()
        });
        self.table(&["column", "type", "changed", "share", "tolerated"][..width], &[2, 3, 4], rows);
        self.left_out(listed.len(), MAX_RANKED_COLUMNS, "more column");
    }

    fn frequent_changes(&mut self, fields: &[&FieldReport]) {
        let listed: Vec<_> = fields.iter().filter(|field| !field.changes.is_empty()).collect();
        if listed.is_empty() {
            return;
        }
        let rows = listed.iter().take(MAX_DETAILED_COLUMNS).flat_map(|field| {
            field.changes.iter().enumerate().map(|(rank, change)| {
                let (left, right) = match change.kind {
                    ChangeKind::Changed => changed_values(&change.left, &change.right),
                    ChangeKind::Added => (ABSENT.into(), value(&change.right)),
                    ChangeKind::Removed => (value(&change.left), ABSENT.into()),
                };
                vec![if rank == 0 { name(&field.path) } else { String::new() }, left, right, number(change.count)]
            })
        });
        let [left, right] = self.report.aliases();
        self.heading("Frequent changes".into());
        self.table(&["column", &left, &right, "count"], &[3], rows);
        self.left_out(listed.len(), MAX_DETAILED_COLUMNS, "more column");
    }

    fn frequent_values(
        &mut self,
        heading: String,
        fields: &[&FieldReport],
        side: fn(&FieldReport) -> &[FrequentValue],
    ) {
        let mut listed: Vec<_> = fields.iter().filter(|field| !side(field).is_empty()).collect();
        if listed.is_empty() {
            return;
        }
        // A column in which these rows agree says most about them, unless masking made them agree.
        listed.sort_by_key(|field| (field.masked, Reverse(side(field)[0].count)));
        let rows = listed.iter().take(MAX_DETAILED_COLUMNS).map(|field| {
            let entries = side(field).iter().map(|entry| format!("{} ({})", value(&entry.value), number(entry.count)));
            vec![name(&field.path), wrapped_list(entries)]
        });
        self.heading(heading);
        self.table(&[], &[], rows);
        self.left_out(listed.len(), MAX_DETAILED_COLUMNS, "more column");
    }

    fn samples(&mut self) {
        let report = self.report;
        let ranked = report.ranked_samples();
        ranked.iter().take(MAX_SAMPLES).for_each(|&position| self.sample(&report.samples[position]));
        self.left_out(ranked.len(), MAX_SAMPLES, "more example");
    }

    fn sample(&mut self, sample: &SampleRow) {
        let [left_alias, right_alias] = self.report.aliases();
        let columns = &self.report.columns;
        let key = if sample.key.is_empty() { String::new() } else { format!(": {}", visible(&sample.key)) };
        let (state, header, rows): (_, &[&str], Vec<_>) = match (&sample.left, &sample.right) {
            (Some(left), Some(right)) => {
                let rows = sample.changed.iter().filter_map(|&column| {
                    let (left, right) = changed_values(left.get(column)?, right.get(column)?);
                    Some(vec![name(columns.get(column)?), left, right])
                });
                ("changed".to_owned(), &["column", &left_alias, &right_alias], rows.collect())
            }
            (Some(values), None) | (None, Some(values)) => {
                let alias = if sample.left.is_some() { &left_alias } else { &right_alias };
                let rows = columns.iter().zip(values).map(|(column, text)| vec![name(column), value(text)]);
                (format!("only in {alias}"), &[], rows.collect())
            }
            (None, None) => return,
        };
        self.heading(format!("Example, {state}{key}"));
        let total = rows.len();
        self.table(header, &[], rows.into_iter().take(MAX_SAMPLE_COLUMNS));
        self.left_out(total, MAX_SAMPLE_COLUMNS, "more column");
    }
}

/// At most `width` characters from `start` on, with dots for what is missing.
fn clip(text: &str, start: usize, width: usize) -> String {
    let mut rest = text.chars().skip(start);
    let kept: String = rest.by_ref().take(width).collect();
    let dots = |missing: bool| if missing { "..." } else { "" };
    format!("{}{kept}{}", dots(start > 0), dots(rest.next().is_some()))
}

/// Clips two texts so that their first difference shows.
fn clip_pair(left: &str, right: &str) -> (String, String) {
    let common = left.chars().zip(right.chars()).take_while(|(l, r)| l == r).count();
    let longest = left.chars().count().max(right.chars().count());
    let start = if left == right { 0 } else { common.saturating_sub(VALUE_WIDTH / 2) };
    let start = start.min(longest.saturating_sub(VALUE_WIDTH));
    (clip(left, start, VALUE_WIDTH), clip(right, start, VALUE_WIDTH))
}

fn shorten(text: &str) -> String {
    clip(text, 0, VALUE_WIDTH)
}

/// Long paths are told apart by their ends, so they get more room than values and lose their start.
fn name(path: &str) -> String {
    let path = visible(path);
    clip(&path, path.chars().count().saturating_sub(LIST_WIDTH), LIST_WIDTH)
}

fn value(text: &Text) -> String {
    shorten(&literal(text.as_deref()))
}

fn changed_values(left: &Text, right: &Text) -> (String, String) {
    if left == right && left.as_ref().is_some_and(|text| !text.contains(MASK)) {
        return (value(left), format!("({HIDDEN_DIFFERENCE})"));
    }
    clip_pair(&literal(left.as_deref()), &literal(right.as_deref()))
}

/// Joins entries with commas, and breaks lines only between them.
fn wrapped_list(entries: impl Iterator<Item = String>) -> String {
    let mut lines: Vec<String> = Vec::new();
    for entry in entries {
        match lines.last_mut() {
            Some(line) if line.chars().count() + entry.chars().count() < LIST_WIDTH => *line += &format!(", {entry}"),
            _ => lines.push(entry),
        }
    }
    lines.join(",\n")
}

#[cfg(test)]
mod tests;
