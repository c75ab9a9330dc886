//! pytest, with a plugin of ours.

use super::django::settings_module;
use super::modules::{PYTHON_EVENTS, python_module, with_our_modules};
use super::projects::{foreign_dirs, pytest_settings, test_files};
use crate::ecosystems::project::{Project, file_name};
use crate::ecosystems::reporting::{Files, Reporting};
use crate::ecosystems::{Command, Kind, Runner, Selection};
use crate::text::quote_all;

pub const KIND: Kind = Kind { name: "pytest", is_used, command, recognise };

const FILES: Files =
    &[PYTHON_EVENTS, ("observe_pytest.py", include_str!("guest/observe_pytest.py"))];

fn is_used(project: &Project) -> bool {
    let settings = pytest_settings(project);
    !test_files(project).is_empty()
        || settings.contains("python_files")
        || settings.contains("--doctest-")
}

fn command(project: &Project) -> String {
    let mut words: Vec<String> = ["python", "-m", "pytest"].map(String::from).into();
    let settings = pytest_settings(project);
    if !settings.contains("testpaths") {
        words.extend(foreign_dirs(project).iter().map(|dir| format!("--ignore={dir}")));
    }
    let files = test_files(project);
    let is_found = |path: &&str| file_name(path).starts_with("test_") || path.ends_with("_test.py");
    if !settings.contains("python_files") && !files.is_empty() && !files.iter().any(is_found) {
        words.push("--override-ini=python_files=test*.py *_tests.py".into());
    } else if !settings.contains("python_files") && settings_module(project).is_some() {
        // Django keeps an application's tests in one such file.
        let has_any = files.iter().any(|path| file_name(path) == "tests.py");
        words.extend(
            has_any.then(|| "--override-ini=python_files=test_*.py *_test.py tests.py".into()),
        );
    }
    // pytest-django does not read `manage.py`, and does nothing without settings.
    let names_them = |text: &str| text.contains("DJANGO_SETTINGS_MODULE") || text.contains("--ds");
    let conftest = project.read_all(&["conftest.py", "tests/conftest.py"]);
    if !names_them(&settings) && !names_them(&conftest) && !conftest.contains("settings.configure")
    {
        words.extend(settings_module(project).map(|module| format!("--ds={module}")));
    }
    quote_all(words)
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    let is_pytest = matches!(command.program(), "pytest" | "py.test")
        || python_module(command, "pytest").is_some();
    if !is_pytest || command.has(&["--collect-only", "--co", "--version", "--help", "-h"]) {
        return None;
    }
    let (dir, command) = (project.dir.clone(), command.clone());
    Some(Box::new(Reporting { name: KIND.name, files: FILES, script, dir, command }))
}

fn script(command: Command, selection: Selection) -> String {
    let narrowing = match selection {
        Selection::All => "",
        Selection::Shard(_) => " --observe-shard=\"$OBSERVE_SHARD\"",
        Selection::Only(_) => " --observe-chosen=\"$OBSERVE_CHOSEN\"",
    };
    let line = command.line_ending(&format!("-p observe_pytest{narrowing}"));
    with_our_modules(&command, line)
}
