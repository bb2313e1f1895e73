//! Fills the report from a finished diff and the evidence gathered about it.

use std::collections::HashMap;

use super::events::Listing;
use super::statements::Judge;
use super::{Evidence, Format, Mask};
use crate::diff::align::{Comparison, Node, Shape};
use crate::diff::result::Finished;
use crate::diff::{Left, Right};
use crate::report::{FORMAT_VERSION, FieldReport, FrequentChange, FrequentValue, Report};

pub fn report(finished: &Finished, comparison: &Comparison, format: Format, mask: &Mask, evidence: Evidence) -> Report {
    let (tally, nodes) = (&finished.tally, comparison.root.flatten());
    let findings = Judge { comparison, tally, evidence: &evidence, nodes: nodes.clone() }.findings();

    let mut frequent: HashMap<_, Vec<_>> = HashMap::new();
    for (value, count) in evidence.hypotheses.frequent.iter().zip(evidence.verified.frequent.iter().copied()) {
        frequent.entry((value.node, value.listing)).or_default().push((value, count));
    }
    for values in frequent.values_mut() {
        values.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        values.truncate(format.top_values);
    }
    let listed = |node: &Node, listing| frequent.get(&(node.id, listing)).into_iter().flatten();
    let one_sided = |node: &Node, side| {
        let values = listed(node, Listing::OnlyIn(side));
        values
            .map(|(value, count)| FrequentValue {
                value: value.texts[side].clone(),
                count: *count,
                sample: value.sample,
            })
            .collect()
    };
    let field = |node: &&Node| FieldReport {
        path: node.path.to_string(),
        level: comparison
            .levels
            .iter()
            .rfind(|level| node.path.starts_with(level))
            .map(ToString::to_string)
            .unwrap_or_default(),
        data_type: node.types[Left].to_string(),
        is_key: comparison.join_cols.iter().any(|key| node.path.starts_with(key)),
        masked: mask.covers(node),
        changed: tally.changed.get(&node.id).copied().unwrap_or(0),
        tolerated: tally.tolerated.get(&node.id).copied().unwrap_or(0),
        changes: listed(node, Listing::Changes)
            .map(|(value, count)| {
                let [left, right] = value.texts.clone();
                FrequentChange { left, right, kind: value.kind, count: *count, sample: value.sample }
            })
            .collect(),
        only_in_left: one_sided(node, Left),
        only_in_right: one_sided(node, Right),
    };
    // A struct or list has a line of its own only where it has something to show, such as having become NULL.
    let has_values = |node: &Node| {
        [Listing::OnlyIn(Left), Listing::OnlyIn(Right)]
            .iter()
            .any(|listing| frequent.contains_key(&(node.id, *listing)))
    };
    let is_shown = |node: &&&Node| {
        matches!(node.shape, Shape::Leaf { .. }) || tally.changed.contains_key(&node.id) || has_values(node)
    };

    Report {
        format_version: FORMAT_VERSION,
        is_ok: finished.is_ok(comparison),
        same_schema: comparison.same_schema(),
        same_data: finished.same_data(comparison),
        join_cols: finished.join_cols(comparison),
        key_inferred: finished.job.key_inferred,
        options: comparison.setup.options.describe(),
        findings,
        schema: comparison.schema_diff(),
        levels: tally.stats(comparison),
        fields: nodes.iter().skip(1).filter(is_shown).map(field).collect(),
        columns: comparison.root.members().iter().map(|member| member.node.path.to_string()).collect(),
        samples: evidence.samples.clone(),
        left_alias: format.left_alias,
        right_alias: format.right_alias,
    }
}
