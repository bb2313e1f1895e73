//! What the sample suggests is worth counting exactly, and the sample rows that a report shows.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::Mask;
use super::condition::{Condition, Target, spoken};
use super::events::{Event, Listing, Narrator, identity, shorten};
use super::pattern::{Changed, Pattern};
use crate::diff::align::{Comparison, Domain, Node, Route};
use crate::diff::parts::Rows;
use crate::diff::tally::Tally;
use crate::diff::{Left, Right, SIDES};
use crate::report::{ChangeKind, MASK, SampleRow};

/// "Where" is sought for this many of the most changed fields.
const MAX_LOCATED_FIELDS: usize = 24;

/// With fewer rows than this, no condition could be told from chance.
const MIN_LOCATED_ROWS: u64 = 3;

/// These two keep the page of a very wide table small.
const MAX_ONE_SIDED_VALUES: usize = 2000;
const MAX_SAMPLE_CELLS: usize = 6000;
const MIN_SAMPLE_ROWS: usize = 5;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Hypotheses {
    /// By node.
    pub patterns: BTreeMap<usize, Vec<Pattern>>,
    /// By node.
    pub masked: Vec<bool>,
    pub frequent: Vec<Frequent>,
    pub targets: Vec<Located>,
    /// The fields whose range is measured for each target.
    pub ranged_fields: Vec<Route>,
}

/// A change or one-sided value that may be among a field's commonest.
#[derive(Clone, Serialize, Deserialize)]
pub struct Frequent {
    pub node: usize,
    pub listing: Listing,
    pub identity: u64,
    pub kind: ChangeKind,
    pub texts: [Option<String>; 2],
    pub sample: Option<usize>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Located {
    pub target: Target,
    pub conditions: Vec<Condition>,
}

/// A row of the sample: its piece, and its position there.
type Place = (usize, usize);

pub fn draw(
    comparison: &Comparison,
    tally: &Tally,
    sampled: &[Rows],
    mask: &Mask,
    top_values: usize,
) -> (Hypotheses, Vec<SampleRow>) {
    let (narrator, nodes) = (Narrator::new(comparison), comparison.root.flatten());
    let by_node: Vec<_> =
        sampled.iter().map(|rows| rows.sides.each_ref().map(|side| side.as_ref().map(|rows| rows.flatten()))).collect();
    let masked: Vec<_> = nodes.iter().map(|node| mask.covers(node)).collect();
    let mut changes: BTreeMap<usize, Vec<Changed>> = BTreeMap::new();
    let mut seen: BTreeMap<(usize, Listing), HashMap<u64, (usize, Place, Frequent)>> = BTreeMap::new();
    for (piece, rows) in sampled.iter().enumerate() {
        for row in 0..rows.len {
            narrator.tell(rows, row, |event| {
                let (Some((node, listing)), Some(change)) = (event.listing(), event.as_change()) else { return };
                if let (Event::Change(_), [Some(left), Some(right)], [Some(lefts), Some(rights)]) =
                    (&event, change.cells, &by_node[piece])
                {
                    let cells = [lefts[node].at(left.row), rights[node].at(right.row)];
                    changes.entry(node).or_default().push(Changed::new(cells, change.node.domain()));
                }
                // All of a masked field's values count as one, so that not even their frequencies show.
                let identity = if masked[node] { 0 } else { identity(&change, &comparison.zone) };
                let first_seen = || {
                    let texts = if masked[node] {
                        [Some(MASK.into()), Some(MASK.into())]
                    } else {
                        shorten(change.texts(&comparison.zone))
                    };
                    let kind = if masked[node] { ChangeKind::Changed } else { change.kind() };
                    (0, (piece, row), Frequent { node, listing, identity, kind, texts, sample: None })
                };
                seen.entry((node, listing)).or_default().entry(identity).or_insert_with(first_seen).0 += 1;
            });
        }
    }

    let suggest = |(node, sample): (usize, Vec<Changed>)| {
        (
            node,
            Pattern::suggest(&sample)
                .into_iter()
                .filter(|pattern| !(masked[node] && pattern.reveals_values()))
                .collect(),
        )
    };
    let one_sided_values = (MAX_ONE_SIDED_VALUES / narrator.field_count().max(1)).clamp(1, top_values.max(1));
    let mut ranked = Vec::new();
    for ((node, listing), values) in seen {
        let mut values: Vec<_> = values.into_values().collect();
        values.sort_by(|a, b| b.0.cmp(&a.0).then_with(|| a.2.texts.cmp(&b.2.texts)));
        // Twice as many changes as are shown, since the exact counts may rank them otherwise.
        let kept = if listing == Listing::Changes { 2 * top_values.max(1) } else { one_sided_values };
        let urgency = |rank| (rank, listing, std::cmp::Reverse(tally.changed.get(&node).copied()));
        ranked.extend(
            values.into_iter().take(kept).enumerate().map(|(rank, (_, place, value))| (urgency(rank), place, value)),
        );
    }
    ranked.sort_by_key(|(urgency, ..)| *urgency);

    let mut shown: Vec<Place> = Vec::new();
    let max_shown = (MAX_SAMPLE_CELLS / comparison.root.members().len().max(1)).max(MIN_SAMPLE_ROWS);
    for ((rank, ..), place, value) in &mut ranked {
        if *rank < top_values && shown.len() < max_shown && !shown.contains(place) {
            shown.push(*place);
        }
        value.sample = shown.iter().position(|known| known == place);
    }

    let mut fields = comparison.scalar_fields();
    fields.retain(|(_, node)| !masked[node.id]);
    let has_ranges = |node: &Node| {
        matches!(
            node.domain(),
            Some(Domain::Exact { wide: false, .. } | Domain::Float { .. } | Domain::Temporal { .. })
        )
    };
    let hypotheses = Hypotheses {
        patterns: changes.into_iter().map(suggest).collect(),
        masked: masked.clone(),
        frequent: ranked.into_iter().map(|(.., value)| value).collect(),
        targets: locate(comparison, tally, sampled, &fields),
        ranged_fields: fields.iter().filter(|(_, node)| has_ranges(node)).map(|(route, _)| route.clone()).collect(),
    };
    (hypotheses, shown.into_iter().map(|(piece, row)| sample_row(comparison, &sampled[piece], row, &masked)).collect())
}

fn locate(comparison: &Comparison, tally: &Tally, sampled: &[Rows], fields: &[(Route, &Node)]) -> Vec<Located> {
    let mut changed: Vec<_> = tally.changed.iter().map(|(node, rows)| (Target::Changed(*node), *rows)).collect();
    changed.sort_by_key(|(_, rows)| std::cmp::Reverse(*rows));
    changed.truncate(MAX_LOCATED_FIELDS);
    let targets = changed.into_iter().chain(SIDES.map(|side| (Target::OneSided(side), tally.level(0).one_sided[side])));

    let rows = sampled
        .iter()
        .flat_map(|rows| (0..rows.len).map(move |row| (rows.at(row), rows.changed_nodes(comparison, row))));
    let rows: Vec<_> = rows.collect();
    let locate_one = |(target, _): (Target, u64)| {
        let belongs = |(cells, nodes): &&([Option<_>; 2], Vec<usize>)| match target {
            Target::Changed(node) => nodes.binary_search(&node).is_ok(),
            Target::OneSided(side) => cells[side.other()].is_none(),
        };
        let sample: Vec<_> = rows.iter().filter(belongs).filter_map(|(cells, _)| cells[target.side()]).collect();
        Located { target, conditions: Condition::suggest(fields, &sample, target.side(), &comparison.zone) }
    };
    targets.filter(|(_, rows)| *rows >= MIN_LOCATED_ROWS).map(locate_one).collect()
}

fn sample_row(comparison: &Comparison, rows: &Rows, row: usize, masked: &[bool]) -> SampleRow {
    let cells = rows.at(row);
    let texts = |route: &[usize]| {
        let node = comparison.root.follow(route);
        let text = |side| cells[side as usize]?.follow(route).text(node, side, &comparison.zone);
        if masked[node.id] { [Some(MASK.into()), Some(MASK.into())] } else { shorten(SIDES.map(text)) }
    };
    let key_side = if cells[Left].is_some() { Left } else { Right };
    let key = comparison
        .key
        .iter()
        .map(|route| format!("{} = {}", comparison.root.follow(route).path, spoken(texts(route)[key_side].as_deref())));

    let members = comparison.root.members();
    let columns: Vec<_> = (0..members.len()).map(|member| texts(&[member])).collect();
    let [left, right] =
        SIDES.map(|side| cells[side].map(|_| columns.iter().map(|texts| texts[side].clone()).collect()));
    let member_of = |node: usize| members.partition_point(|member| member.node.id <= node) - 1;
    let mut changed: Vec<_> = rows.changed_nodes(comparison, row).into_iter().map(member_of).collect();
    changed.dedup();
    SampleRow { key: key.collect::<Vec<_>>().join(", "), left, right, changed }
}
