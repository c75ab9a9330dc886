//! The history that a shallow clone has left on its remote.

use super::remote::Remotes;
use super::{Repo, Store};
use anyhow::Result;

/// How far each fetch goes past the clone's edge. To git, the last means all the way.
const DEPTHS: [u32; 4] = [64, 512, 4096, i32::MAX as u32];
const FETCHED_BRANCH: &str = "refs/fetched-base";

/// Where two commits parted, fetching history until that is known. `None` if they share none.
pub fn merge_base(repo: &Repo, store: &Store, one: &str, other: &str) -> Result<Option<String>> {
    let find = || store.git.optional(&["merge-base", one, other]);
    let mut fork = find();
    for depth in DEPTHS {
        let edge = edge_above(store, [one, other], fork.as_deref())?;
        if edge.is_empty() {
            break;
        }
        let fetched = Remotes::all(repo, store).fetch("older commits", &edge, Some(depth));
        match fetched {
            Ok(()) => store.note_fetched_history(),
            Err(_) if fork.is_some() => break,
            Err(error) => return Err(error),
        }
        fork = find();
    }
    Ok(fork)
}

/// The commits whose parents are cut off, where those may hide a newer merge base than `fork`.
fn edge_above(store: &Store, tips: [&str; 2], fork: Option<&str>) -> Result<Vec<String>> {
    let Some(cut) = store.shallow_commits() else { return Ok(Vec::new()) };
    if fork.is_some_and(|fork| tips.contains(&fork)) {
        return Ok(Vec::new());
    }
    let mut limits = Vec::new();
    if let Some(fork) = fork {
        let time = store.git.text(&["log", "-1", "--format=%ct", fork])?;
        limits = vec![format!("--max-age={time}"), format!("^{fork}")];
    }
    let limits = limits.iter().map(String::as_str);
    let args: Vec<&str> =
        ["rev-list", "--max-parents=0"].into_iter().chain(limits).chain(tips).collect();
    Ok(store.git.text(&args)?.lines().filter(|root| cut.contains(root)).map(Into::into).collect())
}

/// The tip of the remote's branch `name`, such as `main` or `origin/main`. A shallow clone usually
/// has only one branch.
pub fn fetch_branch(repo: &Repo, store: &Store, name: &str) -> Result<Option<String>> {
    if store.shallow_commits().is_none() {
        return Ok(None);
    }
    let mut remotes = Remotes::all(repo, store);
    let split = |remote: &String| Some((remote.clone(), name.strip_prefix(&format!("{remote}/"))?));
    let mut branch = name;
    if let Some((remote, rest)) = remotes.names.iter().find_map(split) {
        (remotes.names, branch) = (vec![remote], rest);
    }
    let full = format!("refs/heads/{branch}");
    if remotes.names.is_empty() || store.git.text(&["check-ref-format", &full]).is_err() {
        return Ok(None);
    }
    match remotes.fetch(name, &[format!("+{full}:{FETCHED_BRANCH}")], Some(1)) {
        Err(error) if error.to_string().contains("couldn't find remote ref") => return Ok(None),
        fetched => fetched?,
    }
    store.note_fetched_history();
    store.git.text(&["rev-parse", FETCHED_BRANCH]).map(Some)
}
