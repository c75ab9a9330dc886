//! Which of the Python commands that a project declares we run, and in what form.

use super::modules::python_module;
use super::{django, nox, tox, unittest};
use crate::ecosystems::Project;
use crate::ecosystems::declared::{Breadth, Declarations, Role};
use crate::ecosystems::shell::{Command, Word, words};

pub const DECLARATIONS: Declarations =
    Declarations { tasks: &[tox::TASK, nox::TASK], adopt, keeps_to_a_job: true, role };

/// Options of `uv run` and of `coverage run` whose value can be the next word.
const OF_WRAPPERS: &str = "--group --extra --with --python -p --only-group --with-requirements \
    --source --rcfile --include --omit --concurrency --data-file --context";
/// They only shape reports, and may name places that only CI has.
const REPORTING: &str = "--cov-report --cov-config --cov-fail-under --cov-context --junitxml \
    --junit-xml --basetemp --color --durations --html --testrunner --maxfail";
const REPORTING_SWITCHES: &str = "--cov-append --cov-branch --no-cov-on-fail -v -vv -vvv --verbose \
    -q -x --exitfirst --failfast -ra -rA -rs";
const OPTIONS: &str = "-W -c -o -p -n -r --tb --timeout --dist --ds --settings --rootdir \
    --import-mode --numprocesses --pattern --verbosity --doctest-glob";

fn adopt(project: &Project, command: &Command) -> Option<(Command, Breadth)> {
    let mut command = bare(command).without(&words(REPORTING_SWITCHES), &words(REPORTING));
    let start = match (command.program(), python_module(&command, "pytest")) {
        ("pytest" | "py.test", _) => 0,
        (_, Some(module)) => module,
        _ if django::is_its_command(project, &command)
            || unittest::is_its_command(project, &command) =>
        {
            1 + usize::from(command.word(1) == "-m")
        }
        _ => return None,
    };
    // The value of `--cov` is optional.
    while let Some(at) =
        command.words.iter().position(|it| it.text.split('=').next() == Some("--cov"))
    {
        let has_value = command.word(at) == "--cov" && !command.word(at + 1).starts_with('-');
        command.words.drain(at..command.words.len().min(at + 1 + usize::from(has_value)));
    }
    if command.has(&["--collect-only", "--co", "--version", "--benchmark-only", "--codspeed"]) {
        return None;
    }
    let arguments = command.from(start);
    let mut narrowing: Vec<&str> = arguments.operands(&words(OPTIONS)).collect();
    narrowing.retain(|word| !["test", "discover", "."].contains(word));
    let breadth = match narrowing.is_empty() {
        true => Breadth::Whole(0),
        false => Breadth::Part(narrowing.join(" ").replace("/ ", " ").trim_end_matches('/').into()),
    };
    Some((command, breadth))
}

/// Without what enters an environment or measures coverage, and with the guest's own `python`.
pub fn bare(command: &Command) -> Command {
    let mut command = command.clone();
    let after_flags = |command: &Command, start: usize| {
        let options = words(OF_WRAPPERS);
        let is_program = |&at: &usize| {
            command.word(at) == "-m"
                || !command.word(at).starts_with('-') && !options.contains(&command.word(at - 1))
        };
        (start..command.words.len()).find(is_program).unwrap_or(command.words.len())
    };
    if ["uv", "poetry", "pdm", "pipenv"].contains(&command.program()) && command.word(1) == "run" {
        command = command.from(after_flags(&command, 2));
    }
    let coverage =
        python_module(&command, "coverage").or((command.program() == "coverage").then_some(0));
    if let Some(at) = coverage.filter(|at| command.word(at + 1) == "run") {
        // The flags before `-m coverage` are Python's own.
        let start = if at == 0 { 0 } else { at - 1 };
        command.words.drain(start..after_flags(&command, at + 2));
        command.words.splice(..start.min(1), [Word::literal("python")]);
    }
    let program = command.program().to_owned();
    if program.ends_with(".py") {
        command.words.insert(0, Word::literal("python"));
    } else if program.starts_with("python") || command.word(0) == "-m" {
        command.words.splice(..usize::from(program != "-m"), [Word::literal("python")]);
    } else if command.word(0).contains("bin/") && !program.ends_with(".sh") {
        command.words[0] = Word::literal(&program);
    }
    command
}

fn role(project: &Project, command: &Command) -> Role {
    let command = bare(command);
    let tool = match (command.program(), command.word(1)) {
        ("python", "-m") => command.word(2),
        (program, _) => program,
    };
    let provisions = "pip pip3 pipx uv uvx poetry pdm pipenv venv virtualenv tox nox coverage";
    let generates = ["compilemessages", "cythonize", "pybabel", "mkdir"];
    let is_own_script =
        tool == "python" && project.has(command.word(1)) && !command.has(&["--check", "check"]);
    match tool {
        _ if words(provisions).contains(&tool) => Role::Provision,
        // The editable install has built the extensions.
        _ if command.has(&["setup.py"]) => Role::Provision,
        _ if command.is_compound || command.line().contains('$') => Role::Other,
        _ if is_own_script || command.has(&generates) => Role::Build(command),
        _ => Role::Other,
    }
}
