//! Gives a suite that has no image the installed toolchains that its project asks for.

use super::toolchains::{Choice, choose};
use super::{Host, Project, Suite};
use crate::change::Tree;
use crate::model::{Isolation, Problem};

const WAYS_ON: &str =
    "Install that version, or use the smolvm backend, which chooses an image by it.";

/// `suite` is of `tree`. The guest must also have what the `other` side of the change asks for.
pub fn use_installed_toolchains(
    suite: &mut Suite,
    host: &Host,
    isolation: Isolation,
    tree: &Tree,
    other: Option<&Tree>,
) {
    for ecosystem in suite.ecosystems.iter().filter(|_| isolation != Isolation::Microvm) {
        let Some(versions) = &ecosystem.description().versions else { continue };
        let choice =
            |tree| choose(host, versions, ecosystem.program(), &Project::new(tree, &suite.dir));
        let Choice { program, missing } = choice(tree);
        if missing.is_some() && versions.fetches_itself && isolation == Isolation::None {
            continue;
        }
        if let Some(program) = &program {
            suite.prelude.insert_str(0, &(versions.select)(program, ecosystem.program()));
        }
        let others = other.and_then(|tree| choice(tree).program);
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
