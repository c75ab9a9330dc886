//! The runs of the base, and whether it has each failure too.

use super::brief::{Brief, Prior};
use super::docket::Docket;
use super::positions::Positions;
use super::reruns::{due, repeat};
use super::sameness::{self, Comparison};
use super::subject::{Outcome, Runs, Subject, comparison};
use crate::model::{Experiment, Ledger, Stage, Status, Tally, TestCase, Tests, Trial, Version};
use anyhow::{Result, bail};
use std::time::Duration;

const HANG_SLACK: Duration = Duration::from_secs(5);
/// Pairs of whole runs that two failures get to show that they differ only by chance.
const MAX_ROUNDS: usize = 3;
/// A test gets this many times the reruns on the base if it has flaked before, or if it fails there
/// too and yet passes alone only there.
const SUSPICION: u32 = 4;

/// Returns the comparison's index, or `None` if there was no time for it.
///
/// It has the whole suite, not just the failed tests: one that needs an earlier test's work would
/// fail alone on the base too, and be excused.
pub fn run(docket: &mut Docket) -> Result<Option<usize>> {
    if let Some(index) = comparison(&docket.ledger) {
        return Ok(Some(index));
    }
    let experiment = Experiment::new(Version::Base, docket.whole()).watched();
    let mut trial = match std::mem::take(&mut docket.prior) {
        Prior::Trial(trial) => trial,
        Prior::Remembered(trial) if may_stand_in(docket, &trial) => {
            docket.relies_on_memory = true;
            trial
        }
        _ => return run_afresh(docket),
    };
    // It was made before the inquiry, and is not paid for from its budget.
    trial.elapsed = Duration::ZERO;
    Ok(Some(docket.record(experiment, *trial)))
}

/// For an inquiry that can run nothing more.
pub fn use_what_is_known(docket: &mut Docket) {
    if let Prior::Trial(trial) | Prior::Remembered(trial) = std::mem::take(&mut docket.prior) {
        docket.record(Experiment::new(Version::Base, docket.whole()).watched(), *trial);
    }
    compare_failures_so_far(docket);
}

fn run_afresh(docket: &mut Docket) -> Result<Option<usize>> {
    docket.announce("running the base");
    docket.relies_on_memory = false;
    docket.run_within(Experiment::new(Version::Base, docket.whole()).watched(), Duration::MAX)
}

/// Only for steady failures of single tests, which runs of the base can then check one by one.
fn may_stand_in(docket: &Docket, remembered: &Trial) -> bool {
    let is_told = |case: &TestCase| case.status != Status::Failed || case.failure.is_some();
    let is_plain = |subject: &Subject| subject.is_test() && !subject.is_flaky(&docket.ledger);
    docket.brief.reruns > 0
        && docket.subjects.iter().all(is_plain)
        && remembered.results.cases.iter().all(is_told)
}

/// A remembered comparison stands only if each subject has just done the same on the base again.
/// Otherwise a fresh one takes its place. Returns whether that happened.
pub fn check_memory(docket: &mut Docket) -> Result<bool> {
    let Some(index) = comparison(&docket.ledger).filter(|_| docket.relies_on_memory) else {
        return Ok(false);
    };
    let runs = |subject: &Subject, ledger: &Ledger| {
        let Runs { alone, in_suite, .. } = subject.runs(ledger, &Version::Base);
        Tally { passed: alone.passed + in_suite.passed, failed: alone.failed + in_suite.failed }
    };
    let all = docket.indices(|_| true);
    repeat(docket, &Version::Base, 1, &all, |subject, ledger| runs(subject, ledger).runs() != 1)?;
    let ledger = &docket.ledger;
    let is_borne_out = |subject: &Subject| {
        let tally = runs(subject, ledger);
        let is_new = subject.outcome(ledger, &ledger.entries()[index]) == Outcome::Absent;
        let is_steady = tally.runs() > 1 && (tally.passed == 0 || tally.failed == 0);
        subject.is_test() && !subject.is_flaky(ledger) && (is_steady || is_new && tally.runs() == 0)
    };
    if docket.subjects.iter().all(is_borne_out) {
        return Ok(false);
    }
    if run_afresh(docket)?.is_none() {
        bail!("there was no time to run the base, whose remembered trial is in doubt");
    }
    Ok(true)
}

/// On the base, a test may belong to another shard.
pub fn look_in_other_shards(docket: &mut Docket) -> Result<()> {
    let Some(index) = comparison(&docket.ledger) else { return Ok(()) };
    let entry = &docket.ledger.entries()[index];
    let is_absent = |subject: &Subject| subject.outcome(&docket.ledger, entry) == Outcome::Absent;
    if matches!(entry.experiment.tests, Tests::Shard(_)) && docket.subjects.iter().any(is_absent) {
        docket.run_within(Experiment::new(Version::Base, Tests::All).watched(), Duration::MAX)?;
    }
    Ok(())
}

/// Only a base that finishes can tell a hang from a suite that needs more time. Returns whether it
/// does, and leaves time to go on.
pub fn take_pace(docket: &mut Docket) -> Result<bool> {
    let earlier =
        if let Prior::Trial(trial) = &docket.prior { trial.elapsed } else { Duration::ZERO };
    let index = if docket.sources.is_compared() { run(docket)? } else { None };
    let Some(index) = index else { return Ok(false) };
    let base = &docket.ledger.entries()[index].trial;
    let pace = base.elapsed + earlier;
    if base.stage().is_some() || 2 * pace >= docket.time_left() {
        return Ok(false);
    }
    (docket.pace, docket.trial_limit) = (pace, 4 * pace + HANG_SLACK);
    Ok(true)
}

/// One pass of the base may be luck, and one failure a flake's.
pub fn repeat_for(docket: &mut Docket, mut steady: Vec<usize>) -> Result<()> {
    let Brief { reruns, ref flaky, .. } = *docket.brief;
    let is_settled = |subject: &Subject, ledger: &Ledger| {
        let tally = subject.tally(ledger, &Version::Base);
        let is_erratic = tally.passed > 0 && tally.failed > 0;
        let passes_alone = |version| subject.runs(ledger, version).alone.passed > 0;
        let is_suspect = flaky.contains(&subject.test)
            || tally.failed > 0 && passes_alone(&Version::Base) && !passes_alone(&Version::Change);
        let due = due(subject, reruns) * if is_suspect { SUSPICION } else { 1 };
        tally.runs() == 0 || is_erratic || tally.runs() > due
    };
    let most = (1 + SUSPICION) * reruns;
    let on_base =
        |docket: &Docket, at: usize| docket.subjects[at].tally(&docket.ledger, &Version::Base);
    steady.retain(|&at| match docket.subjects[at].stage() {
        Some(Stage::Crash) => on_base(docket, at).passed > 0,
        stage => stage.is_none(),
    });
    let (crashes, steady): (Vec<_>, Vec<_>) =
        steady.into_iter().partition(|&at| docket.subjects[at].stage().is_some());
    // A crash takes runs of the whole base, which cannot excuse the steady test that it died in.
    let own_test = |&crash: &usize| {
        let subjects = &docket.subjects;
        let is_it =
            |&at: &usize| subjects[at].is_test() && subjects[at].test == subjects[crash].test;
        steady.iter().copied().find(is_it)
    };
    if let Some(tests) = crashes.iter().map(own_test).collect::<Option<Vec<_>>>() {
        repeat(docket, &Version::Base, most, &steady, is_settled)?;
        if tests.into_iter().map(|at| on_base(docket, at)).all(|it| it.failed == 0 && it.passed > 0)
        {
            return Ok(());
        }
    }
    repeat(docket, &Version::Base, most, &[crashes, steady].concat(), is_settled)
}

/// Decides for each test that fails on both sides whether it is the same failure.
pub fn compare_failures(docket: &mut Docket) -> Result<()> {
    for round in 0..MAX_ROUNDS {
        let differing = compare_failures_so_far(docket);
        if !differing.iter().any(|found| found.varies || round == 0) {
            return Ok(());
        }
        // A slow clock may have ticked between the two sides, and never within either.
        for version in [Version::Change, Version::Base] {
            docket.run(Experiment::new(version, docket.whole()))?;
        }
    }
    compare_failures_so_far(docket);
    Ok(())
}

/// Returns the comparisons of the steady failures that differ.
pub fn compare_failures_so_far(docket: &mut Docket) -> Vec<Comparison> {
    let mut positions = Positions::between_base_and(Version::Change, docket.diff, docket.brief);
    let mut differing = Vec::new();
    for at in docket.indices(|subject| subject.is_test() && !subject.is_same_on_base) {
        let subject = &docket.subjects[at];
        let base = subject.tally(&docket.ledger, &Version::Base);
        if base.failed == 0 {
            continue;
        }
        let found = sameness::compare(docket, subject, &Version::Change, &mut positions);
        let is_steady = base.passed == 0 && !subject.is_flaky(&docket.ledger);
        docket.subjects[at].is_same_on_base = found.is_same;
        differing.extend((is_steady && !found.is_same).then_some(found));
    }
    differing
}
