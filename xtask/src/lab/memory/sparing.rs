//! Which tests a change cannot affect. Any doubt means that they run.

use super::inputs::{GIT, Inputs, Places, place_of};
use super::measuring;
use super::record::Record;
use crate::change::{Difference, Tree};
use crate::ecosystems::{Suite, file_name};
use std::cell::LazyCell;
use std::collections::BTreeSet;

/// Git's names for an empty file, which a program may pass over without a read.
const EMPTY: [&str; 2] = ["e69de29bb2d1d6434b8b29ae775ad8c2e48c5391", "473a0f4c3be8a93681a267e3b1"];
/// These decide how other files are written out.
const GIT_SETTINGS: [&str; 3] = [".gitattributes", ".gitmodules", ".lfsconfig"];

#[derive(Debug, PartialEq)]
pub enum Spared {
    Nothing,
    Units(Vec<String>),
    /// All but the tests that failed.
    Passes,
    Everything,
}

/// What need not run in `tree`, given the record of `base` under the same settings.
pub fn spare(record: &Record, suite: &Suite, base: &Tree, tree: &Tree) -> Spared {
    let inputs = record.inputs.as_ref().filter(|it| record.is_repeatable && it.is_current());
    let inputs = inputs.filter(|it| !it.has_gaps);
    let (Some(inputs), Some(changed)) = (inputs, edited(suite, base, tree)) else {
        return Spared::Nothing;
    };
    let measurers = LazyCell::new(|| measuring::files_in(base));
    let is_affected = |files: &Places| {
        !files.is_disjoint(&changed) || measurers.as_ref().is_none_or(|it| !files.is_disjoint(it))
    };
    let commands =
        [&suite.line, &suite.setup_lines, &suite.build_lines, &suite.services.join("\n")];
    if is_affected(&inputs.shared) {
        return Spared::Nothing;
    }
    let failed = record.results.cases.iter().filter(|case| case.status.has_failed());
    let spared = match suite.runner.units().filter(|_| inputs.is_divided()) {
        None if record.is_green() => Spared::Everything,
        None if suite.runner.can_select() => Spared::Passes,
        None => Spared::Nothing,
        Some(units) => {
            let failing: BTreeSet<String> = failed.map(|case| units.of(case)).collect();
            let is_spared = |(unit, files): &(&String, &Places)| {
                !failing.contains(*unit) && !is_affected(files)
            };
            let spared: Vec<_> = inputs.units.iter().filter(is_spared).collect();
            match spared.len() {
                0 => Spared::Nothing,
                all if all == inputs.units.len() => Spared::Everything,
                _ => Spared::Units(spared.into_iter().map(|(unit, _)| unit.clone()).collect()),
            }
        }
    };
    if spared != Spared::Nothing && commands.iter().any(|it| measuring::may_measure(it)) {
        Spared::Nothing
    } else {
        spared
    }
}

impl Record {
    /// Whether it answers for another run of the same tree, whatever its commit and tags.
    pub fn passes_again(&self) -> bool {
        let holds = |inputs: &Inputs| inputs.is_current() && !inputs.all().any(|it| *it == GIT);
        self.is_repeatable && self.is_green() && self.inputs.as_ref().is_some_and(holds)
    }
}

/// The files whose contents differ, if nothing else does. A test may have listed a directory, or
/// looked for a file, so any other difference reaches all of them.
fn edited(suite: &Suite, base: &Tree, tree: &Tree) -> Option<Places> {
    let paths: Vec<&[u8]> = base.raw_paths().collect();
    let place = |file: &Difference| {
        let path = str::from_utf8(&file.new.path).ok()?;
        let is_empty = |object: &&String| EMPTY.iter().any(|id| object.starts_with(id));
        let is_plain_edit = file.old_mode == file.new.mode
            && file.old_mode.starts_with("100")
            && ![&file.old_object, &file.new.object].iter().any(is_empty)
            && !GIT_SETTINGS.contains(&file_name(path))
            && !suite.is_installed_from(path);
        place_of(&paths, &file.new.path).filter(|_| is_plain_edit)
    };
    let files = base.store().differences(base.id(), tree.id()).ok()?;
    files.iter().map(place).chain([Some(GIT)]).collect()
}
