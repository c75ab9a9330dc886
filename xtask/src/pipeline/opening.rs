//! What is known of a suite before its run on the change, and so how much of it has to run.

use super::coverage::never_reached_the_tests;
use crate::change::{Change, Side};
use crate::ecosystems::Suite;
use crate::lab::memory::{Conditions, History, Key, Record, Spared, spare};
use crate::lab::{Counterpart, Finder, Recorded};
use crate::model::{Tests, Trial};
use std::cell::OnceCell;
use std::time::Duration;

/// What it costs to see whether one file is read, in a guest over the warm cache, times ten.
const WORTH_RECORDING_PER_FILE: Duration = Duration::from_millis(2);
const ALWAYS_RECORDED_FILES: usize = 2000;

/// How far this run may rely on earlier ones.
pub struct Reliance<'a> {
    pub change: &'a Change,
    pub recalls: bool,
    pub leaves_out: bool,
    is_trusted: OnceCell<bool>,
}

impl<'a> Reliance<'a> {
    pub fn new(change: &'a Change, recalls: bool, leaves_out: bool) -> Self {
        Self { change, recalls, leaves_out, is_trusted: OnceCell::new() }
    }

    /// With no base, what is tested stands on its own.
    pub fn base(&self) -> &'a Side {
        self.change.base.as_ref().unwrap_or(&self.change.head)
    }

    pub fn trusts_base(&self) -> bool {
        *self.is_trusted.get_or_init(|| self.change.trusts(&self.base().commit))
    }
}

pub struct Opening<'s> {
    pub suite: &'s Suite,
    pub tests: Tests,
    pub is_lost: bool,
    pub key: Key,
    /// `None` if the base lacks the suite.
    pub base: Option<OnBase>,
    pub history: History,
    /// An earlier pass of the very same tree.
    pub pass: Option<Record>,
    spared: OnceCell<Spared>,
}

pub struct OnBase {
    pub suite: Suite,
    pub key: Key,
    pub record: Option<Record>,
    /// If it has run just now.
    pub trial: Option<Trial>,
}

impl<'s> Opening<'s> {
    pub fn recall(
        suite: &'s Suite,
        tests: Tests,
        is_lost: bool,
        (finder, conditions, reliance): (&Finder, &Conditions, &Reliance),
    ) -> Self {
        let change = reliance.change;
        let own = match change.compared_base() {
            None => Some(suite.clone()),
            Some(base) => match finder.counterpart(change, suite, &base.tree) {
                Counterpart::Own(own) => Some(*own),
                _ => None,
            },
        };
        let recall = |key: &Key| reliance.recalls.then(|| key.recall()).flatten();
        let base = own.map(|suite| {
            let key = Key::of(conditions, &reliance.base().tree, &suite, &tests);
            // A record from its time as a change may lack output or reads. One more run mends that.
            let is_enough = |it: &Record| it.is_whole() || it.was_base || !reliance.trusts_base();
            let record = recall(&key).filter(is_enough);
            OnBase { suite, key, record, trial: None }
        });
        let key = Key::of(conditions, &change.head.tree, suite, &tests);
        let pass = (reliance.leaves_out && !is_lost).then(|| recall(&key)).flatten();
        let pass = pass.filter(Record::passes_again);
        let history = History::of(&change.repo, &suite.name);
        Self { suite, tests, is_lost, key, base, history, pass, spared: OnceCell::new() }
    }

    pub fn base_record(&self) -> Option<&Record> {
        self.base.as_ref()?.record.as_ref()
    }

    /// Whether the base has the suite, and nothing is known of how it does there.
    pub fn lacks_base(&self) -> bool {
        self.base.as_ref().is_some_and(|base| base.record.is_none() && base.trial.is_none())
    }

    pub fn is_unbuilt_on_base(&self) -> bool {
        let trial = self.base.as_ref().and_then(|base| base.trial.as_ref());
        trial.is_some_and(|trial| never_reached_the_tests(trial, true))
    }

    /// `first` must come from a guest that has run no other tree's untrusted code.
    pub fn learn_of_base(&mut self, first: Recorded, reliance: &Reliance) {
        let Some(base) = &mut self.base else { return };
        base.record = first.record;
        if let Some(record) = &mut base.record {
            record.was_base = reliance.trusts_base();
            record.remember(&base.key, record.was_base);
            self.history.add_times(record);
            self.history.remember(&reliance.change.repo, &self.suite.name);
        }
        (base.trial, self.spared) = (Some(first.trial), OnceCell::new());
    }

    pub fn spared(&self, reliance: &Reliance) -> &Spared {
        self.spared.get_or_init(|| match (&self.base, reliance.change.compared_base()) {
            (Some(OnBase { key, record: Some(record), .. }), Some(base))
                if reliance.leaves_out
                    && !self.is_lost
                    && key.differs_only_in_tree_from(&self.key) =>
            {
                spare(record, self.suite, &base.tree, &reliance.change.head.tree)
            }
            _ => Spared::Nothing,
        })
    }

    pub fn needs_guest(&self, reliance: &Reliance) -> bool {
        let needs_base = self.lacks_base() && reliance.change.compared_base().is_some();
        needs_base || self.pass.is_none() && *self.spared(reliance) != Spared::Everything
    }

    /// A quick suite in a large tree would lose more to the record than it could gain.
    pub fn is_worth_recording(&self, change: &Change) -> bool {
        let files = change.head.tree.raw_paths().count();
        let is_slow = |base: &Record| base.testing > WORTH_RECORDING_PER_FILE * files as u32;
        files <= ALWAYS_RECORDED_FILES || self.base_record().is_none_or(is_slow)
    }
}
