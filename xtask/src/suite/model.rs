//! What a suite is, what a runner must provide, and what comes back from a run.
//!
//! Every script is POSIX `sh`, runs in the suite's directory, and can use:
//!
//! - `$OBSERVE_ROOT`: the top of the tree.
//! - `$OBSERVE_STATE`: this suite's own directory outside the tree, kept between experiments.
//! - `$OBSERVE_REPORTS`: empty at the start of every test run, like `$TMPDIR`.
//! - `$OBSERVE_FILES`: the runner's [`Runner::files`], read-only.
//!
//! Before every experiment, files made after set-up are removed from the tree, except under
//! `node_modules`. Files that differ from the last experiment get the current time.

use crate::change::Tree;
use crate::sandbox::Ecosystem;
use serde::{Deserialize, Serialize};
use std::io::BufRead;

pub struct Suite {
    pub name: String,
    /// From the top of the tree, which is the empty string.
    pub dir: String,
    /// The first one chooses the default image.
    pub ecosystems: Vec<Ecosystem>,
    /// Whether set-up or the build has anything to fetch from those ecosystems' registries.
    pub downloads: bool,
    pub image: Option<String>,
    /// Runs at the start of every script: exports, and a PATH that finds what set-up installed.
    pub prelude: String,
    /// Installs dependencies.
    pub setup: Option<String>,
    /// Set-up runs again when a file that matches differs. `None` stands for every file.
    pub setup_inputs: Option<Vec<glob::Pattern>>,
    /// Builds the project's own code before every test run. If it fails, the build failed.
    pub build: Option<String>,
    pub services: Vec<String>,
    /// Unless empty, a change that touches none of these skips the suite.
    pub paths: Vec<String>,
    pub runner: Box<dyn Runner>,
}

pub trait Runner {
    fn name(&self) -> &str;

    /// The script that runs the selected tests. It goes on after a failure, and a chosen test
    /// that this version of the code lacks is simply absent from the results.
    fn script(&self, selection: Selection) -> String;

    /// If not, [`Selection::Only`] is never asked for.
    fn can_select(&self) -> bool;

    /// If not, the whole suite runs on one of the shards.
    fn can_shard(&self) -> bool;

    /// Helper files by name, such as a reporter.
    fn files(&self) -> &[(&'static str, &'static str)] {
        &[]
    }

    /// `sh` words, globs allowed, for the report files. Stale ones are removed before a run.
    fn reports(&self) -> Vec<String> {
        Vec::new()
    }

    /// `root` is where the guest has the tree, so that paths can be made relative to it.
    fn reader(&self, root: &str) -> Box<dyn Reader>;

    /// Where a test is written.
    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location>;
}

/// Turns one run's output and reports into results, in bounded memory.
pub trait Reader {
    /// A line of stdout or stderr, as it comes, escapes included.
    fn line(&mut self, line: &str);

    /// One report file, after the run. It may be cut short or malformed.
    fn report(&mut self, file: &mut dyn BufRead);

    /// `status` is `None` if the run was stopped. `log` is the start and end of its output.
    fn finish(self: Box<Self>, status: Option<u8>, log: &str) -> Results;
}

#[derive(Clone, Copy)]
pub enum Selection<'a> {
    All,
    Shard(Shard),
    /// In the order in which they first ran.
    Only(&'a [&'a TestCase]),
}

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

#[derive(Clone, Debug, Default)]
pub struct Results {
    pub cases: Vec<TestCase>,
    /// Set whenever `cases` is not the whole story, so that such a run is never a pass.
    pub breakage: Option<Breakage>,
}

#[derive(Clone, Debug, Default)]
pub struct TestCase {
    /// For people. Unique in its suite, and the same on the base and in a rerun.
    pub name: String,
    /// Whatever else the runner needs to select this test again.
    pub key: String,
    pub status: Status,
    /// Where the test is written, if the runner says.
    pub location: Option<Location>,
    pub failure: Option<Box<Failure>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Status {
    #[default]
    Passed,
    Failed,
    /// Failed, then passed in the runner's own retry.
    Flaky,
    Skipped,
}

#[derive(Clone, Debug, Default)]
pub struct Failure {
    /// The assertion or exception with its values, without a stack trace or captured output.
    /// Two failures are "the same" when this is, line numbers and addresses aside.
    pub message: String,
    /// For people: the trace and captured output too.
    pub output: String,
    /// This stands for a file or module that did not load, not for one test in it.
    pub is_load_error: bool,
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Location {
    /// From the top of the tree.
    pub path: String,
    /// From 1.
    pub line: u32,
}
