//! The same code, again: flakiness, and dependence on other tests.

use super::docket::Docket;
use super::rates::{self, CLEAN_RUNS, CLEAN_RUNS_IN_SUITE, LOOKS};
use super::subject::{Kind, Subject};
use crate::model::{Experiment, Ledger, Rates, Stage, Version};
use anyhow::Result;

/// Runs `version` for those of `chosen` that are not settled, up to `at_most` times.
pub fn repeat(
    docket: &mut Docket,
    version: &Version,
    at_most: u32,
    chosen: &[usize],
    is_settled: impl Fn(&Subject, &Ledger) -> bool,
) -> Result<()> {
    let mut open = chosen.to_vec();
    for _ in 0..at_most {
        open.retain(|&at| !is_settled(&docket.subjects[at], &docket.ledger));
        if open.is_empty() || docket.run(docket.experiment(version.clone(), &open))?.is_none() {
            break;
        }
    }
    Ok(())
}

/// How often a subject is rerun. What takes the whole suite, and seldom varies, gets one rerun.
pub fn due(subject: &Subject, reruns: u32) -> u32 {
    match subject.kind {
        // The lab has confirmed it already, and each run costs a wait.
        _ if subject.failure.is_hang() => reruns.min(1),
        Kind::Test(_) | Kind::Breakage(Stage::Crash) => reruns,
        Kind::Breakage(Stage::Hang) => 1,
        _ => reruns.min(1),
    }
}

/// Tries a broken run again, until it gets through.
pub fn repeat_breakage(docket: &mut Docket) -> Result<()> {
    let Some(stage) = docket.ledger.entries()[0].trial.stage() else { return Ok(()) };
    docket.announce(&format!("the {} failed; trying it again", stage.noun()));
    let broken = docket.indices(|subject| subject.stage().is_some());
    let attempts = due(&docket.subjects[broken[0]], docket.brief.reruns);
    repeat(docket, &Version::Change, attempts, &broken, Subject::is_flaky)
}

/// A test that turns out to need its suite starts its count again there.
pub fn repeat_tests(docket: &mut Docket) -> Result<()> {
    let reruns = docket.brief.reruns;
    let is_settled = |subject: &Subject, ledger: &Ledger| {
        subject.is_flaky(ledger) || subject.reruns(ledger).runs() >= due(subject, reruns)
    };
    let open = docket.indices(|it| it.stage().is_none() && !is_settled(it, &docket.ledger));
    if !open.is_empty() && docket.has_time() {
        docket.announce_for("rerunning", open.len(), "failed test");
    }
    repeat(docket, &Version::Change, 2 * reruns, &open, is_settled)
}

/// Repeats tests that fail only sometimes on both sides, until their rates can be compared.
pub fn compare_rates(docket: &mut Docket, mut open: Vec<usize>) -> Result<()> {
    open.retain(|&at| docket.subjects[at].rates.is_none());
    if open.is_empty() {
        return Ok(());
    }
    docket.announce_for("comparing failure rates of", open.len(), "flaky test");
    open.iter().for_each(|&at| docket.subjects[at].rates = Some(Rates::Unfinished));
    for version in [Version::Change, Version::Base] {
        try_alone(docket, &version, &open)?;
    }
    let is_spotless = |subject: &Subject, ledger: &Ledger| subject.reruns(ledger).failed == 0;
    let is_cleared = |subject: &Subject, ledger: &Ledger| {
        let runs = subject.runs(ledger, &Version::Change);
        is_spotless(subject, ledger)
            && runs.in_suite.passed >= CLEAN_RUNS_IN_SUITE
            && runs.in_suite.passed + runs.alone.passed >= CLEAN_RUNS
    };
    repeat(docket, &Version::Change, CLEAN_RUNS, &open, |subject, ledger| {
        !is_spotless(subject, ledger) || is_cleared(subject, ledger)
    })?;
    for look in [0].into_iter().chain(LOOKS) {
        repeat(docket, &Version::Change, look, &open, |it, ledger| {
            it.reruns(ledger).runs() >= look
        })?;
        repeat(docket, &Version::Base, look, &open, |subject, ledger| {
            subject.tally(ledger, &Version::Base).runs() >= look
        })?;
        let Docket { subjects, ledger, .. } = &mut *docket;
        open.retain(|&at| {
            let subject = &mut subjects[at];
            let (change, base) = (subject.reruns(ledger), subject.tally(ledger, &Version::Base));
            subject.rates = Some(match is_cleared(subject, ledger) {
                true => Rates::NotHigher,
                false => rates::compare(change, base, subject.is_flaky(ledger)),
            });
            // More runs are of no use to a test that the ones so far did not reach.
            let is_reached = [Version::Change, Version::Base].iter().all(|version| {
                let runs = subject.runs(ledger, version);
                runs.alone.runs() + runs.in_suite.runs() >= look / 2
            });
            subject.rates == Some(Rates::Unfinished) && is_reached
        });
    }
    Ok(())
}

/// Runs alone are cheap, but count only once the test has done alone what it does in its suite.
fn try_alone(docket: &mut Docket, version: &Version, chosen: &[usize]) -> Result<()> {
    let mut open = chosen.to_vec();
    for _ in 0..CLEAN_RUNS {
        open.retain(|&at| {
            let runs = docket.subjects[at].runs(&docket.ledger, version);
            let is_untried =
                *version == Version::Change && runs.alone.runs() + runs.missed_alone == 0;
            docket.subjects[at].is_test()
                && (is_untried || runs.disagree())
                && runs.alone.runs() < CLEAN_RUNS - CLEAN_RUNS_IN_SUITE
        });
        let Some(alone) = docket.alone(&open).filter(|_| !open.is_empty()) else { break };
        if docket.run(Experiment::new(version.clone(), alone))?.is_none() {
            break;
        }
    }
    Ok(())
}
