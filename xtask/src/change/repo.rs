//! The user's repository, which we only read.

use super::Git;
use super::objects::Objects;
use crate::exit::usage;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use std::sync::{Arc, OnceLock};

#[derive(Clone, Debug)]
pub struct Repo {
    /// The top of the checkout.
    pub root: Utf8PathBuf,
    /// The git directory that linked worktrees share.
    pub common_dir: Utf8PathBuf,
    pub object_format: String,
    pub git: Git,
    known: Arc<Known>,
}

/// What git is asked only once.
#[derive(Debug, Default)]
struct Known {
    refs: OnceLock<Vec<Ref>>,
    config: OnceLock<Config>,
}

/// A local or remote-tracking branch. The names are full ones, or empty.
#[derive(Debug)]
pub(super) struct Ref {
    pub name: String,
    pub commit: String,
    pub upstream: String,
    /// What a symbolic one leads to.
    pub target: String,
    pub is_checked_out: bool,
}

impl Ref {
    /// Such as `origin/main`, for `refs/remotes/origin/HEAD` too.
    pub fn short_name(&self) -> Option<&str> {
        if self.target.is_empty() { &self.name } else { &self.target }.splitn(3, '/').last()
    }
}

#[derive(Debug, Default)]
struct Config {
    promisors: Vec<String>,
    filter_keys: Vec<String>,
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
                known: Arc::default(),
            }),
            _ => Err(usage(
                "cannot locate the checkout",
                "use git 2.31 or later, in a directory whose path is UTF-8",
            )),
        }
    }

    /// Starts on what every run asks, beside whatever the caller does next.
    pub fn read_ahead(&self) {
        let repo = self.clone();
        std::thread::spawn(move || _ = repo.config());
    }

    /// The commit that `name` stands for.
    pub fn commit(&self, name: &str) -> Option<String> {
        let listed = self.known.refs.get().filter(|_| name == "HEAD");
        if let Some(branch) = listed.into_iter().flatten().find(|it| it.is_checked_out) {
            return Some(branch.commit.clone());
        }
        let peeled = format!("{name}^{{commit}}");
        self.git.optional(&["rev-parse", "--verify", "--quiet", "--end-of-options", &peeled])
    }

    /// Where git keeps one of its own files, for this worktree.
    pub fn git_path(&self, name: &str) -> Result<Utf8PathBuf> {
        Ok(self.git.text(&["rev-parse", "--path-format=absolute", "--git-path", name])?.into())
    }

    /// A file's text as a commit has it.
    pub fn read(&self, commit: &str, path: &str) -> Option<String> {
        Objects::of(&self.git).text(commit, path)
    }

    /// The remotes that hold what a partial clone lacks. A complete clone has none.
    pub fn promisors(&self) -> &[String] {
        &self.config().promisors
    }

    /// Such as `filter.lfs.clean`.
    pub(super) fn filter_keys(&self) -> &[String] {
        &self.config().filter_keys
    }

    fn config(&self) -> &Config {
        self.known.config.get_or_init(|| {
            let keys = r"^(filter\..*|remote\..*\.promisor|extensions\.partialclone)$";
            let listing = self.git.optional(&["config", "-z", "--get-regexp", keys]);
            let mut config = Config::default();
            for entry in listing.unwrap_or_default().split_terminator('\0') {
                match entry.split_once('\n').unwrap_or((entry, "true")) {
                    (key, _) if key.starts_with("filter.") => config.filter_keys.push(key.into()),
                    ("extensions.partialclone", name) => config.promisors.push(name.into()),
                    (_, "false" | "no" | "off" | "0") => {}
                    (key, _) => {
                        let name = || key.strip_prefix("remote.")?.strip_suffix(".promisor");
                        config.promisors.extend(name().map(Into::into));
                    }
                }
            }
            config
        })
    }

    pub(super) fn refs(&self) -> &[Ref] {
        self.known.refs.get_or_init(|| {
            let format = "--format=%(refname) %(objectname) %(upstream) %(symref) %(HEAD)";
            let listing =
                self.git.optional(&["for-each-ref", format, "refs/heads", "refs/remotes"]);
            let parse = |line: &str| {
                let mut fields = line.split(' ').map(str::to_owned);
                Some(Ref {
                    name: fields.next()?,
                    commit: fields.next()?,
                    upstream: fields.next()?,
                    target: fields.next()?,
                    is_checked_out: fields.next()? == "*",
                })
            };
            listing.unwrap_or_default().lines().filter_map(parse).collect()
        })
    }

    /// The checked-out branch, unless HEAD is detached.
    pub fn branch(&self) -> Option<String> {
        self.git.optional(&["symbolic-ref", "--quiet", "--short", "HEAD"])
    }
}
