//! The report: what every output format is made from, and the JSON schema itself.

use super::{Asked, Evidence, ImageId, Isolation, Location, TestCase, Untested};
use serde::{Deserialize, Serialize};

pub const SCHEMA_VERSION: u32 = 1;
/// Starts the note on a suite that did not need to run.
pub const SKIPPED_SUITE: &str = "Skipped the suite";
const INTERRUPTED: &str = "Ctrl-C stopped it, so the verdicts rest on the trials so far.";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub schema_version: u32,
    pub result: Outcome,
    pub mode: Mode,
    pub isolation: Isolation,
    /// What each microVM booted.
    pub images: Vec<ImageId>,
    pub summary: String,
    /// The commit that was tested, and its base.
    pub commit: Option<String>,
    pub base: Option<String>,
    /// Uncommitted edits were tested on top of `commit`.
    pub uncommitted: bool,
    /// `I/N`.
    pub shard: Option<String>,
    /// Set for a run that `debug` can repeat.
    pub asked: Option<Asked>,
    pub tests: Counts,
    pub classifications: Vec<Classification>,
    /// With `--check-tests`, the tests that the change adds.
    pub new_tests: Vec<NewTest>,
    pub denied_hosts: Vec<String>,
    pub untested: Untested,
    /// Whatever else a reader must know: what was missing, skipped or not compared.
    pub notes: Vec<String>,
    /// Why the run did not finish. Set whenever `result` is `INCONCLUSIVE`.
    pub problems: Vec<Problem>,
    /// Every test of the change's first run, by suite.
    #[serde(skip)]
    pub cases: Vec<(String, Vec<TestCase>)>,
    /// What the user types to start this tool. Set if there are failures.
    #[serde(skip)]
    pub tool: String,
    /// It is its repository's last report, which `show` has.
    #[serde(skip)]
    pub is_kept: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Outcome {
    Classified,
    NoAction,
    #[default]
    Inconclusive,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Mode {
    Observed,
    /// A prediction. Nothing ran.
    #[default]
    Inferred,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    /// Of the failed ones, those that the environment kept from testing anything.
    pub blocked: usize,
    /// Of the passed ones, those that did not run, since nothing that they use has changed.
    pub unaffected: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Problem {
    pub cause: String,
    pub hint: String,
    pub output: String,
    pub timed_out: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default)]
pub struct Classification {
    pub test: String,
    /// From the top of the tree, or empty if unknown.
    pub path: String,
    /// From 1, or 0 if unknown.
    pub line: u32,
    pub verdict: Verdict,
    pub category: Category,
    pub confidence: Confidence,
    pub in_scope: bool,
    pub rationale: String,
    pub evidence: Evidence,
    pub culprit: Option<Culprit>,
    pub suite: String,
    /// What to do about it.
    pub advice: String,
    /// The failure as the runner showed it, bounded.
    pub output: String,
    /// Of that, the assertion with its values, and the project's own frames.
    pub excerpt: String,
    /// A line for a shell that reproduces the failure, or empty.
    pub command: String,
    /// What picks the test in such a line.
    #[serde(skip)]
    pub part_of_name: String,
    #[serde(skip)]
    pub whole_output: Outputs,
}

/// All that a test printed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outputs {
    pub with_change: String,
    pub on_base: String,
}

/// The edit that brings a failure about.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Culprit {
    pub path: String,
    pub line: u32,
    /// The commit that brought it, or most of it. `None` if that is uncommitted or unknown.
    pub commit: Option<String>,
    /// That commit's first line.
    pub subject: String,
    /// Those that also have a share in it.
    pub other_commits: Vec<String>,
    /// Uncommitted edits have a share in it.
    pub uncommitted: bool,
    /// Its hunks as in a unified diff, with the path after each `@@ … @@`. A line that starts with
    /// a backslash says what is left out.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub diff: String,
}

impl From<Location> for Culprit {
    fn from(Location { path, line }: Location) -> Self {
        Self { path, line, ..Self::default() }
    }
}

impl Default for Classification {
    fn default() -> Self {
        Self {
            test: String::new(),
            path: String::new(),
            line: 0,
            verdict: Verdict::ApplicationBug,
            category: Category::Other,
            confidence: Confidence::Low,
            in_scope: true,
            rationale: String::new(),
            evidence: Evidence::default(),
            culprit: None,
            suite: String::new(),
            advice: String::new(),
            output: String::new(),
            excerpt: String::new(),
            command: String::new(),
            part_of_name: String::new(),
            whole_output: Outputs::default(),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct NewTest {
    pub test: String,
    pub suite: String,
    /// Against the base's code it fails, or does not build.
    pub fails_without_change: bool,
}

/// Highest rank first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    ApplicationBug,
    TestBug,
    FlakyFailure,
    EnvironmentIssue,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Category {
    VisualDrift,
    BehavioralDrift,
    E2eFormFlowDrift,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    High,
    Medium,
    Low,
}

/// How the JSON spells a verdict, a category, a result or the like.
pub fn label(value: impl Serialize) -> String {
    serde_json::to_value(value)
        .ok()
        .and_then(|json| json.as_str().map(str::to_owned))
        .unwrap_or_default()
}

impl Report {
    pub fn new(mode: Mode, isolation: Isolation) -> Self {
        Self { schema_version: SCHEMA_VERSION, mode, isolation, ..Self::default() }
    }

    /// A run in which no test passes, and nothing is the change's doing, has shown nothing.
    pub fn lack_of_passes(&self) -> Option<Problem> {
        let tells = |it: &Classification| it.in_scope || it.verdict == Verdict::FlakyFailure;
        if self.tests.passed > 0 || self.classifications.iter().any(tells) {
            return None;
        }
        let (cause, hint) = match self.classifications.is_empty() {
            true => {
                ("No test ran.", "Check the test command and its filters, or name one after `--`.")
            }
            false => (
                "No test passes, with the change or without it.",
                "Fix the failures that the base has, so that a test can show what the change does.",
            ),
        };
        Some(Problem { cause: cause.into(), hint: hint.into(), ..Problem::default() })
    }

    pub fn interrupt(&mut self) {
        let hint = "Run it again for the rest of the evidence.".into();
        self.problems.insert(0, Problem { cause: INTERRUPTED.into(), hint, ..Problem::default() });
    }

    pub fn is_interrupted(&self) -> bool {
        self.problems.first().is_some_and(|problem| problem.cause == INTERRUPTED)
    }

    /// Derives `result` from the rest. A run with a problem is never `NO_ACTION`.
    pub fn settle(&mut self) {
        self.result = match (self.problems.is_empty(), self.classifications.is_empty()) {
            (false, _) => Outcome::Inconclusive,
            (true, false) => Outcome::Classified,
            (true, true) => Outcome::NoAction,
        };
    }
}
