//! Reads a repository's own Cargo files.

use crate::exit::usage;
use crate::text::{decode, one_line};
use anyhow::{Context, Result};
use camino::Utf8Path;
use toml_edit::DocumentMut;

/// Whether `cargo xtask` is defined in `dir` itself.
pub fn has_alias(dir: &Utf8Path) -> bool {
    let config = read_toml(&dir.join(cargo_config(dir))).unwrap_or_default();
    config.get("alias").is_some_and(|aliases| aliases.get("xtask").is_some())
}

/// A missing file is an empty one.
pub fn read_toml(path: &Utf8Path) -> Result<DocumentMut> {
    let bytes = match std::fs::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Vec::new(),
        other => other.with_context(|| format!("cannot read {path}"))?,
    };
    decode(&bytes).parse().map_err(|error: toml_edit::TomlError| {
        let cause = format!("{path} is not valid TOML: {}", one_line(error.message(), 200));
        usage(cause, "correct it, then run this again")
    })
}

/// Cargo prefers the old name, without an ending, if both are there.
pub fn cargo_config(dir: &Utf8Path) -> &'static str {
    if dir.join(".cargo/config").is_file() { ".cargo/config" } else { ".cargo/config.toml" }
}
