//! Writes new files into the checkout.

use crate::change::Repo;
use crate::exit::usage;
use crate::output::message::say;
use anyhow::Result;
use std::io::Write;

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
