//! A suite's first trial of the change: from memory, without what it cannot affect, or whole.

use super::opening::{Opening, Reliance};
use crate::lab::memory::{Record, Spared};
use crate::lab::{Lab, Recorded, Station, Watch, Wishes};
use crate::model::{Experiment, Status, TestCase, Tests, Trial, Version, event};
use crate::text::count;
use anyhow::Result;
use std::time::Duration;

/// In a quicker suite every failure shows soon enough.
const WORTH_A_HEAD_START: Duration = Duration::from_secs(5);
const MAX_AHEAD: usize = 50;

pub fn run(
    station: &mut Station,
    opening: &Opening,
    reliance: &Reliance,
    watch: &mut Watch,
    limit: Duration,
) -> Result<Recorded> {
    let (suite, name) = (opening.suite, &opening.suite.name);
    if let Some(pass) = &opening.pass {
        event::status(&format!("{name}: these very files have passed already"));
        pass.tell(watch, &reliance.change.head.tree);
        return Ok(from_memory(pass));
    }
    let without = match (opening.spared(reliance), opening.base_record()) {
        (Spared::Everything, Some(base)) => {
            event::status(&format!("{name}: the change edits nothing that these tests use"));
            return Ok(from_memory(base));
        }
        (Spared::Passes, Some(base)) => {
            if let Some(first) = only_old_failures(station, name, base, limit)? {
                return Ok(first);
            }
            &[]
        }
        (Spared::Units(units), _) => &units[..],
        _ => &[],
    };
    let is_recorded = !without.is_empty() || opening.is_worth_recording(reliance.change);
    if !opening.is_lost {
        station.site.workspace()?;
    }
    let ahead = likely_failures(opening, reliance);
    let mut spent = Duration::ZERO;
    if !ahead.is_empty() && !opening.is_lost {
        event::status(&format!("{name}: first {}, as likely to fail", count(ahead.len(), "test")));
        let experiment = Experiment::new(Version::Change, Tests::Only(ahead));
        let wishes = Wishes { watch: Some(watch), is_recorded, without: &[] };
        spent = station.run_first(&experiment, limit, wishes)?.trial.elapsed;
    }
    if !opening.is_lost {
        let which = if without.is_empty() { "tests" } else { "affected tests" };
        event::status(&format!("{name}: running the {which} ({})", suite.runner.name()));
    }
    let experiment = Experiment::new(Version::Change, opening.tests.clone());
    let wishes = Wishes { watch: Some(watch), is_recorded, without };
    station.run_first(&experiment, limit.saturating_sub(spent), wishes)
}

/// The change edits nothing that the suite uses, but no failure is taken from memory. `None` if
/// those tests do anything but fail again.
fn only_old_failures(
    station: &mut Station,
    name: &str,
    base: &Record,
    limit: Duration,
) -> Result<Option<Recorded>> {
    let failed: Vec<TestCase> =
        base.results.cases.iter().filter(|it| it.status.has_failed()).cloned().collect();
    if failed.len() > MAX_AHEAD {
        return Ok(None);
    }
    station.site.workspace()?;
    event::status(&format!(
        "{name}: running only the {} that failed on the base",
        count(failed.len(), "test")
    ));
    let mut trial = station.run(&Experiment::new(Version::Change, Tests::Only(failed)), limit)?;
    let mut first = from_memory(base);
    for case in first.trial.results.cases.iter_mut().filter(|case| case.status.has_failed()) {
        match trial.results.cases.iter_mut().find(|it| it.name == case.name) {
            Some(fresh) if fresh.status == Status::Failed => *case = std::mem::take(fresh),
            _ => return Ok(None),
        }
    }
    (first.trial.log, first.trial.elapsed) = (trial.log, trial.elapsed);
    Ok(trial.results.breakage.is_none().then_some(first))
}

fn from_memory(record: &Record) -> Recorded {
    let trial = Trial { elapsed: Duration::ZERO, ..record.trial() };
    let passed = trial.results.cases.iter().filter(|case| case.status == Status::Passed);
    Recorded {
        unaffected: passed.map(|case| case.name.clone()).collect(),
        trial,
        record: Some(record.clone()),
    }
}

/// Those that failed last time, and then those in files that the change edits, as far as they take
/// a twentieth of the suite's time. They run again with the rest, so this only shows them sooner.
fn likely_failures(opening: &Opening, reliance: &Reliance) -> Vec<TestCase> {
    let is_slow = |base: &&Record| base.testing >= WORTH_A_HEAD_START;
    let can_choose = opening.suite.runner.can_select() && matches!(opening.tests, Tests::All);
    let Some(base) = opening.base_record().filter(is_slow).filter(|_| can_choose) else {
        return Vec::new();
    };
    let files = &reliance.change.files;
    let is_edited = |case: &&TestCase| {
        case.status == Status::Passed
            && case.location.as_ref().is_some_and(|at| files.contains(&at.path))
    };
    let edited = base.results.cases.iter().filter(is_edited).take(MAX_AHEAD + 1);
    let edited = Some(Vec::from_iter(edited)).filter(|all| all.len() <= MAX_AHEAD);
    let (mut chosen, mut left) = (Vec::<TestCase>::new(), base.testing / 20);
    // Where only the whole process is timed, a test that failed is taken to be quick.
    let failed = opening.history.failed.iter().map(|case| (case, Some(0)));
    for (case, millis) in failed.chain(edited.into_iter().flatten().map(|it| (it, it.millis))) {
        let rest = millis.and_then(|millis| left.checked_sub(Duration::from_millis(millis.into())));
        if let Some(rest) = rest
            && !chosen.iter().any(|it| it.name == case.name)
        {
            left = rest;
            chosen.push(case.clone());
        }
    }
    chosen
}
