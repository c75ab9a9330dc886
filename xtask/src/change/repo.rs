//! The user's repository, which we only read.

use super::Git;
use crate::exit::usage;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use std::sync::OnceLock;

#[derive(Clone, Debug)]
pub struct Repo {
    /// The top of the checkout.
    pub root: Utf8PathBuf,
    /// The git directory that linked worktrees share.
    pub common_dir: Utf8PathBuf,
    pub object_format: String,
    pub git: Git,
    promisors: OnceLock<Vec<String>>,
}

impl Repo {
    /// The repository around the current directory.
    pub fn discover() -> Result<Self> {
        Self::around(Utf8Path::new("."))
    }

    pub fn around(dir: &Utf8Path) -> Result<Self> {
        let question = [
            "rev-parse",
            "--path-format=absolute",
            "--show-toplevel",
            "--git-common-dir",
            "--show-object-format",
        ];
        let hint = "run this inside a git checkout, or name one with -C DIR";
        let answer = match Git::at(dir).text(&question) {
            Err(error) if which::which("git").is_ok() => {
                return Err(usage(error.to_string(), hint));
            }
            answer => answer?,
        };
        match answer.lines().collect::<Vec<_>>()[..] {
            [root, common_dir, object_format] if Utf8Path::new(root).is_dir() => Ok(Self {
                root: root.into(),
                common_dir: common_dir.into(),
                object_format: object_format.into(),
                git: Git::at(root.into()),
                promisors: OnceLock::new(),
            }),
            _ => Err(usage(
                "cannot locate the checkout",
                "use git 2.31 or later, in a directory whose path is UTF-8",
            )),
        }
    }

    /// The commit that `name` stands for.
    pub fn commit(&self, name: &str) -> Option<String> {
        let peeled = format!("{name}^{{commit}}");
        self.git.optional(&["rev-parse", "--verify", "--quiet", "--end-of-options", &peeled])
    }

    /// Where git keeps one of its own files, for this worktree.
    pub fn git_path(&self, name: &str) -> Result<Utf8PathBuf> {
        Ok(self.git.text(&["rev-parse", "--path-format=absolute", "--git-path", name])?.into())
    }

    /// A file's text as a commit has it.
    pub fn read(&self, commit: &str, path: &str) -> Option<String> {
        self.git.file(commit, path)
    }

    /// The remotes that hold what a partial clone lacks. A complete clone has none.
    pub fn promisors(&self) -> &[String] {
        self.promisors.get_or_init(|| {
            let keys = r"^(remote\..*\.promisor|extensions\.partialclone)$";
            let listing = self.git.optional(&["config", "--get-regexp", keys]).unwrap_or_default();
            let remote = |line: &str| match line.split_once(' ').unwrap_or((line, "true")) {
                ("extensions.partialclone", name) => Some(name.to_owned()),
                (_, "false" | "no" | "off" | "0") => None,
                (key, _) => {
                    Some(key.strip_prefix("remote.")?.strip_suffix(".promisor")?.to_owned())
                }
            };
            listing.lines().filter_map(remote).collect()
        })
    }

    /// The checked-out branch, unless HEAD is detached.
    pub fn branch(&self) -> Option<String> {
        self.git.optional(&["symbolic-ref", "--quiet", "--short", "HEAD"])
    }
}
