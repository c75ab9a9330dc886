//! `node --test`, with a reporter of ours.

use super::reporters::{NODE_EVENTS, files_of};
use super::units;
use super::workspace::members;
use crate::change::Tree;
use crate::ecosystems::readers::events::file_and_test;
use crate::ecosystems::reporting::{Files, Reporting};
use crate::ecosystems::shell::{Command, Word, words};
use crate::ecosystems::{Kind, Project, Reader, Runner, Seen, Selection, Units, Used};
use crate::model::{Location, TestCase};
use crate::text::{escape_pattern, quote, quote_all};
use std::collections::{BTreeMap, BTreeSet};

pub const KIND: Kind = Kind { name: "node", is_used, command: |_| "node --test".into(), recognise };

const FILES: Files = &[
    NODE_EVENTS,
    ("node-reporter.cjs", include_str!("guest/node-reporter.cjs")),
    ("node-preload.cjs", include_str!("guest/node-preload.cjs")),
    ("node-starts.cjs", include_str!("guest/node-starts.cjs")),
    ("node-reads.cjs", include_str!("guest/node-reads.cjs")),
];

const KEEP_EXISTING: &str = include_str!("guest/node-files.sh");
const REPORTERS: &str = "--require=\"$OBSERVE_FILES/node-preload.cjs\" \
    --test-reporter=spec --test-reporter-destination=stdout \
    --test-reporter=\"$OBSERVE_FILES/node-reporter.cjs\" --test-reporter-destination=stderr";

/// Node's flags whose value can be the next word.
const OPTIONS: &str = "--import --require -r --loader --experimental-loader --env-file \
    --conditions -C --test-concurrency --test-timeout --test-name-pattern --test-skip-pattern \
    --test-isolation --test-global-setup --disable-warning --tsconfig";
const DROPPED: &str = "--test-coverage-lines --test-coverage-branches --test-coverage-functions \
    --test-coverage-include --test-coverage-exclude --test-reporter --test-reporter-destination";

/// With any other flag, Node may read a file unseen, or run all files in one process.
const DIVISIBLE: &str = "--test --import --require -r --conditions -C --test-concurrency \
    --test-timeout --test-name-pattern --test-skip-pattern --test-only --test-force-exit \
    --disable-warning --no-warnings --no-deprecation --enable-source-maps --expose-gc \
    --experimental-strip-types --experimental-transform-types --experimental-vm-modules";

/// A unit is a test file, which has a process of its own.
struct NodeTest(Reporting);

fn is_used(project: &Project) -> bool {
    members(project).is_empty() && project.mentions("node:test", &["*test*js"])
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    if !matches!(command.program(), "node" | "tsx") || !command.has(&["--test"]) {
        return None;
    }
    let command = command.without(&["--watch", "--experimental-test-coverage"], &words(DROPPED));
    let dir = project.dir.clone();
    Some(Box::new(NodeTest(Reporting { name: KIND.name, files: FILES, script, dir, command })))
}

impl Runner for NodeTest {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn script(&self, selection: Selection) -> String {
        self.0.script(selection)
    }

    fn script_around(&self, cases: &[&TestCase], hung: &[&str]) -> String {
        let names = serde_json::Value::from(hung).to_string();
        format!("export OBSERVE_HUNG={}\n{}", quote(&names), self.script(Selection::Only(cases)))
    }

    fn units(&self) -> Option<&dyn Units> {
        let (command, known) = (&self.0.command, words(DIVISIBLE));
        let flags = command.words.iter().filter(|word| word.text.starts_with(['-', '$']));
        let is_known =
            flags.filter_map(|it| it.text.split('=').next()).all(|it| known.contains(&it));
        (command.program() == "node" && is_known).then_some(self)
    }

    fn script_by_hand(&self, case: Option<&TestCase>) -> Option<String> {
        // Node takes flags only before the files, and those come to be the script's arguments.
        let mut command = self.0.command.clone();
        command.words.insert(1, Word { source: "$flags".into(), text: "--$flags".into() });
        let by_hand = Reporting { command, dir: self.0.dir.clone(), ..self.0 };
        Some(format!("flags=$*\n{}", by_hand.script(Selection::one_or_all(&case))))
    }

    fn files(&self) -> &[(&'static str, &'static str)] {
        self.0.files()
    }

    fn reports(&self) -> Vec<String> {
        self.0.reports()
    }

    fn reader(&self, root: &str) -> Box<dyn Reader> {
        self.0.reader(root)
    }

    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        self.0.locate(tree, case)
    }
}

impl Units for NodeTest {
    fn of(&self, case: &TestCase) -> String {
        file_and_test(case).0.into()
    }

    fn script_without(&self, units: &[&str]) -> String {
        format!(
            "export OBSERVE_LEFT_OUT=\"$OBSERVE_REPORTS/left-out\"\n\
             printf '%s\\n' '' {} >\"$OBSERVE_LEFT_OUT\"\n{}",
            quote_all(units),
            self.script(Selection::All)
        )
    }

    fn listing(&self) -> String {
        units::LISTING.into()
    }

    fn divide(&self, tree: &Tree, seen: &Seen) -> Option<BTreeMap<String, Used>> {
        units::divide(tree, &self.0.dir, seen)
    }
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
