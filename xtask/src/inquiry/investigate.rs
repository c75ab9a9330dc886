//! The order of the experiments, and the findings that their trials add up to.

use super::culprit::{self, Culprit};
use super::docket::{Brief, Docket};
use super::intent::Statements;
use super::subject::{Outcome, Subject, comparison};
use super::{environment, reruns, source};
use crate::lab::Lab;
use crate::model::{
    Experiment, Finding, Hunk, Ledger, Observation, OnBase, OutsideCause, Sources, Stage, Tests,
    Version,
};
use anyhow::Result;
use std::collections::BTreeMap;
use std::time::Duration;

const HANG_SLACK: Duration = Duration::from_secs(5);

/// What searches through the ledger have found, by the subject's index.
#[derive(Default)]
struct Leads {
    hunks: Vec<Hunk>,
    causes: BTreeMap<usize, OutsideCause>,
    culprits: BTreeMap<usize, Culprit>,
}

/// `ledger` holds the first run of the change. If that was green, nothing more is run.
pub fn investigate(
    lab: &mut dyn Lab,
    sources: &dyn Sources,
    brief: &Brief,
    ledger: Ledger,
) -> Observation {
    let mut docket = Docket::open(lab, sources, brief, ledger);
    let (mut leads, mut notes) = (Leads::default(), Vec::new());
    if !docket.subjects.is_empty() {
        // What the trials so far have shown stands, whatever becomes of the rest.
        if let Err(error) = conduct(&mut docket, &mut leads) {
            notes.push(format!("The evidence is incomplete: {error:#}."));
        } else if !docket.has_time() {
            notes.push(
                "The time for evidence ran out; `budget_secs` under [evidence] raises it.".into(),
            );
        }
    }
    let findings = findings(&docket, leads, &mut notes);
    let spent = docket.ledger.spent();
    let standing = docket.ledger.into_trial(docket.standing);
    Observation {
        suite: brief.suite.clone(),
        runner: brief.runner.clone(),
        cases: standing.results.cases,
        findings,
        log: standing.log,
        notes,
        spent,
    }
}

fn conduct(docket: &mut Docket, leads: &mut Leads) -> Result<()> {
    let has_hung = docket.ledger.entries()[0].trial.stage() == Some(Stage::Hang);
    if has_hung && !take_pace_from_base(docket)? {
        return Ok(());
    }
    reruns::repeat_breakage(docket)?;
    reruns::repeat_tests(docket)?;
    environment::find_causes(docket, &mut leads.causes)?;

    let is_all_hiccups = (0..docket.subjects.len()).all(|index| docket.was_a_hiccup(index));
    if is_all_hiccups || !docket.sources.is_compared() {
        return Ok(());
    }
    leads.hunks = docket.sources.hunks()?;
    if comparison(&docket.ledger).is_none() {
        run_base(docket)?;
    }
    let mut old = docket.indices(|subject| {
        subject.is_test()
            && !subject.is_flaky(&docket.ledger)
            && subject.evidence(&docket.ledger).base == OnBase::FailsTheSameWay
    });
    old.retain(|index| !leads.causes.contains_key(index));
    reruns::confirm_old_failures(docket, old)?;
    let sources = docket.sources;
    reruns::study_flakes(docket, |subject| is_edited(subject, sources, &leads.hunks))?;
    culprit::find(docket, &leads.hunks, &mut leads.culprits)
}

/// Only a base that finishes can tell a hang from a suite that needs more time. Returns whether it
/// does, and leaves time to go on.
fn take_pace_from_base(docket: &mut Docket) -> Result<bool> {
    if docket.sources.is_compared() {
        run_base(docket)?;
    }
    let Some(index) = comparison(&docket.ledger) else { return Ok(false) };
    let base = &docket.ledger.entries()[index].trial;
    if base.stage().is_some() || 2 * base.elapsed >= docket.time_left() {
        return Ok(false);
    }
    (docket.pace, docket.trial_limit) = (base.elapsed, 4 * base.elapsed + HANG_SLACK);
    Ok(true)
}

/// The whole suite, not just the failed tests: one that needs an earlier test's work would fail
/// alone on the base too, and be excused.
fn run_base(docket: &mut Docket) -> Result<()> {
    docket.announce("running the base");
    let on_base = |tests| Experiment::new(Version::Base, tests).watched();
    let Some(index) = docket.run_within(on_base(docket.whole()), Duration::MAX)? else {
        return Ok(());
    };
    // On the base, a test may belong to another shard.
    let entry = &docket.ledger.entries()[index];
    let is_absent = |subject: &Subject| subject.outcome(&docket.ledger, entry) == Outcome::Absent;
    if matches!(docket.whole(), Tests::Shard(_)) && docket.subjects.iter().any(is_absent) {
        docket.run_within(on_base(Tests::All), Duration::MAX)?;
    }
    Ok(())
}

fn is_edited(subject: &Subject, sources: &dyn Sources, hunks: &[Hunk]) -> bool {
    let Some(at) = &subject.location else { return false };
    subject.is_test() && hunks.iter().any(|hunk| source::touches(sources, hunk, at))
}

fn findings(docket: &Docket, mut leads: Leads, notes: &mut Vec<String>) -> Vec<Finding> {
    let Docket { sources, ledger, subjects, .. } = docket;
    let base = comparison(ledger).map(|index| &ledger.entries()[index].trial);
    let mut statements = None;
    let mut findings = Vec::new();
    for (index, subject) in subjects.iter().enumerate() {
        if let Some(stage) = subject.stage
            && docket.was_a_hiccup(index)
        {
            let suite = &docket.brief.suite;
            notes.push(format!("{suite}: the {} failed once and then worked.", stage.noun()));
            continue;
        }
        let mut evidence = subject.evidence(ledger);
        if !sources.is_compared() {
            evidence.base = OnBase::NoBase;
        }
        evidence.test_edited =
            evidence.base == OnBase::Absent || is_edited(subject, *sources, &leads.hunks);
        evidence.outside_cause = leads.causes.remove(&index);
        if let (Some(base), OnBase::Passes) = (base, evidence.base) {
            evidence.outside_cause.take_if(|cause| environment::lives_with(&base.signs, cause));
        }
        if let Some(culprit) = leads.culprits.get(&index) {
            evidence.culprit_hunks = culprit.ranked(subject, *sources, &leads.hunks);
            evidence.culprit_is_minimal = culprit.is_minimal;
            statements
                .get_or_insert_with(|| Statements::of(*sources, &leads.hunks, subjects))
                .weigh(subject, &culprit.hunks, &mut evidence);
        }
        findings.push(Finding {
            test: subject.test.clone(),
            location: subject.location.clone(),
            failure: subject.failure.clone(),
            evidence,
        });
    }
    findings
}
