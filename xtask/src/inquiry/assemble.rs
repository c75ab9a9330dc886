//! Builds the report from what was observed.

use super::explain;
use super::rules::{is_inconclusive, rule_on};
use crate::model::{
    Category, Classification, Counts, Finding, Observation, OnBase, Problem, Report, Stage, Status,
    Symptom, Verdict,
};
use crate::text::{clip, count, one_line};
use std::collections::HashSet;

const OUTPUT_BYTES: usize = 8 << 10;

pub fn add_observation(report: &mut Report, observation: Observation) {
    let Observation { suite, runner, cases, findings, notes, is_partial, .. } = observation;
    for case in &cases {
        match case.status {
            Status::Passed => report.tests.passed += 1,
            Status::Failed | Status::Flaky => report.tests.failed += 1,
            Status::Skipped => report.tests.skipped += 1,
        }
    }
    let is_old = |it: &Finding| {
        it.evidence.base == OnBase::FailsTheSameWay && it.evidence.reruns.passed == 0
            || it.evidence.symptom == Symptom::Hangs
    };
    if is_partial
        && findings.iter().all(|it| !rule_on(&it.evidence).in_scope && it.evidence.stage.is_none())
        && let Some(old) = findings.iter().find(|it| is_old(it))
    {
        report.problems.push(behind_an_old_failure(&suite, old));
    }
    let blamed = findings.iter().filter(|it| it.evidence.stage.is_none() && is_in_scope(it));
    let blamed: HashSet<String> = blamed.map(|it| it.test.clone()).collect();
    for finding in findings {
        let is_its_crash =
            finding.evidence.stage == Some(Stage::Crash) && blamed.contains(&finding.test);
        if is_its_crash && !is_inconclusive(&finding.evidence) {
            let test = one_line(&finding.test, 200);
            report
                .notes
                .push(format!("{suite}: the run died in {test}, so some tests may not have run."));
            continue;
        }
        if is_inconclusive(&finding.evidence) {
            report.problems.push(problem(&suite, &finding));
        }
        if !is_inconclusive(&finding.evidence) || finding.evidence.outside_cause.is_some() {
            let entry = classify(&suite, &runner, finding);
            report.tests.blocked += usize::from(
                entry.verdict == Verdict::EnvironmentIssue && entry.evidence.stage.is_none(),
            );
            report.classifications.push(entry);
        }
    }
    report.notes.extend(notes);
    report.cases.push((suite, cases));
}

pub fn is_in_scope(finding: &Finding) -> bool {
    rule_on(&finding.evidence).in_scope
}

fn behind_an_old_failure(suite: &str, old: &Finding) -> Problem {
    let hint = "Fix that failure, or have the command go on after one and name its tests \
        (docs/runners.md lists the formats).";
    Problem {
        cause: format!(
            "{suite}: The command fails on the base too, and tests after that failure may not have run."
        ),
        hint: old.evidence.outside_cause.as_ref().map_or(hint.into(), explain::remedy),
        output: String::new(),
        timed_out: false,
    }
}

/// `expects_tests` is false when it is right that nothing ran: an empty shard, or no affected suite.
pub fn conclude(report: &mut Report, expects_tests: bool, last_log: &str) {
    let is_blocked = |entry: &Classification| entry.verdict == Verdict::EnvironmentIssue;
    if report.problems.is_empty() {
        let problem = match report.classifications.first() {
            Some(entry)
                if report.tests.passed == 0 && report.classifications.iter().all(is_blocked) =>
            {
                let (cause, hint) =
                    ("The environment let no test pass.".into(), entry.advice.clone());
                Some(Problem { cause, hint, ..Problem::default() })
            }
            Some(_) if expects_tests => report.lack_of_passes(),
            None if expects_tests => {
                report.lack_of_passes().map(|it| Problem { output: shortened(last_log), ..it })
            }
            _ => None,
        };
        report.problems.extend(problem);
    }
    report.classifications.sort_by_key(|entry| (!entry.in_scope, entry.verdict));
    report.settle();
    summarize(report);
}

/// Writes the one-sentence summary from the counts and verdicts.
fn summarize(report: &mut Report) {
    let tests = report.tests;
    let skipped =
        if tests.skipped > 0 { format!(", {} skipped", tests.skipped) } else { String::new() };
    let blocked = if tests.blocked > 0 {
        format!(" ({} blocked by the environment)", tests.blocked)
    } else {
        String::new()
    };
    let is_missing = |entry: &&Classification| entry.evidence.symptom == Symptom::Missing;
    let missing = match report.classifications.iter().filter(is_missing).count() {
        0 => String::new(),
        missing => format!(", {missing} missing"),
    };
    let unaffected = match tests.unaffected {
        0 => String::new(),
        unaffected => format!(" ({unaffected} unaffected, and not run again)"),
    };
    let Counts { passed, failed, .. } = tests;
    let counts = format!("{passed} passed{unaffected}, {failed} failed{blocked}{skipped}{missing}");
    let (failures, ours) = (
        report.classifications.len(),
        report.classifications.iter().filter(|entry| entry.in_scope).count(),
    );
    report.summary = match (report.problems.first(), failures, ours) {
        (Some(problem), 1.., 0) if report.tests.failed > report.tests.blocked => {
            format!("The run cannot vouch for the change ({counts}): {}", problem.cause)
        }
        (Some(problem), ..) => format!("The run did not finish ({counts}): {}", problem.cause),
        (None, 0, _) if tests.passed == 0 => "No test needed to run.".into(),
        (None, 0, _) => format!("{} passed{unaffected}{skipped}.", count(passed, "test")),
        (None, _, 0) => format!("{counts}; none of it is this change's doing."),
        (None, _, _) if ours == failures => {
            format!("{counts}; this change answers for {}.", count(ours, "failure"))
        }
        (None, ..) => {
            format!("{counts}; this change answers for {ours} of the {failures} failures.")
        }
    };
}

fn classify(suite: &str, runner: &str, finding: Finding) -> Classification {
    let ruling = rule_on(&finding.evidence);
    let (path, line) = finding.location.clone().map(|at| (at.path, at.line)).unwrap_or_default();
    let mut entry = Classification {
        path,
        line,
        verdict: ruling.verdict,
        category: category(runner, &finding, ruling.verdict),
        confidence: ruling.confidence,
        in_scope: ruling.in_scope,
        rationale: explain::rationale(ruling.rule, &finding.evidence),
        culprit: finding.evidence.culprit_hunks.first().map(|hunk| hunk.at.clone().into()),
        suite: suite.into(),
        output: shortened(finding.failure.text()),
        excerpt: shortened(&finding.excerpt),
        whole_output: finding.outputs,
        evidence: finding.evidence,
        test: finding.test,
        ..Classification::default()
    };
    entry.advice = explain::advise(&entry);
    entry
}

fn category(runner: &str, finding: &Finding, verdict: Verdict) -> Category {
    const VISUAL: &[&str] = &[
        "tohavescreenshot",
        "tomatchimagesnapshot",
        "screenshot comparison",
        "pixels (ratio",
        "screenshot mismatch",
    ];
    const FORM: &[&str] = &["locator", "page.", "getby"];
    let said = clip(&finding.failure.message, 2000).to_lowercase();
    let mentions = |words: &[&str]| words.iter().any(|word| said.contains(word));
    match verdict {
        Verdict::EnvironmentIssue => Category::Other,
        _ if finding.evidence.symptom != Symptom::Fails => Category::Other,
        _ if finding.evidence.stage.is_some() || finding.failure.is_load_error => Category::Other,
        _ if mentions(VISUAL) => Category::VisualDrift,
        Verdict::FlakyFailure => Category::Other,
        _ if runner.contains("playwright") && mentions(FORM) => Category::E2eFormFlowDrift,
        _ => Category::BehavioralDrift,
    }
}

fn problem(suite: &str, finding: &Finding) -> Problem {
    let evidence = &finding.evidence;
    let cause = evidence.outside_cause.as_ref();
    let sentences = [
        Some(explain::what_happened(evidence)),
        cause.map(explain::outside_cause),
        Some(explain::on_base(evidence).into()),
    ];
    let timed_out = evidence.stage == Some(Stage::Hang);
    let hint = match cause {
        Some(cause) => explain::remedy(cause),
        None if timed_out => "Raise --timeout, or find what hangs with --verbose.".into(),
        None => "No test is blamed. Try the failing step with `cargo xtask exec`, or correct it under [[suite]] in the config.".into(),
    };
    let sentences: Vec<String> = sentences.into_iter().flatten().collect();
    let output = if cause.is_some() { String::new() } else { shortened(&finding.failure.output) };
    Problem { cause: format!("{suite}: {}", sentences.join(" ")), hint, output, timed_out }
}

fn shortened(output: &str) -> String {
    crate::text::Excerpt::of(&crate::text::masked(output), OUTPUT_BYTES)
}
