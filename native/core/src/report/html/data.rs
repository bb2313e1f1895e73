//! The data from which the page's script draws columns and sample rows on demand, already spelled and marked.
//!
//! A value is `null` for NULL, `false` where a side lacks it, a string, or the runs of [`marked_runs`].

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::marks::marked_runs;
use crate::report::spelling::{HIDDEN_DIFFERENCE, counted, literal, number, percent, visible};
use crate::report::{ChangeKind, FieldReport, FrequentValue, Level, MASK, Report, SampleRow, Text};

/// Whole rows would outweigh the rest of a wide table's page, so past `MIN_SAMPLES` they must fit in this.
const SAMPLE_BYTES: usize = 250_000;
const MIN_SAMPLES: usize = 20;

pub struct PageData {
    /// ASCII JSON that cannot end its `<script>` element.
    pub json: String,
    pub samples_left_out: usize,
}

/// Everything that the script shows.
pub fn page_data(report: &Report) -> PageData {
    let mut samples = BTreeMap::new();
    let mut bytes = 0;
    for position in report.ranked_samples() {
        let sample = sample(&report.samples[position]);
        bytes += script_safe(&sample).len();
        if bytes > SAMPLE_BYTES && samples.len() >= MIN_SAMPLES {
            break;
        }
        samples.insert(position, sample);
    }
    let data = json!({
        "aliases": report.aliases(),
        "columns": report.columns.iter().map(|name| visible(name)).collect::<Value>(),
        "levels": report.levels.iter().map(|each| level(report, each)).collect::<Value>(),
        "samples": samples,
    });
    PageData { json: script_safe(&data), samples_left_out: report.samples.len() - samples.len() }
}

fn script_safe(data: &Value) -> String {
    let mut json = String::new();
    for c in data.to_string().chars() {
        if c.is_ascii() && c != '<' {
            json.push(c);
        } else {
            json.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        }
    }
    json
}

fn level(report: &Report, level: &Level) -> Value {
    let paired = report.paired_rows();
    json!({
        "title": level.title(),
        "paired": paired,
        "pairedText": counted(paired, "paired row"),
        "oneSided": ([level.only_in_left, level.only_in_right].map(|count| counted(count, level.noun()))),
        "fields": report.ranked_fields(level).into_iter().map(|each| field(each, paired)).collect::<Value>(),
    })
}

fn field(field: &FieldReport, paired: u64) -> Value {
    let changes = field.changes.iter().map(|change| {
        let values = match change.kind {
            ChangeKind::Changed => changed_values(&change.left, &change.right),
            ChangeKind::Added => json!([false, value(&change.right)]),
            ChangeKind::Removed => json!([value(&change.left), false]),
        };
        json!([values, number(change.count), change.sample])
    });
    let one_sided = |entries: &Vec<FrequentValue>| -> Value {
        entries.iter().map(|entry| json!([[value(&entry.value)], number(entry.count), entry.sample])).collect()
    };
    let tags = [("key", field.is_key), ("masked", field.masked)];
    json!({
        "path": visible(&field.path),
        "type": visible(&field.data_type),
        "tags": tags.iter().filter(|(_, applies)| *applies).map(|(tag, _)| *tag).collect::<Value>(),
        "counts": [field.changed, field.tolerated],
        "texts": [number(field.changed), percent(field.changed, paired), number(field.tolerated)],
        "lists": [changes.collect::<Value>(), one_sided(&field.only_in_left), one_sided(&field.only_in_right)],
    })
}

/// A column has one value where the sides agree or only one has the row, and otherwise two.
fn sample(sample: &SampleRow) -> Value {
    let (side, cells): (Option<usize>, Vec<Value>) = match (&sample.left, &sample.right) {
        (Some(left), Some(right)) => {
            let cells = left.iter().zip(right).enumerate().map(|(column, (left, right))| {
                if sample.changed.contains(&column) {
                    changed_values(left, right)
                } else if left == right {
                    value(left)
                } else {
                    json!([value(left), value(right)])
                }
            });
            (None, cells.collect())
        }
        (Some(left), None) => (Some(0), left.iter().map(value).collect()),
        (None, right) => (Some(1), right.iter().flatten().map(value).collect()),
    };
    json!({ "key": visible(&sample.key), "side": side, "changed": sample.changed, "cells": cells })
}

fn value(text: &Text) -> Value {
    text.as_deref().map(|text| literal(Some(text))).into()
}

/// Both values, then a note if they read the same.
fn changed_values(left: &Text, right: &Text) -> Value {
    match (left, right) {
        (Some(l), Some(r)) if l != r => json!(marked_runs(l, r)),
        (Some(l), Some(_)) if !l.contains(MASK) => json!([value(left), value(right), HIDDEN_DIFFERENCE]),
        _ => json!([value(left), value(right)]),
    }
}
