//! Turns uncommitted edits into trees in the scratch repository.

use super::git::records;
use super::store::parse_raw_diff;
use super::{Git, Repo, Store};
use crate::exit::usage;
use anyhow::Result;

/// `head` with the staged edits, or `None` if there are none.
pub fn staged(repo: &Repo, store: &Store, head: &str) -> Result<Option<String>> {
    let args = ["diff-index", "--cached", "-z", "--no-renames", "--ita-invisible-in-index", head];
    let output = repo.git.bytes(&args, b"")?;
    if records(&output).step_by(2).any(|header| header.ends_with(b" U")) {
        return Err(usage(
            "the index has unresolved conflicts",
            "resolve them and `git add` the files, or test a commit with --rev",
        ));
    }
    let edits: Vec<_> =
        parse_raw_diff(&output).into_iter().map(|difference| difference.new).collect();
    if edits.is_empty() { Ok(None) } else { store.edited(head, &edits).map(Some) }
}

/// Git may run a clean filter just to see whether a file has changed.
pub fn without_filters(repo: &Repo) -> Git {
    repo.filter_keys().iter().fold(repo.git.clone(), |git, key| {
        git.with_config(&format!("{key}={}", if key.ends_with(".required") { "false" } else { "" }))
    })
}

/// `staged` with unstaged edits and untracked files that are not ignored.
pub fn worktree(repo: &Repo, store: &Store, staged: &str) -> Result<String> {
    let git = without_filters(repo);
    let edited =
        git.bytes(&["diff-files", "-z", "--name-only", "--ignore-submodules=dirty"], b"")?;
    let untracked = git.bytes(&["ls-files", "-z", "--others", "--exclude-standard"], b"")?;
    // A path that ends in a slash is a repository of its own, not part of this one.
    let paths = records(&edited).chain(records(&untracked)).filter(|path| !path.ends_with(b"/"));
    let paths: Vec<u8> = paths.flat_map(|path| [path, b"\0"].concat()).collect();
    store.build_tree(staged, |git| {
        let git = git
            .clone()
            .with_env("GIT_DIR", store.dir.as_str())
            .with_env("GIT_WORK_TREE", repo.root.as_str())
            .with_config("core.bare=false");
        let args = [
            "-C",
            repo.root.as_str(),
            "update-index",
            "--add",
            "--remove",
            "--replace",
            "-z",
            "--stdin",
        ];
        git.bytes(&args, &paths)
    })
}
