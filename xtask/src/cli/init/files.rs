//! Writes into the checkout: new files, and edits that keep comments, order and line endings.

use crate::change::Repo;
use crate::cli::manifests::{cargo_config, read_toml};
use crate::exit::usage;
use crate::output::files::draft;
use crate::output::message::say;
use anyhow::{Context, Result};
use camino::Utf8Path;
use std::io::Write;
use toml_edit::{DocumentMut, Item};

pub const ALIAS: &str = "run --manifest-path xtask/Cargo.toml --";

/// `path` is from the top of the checkout, and must be free.
pub fn create(repo: &Repo, path: &str, content: &str) -> Result<()> {
    let full = repo.root.join(path);
    std::fs::create_dir_all(full.parent().unwrap_or(&repo.root))
        .and_then(|()| std::fs::File::create_new(&full)?.write_all(content.as_bytes()))
        .map_err(|error| usage(format!("cannot create {full}: {error}"), "check that directory"))?;
    say(&format!("created  {path}"));
    Ok(())
}

/// A TOML string.
pub fn string(text: &str) -> String {
    toml_edit::Value::from(text).to_string()
}

/// A file's new text, not yet written.
pub struct Edit {
    pub path: &'static str,
    pub document: DocumentMut,
}

impl Edit {
    pub fn of(root: &Utf8Path, path: &'static str) -> Result<Self> {
        Ok(Self { path, document: read_toml(&root.join(path))? })
    }

    pub fn adding_alias(root: &Utf8Path) -> Result<Self> {
        let path = cargo_config(root);
        let mut document = read_toml(&root.join(path))?;
        let aliases = document.entry("alias").or_insert_with(toml_edit::table).as_table_like_mut();
        let wrong = || usage(format!("`alias` in {path} is not a table"), "correct it");
        aliases.ok_or_else(wrong)?.insert("xtask", toml_edit::value(ALIAS));
        Ok(Self { path, document })
    }

    /// Needed only if a pattern in the workspace's `members` would take `dir` in.
    pub fn excluding(root: &Utf8Path, dir: &str) -> Result<Option<Self>> {
        let path = "Cargo.toml";
        let mut document = read_toml(&root.join(path))?;
        let Some(workspace) = document.get_mut("workspace").and_then(Item::as_table_like_mut)
        else {
            return Ok(None);
        };
        let lists = |key| {
            let entries = workspace.get(key).and_then(Item::as_array).into_iter().flatten();
            entries.filter_map(|entry| entry.as_str()).any(|entry| {
                let pattern = entry.trim_start_matches("./").trim_end_matches('/');
                glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(dir))
            })
        };
        if !lists("members") || lists("exclude") {
            return Ok(None);
        }
        let excluded =
            workspace.entry("exclude").or_insert(toml_edit::value(toml_edit::Array::new()));
        let wrong = || usage("`workspace.exclude` in Cargo.toml is not a list", "correct it");
        excluded.as_array_mut().ok_or_else(wrong)?.push(dir);
        Ok(Some(Self { path, document }))
    }

    pub fn save(&self, repo: &Repo) -> Result<()> {
        let mut text = self.document.to_string();
        let Ok(path) = repo.root.join(self.path).canonicalize_utf8() else {
            return create(repo, self.path, &text);
        };
        let mut replace = || -> std::io::Result<()> {
            let before = std::fs::read(&path)?;
            if before.windows(2).any(|pair| pair == b"\r\n") {
                text = text.replace('\n', "\r\n");
            }
            if before.starts_with("\u{feff}".as_bytes()) {
                text.insert(0, '\u{feff}');
            }
            let draft = draft(&path, &text, 0o600)?;
            draft.as_file().set_permissions(path.metadata()?.permissions())?;
            Ok(draft.persist(&path).map(drop)?)
        };
        replace().with_context(|| format!("cannot write {path}"))?;
        say(&format!("edited   {}", self.path));
        Ok(())
    }
}
