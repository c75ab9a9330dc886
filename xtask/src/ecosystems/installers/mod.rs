//! Where each ecosystem's projects are, and how their dependencies get installed.

mod by_path;
pub mod cargo;
mod go;
mod lifecycle;
pub mod node;
pub mod python;

use super::project::{Project, file_name, parent};
use super::shell::{self, Command};
use super::{Caches, Ecosystem, Sharing};
use crate::change::Tree;
use std::collections::BTreeSet;

pub const ALL: &[Installer] =
    &[cargo::INSTALLER, python::INSTALLER, node::INSTALLER, go::INSTALLER];

/// A manifest in or under one of these belongs to test data, a sample or somebody else's code.
const NOT_SUITES: &str = "3rdparty __fixtures__ __mocks__ __tests__ _vendor bench benches \
    benchmark benchmarks bower_components cases demo demos deps dist doc docs example examples \
    extern external fixture fixtures fuzz node_modules playground sample samples site-packages \
    spec target template templates test test-data test_data testdata testing tests third-party \
    third_party thirdparty vendor vendored venv website";

/// Programs that need nothing installed, unless a script that they are given does.
const SELF_CONTAINED: &str = ": [ awk bash cat cd cmp cp dash diff echo env exec exit export false \
    find git grep just kill ls make mkdir printf rm sed set sh sleep test timeout touch true";

pub struct Installer {
    pub ecosystem: Ecosystem,
    /// Any of these makes a directory a project.
    manifests: &'static [&'static str],
    /// A command that mentions one of these needs the project set up.
    programs: &'static [&'static str],
    /// Whether the suite of the first project already runs the tests of the second, below it.
    covers: fn(&Project, &Project) -> bool,
    install: fn(&Project, Purpose) -> Install,
    /// If a command of a configured set-up only installs dependencies: what it reads and writes
    /// besides [`Install::sharing`].
    pub plain_install: fn(&Project, &Command) -> Option<Sharing>,
    caches: fn() -> Caches,
}

/// What a project is set up for.
#[derive(Clone, Copy)]
pub struct Purpose<'a> {
    pub runner: &'a str,
    pub line: &'a str,
    /// From the config, if it has one.
    pub setup: &'a str,
}

impl Purpose<'_> {
    fn mentions(&self, program: &str) -> bool {
        [self.line, self.setup]
            .iter()
            .any(|text| text.split_whitespace().any(|word| word == program))
    }
}

/// Pieces of `sh`, each empty or ending in a newline.
#[derive(Default)]
pub struct Install {
    pub downloads: bool,
    /// Another ecosystem that set-up builds with.
    pub also: Option<Ecosystem>,
    pub prelude: String,
    /// Starts every step of set-up.
    pub functions: &'static str,
    /// Comes before `setup`, and also before a set-up from the config.
    pub tools: String,
    pub setup: String,
    pub sharing: Sharing,
    pub own_scripts: OwnScripts,
    pub build: String,
}

/// The project's own code that an install would run.
#[derive(Default)]
pub struct OwnScripts {
    /// Keeps an install in the same shell from running it.
    pub hold_back: String,
    pub run: String,
}

impl OwnScripts {
    pub fn held_back_in(&self, install: &str) -> String {
        if self.hold_back.is_empty() || install.is_empty() {
            return install.into();
        }
        format!("(\n{}{install})\n", self.hold_back)
    }
}

/// Downloads of tools that no ecosystem here knows.
const OTHER_DOWNLOADS: &[&str] = &[
    ".m2/repository",
    ".gradle/caches/modules-*",
    ".gradle/wrapper",
    ".nuget/packages",
    ".ccache",
    ".cache/ccache",
    "Library/Caches/ccache",
];

pub fn caches() -> Caches {
    let mut all = Caches { downloads: OTHER_DOWNLOADS.into(), ..Caches::default() };
    for own in ALL.iter().map(|installer| (installer.caches)()) {
        all.downloads.extend(own.downloads);
        all.built.extend(own.built);
        all.beside_sources.extend(own.beside_sources);
        all.installed.extend(own.installed);
    }
    all
}

pub fn of(ecosystem: Ecosystem) -> &'static Installer {
    ALL.iter().find(|installer| installer.ecosystem == ecosystem).unwrap_or(&ALL[0])
}

impl Installer {
    pub fn is_project(&self, project: &Project) -> bool {
        self.manifests.iter().any(|manifest| project.has(manifest))
    }

    /// The directories that may each hold a suite.
    pub fn projects(&self, tree: &Tree) -> Vec<Project> {
        let manifests = tree.paths().filter(|path| self.manifests.contains(&file_name(path)));
        let dirs: BTreeSet<&str> = manifests.map(parent).collect();
        let mut projects: Vec<Project> = Vec::new();
        for dir in dirs.into_iter().filter(|dir| !dir.split('/').any(is_aside)) {
            let project = Project::new(tree, dir);
            let covers = |outer: &Project| {
                super::project::below(&outer.dir, dir).is_some() && (self.covers)(outer, &project)
            };
            if !projects.iter().any(covers) {
                projects.push(project);
            }
        }
        projects
    }

    /// For the nearest project at or above `project`.
    pub fn install(&self, project: &Project, purpose: Purpose) -> Install {
        let nearest = project.ancestors().find(|project| self.is_project(project));
        (self.install)(nearest.as_ref().unwrap_or(project), purpose)
    }
}

pub fn is_aside(dir_name: &str) -> bool {
    dir_name.starts_with('.')
        || NOT_SUITES.split(' ').any(|name| dir_name.eq_ignore_ascii_case(name))
}

/// The installers that `line` may depend on, going by its words and the scripts that it names.
pub fn plausible(project: &Project, line: &str) -> Vec<&'static Installer> {
    let steps = shell::parse(line).unwrap_or_default();
    let named = steps.iter().flat_map(|step| &step.words).flat_map(|word| match &*word.text {
        "make" => vec!["Makefile", "makefile", "GNUmakefile"],
        "just" => vec!["justfile", "Justfile"],
        path => vec![path],
    });
    let texts: Vec<String> =
        named.filter_map(|path| project.read(path)).chain([line.to_owned()]).collect();
    let words: BTreeSet<&str> =
        texts.iter().flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric())).collect();
    // Set-up may be what installs a program that we do not know.
    let is_unknown = |step: &Command| {
        let program = step.program();
        !program.is_empty()
            && !SELF_CONTAINED.split(' ').any(|name| name == program)
            && !ALL.iter().any(|installer| installer.programs.contains(&program))
            && !project.has(step.word(0))
    };
    let runs_unknown = steps.iter().any(is_unknown);
    let is_needed = |installer: &&Installer| {
        installer.programs.iter().any(|program| words.contains(program))
            && project.ancestors().any(|project| installer.is_project(&project))
            || installer
                .programs
                .iter()
                .any(|program| line.contains(&format!("{program} install ")))
            || runs_unknown && installer.is_project(project)
    };
    ALL.iter().filter(is_needed).collect()
}
