//! What is tested, and against what.

use super::git::first_bytes;
use super::hunks::Patch;
use super::submodules::flattened;
use super::{Branches, Repo, Store, Tree, both, partial, shallow, snapshot};
use crate::exit::usage;
use crate::model::{Hunk, Rewrite, SourceFile, Sources, Subset};
use crate::text::clip;
use anyhow::{Context, Result};
use std::sync::{Arc, OnceLock};

const DEFAULT_BRANCHES: &[&str] = &["HEAD", "main", "master"];

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Target {
    /// Commits plus staged edits.
    #[default]
    Staged,
    /// Also unstaged and untracked files.
    Worktree,
    Head,
    /// A revision that need not be checked out.
    Rev(String),
    /// A commit fetched into the [`Store`], and what to call it.
    Fetched {
        commit: String,
        label: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Base {
    /// The upstream, else the remote's default branch.
    #[default]
    Default,
    /// A revision of the user's.
    Named(String),
    /// A commit that the caller found, and the name under which the guest knows it.
    Commit {
        commit: String,
        name: String,
    },
    None,
}

/// The base is always the merge base of the target and what `base` names.
#[derive(Clone, Debug, Default)]
pub struct Selector {
    pub target: Target,
    pub base: Base,
}

#[derive(Clone)]
pub struct Side {
    /// For uncommitted edits, a commit that exists only in the store.
    pub commit: String,
    pub name: String,
    pub tree: Tree,
}

pub struct Change {
    pub repo: Repo,
    pub store: Arc<Store>,
    pub head: Side,
    pub base: Option<Side>,
    /// The newest real commit under test. Only a repository without commits has none.
    pub commit: Option<String>,
    /// The paths that differ from the base.
    pub files: Vec<String>,
    /// Whether the commits under test are the ones checked out.
    pub is_checked_out: bool,
    /// Whether they are a pull request's, and not in the user's repository.
    pub is_fetched: bool,
    /// What a reader should know about this comparison.
    pub notes: Vec<String>,
    patch: OnceLock<Patch>,
}

impl Change {
    pub fn resolve(repo: &Repo, store: Arc<Store>, selector: &Selector) -> Result<Self> {
        let commit = match &selector.target {
            Target::Fetched { commit, .. } => Some(commit.clone()),
            Target::Rev(name) => Some(known_commit(repo, name)?),
            Target::Head => Some(known_commit(repo, "HEAD")?),
            Target::Staged | Target::Worktree => repo.commit("HEAD"),
        };
        let mut notes = Vec::new();
        let mut find_fork = || match &commit {
            Some(commit) => fork_point(repo, &store, selector, commit, &mut notes),
            None => Ok(None),
        };
        // Only a clone that may lack files has to know both sides before it reads either.
        let mut known_fork = None;
        if partial::may_lack_files(repo, &store) {
            let fork = known_fork.insert(find_fork()?);
            let sides = commit.iter().chain(fork.iter().map(|(commit, _)| commit));
            partial::complete(repo, &store, &Vec::from_iter(sides.map(String::as_str)))?;
        }
        let find_head = || -> Result<Side> {
            let (commit, name) = with_edits(repo, &store, &selector.target, commit.as_deref())?;
            Ok(Side { tree: flattened(repo, &store, &commit)?, commit, name })
        };
        let find_base = || -> Result<Option<Side>> {
            let Some((commit, name)) = known_fork.map_or_else(find_fork, Ok)? else {
                return Ok(None);
            };
            Ok(Some(Side { tree: flattened(repo, &store, &commit)?, commit, name }))
        };
        let (head, base) = both(find_head, find_base);
        let (base, head) = (base?, head?);
        let differences =
            base.as_ref().map(|base| store.differences(base.tree.id(), head.tree.id()));
        let differences = differences.transpose()?.unwrap_or_default();
        let files: Vec<String> =
            differences.iter().map(|file| String::from_utf8_lossy(&file.new.path).into()).collect();
        match &base {
            None => notes.push(
                "Nothing was compared: there is no base. Name one with --against REF.".into(),
            ),
            Some(base) if files.is_empty() => {
                notes.push(format!(
                    "Nothing was compared: there is no difference from {}.",
                    base.name
                ));
            }
            Some(_) => {}
        }
        let is_checked_out = !matches!(selector.target, Target::Rev(_) | Target::Fetched { .. });
        Ok(Self {
            repo: repo.clone(),
            store,
            head,
            base,
            commit,
            files,
            is_checked_out,
            is_fetched: matches!(selector.target, Target::Fetched { .. }),
            notes,
            patch: OnceLock::new(),
        })
    }

    /// The files of any commit, submodules included.
    pub fn tree_of(&self, commit: &str) -> Result<Tree> {
        match self.base.iter().chain([&self.head]).find(|side| side.commit == commit) {
            Some(side) => Ok(side.tree.clone()),
            None => {
                partial::complete(&self.repo, &self.store, &[commit])?;
                flattened(&self.repo, &self.store, commit)
            }
        }
    }

    /// Whether the default branch contains `commit`, so that its code is the project's own.
    pub fn trusts(&self, commit: &str) -> bool {
        let default = Branches::of(&self.repo).default();
        default.is_some_and(|branch| self.is_in_history_of(commit, &branch.commit))
    }

    pub fn is_in_history_of(&self, commit: &str, tip: &str) -> bool {
        commit == tip || self.store.git.text(&["merge-base", "--is-ancestor", commit, tip]).is_ok()
    }

    /// The base, if it differs from what is tested.
    pub fn compared_base(&self) -> Option<&Side> {
        if self.files.is_empty() { None } else { self.base.as_ref() }
    }

    /// Such as "HEAD (1a2b3c4d5) against origin/main (5e6f7a8b9)".
    pub fn describe(&self) -> String {
        let named = |name: &str, commit: &str| {
            if commit.starts_with(name) {
                commit[..9].to_owned()
            } else {
                format!("{name} ({})", &commit[..9])
            }
        };
        let head = named(&self.head.name, self.commit.as_ref().unwrap_or(&self.head.commit));
        match &self.base {
            Some(base) => format!("{head} against {}", named(&base.name, &base.commit)),
            None => format!("{head}, with no base"),
        }
    }

    /// The unified diff, cut at `limit` bytes.
    pub fn diff(&self, limit: usize) -> Result<String> {
        let Some(base) = self.compared_base() else { return Ok(String::new()) };
        let args = ["diff-tree", "-r", "-p", "-M", base.tree.id(), self.head.tree.id()];
        let diff = first_bytes(&self.store.git.expression(&args), limit as u64 + 1)?;
        Ok(clip(&String::from_utf8_lossy(&diff), limit))
    }

    /// The messages of the commits under test, newest first, separated by NULs.
    pub fn messages(&self) -> String {
        let (Some(base), Some(commit)) = (&self.base, &self.commit) else { return String::new() };
        let range = format!("{}..{commit}", base.commit);
        let log = self.store.git.optional(&["log", "-z", "-n", "200", "--format=%B", &range]);
        clip(&log.unwrap_or_default(), 64 << 10)
    }

    /// The base with only these of the change's hunks.
    pub fn partial(&self, subset: &Subset, rewrites: &[Rewrite]) -> Result<Tree> {
        self.patch()?.apply(subset, rewrites)
    }

    fn patch(&self) -> Result<&Patch> {
        let base = &self.base.as_ref().context("there is no base")?.tree;
        if let Some(patch) = self.patch.get() {
            return Ok(patch);
        }
        let patch = Patch::between(base, &self.head.tree)?;
        Ok(self.patch.get_or_init(|| patch))
    }
}

impl Sources for Change {
    fn is_compared(&self) -> bool {
        self.compared_base().is_some()
    }

    fn hunks(&self) -> Result<Vec<Hunk>> {
        if self.is_compared() { Ok(self.patch()?.hunks()) } else { Ok(Vec::new()) }
    }

    fn read(&self, path: &str) -> SourceFile {
        self.head.tree.source(path).unwrap_or_default()
    }

    fn read_base(&self, path: &str) -> SourceFile {
        self.base.as_ref().and_then(|base| base.tree.source(path)).unwrap_or_default()
    }

    fn lines_with(&self, needle: &str, glob: &str, at_most: usize) -> Vec<String> {
        let line_at = |(path, number): (String, u32)| {
            self.read(&path).line(number as usize - 1).map(str::to_owned)
        };
        self.head.tree.grep(needle, &[glob]).into_iter().take(at_most).filter_map(line_at).collect()
    }

    fn commit_messages(&self) -> Vec<String> {
        self.messages().split('\0').map(str::to_owned).collect()
    }
}

fn known_commit(repo: &Repo, name: &str) -> Result<String> {
    repo.commit(name).ok_or_else(|| {
        usage(
            format!("`{name}` is not a commit in this repository"),
            "check the spelling, or `git fetch` it",
        )
    })
}

/// The commit that holds everything under test, and its name.
fn with_edits(
    repo: &Repo,
    store: &Store,
    target: &Target,
    commit: Option<&str>,
) -> Result<(String, String)> {
    let committed = match commit {
        Some(commit) => commit.to_owned(),
        None => repo.git.text(&["hash-object", "-t", "tree", "--stdin"])?,
    };
    let (tree, name) = match target {
        Target::Head => return Ok((committed, "HEAD".into())),
        Target::Rev(name) | Target::Fetched { label: name, .. } => {
            return Ok((committed, name.clone()));
        }
        Target::Staged => (snapshot::staged(repo, store, &committed)?, "HEAD plus staged edits"),
        Target::Worktree => {
            let staged = snapshot::staged(repo, store, &committed)?;
            let tree = snapshot::worktree(repo, store, staged.as_ref().unwrap_or(&committed))?;
            let is_edited = !store.differences(&committed, &tree)?.is_empty();
            (is_edited.then_some(tree), "the working tree")
        }
    };
    match (tree, commit) {
        (Some(tree), _) => Ok((store.write_commit(&tree, commit)?, name.into())),
        (None, Some(_)) => Ok((committed, "HEAD".into())),
        (None, None) => {
            Err(usage("this repository has no commit yet", "commit or stage some files"))
        }
    }
}

/// The base's commit and name.
fn fork_point(
    repo: &Repo,
    store: &Store,
    selector: &Selector,
    head: &str,
    notes: &mut Vec<String>,
) -> Result<Option<(String, String)>> {
    let tip = match &selector.base {
        Base::None => None,
        Base::Commit { commit, name } => Some((commit.clone(), name.clone())),
        Base::Named(name) => match known_commit(repo, name) {
            Ok(commit) => Some((commit, name.clone())),
            Err(unknown) => {
                Some((shallow::fetch_branch(repo, store, name)?.ok_or(unknown)?, name.clone()))
            }
        },
        Base::Default => default_base(repo, &selector.target),
    };
    let Some((tip, name)) = tip else { return Ok(None) };
    if tip == head {
        return Ok(Some((tip, name)));
    }
    let fork = match shallow::merge_base(repo, store, &tip, head) {
        // The caller has looked for the fork already, and may know it from elsewhere.
        Err(_) if matches!(selector.base, Base::Commit { .. }) => None,
        fork => fork?,
    };
    let fork = fork.unwrap_or_else(|| {
        notes.push(format!(
            "{name} shares no known history with the change, so its tip is the base."
        ));
        tip
    });
    Ok(Some((fork, name)))
}

fn default_base(repo: &Repo, target: &Target) -> Option<(String, String)> {
    let refs = repo.refs();
    let named = |name: &str| refs.iter().find(|it| it.name == name);
    let branch = match target {
        Target::Rev(name) if name != "HEAD" => named(&format!("refs/heads/{name}")),
        Target::Fetched { .. } => None,
        _ => refs.iter().find(|it| it.is_checked_out),
    };
    let remotes =
        refs.iter().filter_map(|it| it.name.strip_prefix("refs/remotes/")?.split('/').next());
    let mut defaults = ["origin"].into_iter().chain(remotes).flat_map(|remote| {
        DEFAULT_BRANCHES.iter().map(move |branch| format!("refs/remotes/{remote}/{branch}"))
    });
    let found = branch
        .and_then(|it| named(&it.upstream))
        .or_else(|| defaults.find_map(|name| named(&name)))?;
    Some((found.commit.clone(), found.short_name()?.into()))
}
