//! What a suite is, what a runner must provide, and what comes back from a run.
//!
//! Every script is POSIX `sh`, runs in the suite's directory, and can use:
//!
//! - `$OBSERVE_ROOT`: the top of the tree.
//! - `$OBSERVE_STATE`: this suite's own directory outside the tree.
//! - `$OBSERVE_REPORTS`: empty at the start of every test run, like `$TMPDIR`.
//! - `$OBSERVE_FILES`: the runner's [`Runner::files`], read-only.
//!
//! Every trial starts from a snapshot taken after set-up, so only [`Caches`] carry over. Files
//! that differ from the last trial get the current time.

use super::Ecosystem;
use crate::change::Tree;
use crate::model::{Location, Results, Shard, TestCase};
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
    /// Names the suite's directory in the guest, and so in the warm cache. A test command that the
    /// user types has the same one as the detected suite.
    pub state: String,
    /// In order. The lab takes a snapshot after each.
    pub setup: Vec<Step>,
    /// Builds the project's own code before every test run. If it fails, the build failed.
    pub build: Option<String>,
    pub services: Vec<String>,
    /// Unless empty, a change that touches none of these skips the suite.
    pub paths: Vec<String>,
    pub runner: Box<dyn Runner>,
}

/// One part of set-up.
pub struct Step {
    pub script: String,
    /// `None` for a step that runs or copies the project's own code, and so belongs to one tree.
    pub sharing: Option<Sharing>,
}

/// What lets trees share a step that installs third-party dependencies. Both lists are globs from
/// the top of the tree.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Sharing {
    /// The files that it reads. Trees that differ in one do not share the step.
    pub inputs: Vec<String>,
    /// What else it may write in the tree, besides [`Caches`]. A step that writes anything more
    /// has generated code, and belongs to its tree after all.
    pub outputs: Vec<String>,
}

impl Sharing {
    pub fn extend(&mut self, other: Self) {
        self.inputs.extend(other.inputs);
        self.outputs.extend(other.outputs);
    }

    pub fn reads(&self, path: &str) -> bool {
        self.inputs.iter().flat_map(|glob| glob::Pattern::new(glob)).any(|glob| glob.matches(path))
    }
}

/// The places that a snapshot treats specially. `*` also matches `/`.
#[derive(Default)]
pub struct Caches {
    /// Under HOME: downloads, which a package manager checks before it uses them. They carry over.
    pub downloads: Vec<&'static str>,
    /// Under `$OBSERVE_STATE`: our own tools, and compiler output. They carry over.
    pub built: Vec<&'static str>,
    /// Names of directories that hold compiler output beside its sources, as `STEM.*` for each.
    pub beside_sources: Vec<&'static str>,
    /// Names of directories of installed dependencies. They are too large to copy for a snapshot,
    /// so set-up runs again if a test damages one.
    pub installed: Vec<&'static str>,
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
