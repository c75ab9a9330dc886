//! The rest of a run as one more test: a bad exit status or an error that no named test explains.

use super::docket::Docket;
use super::positions::{Positions, Side};
use super::subject::{Kind, Subject};
use super::unexplained::{Unexplained, shape};
use crate::model::{Experiment, Failure, Results, Version};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};

/// Makes a subject of whatever the named failures, all of them excused, would otherwise hide.
pub fn examine(docket: &mut Docket) -> Result<()> {
    let is_known = docket.subjects.iter().any(|subject| matches!(subject.kind, Kind::Rest(_)));
    if is_known || docket.standing_results().is_nameless || find(docket).is_none() {
        return Ok(());
    }
    // What was found stands if these runs cannot be made.
    let repeated = [Version::Change, Version::Base]
        .into_iter()
        .try_for_each(|version| docket.run(Experiment::new(version, docket.whole())).map(drop));
    let Some(rest) = find(docket) else { return repeated };
    let status = docket.standing_results().status.unwrap_or_default();
    let mut message: String = rest.lines.iter().map(|(line, _)| format!("{line}\n")).collect();
    message += &format!("exited with status {status}");
    let name = format!("{} (rest of the run)", docket.brief.suite);
    let failure = Failure { message, ..Failure::default() };
    docket.subjects.push(Subject::new(name, Kind::Rest(rest), failure, docket.standing));
    repeated
}

fn find(docket: &Docket) -> Option<Unexplained> {
    let runs_of = |version: Version, first: usize| -> Vec<&Results> {
        let entries = docket.ledger.entries()[first..].iter();
        let whole = entries.filter(|it| it.is_plain_run_of(&version) && it.experiment.is_whole());
        whole.map(|entry| &entry.trial.results).filter(|it| it.status.is_some()).collect()
    };
    let (new, old) = (runs_of(Version::Change, docket.standing), runs_of(Version::Base, 0));
    if new.is_empty() || old.is_empty() || new.iter().any(|run| run.status == Some(0)) {
        return None;
    }
    let old_statuses: BTreeSet<u8> = old.iter().filter_map(|run| run.status).collect();
    // Some runners exit with the number of failures.
    let counts_failures = |run: &&Results| run.status.map(usize::from) == Some(run.failed);
    let is_comparable =
        old.iter().any(|run| run.status != Some(0)) || new.iter().any(|run| run.failed == 0);
    let has_new_status = is_comparable
        && new.iter().all(|run| run.status.is_some_and(|it| !old_statuses.contains(&it)))
        && !new.iter().chain(&old).all(counts_failures);

    let mut positions = Positions::between_base_and(Version::Change, docket.diff, docket.brief);
    let mut lines_of = |runs: &[&Results], side| -> Vec<BTreeMap<String, String>> {
        let mut settled = |line: &String| (positions.settle(line, side, ""), line.clone());
        runs.iter().map(|run| run.rest.iter().map(&mut settled).collect()).collect()
    };
    let (new_lines, old_lines) = (lines_of(&new, Side::New), lines_of(&old, Side::Old));
    let shapes_of = |runs: &[BTreeMap<String, String>]| -> Vec<BTreeSet<String>> {
        runs.iter().map(|run| run.keys().map(|line| shape(line)).collect()).collect()
    };
    let (new_shapes, old_shapes) = (shapes_of(&new_lines), shapes_of(&old_lines));
    let if_new = |(line, printed): (&String, &String)| {
        let form = shape(line);
        let is_new_shape = new_shapes.iter().all(|run| run.contains(&form))
            && !old_shapes.iter().any(|run| run.contains(&form));
        let is_new_line = new_lines.iter().all(|run| run.contains_key(line))
            && !old_lines.iter().any(|run| run.contains_key(line));
        (is_new_shape || is_new_line).then(|| (printed.clone(), !is_new_shape))
    };
    let lines: Vec<_> = new_lines[0].iter().filter_map(if_new).collect();
    (has_new_status || !lines.is_empty())
        .then(|| Unexplained { old_statuses: has_new_status.then_some(old_statuses), lines })
}
