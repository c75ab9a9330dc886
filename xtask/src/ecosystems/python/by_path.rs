//! Requirements that a Python project names by path, which an install reads from the tree.

use crate::ecosystems::Sharing;
use crate::ecosystems::project::{Project, file_name, lookup, parent};
use crate::ecosystems::shell::words;
use std::collections::BTreeSet;

const INPUTS: &str = "**/pyproject.toml setup.py setup.cfg tox.* *pytest.ini *.lock \
    .python-version **/*req*.txt requirements*/** **/constraints*.txt";
/// Compiled extensions are built by set-up.
const EXTENSIONS: &str = "**/*.c **/*.cc **/*.cpp **/*.h **/*.hpp **/*.pyx **/*.pxd **/*.pxi \
    **/*.rs **/Cargo.toml **/CMakeLists.txt **/meson.build";
const OUTPUTS: &str = "**/*.egg-info/** **/*.dist-info/** **/.eggs/** .pdm-build/** build/** \
    target/** **/Cargo.lock **/*.so **/*.dylib **/_version.py **/__version__.py **/version.py";

const DEPENDENCY_TABLES: &[&[&str]] = &[
    &["project", "dependencies"],
    &["project", "optional-dependencies"],
    &["dependency-groups"],
    &["tool", "uv", "sources"],
    &["tool", "poetry", "dependencies"],
    &["tool", "poetry", "dev-dependencies"],
    &["tool", "poetry", "group"],
];

/// What tools put before a path from the project's directory.
const ANCHORS: &[&str] = &["${PROJECT_ROOT}", "${PWD}", "{root:uri}"];

/// Collects what installing a project reads and writes.
pub struct Reads<'a> {
    project: &'a Project,
    seen: BTreeSet<String>,
    pub sharing: Sharing,
}

impl<'a> Reads<'a> {
    pub fn new(project: &'a Project) -> Self {
        Self { project, seen: BTreeSet::new(), sharing: Sharing::default() }
    }

    /// A package that is installed in place, so that only its manifests and extensions count.
    pub fn add_editable(&mut self, package: &Project) {
        if !self.seen.insert(format!("{}/", package.dir)) {
            return;
        }
        let inputs = [words(INPUTS), words(EXTENSIONS)].concat();
        self.sharing.extend(package.sharing(&inputs, &words(OUTPUTS)));
        for file in package.files() {
            let name = file_name(file);
            if name == "pyproject.toml" {
                self.add_manifest(&package.at(parent(file)));
            } else if file.contains("req") && name.ends_with(".txt") {
                self.add_requirements(&package.path(file), false);
            }
        }
    }

    /// A file of requirements, from the top of the tree. Our own installer takes `.` in one for
    /// the editable project, but pip by itself makes a copy.
    pub fn add_requirements(&mut self, path: &str, copies_project: bool) {
        if !self.seen.insert(path.into()) {
            return;
        }
        self.sharing.inputs.push(glob::Pattern::escape(path));
        let beside = Project::new(&self.project.tree, parent(path));
        for line in self.project.tree.read(path).unwrap_or_default().lines() {
            self.add_requirement(line, &beside, copies_project);
        }
    }

    /// One line of a file of requirements in the directory `beside`.
    pub fn add_requirement(&mut self, line: &str, beside: &Project, copies_project: bool) {
        let line = line.split('#').next().unwrap_or(line).trim();
        let option = |names: [&str; 2]| {
            let value = names.iter().find_map(|name| line.strip_prefix(name))?;
            Some(value.trim_start_matches([' ', '=']))
        };
        if let Some(file) = option(["--requirement", "-r"]).or(option(["--constraint", "-c"])) {
            self.add_requirements(&beside.path(&path_in(file)), copies_project);
        } else if let Some(dir) = option(["--editable", "-e"]) {
            self.add_editable(&self.project.at(&path_in(dir)));
        } else if let Some(dir) = option(["--find-links", "-f"]) {
            self.add_copy(&beside.at(&path_in(dir)));
            self.add_copy(&self.project.at(&path_in(dir)));
        } else if names_path(line) {
            let package = self.project.at(&path_in(line));
            if copies_project || package.dir != self.project.dir {
                self.add_copy(&package);
            }
        }
    }

    fn add_manifest(&mut self, owner: &Project) {
        let manifest = owner.toml("pyproject.toml");
        for table in DEPENDENCY_TABLES.iter().filter_map(|keys| lookup(&manifest, keys)) {
            self.add_table(owner, table);
        }
    }

    /// uv and Poetry give a source as `{ path = … }`, and others as a `file:` URL.
    fn add_table(&mut self, owner: &Project, value: &toml::Value) {
        match value {
            toml::Value::String(line) if line.contains("file:") || line.contains("{root:uri}") => {
                let package = owner.at(&path_in(line));
                if package.dir != owner.dir {
                    self.add_copy(&package);
                }
            }
            toml::Value::Array(items) => {
                for item in items {
                    self.add_table(owner, item);
                }
            }
            toml::Value::Table(table) => {
                let is_on = |key| table.get(key).and_then(toml::Value::as_bool) == Some(true);
                match table.get("path").and_then(toml::Value::as_str) {
                    Some(path) if is_on("editable") || is_on("develop") => {
                        self.add_editable(&owner.at(path));
                    }
                    Some(path) => self.add_copy(&owner.at(path)),
                    None => {}
                }
                for inner in table.values() {
                    self.add_table(owner, inner);
                }
            }
            _ => {}
        }
    }

    fn add_copy(&mut self, package: &Project) {
        if package.files().next().is_some() {
            self.sharing.extend(package.sharing(&[".", "**"], &[]));
            self.add_editable(package);
        }
    }
}

/// Whether a requirement is a local directory or archive, and not a name.
pub fn names_path(requirement: &str) -> bool {
    let first = requirement.split([' ', ';']).next().unwrap_or_default();
    requirement.contains("file:")
        || requirement.contains("@ .")
        || first.starts_with('.')
        || first.contains('/') && !first.contains("://")
        || [".whl", ".tar.gz", ".zip"].iter().any(|end| first.ends_with(end))
}

/// The path in a requirement, without its name, extras and markers.
fn path_in(requirement: &str) -> String {
    let mut path = requirement.rsplit('@').next().unwrap_or(requirement).trim();
    path = path.strip_prefix("file:").unwrap_or(path).trim_start_matches('/');
    for anchor in ANCHORS {
        path = path.strip_prefix(anchor).unwrap_or(path);
    }
    let path = path.split(['[', ';', '#']).next().unwrap_or(path).trim();
    percent_encoding::percent_decode_str(path).decode_utf8_lossy().into()
}
