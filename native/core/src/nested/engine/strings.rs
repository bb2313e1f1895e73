//! String functions. Spark's strings are bytes that need not be UTF-8, and its versions differ on those that are not.

use std::ops::RangeInclusive;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, BooleanArray, Int32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::Int32Type;

use super::scope::Scope;
use super::{Outcome, Stop};
use crate::arrays::unpack;

/// Characters whose case is the same in every Unicode version of Java, ICU and Rust: Latin, modern Greek, Cyrillic, and
/// scripts and symbols that have none.
const SETTLED_CASE: [RangeInclusive<char>; 10] = [
    '\0'..='\u{17f}',
    '\u{386}'..='\u{3ce}',
    '\u{400}'..='\u{4ff}',
    '\u{590}'..='\u{e7f}',
    '\u{1ea0}'..='\u{1ef9}',
    '\u{2000}'..='\u{20cf}',
    '\u{3000}'..='\u{9fff}',
    '\u{ac00}'..='\u{d7a3}',
    '\u{fe00}'..='\u{ffef}',
    '\u{1f300}'..='\u{1faff}',
];

#[derive(Clone, Copy, PartialEq)]
pub enum Edit {
    Upper,
    Lower,
    Trim,
    TrimLeft,
    TrimRight,
}

#[derive(Clone, Copy)]
pub enum Place {
    Start,
    End,
    Anywhere,
}

/// The strings that `write` appends, one for each row that is not NULL. It gives `None` to decline.
pub fn build(
    rows: usize,
    nulls: Option<NullBuffer>,
    scope: &Scope,
    mut write: impl FnMut(usize, &mut Vec<u8>) -> Option<()>,
) -> Outcome<ArrayRef> {
    let (mut text, mut ends) = (Vec::with_capacity(8 * rows), Vec::with_capacity(rows + 1));
    ends.push(0);
    for row in 0..rows {
        if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)) && write(row, &mut text).is_none() {
            scope.decline_at(std::iter::once(row), None)?;
        }
        ends.push(i32::try_from(text.len()).map_err(|_| Stop::Declined)?);
    }
    Ok(Arc::new(BinaryArray::try_new(OffsetBuffer::new(ends.into()), text.into(), nulls)?))
}

fn any_null(arguments: &[ArrayRef]) -> Option<NullBuffer> {
    arguments.iter().fold(None, |nulls, argument| NullBuffer::union(nulls.as_ref(), argument.nulls()))
}

pub fn edit(edit: Edit, strings: &ArrayRef, scope: &Scope) -> Outcome<ArrayRef> {
    if let Some(dictionary) = strings.as_any_dictionary_opt() {
        let entries = dictionary.values();
        // An entry that is declined may be one that no row here uses.
        if entries.len() <= 2 * strings.len()
            && let Ok(edited) = self::edit(edit, entries, &Scope::of_rows(&[], entries.len()))
        {
            return Ok(dictionary.with_values(edited));
        }
        return self::edit(edit, &unpack(strings)?, scope);
    }
    match edit {
        Edit::Upper | Edit::Lower => change_case(strings.as_binary(), edit == Edit::Upper, scope),
        _ => trim(strings.as_binary(), edit != Edit::TrimRight, edit != Edit::TrimLeft, scope),
    }
}

fn change_case(strings: &BinaryArray, upper: bool, scope: &Scope) -> Outcome<ArrayRef> {
    let ascii = |bytes: &[u8]| if upper { bytes.to_ascii_uppercase() } else { bytes.to_ascii_lowercase() };
    let nulls = strings.nulls().cloned();
    if strings.values().is_ascii() {
        return Ok(Arc::new(BinaryArray::try_new(strings.offsets().clone(), ascii(strings.values()).into(), nulls)?));
    }
    // A capital sigma has two lower cases, and Java and ICU disagree on where a word ends.
    let is_settled =
        |c: char| c.is_ascii() || SETTLED_CASE.iter().any(|range| range.contains(&c)) && (upper || c != 'Σ');
    build(strings.len(), nulls, scope, |row, text| {
        let value = str::from_utf8(strings.value(row)).ok().filter(|value| value.chars().all(is_settled))?;
        text.extend_from_slice(if upper { value.to_uppercase() } else { value.to_lowercase() }.as_bytes());
        Some(())
    })
}

/// Spark trims spaces, and no other white space.
fn trim(strings: &BinaryArray, left: bool, right: bool, scope: &Scope) -> Outcome<ArrayRef> {
    if !strings.values().contains(&b' ') {
        return Ok(Arc::new(strings.clone()));
    }
    build(strings.len(), strings.nulls().cloned(), scope, |row, text| {
        let mut value = strings.value(row);
        while let (true, [b' ', rest @ ..]) = (left, value) {
            value = rest;
        }
        while let (true, [rest @ .., b' ']) = (right, value) {
            value = rest;
        }
        text.extend_from_slice(value);
        Some(())
    })
}

fn find(text: &[u8], part: &[u8]) -> Option<usize> {
    let Some(first) = part.first() else { return Some(0) };
    text.windows(part.len()).position(|window| window[0] == *first && window == part)
}

pub fn search(place: Place, strings: &ArrayRef, parts: &ArrayRef) -> ArrayRef {
    let (strings, parts) = (strings.as_binary::<i32>(), parts.as_binary::<i32>());
    let found = BooleanBuffer::collect_bool(strings.len(), |row| match place {
        Place::Start => strings.value(row).starts_with(parts.value(row)),
        Place::End => strings.value(row).ends_with(parts.value(row)),
        Place::Anywhere => find(strings.value(row), parts.value(row)).is_some(),
    });
    Arc::new(BooleanArray::new(found, NullBuffer::union(strings.nulls(), parts.nulls())))
}

pub fn length(strings: &ArrayRef, scope: &Scope) -> Outcome<ArrayRef> {
    let strings = strings.as_binary::<i32>();
    let count = |row| match strings.value(row) {
        ascii if ascii.is_ascii() => ascii.len() as i32,
        other => str::from_utf8(other).map_or(-1, |text| text.chars().count() as i32),
    };
    let lengths: Vec<_> = (0..strings.len()).map(count).collect();
    scope.decline_at((0..lengths.len()).filter(|row| lengths[*row] < 0), strings.nulls())?;
    Ok(Arc::new(Int32Array::new(lengths.into(), strings.nulls().cloned())))
}

pub fn substring(arguments: &[ArrayRef], scope: &Scope) -> Outcome<ArrayRef> {
    let strings = arguments[0].as_binary::<i32>();
    let [positions, lengths] = [1, 2].map(|position| arguments[position].as_primitive::<Int32Type>());
    build(strings.len(), any_null(arguments), scope, |row, text| {
        let value = str::from_utf8(strings.value(row)).ok()?;
        // Positions count from 1, or from the end, and may lie before the start.
        let start = match i64::from(positions.value(row)) {
            position @ ..0 => value.chars().count() as i64 + position,
            position => (position - 1).max(0),
        };
        let end = (start + i64::from(lengths.value(row))).max(start);
        let byte = |position: i64| match position.max(0) as usize {
            position if value.is_ascii() => position.min(value.len()),
            position => value.char_indices().nth(position).map_or(value.len(), |(byte, _)| byte),
        };
        text.extend_from_slice(&value.as_bytes()[byte(start)..byte(end)]);
        Some(())
    })
}

pub fn concat(arguments: &[ArrayRef], scope: &Scope) -> Outcome<ArrayRef> {
    let parts: Vec<_> = arguments.iter().map(|part| part.as_binary::<i32>()).collect();
    build(scope.rows, any_null(arguments), scope, |row, text| {
        parts.iter().for_each(|part| text.extend_from_slice(part.value(row)));
        Some(())
    })
}

pub fn replace(arguments: &[ArrayRef], scope: &Scope) -> Outcome<ArrayRef> {
    let columns = [0, 1, 2].map(|position| arguments[position].as_binary::<i32>());
    build(scope.rows, any_null(arguments), scope, |row, text| {
        let [mut rest, old, new] = columns.map(|column| column.value(row));
        while let Some(start) = find(rest, old).filter(|_| !old.is_empty()) {
            text.extend_from_slice(&rest[..start]);
            text.extend_from_slice(new);
            rest = &rest[start + old.len()..];
        }
        text.extend_from_slice(rest);
        Some(())
    })
}
