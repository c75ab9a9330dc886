//! Any other command: its JUnit files or its output if we can read them, or else its exit status.

use super::project::{Paths, Project, find_line};
use super::readers::collector::Collector;
use super::readers::junit;
use super::readers::lines::unexplained;
use super::readers::tap::Tap;
use super::stops::stops_at_a_failure;
use super::{Reader, Runner, Score, Selection};
use crate::change::Tree;
use crate::model::{Location, Results, TestCase};
use crate::text::{one_line, quote};
use std::io::BufRead;

/// For a runner whose output is recognisable among that of any command.
pub type OutputReader = fn(Paths) -> Box<dyn Reader>;

pub struct Plain {
    name: &'static str,
    dir: String,
    line: String,
    junit: Option<String>,
    readers: Vec<OutputReader>,
    stops_at_a_failure: bool,
}

impl Plain {
    pub fn new(project: &Project, line: &str, junit: Option<&str>) -> Self {
        let junit = junit.map(|pattern| pattern.trim().into());
        let stops_at_a_failure = stops_at_a_failure(project, line);
        Self {
            name: "command",
            dir: project.dir.clone(),
            line: line.into(),
            junit,
            readers: Vec::new(),
            stops_at_a_failure,
        }
    }

    pub fn reading(self, readers: Vec<OutputReader>) -> Self {
        Self { readers, ..self }
    }

    pub fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }
}

impl Runner for Plain {
    fn name(&self) -> &str {
        self.name
    }

    fn script(&self, _: Selection) -> String {
        format!("sh -c {} 2>&1", quote(&self.line))
    }

    fn can_select(&self) -> bool {
        false
    }

    fn can_shard(&self) -> bool {
        false
    }

    fn reports(&self) -> Vec<String> {
        self.junit.iter().flat_map(|pattern| glob_words(pattern)).collect()
    }

    fn reader(&self, root: &str) -> Box<dyn Reader> {
        let reader =
            AnyReader::new(one_line(&self.line, 200), Paths::new(root, &self.dir), &self.readers);
        Box::new(AnyReader { stops_at_a_failure: self.stops_at_a_failure, ..reader })
    }

    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        let reported = case.location.clone().filter(|location| tree.has(&location.path));
        let in_class = || {
            // JUnit's class names mirror paths: `app.CartTest` is in `app/CartTest.java`.
            let (class, test) = case.key.split_once('\t')?;
            let test = test.split(['(', '[']).next()?;
            let mut stem = class.split('$').next()?.replace('.', "/");
            let holds = |path: &&str, stem: &str| {
                let without_type = path.rsplit_once('.').map_or(*path, |(rest, _)| rest);
                format!("/{without_type}").ends_with(&format!("/{stem}")) || *path == class
            };
            loop {
                for path in tree.paths().filter(|path| holds(path, &stem)) {
                    if let Some(found) = find_line(tree, path, |line| line.contains(test)) {
                        return Some(found);
                    }
                }
                stem.truncate(stem.rfind('/')?);
            }
        };
        match reported {
            Some(Location { path, line: 1 }) => {
                let test = case.key.rsplit('\t').next().unwrap_or_default();
                find_line(tree, &path, |line| line.contains(test))
                    .or(Some(Location { path, line: 1 }))
            }
            reported => reported.or_else(in_class),
        }
    }
}

/// `sh` has no `**`, so that becomes one word for each depth.
fn glob_words(pattern: &str) -> Vec<String> {
    const DEPTHS: usize = 8;
    let word = |pattern: &str| -> String {
        let is_plain = |c: char| c.is_alphanumeric() || "*?[]/._-".contains(c);
        let one = |c: char| if is_plain(c) { c.into() } else { quote(&c.to_string()) };
        pattern.chars().map(one).collect()
    };
    let Some((before, after)) = pattern.split_once("**/") else { return vec![word(pattern)] };
    (0..DEPTHS).map(|depth| word(&format!("{before}{}{after}", "*/".repeat(depth)))).collect()
}

/// Of a longer output, the start and the end are searched for errors.
const MAX_KEPT: usize = 2 << 20;

pub struct AnyReader {
    output: String,
    command: String,
    paths: Paths,
    junit: Option<Collector>,
    /// The first that recognises the output has the results.
    runners: Vec<Box<dyn Reader>>,
    stops_at_a_failure: bool,
}

impl AnyReader {
    pub fn new(command: String, paths: Paths, readers: &[OutputReader]) -> Self {
        let mut runners: Vec<_> = readers.iter().map(|reader| reader(paths.clone())).collect();
        runners.push(Box::new(Tap::new(paths.clone())));
        Self {
            output: String::new(),
            command,
            paths,
            junit: None,
            runners,
            stops_at_a_failure: false,
        }
    }
}

impl Reader for AnyReader {
    fn line(&mut self, line: &str) {
        if self.output.len() < MAX_KEPT {
            self.output.extend([line, "\n"]);
        }
        for runner in &mut self.runners {
            runner.line(line);
        }
    }

    fn report(&mut self, file: &mut dyn BufRead) {
        junit::read(file, &self.paths, self.junit.get_or_insert_default());
    }

    fn score(&self) -> Option<Score> {
        self.runners.iter().find(|runner| runner.has_tests())?.score()
    }

    fn finish(self: Box<Self>, status: Option<u8>, log: &str) -> Results {
        let end = if self.output.len() < MAX_KEPT { "" } else { log };
        let output = || crate::text::inert(&[&self.output, end].concat());
        let runner = self.runners.into_iter().find(|runner| runner.has_tests());
        let mut results = match (self.junit, runner) {
            (Some(results), _) => results.finish(status, log),
            (None, Some(runner)) => runner.finish(status, log),
            (None, None) => return Collector::nameless(self.command, status, log, output),
        };
        if status != Some(0) {
            let output = output();
            results.rest = unexplained(&output, &results.cases);
            // Unless it is told to go on, Cargo runs no more test binaries after one that fails.
            let has_cargo_stopped = output.contains("error: test failed, to rerun pass")
                && !["target failed", "targets failed"].iter().any(|it| output.contains(it));
            results.may_have_stopped = self.stops_at_a_failure || has_cargo_stopped;
        }
        results
    }
}
