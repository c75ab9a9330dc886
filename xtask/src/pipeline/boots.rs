//! Which guests a run boots, and the suites and the rest that each is given.

use super::affected::{Reach, reach};
use super::request::Observation;
use crate::ai::Grant;
use crate::change::Change;
use crate::config::Settings;
use crate::ecosystems::{self, Ecosystem, Suite, default_image};
use crate::exit::usage;
use crate::lab::{Finder, GuestSpec};
use crate::model::{Isolation, SKIPPED_SUITE, Shard};
use anyhow::Result;

/// One boot, and the suites that run in it.
pub type Boot = (GuestSpec, Vec<Suite>);

pub struct Choice {
    pub suites: Vec<Suite>,
    /// Suites that only the base has, whose tests have to be accounted for too.
    pub lost: Vec<Suite>,
    /// Of all the change's suites, chosen or not.
    pub dirs: Vec<(String, String)>,
    /// On those left out.
    pub notes: Vec<String>,
}

pub fn choose_suites(finder: &Finder, change: &Change, asked: &Observation) -> Result<Choice> {
    let mut suites = finder.all_in(&change.head.tree)?;
    let names: Vec<&str> = suites.iter().map(|suite| suite.name.as_str()).collect();
    if let Some(unknown) = asked.suites.iter().find(|name| !names.contains(&name.as_str())) {
        let hint = format!("choose from: {}", names.join(", "));
        return Err(usage(format!("there is no suite named `{unknown}`"), hint));
    }
    let dirs = suites.iter().map(|suite| (suite.name.clone(), suite.dir.clone())).collect();
    let (mut lost, mut notes) = (Vec::new(), Vec::new());
    if !asked.suites.is_empty() {
        suites.retain(|suite| asked.suites.contains(&suite.name));
    } else if change.compared_base().is_some() {
        lost = finder.lost(change, &suites);
        suites.retain(|suite| is_affected(suite, change, &mut notes));
    }
    if let Some(Shard { index, count }) = asked.shard {
        // One shard cannot see whether another runs the tests of a suite that was replaced.
        let is_replaced = |old: &mut Suite| {
            suites.iter().any(|new| new.dir == old.dir && new.runner.name() != old.runner.name())
        };
        notes.extend(lost.extract_if(.., is_replaced).map(|suite| {
            format!(
                "The base's suite {} is gone; only a run without --shard looks for its tests.",
                suite.name
            )
        }));
        // Suites that cannot be split are dealt out whole.
        let mut turns = (1..=count).cycle();
        for suites in [&mut suites, &mut lost] {
            suites.retain(|suite| suite.runner.can_shard() || turns.next() == Some(index));
        }
    }
    Ok(Choice { suites, lost, dirs, notes })
}

fn is_affected(suite: &Suite, change: &Change, notes: &mut Vec<String>) -> bool {
    let (name, reach) = (&suite.name, reach(suite, change));
    notes.extend(match &reach {
        Reach::Touched => None,
        Reach::Untouched => {
            Some(format!("{SKIPPED_SUITE} {name}: the change touches none of its paths."))
        }
        Reach::Unknown(pattern) => {
            Some(format!("Ran the suite {name}, since `{pattern}` in its `paths` matches no file."))
        }
    });
    !matches!(reach, Reach::Untouched)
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
        if chosen_image(Some(&suite), settings).is_none() {
            spec.packages.extend(suite.runner.package());
        }
        spec.registries.sort();
        spec.registries.dedup();
        spec.programs.extend(suite.toolchain.programs.iter().cloned());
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
    spec.runs_ai_cli = true;
    spec
}

fn chosen_image<'a>(suite: Option<&'a Suite>, settings: &'a Settings) -> Option<&'a String> {
    let own = suite.and_then(|suite| suite.image.as_ref());
    settings.forced_image.as_ref().or(own).or(settings.image.as_ref())
}

fn image_for(suite: Option<&Suite>, change: &Change, settings: &Settings) -> String {
    let ecosystem = suite.and_then(|suite| suite.ecosystems.first().copied());
    chosen_image(suite, settings).cloned().unwrap_or_else(|| {
        default_image(ecosystem, &change.head.tree, suite.map_or("", |suite| &suite.dir))
    })
}
