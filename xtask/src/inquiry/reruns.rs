//! The same code, again: flakiness, and dependence on other tests.

use super::investigate::Inquiry;
use super::subject::{Outcome, Sheet};
use crate::change::Tree;
use crate::model::{OnBase, Tally};
use anyhow::Result;
use std::time::{Duration, Instant};

/// Runs of each side when asking whether the change is what makes a test flaky.
const STUDY_RUNS: u32 = 20;
const STUDY_TIME: Duration = Duration::from_secs(60);
/// With fewer failures than this, even a spotless base would prove nothing.
const TELLING_FAILURES: u32 = 3;

pub fn repeat_tests(inquiry: &mut Inquiry) -> Result<()> {
    let failed = inquiry.indices(|subject| subject.case.is_some() && !subject.is_flaky());
    if failed.is_empty() || inquiry.reruns == 0 {
        return Ok(());
    }
    inquiry.announce("rerunning", failed.len(), "failed test");
    let were_singled_out = inquiry.can_single_out(&failed);
    let alone = repeat(inquiry, &failed, true, inquiry.reruns)?;
    // One that has never failed alone may need the rest of the suite to fail.
    let never_failed = |&(_, tally): &(usize, Tally)| were_singled_out && tally.failed == 0;
    let (doubtful, settled): (Vec<_>, Vec<_>) =
        failed.into_iter().zip(alone).partition(never_failed);
    settled
        .into_iter()
        .for_each(|(index, tally)| inquiry.subjects[index].evidence().reruns = tally);

    let in_suite = repeat(
        inquiry,
        &doubtful.iter().map(|(index, _)| *index).collect::<Vec<_>>(),
        false,
        inquiry.reruns,
    )?;
    for ((index, alone), in_suite) in doubtful.into_iter().zip(in_suite) {
        let evidence = inquiry.subjects[index].evidence();
        evidence.reruns = in_suite;
        evidence.order_dependent = alone.passed > 0 && in_suite.passed == 0;
    }
    Ok(())
}

/// Reruns until each of `chosen` has shown enough. Returns their tallies.
fn repeat(
    inquiry: &mut Inquiry,
    chosen: &[usize],
    alone: bool,
    at_most: u32,
) -> Result<Vec<Tally>> {
    let mut tallies = vec![Tally::default(); chosen.len()];
    for _ in 0..at_most {
        if tallies.iter().all(|tally| tally.passed > 0) {
            break;
        }
        let Some(trial) = inquiry.trial(&inquiry.change.head.tree, alone.then_some(chosen))? else {
            break;
        };
        let sheet = Sheet::of(&trial);
        chosen
            .iter()
            .zip(&mut tallies)
            .for_each(|(&index, tally)| inquiry.subjects[index].count_rerun(&sheet, tally));
    }
    Ok(tallies)
}

/// One failure of the base could be a flake's, and would then excuse a steady regression.
pub fn confirm_old_failures(inquiry: &mut Inquiry, base: &Tree) -> Result<()> {
    let mut old = inquiry.indices(|subject| {
        let evidence = &subject.finding.evidence;
        evidence.base == OnBase::FailsTheSameWay
            && evidence.outside_cause.is_none()
            && subject.case.is_some()
            && !subject.is_flaky()
    });
    let mut doubted = Vec::new();
    for _ in 1..inquiry.reruns {
        let Some(trial) =
            (!old.is_empty()).then(|| inquiry.trial(base, Some(&old))).transpose()?.flatten()
        else {
            break;
        };
        let sheet = Sheet::of(&trial);
        doubted.extend(
            old.extract_if(.., |index| inquiry.subjects[*index].outcome(&sheet) == Outcome::Passed),
        );
    }
    // If it is merely flaky on both sides, the change too will pass before long.
    for (&index, more) in doubted.iter().zip(repeat(inquiry, &doubted, true, STUDY_RUNS / 2)?) {
        let evidence = inquiry.subjects[index].evidence();
        (evidence.base, evidence.base_reruns) = (OnBase::Passes, Tally { passed: 1, failed: 1 });
        evidence.reruns =
            Tally { passed: more.passed, failed: evidence.reruns.failed + more.failed };
    }
    Ok(())
}

/// Repeats flaky tests that passed on the base, on both sides, so that rates can be compared.
pub fn study_flakes(inquiry: &mut Inquiry, base: &Tree) -> Result<()> {
    let mut open = inquiry.indices(|subject| {
        let evidence = &subject.finding.evidence;
        evidence.reruns.passed > 0
            && evidence.base == OnBase::Passes
            && evidence.base_reruns.failed == 0
            && !evidence.test_edited
    });
    if open.is_empty() {
        return Ok(());
    }
    inquiry.announce("comparing failure rates of", open.len(), "flaky test");
    let time = STUDY_TIME.max(2 * inquiry.pace);

    let limit = Instant::now() + time;
    for run in (0..STUDY_RUNS).take_while(|_| Instant::now() < limit) {
        if run == STUDY_RUNS / 2
            && open.iter().all(|&index| inquiry.subjects[index].finding.evidence.reruns.failed == 0)
        {
            break;
        }
        let Some(trial) = inquiry.trial(&inquiry.change.head.tree, Some(&open))? else { break };
        let sheet = Sheet::of(&trial);
        for &index in &open {
            inquiry.subjects[index].record_rerun(&sheet);
        }
    }
    open.retain(|&index| {
        inquiry.subjects[index].finding.evidence.reruns.failed >= TELLING_FAILURES
    });

    let limit = Instant::now() + time;
    for _ in (0..STUDY_RUNS).take_while(|_| Instant::now() < limit) {
        let Some(trial) =
            (!open.is_empty()).then(|| inquiry.trial(base, Some(&open))).transpose()?.flatten()
        else {
            break;
        };
        let sheet = Sheet::of(&trial);
        open.retain(|&index| {
            let outcome = inquiry.subjects[index].outcome(&sheet);
            let tally = &mut inquiry.subjects[index].evidence().base_reruns;
            tally.passed += u32::from(outcome == Outcome::Passed);
            tally.failed +=
                u32::from(matches!(outcome, Outcome::FailedAlike | Outcome::FailedOtherwise));
            tally.failed == 0
        });
    }
    Ok(())
}
