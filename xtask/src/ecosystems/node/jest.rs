//! Jest, with a reporter and a sequencer of ours.

use super::package::Package;
use super::reporters::{NODE_EVENTS, title_pattern};
use crate::ecosystems::reporting::{Files, Reporting};
use crate::ecosystems::shell::{Command, words};
use crate::ecosystems::{Kind, Project, Runner, Selection};
use crate::text::{pattern, quote};

pub const KIND: Kind = Kind {
    name: "jest",
    is_used: |project| Package::of(project).is_tested_with("jest"),
    command: |_| "jest".into(),
    recognise,
};

const FILES: Files = &[
    NODE_EVENTS,
    ("jest-reporter.cjs", include_str!("guest/jest-reporter.cjs")),
    ("jest-sequencer.cjs", include_str!("guest/jest-sequencer.cjs")),
];
const DROPPED: &str = "--coverage --collectCoverage --watch --watchAll --bail -b --passWithNoTests \
    --no-watchman";

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    let start = (command.program(), command.word(1));
    if !matches!(start, ("jest" | "jest.js", _) | ("react-scripts" | "craco", "test")) {
        return None;
    }
    let command = command.without(&words(DROPPED), &["--cacheDirectory"]);
    let dir = project.dir.clone();
    let script = if has_own_transformer(project) { without_cache } else { script };
    Some(Box::new(Reporting { name: KIND.name, files: FILES, script, dir, command }))
}

/// Jest's cache does not notice an edit of what such a transformer or Babel plugin imports.
fn has_own_transformer(project: &Project) -> bool {
    let package = Package::of(project);
    let settings = |field: &str, names: &[&str]| -> String {
        let files = project.files().filter(|path| names.iter().any(|it| path.starts_with(it)));
        files
            .filter_map(|path| project.read(path))
            .chain([package.field(field).to_string()])
            .collect()
    };
    let is_local = |text: &str| {
        let text =
            text.replace("/node_modules/", "\n").replace("<rootDir>\n", "").replace(".\n", "");
        text.contains("<rootDir>") || text.contains("./") || text.contains("__dirname")
    };
    let jest = settings("jest", &["jest.config."]);
    let transform = pattern(&[r#"\btransform["']?\s*:[^}]*"#]);
    transform.find_iter(&jest).any(|found| is_local(found.as_str()))
        || is_local(&settings("babel", &["babel.config.", ".babelrc"]))
}

/// The reports' directory is emptied for each trial.
fn without_cache(command: Command, selection: Selection) -> String {
    script(command, selection).replace("$OBSERVE_STATE/jest", "$OBSERVE_REPORTS/jest")
}

fn script(mut command: Command, selection: Selection) -> String {
    let mut flags = String::from(
        "--coverage=false --bail=0 --watchAll=false --watchman=false --passWithNoTests \
         --cacheDirectory=\"$OBSERVE_STATE/jest\" \
         --reporters=default --reporters=\"$OBSERVE_FILES/jest-reporter.cjs\"",
    );
    if !matches!(selection, Selection::All) {
        command = command.without(&[], &["--testSequencer"]);
        flags += " --testSequencer=\"$OBSERVE_FILES/jest-sequencer.cjs\"";
    }
    if let Selection::Only(cases) = selection
        && let Some(pattern) = title_pattern(cases)
    {
        command = command.without(&[], &["-t", "--testNamePattern"]);
        flags += &format!(" --testNamePattern={}", quote(&format!("{pattern}$")));
    }
    command.line_ending(&flags)
}
