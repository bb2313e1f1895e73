//! Finds the characters in which two values differ.

use similar::{Algorithm, DiffOp, capture_diff_slices};

use crate::report::spelling::{escaped, needs_quotes};

/// Shorter matches between two differences are usually chance, and leaving them unmarked makes confetti.
const MIN_MATCH: usize = 3;
/// The search is quadratic, so a longer stretch between the common start and end is marked whole.
const MAX_SEARCHED: usize = 256;

/// Spells both values as runs of text that are in turn unmarked and marked, starting with an unmarked one.
pub fn marked_runs(left: &str, right: &str) -> [Vec<String>; 2] {
    let quoted = needs_quotes(left) || needs_quotes(right);
    let [left, right] = [left, right].map(|value| value.chars().collect::<Vec<_>>());
    let matches = matches(&left, &right);
    let spell = |chars: &[char]| if quoted { escaped(&String::from_iter(chars)) } else { String::from_iter(chars) };
    [(0, &left), (1, &right)].map(|(side, chars)| {
        let mut runs = Vec::new();
        let mut end = 0;
        for &(starts, len) in &matches {
            runs.extend([spell(&chars[end..starts[side]]), spell(&chars[starts[side]..][..len])]);
            end = starts[side] + len;
        }
        // Nothing precedes the common start.
        runs.remove(0);
        if quoted {
            let last = runs.len() - 1;
            runs[0].insert(0, '"');
            runs[last].push('"');
        }
        runs
    })
}

/// The start on each side and the length of every common stretch. The first and last are the ends, even if empty.
fn matches(left: &[char], right: &[char]) -> Vec<([usize; 2], usize)> {
    let prefix = left.iter().zip(right).take_while(|(l, r)| l == r).count();
    let suffix = left[prefix..].iter().rev().zip(right[prefix..].iter().rev()).take_while(|(l, r)| l == r).count();
    let [left_end, right_end] = [left.len() - suffix, right.len() - suffix];
    let mut matches = vec![([0, 0], prefix)];
    if left_end.max(right_end) - prefix <= MAX_SEARCHED {
        for op in capture_diff_slices(Algorithm::Myers, &left[prefix..left_end], &right[prefix..right_end]) {
            if let DiffOp::Equal { old_index, new_index, len: len @ MIN_MATCH.. } = op {
                matches.push(([prefix + old_index, prefix + new_index], len));
            }
        }
    }
    matches.push(([left_end, right_end], suffix));
    matches
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng};

    use super::*;

    #[test]
    fn marks_what_differs() {
        let marked = |left, right| marked_runs(left, right).map(|runs| runs.join("|"));
        assert_eq!(marked("05:00:00", "06:00:00"), ["0|5|:00:00", "0|6|:00:00"]);
        assert_eq!(marked("JFK", "JFK "), [r#""JFK||""#, r#""JFK| |""#]);
        assert_eq!(marked("a\tb", "a\nb"), [r#""a|\t|b""#, r#""a|\n|b""#]);
        assert_eq!(marked("x=1, y=2", "x=7, y=8"), ["x=|1|, y=|2|", "x=|7|, y=|8|"]);
        assert_eq!(marked("10203", "40506"), ["|10203|", "|40506|"]);
    }

    #[test]
    fn runs_spell_the_values_and_agree_where_unmarked() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..500 {
            let mut word = || -> String {
                (0..random.random_range(1..30)).map(|_| ['a', 'é', '😀'][random.random_range(0..3)]).collect()
            };
            let values = [word(), word()];
            let runs = marked_runs(&values[0], &values[1]);
            assert_eq!(runs.each_ref().map(|runs| runs.concat()), values);
            assert!(runs[0].iter().step_by(2).eq(runs[1].iter().step_by(2)), "{runs:?}");
        }
    }
}
