//! Where the projects are in a tree that has Python tests and no manifest.

use super::projects::test_files;
use crate::ecosystems::project::{Project, below, file_name, parent};
use std::collections::BTreeSet;

/// A directory that has tests and code of its own runs them there. Other tests run from the top.
/// `here` is where the user is.
pub fn projects(top: &Project, here: &str) -> Vec<Project> {
    let homes: BTreeSet<&str> = test_files(top).into_iter().map(|it| home_of(top, it)).collect();
    let is_apart = |dir: &&str| {
        let project = top.at(dir);
        let has_code = || project.files().any(|it| !it.to_lowercase().contains("test"));
        let is_usual = ["src", "lib"].contains(dir) || homes.contains("");
        !dir.is_empty()
            && !is_used_from_the_top(top, &project)
            && (below(dir, here).is_some() || !is_usual && has_code())
    };
    let mut apart: Vec<&str> = homes.iter().copied().filter(is_apart).collect();
    apart.dedup_by(|inner, outer| below(outer, inner).is_some());
    if homes.iter().all(|home| apart.iter().any(|dir| below(dir, home).is_some())) {
        apart.iter().map(|dir| top.at(dir)).collect()
    } else {
        vec![top.clone()]
    }
}

/// The first directory above a test that is neither a package nor one for tests.
fn home_of<'a>(top: &Project, test: &'a str) -> &'a str {
    let is_for_tests = |dir: &str| {
        dir.split('/')
            .any(|name| ["test", "tests", "testing", "spec"].contains(&&*name.to_lowercase()))
    };
    let mut dir = parent(test);
    while !dir.is_empty() && (top.has(&format!("{dir}/__init__.py")) || is_for_tests(dir)) {
        dir = parent(dir);
    }
    dir
}

/// Its files import something of the top's, or name a path from there.
fn is_used_from_the_top(top: &Project, project: &Project) -> bool {
    let entries: BTreeSet<&str> = top.files().filter_map(|path| path.split('/').next()).collect();
    let is_outside = |name: &str| {
        let is_in = |names: &dyn Fn(&str) -> bool| names(name) || names(&format!("{name}.py"));
        is_in(&|it| entries.contains(it))
            && !is_in(&|it| project.has(it) || project.tree.has_dir(&project.path(it)))
    };
    let sources = project.files().filter(|path| file_name(path).ends_with(".py")).take(200);
    sources.filter_map(|path| project.read(path)).any(|text| {
        let imports = text.lines().filter_map(|line| {
            let rest = line.trim_start().strip_prefix("from ").or(line.strip_prefix("import "))?;
            rest.split([' ', '.', ',']).next()
        });
        imports.into_iter().any(is_outside)
            || ['"', '\''].iter().any(|mark| text.contains(&format!("{mark}{}/", project.dir)))
    })
}
