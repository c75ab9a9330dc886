//! What the runners share that write their results through one of our reporters.

use crate::change::Tree;
use crate::ecosystems::project::{Paths, Project, find_line};
use crate::ecosystems::readers::events::{EventReader, file_and_test};
use crate::ecosystems::shell::Command;
use crate::ecosystems::{Reader, Runner, Selection};
use crate::model::{Location, Shard, TestCase};
use crate::text::quote;
use std::collections::BTreeSet;

pub const PYTHON_EVENTS: (&str, &str) =
    ("observe_events.py", include_str!("../../../guest/runners/observe_events.py"));
pub const NODE_EVENTS: (&str, &str) =
    ("events.cjs", include_str!("../../../guest/runners/events.cjs"));

/// Well under what Linux allows for one argument.
const MAX_PATTERN: usize = 60_000;

pub struct Reporting {
    pub name: &'static str,
    pub files: &'static [(&'static str, &'static str)],
    /// It can use `$OBSERVE_SHARD`, or the file `$OBSERVE_CHOSEN`, when the selection is one of those.
    pub script: fn(&Command, Selection) -> String,
}

struct Started {
    program: Reporting,
    dir: String,
    command: Command,
}

impl Reporting {
    pub fn runner(self, project: &Project, command: Command) -> Box<dyn Runner> {
        Box::new(Started { program: self, dir: project.dir.clone(), command })
    }
}

impl Runner for Started {
    fn name(&self) -> &str {
        self.program.name
    }

    fn script(&self, selection: Selection) -> String {
        let exports = match selection {
            Selection::All => String::new(),
            Selection::Shard(Shard { index, count }) => {
                format!("export OBSERVE_SHARD={index}/{count}\n")
            }
            Selection::Only(cases) => {
                let entries = cases.iter().map(|case| file_and_test(case));
                let entries =
                    entries.map(|(file, test)| serde_json::json!({ "file": file, "test": test }));
                format!(
                    "export OBSERVE_CHOSEN=\"$OBSERVE_REPORTS/chosen\"\nprintf %s {} >\"$OBSERVE_CHOSEN\"\n",
                    quote(&serde_json::Value::from_iter(entries).to_string())
                )
            }
        };
        format!("{exports}{} 2>&1", (self.program.script)(&self.command, selection))
    }

    fn can_select(&self) -> bool {
        true
    }

    fn can_shard(&self) -> bool {
        true
    }

    fn files(&self) -> &[(&'static str, &'static str)] {
        self.program.files
    }

    fn reports(&self) -> Vec<String> {
        vec!["\"$OBSERVE_REPORTS\"/*.events".into()]
    }

    fn reader(&self, root: &str) -> Box<dyn Reader> {
        Box::new(EventReader::new(Paths::new(root, &self.dir)))
    }

    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        let reported = case.location.clone().filter(|location| tree.has(&location.path))?;
        let text = tree.read(&reported.path).unwrap_or_default();
        let skipped = reported.line as usize - 1;
        if skipped > 0 {
            // Python counts a function's lines from its first decorator.
            let is_decorated =
                text.lines().nth(skipped).is_some_and(|line| line.trim_start().starts_with('@'));
            let to_def = text
                .lines()
                .skip(skipped)
                .position(|line| line.contains("def "))
                .filter(|_| is_decorated);
            return Some(Location { line: reported.line + to_def.unwrap_or(0) as u32, ..reported });
        }
        // Each title comes after that of the group around it. A generated title is not found.
        let mut found = reported;
        for title in file_and_test(case).1.lines().filter(|title| !title.is_empty()) {
            let forms = ['\'', '"', '`']
                .map(|mark| format!("{mark}{}{mark}", title.replace(mark, &format!("\\{mark}"))));
            let mut number = 0;
            let is_it = |line: &str| {
                number += 1;
                number >= found.line && forms.iter().any(|form| line.contains(form))
            };
            found = find_line(tree, &found.path, is_it).unwrap_or(found);
        }
        Some(found)
    }
}

/// The files that hold `cases`.
pub fn files_of<'a>(cases: &[&'a TestCase]) -> BTreeSet<&'a str> {
    cases.iter().map(|case| file_and_test(case).0).collect()
}

/// A regular expression for the ends of the cases' full titles, unless whole files must run.
pub fn title_pattern(cases: &[&TestCase]) -> Option<String> {
    // Runners join titles with a space or with ` > `.
    let one = |case: &&TestCase| {
        let (_, test) = file_and_test(case);
        (!test.is_empty()).then(|| test.split('\n').map(escape).collect::<Vec<_>>().join(".*"))
    };
    let all: BTreeSet<String> = cases.iter().map(one).collect::<Option<_>>()?;
    Some(format!("({})", Vec::from_iter(all).join("|")))
        .filter(|pattern| pattern.len() < MAX_PATTERN)
}

/// `text` as a regular expression.
pub fn escape(text: &str) -> String {
    let one = |c: char| if r"\^$.|?*+()[]{}/".contains(c) { format!("\\{c}") } else { c.into() };
    text.chars().map(one).collect()
}

/// The place of `-m module` in a Python command, or of the script if `coverage run` starts it.
pub fn python_module(command: &Command, module: &str) -> Option<usize> {
    let is_python = command.program().starts_with("python") || command.program() == "coverage";
    (1..command.words.len())
        .find(|&at| is_python && command.word(at - 1) == "-m" && command.word(at) == module)
}

/// Lets Python find our modules in `line`, even if `command` sets its own search path.
pub fn with_our_modules(command: &Command, mut line: String) -> String {
    if let Some(own) = command.prefix.iter().find(|word| word.source.starts_with("PYTHONPATH=")) {
        line = line.replacen(&own.source, &format!("{}:\"$PYTHONPATH\"", own.source), 1);
    }
    format!("export PYTHONPATH=\"${{PYTHONPATH:+$PYTHONPATH:}}$OBSERVE_FILES\"\n{line}")
}
