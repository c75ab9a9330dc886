//! Where in a tree one ecosystem's projects are.

use super::project::{Project, below, file_name, parent};
use crate::change::Tree;
use std::collections::BTreeSet;

/// A manifest in or under one of these belongs to test data, a sample or somebody else's code.
const NOT_SUITES: &str = "3rdparty __fixtures__ __mocks__ __tests__ _vendor bench benches \
    benchmark benchmarks bower_components cases demo demos deps dist doc docs example examples \
    extern external fixture fixtures fuzz node_modules playground sample samples site-packages \
    spec target template templates test test-data test_data testdata testing tests third-party \
    third_party thirdparty vendor vendored venv website";

pub struct Layout {
    /// The files that name dependencies. Any of them makes a directory a project.
    pub manifests: &'static [&'static str],
    /// More files that make a directory a project.
    pub settings: &'static [&'static str],
    /// Whether the suite of the first project already runs the tests of the second, below it.
    pub covers: fn(&Project, &Project) -> bool,
}

impl Layout {
    pub fn is_project(&self, project: &Project) -> bool {
        self.manifests.iter().chain(self.settings).any(|file| project.has(file))
    }

    /// The directories that may each hold a suite.
    pub fn projects(&self, tree: &Tree) -> Vec<Project> {
        let markers = [self.manifests, self.settings].concat();
        let manifests = tree.paths().filter(|path| markers.contains(&file_name(path)));
        let dirs: BTreeSet<&str> = manifests.map(parent).collect();
        let mut projects: Vec<Project> = Vec::new();
        for dir in dirs.into_iter().filter(|dir| !dir.split('/').any(is_aside)) {
            let project = Project::new(tree, dir);
            let covers = |outer: &Project| {
                below(&outer.dir, dir).is_some() && (self.covers)(outer, &project)
            };
            if !projects.iter().any(covers) {
                projects.push(project);
            }
        }
        projects
    }
}

pub fn is_aside(dir_name: &str) -> bool {
    dir_name.starts_with('.')
        || NOT_SUITES.split(' ').any(|name| dir_name.eq_ignore_ascii_case(name))
}
