//! `make check`.

use super::reader::{HarnessReader, dir_and_program};
use crate::change::Tree;
use crate::ecosystems::command::Plain;
use crate::ecosystems::project::{Paths, file_name, join};
use crate::ecosystems::shell::Word;
use crate::ecosystems::system::source_named;
use crate::ecosystems::{Command, Kind, Project, Reader, Runner, Selection};
use crate::model::{Location, TestCase};
use crate::text::{quote, quote_all};
use std::collections::BTreeMap;

pub const KIND: Kind = Kind {
    name: "autotools",
    is_used: |project| target(project).is_some(),
    command: |project| format!("make {}", target(project).unwrap_or("check")),
    recognise,
};

/// Arguments with which make builds the tests, and takes running them for done.
pub const WITHOUT_RUNNING: &str = "check AM_MAKEFLAGS='-o check-TESTS -o check-local'";
const FAILURE_LOGS: &str = include_str!("guest/failure-logs.sh");

struct Check {
    command: Command,
    dir: String,
    can_select: bool,
    /// For a Makefile with a harness of its own.
    plain: Plain,
}

fn target(project: &Project) -> Option<&'static str> {
    let says = |text: &&str| project.mentions(text, &["*.am", "*.mk"]);
    let has_rule = |target: &&str| {
        let text = project.read_all(&["Makefile.am", "GNUmakefile.in"]);
        let text =
            if text.is_empty() { project.read_all(&["Makefile.in", "Makefile"]) } else { text };
        let mut heads = text
            .lines()
            .filter(|it| !it.starts_with(['\t', '#']))
            .flat_map(|it| it.split_once(':'));
        heads.any(|(targets, _)| targets.split(' ').any(|it| it == *target))
    };
    if !["configure.ac", "configure.in", "configure"].iter().any(|file| project.has(file)) {
        None
    } else if is_automake(project) && ["TESTS", "check-local", "check:"].iter().any(says) {
        Some("check")
    } else {
        ["check", "test"].into_iter().find(has_rule)
    }
}

fn is_automake(project: &Project) -> bool {
    project.has("Makefile.am")
}

/// Whether `check` runs tests only in the rules that [`WITHOUT_RUNNING`] leaves out.
pub fn has_only_the_harness(project: &Project) -> bool {
    let is_generated = |path: &str| project.tree.has(format!("{path}.am"));
    let has_own_rule = project.grep("check:", &["*.am", "*Makefile.in", "*Makefile"]).iter().any(
        |(path, line)| {
            let text = project.tree.read(path).unwrap_or_default();
            let line = text.lines().nth(*line as usize - 1).unwrap_or_default();
            line.starts_with("check:") && !is_generated(path.trim_end_matches(".in"))
        },
    );
    is_automake(project) && !has_own_rule && project.mentions("TESTS", &["*.am", "*.mk"])
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    if command.program() != "make" || command.has(&["-C", "--directory", "-f"]) {
        return None;
    }
    // One job at a time, or the lines of two directories would mix.
    let mut command = command.without(&["-k", "--keep-going", "-s", "--silent"], &[]);
    let is_jobs = |text: &str| text.starts_with("-j") || text.parse::<u32>().is_ok();
    command.words.retain(|word| !is_jobs(&word.text) && !word.text.starts_with("VERBOSE="));
    let mut goals = command.words[1..].iter().filter(|word| !word.text.contains('='));
    if goals.next()?.text != target(project)? || goals.next().is_some() {
        return None;
    }
    let plain = Plain::new(project, &command.line(), None);
    let can_select = has_only_the_harness(project) && command.words.len() == 2;
    // The reader needs to know which directory make is in.
    if project.read_all(&["Makefile.am", "configure.ac"]).contains("--no-print-directory") {
        command.words.push(Word::literal("AM_MAKEFLAGS="));
    }
    Some(Box::new(Check { command, dir: project.dir.clone(), can_select, plain }))
}

impl Check {
    /// `None` if one of them is not a program in `TESTS`.
    fn only(&self, cases: &[&TestCase]) -> Option<String> {
        let mut by_dir: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for case in cases {
            let (dir, program) = dir_and_program(case)?;
            let programs = by_dir.entry(dir).or_default();
            programs.extend((!programs.contains(&program)).then_some(program));
        }
        let make = Command { words: self.command.words[..1].into(), ..self.command.clone() }.line();
        let mut script = format!("status=0\n{make} {WITHOUT_RUNNING} >/dev/null 2>&1\n");
        for (dir, programs) in by_dir {
            let (dir, programs) = (quote(&format!("./{dir}")), quote_all(programs));
            script += &format!(
                "tests=$(for test in {programs}; do [ ! -e {dir}/\"$test\" ] || printf '%s ' \"$test\"; done)\n\
                 [ -z \"$tests\" ] || {make} -k -w -C {dir} check-TESTS TESTS=\"$tests\" 2>&1 || status=$?\n"
            );
        }
        Some(script)
    }
}

impl Runner for Check {
    fn name(&self) -> &str {
        KIND.name
    }

    fn script(&self, selection: Selection) -> String {
        let only = if let Selection::Only(cases) = selection { self.only(cases) } else { None };
        let all = || format!("{} 2>&1\nstatus=$?\n", self.command.line_with(1, "-k -w"));
        // The reader needs make's English, and no logs among the results.
        format!("export LANGUAGE=C\nunset VERBOSE\n{}{FAILURE_LOGS}", only.unwrap_or_else(all))
    }

    fn can_select(&self) -> bool {
        self.can_select
    }

    fn can_shard(&self) -> bool {
        false
    }

    fn reports(&self) -> Vec<String> {
        vec!["\"$OBSERVE_REPORTS\"/logs".into()]
    }

    fn reader(&self, root: &str) -> Box<dyn Reader> {
        Box::new(HarnessReader::new(Paths::new(root, &self.dir), self.plain.reader(root)))
    }

    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        let reported = case.location.clone().filter(|at| tree.has(&at.path));
        let Some((dir, program)) = dir_and_program(case) else { return reported };
        let project = Project::new(tree, &join(&self.dir, dir));
        let files = ["", ".c", ".cc", ".cpp", ".in"].map(|ending| format!("{program}{ending}"));
        let beside = files.iter().find(|file| project.has(file)).map(|file| project.path(file));
        let path = beside.or_else(|| source_named(&project, file_name(program)))?;
        Some(Location { path, line: 1 })
    }
}
