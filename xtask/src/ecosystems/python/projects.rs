//! Where Python projects are, and which test files are their own.

use crate::ecosystems::layout::{Layout, is_aside};
use crate::ecosystems::project::{Project, below, file_name, lookup};

pub const LAYOUT: Layout = Layout {
    manifests: &["pyproject.toml", "setup.py", "requirements.txt"],
    settings: &["setup.cfg", "tox.ini", "pytest.ini", "tox.toml"],
    covers,
};

fn is_package(project: &Project) -> bool {
    project.has("pyproject.toml") || project.has("setup.py")
}

pub fn is_uv_workspace(project: &Project) -> bool {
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
    project.read_all(&files)
}

/// The directories below a project whose tests are not its own: other projects, samples and such.
pub fn foreign_dirs(project: &Project) -> Vec<String> {
    let others = LAYOUT.projects(&project.tree);
    let inner = others.iter().filter_map(|other| below(&project.dir, &other.dir));
    let mut dirs: Vec<&str> = inner.filter(|dir| !dir.is_empty()).collect();
    for path in project.files().filter(|path| is_test_file(path)) {
        let top = path.split_once('/').map_or("", |(top, _)| top);
        let holds_tests = top.to_lowercase().contains("test") || top == "spec";
        let is_importable = project.has(&format!("{top}/__init__.py"));
        if is_aside(top) && !holds_tests && !is_importable && !dirs.contains(&top) {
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
