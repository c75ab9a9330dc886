//! Finds the suites of any version of the tree.

use crate::change::{Change, Tree};
use crate::config::{ConfigFile, Settings};
use crate::ecosystems::{self, Suite};
use crate::text::decode;
use anyhow::Result;
use camino::Utf8Path;

/// How suites are found in any version of the tree.
pub struct Finder<'a> {
    settings: &'a Settings,
    command: &'a [String],
    dir: String,
}

/// One of the change's suites, as another version of the tree has it.
pub(super) enum Counterpart {
    Own(Box<Suite>),
    /// That version has the same config, and detection finds no such suite in it.
    AsInTheChange,
    /// That version's config has no such suite.
    Absent,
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

    pub(super) fn counterpart(&self, change: &Change, suite: &Suite, tree: &Tree) -> Counterpart {
        let own = self.other_config(change, tree).map(|text| ConfigFile::parse(&text));
        let configured = match &own {
            None => &self.settings.suites,
            // Only its suites: no tree under test has a say in the sandbox.
            Some(Ok(config)) => &config.suites,
            Some(Err(_)) => return Counterpart::Absent,
        };
        let mut all =
            ecosystems::detect(tree, configured, self.command, &self.dir).unwrap_or_default();
        // Another runner would not know the change's tests by their names.
        all.retain(|other| other.runner.name() == suite.runner.name());
        let by_name = all.iter().position(|other| other.name == suite.name);
        match by_name.or_else(|| all.iter().position(|other| other.dir == suite.dir)) {
            Some(index) => Counterpart::Own(all.swap_remove(index).into()),
            None if own.is_none() => Counterpart::AsInTheChange,
            None => Counterpart::Absent,
        }
    }

    /// The config file of `tree`, if the one in force is the change's and this one differs.
    fn other_config(&self, change: &Change, tree: &Tree) -> Option<String> {
        let in_force = &self.settings.config_path;
        let absolute = std::path::absolute(in_force).ok()?;
        let path = absolute.strip_prefix(&change.repo.root).ok()?.to_str()?;
        let [of_change, own] =
            [&change.head.tree, tree].map(|it| it.read(path).unwrap_or_default());
        let is_the_change_s = change.is_checked_out
            || decode(&std::fs::read(in_force).unwrap_or_default()) == of_change;
        (is_the_change_s && own != of_change).then_some(own)
    }
}
