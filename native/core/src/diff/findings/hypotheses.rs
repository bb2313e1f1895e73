//! What the sample suggests is worth counting exactly, and the sample rows that a report shows.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

use super::Mask;
use super::condition::{Condition, Target, spoken};
use super::events::{Listing, Narrator, identity, shorten};
use super::pattern::{Changed, Pattern};
use crate::diff::align::{Comparison, Domain, Node, Route};
use crate::diff::parts::Rows;
use crate::diff::tally::Tally;
use crate::diff::{Left, Right, SIDES};
use crate::report::{ChangeKind, MASK, SampleRow};

/// "Where" is sought for this many of the most changed fields.
const MAX_LOCATED_FIELDS: usize = 24;

/// Each of those is tried against every column, so a table of over 200 gets fewer: about this many pairs in all.
const MAX_LOCATED_PAIRS: usize = 200 * MAX_LOCATED_FIELDS;
const MIN_LOCATED_FIELDS: usize = 3;

/// The values of one field that are looked at in one row, so that long arrays do not fill the driver's memory.
const MAX_VALUES_PER_ROW: usize = 64;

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

/// A value that the sample holds, how often, and where first.
struct Sighting {
    value: Frequent,
    times: usize,
    place: Place,
}

/// What the sample's rows say about each field.
#[derive(Default)]
struct Observed<'a> {
    /// By node.
    changes: BTreeMap<usize, Vec<Changed<'a>>>,
    /// By node and list, then by identity.
    sightings: BTreeMap<(usize, Listing), HashMap<u64, Sighting>>,
}

pub fn draw(
    comparison: &Comparison,
    tally: &Tally,
    sampled: &[Rows],
    mask: &Mask,
    top_values: usize,
) -> (Hypotheses, Vec<SampleRow>) {
    let narrator = Narrator::new(comparison);
    let masked: Vec<_> = comparison.root.flatten().iter().map(|node| mask.covers(node)).collect();
    let Observed { changes, sightings } = observe(comparison, &narrator, sampled, &masked);

    let one_sided_values = (MAX_ONE_SIDED_VALUES / narrator.field_count().max(1)).clamp(1, top_values.max(1));
    let mut ranked = Vec::new();
    for ((node, listing), values) in sightings {
        let mut values: Vec<_> = values.into_values().collect();
        values.sort_by(|a, b| b.times.cmp(&a.times).then_with(|| a.value.texts.cmp(&b.value.texts)));
        // Twice as many changes as are shown, since the exact counts may rank them otherwise.
        let kept = if listing == Listing::Changes { 2 * top_values.max(1) } else { one_sided_values };
        let urgency = |rank| (rank, listing, Reverse(tally.changed.get(&node).copied()));
        ranked.extend(values.into_iter().take(kept).enumerate().map(|(rank, sighting)| (urgency(rank), sighting)));
    }
    // Every field's commonest value gets a sample row before any field's second does.
    ranked.sort_by_key(|(urgency, _)| *urgency);
    let mut shown: Vec<Place> = Vec::new();
    let max_shown = (MAX_SAMPLE_CELLS / comparison.root.members().len().max(1)).max(MIN_SAMPLE_ROWS);
    for ((rank, ..), Sighting { value, place, .. }) in &mut ranked {
        if *rank < top_values && shown.len() < max_shown && !shown.contains(place) {
            shown.push(*place);
        }
        value.sample = shown.iter().position(|known| known == place);
    }
    let samples = shown.into_iter().map(|(piece, row)| sample_row(comparison, &sampled[piece], row, &masked)).collect();

    let suggest = |(node, sample): (usize, Vec<Changed>)| {
        let patterns = Pattern::suggest(&sample).into_iter();
        (node, patterns.filter(|pattern| !(masked[node] && pattern.reveals_values())).collect())
    };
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
        frequent: ranked.into_iter().map(|(_, sighting)| sighting.value).collect(),
        targets: locate(comparison, tally, sampled, &fields),
        ranged_fields: fields.iter().filter(|(_, node)| has_ranges(node)).map(|(route, _)| route.clone()).collect(),
        masked,
    };
    (hypotheses, samples)
}

fn observe<'a>(comparison: &Comparison, narrator: &Narrator, sampled: &'a [Rows], masked: &[bool]) -> Observed<'a> {
    let mut observed = Observed::default();
    for (piece, rows) in sampled.iter().enumerate() {
        // An event's cells live only as long as the event, so the lasting ones are found again by node.
        let by_node = rows.sides.each_ref().map(|side| side.as_ref().map(|rows| rows.flatten()));
        for row in 0..rows.len {
            let mut values_in_row = HashMap::new();
            narrator.tell(rows, row, |event| {
                let (Some((node, listing)), Some(change)) = (event.listing(), event.as_change()) else { return };
                let values = values_in_row.entry((node, listing)).or_insert(0);
                *values += 1;
                if *values > MAX_VALUES_PER_ROW {
                    return;
                }
                if let ([Some(left), Some(right)], [Some(lefts), Some(rights)]) = (change.cells, &by_node) {
                    let cells = [lefts[node].at(left.row), rights[node].at(right.row)];
                    observed.changes.entry(node).or_default().push(Changed::new(cells, change.node.domain()));
                }
                let identity = identity(&change, masked[node], &comparison.zone);
                let first_sighting = || {
                    let (kind, texts) = match masked[node] {
                        true => (ChangeKind::Changed, [Some(MASK.into()), Some(MASK.into())]),
                        false => (change.kind(), shorten(change.texts(&comparison.zone))),
                    };
                    let value = Frequent { node, listing, identity, kind, texts, sample: None };
                    Sighting { value, times: 0, place: (piece, row) }
                };
                observed
                    .sightings
                    .entry((node, listing))
                    .or_default()
                    .entry(identity)
                    .or_insert_with(first_sighting)
                    .times += 1;
            });
        }
    }
    observed
}

fn locate(comparison: &Comparison, tally: &Tally, sampled: &[Rows], fields: &[(Route, &Node)]) -> Vec<Located> {
    let mut changed: Vec<_> = tally.changed.iter().map(|(node, rows)| (Target::Changed(*node), *rows)).collect();
    changed.sort_by_key(|(_, rows)| Reverse(*rows));
    changed.truncate((MAX_LOCATED_PAIRS / fields.len().max(1)).clamp(MIN_LOCATED_FIELDS, MAX_LOCATED_FIELDS));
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
