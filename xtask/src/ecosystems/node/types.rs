//! Type checks and type tests. Each file with errors is a failed test, as one that does not load is.

use crate::change::Tree;
use crate::ecosystems::project::{Paths, Project};
use crate::ecosystems::readers::collector::{Collector, MAX_CASES, Transcript};
use crate::ecosystems::readers::lines::uncoloured;
use crate::ecosystems::{Command, Kind, Reader, Runner, Selection};
use crate::model::{Failure, Location, Results, Status, TestCase};
use crate::text::{one_line, pattern};
use regex_lite::Regex;
use std::collections::BTreeMap;
use std::sync::LazyLock;

pub const KIND: Kind =
    Kind { name: "types", is_used: |_| false, command: |_| "tsc --noEmit".into(), recognise };

const COMPILERS: &[&str] = &["tsc", "tsgo", "vue-tsc"];
const TESTERS: &[&str] = &["check-dts", "dtslint", "tsd", "tstyche"];

struct Types {
    command: Command,
    dir: String,
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    let (command, dir) =
        (command.without(&["--pretty", "--watch", "-w"], &[]), project.dir.clone());
    checks_types(project, &command).then(|| Box::new(Types { command, dir }) as Box<dyn Runner>)
}

/// A compiler that writes files is a build.
pub fn checks_types(project: &Project, command: &Command) -> bool {
    let emits_nothing = || {
        let named = command.values(&["-p", "--project"]).pop().unwrap_or(".");
        let config = project.read_all(&[named, &format!("{named}/tsconfig.json")]).replace(' ', "");
        command.has(&["--noEmit", "--noemit"])
            || config
                .lines()
                .any(|it| it.contains("\"noEmit\":true") && !it.trim().starts_with('/'))
    };
    TESTERS.contains(&command.program())
        || COMPILERS.contains(&command.program()) && emits_nothing()
}

impl Runner for Types {
    fn name(&self) -> &str {
        KIND.name
    }

    fn script(&self, _: Selection) -> String {
        let is_compiler = COMPILERS.contains(&self.command.program());
        self.command.line_ending(if is_compiler { "--pretty false" } else { "" }) + " 2>&1"
    }

    fn script_by_hand(&self, _: Option<&TestCase>) -> Option<String> {
        Some(self.command.taking_flags().line())
    }

    fn can_select(&self) -> bool {
        false
    }

    fn can_shard(&self) -> bool {
        false
    }

    /// Some download compilers, which a sandbox may not reach.
    fn is_optional(&self) -> bool {
        !COMPILERS.contains(&self.command.program())
    }

    fn reader(&self, root: &str) -> Box<dyn Reader> {
        let (name, paths) = (one_line(self.command.program(), 100), Paths::new(root, &self.dir));
        Box::new(Diagnostics { name, paths, ..Diagnostics::default() })
    }

    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        case.location.clone().filter(|location| tree.has(&location.path))
    }
}

#[derive(Default)]
struct Diagnostics {
    name: String,
    paths: Paths,
    /// By path: the line of the first error, and all of them.
    files: BTreeMap<String, (u32, Transcript)>,
    /// Indented lines belong to this file.
    current: Option<String>,
}

impl Reader for Diagnostics {
    fn line(&mut self, line: &str) {
        static HEADING: LazyLock<Regex> = LazyLock::new(|| {
            // The compiler's form, and that of tsd, which lists a file's errors under its name.
            pattern(&[
                r"^(\S.*?)\((\d+),\d+\): error TS\d+",
                r"^ *(\S+\.[cm]?tsx?)(?::(\d+):\d+)?$",
            ])
        });
        let line = uncoloured(line);
        if let Some(found) = HEADING.captures(&line) {
            let mut groups = found.iter().skip(1).flatten().map(|group| group.as_str());
            self.current = groups.next().and_then(|path| self.paths.in_tree(path));
            self.current.take_if(|_| self.files.len() >= MAX_CASES / 100);
            if let Some(path) = self.current.clone() {
                let first = groups.next().and_then(|number| number.parse().ok()).unwrap_or(1);
                self.files.entry(path).or_insert((first, Transcript::default()));
            }
        } else if !line.starts_with(' ') {
            self.current = None;
        }
        if let Some((_, errors)) = self.current.as_ref().and_then(|path| self.files.get_mut(path)) {
            errors.push(&line);
        }
    }

    fn finish(self: Box<Self>, status: Option<u8>, log: &str) -> Results {
        let mut results = Collector::default();
        let key = format!("{}\nall", self.name);
        if status == Some(0) {
            results.add(TestCase { name: self.name.clone(), key, ..TestCase::default() });
        } else if self.files.len() >= MAX_CASES / 100 {
            results.unreadable("too many files have type errors to list them".into());
        }
        for (path, (line, errors)) in self.files.into_iter().filter(|_| status != Some(0)) {
            let (message, output) = (errors.text().into(), errors.text().into());
            results.add(TestCase {
                name: format!("{}: {path}", self.name),
                key: self.name.clone(),
                status: Status::Failed,
                location: Some(Location { path, line: line.max(1) }),
                failure: Some(Box::new(Failure {
                    message,
                    output,
                    is_load_error: true,
                    ..Failure::default()
                })),
                ..TestCase::default()
            });
        }
        results.finish(status, log)
    }
}
