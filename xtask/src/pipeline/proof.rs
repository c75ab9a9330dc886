//! What `init` tests: the base alone, since a failure there is nobody's change.

use crate::change::{Base, Change, Selector, Target};
use crate::config::Settings;
use crate::ecosystems;
use anyhow::Result;

/// The change's base, or the working tree where there is none that has tests.
pub fn subject(change: Change, settings: &Settings) -> Result<Change> {
    let has_tests = |tree| ecosystems::detect(tree, &settings.suites, &[], "").is_ok();
    let target = match &change.base {
        Some(base) if has_tests(&base.tree) => {
            Target::Fetched { commit: base.commit.clone(), label: base.name.clone() }
        }
        _ => Target::Worktree,
    };
    let selector = Selector { target, base: Base::None };
    let mut subject = Change::resolve(&change.repo, change.store.clone(), &selector)?;
    // It is the user's own, so its results may spare the first real run a trial.
    subject.is_fetched = false;
    // They only say that nothing is compared.
    subject.notes.clear();
    Ok(subject)
}
