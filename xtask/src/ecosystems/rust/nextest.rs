//! `cargo nextest run`, read through its JUnit report.

use super::cargo::find_function;
use super::errors::{RustErrors, panic_message};
use super::install::workspace_root;
use crate::change::Tree;
use crate::ecosystems::project::{Paths, Project, file_name, lookup, parent};
use crate::ecosystems::readers::collector::Collector;
use crate::ecosystems::readers::junit;
use crate::ecosystems::readers::lines::uncoloured;
use crate::ecosystems::{Activity, Command, Kind, Reader, Runner, Score, Selection};
use crate::model::{Location, Results, Shard, Status, TestCase};
use crate::text::quote;
use std::io::BufRead;

pub const KIND: Kind = Kind {
    name: "nextest",
    is_used: |project| project.has(".config/nextest.toml"),
    command: |_| "cargo nextest run --workspace".into(),
    recognise,
};

/// A project's own settings win over these, so its report may have another name.
/// nextest names a test before it ends only if it is slow.
const FILES: &[(&str, &str)] = &[
    (
        "nextest.toml",
        "[profile.default]\nslow-timeout = \"1s\"\n[profile.default.junit]\npath = \"junit.xml\"\n",
    ),
    ("nextest-chosen.toml", "[profile.default.junit]\nstore-success-output = true\n"),
];

struct Nextest {
    command: Command,
    workspace: Project,
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    let at = 1 + usize::from(command.word(1).starts_with('+'));
    let subcommand = (command.program(), command.word(at), command.word(at + 1));
    if !matches!(subcommand, ("cargo", "nextest", "run" | "r")) {
        return None;
    }
    let command =
        command.without(&["--fail-fast", "--no-fail-fast"], &["--max-fail", "--no-tests"]);
    Some(Box::new(Nextest { command, workspace: workspace_root(project) }))
}

impl Runner for Nextest {
    fn name(&self) -> &str {
        KIND.name
    }

    fn script(&self, selection: Selection) -> String {
        let mut command = self.command.clone();
        let narrowing = match selection {
            Selection::All => String::new(),
            Selection::Shard(Shard { index, count }) => format!("--partition hash:{index}/{count}"),
            Selection::Only(cases) => {
                command = command.without(&[], &["-E", "--filterset", "--filter-expr"]);
                // By name alone: nextest refuses a binary that this version lacks.
                let filter = |case: &&TestCase| {
                    let name = case.key.rsplit('\t').next().unwrap_or_default();
                    let name = name.replace(')', "\\)").replace(',', "\\,");
                    format!("-E {}", quote(&format!("test(={name})")))
                };
                let config =
                    "--tool-config-file \"observe-chosen:$OBSERVE_FILES/nextest-chosen.toml\"";
                format!("{config} {}", cases.iter().map(filter).collect::<Vec<_>>().join(" "))
            }
        };
        let flags = "--no-fail-fast --tool-config-file \"observe:$OBSERVE_FILES/nextest.toml\"";
        let line = command.line_ending(&format!("{flags} {narrowing}"));
        // As variables: an old nextest refuses the first flag, and a command may have the other.
        format!("export NEXTEST_NO_TESTS=pass NEXTEST_STATUS_LEVEL=pass\n{line} 2>&1")
    }

    fn script_by_hand(&self, case: Option<&TestCase>) -> Option<String> {
        let (command, workspace) = (self.command.taking_flags(), self.workspace.clone());
        Some(Self { command, workspace }.script(Selection::one_or_all(&case)))
    }

    fn can_shard(&self) -> bool {
        !self.command.has(&["--partition"])
    }

    fn files(&self) -> &[(&'static str, &'static str)] {
        FILES
    }

    fn reports(&self) -> Vec<String> {
        let config = self.workspace.toml(".config/nextest.toml");
        let store = lookup(&config, &["store", "dir"]).and_then(toml::Value::as_str);
        let store = quote(store.unwrap_or("target/nextest"));
        vec![format!("{}/{store}/*/*.xml", self.workspace.in_guest())]
    }

    fn reader(&self, root: &str) -> Box<dyn Reader> {
        Box::new(NextestReader::new(Paths::new(root, &self.workspace.dir)))
    }

    /// A binary is `package`, `package::test` or `package::bin/name`.
    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        let (binary, test) = case.key.split_once('\t')?;
        let (package, target) = binary.split_once("::").unwrap_or((binary, ""));
        let workspace = Project::new(tree, &self.workspace.dir);
        let is_its_manifest = |path: &&str| {
            file_name(path) == "Cargo.toml"
                && lookup(&workspace.toml(path), &["package", "name"]).and_then(toml::Value::as_str)
                    == Some(package)
        };
        let package = workspace.at(parent(workspace.files().find(is_its_manifest)?));
        let sources = match target.strip_prefix("bin/") {
            _ if target.is_empty() => vec!["src/lib.rs".into()],
            Some(name) => vec![
                format!("src/bin/{name}.rs"),
                format!("src/bin/{name}/main.rs"),
                "src/main.rs".into(),
            ],
            None => vec![format!("tests/{target}.rs"), format!("tests/{target}/main.rs")],
        };
        let source = sources.iter().find(|source| package.has(source));
        find_function(tree, &package.path(source.map_or("Cargo.toml", |source| source)), test)
    }
}

/// Results come from the report, and build errors and slow tests from the output.
#[derive(Default)]
pub struct NextestReader {
    paths: Paths,
    errors: RustErrors,
    results: Collector,
    has_started: bool,
    has_report: bool,
    slow: Option<String>,
    ended: usize,
    score: Score,
    /// The failures come again after it.
    has_summary: bool,
}

impl NextestReader {
    pub fn new(paths: Paths) -> Self {
        Self { paths, ..Self::default() }
    }
}

/// The status and the test in a line such as `        PASS [   0.003s] shop::prices doubles`.
fn status_line(line: &str) -> Option<(&str, String)> {
    let (status, rest) = line.split_at_checked(12)?;
    let mut words = rest.strip_prefix(" [")?.split_once("s] ")?.1.split_whitespace().rev();
    let (test, binary) = words.next().zip(words.next())?;
    let status = Some(status.trim()).filter(|status| *status != "Summary")?;
    Some((status, crate::text::clip(&format!("{binary}::{test}"), 1000)))
}

/// `None` for a try that another may follow.
fn outcome(status: &str) -> Option<Status> {
    match status {
        "SKIP" => Some(Status::Skipped),
        "PASS" | "LEAK" => Some(Status::Passed),
        "FAIL" | "FAIL + LEAK" | "LEAK-FAIL" | "TIMEOUT" | "ABORT" => Some(Status::Failed),
        _ if status.starts_with("SIG") => Some(Status::Failed),
        _ => status.ends_with(" PASS").then_some(Status::Passed),
    }
}

impl Reader for NextestReader {
    fn line(&mut self, line: &str) {
        let line = uncoloured(line);
        self.has_started |= line.starts_with("    Starting ");
        self.has_summary |= self.has_started && line.starts_with("     Summary [");
        if !self.has_started {
            self.errors.line(&line);
        } else if let Some((status, name)) = status_line(&line) {
            if line.contains(" [>") {
                return self.slow = Some(name);
            }
            self.ended += 1;
            self.slow.take_if(|slow| *slow == name);
            if let Some(status) = outcome(status).filter(|_| !self.has_summary) {
                self.score.add(status, || name);
            }
        }
    }

    fn activity(&self) -> Activity {
        Activity {
            is_building: !self.has_started,
            progress: Some(self.ended),
            running: self.slow.clone(),
        }
    }

    fn score(&self) -> Option<Score> {
        self.has_started.then(|| self.score.clone())
    }

    fn report(&mut self, file: &mut dyn BufRead) {
        self.has_report = true;
        junit::read(file, &self.paths, &mut self.results);
    }

    fn finish(mut self: Box<Self>, status: Option<u8>, log: &str) -> Results {
        match self.errors.breakage(&self.paths) {
            Some(breakage) if !self.has_started && status.is_some() => self.results.broke(breakage),
            _ if !self.has_report => self.results.cut_short(self.slow, status, log),
            _ => {}
        }
        let mut results = self.results.finish(status, log);
        // nextest's own message is where the panic was, not what it said.
        for failure in results.cases.iter_mut().filter_map(|case| case.failure.as_mut()) {
            if failure.message.starts_with("thread '")
                && let Some(at) = failure.output.rfind("thread '")
            {
                failure.message =
                    crate::text::clip(panic_message(&failure.output[at..]).trim(), 2000);
            }
        }
        results
    }
}
