//! `python -m unittest`, through a module of ours that takes the same arguments.

use super::hopeful::Hopeful;
use super::modules::{PYTHON_EVENTS, python_module, with_our_modules};
use super::projects::{pytest_settings, test_files};
use crate::ecosystems::project::{Project, file_name, parent};
use crate::ecosystems::reporting::{Files, Reporting};
use crate::ecosystems::shell::{Command, Word};
use crate::ecosystems::{Kind, Runner, Selection};
use crate::text::quote;

pub const KIND: Kind = Kind { name: "unittest", is_used, command, recognise };

const FILES: Files = &[
    PYTHON_EVENTS,
    ("observe_unittest.py", include_str!("guest/observe_unittest.py")),
    ("observe_script.py", include_str!("guest/observe_script.py")),
];

/// pytest runs these tests too, so unittest is chosen only where it is sure to find them all.
fn is_used(project: &Project) -> bool {
    let files = test_files(project);
    start_dir(project, &files).is_some() && has_only_unittest(project, &files)
}

/// Whether there are test `files`, and nothing that takes pytest to run.
pub fn has_only_unittest(project: &Project, files: &[&str]) -> bool {
    let needs_pytest = || {
        let mut functions = project.grep("def test", &["*test*.py"]);
        functions.dedup_by(|later, first| later.0 == first.0);
        let is_pytest_style = |(path, _): &(String, u32)| {
            let text = project.tree.read(path).unwrap_or_default();
            let is_plain_class = |line: &str| line.starts_with("class Test") && !line.contains('(');
            text.lines().any(|line| line.starts_with("def test_") || is_plain_class(line))
        };
        functions.iter().take(200).any(is_pytest_style)
    };
    !files.is_empty()
        && !pytest_settings(project).contains("pytest")
        && !project.has("pytest.ini")
        && !project.files().any(|path| file_name(path) == "conftest.py")
        && !project.mentions("pytest", &["*test*.py", "setup.py", "*req*.txt"])
        && !needs_pytest()
}

/// The one directory from which discovery reaches every file, through packages alone.
fn start_dir<'a>(project: &Project, files: &[&'a str]) -> Option<&'a str> {
    let start = |path: &&'a str| {
        let mut dir = parent(path);
        while !dir.is_empty() && project.has(&format!("{dir}/__init__.py")) {
            dir = parent(dir);
        }
        file_name(path).starts_with("test").then_some(dir)
    };
    let first = start(files.first()?)?;
    files.iter().all(|path| start(path) == Some(first)).then_some(first)
}

fn command(project: &Project) -> String {
    match start_dir(project, &test_files(project)) {
        None | Some("") => "python -m unittest discover".into(),
        Some(dir) => format!("python -m unittest discover -s {}", quote(dir)),
    }
}

pub fn is_its_command(project: &Project, command: &Command) -> bool {
    recognise(project, command).is_some()
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    if let Some(module) = python_module(command, "unittest") {
        let mut command = command.clone();
        command.words[module] = Word::literal("observe_unittest");
        let dir = project.dir.clone();
        return Some(Box::new(Reporting { name: KIND.name, files: FILES, script, dir, command }));
    }
    let at = command.words.iter().position(|word| word.text.ends_with(".py"))?;
    let text =
        project.read(command.word(at)).filter(|_| command.program().starts_with("python"))?;
    let starts_tests = ["unittest.main(", "TextTestRunner("].iter().any(|it| text.contains(it));
    let is_ours = starts_tests && !text.contains("pytest") && !command.has(&["-m", "-c"]);
    is_ours.then(|| through_our_module(KIND.name, project, command.clone(), at))
}

/// For a script, or `-m module`, at this place in the command, which starts unittest's runner.
pub fn through_our_module(
    name: &'static str,
    project: &Project,
    mut command: Command,
    at: usize,
) -> Box<dyn Runner> {
    let line = command.line();
    command.words.splice(at..at, ["-m", "observe_script"].map(Word::literal));
    let runner = Reporting { name, files: FILES, script, dir: project.dir.clone(), command };
    Box::new(Hopeful { runner, line })
}

fn script(command: Command, _: Selection) -> String {
    with_our_modules(&command, command.line())
}
