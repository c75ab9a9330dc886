//! Gives a suite that has no image the installed toolchains that its project asks for.

use super::toolchains::{Choice, choose, selecting};
use super::{Ecosystem, Host, Project, Suite};
use crate::change::Tree;
use crate::model::Problem;

const WAYS_ON: &str =
    "Install that version, or use the smolvm backend, which chooses an image by it.";

/// `suite` is of `tree`. The guest must also have what the `other` side of the change asks for.
pub fn use_installed_toolchains(suite: &mut Suite, host: &Host, tree: &Tree, other: Option<&Tree>) {
    for ecosystem in suite.ecosystems.clone() {
        let Choice { program, missing } = choice(ecosystem, host, tree, &suite.dir);
        if let Some(program) = &program {
            suite.prelude.insert_str(0, &selecting(program, ecosystem.program()));
        }
        let others = other.and_then(|tree| choice(ecosystem, host, tree, &suite.dir).program);
        suite.toolchain.programs.extend(program.into_iter().chain(others));
        match missing {
            Some((text, true)) => suite.toolchain.notes.push(text),
            Some((text, false)) => {
                let (cause, hint) = (format!("{}: {text}", suite.name), WAYS_ON.into());
                suite.toolchain.lack = Some(Problem { cause, hint, ..Problem::default() });
            }
            None => {}
        }
    }
}

fn choice(ecosystem: Ecosystem, host: &Host, tree: &Tree, dir: &str) -> Choice {
    let versions = ecosystem.description().versions.as_ref();
    let of = |versions| choose(host, versions, ecosystem.program(), &Project::new(tree, dir));
    versions.map(of).unwrap_or_default()
}
