//! What comes back from one run of a suite.

use serde::{Deserialize, Serialize};

/// `index` counts from 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

impl std::str::FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (index, count) = text.split_once('/')?;
            let shard =
                Self { index: index.trim().parse().ok()?, count: count.trim().parse().ok()? };
            (1..=shard.count).contains(&shard.index).then_some(shard)
        };
        parse().ok_or_else(|| "write I/N with I from 1 to N, such as 2/4".to_owned())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Results {
    pub cases: Vec<TestCase>,
    /// Set whenever `cases` is not the whole story, so that such a run is never a pass.
    #[serde(skip)]
    pub breakage: Option<Breakage>,
    /// The runner's exit status, if it ran to its end.
    pub status: Option<u8>,
    /// How many failed tests it named.
    pub failed: usize,
    /// The lines that speak of an error outside any test.
    pub rest: Vec<String>,
    /// The one case stands for a command that named no tests.
    pub is_nameless: bool,
    /// A failure may have kept later tests from running.
    pub may_have_stopped: bool,
}

impl Results {
    /// Whether we stopped one of the tests.
    pub fn has_hang(&self) -> bool {
        self.may_have_stopped && self.cases.iter().flat_map(|it| &it.failure).any(|it| it.is_hang())
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TestCase {
    /// For people. Unique in its suite, and the same on the base and in a rerun.
    pub name: String,
    /// Whatever else the runner needs to select this test again.
    pub key: String,
    pub status: Status,
    /// Where the test is written, if the runner says.
    pub location: Option<Location>,
    /// How long it took, or the process that it ran in, if the runner says.
    pub millis: Option<u32>,
    #[serde(skip)]
    pub failure: Option<Box<Failure>>,
    #[serde(skip)]
    pub printed: Printed,
}

/// What a test printed, apart from what its failure has. It is only shown, and never compared.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Printed {
    /// Or nothing that was kept.
    #[default]
    Nothing,
    Text(String),
    /// The runner lets it through to the run's log.
    InLog,
}

impl TestCase {
    /// Whether this stands for a file or folder that did not load, and `test` is in it.
    pub fn is_load_error_of(&self, test: &Self) -> bool {
        let path = |case: &'_ Self| case.location.as_ref().map(|at| at.path.clone());
        let inside = test.key.strip_prefix(self.key.trim_end());
        self.failure.as_ref().is_some_and(|failure| failure.is_load_error)
            && (inside.is_some_and(|rest| rest.starts_with(['\n', '\t', '/', '.']))
                || path(self).is_some() && path(self) == path(test))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Status {
    #[default]
    Passed,
    Failed,
    /// Failed, then passed in the runner's own retry.
    Flaky,
    Skipped,
}

impl Status {
    /// At least once.
    pub fn has_failed(self) -> bool {
        matches!(self, Self::Failed | Self::Flaky)
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Failure {
    /// The assertion or exception with its values, without a stack trace or captured output.
    pub message: String,
    /// The trace and captured output too.
    pub output: String,
    /// More of `output`, if that is cut. It is only shown, and never compared or remembered.
    #[serde(skip)]
    pub longer: String,
    /// This stands for a file or module that did not load, not for one test in it.
    pub is_load_error: bool,
}

impl Failure {
    /// The message of a test that we stopped.
    pub const HANG: &str = "it did not finish within its time limit";

    /// All that is known of it.
    pub fn text(&self) -> &str {
        if self.output.trim().is_empty() { &self.message } else { &self.output }
    }

    pub fn longest_text(&self) -> &str {
        if self.longer.is_empty() { self.text() } else { &self.longer }
    }

    pub fn is_hang(&self) -> bool {
        self.message == Self::HANG
    }
}

#[derive(Clone, Debug)]
pub struct Breakage {
    pub stage: Stage,
    pub failure: Failure,
    pub location: Option<Location>,
    /// The test that was running, if that is known.
    pub test: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Setup,
    Service,
    Build,
    /// The runner died, or failed without naming a test.
    Crash,
    Hang,
    /// A report is cut short or malformed.
    Report,
}

impl Stage {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Setup => "set-up",
            Self::Service => "service",
            Self::Build => "build",
            Self::Crash | Self::Hang => "test run",
            Self::Report => "test report",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    /// From the top of the tree.
    pub path: String,
    /// From 1.
    pub line: u32,
}
