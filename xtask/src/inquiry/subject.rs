//! A failure under investigation, and what the ledger says of it. Every tally is counted here.

use super::likeness::is_alike;
use super::unexplained::Unexplained;
use crate::model::{
    Breakage, Entry, Evidence, Failure, Ledger, Location, OnBase, Rates, Stage, Status, Symptom,
    Tally, TestCase, Version,
};

pub struct Subject {
    pub test: String,
    pub kind: Kind,
    pub location: Option<Location>,
    pub failure: Failure,
    /// What comparing it with the base has found.
    pub is_same_on_base: bool,
    pub rates: Option<Rates>,
    /// The entry in which it first failed. Earlier ones broke off, and say nothing of it.
    pub seen_in: usize,
}

pub enum Kind {
    Test(TestCase),
    /// A test that passes on the base, and is missing or skipped with the change.
    Vanished(TestCase, Symptom),
    /// Of set-up, the build or the runner.
    Breakage(Stage),
    Rest(Unexplained),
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

/// The runs of one version.
#[derive(Clone, Copy, Default)]
pub struct Runs {
    pub alone: Tally,
    pub in_suite: Tally,
    /// Runs that were meant to have the test alone, and gave no result for it.
    pub missed_alone: u32,
}

impl Runs {
    /// Whether the test has always done one thing alone, and has done the other in its suite.
    pub fn disagree(self) -> bool {
        let Self { alone, in_suite, .. } = self;
        alone.passed > 0 && alone.failed == 0 && in_suite.failed > 0
            || alone.failed > 0 && alone.passed == 0 && in_suite.passed > 0
    }

    fn need_suite(self) -> bool {
        // Passing alone shows nothing of a test that has only ever failed in its suite.
        let is_spoilt = self.alone.passed > 0 && self.in_suite.passed == 0;
        let is_unselectable =
            self.missed_alone > 0 && self.alone.runs() == 0 && self.in_suite.runs() > 0;
        self.disagree() || is_spoilt || is_unselectable
    }
}

/// The run of the whole base that failures are compared with.
pub fn comparison(ledger: &Ledger) -> Option<usize> {
    let is_it =
        |entry: &Entry| entry.experiment.version == Version::Base && entry.experiment.is_watched;
    ledger.entries().iter().rposition(is_it)
}

impl Subject {
    pub fn new(test: String, kind: Kind, failure: Failure, seen_in: usize) -> Self {
        Self { test, kind, location: None, failure, is_same_on_base: false, rates: None, seen_in }
    }

    pub fn of_test(case: &TestCase, location: Option<Location>, seen_in: usize) -> Self {
        let kind = Kind::Test(TestCase { failure: None, ..case.clone() });
        let failure = case.failure.as_deref().cloned().unwrap_or_default();
        Self { location, ..Self::new(case.name.clone(), kind, failure, seen_in) }
    }

    pub fn of_breakage(breakage: Breakage, suite: &str, seen_in: usize) -> Self {
        let Breakage { stage, failure, location, test } = breakage;
        let test = test.unwrap_or_else(|| format!("{suite} ({})", stage.noun()));
        Self { location, ..Self::new(test, Kind::Breakage(stage), failure, seen_in) }
    }

    /// The test that ran and failed, if this is one.
    pub fn case(&self) -> Option<&TestCase> {
        if let Kind::Test(case) = &self.kind { Some(case) } else { None }
    }

    pub fn is_test(&self) -> bool {
        self.case().is_some()
    }

    pub fn stage(&self) -> Option<Stage> {
        if let Kind::Breakage(stage) = self.kind { Some(stage) } else { None }
    }

    pub fn symptom(&self) -> Symptom {
        match self.kind {
            Kind::Vanished(_, symptom) => symptom,
            Kind::Rest(_) => Symptom::Unexplained,
            _ if self.failure.is_hang() => Symptom::Hangs,
            _ => Symptom::Fails,
        }
    }

    pub fn is_flaky(&self, ledger: &Ledger) -> bool {
        self.passed_on_retry() || self.reruns(ledger).passed > 0
    }

    fn passed_on_retry(&self) -> bool {
        self.case().is_some_and(|case| case.status == Status::Flaky)
    }

    /// Whether a run of the test alone says nothing of how it does in its suite.
    pub fn needs_suite(&self, ledger: &Ledger) -> bool {
        self.runs(ledger, &Version::Change).need_suite()
            || self.runs(ledger, &Version::Base).need_suite()
    }

    /// What the trials alone show. Causes, culprits and intent also need the code.
    pub fn evidence(&self, ledger: &Ledger) -> Evidence {
        let Runs { alone, in_suite, .. } = self.runs(ledger, &Version::Change);
        let mut evidence = Evidence {
            stage: self.stage(),
            symptom: self.symptom(),
            reruns: self.reruns(ledger),
            passed_on_retry: self.passed_on_retry(),
            order_dependent: alone.passed > 0 && alone.failed == 0 && in_suite.passed == 0,
            rates: self.rates,
            ..Evidence::default()
        };
        let Some(first) = comparison(ledger) else { return evidence };
        let mut runs = self.tally(ledger, &Version::Base);
        // A failure of the base that is only a flake's excuses nothing, unless the rates agree.
        let is_as_often = self.is_same_on_base && self.rates == Some(Rates::NotHigher);
        evidence.base = if runs.passed > 0 && !(is_as_often && runs.failed > runs.passed) {
            runs.passed -= 1;
            OnBase::Passes
        } else if runs.failed > 0 {
            runs.failed -= 1;
            let outcome = || self.outcome(ledger, &ledger.entries()[first]);
            match self.is_same_on_base || !self.is_test() && outcome() == Outcome::FailedAlike {
                true => OnBase::FailsTheSameWay,
                false => OnBase::FailsDifferently,
            }
        } else {
            match self.outcome(ledger, &ledger.entries()[first]) {
                Outcome::Absent => OnBase::Absent,
                _ if self.stage().is_some() => OnBase::FailsDifferently,
                _ => OnBase::Unknown,
            }
        };
        evidence.base_reruns = runs;
        evidence
    }

    /// The runs of the change that repeat the first.
    pub fn reruns(&self, ledger: &Ledger) -> Tally {
        let mut tally = self.tally(ledger, &Version::Change);
        tally.failed = tally.failed.saturating_sub(1);
        tally
    }

    /// All the runs of the change or the base that count.
    pub fn tally(&self, ledger: &Ledger, version: &Version) -> Tally {
        let Runs { alone, in_suite, .. } = self.runs(ledger, version);
        if self.needs_suite(ledger) {
            return in_suite;
        }
        Tally { passed: alone.passed + in_suite.passed, failed: alone.failed + in_suite.failed }
    }

    pub fn runs(&self, ledger: &Ledger, version: &Version) -> Runs {
        let mut runs = Runs::default();
        for entry in self.entries_of(ledger, version) {
            let is_whole = entry.experiment.is_whole();
            let tally = if is_whole { &mut runs.in_suite } else { &mut runs.alone };
            match self.failure_in(entry) {
                Ok(_) => tally.failed += 1,
                Err(Outcome::Passed) => tally.passed += 1,
                Err(_) => runs.missed_alone += u32::from(entry.has_chosen(&self.test)),
            }
        }
        runs
    }

    pub fn passes_in(&self, entry: &Entry) -> bool {
        matches!(self.failure_in(entry), Err(Outcome::Passed))
    }

    /// By the message alone, which is enough to follow a failure and too little to excuse one.
    pub fn outcome(&self, ledger: &Ledger, entry: &Entry) -> Outcome {
        let failure = match self.failure_in(entry) {
            Ok(failure) => failure,
            Err(outcome) => return outcome,
        };
        // Reruns of the change teach which parts of the message vary by themselves.
        let reruns = self.entries_of(ledger, &Version::Change);
        let known = reruns.filter_map(|entry| self.failure_in(entry).ok());
        let mut known: Vec<&str> = known.map(|failure| &*failure.message).collect();
        known.push(&self.failure.message);
        known.dedup();
        if self.stage() == Some(Stage::Hang) || is_alike(&known, &failure.message) {
            Outcome::FailedAlike
        } else {
            Outcome::FailedOtherwise
        }
    }

    fn entries_of<'l>(
        &self,
        ledger: &'l Ledger,
        version: &'l Version,
    ) -> impl Iterator<Item = &'l Entry> {
        let first = match version {
            Version::Change => self.seen_in,
            _ => comparison(ledger).unwrap_or(0),
        };
        ledger.entries()[first..].iter().filter(move |entry| entry.is_plain_run_of(version))
    }

    /// The failure, or why there is none.
    pub fn failure_in<'l>(&'l self, entry: &'l Entry) -> Result<&'l Failure, Outcome> {
        match &self.kind {
            Kind::Test(_) => self.test_in(entry),
            // A few chosen tests may well steer clear of what went wrong in the suite.
            _ if !entry.experiment.is_whole() => Err(Outcome::Unreached),
            Kind::Breakage(stage) => breakage_in(*stage, entry),
            Kind::Vanished(..) => match self.test_in(entry) {
                Err(Outcome::Absent) if self.has_not_loaded_in(entry) => Err(Outcome::Unreached),
                Err(Outcome::Absent) => Ok(&self.failure),
                other => other,
            },
            Kind::Rest(rest) if rest.shows_in(&entry.trial.results) => Ok(&self.failure),
            Kind::Rest(_) if entry.trial.results.status.is_none() => Err(Outcome::Unreached),
            Kind::Rest(_) => Err(Outcome::Passed),
        }
    }

    /// A subset of the change may lack a test because its file does not load there.
    fn has_not_loaded_in(&self, entry: &Entry) -> bool {
        let Kind::Vanished(case, _) = &self.kind else { return false };
        entry.trial.results.cases.iter().any(|file| file.is_load_error_of(case))
    }

    fn test_in<'l>(&'l self, entry: &'l Entry) -> Result<&'l Failure, Outcome> {
        let results = &entry.trial.results;
        match entry.case(&self.test) {
            Some(found) => match found.status {
                Status::Passed => Err(Outcome::Passed),
                Status::Skipped => Err(Outcome::Absent),
                _ => Ok(found.failure.as_deref().unwrap_or(&self.failure)),
            },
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
            && self.case().is_some_and(|file| test.key.starts_with(&file.key))
    }
}

fn breakage_in(stage: Stage, entry: &Entry) -> Result<&Failure, Outcome> {
    let is_before_tests = matches!(stage, Stage::Setup | Stage::Build | Stage::Service);
    match &entry.trial.results.breakage {
        Some(breakage) if breakage.stage == stage => Ok(&breakage.failure),
        // Getting as far as the tests shows that set-up and the build work.
        Some(_) if is_before_tests && !entry.trial.results.cases.is_empty() => Err(Outcome::Passed),
        Some(_) => Err(Outcome::Unreached),
        None => Err(Outcome::Passed),
    }
}
