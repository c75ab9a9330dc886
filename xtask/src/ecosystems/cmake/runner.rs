//! `ctest`.

use super::reader::CtestReader;
use crate::change::Tree;
use crate::ecosystems::shell::words;
use crate::ecosystems::system::{build_dir, is_mainly_automake, source_named};
use crate::ecosystems::{Command, Kind, Project, Reader, Runner, Selection};
use crate::model::{Location, Shard, TestCase};
use crate::text::{escape_pattern, quote};

pub const KIND: Kind = Kind { name: "ctest", is_used, command: |_| "ctest".into(), recognise };

/// With one of these, the command says where the build is.
pub const OWN_BUILD: &[&str] = &["--test-dir", "--preset"];
const CMAKE_FILES: &[&str] = &["*CMakeLists.txt", "*.cmake"];
/// These make ctest list tests, or drive a whole build.
const OTHER_MODES: &str = "-N --show-only -S -D -T -M --dashboard --build-and-test --version";
/// These stop early or change what is printed.
const DROPPED: &str = "--stop-on-failure -Q --quiet --progress -V -VV --verbose --extra-verbose \
    --output-on-failure";
/// CMake refuses a longer pattern.
const MAX_PATTERN: usize = 8000;

struct Ctest {
    command: Command,
    dir: String,
    build_dir: &'static str,
}

fn is_used(project: &Project) -> bool {
    let says = |text: &&str| project.mentions(text, CMAKE_FILES);
    project.has("CMakeLists.txt")
        && ["add_test", "ADD_TEST", "_discover_tests"].iter().any(says)
        && ["enable_testing", "ENABLE_TESTING", "CTest"].iter().any(says)
        && !is_mainly_automake(project)
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    if command.program() != "ctest" || command.has(&words(OTHER_MODES)) {
        return None;
    }
    let command = command.without(&words(DROPPED), &["--repeat", "--repeat-until-fail"]);
    Some(Box::new(Ctest { command, dir: project.dir.clone(), build_dir: build_dir(project) }))
}

impl Runner for Ctest {
    fn name(&self) -> &str {
        KIND.name
    }

    fn script(&self, selection: Selection) -> String {
        let mut command = self.command.clone();
        let mut flags = String::from("--output-on-failure");
        match selection {
            Selection::All => {}
            Selection::Shard(Shard { index, count }) => flags += &format!(" -I {index},,{count}"),
            Selection::Only(cases) => {
                let names: Vec<_> = cases.iter().map(|case| escape_pattern(&case.key)).collect();
                let pattern = format!("^({})$", names.join("|"));
                if pattern.len() < MAX_PATTERN {
                    command = command.without(&[], &["-R", "--tests-regex", "--no-tests"]);
                    flags += &format!(" -R {}", quote(&pattern));
                }
            }
        }
        let enter = match command.has(OWN_BUILD) {
            true => String::new(),
            false => format!("[ -f CTestTestfile.cmake ] || cd {} || exit\n", self.build_dir),
        };
        format!("{enter}{} 2>&1", command.line_ending(&flags))
    }

    fn script_by_hand(&self, case: Option<&TestCase>) -> Option<String> {
        let by_hand = Self { command: self.command.taking_flags(), dir: self.dir.clone(), ..*self };
        Some(by_hand.script(Selection::one_or_all(&case)))
    }

    fn can_shard(&self) -> bool {
        !self.command.has(&["-I", "--tests-information"])
    }

    fn package(&self) -> Option<&'static str> {
        Some("cmake")
    }

    fn reader(&self, _: &str) -> Box<dyn Reader> {
        Box::new(CtestReader::default())
    }

    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        let (project, name) = (Project::new(tree, &self.dir), case.key.as_str());
        let first = |text: String, globs: &[&str]| {
            let (path, line) = project.grep(&text, globs).into_iter().next()?;
            Some(Location { path, line })
        };
        let sources = &["*.c", "*.cc", "*.cpp", "*.cxx"];
        let of_googletest = || {
            let (suite, test) = name.split_once('.')?;
            first(format!("({}, {})", suite.rsplit('/').next()?, test.split('/').next()?), sources)
        };
        of_googletest()
            .or_else(|| first(format!("CASE(\"{name}\""), sources))
            .or_else(|| Some(Location { path: source_named(&project, name)?, line: 1 }))
            .or_else(|| first(format!("NAME {name} "), CMAKE_FILES))
            .or_else(|| first(format!("add_test({name} "), CMAKE_FILES))
    }
}
