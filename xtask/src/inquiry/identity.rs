//! Which test of one run is which test of another.
//!
//! A pairing excuses nothing by itself: two failures still have to be alike.

use super::diff::Diff;
use super::names::{Name, mentions, undoubled, words};
use crate::model::{Location, Status, TestCase};
use std::collections::{BTreeMap, HashMap};

/// How many namesakes a test is compared with.
const MAX_CANDIDATES: usize = 50;
const TEARDOWN_MARKS: &[&str] =
    &["tearDownClass", "tearDownModule", "at teardown", "\"after all\""];

/// Gives the tests in `cases` the names that they have in `known`, and returns what those that it
/// renamed were before, by their new names. `diff` is `None` if both ran the same code. A known
/// test that is not `expected` did not run, and is matched by its exact name alone.
pub fn align(
    cases: &mut [TestCase],
    known: &[&TestCase],
    expected: impl Fn(&TestCase) -> bool,
    diff: Option<&Diff>,
) -> HashMap<String, TestCase> {
    let partners = vec![None; cases.len()];
    let mut pairs = Pairs { cases, known, partners, is_taken: vec![false; known.len()] };
    pairs.by_name();
    for (is_taken, case) in pairs.is_taken.iter_mut().zip(known) {
        *is_taken |= !expected(case);
    }
    if let Some(diff) = diff {
        pairs.by_key(moved_key, |old, new| is_moved(diff, old, new, true));
        pairs.by_key(moved_key, |old, new| is_moved(diff, old, new, false));
        // A test that passes under its new name needs no past.
        let is_in_doubt = |old: &TestCase, new: &TestCase| {
            has_failed(old) && has_failed(new) || new.status == Status::Skipped
        };
        let group = |case: &TestCase| Some(Name::of(&case.name).group.to_owned());
        pairs.by_key(group, |old, new| is_in_doubt(old, new) && is_retitled(diff, old, new));
        // A documentation example is named after its file, which may have moved.
        let item = |case: &TestCase| Some(case.name.split_once(".rs - ")?.1.to_owned());
        pairs.by_key(item, |old, new| is_moved(diff, old, new, false));
    }
    let family = |case: &TestCase| Some(Name::of(&case.name).family());
    pairs.by_key(|case| Some(without_row_numbers(&case.name)), |_, _| true);
    pairs.by_key(family, |old, new| old.status == new.status);
    pairs.by_key(family, |_, _| true);
    if let Some(diff) = diff {
        let leaf = |case: &TestCase| Some(Name::of(&case.name).leaf.to_owned());
        pairs.by_key(leaf, |old, new| is_moved(diff, old, new, false));
    }
    pairs.follow_teardown_errors();

    let partners = pairs.partners;
    let is_renamed = |(case, partner): (&TestCase, &Option<usize>)| {
        partner.is_some_and(|at| known[at].name != case.name)
    };
    let mut before = HashMap::new();
    if !cases.iter().zip(&partners).any(is_renamed) {
        return before;
    }
    let names: std::collections::HashSet<&str> = known.iter().map(|it| &*it.name).collect();
    for (case, partner) in cases.iter_mut().zip(partners) {
        let name = match partner {
            Some(at) => known[at].name.clone(),
            None if names.contains(&*case.name) => format!("{} #0", undoubled(&case.name)),
            None => continue,
        };
        if name != case.name {
            before.insert(name.clone(), TestCase { failure: None, ..case.clone() });
            case.name = name;
        }
    }
    before
}

struct Pairs<'a> {
    cases: &'a [TestCase],
    known: &'a [&'a TestCase],
    /// For each case, its index in `known`.
    partners: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl Pairs<'_> {
    fn join(&mut self, case: usize, known: usize) {
        (self.partners[case], self.is_taken[known]) = (Some(known), true);
    }

    /// Tests that share a name are numbered, and adding or deleting one renumbers the rest.
    fn by_name(&mut self) {
        let mut groups: HashMap<&str, [Vec<usize>; 2]> = HashMap::new();
        for (at, case) in self.cases.iter().enumerate() {
            groups.entry(undoubled(&case.name)).or_default()[0].push(at);
        }
        for (at, case) in self.known.iter().enumerate() {
            if let Some(group) = groups.get_mut(undoubled(&case.name)) {
                group[1].push(at);
            }
        }
        for [own, known] in groups.into_values() {
            let by_status = if own.len() == known.len() { &[None][..] } else { &STATUSES };
            for status in by_status {
                let fits = |case: &TestCase| status.is_none_or(|status| case.status == status);
                let own =
                    own.iter().filter(|&&at| self.partners[at].is_none() && fits(&self.cases[at]));
                let known = known.iter().filter(|&&at| !self.is_taken[at] && fits(self.known[at]));
                let found: Vec<_> = own.copied().zip(known.copied()).collect();
                found.into_iter().for_each(|(case, known)| self.join(case, known));
            }
        }
    }

    /// Pairs, in order, tests that are left over on both sides and have the same key.
    fn by_key(
        &mut self,
        key: impl Fn(&TestCase) -> Option<String>,
        fits: impl Fn(&TestCase, &TestCase) -> bool,
    ) {
        let left: Vec<usize> =
            (0..self.cases.len()).filter(|&at| self.partners[at].is_none()).collect();
        let mut free: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for at in (0..self.known.len()).rev().filter(|&at| !left.is_empty() && !self.is_taken[at]) {
            if let Some(key) = key(self.known[at]) {
                free.entry(key).or_default().push(at);
            }
        }
        for case in left {
            let Some(free) = key(&self.cases[case]).and_then(|key| free.get_mut(&key)) else {
                continue;
            };
            let mut candidates = (0..free.len()).rev().take(MAX_CANDIDATES);
            if let Some(at) = candidates.find(|&at| fits(&self.cases[case], self.known[free[at]])) {
                self.join(case, free.remove(at));
            }
        }
    }

    /// Runners put the error of a group's teardown on whichever test came last.
    fn follow_teardown_errors(&mut self) {
        for known in (0..self.known.len()).filter(|&at| is_teardown_error(self.known[at])) {
            let own = self.partners.iter().position(|&partner| partner == Some(known));
            let has_strayed = |&at: &usize| {
                is_teardown_error(&self.cases[at])
                    && self.partners[at].is_none_or(|other| !has_failed(self.known[other]))
                    && message(&self.cases[at]) == message(self.known[known])
            };
            if own.is_none_or(|own| !has_failed(&self.cases[own]))
                && let Some(strayed) = (0..self.cases.len()).find(has_strayed)
            {
                if let Some(own) = own {
                    self.partners[own] = self.partners[strayed];
                }
                self.partners[strayed] = Some(known);
            }
        }
    }
}

const STATUSES: [Option<Status>; 4] =
    [Some(Status::Failed), Some(Status::Skipped), Some(Status::Passed), None];

/// pytest names a parameter that it cannot print after its row, and rows may come in any order.
fn without_row_numbers(name: &str) -> String {
    let name = Name::of(name);
    let is_numbered = |id: &&str| {
        id.ends_with(|c: char| c.is_ascii_digit()) && id.starts_with(|c: char| c.is_lowercase())
    };
    let ids: Vec<&str> = name.variant.split('-').filter(|id| !is_numbered(id)).collect();
    format!("{}\n{}\n{}", name.group, name.leaf, ids.join("-"))
}

fn has_failed(case: &TestCase) -> bool {
    case.status == Status::Failed
}

fn message(case: &TestCase) -> Option<&str> {
    case.failure.as_ref()?.message.lines().next()
}

fn is_teardown_error(case: &TestCase) -> bool {
    let heading = case.failure.as_ref().and_then(|failure| failure.output.lines().next());
    heading.is_some_and(|heading| TEARDOWN_MARKS.iter().any(|mark| heading.contains(mark)))
}

/// A file that does not load has no name but its path, so any two may be the same one.
fn moved_key(case: &TestCase) -> Option<String> {
    if case.failure.as_ref().is_some_and(|failure| failure.is_load_error) {
        return Some(String::new());
    }
    let Name { leaf, variant, .. } = Name::of(&case.name);
    Some(format!("{leaf}\n{variant}"))
}

/// Whether the diff accounts for the two names: it renames the file, or else removes a word that
/// only the old name has.
fn is_moved(diff: &Diff, old: &TestCase, new: &TestCase, by_file: bool) -> bool {
    if by_file {
        let places = old.location.as_ref().zip(new.location.as_ref());
        let renames =
            |from: &Location, to: &Location| diff.renames().get(&from.path) == Some(&to.path);
        // A test that the change lacks is known by its old name, even in a subset that moves it.
        return places.is_some_and(|(old, new)| renames(old, new) || renames(new, old));
    }
    let [old, new] = [old, new].map(|case| {
        let Name { group, leaf, .. } = Name::of(&case.name);
        &words(group) | &words(leaf)
    });
    old.is_subset(&new) || old.difference(&new).any(|word| diff.removes_word(word))
}

fn is_retitled(diff: &Diff, old: &TestCase, new: &TestCase) -> bool {
    let has = |lines: &[String], case: &TestCase| {
        let leaf = Name::of(&case.name).leaf;
        lines.iter().any(|line| mentions(line, leaf))
    };
    diff.in_code().any(|hunk| has(&hunk.removed, old) && has(&hunk.added, new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_keeps_its_identity_when_the_rows_are_shuffled() {
        let case = |name: &str| TestCase { name: name.into(), ..TestCase::default() };
        let known = [case("t.py::test[a-want0]"), case("t.py::test[b-want1]")];
        let mut rerun = [case("t.py::test[b-want0]"), case("t.py::test[a-want1]")];
        align(&mut rerun, &Vec::from_iter(&known), |_| true, None);
        assert_eq!(rerun.map(|it| it.name), [&*known[1].name, &known[0].name]);
    }
}
