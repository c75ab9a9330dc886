//! The `bats` command.

use super::reader::BatsReader;
use crate::change::Tree;
use crate::ecosystems::makefile::Makefile;
use crate::ecosystems::project::{Paths, file_name, find_line, parent};
use crate::ecosystems::readers::events::file_and_test;
use crate::ecosystems::shell::words;
use crate::ecosystems::system::{FUNCTIONS, is_native_source};
use crate::ecosystems::{Command, Kind, Project, Reader, Runner, Selection};
use crate::model::{Location, TestCase};
use crate::text::{escape_pattern, quote, quote_all};
use std::collections::BTreeSet;

pub const KIND: Kind =
    Kind { name: "bats", is_used: |project| !test_dirs(project).is_empty(), command, recognise };

/// Under these lie bats itself, its libraries, and samples for the tests.
const NOT_OURS: &str = "bats bats-core deps examples fixtures lib libs node_modules test_helper \
    third_party vendor";
/// Flags whose value is the next word.
const OPTIONS: &str = "-f --filter --filter-tags --filter-status -j --jobs -o --output \
    --report-formatter --setup-suite-file --code-quote-style --gather-test-outputs-in";
/// Well under what Linux allows for one argument.
const MAX_PATTERN: usize = 60_000;

struct Bats {
    command: Command,
    project: Project,
}

fn test_dirs(project: &Project) -> BTreeSet<&str> {
    let is_foreign = |dir: &str| {
        dir.starts_with('.') || dir.starts_with("bats-") || NOT_OURS.split(' ').any(|it| it == dir)
    };
    let files = project.files().filter(|path| path.ends_with(".bats"));
    // `test/bats` holds either tests or a copy of bats.
    let is_ours = |dir: &&str| match file_name(dir) {
        "bats" => !parent(dir).split('/').any(is_foreign),
        _ => !dir.split('/').any(is_foreign),
    };
    files.map(parent).filter(is_ours).collect()
}

fn command(project: &Project) -> String {
    let own_copy = project.files().find(|path| path.ends_with("/bin/bats"));
    let dirs = test_dirs(project).into_iter().map(|dir| if dir.is_empty() { "." } else { dir });
    let is_compiled = project.files().any(is_native_source) && Makefile::of(project).is_some();
    let build = if is_compiled { "make && " } else { "" };
    format!("{build}{} {}", quote(own_copy.unwrap_or("bats")), quote_all(dirs))
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    if command.program() != "bats" || command.has(&["-c", "--count", "-v", "--version"]) {
        return None;
    }
    let switches = ["-p", "--pretty", "-t", "--tap", "-T", "--timing", "--abort"];
    let command = command.without(&switches, &["-F", "--formatter"]);
    Some(Box::new(Bats { command, project: project.clone() }))
}

impl Bats {
    fn script_with(&self, flags: &str, selection: Selection) -> String {
        let mut flags = String::from(flags);
        let mut command = self.command.clone();
        let mut files = String::new();
        if let Selection::Only(cases) = selection {
            let chosen = cases.iter().map(|case| file_and_test(case).0);
            let chosen: BTreeSet<&str> = chosen.filter(|file| self.project.has(file)).collect();
            if chosen.is_empty() {
                return "echo 1..0".into();
            }
            (command, files) = (command.without_operands(&words(OPTIONS)), quote_all(chosen));
            if let Some(pattern) = self.filter(cases) {
                command = command.without(&[], &["-f", "--filter"]);
                flags += &format!(" --filter {}", quote(&format!("^({pattern})$")));
            }
        }
        let need = if command.word(0) == "bats" { "need bats bats\n" } else { "" };
        format!("{FUNCTIONS}{need}{} {files} 2>&1", command.line_with(1, &flags))
    }

    /// bats filters on a title as it is written, before it expands any variable.
    fn filter(&self, cases: &[&TestCase]) -> Option<String> {
        let mut titles = BTreeSet::new();
        for (file, title) in cases.iter().map(|case| file_and_test(case)) {
            let is_literal = self.project.read(file).is_none_or(|text| text.contains(title));
            if title.is_empty() || !is_literal {
                return None;
            }
            titles.insert(escape_pattern(title));
        }
        Some(Vec::from_iter(titles).join("|")).filter(|pattern| pattern.len() < MAX_PATTERN)
    }
}

impl Runner for Bats {
    fn name(&self) -> &str {
        KIND.name
    }

    fn script(&self, selection: Selection) -> String {
        // Unlike TAP, the stream that formatters get names each file and each start.
        self.script_with("--formatter cat", selection)
    }

    fn script_by_hand(&self, case: Option<&TestCase>) -> Option<String> {
        Some(self.script_with("\"$@\"", Selection::one_or_all(&case)))
    }

    fn can_shard(&self) -> bool {
        false
    }

    fn package(&self) -> Option<&'static str> {
        (self.command.word(0) == "bats").then_some("bats")
    }

    fn reader(&self, root: &str) -> Box<dyn Reader> {
        Box::new(BatsReader::new(Paths::new(root, &self.project.dir)))
    }

    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        let file = case.location.clone().filter(|file| tree.has(&file.path))?;
        let title = file_and_test(case).1;
        let forms = [format!("\"{title}\""), format!("'{title}'"), format!("{title}()")];
        let is_it = |line: &str| line.contains("@test") && forms.iter().any(|it| line.contains(it));
        find_line(tree, &file.path, is_it).or(Some(file))
    }
}
