//! Whether a failure is the one that the base has: the same whole output, apart from what the diff
//! moved and what was seen to vary between runs of the same code.

use super::docket::Docket;
use super::names::{undoubled, words};
use super::positions::{Positions, Side, undecorated};
use super::subject::Subject;
use crate::model::{Entry, Version};
use similar::{Algorithm, DiffTag, capture_diff_slices};
use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

/// Of each side's different outputs, the latest so many are compared.
const MAX_OUTPUTS: usize = 5;

type Tokens = Vec<String>;

/// What one version printed when the test failed.
#[derive(Default)]
struct Outputs {
    in_suite: Vec<Tokens>,
    /// These only show what varies, since the rest of the suite may bear on the output.
    alone: Vec<Tokens>,
}

pub struct Comparison {
    pub is_same: bool,
    /// Whether anything varied, so that more runs may yet show the two to be the same.
    pub varies: bool,
}

/// `positions` is between the base and `version`.
pub fn compare(
    docket: &Docket,
    subject: &Subject,
    version: &Version,
    positions: &mut Positions,
) -> Comparison {
    let test_file = subject.location.as_ref().map_or("", |at| &at.path);
    let found =
        compare_as(docket, subject, version, |text, side| positions.settle(text, side, test_file));
    // rustdoc numbers an example's lines from its own start, under the name of the real file.
    if !found.is_same && undoubled(&subject.test).ends_with("(doc)") {
        return compare_as(docket, subject, version, |text, _| undecorated(text));
    }
    found
}

fn compare_as(
    docket: &Docket,
    subject: &Subject,
    version: &Version,
    mut settle: impl FnMut(&str, Side) -> String,
) -> Comparison {
    let mut renamed = BTreeSet::new();
    if let Some(twin) = docket.twins.get(&subject.test) {
        let [old, new] = [&twin.name, &subject.test].map(|name| words(undoubled(name)));
        renamed.extend(old.symmetric_difference(&new));
    }
    let test_file = subject.location.as_ref().map_or("", |at| &at.path);
    let is_involved = |path: &str| path == test_file || subject.failure.output.contains(path);
    for (old, new) in docket.diff.renames().iter().filter(|(_, new)| is_involved(new)) {
        renamed.extend(words(old).symmetric_difference(&words(new)));
    }
    let mut outputs_of = |version: &Version, side| {
        let (mut outputs, mut seen) = (Outputs::default(), BTreeSet::new());
        let is_of = |entry: &&Entry| entry.is_plain_run_of(version);
        for entry in docket.ledger.entries().iter().rev().filter(is_of) {
            let is_whole = entry.experiment.is_whole();
            let kind = if is_whole { &mut outputs.in_suite } else { &mut outputs.alone };
            let Some(failure) = subject.failure_in(entry).ok().filter(|_| kind.len() < MAX_OUTPUTS)
            else {
                continue;
            };
            // A command's log also tells of all that went well.
            let output = if entry.trial.results.is_nameless { "" } else { &failure.output };
            if !seen.insert((is_whole, &failure.message, output)) {
                continue;
            }
            let text = settle(&format!("{}\n{output}", failure.message), side);
            let tokens = tokens(without(&text, &renamed).trim_end());
            if !kind.contains(&tokens) {
                kind.push(tokens);
            }
        }
        outputs
    };
    let (old, new) = (outputs_of(&Version::Base, Side::Old), outputs_of(version, Side::New));
    let is_same = match version {
        Version::Change => is_same(&old, &new),
        // A subset runs too seldom to show what varies in it.
        _ => {
            [(&old.in_suite, &new.in_suite), (&old.alone, &new.alone), (&old.in_suite, &new.alone)]
                .into_iter()
                .flat_map(|(olds, news)| {
                    olds.iter().flat_map(move |a| news.iter().map(move |b| (a, b)))
                })
                .any(|(a, b)| differs_only_in(a, &old.varied(a), b, None))
        }
    };
    Comparison { is_same, varies: old.varies() || new.varies() }
}

fn is_same(old: &Outputs, new: &Outputs) -> bool {
    if old.in_suite.iter().any(|tokens| new.in_suite.contains(tokens)) {
        return true;
    } else if !old.varies() || !new.varies() {
        return false;
    }
    let [olds, news] = [old, new].map(|side| {
        side.in_suite.iter().map(|tokens| (tokens, side.varied(tokens))).collect::<Vec<_>>()
    });
    let is_shuffled = old.is_shuffled() && new.is_shuffled();
    olds.iter().any(|(a, in_a)| {
        news.iter().any(|(b, in_b)| {
            differs_only_in(a, in_a, b, Some(in_b)) || is_shuffled && sorted(a) == sorted(b)
        })
    })
}

impl Outputs {
    fn varies(&self) -> bool {
        self.in_suite.len() > 1 || self.alone.len() > 1
    }

    /// Whether the same things came out in another order, as from a hash map.
    fn is_shuffled(&self) -> bool {
        let mut pairs = [&self.in_suite, &self.alone].into_iter().flat_map(|it| it.windows(2));
        pairs.any(|pair| sorted(&pair[0]) == sorted(&pair[1]))
    }

    /// The places in `tokens` where runs of this version differ.
    fn varied(&self, tokens: &Tokens) -> BTreeSet<usize> {
        let peers = if self.in_suite.contains(tokens) { &self.in_suite } else { &self.alone };
        let mut varied = BTreeSet::new();
        for other in peers {
            varied.extend(differences(tokens, other).flat_map(|(own, _)| places(own)));
        }
        for pair in self.alone.windows(2).filter(|it| it.iter().all(|it| it.len() == tokens.len()))
        {
            let differing = (0..tokens.len()).filter(|&at| pair[0][at] != pair[1][at]);
            varied.extend(differing.flat_map(|at| places(at..at + 1)));
        }
        varied
    }
}

fn differs_only_in(
    a: &Tokens,
    in_a: &BTreeSet<usize>,
    b: &Tokens,
    in_b: Option<&BTreeSet<usize>>,
) -> bool {
    let covers = |varied: &BTreeSet<usize>, range| places(range).all(|it| varied.contains(&it));
    differences(a, b)
        .all(|(of_a, of_b)| covers(in_a, of_a) && in_b.is_none_or(|it| covers(it, of_b)))
}

fn differences(a: &Tokens, b: &Tokens) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
    let ops =
        capture_diff_slices(Algorithm::Patience, a, b).into_iter().map(|op| op.as_tag_tuple());
    ops.filter(|(tag, ..)| *tag != DiffTag::Equal).map(|(_, of_a, of_b)| (of_a, of_b))
}

/// Odd places are tokens, and even ones the gaps between them.
fn places(tokens: Range<usize>) -> RangeInclusive<usize> {
    2 * tokens.start..=2 * tokens.end
}

fn sorted(tokens: &Tokens) -> Vec<&String> {
    let mut sorted = Vec::from_iter(tokens);
    sorted.sort();
    sorted
}

/// A time, a path or a number stays in one piece.
fn tokens(text: &str) -> Tokens {
    let is_break = |c: char| c.is_whitespace() || ",;=()[]{}<>'\"".contains(c);
    let mut tokens = Vec::new();
    for piece in text.split_inclusive(is_break) {
        let (word, mark) = piece.split_at(piece.trim_end_matches(is_break).len());
        tokens.extend([word, mark].into_iter().filter(|it| !it.is_empty()).map(str::to_owned));
    }
    tokens
}

/// Without the words that a rename changed, and the marks that joined them to a longer name.
fn without(text: &str, renamed: &BTreeSet<&str>) -> String {
    if renamed.is_empty() {
        return text.into();
    }
    let is_mark = |c: char| !c.is_alphanumeric() && c != '_';
    let pieces = text.split_inclusive(is_mark);
    let kept: String =
        pieces.filter(|it| !renamed.contains(it.trim_end_matches(is_mark))).collect();
    // Headings are padded to a width, whatever the length of the name in them.
    kept.replace(['/', ':', ' ', '_'], " ").split_whitespace().collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_varied_on_both_sides_is_masked() {
        let outputs = |texts: &[&str]| Outputs {
            in_suite: texts.iter().map(|text| tokens(text)).collect(),
            alone: Vec::new(),
        };
        for (old, new, same) in [
            (&["took 1.5s"][..], &["took 90.0s"][..], false),
            (&["id 17: got 3", "id 93: got 3"], &["id 5: got 3", "id 6: got 3"], true),
            (&["id 17: got 3", "id 93: got 3"], &["id 5: got 4", "id 6: got 4"], false),
            (&["got 3"], &["got 4", "got 5"], false),
            (&["got 4", "got 5"], &["got 3"], false),
            (&["at 1\n", "at 2\n"], &["at 3\nlost data\n", "at 4\nlost data\n"], false),
            (&["{a, b, c, d}", "{b, a, c, d}"], &["{a, b, d, c}", "{d, c, b, a}"], true),
            (&["want 'a b'"], &["want 'a  b'"], false),
        ] {
            assert_eq!(is_same(&outputs(old), &outputs(new)), same, "{old:?} {new:?}");
        }
    }
}
