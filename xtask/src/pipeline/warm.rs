//! Fills the warm cache: at the user's word, or by itself from a trusted base.

use super::boots::{self, Boot};
use super::opening::{Opening, Reliance};
use super::standing::{CACHED, REFUSED, SEEN, Standing};
use crate::boundary::WarmCacheUnusable;
use crate::change::{Base, Change, Selector, Side, Target};
use crate::ecosystems::Suite;
use crate::exit;
use crate::lab::memory::{Conditions, History, Key, Record};
use crate::lab::warm::{self, Draft};
use crate::lab::{Finder, GuestSpec, Recorded, Sandbox, Site, Station, Watch, Wishes, Workspace};
use crate::model::event::{self, Phase};
use crate::model::{Experiment, Isolation, Report, Stage, Status, Tests, Version};
use crate::text::Excerpt;
use anyhow::Result;
use std::time::{Duration, Instant};

const KEEPING: &str = "saving the warm cache";

/// Brings the cache up to the base if that is due, in a guest that never holds the change. What
/// the base's suites do there is told to their openings. Returns the time that they took.
pub fn follow_base(
    sandbox: &Sandbox,
    spec: &GuestSpec,
    openings: &mut [Opening],
    reliance: &Reliance,
    limit: Duration,
    report: &mut Report,
) -> Result<Duration> {
    let Sandbox { change, settings, backend, .. } = sandbox;
    let mut openings: Vec<_> =
        openings.iter_mut().filter(|it| it.base.is_some() && !it.suite.is_spare).collect();
    if !reliance.recalls || backend.isolation() == Isolation::None || openings.is_empty() {
        return Ok(Duration::ZERO);
    }
    let (base, cached) = (reliance.base(), warm::find(sandbox, spec));
    let standing = Standing::of(base, settings.cache_mib, &openings);
    let is_due = standing.is_due(change, cached.as_ref(), &openings);
    let is_allowed = || match settings.refresh_cache {
        Some(false) => false,
        Some(true) if change.base.is_some() => true,
        _ => reliance.trusts_base(),
    };
    if !is_due || !is_allowed() {
        return Ok(Duration::ZERO);
    }
    let verb = if cached.is_some() { "refreshing" } else { "making" };
    event::status(&format!("{verb} the warm cache from {}", base.name));
    let target = Target::Fetched { commit: base.commit.clone(), label: base.name.clone() };
    // Tests find the base under the names that it has beside the change.
    let named = |it: &Side| Base::Commit { commit: it.commit.clone(), name: it.name.clone() };
    let selector = Selector { target, base: change.base.as_ref().map_or(Base::None, named) };
    let alone = Change::resolve(&change.repo, change.store.clone(), &selector)?;
    let sandbox = Sandbox { change: &alone, ..*sandbox };
    let finder = Finder::new(&alone, settings, &[], backend.isolation());
    let give_up = |error: anyhow::Error| event::warn(&format!("no warm cache was kept: {error:#}"));
    let Ok(mut draft) = Draft::begin(&sandbox, spec, cached).map_err(give_up) else {
        return Ok(Duration::ZERO);
    };
    let workspace = match Workspace::building(&sandbox, spec, &mut draft) {
        Err(error) if error.is::<WarmCacheUnusable>() => {
            standing.mark(REFUSED);
            return Ok(Duration::ZERO);
        }
        workspace => workspace?,
    };
    let (mut site, mut spent) = (Site::new(&sandbox, spec, Some(workspace)), Duration::ZERO);
    let mut lacks_set_up = false;
    for opening in &mut openings {
        let Some(base) = &opening.base else { continue };
        let (station, limit) =
            (Station::new(&mut site, &base.suite, &finder), limit.saturating_sub(spent));
        match &base.record {
            Some(record) => spent += build_only(station, &base.suite, record, limit)?,
            None => {
                event::status(&format!(
                    "{}: running the base, to learn its tests",
                    base.suite.name
                ));
                let first = run_whole(station, opening.tests.clone(), limit)?;
                spent += first.trial.elapsed;
                lacks_set_up |=
                    first.trial.stage() == Some(Stage::Setup) && !base.suite.is_optional;
                opening.learn_of_base(first, reliance);
            }
        }
    }
    report.images.extend(site.booted.iter().filter_map(|it| it.image().cloned()));
    // Only the change's own guest can tell the inquiry what content it lacks.
    let is_incomplete = site.booted.iter().any(|it| !it.missing_paths().is_empty());
    if is_incomplete && change.compared_base().is_none() {
        openings.iter_mut().flat_map(|it| &mut it.base).for_each(|base| base.trial = None);
    }
    let is_from_nothing = draft.is_from_nothing;
    event::phase(Phase::Other, KEEPING);
    match site.seal().and_then(|contents| draft.publish(&sandbox, contents)) {
        // A registry may be back by the next run.
        Ok(_) if lacks_set_up => standing.mark(SEEN),
        Ok(_) => standing.mark(CACHED),
        Err(error) => {
            // One that has outgrown the cap may fit again when it is made anew.
            standing.mark(if is_from_nothing { REFUSED } else { SEEN });
            give_up(error);
        }
    }
    Ok(spent)
}

fn run_whole(mut station: Station, tests: Tests, limit: Duration) -> Result<Recorded> {
    let wishes = Wishes { watch: Some(&mut Watch::default()), is_recorded: true, without: &[] };
    station.run_first(&Experiment::new(Version::Change, tests).watched(), limit, wishes)
}

/// The results are known, so it runs as few tests as still set the suite up and build it.
fn build_only(
    mut station: Station,
    suite: &Suite,
    known: &Record,
    limit: Duration,
) -> Result<Duration> {
    let without = known.units();
    let passed = known.results.cases.iter().filter(|case| case.status == Status::Passed);
    let tests = match passed.min_by_key(|case| case.millis) {
        Some(case) if suite.runner.units().is_none() => Tests::Only(vec![case.clone()]),
        _ => Tests::All,
    };
    let wishes = Wishes { watch: None, is_recorded: true, without: &without };
    Ok(station.run_first(&Experiment::new(Version::Change, tests), limit, wishes)?.trial.elapsed)
}

/// Makes one entry for each image, from nothing. Returns their size.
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
    let mut draft = Draft::begin(sandbox, spec, None)?;
    let mut site = Site::new(sandbox, spec, Some(Workspace::building(sandbox, spec, &mut draft)?));
    let (head, conditions) = (&sandbox.change.head, Conditions::of(sandbox, spec));
    let deadline = Instant::now() + sandbox.settings.timeout;
    for suite in suites {
        // Only running the tests builds all that they need. Whether they pass does not matter.
        event::status(&format!("{}: setting up, building and testing once", suite.name));
        let limit = deadline.saturating_duration_since(Instant::now());
        let Recorded { trial, record, .. } =
            run_whole(Station::new(&mut site, suite, finder), Tests::All, limit)?;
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
        if let Some(record) = record {
            let key = Key::of(&conditions, &head.tree, suite, &Tests::All);
            record.remember(&key, true);
            let mut history = History::of(&sandbox.change.repo, &suite.name);
            history.add_times(&record);
            history.remember(&sandbox.change.repo, &suite.name);
        }
    }
    event::phase(Phase::Other, KEEPING);
    draft.publish(sandbox, site.seal()?)
}
