//! The file that git runs before a push.

use super::managers::Manager;
use super::script;
use crate::change::Repo;
use crate::exit::usage;
use crate::output::files;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::{Access, access};
use std::fs;

/// The hook's place, and what is in it.
pub struct Slot<'a> {
    repo: &'a Repo,
    pub path: Utf8PathBuf,
    pub text: String,
    /// Where a hook that was there first is kept.
    pub previous: Utf8PathBuf,
    /// `core.hooksPath` sends other repositories here too.
    pub is_shared: bool,
}

impl<'a> Slot<'a> {
    pub fn find(repo: &'a Repo) -> Result<Self> {
        let dir = repo.git_path("hooks")?;
        if dir.exists() && !dir.is_dir() {
            let cause = format!("git looks for hooks in {dir}, which is no directory");
            return Err(usage(cause, "set core.hooksPath to a directory, or unset it"));
        }
        let path = dir.join("pre-push");
        Ok(Self {
            repo,
            text: read(&path),
            previous: dir.join("pre-push.before-observe"),
            is_shared: !dir.starts_with(&repo.root) && !dir.starts_with(&repo.common_dir),
            path,
        })
    }

    pub fn is_ours(&self) -> bool {
        script::is_ours(&self.text)
    }

    pub fn serves_us(&self) -> bool {
        let (own, others) = script::arms(&self.text, &self.repo.common_dir);
        self.is_ours() && (others.is_empty() || !own.is_empty())
    }

    pub fn is_tracked(&self) -> bool {
        self.repo.git.optional(&["ls-files", "--", self.path.as_str()]).is_some()
    }

    pub fn is_private_copy(&self) -> bool {
        !self.path.is_symlink() && !self.is_tracked()
    }

    pub fn manager(&self) -> Option<Manager> {
        let by_hand = Manager::script("the repository", &self.path);
        match Manager::of(self.repo, &self.path, &self.text).filter(|it| it.has_the_hook) {
            None if !self.is_ours() && (self.is_tracked() || by_hand.calls_us()) => Some(by_hand),
            known => known,
        }
    }

    /// The new file is complete before anything moves.
    pub fn write(&self, text: &str, displaces: bool) -> Result<()> {
        let write = || -> std::io::Result<()> {
            let draft = files::draft(&self.path, text, 0o777)?;
            if displaces {
                fs::rename(&self.path, &self.previous)?;
            }
            Ok(draft.persist(&self.path).map(drop)?)
        };
        let hint = "check that directory's permissions";
        write().map_err(|error| usage(format!("cannot write {}: {error}", self.path), hint))
    }
}

pub fn read(path: &Utf8Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// A link that leads nowhere counts.
pub fn exists(path: &Utf8Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn is_executable(path: &Utf8Path) -> bool {
    access(path.as_std_path(), Access::EXEC_OK).is_ok()
}
