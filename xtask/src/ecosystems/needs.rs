//! Guesses what a command that we do not know needs installed.

use super::description::Description;
use super::known::{ALL, Ecosystem};
use super::project::Project;
use super::shell::{self, Command};
use std::collections::BTreeSet;

/// Programs that need nothing installed, unless a script that they are given does.
const SELF_CONTAINED: &str = ": [ awk bash cat cd cmp cp dash diff echo env exec exit export false \
    find git grep just kill ls make mkdir printf rm sed set sh sleep test timeout touch true";

/// The ecosystems that `line` may depend on, going by its words and the scripts that it names.
pub fn plausible(project: &Project, line: &str) -> Vec<Ecosystem> {
    let steps = shell::parse(line).unwrap_or_default();
    let named = steps.iter().flat_map(|step| &step.words).flat_map(|word| match &*word.text {
        "make" => vec!["Makefile", "makefile", "GNUmakefile"],
        "just" => vec!["justfile", "Justfile"],
        path => vec![path],
    });
    let texts: Vec<String> =
        named.filter_map(|path| project.read(path)).chain([line.to_owned()]).collect();
    let words: BTreeSet<&str> =
        texts.iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric())).collect();
    // Set-up may be what installs a program that we do not know.
    let is_unknown = |step: &Command| {
        let program = step.program();
        !program.is_empty()
            && !SELF_CONTAINED.split(' ').any(|name| name == program)
            && !ALL.iter().any(|it| it.programs.contains(&program))
            && !project.has(step.word(0))
    };
    let runs_unknown = steps.iter().any(is_unknown);
    let is_needed = |ecosystem: &Ecosystem| {
        let Description { programs, layout, .. } = ecosystem.description();
        let is_mentioned = programs.iter().any(|program| words.contains(program));
        is_mentioned && project.ancestors().any(|project| layout.is_project(&project))
            || programs.iter().any(|program| line.contains(&format!("{program} install ")))
            || runs_unknown && layout.is_project(project)
    };
    Ecosystem::all().filter(is_needed).collect()
}
