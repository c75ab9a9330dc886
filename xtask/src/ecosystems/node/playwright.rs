//! Playwright Test, with a reporter of ours and the system's Chromium.

use super::package::Package;
use super::reporters::{NODE_EVENTS, files_of, title_pattern};
use crate::ecosystems::reporting::{Files, Reporting};
use crate::ecosystems::{Command, Kind, Project, Runner, Selection};
use crate::text::{escape_pattern, quote, quote_all};

pub const KIND: Kind = Kind {
    name: "playwright",
    is_used: |project| Package::of(project).is_tested_with("@playwright/test"),
    command: |_| "playwright test".into(),
    recognise,
};

const FILES: Files = &[
    NODE_EVENTS,
    ("playwright-browser.cjs", include_str!("guest/playwright-browser.cjs")),
    ("playwright-reporter.cjs", include_str!("guest/playwright-reporter.cjs")),
];

const FIND_BROWSER: &str = include_str!("guest/playwright-browser.sh");

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    if command.program() != "playwright" || command.word(1) != "test" {
        return None;
    }
    let command =
        command.without(&["-x", "--ui", "--pass-with-no-tests"], &["--reporter", "--max-failures"]);
    let dir = project.dir.clone();
    Some(Box::new(Reporting { name: KIND.name, files: FILES, script, dir, command }))
}

fn script(mut command: Command, selection: Selection) -> String {
    let mut added = String::from(
        "--pass-with-no-tests --max-failures=0 --reporter=\"list,$OBSERVE_FILES/playwright-reporter.cjs\"",
    );
    match selection {
        Selection::All => {}
        Selection::Shard(_) => added += " --shard=\"$OBSERVE_SHARD\"",
        Selection::Only(cases) => {
            added += &format!(" {}", quote_all(files_of(cases).into_iter().map(escape_pattern)));
            if let Some(pattern) = title_pattern(cases) {
                command = command.without(&[], &["-g", "--grep"]);
                added += &format!(" --grep={}", quote(&pattern));
            }
        }
    }
    format!("{FIND_BROWSER}{}", command.line_with(2, &added))
}
