//! Finds the suites of any version of the tree.

use crate::change::{Change, Tree};
use crate::config::{ConfigFile, Settings, SuiteConfig};
use crate::ecosystems::{self, Changed, Host, Suite};
use crate::model::Isolation;
use crate::text::decode;
use anyhow::Result;
use camino::Utf8Path;
use std::cell::RefCell;
use std::collections::HashMap;

/// A tree's id, and the config that is its own, if any.
type Version = (String, Option<String>);

/// How suites are found in any version of the tree.
pub struct Finder<'a> {
    settings: &'a Settings,
    command: &'a [String],
    dir: String,
    change: &'a Change,
    host: Host,
    isolation: Isolation,
    /// The suites that were found in other versions.
    others: RefCell<HashMap<Version, Vec<Suite>>>,
}

/// One of the change's suites, as another version of the tree has it.
pub enum Counterpart {
    Own(Box<Suite>),
    /// That version has the same config, and detection finds no such suite in it.
    AsInTheChange,
    /// That version lacks the suite's directory, or its config has no such suite.
    Absent,
}

impl<'a> Finder<'a> {
    /// A test command runs where the user typed it, if the tree under test has that directory.
    pub fn new(
        change: &'a Change,
        settings: &'a Settings,
        command: &'a [String],
        isolation: Isolation,
    ) -> Self {
        let here = Utf8Path::new(".").canonicalize_utf8().unwrap_or_default();
        let dir = here.strip_prefix(&change.repo.root).map(Utf8Path::to_string).unwrap_or_default();
        let exists = change.head.tree.has_dir(&dir);
        let host = Host::current(Some(&change.repo.root));
        Self {
            settings,
            command,
            dir: if exists { dir } else { String::new() },
            change,
            host,
            isolation,
            others: RefCell::default(),
        }
    }

    /// Where the user is, from the top of the tree.
    pub fn dir(&self) -> &str {
        &self.dir
    }

    pub fn all_in(&self, tree: &Tree) -> Result<Vec<Suite>> {
        self.find(tree, &self.settings.suites)
    }

    fn find(&self, tree: &Tree, configured: &[SuiteConfig]) -> Result<Vec<Suite>> {
        let mut suites = ecosystems::detect(tree, configured, self.command, &self.dir)?;
        let Change { head, base, files, .. } = self.change;
        let other = base.as_ref().map(|base| &base.tree).filter(|_| tree.id() == head.tree.id());
        for suite in &mut suites {
            ecosystems::use_installed_toolchains(suite, &self.host, self.isolation, tree, other);
        }
        Ok(ecosystems::with_companions(suites, tree, Changed { tree: &head.tree, files }))
    }

    /// The base's suites that are the counterpart of none of the change's. Those that the config
    /// in force leaves out are not among them: that is the user's choice.
    pub fn lost(&self, change: &Change, kept: &[Suite]) -> Vec<Suite> {
        let Some(base) = change.compared_base() else { return Vec::new() };
        let mut all = self.others_in(&base.tree, None).unwrap_or_default();
        for suite in kept {
            if let Some(index) = position_of(suite, &all, change, &base.tree) {
                all.remove(index);
            }
        }
        // Their tests are the other suite's too, or else their features are gone.
        all.retain(|suite| suite.beside.is_none());
        all
    }

    pub fn counterpart(&self, change: &Change, suite: &Suite, tree: &Tree) -> Counterpart {
        let own = self.other_config(change, tree);
        let Some(mut all) = self.others_in(tree, own.as_deref()) else {
            return Counterpart::Absent;
        };
        match position_of(suite, &all, change, tree) {
            Some(index) => Counterpart::Own(all.swap_remove(index).into()),
            None if own.is_none() && tree.has_dir(&suite.dir) => Counterpart::AsInTheChange,
            None => Counterpart::Absent,
        }
    }

    /// By `config`, or else the one in force. `None` if that cannot be read.
    fn others_in(&self, tree: &Tree, config: Option<&str>) -> Option<Vec<Suite>> {
        let own = config.map(ConfigFile::parse).transpose().ok()?;
        // Only its suites: no tree under test has a say in the sandbox.
        let configured = own.as_ref().map_or(&self.settings.suites, |config| &config.suites);
        let mut others = self.others.borrow_mut();
        let known = others.entry((tree.id().into(), config.map(Into::into)));
        Some(known.or_insert_with(|| self.find_others(tree, configured)).clone())
    }

    /// Another version may well lack a configured directory, or have no suite at all.
    fn find_others(&self, tree: &Tree, configured: &[SuiteConfig]) -> Vec<Suite> {
        let is_there = |config: &&SuiteConfig| tree.has_dir(&ecosystems::dir_of(config));
        let present: Vec<SuiteConfig> = configured.iter().filter(is_there).cloned().collect();
        if present.is_empty() && !configured.is_empty() && self.command.is_empty() {
            return Vec::new();
        }
        self.find(tree, &present).unwrap_or_default()
    }

    /// The config file of `tree`, if the one in force is the change's and this one differs.
    fn other_config(&self, change: &Change, tree: &Tree) -> Option<String> {
        let in_force = &self.settings.config_path;
        let absolute = std::path::absolute(in_force).ok()?;
        let path = absolute.strip_prefix(&change.repo.root).ok()?.to_str()?;
        let [of_change, own] =
            [&change.head.tree, tree].map(|it| it.read(path).unwrap_or_default());
        let is_the_change_s = change.is_checked_out
            || self.settings.has_suites_of_change
            || decode(&std::fs::read(in_force).unwrap_or_default()) == of_change;
        (is_the_change_s && own != of_change).then_some(own)
    }
}

/// Which of `others`, the suites of `tree`, is `suite`.
fn position_of(suite: &Suite, others: &[Suite], change: &Change, tree: &Tree) -> Option<usize> {
    let has_moved =
        |other: &Suite| !tree.has_dir(&suite.dir) && !change.head.tree.has_dir(&other.dir);
    let ways: [&dyn Fn(&Suite) -> bool; 3] =
        [&|other| other.name == suite.name, &|other| other.dir == suite.dir, &has_moved];
    // Another runner would not know the change's tests by their names.
    let has_same_runner = |other: &Suite| {
        other.runner.name() == suite.runner.name()
            && other.beside.is_some() == suite.beside.is_some()
    };
    // Those beside one suite differ in nothing but their names.
    let ways = &ways[..if suite.beside.is_some() { 1 } else { ways.len() }];
    ways.iter().find_map(|fits| others.iter().position(|it| has_same_runner(it) && fits(it)))
}
