//! What installing one ecosystem's dependencies takes, and what it leaves behind.

use serde::{Deserialize, Serialize};

/// What a project is set up for.
#[derive(Clone, Copy)]
pub struct Purpose<'a> {
    pub runner: &'a str,
    pub line: &'a str,
    /// From the config, if it has one.
    pub setup: &'a str,
    /// The steps of the test command that come before `line`.
    pub build: &'a str,
}

impl Purpose<'_> {
    pub fn mentions(&self, program: &str) -> bool {
        let mut words = self.line.split_whitespace().chain(self.setup.split_whitespace());
        words.any(|word| word == program)
    }
}

/// Pieces of `sh`, each empty or ending in a newline.
#[derive(Default)]
pub struct Install {
    pub downloads: bool,
    /// The main program of another ecosystem that set-up builds with.
    pub also: Option<&'static str>,
    pub prelude: String,
    /// Starts every step of set-up.
    pub functions: &'static str,
    /// Comes before `setup`, and also before a set-up from the config.
    pub tools: String,
    pub setup: String,
    pub sharing: Sharing,
    pub own_scripts: OwnScripts,
    /// Comes before `build`, and is nothing that people need see.
    pub arrange: String,
    pub build: String,
    /// What `setup` comes to, for people, if it is too long to show.
    pub shown: String,
    /// See [`super::Suite`].
    pub locks: Vec<String>,
    pub unbuilt: String,
    pub built_from: String,
}

/// The project's own code that an install would run.
#[derive(Default)]
pub struct OwnScripts {
    /// Keeps an install in the same shell from running it.
    pub hold_back: String,
    pub run: String,
}

impl OwnScripts {
    pub fn held_back_in(&self, install: &str) -> String {
        if self.hold_back.is_empty() || install.is_empty() {
            return install.into();
        }
        format!("(\n{}{install})\n", self.hold_back)
    }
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
    /// Compiler output beside its sources, as `DIRECTORY/*.TYPE`. Each starts with its source's stem,
    /// and its type starts with the source's.
    pub beside_sources: Vec<&'static str>,
    /// Names of directories of installed dependencies. They are too large to copy for a snapshot,
    /// so set-up runs again if a test damages one.
    pub installed: Vec<&'static str>,
    /// What shows that a directory of the tree holds such: its own name and a `/`, or a file in it.
    pub signs_of_installing: Vec<&'static str>,
    /// Its compiler takes a source with an old time for unchanged.
    pub trusts_file_times: bool,
}
