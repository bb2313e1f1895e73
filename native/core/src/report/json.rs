//! The JSON form of a report, described by `docs/report.schema.json`.

use serde::Deserialize;

use super::spelling::visible;
use super::{FORMAT_VERSION, Report};

#[derive(Deserialize)]
struct Versioned {
    format_version: u64,
}

impl Report {
    /// The report as one line of JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a report has no map keys or floats that JSON could refuse")
    }

    /// Reads a report written by this release or an earlier one.
    pub fn from_json(json: &str) -> Result<Report, String> {
        Self::parse(json.trim_start_matches('\u{feff}')).map_err(|message| visible(&message))
    }

    fn parse(json: &str) -> Result<Report, String> {
        const NO_REPORT: &str = "This is not a firesteel diff report";
        if !json.trim_start().starts_with('{') {
            return Err(format!("{NO_REPORT}: expected a JSON object"));
        }
        let Versioned { format_version } = serde_json::from_str(json).map_err(|e| format!("{NO_REPORT}: {e}"))?;
        if format_version == 0 {
            return Err(format!("{NO_REPORT}: format_version starts at 1"));
        }
        if format_version > u64::from(FORMAT_VERSION) {
            return Err(format!(
                "This report has format_version {format_version}, and this release of firesteel reads up to \
                 {FORMAT_VERSION}. Upgrade firesteel to open it."
            ));
        }
        let damaged = |problem: String| format!("This diff report is damaged: {problem}");
        let report: Report = serde_json::from_str(json).map_err(|e| damaged(e.to_string()))?;
        report.check_references().map_err(damaged)?;
        Ok(report)
    }

    /// Without this, a form would silently leave out whatever a broken reference points to.
    fn check_references(&self) -> Result<(), String> {
        for field in &self.fields {
            if !self.levels.iter().any(|level| level.path == field.level) {
                return Err(format!("field {} belongs to the unknown level \"{}\"", field.path, field.level));
            }
            if let Some(sample) = field.sample_positions().find(|&sample| sample >= self.samples.len()) {
                return Err(format!("field {} refers to the missing sample {sample}", field.path));
            }
        }
        let width = self.columns.len();
        for (position, sample) in self.samples.iter().enumerate() {
            let mut sides = sample.left.iter().chain(&sample.right);
            if sides.any(|values| values.len() != width) || sample.changed.iter().any(|&column| column >= width) {
                return Err(format!("sample {position} does not fit the {width} columns"));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::super::stored_report;
    use super::*;

    #[test]
    fn round_trips() {
        let mut report = stored_report();
        report.left_alias = "\"\\\0\u{1b}é😀".into();
        report.levels[0].total = u64::MAX;
        assert_eq!(Report::from_json(&report.to_json()), Ok(report));
    }

    #[test]
    fn ignores_unknown_fields_and_a_byte_order_mark() {
        let json = stored_report().to_json().replacen('{', "\u{feff}{\"later\":[1],", 1);
        assert_eq!(Report::from_json(&json), Ok(stored_report()));
    }

    #[test]
    fn a_newer_version_asks_for_an_upgrade() {
        let message = Report::from_json(r#"{"format_version": 99, "levels": 3}"#).unwrap_err();
        assert!(message.contains("format_version 99") && message.contains("Upgrade"), "{message}");
    }

    #[test]
    fn other_input_is_no_report() {
        for json in ["", "<html>", "[1]", "{}", "{", r#"{"format_version": "1"}"#, r#"{"format_version": 0}"#] {
            let message = Report::from_json(json).unwrap_err();
            assert!(message.starts_with("This is not a firesteel diff report"), "{json}: {message}");
        }
    }

    #[test]
    fn damage_is_named() {
        let refusal = |damage: fn(&mut Report)| {
            let mut report = stored_report();
            damage(&mut report);
            Report::from_json(&report.to_json()).unwrap_err()
        };
        assert!(refusal(|report| report.samples.clear()).contains("missing sample"));
        assert!(refusal(|report| report.levels.clear()).contains("unknown level"));
        assert!(refusal(|report| report.columns.clear()).contains("sample 0 does not fit"));
        assert!(refusal(|report| report.samples[1].changed.push(99)).contains("sample 1 does not fit"));
        assert!(Report::from_json(r#"{"format_version": 1}"#).unwrap_err().contains("missing field `left_alias`"));
    }
}
