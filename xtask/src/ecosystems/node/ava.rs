//! AVA, which takes no reporter of ours and is read through its TAP.

use super::ava_reader::AvaReader;
use super::package::Package;
use crate::change::Tree;
use crate::ecosystems::project::{Paths, below};
use crate::ecosystems::readers::events::file_and_test;
use crate::ecosystems::{Command, Kind, Project, Reader, Runner, Selection};
use crate::model::{Location, TestCase};
use crate::text::quote;
use std::collections::BTreeSet;

pub const KIND: Kind = Kind {
    name: "ava",
    is_used: |project| Package::of(project).is_tested_with("ava"),
    command: |_| "ava".into(),
    recognise,
};

const SOURCES: &[&str] = &["*js", "*jsx", "*ts", "*tsx"];
/// Keeps what tests print, which AVA passes to stderr, out of the report.
const INTO_REPORT: &str = r#"; echo $? >"$OBSERVE_REPORTS/status"; } | tee "$OBSERVE_REPORTS/tap""#;
/// To AVA, it is a failure that no test matches.
const NONE_IS_FINE: &str = r#"! grep -qx '1\.\.0' "$OBSERVE_REPORTS/tap" || exit 0"#;
const MAX_TITLES: usize = 500;

struct Ava {
    command: Command,
    project: Project,
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    if command.program() != "ava" || matches!(command.word(1), "debug" | "reset-cache") {
        return None;
    }
    let switches = ["--tap", "-t", "--fail-fast", "--verbose", "-v", "--watch", "-w"];
    Some(Box::new(Ava { command: command.without(&switches, &[]), project: project.clone() }))
}

/// `None` if one of them is a file, a hook or an uncaught error, which no title selects.
fn matching(cases: &[&TestCase]) -> Option<String> {
    let titles: BTreeSet<&str> = cases.iter().map(|case| file_and_test(case).1).collect();
    if titles.contains("") || titles.len() > MAX_TITLES {
        return None;
    }
    // A wildcard stands for each character that a pattern, or the report, may treat specially.
    let flag = |title: &str| {
        let pattern = title.replace(|c: char| "!\\#".contains(c) || c.is_control(), "*");
        format!(" --match={}", quote(&format!("*{pattern}")))
    };
    Some(titles.into_iter().map(flag).collect())
}

impl Runner for Ava {
    fn name(&self) -> &str {
        KIND.name
    }

    fn script(&self, selection: Selection) -> String {
        let flags = "--tap --no-fail-fast";
        // All files stay in the run, since AVA's names for them depend on which are.
        let chosen = if let Selection::Only(cases) = selection { matching(cases) } else { None };
        let (line, after) = match chosen {
            Some(chosen) => {
                let command = self.command.without(&[], &["--match", "-m"]);
                (command.line_ending(&format!("{flags}{chosen}")), NONE_IS_FINE)
            }
            None => (self.command.line_ending(flags), ""),
        };
        format!(
            "exec 2>&1\n{{ {line}{INTO_REPORT}\n{after}\nexit \"$(cat \"$OBSERVE_REPORTS/status\")\""
        )
    }

    fn script_by_hand(&self, case: Option<&TestCase>) -> Option<String> {
        let line = match case.and_then(|case| matching(&[case])) {
            Some(chosen) => {
                self.command.without(&[], &["--match", "-m"]).taking_flags().line_ending(&chosen)
            }
            None => self.command.taking_flags().line(),
        };
        Some(line)
    }

    fn can_shard(&self) -> bool {
        false
    }

    fn reports(&self) -> Vec<String> {
        vec!["\"$OBSERVE_REPORTS\"/tap".into()]
    }

    fn reader(&self, root: &str) -> Box<dyn Reader> {
        let imports = ["'ava'", "\"ava\""].map(|name| self.project.grep(name, SOURCES)).concat();
        let files = imports.iter().filter_map(|(path, _)| below(&self.project.dir, path));
        let files: BTreeSet<&str> = files.collect();
        Box::new(AvaReader::new(Paths::new(root, &self.project.dir), files))
    }

    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        let project = Project::new(tree, &self.project.dir);
        let (file, title) = file_and_test(case);
        let own = [file];
        let files = if project.has(file) { &own } else { SOURCES };
        let quoted =
            |mark: char| format!("{mark}{}{mark}", title.replace(mark, &format!("\\{mark}")));
        let written = |mark| project.grep(&quoted(mark), files).into_iter().next();
        let found = ['\'', '"', '`'].into_iter().filter(|_| !title.is_empty()).find_map(written);
        let (path, line) = found.or_else(|| project.has(file).then(|| (project.path(file), 1)))?;
        Some(Location { path, line })
    }
}
