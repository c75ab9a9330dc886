//! Vitest, with a reporter of ours.

use super::package::Package;
use super::reporters::{NODE_EVENTS, files_of, title_pattern};
use crate::ecosystems::project::Project;
use crate::ecosystems::reporting::Reporting;
use crate::ecosystems::shell::Command;
use crate::ecosystems::{Kind, Runner, Selection};
use crate::text::{quote, quote_all};

pub const KIND: Kind = Kind {
    name: "vitest",
    is_used: |project| Package::of(project).is_tested_with("vitest"),
    command: |_| "vitest".into(),
    recognise,
};

const VITEST: Reporting = Reporting {
    name: KIND.name,
    files: &[NODE_EVENTS, ("vitest-reporter.mjs", include_str!("guest/vitest-reporter.mjs"))],
    script,
};

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    if !matches!(command.program(), "vitest" | "vitest.mjs")
        || ["bench", "list"].contains(&command.word(1))
    {
        return None;
    }
    let switches = ["--run", "--watch", "-w", "--ui", "--passWithNoTests"];
    let mut command = command.without(&switches, &["--reporter", "--bail"]);
    command
        .words
        .retain(|word| !word.text.starts_with("--coverage") && word.text != "--no-coverage");
    if ["run", "watch", "dev"].contains(&command.word(1)) {
        command.words.remove(1);
    }
    Some(VITEST.runner(project, command))
}

fn script(command: &Command, selection: Selection) -> String {
    let mut command = command.clone();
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
