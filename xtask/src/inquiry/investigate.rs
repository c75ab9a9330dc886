//! The order of the experiments, and the findings that their trials add up to.

use super::brief::{Brief, Prior};
use super::culprit::{self, Culprit};
use super::diff::Diff;
use super::docket::Docket;
use super::intent::Statements;
use super::roll_call::{self, Account};
use super::rules::rule_on;
use super::subject::{Subject, comparison};
use super::{baseline, environment, excerpt, outputs, reruns, rest};
use crate::exit;
use crate::lab::Lab;
use crate::model::{
    Evidence, Finding, Ledger, Observation, OnBase, OutsideCause, RollCall, Sources, Stage, Version,
};
use anyhow::Result;
use std::collections::BTreeMap;

/// What searches through the ledger have found, by the subject's index.
#[derive(Default)]
struct Leads {
    causes: BTreeMap<usize, OutsideCause>,
    culprits: BTreeMap<usize, Option<Culprit>>,
    account: Account,
    doubts_memory: bool,
}

/// `ledger` holds the first run of the change. If that was green, and `prior` shows that it lacks
/// none of the base's tests, nothing more is run.
pub fn investigate(
    lab: &mut dyn Lab,
    sources: &dyn Sources,
    brief: &Brief,
    prior: Prior,
    ledger: Ledger,
) -> Observation {
    let diff = Diff::of(sources);
    let mut docket = Docket::open(lab, &diff, brief, prior, ledger);
    let (mut leads, mut notes) = (Leads::default(), Vec::new());
    // What the trials so far have shown stands, whatever becomes of the rest.
    let ended = conduct(&mut docket, &mut leads);
    let is_interrupted = ended.as_ref().is_err_and(|it| exit::status_of(it) == exit::INTERRUPTED);
    if is_interrupted {
        baseline::use_what_is_known(&mut docket);
    } else if let Some(error) = ended.as_ref().err().or(diff.error()) {
        notes.push(format!("The evidence is incomplete: {error:#}."));
    } else if !docket.has_time() && !docket.subjects.is_empty() {
        notes.push(
            "The time for evidence ran out; `budget_secs` under [evidence] raises it.".into(),
        );
    }
    let mut findings = findings(&docket, &mut leads, &mut notes);
    // It takes further runs to show that two outputs differ in more than what always varies.
    let is_unsettled =
        |it: &&mut Finding| is_interrupted && it.evidence.base == OnBase::FailsDifferently;
    for finding in
        findings.iter_mut().filter(is_unsettled).filter(|it| it.evidence.culprit_hunks.is_empty())
    {
        finding.evidence.base = OnBase::Unknown;
    }
    notes.extend(leads.account.notes(&brief.suite));
    let spent = docket.ledger.spent();
    let standing = docket.ledger.into_trial(docket.standing);
    Observation {
        suite: brief.suite.clone(),
        runner: brief.runner.clone(),
        is_partial: standing.results.is_nameless || standing.results.may_have_stopped,
        cases: standing.results.cases,
        findings,
        log: standing.log,
        notes,
        roll_call: leads.account.state,
        doubts_memory: leads.doubts_memory || leads.account.state == RollCall::Outdated,
        newcomers: leads.account.newcomers,
        spent,
    }
}

fn conduct(docket: &mut Docket, leads: &mut Leads) -> Result<()> {
    let has_hung = docket.ledger.entries()[0].trial.stage() == Some(Stage::Hang);
    if has_hung && !baseline::take_pace(docket)? {
        return Ok(());
    }
    reruns::repeat_breakage(docket)?;
    // A rerun may get further than the first run did, and each step may add subjects.
    let (mut probed, mut called) = (0, None);
    loop {
        reruns::repeat_tests(docket)?;
        environment::find_causes(docket, probed, &mut leads.causes)?;
        probed = docket.subjects.len();
        if !docket.sources.is_compared() {
            return Ok(());
        }
        if called != Some(docket.standing) {
            called = Some(docket.standing);
            roll_call::take(docket, &mut leads.account)?;
        }
        if docket.subjects.iter().all(|subject| docket.was_a_hiccup(subject)) {
            return Ok(());
        }
        weigh_against_base(docket, leads)?;
        if docket.subjects.len() == probed && called == Some(docket.standing) {
            return Ok(());
        }
    }
}

fn weigh_against_base(docket: &mut Docket, leads: &mut Leads) -> Result<()> {
    baseline::run(docket)?;
    baseline::look_in_other_shards(docket)?;
    let mut steady = docket.indices(|subject| !subject.is_flaky(&docket.ledger));
    steady.retain(|index| !leads.causes.contains_key(index));
    baseline::repeat_for(docket, steady.clone())?;
    reruns::repeat_tests(docket)?;
    if baseline::check_memory(docket)? {
        leads.doubts_memory = true;
        baseline::repeat_for(docket, steady)?;
    }
    baseline::compare_failures(docket)?;
    reruns::compare_rates(docket, erratic(docket))?;

    let is_excused = |index| !rule_on(&evidence(docket, index, leads)).in_scope;
    if (0..docket.subjects.len())
        .all(|it| docket.was_a_hiccup(&docket.subjects[it]) || is_excused(it))
    {
        rest::examine(docket)?;
    }
    // A culprit that does not hold up is a sign of a flake.
    let doubted = culprit::find(docket, &mut leads.culprits)?;
    reruns::compare_rates(docket, [erratic(docket), doubted].concat())?;
    // A base that seldom passes may have failed only in those runs.
    baseline::compare_failures_so_far(docket);
    Ok(())
}

/// The subjects that fail only sometimes, on either side, and that the rates could clear.
fn erratic(docket: &Docket) -> Vec<usize> {
    docket.indices(|subject| {
        let base = subject.tally(&docket.ledger, &Version::Base);
        let is_flaky = subject.is_flaky(&docket.ledger);
        (is_flaky && base.runs() > 0 || base.passed > 0 && base.failed > 0)
            && !docket.was_a_hiccup(subject)
            && !(is_flaky && is_edited(docket, subject))
    })
}

fn is_edited(docket: &Docket, subject: &Subject) -> bool {
    let Some(at) = subject.location.as_ref().filter(|_| subject.is_test()) else { return false };
    docket.diff.edits_test(at)
}

fn evidence(docket: &Docket, index: usize, leads: &Leads) -> Evidence {
    let (subject, ledger) = (&docket.subjects[index], &docket.ledger);
    let mut evidence = subject.evidence(ledger);
    if !docket.sources.is_compared() {
        evidence.base = OnBase::NoBase;
    }
    evidence.test_edited = evidence.base == OnBase::Absent || is_edited(docket, subject);
    evidence.has_flaked_before = docket.brief.flaky.contains(&subject.test);
    evidence.outside_cause = leads.causes.get(&index).cloned();
    if let (Some(base), OnBase::Passes) = (comparison(ledger), evidence.base) {
        let signs = &ledger.entries()[base].trial.signs;
        evidence.outside_cause.take_if(|cause| environment::lives_with(signs, cause));
    }
    evidence
}

fn findings(docket: &Docket, leads: &mut Leads, notes: &mut Vec<String>) -> Vec<Finding> {
    let Docket { sources, subjects, .. } = docket;
    let mut statements = None;
    let mut findings = Vec::new();
    for (index, subject) in subjects.iter().enumerate() {
        if let Some(stage) = subject.stage()
            && docket.was_a_hiccup(subject)
        {
            let suite = &docket.brief.suite;
            notes.push(format!("{suite}: the {} failed once and then worked.", stage.noun()));
            continue;
        }
        let mut evidence = evidence(docket, index, leads);
        if let Some(Some(culprit)) = leads.culprits.get(&index)
            && !subject.is_flaky(&docket.ledger)
            && evidence.base != OnBase::FailsTheSameWay
        {
            if let Some(retirement) = roll_call::retired_by(docket, subject, &culprit.hunks) {
                leads.account.retired.push((subject.test.clone(), retirement));
                continue;
            }
            let hunks = docket.diff.hunks();
            evidence.culprit_hunks = culprit.ranked(subject, *sources, hunks);
            evidence.culprit_is_minimal = culprit.is_minimal;
            evidence.culprit_has_several_causes = culprit.causes > 1;
            statements.get_or_insert_with(|| Statements::of(*sources, hunks, subjects)).weigh(
                subject,
                &culprit.hunks,
                &mut evidence,
            );
        } else if evidence.base == OnBase::Passes
            && evidence.rates.is_none()
            && !evidence.test_edited
        {
            statements
                .get_or_insert_with(|| Statements::of(*sources, docket.diff.hunks(), subjects))
                .weigh_release(subject, &mut evidence);
        }
        findings.push(Finding {
            test: subject.test.clone(),
            location: subject.location.clone(),
            failure: subject.failure.clone(),
            excerpt: excerpt::of(docket, subject),
            outputs: outputs::of(docket, subject),
            evidence,
        });
    }
    findings
}
