//! The trees and files that a partial clone has left on its remote.

use super::remote::Remotes;
use super::{Repo, Store};
use crate::exit::cannot_observe;
use crate::text::count;
use anyhow::Result;
use camino::Utf8Path;

/// A missing tree hides what is missing below it. So one fetch brings the trees, and one the files.
const MAX_FETCHES: usize = 2;

/// A shallow clone may be about to fetch history, which comes without files.
pub fn may_lack_files(repo: &Repo, store: &Store) -> bool {
    store.has_fetched_history() || store.shallow_commits().is_some() || !repo.promisors().is_empty()
}

/// Makes sure that the store has all the files of these commits.
pub fn complete(repo: &Repo, store: &Store, commits: &[&str]) -> Result<()> {
    let remotes = if store.has_fetched_history() {
        Remotes::all(repo, store)
    } else {
        Remotes::promising(repo, store)
    };
    if remotes.names.is_empty() || commits.is_empty() {
        return Ok(());
    }
    let mut missing = missing_from(store, commits)?;
    for _ in 0..MAX_FETCHES {
        if missing.is_empty() {
            break;
        }
        remotes.fetch(&count(missing.len(), "object"), &missing, None)?;
        missing = missing_from(store, commits)?;
    }
    let Some(object) = missing.first() else { return Ok(()) };
    let cause = format!("this clone lacks the object {object}, and its remote did not send it");
    Err(cannot_observe(cause, "run `git fetch --refetch --no-filter`"))
}

fn missing_from(store: &Store, commits: &[&str]) -> Result<Vec<String>> {
    // Peeled, so that an unknown commit is an error and not one more thing to fetch.
    let input: String = commits.iter().map(|commit| format!("{commit}^{{commit}}\n")).collect();
    let args = ["rev-list", "--objects", "--no-walk", "--missing=print", "--quiet", "--stdin"];
    let listing = String::from_utf8(store.git.bytes(&args, input.as_bytes())?)?;
    Ok(listing.lines().filter_map(|line| line.strip_prefix('?')).map(Into::into).collect())
}

/// A file's text as a commit has it, for a time at which the run has no store yet.
pub fn read_or_fetch(repo: &Repo, commit: &str, path: &str) -> Option<String> {
    let listing = ["ls-tree", commit, "--", path];
    let text = repo.read(commit, path);
    if text.is_some()
        || repo.promisors().is_empty()
        || repo.git.text(&listing).is_ok_and(|entry| entry.is_empty())
    {
        return text;
    }
    let scratch = tempfile::tempdir().ok()?;
    let store = Store::create(repo, &Utf8Path::from_path(scratch.path())?.join("store")).ok()?;
    let fetch = |id: &str| Remotes::promising(repo, &store).fetch(path, &[id.into()], None).ok();
    if store.git.text(&listing).is_err() {
        fetch(&store.git.optional(&["log", "-1", "--format=%T", commit])?)?;
    }
    fetch(store.git.optional(&listing)?.split_whitespace().nth(2)?)?;
    store.objects.text(commit, path)
}
