//! What a suite is.
//!
//! Every script is POSIX `sh`, runs in the suite's directory, and can use:
//!
//! - `$OBSERVE_ROOT`: the top of the tree.
//! - `$OBSERVE_STATE`: this suite's own directory outside the tree.
//! - `$OBSERVE_REPORTS`: empty at the start of every test run, like `$TMPDIR`.
//! - `$OBSERVE_FILES`: the runner's [`Runner::files`], read-only.
//!
//! Every trial starts from a snapshot taken after set-up, so only [`super::Caches`] carry over. Files
//! that differ from the last trial get the current time.

use super::{Ecosystem, Runner, Sharing};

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
