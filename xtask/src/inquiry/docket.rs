//! One suite's inquiry as it goes: its subjects, its ledger and its time. Every experiment passes
//! through here, so that none is run without being recorded.

use super::subject::Subject;
use crate::lab::Lab;
use crate::model::{
    Experiment, Ledger, Question, Sources, Stage, Status, TestCase, Tests, Trial, Version, event,
};
use crate::text::count;
use anyhow::Result;
use std::collections::HashSet;
use std::time::Duration;

/// With more failures than this, naming each costs more than running the suite.
const MAX_SELECTED: usize = 200;
/// Added to a multiple of the first run's time, so that one hanging trial cannot use up the budget.
const TRIAL_SLACK: Duration = Duration::from_secs(60);

/// What an inquiry is told.
pub struct Brief {
    pub suite: String,
    pub runner: String,
    /// Whether the runner can run chosen tests alone.
    pub can_select: bool,
    pub reruns: u32,
    /// For all trials after the first.
    pub budget: Duration,
    /// Submodules and LFS files whose content the guest lacks.
    pub missing_paths: Vec<String>,
}

pub struct Docket<'a> {
    pub lab: &'a mut dyn Lab,
    pub sources: &'a dyn Sources,
    pub brief: &'a Brief,
    pub ledger: Ledger,
    /// It only grows, so an index names a subject for good.
    pub subjects: Vec<Subject>,
    /// The entry that the report's counts are of: the first, or a rerun that got past its breakage.
    pub standing: usize,
    /// How long the suite takes.
    pub pace: Duration,
    pub trial_limit: Duration,
}

impl<'a> Docket<'a> {
    pub fn open(
        lab: &'a mut dyn Lab,
        sources: &'a dyn Sources,
        brief: &'a Brief,
        ledger: Ledger,
    ) -> Self {
        let pace = ledger.entries()[0].trial.elapsed;
        let (subjects, trial_limit) = (Vec::new(), 3 * pace + TRIAL_SLACK);
        let mut docket =
            Self { lab, sources, brief, ledger, subjects, standing: 0, pace, trial_limit };
        docket.enlist();
        docket
    }

    /// Makes a subject of each failure in the standing entry that is not one already.
    fn enlist(&mut self) {
        let results = &self.ledger.entries()[self.standing].trial.results;
        let tests = self.subjects.iter().filter(|subject| subject.is_test());
        let known: HashSet<String> = tests.map(|subject| subject.test.clone()).collect();
        let failed = results.cases.iter().filter(|case| {
            matches!(case.status, Status::Failed | Status::Flaky) && !known.contains(&case.name)
        });
        for (index, case) in failed.enumerate() {
            let found = if index < MAX_SELECTED { self.lab.locate(case) } else { None };
            let location = found.or_else(|| case.location.clone());
            self.subjects.push(Subject::of_test(case, location, self.standing));
        }
        if let Some(breakage) = results.breakage.clone() {
            self.subjects.push(Subject::of_breakage(breakage, &self.brief.suite, self.standing));
        }
    }

    /// Whether this is set-up, a build or the like that failed once and then worked. That is a
    /// note, and no test's failure.
    pub fn was_a_hiccup(&self, index: usize) -> bool {
        let subject = &self.subjects[index];
        let first = &self.ledger.entries()[0].trial.results.breakage;
        let is_nameless = first.as_ref().is_some_and(|breakage| {
            Some(breakage.stage) == subject.stage && breakage.test.is_none()
        });
        is_nameless && subject.stage != Some(Stage::Crash) && subject.is_flaky(&self.ledger)
    }

    pub fn indices(&self, wanted: impl Fn(&Subject) -> bool) -> Vec<usize> {
        (0..self.subjects.len()).filter(|&index| wanted(&self.subjects[index])).collect()
    }

    pub fn time_left(&self) -> Duration {
        self.brief.budget.saturating_sub(self.ledger.spent())
    }

    pub fn has_time(&self) -> bool {
        !self.time_left().is_zero()
    }

    /// The tests of the first run.
    pub fn whole(&self) -> Tests {
        self.ledger.entries()[0].experiment.tests.clone()
    }

    /// Just these subjects' tests, if they can be run alone and fail that way too.
    pub fn only(&self, chosen: &[usize]) -> Option<Tests> {
        if !self.brief.can_select || chosen.len() > MAX_SELECTED {
            return None;
        }
        let subjects = || chosen.iter().map(|&index| &self.subjects[index]);
        if subjects().any(|subject| subject.reruns(&self.ledger).is_order_dependent()) {
            return None;
        }
        subjects().map(|subject| subject.case.clone()).collect::<Option<_>>().map(Tests::Only)
    }

    /// The least that shows these subjects' failures.
    pub fn experiment(&self, version: Version, chosen: &[usize]) -> Experiment {
        Experiment::new(version, self.only(chosen).unwrap_or_else(|| self.whole()))
    }

    /// Returns the new entry's index, or `None` once time is up.
    pub fn run(&mut self, experiment: Experiment) -> Result<Option<usize>> {
        self.run_within(experiment, self.trial_limit)
    }

    pub fn run_within(&mut self, experiment: Experiment, limit: Duration) -> Result<Option<usize>> {
        if !self.has_time() {
            return Ok(None);
        }
        let mut trial = self.lab.run(&experiment, limit.min(self.time_left()))?;
        let breakage = self.subjects.iter().rposition(|subject| !subject.is_test());
        let is_broken = self.ledger.entries()[self.standing].trial.stage().is_some();
        let is_rerun = experiment.version == Version::Change && experiment.decoys.is_empty();
        let may_stand = is_broken && is_rerun && experiment.is_whole();
        if !may_stand {
            self.drop_bystanders(&mut trial);
        }
        let index = self.ledger.append(experiment, trial);
        // Tests that the broken run never reached may fail, and have to be answered for.
        if may_stand
            && breakage.is_some_and(|at| self.subjects[at].passes_in(&self.ledger.entries()[index]))
        {
            self.standing = index;
            self.enlist();
        }
        Ok(Some(index))
    }

    /// Dozens of trials of a large suite would fill the memory with tests that nobody asks about.
    /// A broken run keeps all its trials whole, since a later one may add subjects.
    fn drop_bystanders(&self, trial: &mut Trial) {
        for failure in trial.results.cases.iter_mut().filter_map(|case| case.failure.as_mut()) {
            failure.output = String::new();
        }
        if self.subjects.iter().any(|subject| !subject.is_test()) {
            return;
        }
        let names: HashSet<&str> = self.subjects.iter().map(|it| it.test.as_str()).collect();
        let files: Vec<&Subject> =
            self.subjects.iter().filter(|subject| subject.failure.is_load_error).collect();
        let matters = |case: &TestCase| {
            names.contains(case.name.as_str()) || files.iter().any(|file| file.has_loaded_for(case))
        };
        trial.results.cases.retain(matters);
        trial.results.cases.shrink_to_fit();
    }

    pub fn ask(&mut self, question: Question) -> Result<bool> {
        if let Some(answer) = self.ledger.answer(&question) {
            return Ok(answer);
        }
        let answer = self.lab.inspect(&question)?;
        self.ledger.record_answer(question, answer);
        Ok(answer)
    }

    pub fn announce(&self, doing: &str) {
        event::status(&format!("{}: {doing}", self.brief.suite));
    }

    pub fn announce_for(&self, doing: &str, number: usize, noun: &str) {
        self.announce(&format!("{doing} {}", count(number, noun)));
    }
}
