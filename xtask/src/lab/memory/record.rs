//! A remembered trial of one tree.
//!
//! Only a tree's own code, and trusted code, may have a say in its record. The caller sees to that.

use super::conditions::Conditions;
use super::inputs::{Inputs, place_of};
use super::notes;
use crate::change::Tree;
use crate::config::cache;
use crate::ecosystems::{Selection, Suite};
use crate::lab::watch::Watch;
use crate::model::{Failure, Results, Signs, TestCase, Tests, Trial};
use crate::text::digest;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::time::Duration;

/// A new format gets a new name.
const KIND: &str = "trials-v1";

/// Everything that decides how a trial goes.
#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    tree: String,
    /// All the rest.
    setting: String,
}

impl Key {
    /// `suite` is as `tree` has it.
    pub fn of(conditions: &Conditions, tree: &Tree, suite: &Suite, tests: &Tests) -> Self {
        let Suite { dir, prelude, build, services, runner, built_from, .. } = suite;
        let setup: Vec<&str> = suite.setup.iter().map(|step| &*step.script).collect();
        let selection =
            if let Tests::Shard(it) = tests { Selection::Shard(*it) } else { Selection::All };
        let mut parts = [&conditions.0, dir, prelude, built_from].map(String::as_str).to_vec();
        parts.extend(runner.files().iter().map(|(_, content)| *content).chain(setup));
        let rest = format!("{:?}", (build, services, runner.script(selection), runner.reports()));
        Self { tree: tree.content_id(), setting: digest(parts.join("\0") + &rest) }
    }

    pub fn differs_only_in_tree_from(&self, other: &Self) -> bool {
        self.setting == other.setting
    }

    pub fn recall(&self) -> Option<Record> {
        notes::recall(KIND, &self.name())
    }

    pub fn forget(&self) {
        cache::forget(KIND, &self.name());
    }

    fn name(&self) -> String {
        format!("{} {}", self.tree, self.setting)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Record {
    pub results: Results,
    /// Of the failed tests, in their order. Only a trusted tree's are kept, or their like.
    failures: Vec<Option<Box<Failure>>>,
    pub signs: Signs,
    /// What the whole trial takes, its test command, and the longest wait in that for progress.
    pub elapsed: Duration,
    pub testing: Duration,
    pub longest_wait: Duration,
    /// `None` where we could not tell.
    pub inputs: Option<Inputs>,
    /// The trial ran in a sandbox, and used nothing outside it.
    pub is_repeatable: bool,
    /// It is of a trusted base, as such.
    pub was_base: bool,
    /// What it left unread of the change that it was a trial of.
    pub watch: Option<Watch>,
}

impl Record {
    /// A run that may have left tests out makes none.
    pub fn of(trial: &Trial) -> Option<Self> {
        let Trial { results, signs, elapsed, .. } = trial;
        (results.breakage.is_none() && !results.may_have_stopped).then(|| {
            let mut results = results.clone();
            let failed = results.cases.iter_mut().filter(|case| case.status.has_failed());
            let failures = failed.map(|case| case.failure.take()).collect();
            Self { results, failures, signs: signs.clone(), elapsed: *elapsed, ..Self::default() }
        })
    }

    /// None if the suite is one unit.
    pub fn units(&self) -> Vec<String> {
        self.inputs.iter().flat_map(|inputs| inputs.units.keys().cloned()).collect()
    }

    /// What failing tests printed is kept only `with_output`, and only if it holds no secret.
    pub fn remember(&self, key: &Key, with_output: bool) {
        let is_stored = (with_output || self.failures.is_empty() && self.results.rest.is_empty())
            && notes::remember(KIND, &key.name(), self);
        if !is_stored {
            let results = Results { rest: Vec::new(), ..self.results.clone() };
            let bare = Self { results, failures: Vec::new(), ..self.clone() };
            notes::remember(KIND, &key.name(), &bare);
        }
    }

    /// Adds the units that were left out, with their `cases`, as `earlier` has them.
    pub fn carry_over(&mut self, earlier: &Self, units: &[String], cases: &[TestCase]) {
        self.results.cases.extend_from_slice(cases);
        self.elapsed = self.elapsed.max(earlier.elapsed);
        self.testing = self.testing.max(earlier.testing);
        self.longest_wait = self.longest_wait.max(earlier.longest_wait);
        if let (Some(inputs), Some(earlier)) = (&mut self.inputs, &earlier.inputs) {
            inputs.carry_over(earlier, units);
        }
    }

    /// Tells `watch` what this trial of `tree` used.
    pub fn tell(&self, watch: &mut Watch, tree: &Tree) {
        match (&self.watch, &self.inputs) {
            (Some(earlier), _) => watch.recall(earlier),
            (None, Some(inputs)) => {
                let (places, paths) =
                    (BTreeSet::from_iter(inputs.all()), Vec::from_iter(tree.raw_paths()));
                let is_used = |path: &str| {
                    place_of(&paths, path.as_bytes()).is_some_and(|it| places.contains(&it))
                };
                watch.unread.retain(|path| !is_used(path));
            }
            (None, None) => watch.is_blind = true,
        }
    }

    pub fn is_green(&self) -> bool {
        !self.results.cases.iter().any(|case| case.status.has_failed())
    }

    /// Whether a run that makes the warm cache would learn no more.
    pub fn is_whole(&self) -> bool {
        let has_gaps = self.inputs.as_ref().is_some_and(|inputs| inputs.has_gaps);
        (self.is_green() || !self.failures.is_empty()) && !has_gaps
    }

    pub fn trial(&self) -> Trial {
        let mut results = self.results.clone();
        let failed = results.cases.iter_mut().filter(|case| case.status.has_failed());
        failed.zip(&self.failures).for_each(|(case, failure)| case.failure = failure.clone());
        Trial { results, signs: self.signs.clone(), elapsed: self.elapsed, ..Trial::default() }
    }
}
