//! Python projects, in a virtual environment filled by pip, uv or Poetry.

use super::by_path::{Reads, names_path};
use super::{Install, Installer, Purpose, is_aside};
use crate::ecosystems::project::{Project, below, file_name, lookup, parent};
use crate::ecosystems::shell::Command;
use crate::ecosystems::{Caches, Ecosystem, Sharing};
use crate::text::quote_all;

pub const INSTALLER: Installer = Installer {
    ecosystem: Ecosystem::Python,
    manifests: &[
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "tox.ini",
        "pytest.ini",
        "requirements.txt",
    ],
    programs: &["python", "python3", "pytest", "pip", "pip3", "uv", "poetry", "tox", "PYTHON"],
    covers,
    install,
    plain_install,
    caches,
};

// These read the project's files in the guest, so that each version gets its own dependencies.
const NEEDS: &str = include_str!("../../../guest/runners/python_needs.py");
const SETUP: &str = include_str!("../../../guest/runners/python_setup.py");
const FUNCTIONS: &str = include_str!("../../../guest/runners/python-venv.sh");

/// Not the wheels that pip and uv build from a path, which they find again by that path.
fn caches() -> Caches {
    Caches {
        downloads: vec![
            ".cache/pip/http*",
            ".cache/uv/archive-v*",
            ".cache/uv/git-v*",
            ".cache/uv/sdists-v*/index",
            ".cache/uv/sdists-v*/pypi",
            ".cache/uv/simple-v*",
            ".cache/uv/wheels-v*",
            ".cache/pypoetry/artifacts",
            ".cache/pypoetry/cache",
            "Library/Caches/pip/http*",
            "Library/Caches/pypoetry/artifacts",
            "Library/Caches/pypoetry/cache",
        ],
        built: vec!["python-tools", "bin"],
        beside_sources: vec!["__pycache__"],
        installed: vec!["venv"],
    }
}

fn is_package(project: &Project) -> bool {
    project.has("pyproject.toml") || project.has("setup.py")
}

fn is_uv_workspace(project: &Project) -> bool {
    lookup(&project.toml("pyproject.toml"), &["tool", "uv", "workspace"]).is_some()
}

fn covers(outer: &Project, inner: &Project) -> bool {
    !is_package(inner) && is_package(outer)
        || is_uv_workspace(outer) && pytest_settings(outer).contains("testpaths")
}

/// The text of every file that can configure pytest.
pub fn pytest_settings(project: &Project) -> String {
    let files =
        ["pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg"];
    files.iter().filter_map(|file| project.read(file)).collect()
}

/// The directories below a project whose tests are not its own: other projects, samples and such.
pub fn foreign_dirs(project: &Project) -> Vec<String> {
    let others = INSTALLER.projects(&project.tree);
    let inner = others.iter().filter_map(|other| below(&project.dir, &other.dir));
    let mut dirs: Vec<&str> = inner.filter(|dir| !dir.is_empty()).collect();
    for path in project.files().filter(|path| is_test_file(path)) {
        let top = path.split_once('/').map_or("", |(top, _)| top);
        let holds_tests = top.to_lowercase().contains("test") || top == "spec";
        if is_aside(top)
            && !holds_tests
            && !project.has(&format!("{top}/__init__.py"))
            && !dirs.contains(&top)
        {
            dirs.push(top);
        }
    }
    dirs.into_iter().map(String::from).collect()
}

pub fn test_files(project: &Project) -> Vec<&str> {
    let mut files: Vec<&str> = project.files().filter(|path| is_test_file(path)).collect();
    if !files.is_empty() {
        let foreign = foreign_dirs(project);
        files.retain(|path| foreign.iter().all(|dir| below(dir, path).is_none()));
    }
    files
}

fn is_test_file(path: &str) -> bool {
    file_name(path).strip_suffix(".py").is_some_and(|stem| {
        stem.starts_with("test") && stem != "testing"
            || stem.ends_with("_test")
            || stem.ends_with("_tests")
    })
}

fn install(project: &Project, purpose: Purpose) -> Install {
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
    let downloads = INSTALLER.is_project(project)
        || has_requirements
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
    let prelude = format!(
        "export VIRTUAL_ENV=\"$OBSERVE_STATE/venv\" PYTHONPATH={sources}\n\
         export PATH=\"$VIRTUAL_ENV/bin:$OBSERVE_STATE/bin:$PATH\" PIP_DISABLE_PIP_VERSION_CHECK=1\n\
         export UV_PROJECT_ENVIRONMENT=\"$VIRTUAL_ENV\" UV_PYTHON_DOWNLOADS=never UV_LINK_MODE=copy\n"
    );
    let mut tools =
        String::from(if downloads { "environment_with_pip\n" } else { "bare_environment\n" });
    for tool in
        ["uv", "poetry"].into_iter().filter(|&tool| tool == installer || purpose.mentions(tool))
    {
        tools += &format!("need_tool {tool}\n");
    }
    let arguments = quote_all([installer, purpose.runner, purpose.line]);
    let setup = format!(
        "cat >\"$OBSERVE_STATE/python_needs.py\" <<'END_OF_FILE'\n{NEEDS}END_OF_FILE\n\
         cat >\"$OBSERVE_STATE/python_setup.py\" <<'END_OF_FILE'\n{SETUP}END_OF_FILE\n\
         (cd {here} && python \"$OBSERVE_STATE/python_setup.py\" {arguments})\n"
    );
    let mut reads = Reads::new(project);
    reads.add_editable(project);
    reads.add_editable(lock_root.as_ref().unwrap_or(project));
    let setup = if downloads { setup } else { String::new() };
    let builds_rust = ["maturin", "setuptools-rust", "setuptools_rust"]
        .iter()
        .any(|backend| project.read("pyproject.toml").is_some_and(|text| text.contains(backend)));
    let also = builds_rust.then_some(Ecosystem::Rust);
    let (functions, sharing) = (FUNCTIONS, reads.sharing);
    Install { downloads, also, prelude, functions, tools, setup, sharing, ..Install::default() }
}

fn plain_install(project: &Project, command: &Command) -> Option<Sharing> {
    if command.is_with_flags(&["uv", "sync"]) || command.is_with_flags(&["poetry", "install"]) {
        let copies_or_leaves = command.has(&["--no-editable", "--directory", "--project"]);
        return (!copies_or_leaves).then(Sharing::default);
    }
    let start = match (command.program(), command.word(1), command.word(2)) {
        ("pip" | "pip3", "install", _) => 2,
        ("uv", "pip", "install") => 3,
        ("python" | "python3", "-m", "pip") if command.word(3) == "install" => 4,
        _ => return None,
    };
    let mut reads = Reads::new(project);
    let mut words = command.words[start..].iter().map(|word| word.text.as_str());
    while let Some(word) = words.next() {
        match word {
            "-r" | "--requirement" | "-c" | "--constraint" => {
                reads.add_requirements(&project.path(words.next()?), true);
            }
            "-e" | "--editable" => {
                reads.add_editable(&project.at(words.next()?.split('[').next()?))
            }
            "-q"
            | "--quiet"
            | "-U"
            | "--upgrade"
            | "--no-deps"
            | "--pre"
            | "--require-hashes"
            | "--no-cache-dir"
            | "--no-build-isolation" => {}
            _ if word.starts_with('-') || word.contains('*') || names_path(word) => return None,
            _ => {}
        }
    }
    Some(reads.sharing)
}
