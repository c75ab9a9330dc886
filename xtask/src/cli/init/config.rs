//! The config file. It gets only the keys that detection and the defaults cannot supply.

use super::files::{Edit, create};
use crate::change::{Repo, trust};
use crate::config::{BackendName, CONFIG_PATH, SandboxFlags, Settings};
use crate::exit::usage;
use crate::model::label;
use anyhow::Result;
use toml_edit::{Array, DocumentMut, TableLike};

/// Even with no key, the file tells the hook that a branch with no tests, such as a web site's, is
/// no mistake.
const NEW: &str = "\
# How `observe` runs this repository's tests. Whatever is not set here is detected.
# Where detection falls short, say how the tests run:
#
# [[suite]]
# setup = \"./install-dependencies\"
# test = \"./run-tests\"
";

/// Settings for `[sandbox]`.
#[derive(Default)]
pub struct Needs {
    pub backend: Option<BackendName>,
    pub hosts: Vec<String>,
}

pub fn exists(repo: &Repo) -> bool {
    repo.root.join(CONFIG_PATH).symlink_metadata().is_ok()
}

pub fn settings(repo: &Repo) -> Result<Settings> {
    Settings::load(&repo.root, &SandboxFlags::default())
}

impl Needs {
    /// Less what the config has settled.
    pub fn beyond(mut self, settings: &Settings) -> Self {
        self.backend = self.backend.filter(|_| settings.backends.is_none());
        self.hosts.retain(|host| !settings.allow_hosts.names().contains(host));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.backend.is_none() && self.hosts.is_empty()
    }

    /// Creates the file, or adds to it.
    pub fn write(&self, repo: &Repo) -> Result<()> {
        // Approval is for the whole file, so our edit must not carry anyone else's with it.
        let was_accepted = trust::is_accepted(repo, &settings(repo)?);
        if exists(repo) {
            let mut edit = Edit::of(&repo.root, CONFIG_PATH)?;
            self.add_to(&mut edit.document)?;
            edit.save(repo)?;
        } else {
            let mut document: DocumentMut = NEW.parse()?;
            self.add_to(&mut document)?;
            create(repo, CONFIG_PATH, &document.to_string())?;
        }
        if was_accepted {
            trust::approve(repo, &settings(repo)?);
        }
        Ok(())
    }

    fn add_to(&self, document: &mut DocumentMut) -> Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        let sandbox = sandbox_table(document)?;
        if let Some(backend) = self.backend {
            // The weaker one is only ever the fallback.
            let mut names = vec![label(BackendName::Smolvm), label(backend)];
            names.dedup();
            sandbox.insert("backends", toml_edit::value(Array::from_iter(names)));
        }
        if !self.hosts.is_empty() {
            let listed = sandbox.entry("allow_hosts").or_insert(toml_edit::value(Array::new()));
            listed.as_array_mut().ok_or_else(misshapen)?.extend(&self.hosts);
        }
        Ok(())
    }
}

fn sandbox_table(document: &mut DocumentMut) -> Result<&mut dyn TableLike> {
    if document.is_empty() {
        // To the parser, a file's only comments trail it. They should stay at the top.
        let comments = document.trailing().as_str().unwrap_or_default().trim_end().to_owned();
        let mut table = toml_edit::Table::new();
        table.decor_mut().set_prefix(format!("{comments}\n\n").trim_start());
        document.set_trailing("");
        document.insert("sandbox", table.into());
    }
    let table = document.entry("sandbox").or_insert_with(toml_edit::table);
    table.as_table_like_mut().ok_or_else(misshapen)
}

fn misshapen() -> anyhow::Error {
    usage(format!("cannot add to [sandbox] in {CONFIG_PATH}"), "correct the file")
}
