//! Which files each of Cargo's test binaries, and each crate's doc tests, depend on.

use crate::change::Tree;
use crate::ecosystems::project::{Project, file_name, lookup};
use crate::ecosystems::{Seen, Used};
use std::collections::{BTreeMap, BTreeSet};

/// It has no tests, and makes sure that whatever else Cargo compiles still does.
const BUILD: &str = "build";

pub fn of_binary(package: &str, target: &str) -> String {
    format!("{package} {target}")
}

pub fn of_doc_tests(library: &str) -> String {
    format!("doc {library}")
}

/// `seen.listing` is the lock file.
pub fn divide(tree: &Tree, seen: &Seen) -> Option<BTreeMap<String, Used>> {
    let graph = dependencies(&seen.listing)?;
    let libraries = library_names(tree);
    let group = |name: String| seen.built.get(&name).into_iter().flatten().cloned();
    let mut linked: BTreeMap<&str, Used> = BTreeMap::new();
    let everything: Used = seen.built.values().flatten().cloned().collect();
    // The manifests, and whatever else the build read.
    let common = &seen.spans.first()?.read - &everything;
    let mut units = BTreeMap::from([(BUILD.to_owned(), &everything | &common)]);
    for (index, span) in seen.spans.iter().enumerate().skip(1) {
        let is_last = seen.spans[index + 1..].iter().all(|later| later.name.is_empty());
        if span.has_litter && !(is_last && seen.is_whole) {
            return None;
        }
        let Some((package, rest)) = span.name.split_once(' ') else { continue };
        let (unit, own) = match rest.strip_prefix("doc ") {
            Some(library) => (of_doc_tests(library), None),
            None => {
                let own = seen.built.get(&format!("program {rest}"))?;
                (of_binary(package, rest.rsplit_once('-')?.0), Some(own))
            }
        };
        graph.get(package)?;
        let linked = linked.entry(package).or_insert_with(|| {
            let files_of = |package: &str| {
                let default = package.replace('-', "_");
                let names = libraries.get(package).into_iter().flatten().cloned().chain([default]);
                let groups = names.map(|name| format!("lib {name}"));
                groups.chain([format!("script {package}")]).flat_map(group).collect::<Vec<_>>()
            };
            reached(&graph, package).into_iter().flat_map(files_of).collect()
        });
        let built = if span.has_used_products { &everything } else { &*linked };
        let files = built.iter().chain(own.into_iter().flatten()).chain(&span.read).chain(&common);
        units.entry(unit).or_default().extend(files.cloned());
    }
    Some(units)
}

pub fn unlisted(seen: &Seen) -> Used {
    let listed: BTreeSet<&String> = seen.built.values().flatten().collect();
    let is_cargo_s = |path: &str| {
        ["Cargo.", "rust-toolchain", ".gitignore"].iter().any(|it| file_name(path).starts_with(it))
            || path.split('/').any(|part| [".cargo", ".git"].contains(&part))
    };
    let building = seen.spans.first().filter(|_| seen.spans.len() > 1).into_iter();
    let read = building.flat_map(|span| &span.read);
    read.filter(|path| !listed.contains(path) && !is_cargo_s(path)).cloned().collect()
}

/// By name. The lock file does not tell test dependencies from others, which only adds to a set.
fn dependencies(lock: &str) -> Option<BTreeMap<&str, Vec<&str>>> {
    let mut graph: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    // Cargo writes one form, and a TOML parser takes too long over it when unoptimised.
    for entry in lock.split("[[package]]").skip(1) {
        let name = entry.lines().find_map(|line| line.strip_prefix("name = \""))?;
        let listed = entry.lines().filter_map(|line| line.strip_prefix(" \""));
        let names = listed.filter_map(|line| line.split([' ', '"']).next());
        graph.entry(name.strip_suffix('"')?).or_default().extend(names);
    }
    Some(graph)
}

fn reached<'a>(graph: &BTreeMap<&'a str, Vec<&'a str>>, from: &'a str) -> BTreeSet<&'a str> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![from]);
    while let Some(package) = pending.pop() {
        if found.insert(package) {
            pending.extend(graph.get(package).into_iter().flatten());
        }
    }
    found
}

/// Of the packages that give their library a name of its own.
fn library_names(tree: &Tree) -> BTreeMap<String, Vec<String>> {
    let (top, mut names) = (Project::new(tree, ""), BTreeMap::<_, Vec<_>>::new());
    for path in tree.paths().filter(|path| file_name(path) == "Cargo.toml") {
        let manifest = top.toml(path);
        let name_in = |table| Some(lookup(&manifest, &[table, "name"])?.as_str()?.to_owned());
        if let (Some(package), Some(library)) = (name_in("package"), name_in("lib")) {
            names.entry(package).or_default().push(library.replace('-', "_"));
        }
    }
    names
}
