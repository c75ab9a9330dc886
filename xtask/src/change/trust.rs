//! A change cannot widen its own sandbox without the user's approval.

use super::tree::read_text;
use super::{Change, Repo};
use crate::config::{ConfigFile, Settings, cache};
use crate::exit::usage;
use crate::model::event;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

const APPROVALS: &str = "approvals-v1";

/// Stops unless the commits under test leave the sandbox's settings alone, or the user accepts
/// their edit. The settings in force come from the checkout, so other commits need no check.
pub fn require_approval(change: &Change, settings: &Settings, dry_run: bool) -> Result<()> {
    let Some(difference) = policy_edit(change, settings) else { return Ok(()) };
    if cache::recall(APPROVALS, &key(&change.repo, settings)).is_some() {
        return Ok(());
    }
    event::warn(&format!("the commits under test edit the sandbox's settings:\n{difference}"));
    if dry_run {
        event::status("a real run needs approval for that: at its prompt, or with --trust-config");
        return Ok(());
    }
    let answer = event::ask("Run with these settings? [y/N]").unwrap_or_default();
    if !matches!(answer.to_lowercase().as_str(), "y" | "yes") {
        return Err(usage(
            format!("the edit to {} is not approved", settings.config_path),
            "read it, then pass --trust-config; or check out the base and test the change with --rev",
        ));
    }
    approve(&change.repo, settings);
    Ok(())
}

/// Remembers that the user accepts exactly these settings in this repository.
pub fn approve(repo: &Repo, settings: &Settings) {
    cache::remember(APPROVALS, &key(repo, settings), &settings.policy);
}

fn key(repo: &Repo, settings: &Settings) -> String {
    format!("{}\n{}", repo.common_dir, settings.policy)
}

fn policy_edit(change: &Change, settings: &Settings) -> Option<String> {
    let (base, commit) = (change.base.as_ref()?, change.commit.as_ref()?);
    if base.commit == *commit {
        return None;
    }
    let policy_at = |commit: &str, path: &str| {
        let text = read_text(&change.store, commit, path).unwrap_or_default();
        ConfigFile::parse(&text).unwrap_or_default().policy()
    };
    let path = path_in_checkout(change, settings)?;
    if settings.policy.is_empty()
        && !Utf8Path::new(&path).ancestors().any(|file| base.tree.has(file.as_str()))
    {
        return None;
    }
    let before = policy_at(&base.commit, &path);
    if before == settings.policy {
        return None;
    }
    // With `--rev` or `--pr`, some of the commits under test may still be the checked-out ones.
    let git = &change.store.git;
    let shared = git.optional(&["merge-base", &change.repo.commit("HEAD")?, commit])?;
    if git.text(&["merge-base", "--is-ancestor", &shared, &base.commit]).is_ok() {
        return None;
    }
    // A committed link that leads out of the tree reads as no file, yet it changes the settings.
    let is_redirected = || settings.config_path.ancestors().take(2).any(|path| path.is_symlink());
    if before == policy_at(&shared, &path) && !is_redirected() {
        return None;
    }
    let only_in = |sign: char, one: &str, other: &str| -> Vec<String> {
        let lines = one.lines().filter(|line| !other.lines().any(|same| same == *line));
        lines.map(|line| format!("  {sign} {line}")).collect()
    };
    Some(
        [only_in('-', &before, &settings.policy), only_in('+', &settings.policy, &before)]
            .concat()
            .join("\n"),
    )
}

fn path_in_checkout(change: &Change, settings: &Settings) -> Option<String> {
    let root = &change.repo.root;
    let as_written =
        Utf8PathBuf::try_from(std::path::absolute(&settings.config_path).ok()?).ok()?;
    let is_plainly_inside = as_written.starts_with(root) && !as_written.as_str().contains("/../");
    let path = if is_plainly_inside { as_written } else { as_written.canonicalize_utf8().ok()? };
    Some(path.strip_prefix(root).ok()?.to_string())
}
