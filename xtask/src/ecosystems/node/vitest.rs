//! Vitest, with a reporter of ours.

use super::package::Package;
use super::reporters::{NODE_EVENTS, files_of, title_pattern};
use crate::ecosystems::reporting::{Files, Reporting};
use crate::ecosystems::{Command, Kind, Project, Runner, Selection};
use crate::text::{quote, quote_all};

pub const KIND: Kind = Kind {
    name: "vitest",
    is_used: |project| Package::of(project).is_tested_with("vitest"),
    command: |_| "vitest".into(),
    recognise,
};

const FILES: Files = &[
    NODE_EVENTS,
    ("vitest-reporter.mjs", include_str!("guest/vitest-reporter.mjs")),
    ("vitest-starts.mjs", include_str!("guest/vitest-starts.mjs")),
];

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    let is_vitest = matches!(command.program(), "vitest" | "vitest.mjs");
    if !is_vitest || matches!(command.word(1), "bench" | "list") {
        return None;
    }
    let switches = ["--run", "--watch", "-w", "--ui", "--passWithNoTests"];
    let mut command = command.without(&switches, &["--reporter", "--bail"]);
    command.words.retain(|it| !it.text.starts_with("--coverage") && it.text != "--no-coverage");
    if ["run", "watch", "dev"].contains(&command.word(1)) {
        command.words.remove(1);
    }
    let dir = project.dir.clone();
    Some(Box::new(Reporting { name: KIND.name, files: FILES, script, dir, command }))
}

fn script(mut command: Command, selection: Selection) -> String {
    let mut added = String::from("run");
    match selection {
        Selection::All => {}
        Selection::Shard(_) => added += " --shard=\"$OBSERVE_SHARD\"",
        Selection::Only(cases) => {
            added += &format!(" {}", quote_all(files_of(cases)));
            if let Some(pattern) = title_pattern(cases) {
                command = command.without(&[], &["-t", "--testNamePattern"]);
                added += &format!(" --testNamePattern={}", quote(&format!("{pattern}$")));
            }
        }
    }
    added += " --passWithNoTests --coverage.enabled=false --bail=0 \
              --reporter=default --reporter=\"$OBSERVE_FILES/vitest-reporter.mjs\"";
    command.line_with(1, &added)
}
