//! How this program was started, and so how its user starts it again.

use super::manifests::has_alias;
use crate::change::Repo;
use crate::config::var;
use crate::text::quote;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub enum Tool {
    /// `cargo xtask`, built from the package in this directory of the checkout.
    Alias(Utf8PathBuf),
    Binary(Utf8PathBuf),
}

impl Tool {
    pub fn running(repo: Option<&Repo>) -> Self {
        let path = std::env::current_exe().ok().and_then(|path| path.try_into().ok());
        let binary = Self::Binary(path.unwrap_or("xtask".into()));
        repo.and_then(aliased_package).map_or(binary, Self::Alias)
    }

    /// What a person would type.
    pub fn spelling(&self) -> String {
        match self {
            Self::Alias(_) => "cargo xtask".into(),
            Self::Binary(path) => quote(self.name_on_path().unwrap_or(path.as_str())),
        }
    }

    /// The name under which an installed binary is found on PATH.
    pub fn name_on_path(&self) -> Option<&str> {
        let Self::Binary(path) = self else { return None };
        path.file_name().filter(|name| {
            which::which(name).is_ok_and(|found| found.canonicalize().is_ok_and(|it| it == *path))
        })
    }
}

/// `cargo run` tells its program which package it is from. The alias must be this repository's.
fn aliased_package(repo: &Repo) -> Option<Utf8PathBuf> {
    let package = Utf8PathBuf::from(var("CARGO_MANIFEST_DIR")?).canonicalize_utf8().ok()?;
    let inside = package.strip_prefix(&repo.root).ok()?;
    inside.ancestors().any(|dir| has_alias(&repo.root.join(dir))).then(|| inside.into())
}
