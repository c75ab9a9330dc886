//! The record of one suite's trials. It only grows, and a report's evidence is counted from it.

use super::{Experiment, Question, TestCase, Tests, Trial, Version};
use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

pub struct Ledger {
    /// Never empty: the first is the run of the change that began the inquiry.
    entries: Vec<Entry>,
    answers: BTreeMap<Question, bool>,
}

pub struct Entry {
    pub experiment: Experiment,
    pub trial: Trial,
    /// Made on first use, which a green run never comes to.
    by_name: OnceCell<HashMap<String, usize>>,
}

impl Ledger {
    pub fn begin(experiment: Experiment, trial: Trial) -> Self {
        let mut ledger = Self { entries: Vec::new(), answers: BTreeMap::new() };
        ledger.append(experiment, trial);
        ledger
    }

    /// Returns the entry's index.
    pub fn append(&mut self, experiment: Experiment, trial: Trial) -> usize {
        self.entries.push(Entry { experiment, trial, by_name: OnceCell::new() });
        self.entries.len() - 1
    }

    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    pub fn into_trial(mut self, index: usize) -> Trial {
        self.entries.swap_remove(index).trial
    }

    /// The time that the trials after the first have taken. It is the inquiry's only clock.
    pub fn spent(&self) -> Duration {
        self.entries[1..].iter().map(|entry| entry.trial.elapsed).sum()
    }

    pub fn answer(&self, question: &Question) -> Option<bool> {
        self.answers.get(question).copied()
    }

    pub fn record_answer(&mut self, question: Question, answer: bool) {
        self.answers.insert(question, answer);
    }
}

impl Entry {
    /// A decoy changes what the code does, so a run with one repeats nothing.
    pub fn is_plain_run_of(&self, version: &Version) -> bool {
        self.experiment.version == *version && self.experiment.decoys.is_empty()
    }

    pub fn has_chosen(&self, name: &str) -> bool {
        matches!(&self.experiment.tests, Tests::Only(cases) if cases.iter().any(|it| it.name == name))
    }

    pub fn case(&self, name: &str) -> Option<&TestCase> {
        let cases = &self.trial.results.cases;
        let index = || cases.iter().map(|case| case.name.clone()).zip(0..).collect();
        Some(&cases[*self.by_name.get_or_init(index).get(name)?])
    }
}
