//! `node --test`, with a reporter of ours.

use super::reporters::{NODE_EVENTS, escape, files_of};
use super::workspace::members;
use crate::ecosystems::project::Project;
use crate::ecosystems::readers::events::file_and_test;
use crate::ecosystems::reporting::Reporting;
use crate::ecosystems::shell::Command;
use crate::ecosystems::{Kind, Runner, Selection};
use crate::model::TestCase;
use crate::text::{quote, quote_all};
use std::collections::BTreeSet;

pub const KIND: Kind = Kind { name: "node", is_used, command: |_| "node --test".into(), recognise };

const NODE: Reporting = Reporting {
    name: KIND.name,
    files: &[NODE_EVENTS, ("node-reporter.cjs", include_str!("guest/node-reporter.cjs"))],
    script,
};

const KEEP_EXISTING: &str = include_str!("guest/node-files.sh");
const REPORTERS: &str = "--test-reporter=spec --test-reporter-destination=stdout \
    --test-reporter=\"$OBSERVE_FILES/node-reporter.cjs\" --test-reporter-destination=stderr";

/// Node's flags whose value can be the next word.
const OPTIONS: &[&str] = &[
    "--import",
    "--require",
    "-r",
    "--loader",
    "--experimental-loader",
    "--env-file",
    "--conditions",
    "-C",
    "--test-concurrency",
    "--test-timeout",
    "--test-name-pattern",
    "--test-skip-pattern",
    "--test-isolation",
    "--test-global-setup",
    "--disable-warning",
    "--tsconfig",
];

fn is_used(project: &Project) -> bool {
    let is_workspace = !members(project).is_empty();
    !is_workspace && !project.tree.grep("node:test", &[&project.path("*test*js")]).is_empty()
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    if !matches!(command.program(), "node" | "tsx") || !command.has(&["--test"]) {
        return None;
    }
    let coverage = [
        "--test-coverage-lines",
        "--test-coverage-branches",
        "--test-coverage-functions",
        "--test-coverage-include",
        "--test-coverage-exclude",
    ];
    let options = [&coverage[..], &["--test-reporter", "--test-reporter-destination"]].concat();
    Some(
        NODE.runner(
            project,
            command.without(&["--watch", "--experimental-test-coverage"], &options),
        ),
    )
}

fn script(command: &Command, selection: Selection) -> String {
    match selection {
        Selection::All => command.line_with(1, REPORTERS),
        Selection::Shard(_) => {
            command.line_with(1, &format!("{REPORTERS} --test-shard=\"$OBSERVE_SHARD\""))
        }
        Selection::Only(cases) => only(command, cases),
    }
}

fn only(command: &Command, cases: &[&TestCase]) -> String {
    let (mut command, mut flags) = (command.clone(), REPORTERS.to_owned());
    // A subtest is reached only if the tests around it run too.
    let titles: BTreeSet<&str> =
        cases.iter().flat_map(|case| file_and_test(case).1.split('\n')).collect();
    if !titles.contains("") && titles.len() < 500 {
        command = command.without(&[], &["--test-name-pattern"]);
        for title in titles {
            flags += &format!(" --test-name-pattern={}", quote(&format!("^{}$", escape(title))));
        }
    }
    let files = files_of(cases);
    if files.contains("") {
        return command.line_with(1, &flags);
    }
    let line = command.without_operands(OPTIONS).line_with(1, &flags);
    format!("set -- {}\n{KEEP_EXISTING}{line} \"$@\"", quote_all(files))
}
