//! What an inquiry starts from.

use crate::model::Trial;
use std::time::Duration;

/// What an inquiry is told.
#[derive(Default)]
pub struct Brief {
    pub suite: String,
    pub runner: String,
    /// Where the guest has the tree, and the suite's directory in it.
    pub root: String,
    pub dir: String,
    /// Whether the runner can run chosen tests alone.
    pub can_select: bool,
    pub reruns: u32,
    /// For all trials after the first.
    pub budget: Duration,
    /// How long the whole suite is known to take.
    pub pace: Duration,
    /// The tests that earlier runs found flaky.
    pub flaky: Vec<String>,
    /// Those that are blamed on the change in a suite that this one repeats, and so need no culprit.
    pub blamed: Vec<String>,
    /// Submodules and LFS files whose content the guest lacks.
    pub missing_paths: Vec<String>,
    /// The directories of the change's other suites.
    pub other_dirs: Vec<String>,
    /// Set if only the base has this suite: the tests that are new in the change's suites.
    pub successors: Vec<String>,
}

/// What is known of the base before the inquiry begins.
#[derive(Default)]
pub enum Prior {
    #[default]
    Nothing,
    /// A trial of an earlier run. It may lack the output of the tests that failed.
    Remembered(Box<Trial>),
    /// A watched run of the same tests, made before the change's.
    Trial(Box<Trial>),
}
