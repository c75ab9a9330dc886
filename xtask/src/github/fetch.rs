//! Fetches a pull request with the user's git config and credentials, but into the scratch store.
//!
//! The user's `.git` is not written, and nothing that the pull request names is ever contacted:
//! GitHub keeps a fork's commits in the base repository, under `refs/pull`.

use super::failed;
use super::project::{self, Project};
use super::pull::{Pull, commit_in};
use crate::change::{Base, Git, Repo, Selector, Store, Target};
use crate::model::event;
use anyhow::Result;

/// Each of these turns off something that would write to the user's repository.
const FETCH: &str = "fetch --quiet --no-write-fetch-head --refmap= --no-tags --no-prune \
    --no-recurse-submodules --no-auto-gc --no-write-commit-graph";

impl Pull {
    /// Its head, against its own base unless `asked` is one that the user named.
    pub fn fetch(&self, repo: &Repo, store: &Store, asked: Base) -> Result<Selector> {
        let source = Source::new(repo, store, &self.project);
        let head_ref = format!("refs/pull/{}/head", self.number);
        let base_ref = format!("refs/heads/{}", self.base_branch);
        event::status(&format!("fetching {} from {}", self.name(), source.location));
        let listing = source.run("ls-remote", &[&head_ref, &base_ref])?;
        let tip = |name: &str| {
            let mut entries = listing.lines().filter_map(|line| line.split_once('\t'));
            entries.find(|entry| entry.1 == name).map(|entry| entry.0.to_owned())
        };
        let (head, base_tip) = (tip(&head_ref), tip(&base_ref));
        let head = head.ok_or_else(|| {
            let hint = format!("add {} as a git remote", self.project.slug);
            failed(format!("{} has no {head_ref}", source.location), hint)
        })?;
        match base_tip {
            Some(_) => source.fetch(&[&head_ref, &base_ref])?,
            None => source.fetch(&[&head_ref])?,
        }
        if !source.obtains(&head) {
            let cause = format!("{} moved while it was fetched", self.name());
            return Err(failed(cause, "run this again"));
        }
        if head != self.head {
            let cause = format!("GitHub gave {} as the head, but {head_ref} is {head}", self.head);
            event::warn(&format!("{cause}, which is what gets tested"));
        }

        let name = format!("origin/{}", self.base_branch);
        let base = match asked {
            Base::Named(named) if named != name || repo.commit(&named).is_some() => {
                Base::Named(named)
            }
            _ => match self.base_commit(&source, &head, base_tip) {
                Some(commit) => Base::Commit { commit, name },
                None => Base::None,
            },
        };
        let label = format!("pull request {}", self.number);
        Ok(Selector { target: Target::Fetched { commit: head, label }, base })
    }

    fn base_commit(&self, source: &Source, head: &str, tip: Option<String>) -> Option<String> {
        // After a merge the branch holds the head, and comparing with its tip would show nothing.
        let recorded = self.recorded_base.clone();
        let choices = if self.is_open { [tip, recorded] } else { [recorded, tip] };
        let base = choices.into_iter().flatten().find(|commit| source.obtains(commit))?;
        if source.store.git.optional(&["merge-base", &base, head]).is_some() {
            return Some(base);
        }
        // A shallow clone hides where the two parted. GitHub knows.
        let comparison = self.project.get(&format!("/compare/{base}...{head}?per_page=1")).ok();
        let fork = comparison.and_then(|reply| commit_in(&reply["merge_base_commit"]["sha"]));
        Some(fork.filter(|commit| source.obtains(commit)).unwrap_or(base))
    }
}

struct Source<'a> {
    /// A remote's name, or a URL without credentials.
    location: String,
    is_partial_clone: bool,
    git: Git,
    store: &'a Store,
}

impl<'a> Source<'a> {
    fn new(repo: &Repo, store: &'a Store, project: &Project) -> Self {
        let mut git = (repo.git.clone())
            .with_env("GIT_OBJECT_DIRECTORY", store.dir.join("objects"))
            .with_config("core.hooksPath=/dev/null")
            .with_config("fetch.bundleURI=");
        let has = |pattern| repo.git.optional(&["config", "--get-regexp", pattern]).is_some();
        // Beside another helper, git would hand gh's token to that one to keep.
        if !has(r"^credential\..*helper$") {
            git = git.with_config("credential.helper=!gh auth git-credential");
        }
        let is_partial_clone = !repo.promisors().is_empty();
        Self { location: location(repo, project), is_partial_clone, git, store }
    }

    fn fetch(&self, wanted: &[&str]) -> Result<()> {
        // A partial clone claims commits whose files it lacks, so it cannot be the starting point.
        let complete = if self.is_partial_clone { " --no-filter --refetch" } else { "" };
        self.run(&format!("{FETCH}{complete}"), wanted).map(drop)
    }

    fn obtains(&self, commit: &str) -> bool {
        let is_here = || self.store.git.text(&["cat-file", "-e", commit]).is_ok();
        is_here() || (self.fetch(&[commit]).is_ok() && is_here())
    }

    fn run(&self, command: &str, refs: &[&str]) -> Result<String> {
        let command = Vec::from_iter(command.split(' '));
        self.git.text(&[&command[..], &["--", &self.location], refs].concat()).map_err(|error| {
            let hint = format!("check that `git ls-remote {}` works here", self.location);
            failed(error.to_string(), hint)
        })
    }
}

/// The remote for `project`; else `origin` if that is a mirror; else a URL of the remotes' kind.
fn location(repo: &Repo, project: &Project) -> String {
    let remotes = project::remotes(repo);
    let exact =
        remotes.iter().find(|remote| remote.project.as_ref().is_some_and(|it| it.is(project)));
    if let Some(remote) = exact.or(remotes.first().filter(|remote| remote.project.is_none())) {
        return remote.name.clone();
    }
    let over_ssh =
        remotes.iter().filter(|remote| project::is_ssh(&remote.url)).find_map(|remote| {
            let known = remote.project.as_ref().filter(|known| known.host == project.host)?;
            Some(remote.url.rsplit_once(&known.slug)?.0.to_owned())
        });
    let start = over_ssh.unwrap_or_else(|| format!("https://{}/", project.host));
    format!("{start}{}.git", project.slug)
}
