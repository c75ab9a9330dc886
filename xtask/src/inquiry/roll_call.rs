//! Accounts for each test that passes on the base, and does not run with the change.

use super::baseline;
use super::brief::Prior;
use super::docket::Docket;
use super::names::{Name, ancestors, undoubled};
use super::retirement::{Retirement, Retirements};
use super::source;
use super::subject::{Kind, Subject};
use crate::ecosystems::parent;
use crate::model::{
    Experiment, Failure, Fate, Hunk, Location, Results, RollCall, Status, Subset, Symptom,
    TestCase, Tests, Version,
};
use crate::text::{count, one_line};
use anyhow::Result;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

/// Each costs a search of the tree. Further tests are known by their names alone.
const MAX_LOCATED: usize = 500;

#[derive(Default)]
pub struct Account {
    pub state: RollCall,
    /// The tests that the diff itself retires.
    pub retired: Vec<(String, Retirement)>,
    pub newcomers: Vec<String>,
    /// Why some of the base's tests could not be looked for.
    gap: Option<&'static str>,
}

struct Absentee {
    case: TestCase,
    symptom: Symptom,
    /// On the base.
    location: Option<Location>,
}

/// Makes a subject of each absent test that the diff does not account for.
pub fn take(docket: &mut Docket, account: &mut Account) -> Result<()> {
    let standing = docket.standing_results();
    if standing.breakage.is_some() || standing.may_have_stopped {
        return Ok(());
    }
    let mut absent = Vec::new();
    let is_green = docket.subjects.iter().all(|subject| docket.was_a_hiccup(subject));
    let is_remembered = matches!(docket.prior, Prior::Remembered(_));
    if let Prior::Remembered(trial) = &docket.prior {
        let mut roll = trial.results.clone();
        let twins = docket.align(&mut roll, &Experiment::new(Version::Base, docket.whole()));
        absent = call(docket, &roll, &twins, true, account);
        if !absent.is_empty() {
            docket.prior = Prior::Nothing;
        }
    }
    let is_unknown = matches!(docket.prior, Prior::Nothing) && !is_remembered;
    if is_green && (is_unknown || is_remembered && absent.is_empty()) {
        return Ok(());
    }
    // A test stays absent if the runs that might clear it cannot be made.
    let checked = check(docket, &mut absent, is_green, account);
    for Absentee { case, symptom, location } in absent {
        let moved = |at: Location| Location {
            line: docket.diff.new_line(&at.path, at.line),
            path: docket.diff.new_path(&at.path).into(),
        };
        let name = case.name.clone();
        let kind = Kind::Vanished(case, symptom);
        let mut subject = Subject::new(name, kind, Failure::default(), docket.standing);
        subject.location = location.map(moved);
        docket.subjects.push(subject);
    }
    checked
}

/// Only the base itself can show that a test still passes there.
fn check(
    docket: &mut Docket,
    absent: &mut Vec<Absentee>,
    is_green: bool,
    account: &mut Account,
) -> Result<()> {
    if let Some(index) = baseline::run(docket)? {
        let base = &docket.ledger.entries()[index].trial.results;
        let was_expected = !absent.is_empty();
        if base.breakage.is_none() || !was_expected {
            *absent = call(docket, base, &docket.twins, false, account);
        }
        if was_expected && absent.is_empty() {
            account.state = RollCall::Outdated;
        }
        let broken = base.breakage.as_ref().map(|breakage| breakage.stage.noun());
        account.gap = broken.or(base.may_have_stopped.then_some("test run")).filter(|_| is_green);
    }
    if !absent.is_empty()
        && matches!(docket.whole(), Tests::Shard(_))
        && let Some(index) =
            docket.run_within(Experiment::new(Version::Change, Tests::All), Duration::MAX)?
    {
        drop_those_in_other_shards(docket, absent, index);
    }
    Ok(())
}

/// A test's shard depends on its name or its place, and the change may alter either.
fn drop_those_in_other_shards(docket: &Docket, absent: &mut Vec<Absentee>, all: usize) {
    let all = &docket.ledger.entries()[all].trial.results.cases;
    let mut cases: Vec<TestCase> = absent.iter().map(|it| it.case.clone()).collect();
    super::identity::align(&mut cases, &Vec::from_iter(all), |_| true, Some(docket.diff));
    let ran: HashSet<&str> =
        all.iter().filter(|case| case.status != Status::Skipped).map(|it| &*it.name).collect();
    let mut names = cases.iter().map(|case| &*case.name);
    absent.retain(|_| names.next().is_some_and(|name| !ran.contains(name)));
}

/// Returns the tests in `roll` that nothing accounts for. A remembered failure may have been a flake's.
fn call(
    docket: &Docket,
    roll: &Results,
    twins: &HashMap<String, TestCase>,
    is_remembered: bool,
    account: &mut Account,
) -> Vec<Absentee> {
    let (standing, brief) = (&docket.ledger.entries()[docket.standing], docket.brief);
    account.retired.clear();
    if roll.is_nameless && !standing.trial.results.cases.is_empty() {
        account.state = RollCall::Nameless;
        return Vec::new();
    }
    account.state = RollCall::Taken;
    let present = &standing.trial.results.cases;
    let ran = || present.iter().filter(|case| case.status != Status::Skipped);
    let old_names: HashSet<&str> = roll.cases.iter().map(|case| &*case.name).collect();
    let newcomers: Vec<&TestCase> = ran().filter(|it| !old_names.contains(&*it.name)).collect();
    account.newcomers = newcomers.iter().map(|case| case.name.clone()).collect();
    let has_passed = |case: &&TestCase| match case.status {
        Status::Failed => is_remembered,
        status => status != Status::Skipped,
    };
    let symptom_of = |case: &TestCase| match standing.case(&case.name) {
        None => Some(Symptom::Missing),
        Some(found) => (found.status == Status::Skipped).then_some(Symptom::Skipped),
    };
    let mut absent: Vec<(&TestCase, Symptom)> =
        roll.cases.iter().filter(has_passed).filter_map(|it| Some((it, symptom_of(it)?))).collect();
    if absent.is_empty() {
        return Vec::new();
    }
    let has_failed = |case: &&TestCase| case.status == Status::Failed;
    let old_failures: HashSet<&str> =
        roll.cases.iter().filter(has_failed).map(|it| &*it.name).collect();
    let is_new = |case: &&TestCase| !old_failures.contains(&*case.name);
    let failed: Vec<&TestCase> = present.iter().filter(has_failed).filter(is_new).collect();
    let failed_names: HashSet<&str> = failed.iter().map(|case| &*case.name).collect();
    let parents: HashSet<&str> = ran().flat_map(|case| ancestors(&case.name)).collect();
    let successors = brief.successors.iter();
    let elsewhere: HashSet<&str> = successors.map(|name| Name::of(name).leaf).collect();
    // Runners leave out the tests under one that newly fails, and the parent of those that ran.
    absent.retain(|(case, _)| {
        !parents.contains(&*case.name)
            && !ancestors(&case.name).any(|name| failed_names.contains(name))
            && !failed.iter().any(|file| file.is_load_error_of(case))
            && !elsewhere.contains(Name::of(&case.name).leaf)
    });

    let located = std::cell::Cell::new(0);
    let locate = |case: &TestCase, version: &Version| {
        let found = (located.replace(located.get() + 1) < MAX_LOCATED)
            .then(|| docket.lab.locate(case, version));
        found.flatten().or_else(|| case.location.clone())
    };
    let on_base = |case: &TestCase| locate(twins.get(&case.name).unwrap_or(case), &Version::Base);
    let newcomers = std::cell::LazyCell::new(|| -> Vec<Location> {
        newcomers.iter().filter_map(|case| locate(case, &Version::Change)).collect()
    });
    let retirements = Retirements::of(docket.diff, brief, present);
    let is_deleted_suite = roll.is_nameless && is_suite_gone(docket);
    let mut unaccounted = Vec::new();
    for (case, symptom) in absent {
        let location = on_base(case);
        let name = &twins.get(&case.name).unwrap_or(case).name;
        // Of tests that share a name, the last seems to go whichever is deleted.
        let by_namesake = || {
            let shares_name = |it: &&TestCase| undoubled(&it.name) == undoubled(name);
            let namesakes = roll.cases.iter().filter(shares_name).take(20).filter_map(on_base);
            namesakes
                .filter(|at| retirements.deletes_definition(&Name::of(name), at))
                .map(|_| Retirement::Deleted)
                .next()
        };
        let retirement = (is_deleted_suite.then_some(Retirement::Deleted))
            .or_else(|| retirements.find(name, location.as_ref(), symptom))
            .or_else(|| (undoubled(name) != name).then(by_namesake).flatten())
            .or_else(|| retirements.renames(location.as_ref()?, &newcomers));
        match retirement {
            Some(retirement) => account.retired.push((name.clone(), retirement)),
            None => unaccounted.push(Absentee { case: case.clone(), symptom, location }),
        }
    }
    unaccounted
}

/// Whether the diff deletes a file that made a suite of the directory, or another suite has it now.
fn is_suite_gone(docket: &Docket) -> bool {
    let dir = &docket.brief.dir;
    let is_at_top = |path: &str| parent(path) == dir;
    docket.brief.other_dirs.contains(dir)
        || docket.diff.in_code().any(|hunk| hunk.fate == Fate::Deleted && is_at_top(&hunk.path))
}

/// What the diff does to an absent test, where only its culprit can show that.
pub fn retired_by(docket: &Docket, subject: &Subject, culprit: &Subset) -> Option<Retirement> {
    let is_in_test = |&at: &usize| {
        let hunk = &docket.diff.hunks()[at];
        subject.location.as_ref().is_some_and(|test| {
            test.line > 1 && !hunk.added.is_empty() && source::touches(docket.sources, hunk, test)
        })
    };
    match subject.symptom() {
        Symptom::Skipped => culprit.iter().all(is_in_test).then_some(Retirement::Marked),
        Symptom::Missing => {
            has_lost_its_data(docket, subject, culprit).then_some(Retirement::Deleted)
        }
        _ => None,
    }
}

/// Whether a generated test is gone because the change takes its row or file from the test data.
fn has_lost_its_data(docket: &Docket, subject: &Subject, culprit: &Subset) -> bool {
    let hunks = || culprit.iter().map(|&at| &docket.diff.hunks()[at]);
    let takes_test_data = |hunk: &Hunk| {
        source::is_test_code(docket.sources, hunk, None)
            && (hunk.fate == Fate::Deleted
                || hunk.removed.concat().len() > hunk.added.concat().len())
            && !docket.diff.renames().contains_key(&hunk.path)
    };
    let name = Name::of(&subject.test);
    let is_sibling = |other: &Name| match subject.location {
        Some(Location { line: 2.., .. }) => other.family() == name.family(),
        _ => other.group == name.group,
    };
    let mut ran = docket.standing_results().cases.iter().filter(|it| it.status != Status::Skipped);
    hunks().all(takes_test_data)
        && (ran.any(|case| is_sibling(&Name::of(&case.name)))
            || subject.location.is_none() && hunks().all(|hunk| hunk.fate == Fate::Deleted))
}

impl Account {
    pub fn notes(&self, suite: &str) -> Vec<String> {
        let kinds =
            [(Retirement::Deleted, "deletes or renames"), (Retirement::Marked, "newly skips")];
        let note = |(kind, verb): (Retirement, &str)| {
            let of_kind = self.retired.iter().filter(|(_, it)| *it == kind);
            let mut names: Vec<&str> = of_kind.map(|(name, _)| &**name).collect();
            names.sort();
            let (number, list) = (count(names.len(), "test"), one_line(&names.join(", "), 400));
            (!names.is_empty()).then(|| format!("The change {verb} {number}: {list}."))
        };
        let gap = self.gap.map(|what| {
            format!(
                "{suite}: the base's {what} failed, so tests that only it has may go unnoticed."
            )
        });
        kinds.into_iter().filter_map(note).chain(gap).collect()
    }
}
