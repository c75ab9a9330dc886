//! Follows a trial, to learn which tracked files it depends on.

use super::memory::Inputs;
use super::steps::Bench;
use super::uses;
use crate::change::Tree;
use crate::ecosystems::{Suite, Used};
use crate::model::Results;
use anyhow::Result;

pub struct Recording {
    without: Vec<String>,
    /// The test command goes unit by unit.
    is_divided: bool,
    /// Set at the end, if the guest could tell.
    pub inputs: Option<Inputs>,
}

impl Recording {
    pub fn without(units: &[String]) -> Self {
        Self { without: units.to_vec(), is_divided: false, inputs: None }
    }

    /// Call with the guest at a snapshot of `tree`.
    pub fn begin(&mut self, bench: &mut Bench, tree: &Tree) -> Result<()> {
        let list = uses::list(tree, &bench.guest_root());
        bench.workspace.date_back(&list)
    }

    /// The script for the tests, if it is not the runner's usual one.
    pub fn script(&mut self, suite: &Suite) -> Option<String> {
        let without: Vec<&str> = self.without.iter().map(String::as_str).collect();
        let script = suite.runner.units()?.script_without(&without);
        self.is_divided = true;
        Some(format!("{}\n{script}", uses::start(uses::TESTING)))
    }

    /// Returns the files that set-up read, and those that anything later did.
    pub fn end(
        &mut self,
        bench: &mut Bench,
        suite: &Suite,
        tree: &Tree,
        results: &Results,
    ) -> Result<[Used; 2]> {
        bench.workspace.guest.end_processes()?;
        let units = suite.runner.units().filter(|_| self.is_divided);
        let listing = units.map(|units| units.listing());
        let output = bench.probe_as(suite, &uses::end(&suite.built_from, listing.as_deref()))?;
        let Some(mut log) = uses::parse(&output, tree, &bench.guest_root()) else {
            return Ok(Default::default());
        };
        log.seen.is_whole = self.without.is_empty();
        if let [first, _, ..] = &mut log.seen.spans[..]
            && units.is_some_and(|units| units.looks_at_git())
        {
            first.read.remove(uses::HISTORY);
        }
        let unlisted = units.map(|units| units.unlisted(&log.seen)).unwrap_or_default();
        let besides = bench.workspace.learn(&bench.suite.state, &log, unlisted);
        // Content may arrive with no change to the tree.
        let is_complete = bench.workspace.missing_paths().is_empty();
        // A service may read a file once, and serve it to every unit.
        let units = units.filter(|_| suite.services.is_empty());
        self.inputs = besides
            .filter(|_| is_complete && results.breakage.is_none())
            .map(|besides| Inputs::of(&log, besides, tree, units, &results.cases));
        self.inputs.iter_mut().for_each(|it| it.has_gaps = bench.workspace.hides_copies);
        Ok([log.set_up, log.read])
    }
}
