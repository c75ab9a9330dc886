//! Which edits of a manifest, a lock file or a build file go with the tests.
//!
//! What only the tests need does. Another version of a dependency may be the fix, and does not.

use crate::ecosystems::file_name;
use crate::inquiry::diff::Diff;
use crate::inquiry::names::{mentions, words};
use crate::model::{Fate, Hunk};
use serde_json::{Map, Value};

/// Dotted keys, in which `*` ends any name. Those with a `+` only gain the entries that are new.
const CARGO: &[&str] = &[
    "dev-dependencies",
    "target.*.dev-dependencies",
    "test",
    "profile.test",
    "package.autotests",
    "+workspace.dependencies",
    "+dependencies",
    "+features",
];
const PYPROJECT: &[&str] = &[
    "dependency-groups",
    "project.optional-dependencies.test*",
    "project.optional-dependencies.dev*",
    "tool.pytest",
    "tool.tox",
    "tool.coverage",
    "tool.hatch.envs",
    "tool.pdm.dev-dependencies",
    "tool.poetry.dev-dependencies",
    "tool.poetry.group",
    "tool.uv.dev-dependencies",
];
const PACKAGE: &[&str] =
    &["devDependencies", "scripts.test*", "scripts.pretest*", "jest", "mocha", "ava"];

const LOCKS: &[&str] = &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml"];
const BUILD_FILES: &[&str] = &[
    "CMakeLists.txt",
    "Makefile",
    "GNUmakefile",
    "Makefile.am",
    "meson.build",
    "configure.ac",
    "setup.cfg",
    "setup.py",
    "pom.xml",
    "Gemfile",
    "Rakefile",
];
/// How their names start.
const TEST_SETTINGS: &[&str] = &[
    "pytest.ini",
    "pytest.toml",
    "tox.ini",
    "tox.toml",
    "noxfile.py",
    "jest.config.",
    "jest.setup.",
    "vitest.config.",
    "vitest.setup.",
    "vitest.workspace.",
    ".mocharc",
    "ava.config.",
    "playwright.config.",
    "tsconfig.test.",
    "nextest.toml",
    ".rspec",
    "observe.toml",
];

pub fn is_test_setting(path: &str) -> bool {
    let name = file_name(path);
    let is_for_tests =
        || path.split(['/', '-', '_', '.']).any(|it| it == "dev" || it.starts_with("test"));
    TEST_SETTINGS.iter().any(|start| name.starts_with(start))
        || is_requirements(path) && is_for_tests()
}

fn is_requirements(path: &str) -> bool {
    path.contains("requirements") && [".txt", ".in"].iter().any(|end| path.ends_with(end))
}

pub fn is_lock(path: &str) -> bool {
    path.ends_with(".lock") || LOCKS.contains(&file_name(path))
}

pub fn is_manifest(path: &str) -> bool {
    let name = file_name(path);
    ["Cargo.toml", "pyproject.toml", "package.json", "go.mod", "go.sum"].contains(&name)
        || BUILD_FILES.contains(&name)
        || is_requirements(path)
}

/// Whether the lock file only gains packages, so that it holds no fix.
pub fn keeps_versions(diff: &Diff, path: &str) -> bool {
    let is_pin = |line: &String| {
        line.contains(|c: char| c.is_ascii_digit()) && !line.contains("content-hash")
    };
    let is_moved = |line: &String| diff.in_file(path).any(|hunk| hunk.added.contains(line));
    diff.in_file(path).all(|hunk| {
        !(hunk.added.is_empty() && hunk.removed.is_empty())
            && hunk.removed.iter().all(|line| !is_pin(line) || is_moved(line))
    })
}

/// The base's file with the tests' edits, if there are any. `tests` has the paths of their files.
pub fn for_tests(diff: &Diff, path: &str, tests: &[&str]) -> Option<String> {
    let (old, new) = (diff.sources.read_base(path), diff.sources.read(path));
    let from_toml = |keys| {
        let merged = merged(toml::from_str(&old).ok()?, toml::from_str(&new).ok()?, keys)?;
        toml::to_string(&merged).ok()
    };
    let name = file_name(path);
    match name {
        "Cargo.toml" => from_toml(CARGO),
        "pyproject.toml" => from_toml(PYPROJECT),
        "package.json" => {
            let [old, new] = [&old, &new].map(|text| serde_json::from_str(text).ok());
            serde_json::to_string_pretty(&merged(old?, new?, PACKAGE)?).ok()
        }
        "go.sum" => appended(&old, new.lines().filter(|it| !old.has_lines(it)).map(Into::into)),
        "go.mod" => {
            let is_new =
                |it: &&str| it.split(' ').next().is_some_and(|it| !old.contains(&format!("{it} ")));
            let lines = new.lines().map(|line| line.trim().trim_start_matches("require "));
            let modules = lines.filter(|it| it.contains(" v") && !it.contains("=>")).filter(is_new);
            appended(&old, modules.map(|module| format!("require {module}")))
        }
        _ if BUILD_FILES.contains(&name) => with_test_statements(diff, path, tests),
        _ => None,
    }
}

fn appended(old: &str, lines: impl Iterator<Item = String>) -> Option<String> {
    let added: String = lines.map(|line| line + "\n").collect();
    (!added.is_empty()).then(|| format!("{}\n{added}", old.trim_end()))
}

fn merged(old: Value, new: Value, keys: &[&str]) -> Option<Value> {
    let mut result = old.clone();
    for key in keys {
        let parts: Vec<&str> = key.trim_start_matches('+').split('.').collect();
        copy(result.as_object_mut()?, new.as_object()?, &parts, key.starts_with('+'));
    }
    (result != old).then_some(result)
}

fn copy(old: &mut Map<String, Value>, new: &Map<String, Value>, key: &[&str], only_new: bool) {
    let Some((first, rest)) = key.split_first() else {
        // The base lacks a package that the change adds to the tree.
        for (name, value) in new.iter().filter(|(_, it)| it.get("path").is_none()) {
            old.entry(name).or_insert_with(|| value.clone());
        }
        return;
    };
    let fits =
        |name: &str| first.strip_suffix('*').map_or(name == *first, |it| name.starts_with(it));
    for (name, value) in new.iter().filter(|(name, _)| fits(name)) {
        if rest.is_empty() && !only_new {
            old.insert(name.clone(), value.clone());
        } else if let Some(value) = value.as_object() {
            let mut inner = old.get(name).and_then(Value::as_object).cloned().unwrap_or_default();
            copy(&mut inner, value, rest, only_new);
            if !inner.is_empty() {
                old.insert(name.clone(), inner.into());
            }
        }
    }
}

/// Takes the statements that speak of tests, in place of those that start as they do.
fn with_test_statements(diff: &Diff, path: &str, tests: &[&str]) -> Option<String> {
    let is_for_tests = |lines: &[String]| {
        let text = lines.join("\n");
        let names_tests = |word: &str| {
            let word = word.to_lowercase();
            word.split('_')
                .any(|it| it.starts_with("test") || it.ends_with("test") || it == "rspec")
        };
        words(&text).into_iter().any(names_tests)
            || tests.iter().any(|path| mentions(&text, file_name(path)))
    };
    let old = diff.sources.read_base(path);
    let mut lines: Vec<String> = old.lines().map(Into::into).collect();
    let hunks: Vec<&Hunk> = diff.in_file(path).filter(|it| it.fate == Fate::Edited).collect();
    for hunk in hunks.into_iter().rev() {
        let kept = statements(&hunk.added).into_iter().filter(|it| is_for_tests(it));
        let kept: Vec<String> = kept.flatten().cloned().collect();
        let start = hunk.old_start().min(lines.len());
        let end = (start + hunk.removed.len()).min(lines.len());
        let old = statements(&hunk.removed).into_iter().filter(|statement| {
            let is_replaced = |new: &String| first_word(new) == first_word(&statement[0]);
            !is_for_tests(statement) && !kept.iter().any(is_replaced)
        });
        let old: Vec<String> = old.flatten().cloned().collect();
        lines.splice(start..end, old.into_iter().chain(kept));
    }
    (!lines.iter().eq(old.lines())).then(|| lines.join("\n") + "\n")
}

fn first_word(line: &str) -> Option<&str> {
    line.split_whitespace().next()
}

/// Lines that brackets, a backslash, indentation or a block hold together.
fn statements(lines: &[String]) -> Vec<&[String]> {
    let (mut all, mut start, mut depth) = (Vec::new(), 0, 0);
    for (at, line) in lines.iter().enumerate() {
        let word = line.trim_start().split([' ', '(']).next().unwrap_or_default();
        depth +=
            line.matches(['(', '[']).count() as isize - line.matches([')', ']']).count() as isize;
        depth += isize::from(matches!(word, "if" | "foreach" | "ifeq" | "ifdef"));
        depth -= isize::from(matches!(word, "endif" | "endforeach"));
        let goes_on = |next: &String| {
            depth > 0
                || line.ends_with('\\')
                || next.trim_start().starts_with(['<'])
                || next.starts_with(char::is_whitespace)
                    && !lines[start].starts_with(char::is_whitespace)
        };
        if !lines.get(at + 1).is_some_and(goes_on) {
            all.push(&lines[start..=at]);
            (start, depth) = (at + 1, 0);
        }
    }
    all
}
