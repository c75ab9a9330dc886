//! Fetches from the user's own remotes, with their settings and logins, into the scratch store.
//!
//! A remote is only ever named as their config names it, and their repository is not written.

use super::git::records;
use super::unattended;
use super::{Git, Repo, Store};
use crate::exit::cannot_observe;
use crate::model::event;
use crate::text::{one_line, without_credentials};
use anyhow::Result;
use camino::Utf8PathBuf;
use std::time::Duration;

/// Files come only when they are asked for by id, so that history costs little.
const FETCH: &str = "fetch --progress --stdin --filter=blob:none --refmap= --no-tags --no-prune \
    --no-write-fetch-head --no-recurse-submodules --no-auto-gc --no-write-commit-graph";
const SETTINGS: [&str; 4] = [
    "core.bare=true",
    "core.hooksPath=/dev/null",
    "fetch.bundleURI=",
    // A partial clone has commits whose files it lacks, so it must not claim any.
    "fetch.negotiationAlgorithm=noop",
];
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Remotes<'a> {
    repo: &'a Repo,
    store: &'a Store,
    /// In the order in which they are tried.
    pub names: Vec<String>,
}

impl<'a> Remotes<'a> {
    /// Those that a partial clone was made from. A complete clone has none.
    pub fn promising(repo: &'a Repo, store: &'a Store) -> Self {
        Self { repo, store, names: repo.promisors().to_vec() }
    }

    pub fn all(repo: &'a Repo, store: &'a Store) -> Self {
        let listing = repo.git.optional(&["remote"]).unwrap_or_default();
        let mut names: Vec<String> = listing.lines().map(Into::into).collect();
        names.sort_by_key(|name| (name != "origin", name != "upstream"));
        Self { repo, store, names }
    }

    /// Asks each remote for all of `wanted` at once, until one has it. `what` is for the user.
    pub fn fetch(&self, what: &str, wanted: &[String], depth: Option<u32>) -> Result<()> {
        let git = self.git_with_users_settings()?;
        let mut first_failure = None;
        for name in &self.names {
            event::status(&format!("fetching {what} from {name}"));
            let git = (git.clone().with_config(&format!("remote.{name}.promisor=true")))
                .with_config(&format!("remote.{name}.partialCloneFilter=blob:none"));
            let depth = depth.map(|depth| format!("--depth={depth}"));
            let args: Vec<&str> =
                FETCH.split(' ').chain(depth.as_deref()).chain(["--", name]).collect();
            let command = git.expression(&args).stdin_bytes(wanted.join("\n") + "\n");
            match unattended::run(&command, PATIENCE) {
                Ok(()) => return Ok(()),
                Err(said) => first_failure.get_or_insert((name, said)),
            };
        }
        let Some((name, said)) = first_failure else {
            let cause = format!("this clone lacks {what}, and has no remote");
            return Err(cannot_observe(cause, "add one with `git remote add`"));
        };
        let said = one_line(&without_credentials(&said), 400);
        Err(cannot_observe(
            format!("this clone lacks {what}, and fetching from {name} failed: {said}"),
            format!("check that `git ls-remote {name}` works here, and asks for no password"),
        ))
    }

    /// Git in the store, where it reads each config file that it would read in the checkout.
    fn git_with_users_settings(&self) -> Result<Git> {
        let mut git = Git::at(&self.repo.root).with_env("GIT_DIR", self.store.dir.as_str());
        let mut read = self.config_files(&git)?;
        for file in self.config_files(&self.repo.git)? {
            // One file may include the next, and a header that is set twice is sent twice.
            if !read.contains(&file) {
                git = git.with_config(&format!("include.path={file}"));
                read = self.config_files(&git)?;
            }
        }
        Ok(SETTINGS.into_iter().fold(git, Git::with_config))
    }

    fn config_files(&self, git: &Git) -> Result<Vec<Utf8PathBuf>> {
        let listing =
            git.bytes(&["config", "--list", "--show-origin", "--name-only", "-z"], b"")?;
        let origins = records(&listing).step_by(2).flat_map(std::str::from_utf8);
        let files = origins.filter_map(|origin| origin.strip_prefix("file:"));
        Ok(files.flat_map(|file| self.repo.root.join(file).canonicalize_utf8()).collect())
    }
}
