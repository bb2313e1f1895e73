use super::super::{SchemaChange, SchemaField, stored_report};
use super::*;

fn equal_report(rows: u64) -> Report {
    let mut report = stored_report();
    (report.is_ok, report.same_schema, report.same_data) = (true, true, true);
    report.levels = vec![Level { total: rows, no_change: rows, in_left: rows, in_right: rows, ..Level::default() }];
    report.join_cols = vec!["id".into()];
    report.options.clear();
    report.findings.clear();
    report.schema.fields.clear();
    report.fields.clear();
    report.samples.clear();
    report
}

#[test]
fn the_stored_report_reads_as_expected() {
    let text = stored_report().to_text(true);
    assert_eq!(text, include_str!("../../../../../tests/reports/version-1.txt").trim_end());
    assert_eq!(text.split("\n\nExample").next().unwrap(), stored_report().to_text(false));
}

#[test]
fn equal_tables_take_four_lines() {
    assert_eq!(
        equal_report(1200).to_text(true),
        "The tables match: legacy vs rewrite\nNo differences in 1,200 rows.\nKey: id\nSchema: the same 8 columns"
    );
}

#[test]
fn equal_tables_count_what_was_tolerated() {
    let mut report = equal_report(1200);
    report.fields = stored_report().fields.into_iter().filter(|field| field.tolerated > 0).collect();
    assert!(report.to_text(false).ends_with("Differences within the tolerance:\n  total  312"));
}

#[test]
fn empty_tables_of_different_schemas_have_no_shares() {
    let report = Report { is_ok: false, same_data: false, same_schema: false, ..equal_report(0) };
    let text = Report { schema: stored_report().schema, ..report }.to_text(true);
    assert!(text.starts_with("The tables differ: legacy vs rewrite\nBoth tables are empty."), "{text}");
    assert!(text.contains("added, not compared") && !text.contains('%'), "{text}");
}

#[test]
fn an_inferred_or_absent_key_is_pointed_out() {
    let mut report = Report { key_inferred: true, ..equal_report(1) };
    assert!(report.to_text(false).contains("Key: id (inferred)"));
    report.join_cols.clear();
    assert!(report.to_text(false).contains("Key: none found"));
    report.key_inferred = false;
    assert!(report.to_text(false).contains("Key: none, so"));
}

#[test]
fn two_thousand_columns_stay_bounded() {
    let mut report = stored_report();
    let mut field = report.fields.iter().find(|field| field.path == "status").unwrap().clone();
    for n in 0..2000 {
        (field.path, field.changed) = (format!("c{n}"), 1000 + n);
        report.fields.push(field.clone());
        report.findings.push(report.findings[0].clone());
        report.options.push(format!("abs_tol=1 on c{n}"));
        let path = field.path.clone();
        report.schema.fields.push(SchemaField { path, left_type: None, right_type: None, change: SchemaChange::Moved });
    }
    let text = report.to_text(true);
    assert!(text.len() < 20_000 && text.lines().count() < 300, "{text}");
    assert!(text.contains("c1999 ") && text.contains("... and 1,965 more columns"), "{text}");
    assert!(text.contains("... and 1,989 more findings") && text.contains("... and 1,963 more differences"), "{text}");
}

#[test]
fn no_string_can_reach_the_terminal_raw() {
    fn poison(json: &mut serde_json::Value) {
        match json {
            serde_json::Value::String(text) => text.insert_str(0, "\u{1b}[2J\r\nforged\u{202e}"),
            serde_json::Value::Array(items) => items.iter_mut().for_each(poison),
            serde_json::Value::Object(members) => members
                .iter_mut()
                .filter(|(name, _)| !["kind", "category", "change"].contains(&name.as_str()))
                .for_each(|(_, member)| poison(member)),
            _ => {}
        }
    }
    let mut json = serde_json::to_value(stored_report()).unwrap();
    poison(&mut json);
    let text = Report::from_json(&json.to_string()).unwrap().to_text(true);
    assert!(text.contains(r"\u{1b}[2J\r\nforged\u{202e}"));
    assert!(!text.contains(['\u{1b}', '\r', '\u{202e}']), "{text}");
    assert!(text.lines().all(|line| !line.trim_start().starts_with("forged")), "{text}");
}

#[test]
fn long_values_show_where_they_differ() {
    let long = |middle| Some(format!("{0}{middle}{0}", "é".repeat(90)));
    let (left, right) = changed_values(&long("old"), &long("new"));
    assert!(left.contains("old") && right.contains("new") && left.chars().count() <= VALUE_WIDTH + 6);
    assert!(changed_values(&long("cut"), &long("cut")).1.contains(HIDDEN_DIFFERENCE));
}
