//! The features that a test command leaves off, and that changed code may depend on.

use crate::ecosystems::project::{Project, file_name, lookup, parent};
use crate::ecosystems::shell::{Command, Word};
use crate::text::pattern;
use regex_lite::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;

/// A feature of the package in a directory.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Feature {
    dir: String,
    name: String,
}

#[derive(Default)]
pub struct Unbuilt {
    /// Those that any code of a changed package is behind.
    pub of_packages: BTreeSet<Feature>,
    /// Those that a changed file mentions, or is itself behind.
    pub of_files: BTreeSet<Feature>,
}

/// `is_tested` says whether the command tests the package in a directory.
pub fn unbuilt(
    root: &Project,
    command: &Command,
    changed: &[String],
    is_tested: impl Fn(&Project) -> bool,
) -> Unbuilt {
    let mut found = Unbuilt::default();
    if command.has(&["--all-features"]) {
        return found;
    }
    let package_of = |path: &str| {
        Project::new(&root.tree, parent(path)).ancestors().find(|it| it.has("Cargo.toml"))
    };
    let is_code = |path: &&String| path.ends_with(".rs") || file_name(path) == "Cargo.toml";
    let changed: Vec<&String> = changed.iter().filter(is_code).collect();
    let dirs: BTreeSet<_> = changed.iter().filter_map(|path| Some(package_of(path)?.dir)).collect();
    for package in dirs.iter().map(|dir| Project::new(&root.tree, dir)).filter(is_tested) {
        let manifest = package.toml("Cargo.toml");
        let mut off = left_off(&manifest, command);
        if off.is_empty() {
            continue;
        }
        let mut paths: Vec<_> =
            package.grep("feature", &["*.rs"]).into_iter().map(|it| it.0).collect();
        paths.dedup();
        paths.retain(|path| package_of(path).is_some_and(|it| it.dir == package.dir));
        let sources: Vec<_> = paths.iter().flat_map(|it| Some((it, root.tree.read(it)?))).collect();
        for (_, text) in &sources {
            off.retain(|name| !needs_nightly(text, name));
        }
        let feature = |name: &str| Feature { dir: package.dir.clone(), name: name.into() };
        let known = |names: Vec<&str>| -> Vec<Feature> {
            names.into_iter().filter(|name| off.contains(*name)).map(feature).collect()
        };
        found.of_packages.extend(known(required_by_targets(&manifest)));
        for (path, text) in &sources {
            found.of_packages.extend(known(mentioned(text)));
            if changed.contains(path) {
                found.of_files.extend(known(mentioned(text)));
            }
            for file in &changed {
                found.of_files.extend(known(gates_of(file, text)));
            }
        }
    }
    found
}

/// The command for just the packages that have `features`, with those on that `root`'s tree has.
pub fn turned_on(root: &Project, command: &Command, features: &BTreeSet<Feature>) -> Command {
    let (mut packages, mut names) = (BTreeSet::new(), Vec::new());
    for Feature { dir, name } in features {
        let manifest = Project::new(&root.tree, dir).toml("Cargo.toml");
        if let Some(package) = lookup(&manifest, &["package", "name"]).and_then(|it| it.as_str()) {
            packages.insert(format!("--package={package}"));
            // Under the old resolver, the package that Cargo starts in cannot be named.
            let flag = if *dir == root.dir { name.clone() } else { format!("{package}/{name}") };
            names.extend(declared(&manifest).contains(name).then_some(flag));
        }
    }
    let mut command = command.without(&["--workspace", "--all"], &["--exclude"]);
    let enabling = (!names.is_empty()).then(|| format!("--features={}", names.join(",")));
    for flag in packages.into_iter().chain(enabling) {
        command.add(Word::literal(&flag));
    }
    command
}

/// The names that `--features` gives, without their packages.
pub fn named(command: &Command) -> Vec<&str> {
    let lists = command.values(&["--features", "-F"]);
    let names =
        lists.into_iter().flat_map(|list| list.split([',', ' '])).filter(|it| !it.is_empty());
    names.map(file_name).collect()
}

/// An optional dependency is a feature too, unless a feature names it with `dep:`.
fn declared(manifest: &toml::Table) -> BTreeSet<String> {
    let table = |key| manifest.get(key).and_then(toml::Value::as_table).into_iter().flatten();
    let is_hidden = |name: &str| {
        let mut entries = table("features").flat_map(|(_, list)| strings(Some(list)));
        entries.any(|entry| entry.strip_prefix("dep:") == Some(name))
    };
    let optional = table("dependencies").filter(|(name, entry)| {
        entry.get("optional").and_then(toml::Value::as_bool) == Some(true) && !is_hidden(name)
    });
    table("features").chain(optional).map(|(name, _)| name.clone()).collect()
}

fn left_off(manifest: &toml::Table, command: &Command) -> BTreeSet<String> {
    static UNUSUAL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[
            r"nightly|unstable|^_|rustc|^bench|^docs?(?:rs)?$|fuzz|^(?:core|compiler_builtins)$",
        ])
    });
    let mut off = declared(manifest);
    let mut pending = named(command);
    pending.extend((!command.has(&["--no-default-features"])).then_some("default"));
    while let Some(name) = pending.pop() {
        if off.remove(name) {
            let implied = strings(lookup(manifest, &["features", name]));
            pending.extend(implied.into_iter().filter_map(|entry| entry.split('/').next()));
        }
    }
    off.retain(|name| !UNUSUAL.is_match(name));
    off
}

fn strings(list: Option<&toml::Value>) -> Vec<&str> {
    list.and_then(toml::Value::as_array).into_iter().flatten().flat_map(|it| it.as_str()).collect()
}

fn required_by_targets(manifest: &toml::Table) -> Vec<&str> {
    let kinds = ["bin", "test", "example"].into_iter();
    let targets = kinds.filter_map(|kind| manifest.get(kind)?.as_array()).flatten();
    targets.flat_map(|target| strings(target.get("required-features"))).collect()
}

fn mentioned(source: &str) -> Vec<&str> {
    static MENTION: LazyLock<Regex> = LazyLock::new(|| pattern(&[r#"^\s*=\s*"([^"]+)""#]));
    let after = source.split("feature").skip(1);
    after
        .filter_map(|rest| Some(MENTION.captures(rest.lines().next()?)?.get(1)?.as_str()))
        .collect()
}

/// The crate turns on a part of the language along with this feature.
fn needs_nightly(source: &str, name: &str) -> bool {
    let attributes = source.split("#![cfg_attr(").skip(1).filter_map(|rest| rest.split(']').next());
    attributes
        .filter(|it| it.contains("feature(") && !it.contains("doc"))
        .any(|attribute| !attribute.contains("not(") && mentioned(attribute).contains(&name))
}

/// The features in the attributes of each `mod` in `source` that may lead to `file`.
fn gates_of<'a>(file: &str, source: &'a str) -> Vec<&'a str> {
    let modules = file.trim_end_matches(".rs").split('/');
    let items = modules.flat_map(|name| source.match_indices(&format!("mod {name};")).next());
    items
        .flat_map(|(at, _)| mentioned(source[..at].rsplit([';', '}']).next().unwrap_or("")))
        .collect()
}
