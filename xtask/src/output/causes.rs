//! Failures grouped by their cause, and the words that every form of the report has for them.

use crate::model::{Classification, Culprit, NewTest, OnBase, Report, Verdict};
use crate::text::{clip, count, inert, masked, safe_line};
use std::collections::HashMap;

const MAX_EXCERPT_LINE: usize = 300;

/// Failures with one cause and one verdict. The first speaks for them all.
pub struct Cause<'a> {
    pub first: &'a Classification,
    pub all: Vec<&'a Classification>,
}

#[derive(Default)]
pub struct Causes<'a> {
    /// The change's, by the verdict's rank.
    pub own: Vec<Cause<'a>>,
    /// Flakes and faults of the environment that are not the change's.
    pub outside: Vec<Cause<'a>>,
    /// The base has them too.
    pub old: Vec<Cause<'a>>,
}

impl<'a> Causes<'a> {
    pub fn of(report: &'a Report) -> Self {
        let (mut all, mut positions) = (Vec::<Cause>::new(), HashMap::new());
        for entry in &report.classifications {
            // What is said of a test that was red already would be wrong of one that was not.
            let was_red = entry.in_scope && entry.evidence.base == OnBase::FailsDifferently;
            let key = (entry.in_scope, was_red, entry.verdict, cause_of(entry));
            let position = *positions.entry(key).or_insert(all.len());
            match all.get_mut(position) {
                Some(cause) => cause.all.push(entry),
                None => all.push(Cause { first: entry, all: vec![entry] }),
            }
        }
        all.sort_by_key(|cause| cause.first.verdict);
        let mut causes = Self::default();
        for cause in all {
            match cause.first.verdict {
                _ if cause.first.in_scope => causes.own.push(cause),
                Verdict::ApplicationBug | Verdict::TestBug => causes.old.push(cause),
                Verdict::FlakyFailure | Verdict::EnvironmentIssue => causes.outside.push(cause),
            }
        }
        causes
    }

    pub fn old_failures(&self) -> Vec<&'a Classification> {
        self.old.iter().flat_map(|cause| &cause.all).copied().collect()
    }
}

fn cause_of(entry: &Classification) -> String {
    let said = if entry.excerpt.trim().is_empty() { &entry.output } else { &entry.excerpt };
    match (&entry.evidence.outside_cause, &entry.culprit) {
        (Some(cause), _) => format!("{cause:?}"),
        (_, Some(Culprit { path, line, .. })) => format!("at {path}:{line}"),
        _ if entry.verdict == Verdict::FlakyFailure && !entry.in_scope => entry.advice.clone(),
        _ if said.trim().is_empty() => format!("because {}", entry.rationale),
        _ => format!("says {:?} {said}", entry.evidence.base),
    }
}

pub fn names<'a>(entries: &'a [&Classification]) -> impl ExactSizeIterator<Item = String> + 'a {
    entries.iter().map(|entry| safe_line(&entry.test, 300))
}

/// `path:line`, as far as they are known.
pub fn place(path: &str, line: u32) -> String {
    match safe_line(path, 200) {
        path if line == 0 || path.is_empty() => path,
        path => format!("{path}:{line}"),
    }
}

/// The commit that brought a culprit, if that is known.
pub fn origin(culprit: &Culprit) -> Option<String> {
    let short = |id: &String| safe_line(id.get(..9).unwrap_or(id), 9);
    let mut others: Vec<String> = culprit.other_commits.iter().take(5).map(short).collect();
    let main = match &culprit.commit {
        Some(id) => {
            others.extend(culprit.uncommitted.then(|| "uncommitted edits".into()));
            format!("{} {}", short(id), safe_line(&culprit.subject, 200))
        }
        None if culprit.uncommitted => "not committed yet".into(),
        None => return None,
    };
    Some(if others.is_empty() { main } else { format!("{main} (with {})", others.join(", ")) })
}

/// At most `limit` lines of the excerpt, or for want of one, of the output.
pub fn excerpt(entry: &Classification, limit: usize) -> Vec<String> {
    match entry.excerpt.trim() {
        "" => ends(&entry.output, limit, limit / 2),
        _ => ends(&entry.excerpt, limit, 0),
    }
}

/// At most `limit` lines of a text and a line that counts the others. `last` are from its end.
pub fn ends(text: &str, limit: usize, last: usize) -> Vec<String> {
    let text = masked(&inert(text));
    let lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let shown = |line: &&str| clip(line.trim_end(), MAX_EXCERPT_LINE);
    if lines.len() <= limit.saturating_add(1) {
        return lines.iter().map(shown).collect();
    }
    let gap = format!("… {}", count(lines.len() - limit, "more line"));
    let (start, end) = (&lines[..limit - last], &lines[lines.len() - last..]);
    start.iter().map(shown).chain([gap]).chain(end.iter().map(shown)).collect()
}

/// A sentence on the new tests, if any were checked, and those that it introduces.
pub fn new_tests(report: &Report) -> Option<(String, Vec<&NewTest>)> {
    let all = report.new_tests.len();
    let passing = Vec::from_iter(report.new_tests.iter().filter(|it| !it.fails_without_change));
    let sentence = match (all, passing.len()) {
        (0, _) => return None,
        (1, 0) => "The new test fails without the change.".into(),
        (_, 0) => format!("All {all} new tests fail without the change."),
        (1, _) => "The new test also passes without the change:".into(),
        (_, 1) => format!("1 of the {all} new tests also passes without the change:"),
        (_, some) => format!("{some} of the {all} new tests also pass without the change:"),
    };
    Some((sentence, passing))
}
