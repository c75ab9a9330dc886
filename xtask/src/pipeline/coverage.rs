//! What a run covers: which optional suites count, and what the report says was left out.

use crate::change::Change;
use crate::config::CONFIG_PATH;
use crate::ecosystems::Suite;
use crate::inquiry;
use crate::lab::Watch;
use crate::model::{Finding, Observation, OnBase, Report, Stage, Status, Trial};
use crate::text::one_line;
use std::collections::HashSet;

/// Files that tell us how to test are not for a suite to load.
pub fn watch<'a>(change: &Change, suites: impl Iterator<Item = &'a Suite>) -> Watch {
    let sources: Vec<&str> = suites.filter_map(|suite| suite.source.as_deref()).collect();
    Watch::of(change, |path| path != CONFIG_PATH && !sources.contains(&path))
}

/// A crash counts only if there is a base to show that it is nothing new.
pub fn never_reached_the_tests(trial: &Trial, has_base: bool) -> bool {
    match trial.stage() {
        Some(Stage::Setup | Stage::Build) => true,
        Some(Stage::Crash) => has_base && trial.results.cases.is_empty(),
        _ => false,
    }
}

/// For an optional suite that builds neither with the change nor without it.
pub fn leave_out(report: &mut Report, suite: &Suite, trial: &Trial) {
    let why = trial.results.breakage.as_ref().map_or("", |it| &it.failure.message);
    let (name, line, why) = (&suite.name, one_line(&suite.line, 200), one_line(why, 200));
    report.notes.push(format!("Left out the suite {name}, since `{line}` cannot run here: {why}"));
    let is_ours = suite.beside.is_some() && suite.source.is_none();
    report.untested.add_commands((!is_ours).then(|| suite.line.clone()));
}

/// Whether `name` is the suite that this one widens, or another that widens it.
fn is_related(suite: &Suite, name: &str) -> bool {
    suite.beside.as_ref().is_some_and(|it| name == it || name.starts_with(&format!("{it}+")))
}

/// The failures that [`drop_repeats`] will drop, whatever is found out about them.
pub fn blamed_already(suite: &Suite, report: &Report) -> Vec<String> {
    let told =
        report.classifications.iter().filter(|it| it.in_scope && is_related(suite, &it.suite));
    told.map(|entry| entry.test.clone()).collect()
}

/// Drops the tests that did just the same in the suite that this one widens.
pub fn drop_repeats(observation: &mut Observation, suite: &Suite, report: &Report) {
    if suite.beside.is_none() {
        return;
    }
    let is_related = |name: &str| is_related(suite, name);
    let earlier = report.cases.iter().filter(|(name, _)| is_related(name)).flat_map(|(_, all)| all);
    let earlier: HashSet<_> = earlier.map(|case| (&case.name, case.status)).collect();
    observation.cases.retain(|case| !earlier.contains(&(&case.name, case.status)));
    if suite.source.is_none() {
        // The project never runs this command, so a new test need only hold under its own.
        let is_not_for_here = |finding: &mut Finding| {
            finding.evidence.base == OnBase::Absent
                && earlier.contains(&(&finding.test, Status::Passed))
        };
        for finding in observation.findings.extract_if(.., is_not_for_here) {
            observation.cases.retain(|case| case.name != finding.test);
            let (test, name) = (one_line(&finding.test, 200), &suite.name);
            observation
                .notes
                .push(format!("The new test {test} passes, but not in the suite {name}."));
        }
    }
    // A failure that is excused there may be the change's here.
    observation.findings.retain(|finding| {
        let mut told = report.classifications.iter().filter(|it| is_related(&it.suite));
        !told.any(|it| it.test == finding.test && (it.in_scope || !inquiry::is_in_scope(finding)))
    });
}

pub fn conclude(report: &mut Report, watch: Watch) {
    if watch.is_blind {
        report
            .notes
            .push("Could not tell, for every changed file, whether a suite loaded it.".into());
    }
    for lock in watch.stale_locks {
        report.notes.push(format!("{lock} is out of date, so the tests ran with an updated copy."));
    }
    // A run that broke off has not had the chance to load them.
    if report.problems.is_empty()
        && report.classifications.iter().all(|it| it.evidence.stage.is_none())
    {
        report.untested.files = watch.unread.into_iter().collect();
    }
    report.untested.tell(&mut report.notes);
}
