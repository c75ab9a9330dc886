//! The same code, again: flakiness, and dependence on other tests.

use super::docket::Docket;
use super::subject::Subject;
use crate::model::{Experiment, Ledger, OnBase, Stage, Version};
use anyhow::Result;
use std::time::Duration;

/// Runs of each side when asking whether the change is what makes a test flaky.
const STUDY_RUNS: u32 = 20;
const STUDY_TIME: Duration = Duration::from_secs(60);
/// With fewer failures than this, even a spotless base would prove nothing.
const TELLING_FAILURES: u32 = 3;

/// Runs `experiment` up to `at_most` times, until every one of `chosen` is settled.
fn repeat(
    docket: &mut Docket,
    experiment: &Experiment,
    at_most: u32,
    chosen: &[usize],
    is_settled: impl Fn(&Subject, &Ledger) -> bool,
) -> Result<()> {
    for _ in 0..at_most {
        let is_done = chosen.iter().all(|&at| is_settled(&docket.subjects[at], &docket.ledger));
        if is_done || docket.run(experiment.clone())?.is_none() {
            break;
        }
    }
    Ok(())
}

/// Tries a broken run again, until it gets through.
pub fn repeat_breakage(docket: &mut Docket) -> Result<()> {
    let Some(stage) = docket.ledger.entries()[0].trial.stage() else { return Ok(()) };
    let attempts = match stage {
        Stage::Hang => 1,
        Stage::Crash => docket.brief.reruns,
        _ => docket.brief.reruns.min(1),
    };
    docket.announce(&format!("the {} failed; trying it again", stage.noun()));
    let broken = docket.indices(|subject| !subject.is_test());
    let experiment = Experiment::new(Version::Change, docket.whole());
    repeat(docket, &experiment, attempts, &broken, Subject::is_flaky)
}

pub fn repeat_tests(docket: &mut Docket) -> Result<()> {
    let failed = docket.indices(|subject| subject.is_test() && !subject.is_flaky(&docket.ledger));
    let reruns = docket.brief.reruns;
    if failed.is_empty() || reruns == 0 {
        return Ok(());
    }
    docket.announce_for("rerunning", failed.len(), "failed test");
    repeat(docket, &docket.experiment(Version::Change, &failed), reruns, &failed, has_passed)?;

    // One that has never failed alone may need the rest of the suite to fail.
    let is_doubtful = |subject: &Subject| {
        let reruns = subject.reruns(&docket.ledger);
        subject.is_test() && reruns.alone.failed == 0 && reruns.in_suite == Default::default()
    };
    let mut doubtful = failed;
    doubtful.retain(|&index| is_doubtful(&docket.subjects[index]));
    let whole = Experiment::new(Version::Change, docket.whole());
    repeat(docket, &whole, reruns, &doubtful, Subject::is_flaky)
}

fn has_passed(subject: &Subject, ledger: &Ledger) -> bool {
    let reruns = subject.reruns(ledger);
    reruns.alone.passed + reruns.in_suite.passed > 0
}

/// One failure of the base could be a flake's, and would then excuse a steady regression.
pub fn confirm_old_failures(docket: &mut Docket, mut old: Vec<usize>) -> Result<()> {
    let has_passed_on_base =
        |subject: &Subject, ledger: &Ledger| subject.base_reruns(ledger).passed > 0;
    let more = docket.brief.reruns.saturating_sub(1);
    repeat(docket, &docket.experiment(Version::Base, &old), more, &old, has_passed_on_base)?;

    // If it is merely flaky on both sides, the change too will pass before long.
    old.retain(|&index| has_passed_on_base(&docket.subjects[index], &docket.ledger));
    let experiment = docket.experiment(Version::Change, &old);
    repeat(docket, &experiment, STUDY_RUNS / 2, &old, Subject::is_flaky)
}

/// Repeats flaky tests that passed on the base, on both sides, so that rates can be compared.
pub fn study_flakes(docket: &mut Docket, is_edited: impl Fn(&Subject) -> bool) -> Result<()> {
    let mut open = docket.indices(|subject| {
        if subject.reruns(&docket.ledger).tally().passed == 0 || is_edited(subject) {
            return false;
        }
        let evidence = subject.evidence(&docket.ledger);
        evidence.base == OnBase::Passes && evidence.base_reruns.failed == 0
    });
    open.retain(|&index| !docket.was_a_hiccup(index));
    if open.is_empty() {
        return Ok(());
    }
    docket.announce_for("comparing failure rates of", open.len(), "flaky test");
    let time = STUDY_TIME.max(2 * docket.pace);
    let failures = |subject: &Subject, ledger: &Ledger| subject.reruns(ledger).tally().failed;

    let (experiment, end) =
        (docket.experiment(Version::Change, &open), docket.ledger.spent() + time);
    repeat(docket, &experiment, STUDY_RUNS / 2, &open, |_, ledger| ledger.spent() >= end)?;
    repeat(docket, &experiment, STUDY_RUNS / 2, &open, |subject, ledger| {
        ledger.spent() >= end || failures(subject, ledger) == 0
    })?;

    open.retain(|&index| failures(&docket.subjects[index], &docket.ledger) >= TELLING_FAILURES);
    let (experiment, end) = (docket.experiment(Version::Base, &open), docket.ledger.spent() + time);
    repeat(docket, &experiment, STUDY_RUNS, &open, |subject, ledger| {
        ledger.spent() >= end || subject.base_reruns(ledger).failed > 0
    })
}
