//! Makes one report of several, such as those of a CI job's shards.

use crate::model::{
    Asked, Classification, Counts, ImageId, Isolation, Mode, Problem, Report, SKIPPED_SUITE, Shard,
    Untested,
};
use crate::text::count;
use std::collections::{BTreeMap, BTreeSet, HashSet};

const MAX_NAMED_SHARDS: usize = 10;

/// The result is inconclusive unless the parts are one commit's, and their shards a whole set.
pub fn merge(mut parts: Vec<Report>) -> Report {
    let gaps: Vec<Problem> = shard_problems(&parts).into_iter().chain(mixed(&parts)).collect();
    let mut seen = HashSet::new();
    parts.retain(|part| seen.insert(serde_json::to_string(part).unwrap_or_default()));
    if parts.len() == 1
        && gaps.is_empty()
        && (parts[0].shard.is_none() || parts[0].tests.passed > 0)
    {
        return parts.remove(0);
    }
    parts.sort_by_key(|part| shard_of(part).map(|shard| shard.index));

    let strength = |isolation: &Isolation| match isolation {
        Isolation::None => 0,
        Isolation::Namespace => 1,
        Isolation::Microvm => 2,
    };
    let is_observed = parts.iter().all(|part| part.mode == Mode::Observed);
    let sum = |field: fn(&Counts) -> usize| parts.iter().map(|part| field(&part.tests)).sum();
    let texts =
        |field: fn(&Report) -> Vec<String>| distinct(parts.iter().flat_map(field), String::clone);
    let problems = parts.iter().flat_map(|part| part.problems.clone());
    let mut merged = Report {
        schema_version: parts.iter().map(|part| part.schema_version).min().unwrap_or(0),
        mode: if is_observed { Mode::Observed } else { Mode::Inferred },
        isolation: parts.iter().map(|part| part.isolation).min_by_key(strength).unwrap_or_default(),
        images: distinct(parts.iter().flat_map(|part| part.images.clone()), ImageId::to_string),
        commit: parts.iter().find_map(|part| part.commit.clone()),
        base: parts.iter().find_map(|part| part.base.clone()),
        uncommitted: parts.iter().any(|part| part.uncommitted),
        tests: Counts {
            passed: sum(|tests| tests.passed),
            failed: sum(|tests| tests.failed),
            skipped: sum(|tests| tests.skipped),
            blocked: sum(|tests| tests.blocked),
            unaffected: sum(|tests| tests.unaffected),
        },
        classifications: failures(&parts),
        asked: asked(&parts),
        new_tests: distinct(parts.iter().flat_map(|part| part.new_tests.clone()), |it| {
            format!("{}\n{}", it.suite, it.test)
        }),
        denied_hosts: texts(|part| part.denied_hosts.clone()),
        notes: texts(|part| part.notes.clone()),
        untested: Untested::of_all(parts.iter().map(|part| &part.untested)),
        problems: distinct(gaps.into_iter().chain(problems), |problem| problem.cause.clone()),
        ..Report::default()
    };
    merged.untested.tell(&mut merged.notes);
    // A shard may well have no tests, but all of them together may not.
    let is_whole_set = parts.iter().all(|part| part.shard.is_some() && part.schema_version > 0);
    let is_unaffected = merged.tests == Counts::default()
        && merged.notes.iter().any(|it| it.starts_with(SKIPPED_SUITE));
    if is_whole_set && is_observed && !is_unaffected && merged.problems.is_empty() {
        merged.problems.extend(merged.lack_of_passes());
    }
    merged.summary = summary(&merged, &parts);
    merged.settle();
    merged
}

/// The parts may each have run their own suites.
fn asked(parts: &[Report]) -> Option<Asked> {
    let all = || parts.iter().filter_map(|part| part.asked.as_ref());
    let suites = distinct(all().flat_map(|it| it.suites.clone()), String::clone);
    let has_several_suites = all().any(|it| it.has_several_suites);
    let suites = if all().all(|it| !it.suites.is_empty()) { suites } else { Vec::new() };
    Some(Asked { suites, has_several_suites, ..all().next()?.clone() })
}

/// Every shard reports a broken build, and it is listed once.
fn failures(parts: &[Report]) -> Vec<Classification> {
    let key = |entry: &Classification| {
        let Classification { suite, test, path, line, verdict, in_scope, .. } = entry;
        (suite.clone(), test.clone(), path.clone(), *line, *verdict, *in_scope)
    };
    let (mut earlier, mut entries) = (BTreeSet::new(), Vec::new());
    for part in parts {
        let is_new = |entry: &&Classification| !earlier.contains(&key(entry));
        entries.extend(part.classifications.iter().filter(is_new).cloned());
        earlier.extend(part.classifications.iter().map(key));
    }
    entries
}

fn summary(merged: &Report, parts: &[Report]) -> String {
    let Counts { passed, failed, skipped, .. } = merged.tests;
    let reports = count(parts.len(), "report");
    // Predictions and the old tool's reports have no counts, only their own words.
    if merged.mode == Mode::Inferred || merged.schema_version == 0 {
        let summaries = distinct(parts.iter().map(|part| part.summary.clone()), String::clone);
        return format!("{} (from {reports})", summaries.join(" "));
    }
    format!("{passed} passed, {failed} failed, {skipped} skipped, in {reports}.")
}

fn shard_of(report: &Report) -> Option<Shard> {
    report.shard.as_ref()?.parse().ok()
}

fn shard_problems(parts: &[Report]) -> Vec<Problem> {
    let mut causes = Vec::new();
    let mut sets: BTreeMap<u32, BTreeSet<u32>> = BTreeMap::new();
    for text in parts.iter().filter_map(|part| part.shard.as_ref()) {
        match text.parse() {
            Ok(Shard { index, count }) if sets.entry(count).or_default().insert(index) => {}
            Ok(Shard { index, count }) => {
                causes.push(format!("shard {index}/{count} is given twice"))
            }
            Err(_) => causes.push(format!("`{text}` is not a shard")),
        }
    }
    if sets.len() > 1 {
        causes.push("the reports split the tests into different numbers of shards".into());
    }
    for (&count, present) in &sets {
        let absent = (1..=count).filter(|index| !present.contains(index)).take(MAX_NAMED_SHARDS);
        let names: Vec<String> = absent.map(|index| format!("{index}/{count}")).collect();
        let more = if count as usize - present.len() > names.len() { ", …" } else { "" };
        if !names.is_empty() {
            causes.push(format!("the report is missing for shard {}{more}", names.join(", ")));
        }
    }
    let hint = "pass each shard's report once; if a shard's job wrote none, read its log";
    let problem = |cause| Problem { cause, hint: hint.into(), ..Problem::default() };
    causes.into_iter().map(problem).collect()
}

fn mixed(parts: &[Report]) -> Option<Problem> {
    let commits: BTreeSet<&str> = parts.iter().filter_map(|part| part.commit.as_deref()).collect();
    if commits.len() <= 1 {
        return None;
    }
    let commits = Vec::from_iter(commits).join(", ");
    let cause = format!("the reports are of different commits: {commits}");
    Some(Problem { cause, hint: "merge only the reports of one run".into(), ..Problem::default() })
}

fn distinct<T>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> String) -> Vec<T> {
    let mut seen = HashSet::new();
    items.filter(|item| seen.insert(key(item))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Outcome;

    fn shard(name: &str) -> Report {
        let mut report = Report::new(Mode::Observed, Isolation::Microvm);
        (report.shard, report.commit, report.tests.passed) =
            (Some(name.into()), Some("a".into()), 2);
        report.settle();
        report
    }

    #[test]
    fn a_whole_set_adds_up_under_its_weakest_boundary() {
        let merged =
            merge(vec![shard("2/2"), Report { isolation: Isolation::None, ..shard("1/2") }]);
        assert_eq!((merged.result, merged.tests.passed), (Outcome::NoAction, 4));
        assert_eq!((merged.isolation, merged.shard), (Isolation::None, None));
    }

    #[test]
    fn anything_else_is_inconclusive() {
        let other_commit = Report { commit: Some("b".into()), ..shard("2/2") };
        for (parts, expected) in [
            (vec![shard("2/3")], "missing for shard 1/3, 3/3"),
            (vec![shard("1/4000000000")], "11/4000000000, …"),
            (vec![shard("1/2"), shard("2/2"), shard("2/2")], "2/2 is given twice"),
            (vec![shard("1/1"), shard("1/2"), shard("2/2")], "different numbers"),
            (vec![shard("3/2")], "not a shard"),
            (vec![shard("1/2"), other_commit], "different commits"),
        ] {
            let merged = merge(parts);
            assert_eq!(merged.result, Outcome::Inconclusive);
            assert!(merged.problems[0].cause.contains(expected), "{:?}", merged.problems);
        }
    }

    #[test]
    fn one_shard_may_have_no_tests_but_not_all() {
        let empty = |name| Report { tests: Counts::default(), ..shard(name) };
        assert_eq!(merge(vec![empty("1/2"), shard("2/2")]).result, Outcome::NoAction);
        assert_eq!(merge(vec![empty("1/2"), empty("2/2")]).result, Outcome::Inconclusive);
    }

    #[test]
    fn a_failure_that_every_shard_saw_is_listed_once() {
        let broken =
            |name| Report { classifications: vec![Classification::default()], ..shard(name) };
        assert_eq!(merge(vec![broken("1/2"), broken("2/2")]).classifications.len(), 1);
    }
}
