//! Runs the tests that the change adds without it, once all else in a guest is done.
//!
//! So its trees have no say in a verdict, nor in what is remembered, and it spends its own time.

use super::request::TestCheck;
use crate::change::Change;
use crate::ecosystems::Suite;
use crate::inquiry::{self, Sitting};
use crate::lab::memory::Record;
use crate::lab::{Finder, Site, Station, Times};
use crate::model::Report;
use std::collections::HashSet;
use std::time::Duration;

/// A suite that has had its inquiry.
pub struct Due<'s> {
    pub suite: &'s Suite,
    pub sitting: Sitting,
    pub base: Option<(Record, Times)>,
}

pub struct Checker {
    wish: TestCheck,
    budget: Duration,
    has_noted: bool,
}

impl Checker {
    pub fn new(wish: TestCheck, budget: Duration) -> Self {
        Self { wish, budget, has_noted: false }
    }

    pub fn is_on(&self, change: &Change) -> bool {
        self.wish != TestCheck::Off && change.compared_base().is_some()
    }

    pub fn check(&mut self, site: &mut Site, finder: &Finder, due: Due, report: &mut Report) {
        let Due { suite, mut sitting, base } = due;
        sitting.brief.budget = self.budget;
        // It lacks the tests that this suite only repeats.
        let own = report.cases.iter().filter(|(name, _)| *name == suite.name);
        let own: HashSet<&str> = own.flat_map(|(_, cases)| cases).map(|it| &*it.name).collect();
        let (change, base) = (site.sandbox.change, base.as_ref().map(|(it, times)| (it, times)));
        let mut station = Station::new(site, suite, finder).knowing(base);
        let checked =
            inquiry::check_new_tests(&mut station, change, &sitting, &|it| own.contains(it));
        self.budget = self.budget.saturating_sub(checked.spent);
        self.has_noted |= !checked.notes.is_empty();
        report.new_tests.extend(checked.tests);
        report.notes.extend(checked.notes);
    }

    /// Tells whoever asked why there is no answer.
    pub fn conclude(self, change: &Change, report: &mut Report) {
        if self.wish != TestCheck::Asked || self.has_noted || !report.new_tests.is_empty() {
            return;
        }
        let why = if change.compared_base().is_none() {
            "there is no base to compare with"
        } else if !report.problems.is_empty() || !report.classifications.is_empty() {
            "none passed with the change"
        } else if report.shard.is_some() {
            "the change adds none to this shard"
        } else {
            "the change adds none"
        };
        report.notes.push(format!("No new test was checked: {why}."));
    }
}
