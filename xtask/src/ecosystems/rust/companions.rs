//! The suites beside a Cargo command, for the doc tests and the features that it leaves out.

use super::features::{turned_on, unbuilt};
use super::install::{has_default_members, is_member, workspace_root};
use crate::ecosystems::project::{Project, file_name, join, lookup, parent};
use crate::ecosystems::shell::{Command, Word};
use crate::ecosystems::{Changed, Companion};

/// Flags that `cargo test` and nextest share, which choose packages and features.
const SWITCHES: &[&str] = &["--workspace", "--all-features", "--no-default-features", "--locked"];
const OPTIONS: &[&str] = &["--features", "-F", "--exclude"];

/// `commands` are the suite's own, and then those that CI adds to it.
pub fn companions(project: &Project, commands: &[Command], changed: Changed) -> Vec<Companion> {
    let (mut all, Some(command)) = (Vec::new(), commands.first()) else { return Vec::new() };
    if has_default_members(project) && !commands.iter().any(|it| it.has(&["--workspace"])) {
        let mut command = command.clone();
        command.add(Word::literal("--workspace"));
        all.push(Companion { label: "members", command, is_optional: true, is_spare: false });
    }
    let skips_docs = command.has(&["nextest", "--all-targets"]);
    if skips_docs && has_doc_tests(project) {
        all.push(Companion {
            label: "doc",
            command: for_docs(command),
            is_optional: false,
            is_spare: false,
        });
    }
    let newest = Project::new(changed.tree, &project.dir);
    let root = workspace_root(&newest);
    let is_tested = |package: &Project| {
        let manifest = package.toml("Cargo.toml");
        let name = lookup(&manifest, &["package", "name"]).and_then(toml::Value::as_str);
        (package.dir == newest.dir || is_member(&root, package))
            && name.is_some_and(|name| !command.values(&["--exclude"]).contains(&name))
    };
    // One command with every feature that any of them turns on.
    let together = Command {
        words: commands.iter().flat_map(|it| it.words.clone()).collect(),
        ..command.clone()
    };
    let together = if command.has(&["--no-default-features"]) {
        together
    } else {
        together.without(&["--no-default-features"], &[])
    };
    // Whatever CI adds, so that both sides get the same ones even if the change edits that.
    let off = unbuilt(&newest, command, changed.files, is_tested);
    if commands.len() > 1
        && unbuilt(&newest, &together, changed.files, is_tested).of_packages.is_empty()
    {
        return all;
    }
    // Features may exclude each other or need a library, so the fewest are the second choice.
    let fewest = Some(&off.of_files).filter(|it| **it != off.of_packages);
    for (label, features) in [("features", Some(&off.of_packages)), ("changed-features", fewest)] {
        if let Some(features) = features.filter(|it| !it.is_empty()) {
            let command = turned_on(project, command, features);
            all.push(Companion {
                label,
                command,
                is_optional: true,
                is_spare: label != "features",
            });
        }
    }
    all
}

/// Cargo refuses `--doc` where there is no library.
fn has_doc_tests(project: &Project) -> bool {
    let is_library = |path: &str| {
        file_name(path) == "Cargo.toml"
            && (project.has(&join(parent(path), "src/lib.rs"))
                || project.toml(path).contains_key("lib"))
    };
    let signs = ["```", "~~~", "doc = ", "///     ", "//!     "];
    project.files().any(is_library) && signs.iter().any(|sign| project.mentions(sign, &["*.rs"]))
}

fn for_docs(command: &Command) -> Command {
    let mut words = ["cargo", "test", "--doc"].map(Word::literal).to_vec();
    words.extend(SWITCHES.iter().filter(|it| command.has(&[it])).map(|it| Word::literal(it)));
    for option in OPTIONS {
        let values = command.values(&[option]);
        words.extend(values.iter().flat_map(|value| [option, value]).map(|it| Word::literal(it)));
    }
    Command { words, ..command.clone() }
}
