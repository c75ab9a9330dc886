//! An experiment is what to run, and a trial is what happened.

use super::{Incidents, Results, Shard, Stage, TestCase};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::time::Duration;

/// Indices into the change's hunks.
pub type Subset = BTreeSet<usize>;

/// A changed file that is divided more finely than into hunks. It takes the place of them all.
#[derive(Clone, Debug, PartialEq)]
pub struct Rewrite {
    pub path: String,
    pub text: String,
}

/// Some of one suite's tests, on one version of the tree, with the suite as that version has it.
#[derive(Clone, Debug)]
pub struct Experiment {
    pub version: Version,
    pub tests: Tests,
    /// Record the [`Signs`], which costs a little time.
    pub is_watched: bool,
    /// Missing programs to stand in for, to see which of them the tests start.
    pub decoys: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Version {
    Change,
    Base,
    /// The base with only these hunks of the change.
    Partial(Subset),
    /// The same, with the change's test code alone.
    Grafted(Subset, Vec<Rewrite>),
}

#[derive(Clone, Debug)]
pub enum Tests {
    All,
    Shard(Shard),
    /// In the order in which they first ran.
    Only(Vec<TestCase>),
}

#[derive(Clone, Debug, Default)]
pub struct Trial {
    pub results: Results,
    /// The start and the end of the output.
    pub log: String,
    pub elapsed: Duration,
    pub signs: Signs,
    pub started_decoys: Vec<String>,
}

/// What the boundary and the guest's kernel saw.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Signs {
    pub incidents: Incidents,
    /// Connections to an address with no route.
    pub unrouted: u64,
    pub refused: u64,
    pub accepted: u64,
    /// Connections that may have left the guest.
    pub outbound: u64,
    pub killed_for_memory: u64,
}

/// Something to look up in the guest, with no test run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Question {
    /// Has anything been denied, refused or stopped since the guest started?
    HasSeenTrouble,
    HasFullDisk,
    LacksProgram(String),
    LacksSocket(String),
}

impl Experiment {
    pub fn new(version: Version, tests: Tests) -> Self {
        Self { version, tests, is_watched: false, decoys: Vec::new() }
    }

    pub fn watched(self) -> Self {
        Self { is_watched: true, ..self }
    }

    /// Whether the tests run among the rest of their suite.
    pub fn is_whole(&self) -> bool {
        !matches!(self.tests, Tests::Only(_))
    }
}

impl Trial {
    /// Where the run broke, if it did.
    pub fn stage(&self) -> Option<Stage> {
        self.results.breakage.as_ref().map(|breakage| breakage.stage)
    }
}

impl Signs {
    pub fn since(&self, earlier: &Self) -> Self {
        Self {
            incidents: self.incidents.since(&earlier.incidents),
            unrouted: self.unrouted.saturating_sub(earlier.unrouted),
            refused: self.refused.saturating_sub(earlier.refused),
            accepted: self.accepted.saturating_sub(earlier.accepted),
            outbound: self.outbound.saturating_sub(earlier.outbound),
            killed_for_memory: self.killed_for_memory.saturating_sub(earlier.killed_for_memory),
        }
    }

    pub fn show_trouble(&self) -> bool {
        !self.incidents.denied.is_empty()
            || !self.incidents.limits.is_empty()
            || self.unrouted + self.refused + self.killed_for_memory > 0
    }
}
