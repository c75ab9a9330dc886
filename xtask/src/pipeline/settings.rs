//! The settings of one request, and which versions of the config they come from.

use super::request::Request;
use crate::change::{Branches, Change, Repo, Target, read_or_fetch};
use crate::config::{BackendName, CONFIG_PATH, ConfigFile, Policy, Settings};
use crate::ecosystems;
use anyhow::Result;

pub fn of(request: &Request, repo: &Repo) -> Result<Settings> {
    let mut settings = match &request.selector.target {
        Target::Fetched { commit, .. } if request.is_push => of_push(request, repo, commit)?,
        _ => Settings::load(&repo.root, &request.guest)?,
    };
    // A stranger's code gets a microVM, whatever the config allows, unless a backend is named.
    if request.pr.is_some() && request.guest.backend.is_none() {
        settings.backends = Some(vec![BackendName::Smolvm]);
    }
    Ok(settings)
}

/// The sandbox is the checkout's, or the default branch's where that has no config. The suites are
/// the pushed commit's.
fn of_push(request: &Request, repo: &Repo, pushed: &str) -> Result<Settings> {
    let path = repo.root.join(CONFIG_PATH);
    let mut borrowed = ConfigFile::default();
    let mut config = ConfigFile::load(&path, false)?;
    if !path.exists()
        && let Some(branch) = Branches::of(repo).default()
    {
        config = config_at(repo, &branch.commit)?.unwrap_or_default();
        borrowed.sandbox = config.sandbox.clone();
    }
    let own = config_at(repo, pushed)?;
    // A config that was never committed is the user's way to test any commit.
    let is_private = || path.exists() && repo.read("HEAD", CONFIG_PATH).is_none();
    let has_suites_of_change = own.is_some() || !is_private();
    if has_suites_of_change {
        config.suites = own.unwrap_or_default().suites;
        borrowed.suites = config.suites.clone();
    }
    let settings = Settings::of(config, &repo.root, &request.guest)?;
    Ok(Settings { borrowed: Policy::of(&borrowed), has_suites_of_change, ..settings })
}

fn config_at(repo: &Repo, commit: &str) -> Result<Option<ConfigFile>> {
    let parse = |text: String| ConfigFile::read(&text, &format!("{}:{CONFIG_PATH}", &commit[..9]));
    read_or_fetch(repo, commit, CONFIG_PATH).map(parse).transpose()
}

/// Whether a pushed commit and its base are from before the project's config, or apart from it,
/// and have no suite that can be found without one.
pub fn is_apart_from_the_suites(change: &Change, settings: &Settings) -> bool {
    let has_none = |tree: &crate::change::Tree| {
        !tree.has(CONFIG_PATH) && ecosystems::detect(tree, &[], &[], "").is_err()
    };
    let repo = &change.repo;
    let is_configured = || {
        let on_default = || read_or_fetch(repo, &Branches::of(repo).default()?.commit, CONFIG_PATH);
        settings.config_path.exists() || on_default().is_some()
    };
    settings.has_suites_of_change
        && has_none(&change.head.tree)
        && change.base.as_ref().is_none_or(|base| has_none(&base.tree))
        && is_configured()
}
