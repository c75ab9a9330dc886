//! What a test program must provide: its scripts, and a reader of its results.

use super::{Command, Project, Score, Units};
use crate::change::Tree;
use crate::model::{Location, Results, Shard, TestCase};
use std::io::BufRead;

/// A test program that we know.
pub struct Kind {
    pub name: &'static str,
    pub is_used: fn(&Project) -> bool,
    /// The line that runs all of a project's tests.
    pub command: fn(&Project) -> String,
    /// The runner for a command, if the command is this program's.
    pub recognise: fn(&Project, &Command) -> Option<Box<dyn Runner>>,
}

pub trait Runner {
    fn name(&self) -> &str;

    /// The script that runs the selected tests. It goes on after a failure, and a chosen test
    /// that this version of the code lacks is simply absent from the results.
    fn script(&self, selection: Selection) -> String;

    /// For a runner that runs more than it is asked to, as it may a chosen test's whole group.
    /// `hung` names the tests that have to stay out.
    fn script_around(&self, cases: &[&TestCase], _hung: &[&str]) -> String {
        self.script(Selection::Only(cases))
    }

    /// The script for a person: it has the runner's usual output, and passes `"$@"` on as flags.
    /// Without one, [`Self::script`] serves, and takes no flags.
    fn script_by_hand(&self, _case: Option<&TestCase>) -> Option<String> {
        None
    }

    /// If not, [`Selection::Only`] is never asked for.
    fn can_select(&self) -> bool {
        true
    }

    /// If not, the whole suite runs on one of the shards.
    fn can_shard(&self) -> bool {
        true
    }

    /// Without them, the suite is one unit.
    fn units(&self) -> Option<&dyn Units> {
        None
    }

    /// If so, a suite of it that can run on neither side is left out, and fails no run.
    fn is_optional(&self) -> bool {
        false
    }

    /// The Debian package that brings the program, if no default image has it.
    fn package(&self) -> Option<&'static str> {
        None
    }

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
    fn line(&mut self, _line: &str) {}

    /// One report file, after the run. It may be cut short or malformed.
    fn report(&mut self, _file: &mut dyn BufRead) {}

    /// Whether the lines so far were in this reader's format.
    fn has_tests(&self) -> bool {
        false
    }

    /// A script that the guest runs now and then beside the tests, for [`Self::glimpse`].
    fn peek(&self) -> &'static str {
        ""
    }

    /// A line of that script's output.
    fn glimpse(&mut self, _line: &str) {}

    /// What the run is doing just now, by which a hang is found.
    fn activity(&self) -> Activity {
        Activity::default()
    }

    /// `None` until the runner has told anything, and for one that tells only at its end.
    fn score(&self) -> Option<Score> {
        None
    }

    /// `status` is `None` if the run was stopped. `log` is the start and end of its output.
    fn finish(self: Box<Self>, status: Option<u8>, log: &str) -> Results;
}

#[derive(Default)]
pub struct Activity {
    /// No test is running, and nothing says how long that may take.
    pub is_building: bool,
    /// It changes as tests start or end. Without it, any output counts as progress.
    pub progress: Option<usize>,
    pub running: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Selection<'a> {
    All,
    Shard(Shard),
    /// In the order in which they first ran.
    Only(&'a [&'a TestCase]),
}

impl<'a> Selection<'a> {
    pub fn one_or_all(case: &'a Option<&'a TestCase>) -> Self {
        if case.is_some() { Self::Only(case.as_slice()) } else { Self::All }
    }
}

/// The change, for choosing suites that reach it.
#[derive(Clone, Copy)]
pub struct Changed<'a> {
    pub tree: &'a Tree,
    pub files: &'a [String],
}

/// A second command for a suite's project. The flags are as a `Suite` has them.
pub struct Companion {
    pub label: &'static str,
    pub command: Command,
    pub is_optional: bool,
    pub is_spare: bool,
}
