//! What a command asks of the pipeline, and what it gets back.

use crate::change::Selector;
use crate::config::SandboxFlags;
use crate::model::{Report, Shard};
use camino::Utf8PathBuf;

#[derive(Default)]
pub struct Request {
    pub job: Job,
    pub selector: Selector,
    /// Its head takes the place of the selector's target.
    pub pr: Option<u64>,
    /// The target is a commit that the user is pushing, so it brings its own suites.
    pub is_push: bool,
    /// `None` leaves it to the routing table.
    pub sandboxed: Option<bool>,
    pub guest: SandboxFlags,
    pub delivery: Delivery,
    pub dry_run: bool,
}

pub enum Job {
    Observe(Observation),
    /// Without words, a shell.
    Command(Vec<String>),
    Debug(Debugging),
    Warm,
    /// Runs the base's tests in the strongest sandbox that is allowed, with no model and no
    /// dispatcher. The report is only returned.
    Prove(Observation),
}

impl Default for Job {
    fn default() -> Self {
        Self::Observe(Observation::default())
    }
}

#[derive(Default)]
pub struct Observation {
    pub method: Method,
    /// In place of the detected test command.
    pub command: Vec<String>,
    /// If any are named, only these run.
    pub suites: Vec<String>,
    /// No test is left out as unaffected.
    pub runs_all: bool,
    pub shard: Option<Shard>,
    pub reruns: Option<u32>,
    pub test_check: TestCheck,
    pub artifacts: Option<Utf8PathBuf>,
    /// Make the report up. A dispatcher does that itself.
    pub simulate: bool,
    pub dispatcher_args: Vec<String>,
    /// The default base was asked for, so a dispatcher's arguments cannot name another.
    pub keeps_default_base: bool,
    /// An agent or a dispatcher may take credentials into a pull request's guest.
    pub allow_credentials: bool,
}

/// Whether the tests that the change adds are also run without it.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum TestCheck {
    #[default]
    Off,
    ByDefault,
    /// The report also says when there is nothing to check.
    Asked,
}

#[derive(Default)]
pub enum Method {
    /// The config's dispatcher if it has one, else our own runners and rules.
    #[default]
    Configured,
    Dispatcher(Utf8PathBuf),
    Agent,
    /// A model predicts from the diff.
    Inference,
}

pub struct Debugging {
    /// A part of its name.
    pub test: Option<String>,
    /// Without words, a shell.
    pub command: Vec<String>,
    pub is_on_base: bool,
    pub suite: Option<String>,
    pub patch: Option<Utf8PathBuf>,
    /// In place of the detected one.
    pub test_command: Vec<String>,
}

/// Where the report goes.
#[derive(Clone, Default)]
pub struct Delivery {
    pub json_only: bool,
    pub json_out: Option<Utf8PathBuf>,
    pub junit_out: Option<Utf8PathBuf>,
    pub posts: bool,
    /// Ask whether the comment was helpful.
    pub submit: bool,
    /// Post, and ask nothing.
    pub post_only: bool,
    /// No markers for scripts, and no questions.
    pub for_people: bool,
}

impl Delivery {
    pub fn files(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.json_out.iter().chain(&self.junit_out)
    }
}

pub enum Ending {
    Report(Box<Report>),
    /// Of what makes no report of ours: a command, a dispatcher, a dry run.
    Status(u8),
}
