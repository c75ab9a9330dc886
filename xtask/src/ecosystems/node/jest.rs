//! Jest, with a reporter and a sequencer of ours.

use super::package::Package;
use super::reporters::{NODE_EVENTS, title_pattern};
use crate::ecosystems::reporting::{Files, Reporting};
use crate::ecosystems::shell::{Command, words};
use crate::ecosystems::{Kind, Project, Runner, Selection};
use crate::text::quote;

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
    Some(Box::new(Reporting { name: KIND.name, files: FILES, script, dir, command }))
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
