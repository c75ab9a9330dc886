//! `go test`.

use super::reader::GoReader;
use crate::change::Tree;
use crate::ecosystems::project::{Paths, Project, below, join};
use crate::ecosystems::{Command, Kind, Reader, Runner, Selection};
use crate::model::{Location, Shard, TestCase};
use crate::text::quote;
use std::collections::BTreeSet;

pub const KIND: Kind = Kind {
    name: "go",
    is_used: |project| project.files().any(|path| path.ends_with("_test.go")),
    command: |_| "go test ./...".into(),
    recognise,
};

const NARROW: &str = include_str!("guest/go-shard.sh");

struct Go {
    command: Command,
    dir: String,
    /// The module's import path and directory.
    module: (String, String),
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    if command.program() != "go" || command.word(1) != "test" || command.has(&["-c", "-list"]) {
        return None;
    }
    let module = project.ancestors().find_map(|project| {
        let text = project.read("go.mod")?;
        let path =
            text.lines().find_map(|line| line.strip_prefix("module"))?.split_whitespace().next()?;
        Some((path.trim_matches('"').to_owned(), project.dir))
    });
    let command = command.without(&["-json", "-failfast"], &[]);
    Some(Box::new(Go { command, dir: project.dir.clone(), module: module.unwrap_or_default() }))
}

/// The package, and the test function around any subtest.
fn package_and_function(case: &TestCase) -> (&str, &str) {
    let (package, test) = case.key.split_once('\t').unwrap_or_default();
    (package, test.split('/').next().unwrap_or(test))
}

impl Runner for Go {
    fn name(&self) -> &str {
        KIND.name
    }

    fn script(&self, selection: Selection) -> String {
        // Without a count, Go answers from its cache of results.
        let line = |command: &Command, flags: &str| {
            command.line_with(2, format!("-json -count=1 {flags}").trim_end()) + " 2>&1"
        };
        match selection {
            Selection::All => line(&self.command, ""),
            Selection::Shard(Shard { index, count }) => format!(
                "{NARROW}names=$({} | narrow {index} {count})\n{}",
                self.command.line_with(2, "-list ."),
                line(&self.command, "-run \"^($names)\\$\""),
            ),
            Selection::Only(cases) => {
                let names: BTreeSet<&str> =
                    cases.iter().map(|case| package_and_function(case).1).collect();
                let pattern = format!("^({})$", Vec::from_iter(names).join("|"));
                line(&self.command.without(&[], &["-run"]), &format!("-run {}", quote(&pattern)))
            }
        }
    }

    fn can_shard(&self) -> bool {
        !self.command.has(&["-run"])
    }

    fn reader(&self, root: &str) -> Box<dyn Reader> {
        Box::new(GoReader::new(Paths::new(root, &self.dir), &self.module.0))
    }

    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        let (package, function) = package_and_function(case);
        let dir = join(&self.module.1, below(&self.module.0, package)?);
        let files = format!(":(glob){}", join(&dir, "*_test.go"));
        let (path, line) = tree.grep(&format!("func {function}("), &[&files]).into_iter().next()?;
        Some(Location { path, line })
    }
}
