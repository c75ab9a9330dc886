//! Which guests a run boots, and what each is given.

use crate::ai::Grant;
use crate::change::Change;
use crate::config::Settings;
use crate::ecosystems::{self, Ecosystem, Suite, default_image};
use crate::lab::GuestSpec;
use crate::model::Isolation;

/// One boot, and the suites that run in it.
pub type Boot = (GuestSpec, Vec<Suite>);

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
