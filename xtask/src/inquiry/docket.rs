//! One suite's inquiry as it goes: its subjects, its ledger and its time. Every experiment passes
//! through here, so that none is run without being recorded.

use super::brief::{Brief, Prior};
use super::diff::Diff;
use super::identity::align;
use super::subject::{Kind, Subject};
use crate::lab::Lab;
use crate::model::event::{self, Event};
use crate::model::{
    Experiment, Ledger, Question, Results, Sources, Stage, TestCase, Tests, Trial, Version,
};
use crate::text::count;
use anyhow::Result;
use std::collections::{HashMap, HashSet};
use std::mem::discriminant;
use std::time::Duration;

/// With more failures than this, naming each costs more than running the suite.
const MAX_SELECTED: usize = 200;
/// Added to a multiple of the first run's time, so that one hanging trial cannot use up the budget.
const TRIAL_SLACK: Duration = Duration::from_secs(60);

pub struct Docket<'a> {
    pub lab: &'a mut dyn Lab,
    pub sources: &'a dyn Sources,
    pub diff: &'a Diff<'a>,
    pub brief: &'a Brief,
    pub prior: Prior,
    /// The comparison is a remembered trial, which fresh runs have yet to bear out.
    pub relies_on_memory: bool,
    pub ledger: Ledger,
    /// It only grows, so an index names a subject for good.
    pub subjects: Vec<Subject>,
    /// The entry that the report's counts are of: the first, or a rerun that got further.
    pub standing: usize,
    /// The tests that the base has under another name, by their names with the change.
    pub twins: HashMap<String, TestCase>,
    /// How long the suite takes.
    pub pace: Duration,
    pub trial_limit: Duration,
}

impl<'a> Docket<'a> {
    pub fn open(
        lab: &'a mut dyn Lab,
        diff: &'a Diff<'a>,
        brief: &'a Brief,
        prior: Prior,
        ledger: Ledger,
    ) -> Self {
        let pace = ledger.entries()[0].trial.elapsed.max(brief.pace);
        let mut docket = Self {
            lab,
            sources: diff.sources,
            diff,
            brief,
            prior,
            relies_on_memory: false,
            ledger,
            subjects: Vec::new(),
            standing: 0,
            twins: HashMap::new(),
            pace,
            trial_limit: 3 * pace + TRIAL_SLACK,
        };
        docket.enlist();
        docket
    }

    pub fn standing_results(&self) -> &Results {
        &self.ledger.entries()[self.standing].trial.results
    }

    /// Makes a subject of each failure in the standing entry that is not one already.
    fn enlist(&mut self) {
        let results = &self.ledger.entries()[self.standing].trial.results;
        let tests = self.subjects.iter().filter(|subject| subject.stage().is_none());
        let known: HashSet<String> = tests.map(|subject| subject.test.clone()).collect();
        let failed = results
            .cases
            .iter()
            .filter(|case| case.status.has_failed() && !known.contains(&case.name));
        for (index, case) in failed.enumerate() {
            let found = (index < MAX_SELECTED).then(|| self.lab.locate(case, &Version::Change));
            let location = found.flatten().or_else(|| case.location.clone());
            self.subjects.push(Subject::of_test(case, location, self.standing));
        }
        if let Some(breakage) = results.breakage.clone() {
            self.subjects.push(Subject::of_breakage(breakage, &self.brief.suite, self.standing));
        }
    }

    /// Whether this is set-up, a build or the like that failed once and then worked. That is a
    /// note, and no test's failure.
    pub fn was_a_hiccup(&self, subject: &Subject) -> bool {
        let first = &self.ledger.entries()[0].trial.results.breakage;
        let is_nameless = first.as_ref().is_some_and(|breakage| {
            Some(breakage.stage) == subject.stage() && breakage.test.is_none()
        });
        is_nameless && subject.stage() != Some(Stage::Crash) && subject.is_flaky(&self.ledger)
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

    /// Just these subjects' tests, under their names on both sides, if the runner can choose them.
    pub fn alone(&self, chosen: &[usize]) -> Option<Tests> {
        if !self.brief.can_select || chosen.len() > MAX_SELECTED {
            return None;
        }
        let cases = chosen.iter().map(|&index| self.subjects[index].case().cloned());
        let mut cases: Vec<TestCase> = cases.collect::<Option<_>>()?;
        let twins: Vec<_> =
            cases.iter().filter_map(|it| self.twins.get(&it.name).cloned()).collect();
        cases.extend(twins);
        Some(Tests::Only(cases))
    }

    /// The least that shows these subjects' failures.
    pub fn experiment(&self, version: Version, chosen: &[usize]) -> Experiment {
        let needs_suite = chosen.iter().any(|&at| self.subjects[at].needs_suite(&self.ledger));
        let alone = self.alone(chosen).filter(|_| !needs_suite);
        Experiment::new(version, alone.unwrap_or_else(|| self.whole()))
    }

    /// Returns the new entry's index, or `None` once time is up.
    pub fn run(&mut self, experiment: Experiment) -> Result<Option<usize>> {
        self.run_within(experiment, self.trial_limit)
    }

    pub fn run_within(&mut self, experiment: Experiment, limit: Duration) -> Result<Option<usize>> {
        if !self.has_time() {
            return Ok(None);
        }
        event::emit(Event::Purpose(&self.purpose_of(&experiment)));
        let trial = self.lab.run(&experiment, limit.min(self.time_left()));
        event::emit(Event::Purpose(""));
        Ok(Some(self.record(experiment, trial?)))
    }

    fn purpose_of(&self, experiment: &Experiment) -> String {
        let kind = discriminant(&experiment.version);
        let later = self.ledger.entries().iter().skip(1);
        let number = 1 + later.filter(|it| discriminant(&it.experiment.version) == kind).count();
        match experiment.version {
            _ if !experiment.decoys.is_empty() => {
                "seeing which missing programs are started".into()
            }
            Version::Change => format!("rerun {number}"),
            Version::Base => format!("comparing with the base, run {number}"),
            Version::Partial(_) => format!("looking for the culprit, step {number}"),
            Version::Grafted(..) => format!("checking the new tests, run {number}"),
        }
    }

    /// Returns the new entry's index.
    pub fn record(&mut self, experiment: Experiment, mut trial: Trial) -> usize {
        let is_comparison = experiment.version == Version::Base && experiment.is_watched;
        let renamed = self.align(&mut trial.results, &experiment);
        if is_comparison {
            self.twins = renamed;
        }
        let stands = self.gets_further(&experiment, &trial.results);
        let is_other_selection = discriminant(&experiment.tests) != discriminant(&self.whole());
        let has_all_shards = experiment.is_whole() && is_other_selection;
        if !(stands || is_comparison || has_all_shards) {
            self.drop_bystanders(&mut trial.results);
        }
        let index = self.ledger.append(experiment, trial);
        if stands {
            self.standing = index;
            self.enlist();
        }
        index
    }

    /// Gives each test the name that it has in the standing entry. Returns what they were before.
    pub fn align(&self, results: &mut Results, of: &Experiment) -> HashMap<String, TestCase> {
        let standing = self.standing_results();
        if let ([known], [case]) = (&standing.cases[..], &mut results.cases[..])
            && standing.is_nameless
            && results.is_nameless
        {
            case.name = known.name.clone();
        }
        let is_absent =
            |case: &&TestCase| self.ledger.entries()[self.standing].case(&case.name).is_none();
        let vanished = self.subjects.iter().filter_map(|subject| match &subject.kind {
            Kind::Vanished(case, _) => Some(case),
            _ => None,
        });
        let known: Vec<&TestCase> =
            standing.cases.iter().chain(vanished.filter(is_absent)).collect();
        let is_expected = |case: &TestCase| match &of.tests {
            Tests::Only(chosen) => chosen.iter().any(|it| it.name == case.name),
            _ => true,
        };
        let diff = (of.version != Version::Change).then_some(self.diff);
        align(&mut results.cases, &known, is_expected, diff)
    }

    /// Whether this rerun reaches tests that the standing one did not, which have to be answered for.
    fn gets_further(&self, experiment: &Experiment, results: &Results) -> bool {
        let is_rerun = experiment.version == Version::Change
            && experiment.decoys.is_empty()
            && discriminant(&experiment.tests) == discriminant(&self.whole());
        let standing = self.standing_results();
        is_rerun
            && match (&standing.breakage, &results.breakage) {
                (Some(_), None) => true,
                (Some(before), Some(now)) => {
                    let is_early =
                        matches!(before.stage, Stage::Setup | Stage::Build | Stage::Service);
                    is_early && now.stage != before.stage && !results.cases.is_empty()
                }
                (None, Some(_)) => false,
                (None, None) => {
                    standing.failed > 0
                        && (results.cases.len() > standing.cases.len()
                            || standing.is_nameless && !results.is_nameless
                            || standing.has_hang() && !results.may_have_stopped)
                }
            }
    }

    /// Dozens of trials of a large suite would fill the memory with tests that nobody asks about.
    fn drop_bystanders(&self, results: &mut Results) {
        let names: HashSet<&str> = self.subjects.iter().map(|it| it.test.as_str()).collect();
        let files: Vec<&Subject> =
            self.subjects.iter().filter(|subject| subject.failure.is_load_error).collect();
        // One stays in any case, to show that the run got as far as its tests.
        let mut is_first = true;
        results.cases.retain(|case| {
            std::mem::take(&mut is_first)
                || names.contains(case.name.as_str())
                || case.failure.as_ref().is_some_and(|failure| failure.is_load_error)
                || files.iter().any(|file| file.has_loaded_for(case))
        });
        results.cases.shrink_to_fit();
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
        event::aside(&format!("{}: {doing}", self.brief.suite));
    }

    pub fn announce_for(&self, doing: &str, number: usize, noun: &str) {
        self.announce(&format!("{doing} {}", count(number, noun)));
    }
}
