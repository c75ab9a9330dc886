//! How this program was started, which is how the hook starts it again.

use super::manifests::has_alias;
use crate::change::Repo;
use crate::config::var;
use crate::text::quote;
use camino::Utf8PathBuf;

pub enum Tool {
    /// `cargo xtask`, in this directory below the top of the checkout.
    Alias(Utf8PathBuf),
    Binary(Utf8PathBuf),
}

impl Tool {
    pub fn running(repo: Option<&Repo>) -> Self {
        let path = std::env::current_exe().ok().and_then(|path| path.try_into().ok());
        repo.and_then(alias_dir).map_or(Self::Binary(path.unwrap_or("xtask".into())), Self::Alias)
    }

    pub fn here() -> Self {
        Self::running(Repo::discover().ok().as_ref())
    }

    /// What a person would type.
    pub fn spelling(&self) -> String {
        let Self::Binary(path) = self else { return "cargo xtask".into() };
        let is_on_path = |name: &&str| {
            which::which(name).is_ok_and(|found| found.canonicalize().is_ok_and(|it| it == *path))
        };
        quote(path.file_name().filter(is_on_path).unwrap_or(path.as_str()))
    }

    /// A command line that works from the top of the checkout.
    pub fn command(&self) -> String {
        match self {
            Self::Alias(dir) if dir == "" => "cargo xtask".into(),
            Self::Alias(dir) => format!("cd {} && cargo xtask", quote(&format!("./{dir}"))),
            Self::Binary(path) => quote(path.as_str()),
        }
    }
}

/// `cargo run` tells its program which package it is from. The alias must be this repository's.
fn alias_dir(repo: &Repo) -> Option<Utf8PathBuf> {
    let package = Utf8PathBuf::from(var("CARGO_MANIFEST_DIR")?).canonicalize_utf8().ok()?;
    let inside = package.strip_prefix(&repo.root).ok()?;
    inside.ancestors().filter(|dir| has_alias(&repo.root.join(dir))).last().map(Into::into)
}
