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
use crate::model::Problem;
use camino::Utf8PathBuf;
use std::rc::Rc;

#[derive(Clone)]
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
    pub runner: Rc<dyn Runner>,
    /// The test command and the steps before it, as a person would type them.
    pub line: String,
    pub setup_lines: String,
    pub build_lines: String,
    /// We found the command, and the user did not give it.
    pub is_detected: bool,
    /// The file that declares the command, if one does.
    pub source: Option<String>,
    /// What the project's own test command also runs, and we do not.
    pub omitted: Vec<String>,
    /// Nothing says that it builds here. If it does not on the base either, it is left out.
    pub is_optional: bool,
    /// It runs only if the suite before it does not build on the base.
    pub is_spare: bool,
    /// The suite whose command this one widens. Tests that both run count once.
    pub beside: Option<String>,
    /// From the top of the tree: lock files that set-up rewrites if they are out of date.
    pub locks: Vec<String>,
    /// Prints the whole paths of files that a run reads without building them.
    pub unbuilt: String,
    /// Prints what the cached compiler output was made from, which a run may not read again. Each
    /// line is a group's name, a tab, and the whole path of a file or directory.
    pub built_from: String,
    pub toolchain: HostToolchain,
}

impl Suite {
    /// Whether an install that trees share reads this file.
    pub fn is_installed_from(&self, path: &str) -> bool {
        self.setup.iter().flat_map(|step| &step.sharing).any(|sharing| sharing.reads(path))
    }
}

/// What a suite needs of the host's toolchains, where it has no image.
#[derive(Clone, Default)]
pub struct HostToolchain {
    /// Those that either side uses in place of the ones on PATH.
    pub programs: Vec<Utf8PathBuf>,
    /// On versions that the project asks for, and can do without.
    pub notes: Vec<String>,
    /// Why the suite cannot run.
    pub lack: Option<Problem>,
}

/// One part of set-up.
#[derive(Clone)]
pub struct Step {
    pub script: String,
    /// `None` for a step that runs or copies the project's own code, and so belongs to one tree.
    pub sharing: Option<Sharing>,
}
