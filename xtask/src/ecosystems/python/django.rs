//! Django's own runner, which makes the test databases and then runs unittest's.

use super::modules::python_module;
use super::projects::test_files;
use super::unittest::{has_only_unittest, through_our_module};
use crate::ecosystems::layout::is_aside;
use crate::ecosystems::project::{Project, file_name, parent};
use crate::ecosystems::shell::{Command, Word};
use crate::ecosystems::{Kind, Runner};
use crate::text::quote_all;

pub const KIND: Kind = Kind { name: "django", is_used, command, recognise };

fn is_used(project: &Project) -> bool {
    manage_py(project).is_some() && has_only_unittest(project, &test_files(project))
}

/// At the top of the project, or in a directory there.
fn manage_py(project: &Project) -> Option<&str> {
    let is_near = |dir: &str| !dir.contains('/') && (dir.is_empty() || !is_aside(dir));
    let all = project.files().filter(|it| file_name(it) == "manage.py" && is_near(parent(it)));
    let is_django_s = |path: &&str| project.read_all(&[path]).contains("django");
    all.filter(is_django_s).min_by_key(|path| path.len())
}

fn command(project: &Project) -> String {
    let script = manage_py(project).unwrap_or("manage.py");
    let dir = Some(parent(script)).filter(|dir| !dir.is_empty());
    quote_all(["python", script, "test"].into_iter().chain(dir))
}

/// The module that `manage.py` takes its settings from.
pub fn settings_module(project: &Project) -> Option<String> {
    let text = project.read(manage_py(project)?)?;
    Some(text.split_once("DJANGO_SETTINGS_MODULE")?.1.split(['"', '\'']).nth(2)?.into())
}

pub fn is_its_command(project: &Project, command: &Command) -> bool {
    recognise(project, command).is_some()
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    let mut command = command.clone();
    if command.program().starts_with("django-admin") {
        command.words.splice(..1, ["python", "-m", "django"].map(Word::literal));
    } else if command.program().ends_with(".py") {
        command.words.insert(0, Word::literal("python"));
    }
    let script = command.words.iter().position(|word| word.text.ends_with(".py"));
    let starts_it = |&at: &usize| {
        let text = project.read_all(&[command.word(at)]);
        // A script other than `manage.py` has to be one that runs the tests.
        let is_for_tests = command.word(at + 1) == "test"
            || file_name(command.word(at)).contains("test") && !text.contains("pytest");
        command.program().starts_with("python") && text.contains("django") && is_for_tests
    };
    let by_module = python_module(&command, "django").filter(|at| command.word(at + 1) == "test");
    let at = by_module.map(|at| at - 1).or(script.filter(starts_it))?;
    // Workers in other processes would not report to us. The value of the flag is optional.
    if let Some(flag) = command.words.iter().position(|word| word.text == "--parallel") {
        let value = command.word(flag + 1);
        let has_value = value == "auto" || value.parse::<u32>().is_ok();
        command.words.drain(flag..=flag + usize::from(has_value));
    }
    Some(through_our_module(KIND.name, project, command.without(&["--parallel"], &[]), at))
}
