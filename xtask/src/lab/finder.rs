//! Finds the suites of any version of the tree.

use crate::change::{Change, Tree};
use crate::config::Settings;
use crate::ecosystems::{self, Suite};
use anyhow::Result;
use camino::Utf8Path;

/// How suites are found in any version of the tree.
pub struct Finder<'a> {
    settings: &'a Settings,
    command: &'a [String],
    dir: String,
}

impl<'a> Finder<'a> {
    /// A test command runs where the user typed it, if the tree under test has that directory.
    pub fn new(change: &Change, settings: &'a Settings, command: &'a [String]) -> Self {
        let here = Utf8Path::new(".").canonicalize_utf8().unwrap_or_default();
        let dir = here.strip_prefix(&change.repo.root).map(Utf8Path::to_string).unwrap_or_default();
        let exists = change.head.tree.paths().any(|path| Utf8Path::new(path).starts_with(&dir));
        Self { settings, command, dir: if exists { dir } else { String::new() } }
    }

    pub fn all_in(&self, tree: &Tree) -> Result<Vec<Suite>> {
        ecosystems::detect(tree, &self.settings.suites, self.command, &self.dir)
    }

    pub fn one_in(&self, tree: &Tree, name: &str) -> Option<Suite> {
        self.all_in(tree).ok()?.into_iter().find(|suite| suite.name == name)
    }
}
