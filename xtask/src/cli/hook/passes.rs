//! Remembers what has passed, so that a push which lost its connection can be repeated at once.

use super::push::Pushed;
use crate::change::Repo;
use crate::config::{Settings, cache};
use crate::text::digest;
use std::time::{SystemTime, UNIX_EPOCH};

const PASSES: &str = "passes-v1";
/// What no key can cover, such as a registry's newest versions, changes with time.
const LIFETIME_SECS: u64 = 24 * 60 * 60;

/// Everything here that could change the answer. The cache stores only its digest.
pub fn key(repo: &Repo, settings: &Settings, pushed: &Pushed) -> String {
    let matters = |name: &str| {
        name.starts_with("AI_")
            || ["PATH", "RUSTUP_TOOLCHAIN", "PYENV_VERSION"].contains(&name)
            || settings.forwarded.iter().any(|forwarded| forwarded == name)
    };
    let mut variables: Vec<_> =
        std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(matters)).collect();
    variables.sort();
    let build = std::env::current_exe().and_then(std::fs::metadata).ok();
    let build = build.map(|file| (file.len(), file.modified().ok()));
    let base = pushed.base.as_ref().map(|(commit, _)| commit);
    let script = |path: &String| std::fs::read(repo.root.join(path.trim())).ok().map(digest);
    let dispatcher = settings.dispatcher.as_ref().and_then(script);
    let key = (&repo.common_dir, &pushed.commit, base, settings, dispatcher, variables, build);
    format!("{key:?}")
}

pub fn holds(key: &str) -> bool {
    let age = cache::recall(PASSES, key).and_then(|then| now().checked_sub(then.parse().ok()?));
    age.is_some_and(|age| age < LIFETIME_SECS)
}

pub fn record(key: &str) {
    cache::remember(PASSES, key, &now().to_string());
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
