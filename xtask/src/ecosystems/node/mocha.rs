//! Mocha, with a reporter of ours that also narrows the run.

use super::package::Package;
use super::reporters::NODE_EVENTS;
use crate::ecosystems::reporting::{Files, Reporting};
use crate::ecosystems::shell::{Command, Word};
use crate::ecosystems::{Kind, Project, Runner, Selection};

pub const KIND: Kind = Kind {
    name: "mocha",
    is_used: |project| Package::of(project).is_tested_with("mocha"),
    command: |_| "mocha".into(),
    recognise,
};

const FILES: Files =
    &[NODE_EVENTS, ("mocha-reporter.cjs", include_str!("guest/mocha-reporter.cjs"))];

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    if !matches!(command.program(), "mocha" | "_mocha" | "mocha.js" | "ts-mocha") {
        return None;
    }
    let switches = ["--bail", "-b", "--watch", "-w", "--parallel", "-p"];
    // To ts-mocha, `-p` names a project.
    let switches = &switches[..switches.len() - usize::from(command.program() == "ts-mocha")];
    let mut command = command.without(switches, &["--reporter", "-R"]);
    // A reporter cannot narrow what workers load. Older versions refuse the flag, and need none.
    let configs = project.files().filter(|path| path.starts_with(".mocharc"));
    let settings: String = configs.filter_map(|path| project.read(path)).collect();
    if (settings + &Package::of(project).field("mocha").to_string()).contains("parallel") {
        command.words.insert(1, Word::literal("--no-parallel"));
    }
    let dir = project.dir.clone();
    Some(Box::new(Reporting { name: KIND.name, files: FILES, script, dir, command }))
}

fn script(command: Command, _: Selection) -> String {
    command.line_ending("--reporter \"$OBSERVE_FILES/mocha-reporter.cjs\"")
}
