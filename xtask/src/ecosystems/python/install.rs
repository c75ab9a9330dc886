//! Python projects, in a virtual environment filled by pip, uv or Poetry.

use super::by_path::{Reads, names_path};
use super::needs;
use super::projects::{LAYOUT, is_uv_workspace};
use crate::ecosystems::project::{Project, below, parent};
use crate::ecosystems::shell::{Command, words};
use crate::ecosystems::{Caches, Install, Purpose, Sharing};
use crate::text::quote_all;

// These read the project's files in the guest, so that each version gets its own dependencies.
const NEEDS: &str = include_str!("guest/python_needs.py");
const SETUP: &str = include_str!("guest/python_setup.py");
const PRELUDE: &str = include_str!("guest/python-path.sh");
const FUNCTIONS: &str = include_str!("guest/python-venv.sh");

/// Not the wheels that pip and uv build from a path, which they find again by that path.
const DOWNLOADS: &str = ".cache/pip/http* .cache/uv/archive-v* .cache/uv/git-v* \
    .cache/uv/sdists-v*/index .cache/uv/sdists-v*/pypi .cache/uv/simple-v* .cache/uv/wheels-v* \
    .cache/pypoetry/artifacts .cache/pypoetry/cache Library/Caches/pip/http* \
    Library/Caches/pypoetry/artifacts Library/Caches/pypoetry/cache";

pub fn caches() -> Caches {
    Caches {
        downloads: words(DOWNLOADS),
        built: vec!["python-tools", "bin"],
        beside_sources: vec!["__pycache__/*.pyc"],
        installed: vec!["venv"],
        signs_of_installing: vec!["pyvenv.cfg"],
        ..Caches::default()
    }
}

pub fn install(project: &Project, purpose: Purpose) -> Install {
    let lock_root = project
        .ancestors()
        .find(|outer| outer.has("uv.lock") && (outer.dir == project.dir || is_uv_workspace(outer)));
    let installer = match lock_root {
        Some(_) => "uv",
        None if project.has("poetry.lock") => "poetry",
        None => "pip",
    };
    let has_requirements =
        project.files().any(|path| parent(path).is_empty() && path.contains("requirements"));
    let needs = needs::of(project);
    let downloads = LAYOUT.is_project(project)
        || has_requirements
        || !needs.is_empty()
        || purpose.runner == "django"
        || purpose.runner == "pytest"
        || ["pip", "pip3", "uv"].iter().any(|tool| purpose.mentions(tool));

    // Ahead of any installed copy, which a test dependency may have pulled in.
    let has_sources = |dir: &&str| {
        !project.has(&format!("{dir}/__init__.py"))
            && project.files().any(|path| below(dir, path).is_some() && path.ends_with(".py"))
    };
    let here = project.in_guest();
    let sources = ["src", "lib"].into_iter().find(has_sources);
    let sources = sources.map_or_else(|| here.clone(), |dir| format!("{here}/{dir}"));
    let prelude = format!("export PYTHONPATH={sources}\n{PRELUDE}");
    let mut tools =
        String::from(if downloads { "environment_with_pip\n" } else { "bare_environment\n" });
    for tool in ["uv", "poetry"] {
        if tool == installer || purpose.mentions(tool) {
            tools += &format!("need_tool {tool}\n");
        }
    }
    let declared = serde_json::json!(needs).to_string();
    let arguments = quote_all([installer, purpose.runner, purpose.line, &declared]);
    let setup = format!(
        "cat >\"$OBSERVE_STATE/python_needs.py\" <<'END_OF_FILE'\n{NEEDS}END_OF_FILE\n\
         cat >\"$OBSERVE_STATE/python_setup.py\" <<'END_OF_FILE'\n{SETUP}END_OF_FILE\n\
         (cd {here} && python \"$OBSERVE_STATE/python_setup.py\" {arguments})\n"
    );
    let mut reads = Reads::new(project);
    reads.add_editable(project);
    reads.add_editable(lock_root.as_ref().unwrap_or(project));
    for line in needs.values().flatten() {
        reads.add_requirement(line, project, false);
    }
    let shown = describe(installer);
    let (setup, shown) = if downloads { (setup, shown) } else { Default::default() };
    let locks = lock_root.iter().map(|root| root.path("uv.lock")).collect();
    let manifest = project.read_all(&["pyproject.toml"]);
    let builds_rust =
        ["maturin", "setuptools-rust", "setuptools_rust"].iter().any(|it| manifest.contains(it));
    let also = builds_rust.then_some("cargo");
    let (functions, sharing) = (FUNCTIONS, reads.sharing);
    Install {
        downloads,
        also,
        prelude,
        functions,
        tools,
        setup,
        sharing,
        shown,
        locks,
        ..Install::default()
    }
}

fn describe(installer: &str) -> String {
    let command = if installer == "uv" { "sync" } else { "install" };
    format!("{installer} {command}, of the project and its test dependencies\n")
}

/// These leave an install by pip a plain one.
const PLAIN_SWITCHES: &str = "-q --quiet -U --upgrade --no-deps --pre --require-hashes \
    --no-cache-dir --no-build-isolation";

pub fn plain_install(project: &Project, command: &Command) -> Option<Sharing> {
    if command.is_with_flags(&["uv", "sync"]) || command.is_with_flags(&["poetry", "install"]) {
        let copies_or_leaves = command.has(&["--no-editable", "--directory", "--project"]);
        return if copies_or_leaves { None } else { Some(Sharing::default()) };
    }
    let start = match (command.program(), command.word(1), command.word(2)) {
        ("pip" | "pip3", "install", _) => 2,
        ("uv", "pip", "install") => 3,
        ("python" | "python3", "-m", "pip") if command.word(3) == "install" => 4,
        _ => return None,
    };
    let mut reads = Reads::new(project);
    let mut rest = command.words[start..].iter().map(|word| word.text.as_str());
    while let Some(word) = rest.next() {
        match word {
            "-r" | "--requirement" | "-c" | "--constraint" => {
                reads.add_requirements(&project.path(rest.next()?), true);
            }
            "-e" | "--editable" => reads.add_editable(&project.at(rest.next()?.split('[').next()?)),
            _ if words(PLAIN_SWITCHES).contains(&word) => {}
            _ if word.starts_with('-') || word.contains('*') || names_path(word) => return None,
            _ => {}
        }
    }
    Some(reads.sharing)
}

/// Without `uv run` and the like: the environment that they would enter is on PATH already.
pub fn without_run(_: &Project, command: &Command) -> Command {
    let start = 2 + usize::from(command.word(2) == "--");
    let enters = ["uv", "poetry", "pdm", "pipenv"].contains(&command.program());
    let has_program = !command.word(start).is_empty() && !command.word(start).starts_with('-');
    if enters && command.word(1) == "run" && has_program {
        command.from(start)
    } else {
        command.clone()
    }
}
