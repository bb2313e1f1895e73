//! Decides which hypotheses the counts bear out, and words them.

use std::cmp::Reverse;

use super::Evidence;
use super::condition::{Split, Target, spoken};
use super::events::Listing;
use super::pattern::Pattern;
use super::survey::Candidate;
use super::verify::FieldCounts;
use crate::diff::align::{Comparison, Domain, Node};
use crate::diff::tally::Tally;
use crate::diff::{Left, Right, SIDES, Side};
use crate::report::spelling::{counted, number, percent};
use crate::report::{Category, ChangeKind, Finding};
use crate::text::duration_text;
use crate::time::MICROS_PER_DAY;

/// The chance, at most, that randomly scattered differences get a "where".
const FALSE_ALARM_CHANCE: f64 = 1e-4;

/// How many times more often rows must differ inside a condition than outside it.
const MIN_LIFT: f64 = 5.0;

/// The share of a field's changes that a "how" must explain.
const MIN_EXPLAINED: f64 = 0.8;

/// Fewer values than this fit an offset, a factor or a rounding, or most of any pattern, too easily.
const MIN_VALUES: u64 = 3;

/// Among many one-sided rows, fewer of the other side's than this may all find a twin by chance.
const MIN_TWINS_AMONG_MANY: u64 = 20;

const MAX_FIELDS: usize = 100;

fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// `all 894 missing rows`, or `890 of 894 missing rows`.
fn portion(part: u64, whole: u64, noun: &str) -> String {
    match whole {
        1 => format!("the 1 {noun}"),
        _ if part == whole => format!("all {}", counted(whole, noun)),
        _ => format!("{} of {}", number(part), counted(whole, noun)),
    }
}

pub struct Judge<'a> {
    pub comparison: &'a Comparison,
    pub tally: &'a Tally,
    pub evidence: &'a Evidence,
    pub nodes: Vec<&'a Node>,
}

impl Judge<'_> {
    /// Trouble with the key comes first, since it explains the rest; then whatever touches the most rows.
    pub fn findings(&self) -> Vec<Finding> {
        let changed = self.tally.changed.iter().map(|(node, rows)| (Target::Changed(*node), *rows));
        let one_sided = SIDES.map(|side| (Target::OneSided(side), self.tally.level(0).one_sided[side]));
        let mut targets: Vec<_> = changed.chain(one_sided).filter(|(_, rows)| *rows > 0).collect();
        targets.sort_by_key(|(_, rows)| Reverse(*rows));

        let surveyed = &self.evidence.surveyed;
        let repeats_alike = surveyed.repeated_rows[Left] == surveyed.repeated_rows[Right];
        let mut findings: Vec<_> = self.changed_key().into_iter().collect();
        findings.extend(self.repeated_keys().filter(|_| !repeats_alike));
        findings.extend(self.renames());
        let reordered = self.reordered_arrays();
        findings.extend(reordered.iter().map(|(_, finding)| finding.clone()));
        let mut summaries = Vec::new();
        for (target, rows) in targets.into_iter().take(MAX_FIELDS) {
            findings.extend(self.location(target, rows));
            let Target::Changed(node) = target else { continue };
            let (node, counts) = (self.nodes[node], self.evidence.verified.fields.get(&node));
            let is_explained = reordered
                .iter()
                .any(|(array, finding)| node.path.starts_with(&array.path) && finding.count == finding.total);
            if let Some(counts) = counts.filter(|counts| counts.values > 0 && !is_explained) {
                let manners = self.manners(node, counts);
                summaries.extend(manners.is_empty().then(|| self.summary(node, counts, rows)));
                findings.extend(manners);
            }
        }
        findings.extend(summaries);
        findings.extend(self.repeated_keys().filter(|_| repeats_alike));
        findings
    }

    fn paired_rows(&self) -> u64 {
        self.tally.level(0).present[Left] - self.tally.level(0).one_sided[Left]
    }

    fn changed_key(&self) -> Option<Finding> {
        let (key, twins) = self
            .comparison
            .key_nodes()
            .zip(self.evidence.surveyed.twins.iter().copied())
            .max_by_key(|(_, twins)| *twins)?;
        let [missing, new] = self.tally.level(0).one_sided;
        let other_fields = self.comparison.root.struct_leaves().len() - 1;
        let is_telling = twins >= MIN_VALUES || other_fields >= MIN_VALUES as usize;
        let to_explain = if twins >= MIN_TWINS_AMONG_MANY { missing.min(new) } else { missing.max(new) };
        (is_telling && share(twins, to_explain) >= MIN_EXPLAINED).then(|| {
            let (path, rows) = (key.path.quoted(), portion(twins, missing, "missing row"));
            let text = format!(
                "the key {path} seems to have changed: {rows} can be matched to a new row that differs only there"
            );
            finding(Category::Key, "key_changed", Some(key), text, twins, missing)
        })
    }

    fn repeated_keys(&self) -> impl Iterator<Item = Finding> {
        let surveyed = &self.evidence.surveyed;
        SIDES.into_iter().filter(|side| surveyed.repeated_keys[*side] > 0).map(|side| {
            let (keys, rows, total) =
                (surveyed.repeated_keys[side], surveyed.repeated_rows[side], surveyed.all[side].rows);
            let verb = if keys == 1 { "repeats" } else { "repeat" };
            let text =
                format!("{} {verb} on the {}, in {}", counted(keys, "key"), side.name(), portion(rows, total, "row"));
            finding(Category::Key, "repeated_keys", None, text, rows, total)
        })
    }

    fn renames(&self) -> Vec<Finding> {
        let (surveyed, rows) = (&self.evidence.surveyed, self.paired_rows());
        let [dropped, mut added] = SIDES.map(|side| {
            let members = self.evidence.questions.orphan_members(self.comparison, side).into_iter().enumerate();
            let with_values =
                members.filter(|(orphan, _)| surveyed.paired(side, |all| all.orphan_values.get(*orphan)) > 0);
            with_values
                .map(|(orphan, member)| (member.node, surveyed.paired(side, |all| all.orphan_sums.get(orphan))))
                .collect::<Vec<_>>()
        });
        let rename = |(old, sum): &(Node, u64)| {
            let position =
                added.iter().position(|(new, other_sum)| other_sum == sum && new.domain() == old.domain())?;
            let (from, to) = (old.path.quoted(), added.remove(position).0.path.quoted());
            let text = format!(
                "{from} seems to have been renamed {to}: they hold the same value in {}",
                portion(rows, rows, "paired row")
            );
            Some(finding(Category::Schema, "rename", Some(old), text, rows, rows))
        };
        dropped.iter().filter_map(rename).collect()
    }

    fn reordered_arrays(&self) -> Vec<(&Node, Finding)> {
        let fields = self
            .evidence
            .verified
            .fields
            .iter()
            .filter(|(_, counts)| is_mostly(counts.reordered_arrays, counts.arrays));
        let state = |(node, counts): (&usize, &FieldCounts)| {
            let (node, arrays) = (self.nodes[*node], portion(counts.reordered_arrays, counts.arrays, "changed array"));
            let text = format!("{} differs only in array order in {arrays}", node.path.quoted());
            (node, finding(Category::How, "array_order", Some(node), text, counts.reordered_arrays, counts.arrays))
        };
        fields.map(state).collect()
    }

    fn split(&self, position: usize, candidate: &Candidate, hits: u64) -> Split {
        let surveyed = &self.evidence.surveyed;
        let (rows, rows_inside) = match candidate.target {
            Target::Changed(_) => (self.paired_rows(), surveyed.paired(Left, |all| all.inside.get(position))),
            Target::OneSided(side) => {
                (surveyed.all[side].rows, surveyed.all[side].inside.get(position).copied().unwrap_or(0))
            }
        };
        Split { hits_inside: candidate.hits_inside, hits, rows_inside, rows }
    }

    fn location(&self, target: Target, hits: u64) -> Option<Finding> {
        let candidates = &self.evidence.questions.candidates;
        let threshold = (FALSE_ALARM_CHANCE / candidates.len() as f64).ln();
        let weigh = |(position, candidate): (usize, &Candidate)| {
            let split @ Split { hits_inside, rows_inside, rows, .. } = self.split(position, candidate, hits);
            // "Where it is not NULL" is true of most noise, and says nothing.
            let is_own_field = candidate
                .condition
                .0
                .iter()
                .any(|test| target == Target::Changed(self.comparison.root.follow(&test.field).id));
            let is_narrow =
                share(rows_inside, rows) <= if candidate.condition.is_range() || is_own_field { 0.5 } else { 0.8 };
            let (inside, outside) =
                (share(hits_inside, rows_inside), share(hits - hits_inside, rows.saturating_sub(rows_inside)));
            let is_striking =
                is_narrow && 2 * hits_inside > hits && inside >= MIN_LIFT * outside && (!is_own_field || inside >= 0.5);
            let log_chance = split.log_chance(candidate.condition.rows_spent());
            // Among conditions that fit about as well, the plainest reads best.
            let awkwardness = candidate.condition.0.len()
                + 4 * usize::from(candidate.condition.is_range())
                + 8 * usize::from(is_own_field);
            (is_striking && log_chance < threshold).then_some((
                split.log_chance(0) * (1.0 - 0.01 * awkwardness as f64),
                position,
                split,
            ))
        };
        let weighed =
            candidates.iter().enumerate().filter(|(_, candidate)| candidate.target == target).filter_map(weigh);
        let (_, position, Split { hits_inside, rows_inside, rows, .. }) = weighed.min_by(|a, b| a.0.total_cmp(&b.0))?;
        let condition = candidates[position].condition.describe(self.comparison);
        let (inside, outside) = (percent(hits_inside, rows_inside), percent(hits - hits_inside, rows - rows_inside));
        Some(match target {
            Target::Changed(node) => {
                let counts = format!(
                    "{} of {} and {} of {}",
                    number(hits_inside),
                    number(rows_inside),
                    number(hits - hits_inside),
                    number(rows - rows_inside)
                );
                let text = format!(
                    "{} changed in {inside} of rows with {condition} and {outside} elsewhere ({counts})",
                    self.nodes[node].path.quoted()
                );
                finding(Category::Where, "changed_where", Some(self.nodes[node]), text, hits_inside, rows_inside)
            }
            Target::OneSided(side) => {
                let (kind, noun) =
                    if side == Left { ("missing_where", "missing row") } else { ("new_where", "new row") };
                let such_rows = format!("{inside} of the {} such rows on the {}", number(rows_inside), side.name());
                let text = format!("{} have {condition} ({such_rows})", portion(hits_inside, hits, noun));
                finding(Category::Where, kind, None, text, hits_inside, hits)
            }
        })
    }

    fn manners(&self, node: &Node, counts: &FieldCounts) -> Vec<Finding> {
        let patterns = self
            .evidence
            .hypotheses
            .patterns
            .get(&node.id)
            .into_iter()
            .flatten()
            .copied()
            .zip(counts.patterns.iter().copied());
        let is_about_null = |pattern: &Pattern| matches!(pattern, Pattern::ToNull | Pattern::FromNull);
        let all_about_null =
            patterns.clone().filter(|(pattern, _)| is_about_null(pattern)).map(|(_, held)| held).sum::<u64>()
                == counts.values;
        let is_borne_out = |(pattern, held): &(Pattern, u64)| match pattern {
            Pattern::Offset(_) | Pattern::Factor(_) | Pattern::Rounded(..) if *held < MIN_VALUES => false,
            _ => is_mostly(*held, counts.values) || all_about_null && is_about_null(pattern) && *held > 0,
        };
        let state = |(pattern, held)| {
            let (kind, manner) = manner(pattern, node.domain());
            let text = format!("{} {manner} in {}", node.path.quoted(), portion(held, counts.values, "changed value"));
            finding(Category::How, kind, Some(node), text, held, counts.values)
        };
        patterns.filter(is_borne_out).map(state).collect()
    }

    fn summary(&self, node: &Node, counts: &FieldCounts, rows: u64) -> Finding {
        let from_to = |[left, right]: &[Option<String>; 2]| {
            format!("{} to {}", spoken(left.as_deref()), spoken(right.as_deref()))
        };
        let changes = self.evidence.hypotheses.frequent.iter().zip(&self.evidence.verified.frequent);
        let changes = changes.filter(|(value, _)| (value.node, value.listing) == (node.id, Listing::Changes));
        let commonest =
            changes.rev().max_by_key(|(_, times)| **times).filter(|_| !self.evidence.hypotheses.masked[node.id]);

        let mut text = format!("{} changed in {}", node.path.quoted(), portion(rows, self.paired_rows(), "paired row"));
        if let Some((_, values)) = counts.largest.as_ref().filter(|_| counts.values > 1) {
            text += &format!("; the largest change is {}", from_to(values));
        }
        if let Some((value, times)) = commonest.filter(|(_, times)| **times > 1 || counts.values == 1) {
            let change = match value.kind {
                ChangeKind::Changed => from_to(&value.texts),
                ChangeKind::Added => format!("adding {}", spoken(value.texts[Right].as_deref())),
                ChangeKind::Removed => format!("removing {}", spoken(value.texts[Left].as_deref())),
            };
            text += &if counts.values == 1 {
                format!(": {change}")
            } else {
                format!("; the commonest change is {change} ({})", counted(*times, "time"))
            };
        }
        finding(Category::Summary, "summary", Some(node), text, rows, self.paired_rows())
    }
}

fn is_mostly(part: u64, whole: u64) -> bool {
    part > 0 && part == whole || part > MIN_VALUES && share(part, whole) >= MIN_EXPLAINED
}

fn finding(category: Category, kind: &str, node: Option<&Node>, text: String, count: u64, total: u64) -> Finding {
    Finding { category, kind: kind.into(), field: node.map(|node| node.path.to_string()), text, count, total }
}

/// A pattern's name, and the words that follow the field's.
fn manner(pattern: Pattern, domain: Option<Domain>) -> (&'static str, String) {
    let on = |side: Side| format!("on the {}", side.name());
    match pattern {
        Pattern::ToNull => ("to_null", "went from a value to NULL".into()),
        Pattern::FromNull => ("from_null", "went from NULL to a value".into()),
        Pattern::Whitespace => ("whitespace_only", "differs only in whitespace".into()),
        Pattern::Case => ("case_only", "differs only in case".into()),
        Pattern::CaseAndWhitespace => ("case_and_whitespace_only", "differs only in case and whitespace".into()),
        Pattern::HourShift(least, most) => {
            let hours = if least == most { format!("{least:+}") } else { format!("{least:+} or {most:+}") };
            (
                "hour_shift",
                format!("shifted by {hours} hour{}", if least == most && least.abs() == 1 { "" } else { "s" }),
            )
        }
        Pattern::Rounded(side, decimals) => {
            ("rounded", format!("is rounded to {} {}", counted(decimals as u64, "decimal"), on(side)))
        }
        Pattern::SinglePrecision(side) => ("single_precision", format!("is rounded to a FLOAT {}", on(side))),
        Pattern::Factor(factor) => ("factor", format!("changed by a constant factor of {factor}")),
        Pattern::Offset(offset) => {
            let amount = match domain {
                Some(Domain::Temporal { nanos_per_tick, .. }) => {
                    let micros = (offset.abs() * nanos_per_tick as f64 / 1000.0) as i64;
                    if micros > 0 && micros % MICROS_PER_DAY == 0 {
                        counted((micros / MICROS_PER_DAY) as u64, "day")
                    } else {
                        duration_text(micros)
                    }
                }
                _ => offset.abs().to_string(),
            };
            ("offset", format!("changed by a constant offset of {}{amount}", if offset < 0.0 { '-' } else { '+' }))
        }
    }
}
