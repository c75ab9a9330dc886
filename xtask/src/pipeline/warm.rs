//! Fills the warm cache.

use super::boots::{self, Boot};
use crate::change::{Base, Change, Selector, Target};
use crate::exit;
use crate::lab::warm::{self, Draft};
use crate::lab::{Bench, Finder, Lab, Roll, Sandbox, Workspace};
use crate::model::{Experiment, Isolation, Stage, Tests, Version, event};
use crate::text::Excerpt;
use anyhow::Result;
use std::time::Instant;

/// With more of the base's files changed than this, a refresh pays for itself.
const STALE_AFTER_FILES: usize = 50;

/// With `refresh` in the config, rebuilds a missing or outdated cache from the base.
pub fn refresh_from_base(sandbox: &Sandbox, boots: &[Boot]) {
    let Sandbox { change, settings, backend, .. } = sandbox;
    let is_wanted =
        settings.refresh_cache && !settings.cold && backend.isolation() != Isolation::None;
    let Some(base) = change.base.as_ref() else { return };
    let is_fresh = |(spec, suites): &Boot| {
        let files = warm::find(sandbox, spec)
            .filter(warm::Cached::has_layers)
            .and_then(|cached| change.store.differences(cached.tree.id(), base.tree.id()).ok());
        let is_input = |path: &[u8]| {
            suites.iter().any(|suite| suite.is_installed_from(&String::from_utf8_lossy(path)))
        };
        files.is_some_and(|files| {
            files.len() <= STALE_AFTER_FILES && !files.iter().any(|file| is_input(&file.new.path))
        })
    };
    if !is_wanted || boots.iter().all(is_fresh) {
        return;
    }
    event::status(&format!("refreshing the warm cache from {}", base.name));
    let selector = Selector {
        target: Target::Fetched { commit: base.commit.clone(), label: base.name.clone() },
        base: Base::None,
    };
    let refreshed = Change::resolve(&change.repo, change.store.clone(), &selector)
        .and_then(|base| build(&Sandbox { change: &base, ..*sandbox }));
    if let Err(error) = refreshed {
        event::warn(&format!("the warm cache was not refreshed: {error:#}"));
    }
}

/// Makes one entry for each image. Returns their size.
pub fn build(sandbox: &Sandbox) -> Result<u64> {
    let Sandbox { change, settings, backend, .. } = sandbox;
    let finder = Finder::new(change, settings, &[], backend.isolation());
    let mut suites = finder.all_in(&change.head.tree)?;
    suites.retain(|suite| !suite.is_optional);
    if let Some(lack) = suites.iter().find_map(|suite| suite.toolchain.lack.clone()) {
        return Err(exit::cannot_observe(lack.cause, lack.hint));
    }
    boots::group(suites, change, settings, backend.isolation())
        .iter()
        .map(|boot| build_entry(sandbox, &finder, boot))
        .sum()
}

fn build_entry(sandbox: &Sandbox, finder: &Finder, (spec, suites): &Boot) -> Result<u64> {
    let draft = Draft::begin(sandbox, spec)?;
    let mut workspace = Workspace::building(sandbox, spec, &draft)?;
    let deadline = Instant::now() + sandbox.settings.timeout;
    for suite in suites {
        // Only running the tests builds all that they need. Whether they pass does not matter.
        event::status(&format!("{}: setting up, building and testing once", suite.name));
        let limit = deadline.saturating_duration_since(Instant::now());
        let everything = Experiment::new(Version::Change, Tests::All);
        let trial = Bench::new(&mut workspace, suite, finder).run(&everything, limit)?;
        if let Some(stage @ (Stage::Setup | Stage::Build | Stage::Hang)) = trial.stage() {
            let (status, verb) = if stage == Stage::Hang {
                (exit::TIMED_OUT, "timed out")
            } else {
                (exit::NOT_OBSERVED, "failed")
            };
            let cause = format!(
                "{}: the {} {verb}, so nothing was cached\n{}",
                suite.name,
                stage.noun(),
                Excerpt::of(&trial.log, 3000).trim_end()
            );
            return Err(exit::stop(
                status,
                cause,
                "warm a commit that builds; `cargo xtask observe --sandbox` says more",
            ));
        }
        Roll::of(sandbox, spec, &sandbox.change.head.tree, suite, &Tests::All)
            .remember(&trial.results);
    }
    draft.publish(sandbox, workspace.seal()?)
}
