//! Which guests a run boots, and the suites and the rest that each is given.

use super::request::Observation;
use crate::ai::Grant;
use crate::change::Change;
use crate::config::Settings;
use crate::ecosystems::{self, Ecosystem, Suite, default_image};
use crate::exit::usage;
use crate::lab::{Finder, GuestSpec};
use crate::model::{Isolation, Shard};
use anyhow::Result;
use camino::Utf8Path;

/// One boot, and the suites that run in it.
pub type Boot = (GuestSpec, Vec<Suite>);

/// The suites to run, and notes on those left out.
pub fn choose_suites(
    finder: &Finder,
    change: &Change,
    asked: &Observation,
) -> Result<(Vec<Suite>, Vec<String>)> {
    let mut suites = finder.all_in(&change.head.tree)?;
    let names: Vec<&str> = suites.iter().map(|suite| suite.name.as_str()).collect();
    if let Some(unknown) = asked.suites.iter().find(|name| !names.contains(&name.as_str())) {
        let hint = format!("choose from: {}", names.join(", "));
        return Err(usage(format!("there is no suite named `{unknown}`"), hint));
    }
    let mut notes = Vec::new();
    if !asked.suites.is_empty() {
        suites.retain(|suite| asked.suites.contains(&suite.name));
    } else if change.compared_base().is_some() {
        let unaffected = suites.extract_if(.., |suite| !is_affected(suite, &change.files));
        notes.extend(unaffected.map(|suite| {
            format!("Skipped the suite {}: the change touches none of its paths.", suite.name)
        }));
    }
    // Suites that cannot be split are dealt out whole.
    if let Some(Shard { index, count }) = asked.shard {
        let mut turns = (1..=count).cycle();
        suites.retain(|suite| suite.runner.can_shard() || turns.next() == Some(index));
    }
    Ok((suites, notes))
}

fn is_affected(suite: &Suite, files: &[String]) -> bool {
    let covers = |pattern: &String| {
        let pattern = pattern.trim().trim_start_matches("./");
        let glob = glob::Pattern::new(pattern).ok();
        files.iter().any(|file| {
            glob.as_ref().is_none_or(|glob| glob.matches(file))
                || Utf8Path::new(file).starts_with(pattern)
        })
    };
    suite.paths.is_empty() || suite.paths.iter().any(covers)
}

/// Groups suites by image, so that each image boots once.
pub fn group(
    suites: Vec<Suite>,
    change: &Change,
    settings: &Settings,
    isolation: Isolation,
) -> Vec<Boot> {
    let mut boots: Vec<Boot> = Vec::new();
    for suite in suites {
        let image = image_for(Some(&suite), change, settings);
        let shares = |(spec, _): &Boot| isolation != Isolation::Microvm || spec.image == image;
        let index = boots.iter().position(shares).unwrap_or(boots.len());
        if index == boots.len() {
            boots.push((GuestSpec { image, ..GuestSpec::default() }, Vec::new()));
        }
        let (spec, members) = &mut boots[index];
        if suite.downloads {
            spec.registries.extend(&suite.ecosystems);
        }
        spec.registries.sort();
        spec.registries.dedup();
        members.push(suite);
    }
    boots
}

/// One guest that could build any of the project's suites, for a command that we know nothing of.
pub fn spec_for_any_command(change: &Change, settings: &Settings) -> GuestSpec {
    let suites =
        ecosystems::detect(&change.head.tree, &settings.suites, &[], "").unwrap_or_default();
    let bare = || GuestSpec { image: image_for(None, change, settings), ..GuestSpec::default() };
    group(suites, change, settings, Isolation::None).pop().map_or_else(bare, |(spec, _)| spec)
}

/// An agent or a dispatcher may have to install a project in which we found no suite.
pub fn spec_with(grant: &Grant, change: &Change, settings: &Settings) -> GuestSpec {
    let mut spec = spec_for_any_command(change, settings);
    if spec.registries.is_empty() {
        spec.registries = Ecosystem::all_in(&change.head.tree);
    }
    grant.equip(&mut spec);
    spec
}

fn image_for(suite: Option<&Suite>, change: &Change, settings: &Settings) -> String {
    let own = suite.and_then(|suite| suite.image.as_ref());
    let chosen = settings.forced_image.as_ref().or(own).or(settings.image.as_ref());
    let ecosystem = suite.and_then(|suite| suite.ecosystems.first().copied());
    chosen.cloned().unwrap_or_else(|| {
        default_image(ecosystem, &change.head.tree, suite.map_or("", |suite| &suite.dir))
    })
}
