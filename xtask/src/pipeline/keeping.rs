//! What is remembered of a suite's run on the change, which is often tomorrow's base.

use super::opening::{Opening, Reliance};
use crate::inquiry;
use crate::lab::memory::{Record, Spared};
use crate::lab::{Site, Watch};
use crate::model::{Finding, Observation, OnBase};

/// Nothing of a pull request is kept, nor what another untrusted tree has had a say in. Ask before
/// the inquiry runs further trees.
pub fn may_keep(opening: &Opening, reliance: &Reliance, site: &Site) -> bool {
    let rests_on_base = *opening.spared(reliance) != Spared::Nothing;
    let (head, base) = (&reliance.change.head.tree, &reliance.base().tree);
    let has_run_only = |trees: &[_]| site.booted.as_ref().is_none_or(|it| it.has_run_only(trees));
    !reliance.change.is_fetched
        && (!rests_on_base && has_run_only(&[head])
            || has_run_only(&[head, base]) && reliance.trusts_base())
}

/// `record` is of the first trial, if that may be kept.
pub fn keep(
    opening: &Opening,
    reliance: &Reliance,
    observation: &Observation,
    record: Option<Record>,
    watch: &Watch,
) {
    let change = reliance.change;
    if let Some(base) = opening.base.as_ref().filter(|_| observation.doubts_memory) {
        base.key.forget();
    }
    let ours = observation.findings.iter().filter(|it| inquiry::is_in_scope(it));
    let ours: Vec<&str> = ours.map(|finding| &*finding.test).collect();
    let mut history = opening.history.clone();
    if !ours.is_empty() && change.compared_base().is_some() {
        opening.key.forget();
    } else if let Some(mut record) = record {
        (record.watch, record.was_base) = (Some(watch.clone()), false);
        // Such output is the trusted base's own, but for positions and what varies.
        let is_old = |it: &Finding| it.evidence.base == OnBase::FailsTheSameWay;
        let has_old_output = !record.is_green() && observation.findings.iter().all(is_old);
        record.remember(&opening.key, has_old_output && reliance.trusts_base());
        history.add_times(&record);
    }
    if !change.is_fetched && !opening.is_lost {
        history.add(observation, &ours);
        history.remember(&change.repo, &opening.suite.name);
    }
}
