//! What the experiments showed, as plain data.

use super::{Failure, Location, Outputs, Stage, TestCase};
use serde::{Deserialize, Serialize};

/// Everything known about one failure. It is part of the JSON report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    /// Set when the failure is not one test's.
    pub stage: Option<Stage>,
    pub symptom: Symptom,
    /// More runs of the same code.
    pub reruns: Tally,
    /// The runner's own retry passed.
    pub passed_on_retry: bool,
    /// An earlier run on this machine found the test flaky.
    pub has_flaked_before: bool,
    /// It passes alone and fails in the suite.
    pub order_dependent: bool,
    pub base: OnBase,
    /// The runs of the base other than the one that `base` tells of.
    pub base_reruns: Tally,
    /// Set for a test that fails only sometimes, on either side.
    pub rates: Option<Rates>,
    /// The change adds this test or edits its body.
    pub test_edited: bool,
    pub outside_cause: Option<OutsideCause>,
    /// The smallest set of hunks found that brings the failure about, the likeliest first.
    pub culprit_hunks: Vec<CulpritHunk>,
    /// The search ended because it was done, not because time ran out.
    pub culprit_is_minimal: bool,
    /// The culprit is several causes, each of which is enough.
    pub culprit_has_several_causes: bool,
    /// Where the change describes the culprit's new behaviour.
    pub intent: Vec<String>,
    /// The change raises the project to this version, which allows incompatible behaviour.
    pub breaking_release: Option<String>,
    /// Why the new behaviour cannot have been meant.
    pub slip: Option<Slip>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Symptom {
    #[default]
    Fails,
    /// It was stopped at its time limit.
    Hangs,
    Missing,
    Skipped,
    /// A bad exit status or an error that no named test accounts for.
    Unexplained,
}

/// How often a test fails with the change, beside the base.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rates {
    Higher,
    NotHigher,
    Unfinished,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Slip {
    /// The code does not build or load, crashes, or raises an error that nobody means.
    Breaks,
    /// The change says that it keeps the behaviour.
    ClaimsNoChange,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub passed: u32,
    pub failed: u32,
}

impl Tally {
    pub fn runs(self) -> u32 {
        self.passed + self.failed
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnBase {
    /// The base did not get as far as this test, or time ran out.
    #[default]
    Unknown,
    NoBase,
    Passes,
    /// The test is new, or skipped there.
    Absent,
    FailsTheSameWay,
    FailsDifferently,
}

/// Shown by a probe or a record, never by the wording of a message alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", content = "name", rename_all = "snake_case")]
pub enum OutsideCause {
    DeniedHost(String),
    /// A connection to an address that the guest has no route to.
    NoRoute,
    MissingProgram(String),
    /// Nothing listens where the test connected.
    MissingService(String),
    /// A submodule or LFS file that is not on this machine.
    MissingContent(String),
    OutOfMemory,
    OutOfDisk,
    TooManyProcesses,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CulpritHunk {
    #[serde(flatten)]
    pub at: Location,
    pub is_test_code: bool,
}

/// One suite's first run on the change, and what was learnt about each failure in it.
#[derive(Default)]
pub struct Observation {
    pub suite: String,
    pub runner: String,
    pub cases: Vec<TestCase>,
    pub findings: Vec<Finding>,
    /// The start and end of the first run's output.
    pub log: String,
    pub notes: Vec<String>,
    /// The run failed, and named no tests or may have stopped before some of them.
    pub is_partial: bool,
    pub roll_call: RollCall,
    /// Fresh runs of the base did not bear out its remembered trial.
    pub doubts_memory: bool,
    /// If the roll was called, the tests that ran and that the base does not have.
    pub newcomers: Vec<String>,
    /// On the trials after the first.
    pub spent: std::time::Duration,
}

/// Whether each of the base's tests was looked for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum RollCall {
    #[default]
    NotTaken,
    /// The base names no tests.
    Nameless,
    Taken,
    /// The remembered roll had tests that the base itself no longer runs.
    Outdated,
}

#[derive(Clone, Debug, Default)]
pub struct Finding {
    pub test: String,
    pub location: Option<Location>,
    pub failure: Failure,
    /// The assertion with its values, and the project's own frames.
    pub excerpt: String,
    pub outputs: Outputs,
    pub evidence: Evidence,
}
