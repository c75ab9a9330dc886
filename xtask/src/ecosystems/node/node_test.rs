//! `node --test`, with a reporter of ours.

use super::reporters::{NODE_EVENTS, files_of};
use super::workspace::members;
use crate::ecosystems::readers::events::file_and_test;
use crate::ecosystems::reporting::{Files, Reporting};
use crate::ecosystems::shell::{Command, words};
use crate::ecosystems::{Kind, Project, Runner, Selection};
use crate::model::TestCase;
use crate::text::{escape_pattern, quote, quote_all};
use std::collections::BTreeSet;

pub const KIND: Kind = Kind { name: "node", is_used, command: |_| "node --test".into(), recognise };

const FILES: Files = &[NODE_EVENTS, ("node-reporter.cjs", include_str!("guest/node-reporter.cjs"))];

const KEEP_EXISTING: &str = include_str!("guest/node-files.sh");
const REPORTERS: &str = "--test-reporter=spec --test-reporter-destination=stdout \
    --test-reporter=\"$OBSERVE_FILES/node-reporter.cjs\" --test-reporter-destination=stderr";

/// Node's flags whose value can be the next word.
const OPTIONS: &str = "--import --require -r --loader --experimental-loader --env-file \
    --conditions -C --test-concurrency --test-timeout --test-name-pattern --test-skip-pattern \
    --test-isolation --test-global-setup --disable-warning --tsconfig";
const DROPPED: &str = "--test-coverage-lines --test-coverage-branches --test-coverage-functions \
    --test-coverage-include --test-coverage-exclude --test-reporter --test-reporter-destination";

fn is_used(project: &Project) -> bool {
    members(project).is_empty() && project.mentions("node:test", &["*test*js"])
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    if !matches!(command.program(), "node" | "tsx") || !command.has(&["--test"]) {
        return None;
    }
    let command = command.without(&["--watch", "--experimental-test-coverage"], &words(DROPPED));
    let dir = project.dir.clone();
    Some(Box::new(Reporting { name: KIND.name, files: FILES, script, dir, command }))
}

fn script(command: Command, selection: Selection) -> String {
    match selection {
        Selection::All => command.line_with(1, REPORTERS),
        Selection::Shard(_) => {
            command.line_with(1, &format!("{REPORTERS} --test-shard=\"$OBSERVE_SHARD\""))
        }
        Selection::Only(cases) => only(command, cases),
    }
}

fn only(mut command: Command, cases: &[&TestCase]) -> String {
    let mut flags = REPORTERS.to_owned();
    // A subtest is reached only if the tests around it run too.
    let titles: BTreeSet<&str> =
        cases.iter().flat_map(|case| file_and_test(case).1.split('\n')).collect();
    if !titles.contains("") && titles.len() < 500 {
        command = command.without(&[], &["--test-name-pattern"]);
        for title in titles {
            flags +=
                &format!(" --test-name-pattern={}", quote(&format!("^{}$", escape_pattern(title))));
        }
    }
    let files = files_of(cases);
    if files.contains("") {
        return command.line_with(1, &flags);
    }
    let line = command.without_operands(&words(OPTIONS)).line_with(1, &flags);
    format!("set -- {}\n{KEEP_EXISTING}{line} \"$@\"", quote_all(files))
}
