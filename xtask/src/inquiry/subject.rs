//! A failure under investigation, and what the ledger says of it. Every tally is counted here.

use super::likeness::is_alike;
use crate::model::{
    Breakage, Entry, Evidence, Failure, Ledger, Location, OnBase, Stage, Status, Tally, TestCase,
    Version,
};

pub struct Subject {
    pub test: String,
    /// `None` for a failure of set-up, the build or the runner, which has a `stage` instead.
    pub case: Option<TestCase>,
    pub stage: Option<Stage>,
    pub location: Option<Location>,
    pub failure: Failure,
    /// The entry in which it first failed. Earlier ones broke off, and say nothing of it.
    seen_in: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Passed,
    FailedAlike,
    FailedOtherwise,
    /// The run was whole, and the test was not in it or was skipped.
    Absent,
    Unreached,
}

/// The later runs of the change's own code.
#[derive(Clone, Copy, Default)]
pub struct Reruns {
    pub alone: Tally,
    pub in_suite: Tally,
}

impl Reruns {
    pub fn is_order_dependent(self) -> bool {
        self.alone.passed > 0 && self.alone.failed == 0 && self.in_suite.passed == 0
    }

    /// Those that repeat the first run. For a test that needs its suite to fail, a run alone does not.
    pub fn tally(self) -> Tally {
        if self.is_order_dependent() {
            return self.in_suite;
        }
        Tally {
            passed: self.alone.passed + self.in_suite.passed,
            failed: self.alone.failed + self.in_suite.failed,
        }
    }
}

/// The run of the whole base that failures are compared with.
pub fn comparison(ledger: &Ledger) -> Option<usize> {
    let is_it =
        |entry: &Entry| entry.experiment.version == Version::Base && entry.experiment.is_watched;
    ledger.entries().iter().rposition(is_it)
}

impl Subject {
    pub fn of_test(case: &TestCase, location: Option<Location>, seen_in: usize) -> Self {
        Self {
            test: case.name.clone(),
            case: Some(TestCase { failure: None, ..case.clone() }),
            stage: None,
            location,
            failure: case.failure.as_deref().cloned().unwrap_or_default(),
            seen_in,
        }
    }

    pub fn of_breakage(breakage: Breakage, suite: &str, seen_in: usize) -> Self {
        let Breakage { stage, failure, location, test } = breakage;
        let test = test.unwrap_or_else(|| format!("{suite} ({})", stage.noun()));
        Self { test, case: None, stage: Some(stage), location, failure, seen_in }
    }

    pub fn is_test(&self) -> bool {
        self.case.is_some()
    }

    pub fn is_flaky(&self, ledger: &Ledger) -> bool {
        self.passed_on_retry() || self.reruns(ledger).tally().passed > 0
    }

    fn passed_on_retry(&self) -> bool {
        self.case.as_ref().is_some_and(|case| case.status == Status::Flaky)
    }

    /// What the trials alone show. Causes, culprits and intent also need the code.
    pub fn evidence(&self, ledger: &Ledger) -> Evidence {
        let reruns = self.reruns(ledger);
        let mut evidence = Evidence {
            stage: self.stage,
            reruns: reruns.tally(),
            passed_on_retry: self.passed_on_retry(),
            order_dependent: reruns.is_order_dependent(),
            ..Evidence::default()
        };
        let Some(first) = comparison(ledger) else { return evidence };
        evidence.base_reruns = self.base_reruns(ledger);
        evidence.base = match self.outcome(ledger, &ledger.entries()[first]) {
            // That failure was a flake's, and excuses nothing. A pass takes its place.
            Outcome::FailedAlike if evidence.base_reruns.passed > 0 => {
                evidence.base_reruns.passed -= 1;
                evidence.base_reruns.failed += 1;
                OnBase::Passes
            }
            Outcome::Passed => OnBase::Passes,
            Outcome::FailedAlike => OnBase::FailsTheSameWay,
            Outcome::FailedOtherwise => OnBase::FailsDifferently,
            Outcome::Absent => OnBase::Absent,
            Outcome::Unreached if self.is_test() => OnBase::Unknown,
            Outcome::Unreached => OnBase::FailsDifferently,
        };
        evidence
    }

    pub fn reruns(&self, ledger: &Ledger) -> Reruns {
        let mut reruns = Reruns::default();
        for entry in self.later_runs(ledger) {
            let is_whole = entry.experiment.is_whole();
            self.count(entry, if is_whole { &mut reruns.in_suite } else { &mut reruns.alone });
        }
        reruns
    }

    /// The runs of the base after the comparison.
    pub fn base_reruns(&self, ledger: &Ledger) -> Tally {
        let mut tally = Tally::default();
        let later = comparison(ledger).map_or(&[][..], |first| &ledger.entries()[first + 1..]);
        for entry in later.iter().filter(|entry| entry.experiment.version == Version::Base) {
            self.count(entry, &mut tally);
        }
        tally
    }

    pub fn passes_in(&self, entry: &Entry) -> bool {
        self.failure_in(entry) == Err(Outcome::Passed)
    }

    /// Reruns of the change teach which parts of the message vary by themselves.
    pub fn outcome(&self, ledger: &Ledger, entry: &Entry) -> Outcome {
        let message = match self.failure_in(entry) {
            Ok(message) => message,
            Err(outcome) => return outcome,
        };
        let mut known = vec![self.failure.message.as_str()];
        known.extend(self.later_runs(ledger).filter_map(|entry| self.failure_in(entry).ok()));
        known.dedup();
        if self.stage == Some(Stage::Hang) || is_alike(&known, message) {
            Outcome::FailedAlike
        } else {
            Outcome::FailedOtherwise
        }
    }

    /// A decoy changes what the code does, so such a run is no rerun.
    fn later_runs<'l>(&self, ledger: &'l Ledger) -> impl Iterator<Item = &'l Entry> {
        ledger.entries()[self.seen_in + 1..].iter().filter(|entry| {
            entry.experiment.version == Version::Change && entry.experiment.decoys.is_empty()
        })
    }

    fn count(&self, entry: &Entry, tally: &mut Tally) {
        match self.failure_in(entry) {
            Ok(_) => tally.failed += 1,
            Err(Outcome::Passed) => tally.passed += 1,
            Err(_) => {}
        }
    }

    /// The failure's message, or why there is none.
    fn failure_in<'l>(&self, entry: &'l Entry) -> Result<&'l str, Outcome> {
        let results = &entry.trial.results;
        let Some(case) = &self.case else { return self.breakage_in(entry) };
        match entry.case(&case.name) {
            Some(found) if found.status == Status::Failed => {
                Ok(found.failure.as_ref().map_or("", |failure| &failure.message))
            }
            Some(found) if found.status == Status::Skipped => Err(Outcome::Absent),
            Some(_) => Err(Outcome::Passed),
            None if self.failure.is_load_error
                && results.cases.iter().any(|test| self.has_loaded_for(test)) =>
            {
                Err(Outcome::Passed)
            }
            None if results.breakage.is_some() => Err(Outcome::Unreached),
            None => Err(Outcome::Absent),
        }
    }

    /// A file that loads is reported only through its tests, whose keys start with its own.
    pub fn has_loaded_for(&self, test: &TestCase) -> bool {
        self.failure.is_load_error
            && self.case.as_ref().is_some_and(|file| test.key.starts_with(&file.key))
    }

    fn breakage_in<'l>(&self, entry: &'l Entry) -> Result<&'l str, Outcome> {
        let results = &entry.trial.results;
        let is_before_tests =
            matches!(self.stage, Some(Stage::Setup | Stage::Build | Stage::Service));
        match &results.breakage {
            // A few chosen tests may well steer clear of what broke the suite.
            _ if !entry.experiment.is_whole() => Err(Outcome::Unreached),
            Some(breakage) if Some(breakage.stage) == self.stage => Ok(&breakage.failure.message),
            // Getting as far as the tests shows that set-up and the build work.
            Some(_) if is_before_tests && !results.cases.is_empty() => Err(Outcome::Passed),
            Some(_) => Err(Outcome::Unreached),
            None => Err(Outcome::Passed),
        }
    }
}
