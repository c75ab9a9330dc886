//! The base's code with the change's test code: the tree that new tests are tried on.

use super::draft::Draft;
use super::newcomers::Newcomer;
use super::{documented, inline, manifests};
use crate::ecosystems::{file_name, parent};
use crate::inquiry::diff::Diff;
use crate::inquiry::names::{Name, mentions};
use crate::inquiry::source::{is_prose_path, is_test_path};
use crate::model::{Fate, Hunk, Location, Rewrite, Version};
use std::collections::{BTreeMap, BTreeSet};

/// The names of folders and files of test helpers, without their punctuation and plural.
const HELPERS: &[&str] =
    &["testutil", "testhelper", "testsupport", "testsuite", "setuptest", "golden", "cassette"];

pub struct Graft<'a> {
    pub diff: &'a Diff<'a>,
    /// The files that are as the change has them.
    whole: BTreeSet<&'a str>,
    drafts: BTreeMap<&'a str, Draft>,
    manifests: BTreeMap<&'a str, String>,
    /// The folders of the packages that the change adds, which are left out with their tests.
    new_packages: Vec<&'a str>,
}

impl<'a> Graft<'a> {
    pub fn of(diff: &'a Diff<'a>, tests: &[Newcomer]) -> Self {
        let paths: BTreeMap<&str, Fate> =
            diff.hunks().iter().map(|it| (&*it.path, it.fate)).collect();
        let (whole, drafts, manifests) = Default::default();
        let mut graft = Self { diff, whole, drafts, manifests, new_packages: new_packages(&paths) };
        let kept = paths.iter().filter(|(path, _)| !graft.is_in_new_package(path));
        let (settings, files): (Vec<_>, Vec<_>) = kept.partition(|(path, _)| {
            (manifests::is_manifest(path) || manifests::is_lock(path)) && !is_test_file(path)
        });
        for (&path, &fate) in files {
            if is_test_file(path) || tests.iter().any(|test| graft.is_home_of(path, test)) {
                graft.whole.insert(path);
            } else if fate != Fate::Deleted {
                graft.take_tests_in(path, &paths);
            }
        }
        let files = Vec::from_iter(graft.whole.clone());
        for &(&path, &fate) in &settings {
            if fate == Fate::Added && manifests::is_manifest(path) {
                graft.whole.insert(path);
            } else if let Some(text) = manifests::for_tests(diff, path, &files) {
                graft.manifests.insert(path, text);
            }
        }
        let needs_lock = settings.iter().any(|(path, _)| graft.has(path));
        let locks = settings.iter().map(|(path, _)| **path).filter(|it| manifests::is_lock(it));
        graft.whole.extend(locks.filter(|it| needs_lock && manifests::keeps_versions(diff, it)));
        graft
    }

    /// Whether this is a file of tests, whatever its name, and not code with tests in it.
    fn is_home_of(&self, path: &str, test: &Newcomer) -> bool {
        match &test.at {
            _ if path.ends_with(".rs") => false,
            Some(at) if path.ends_with(".py") => at.path == path && !self.is_example(at),
            Some(at) => {
                at.path == path && !self.diff.sources.read(path).contains("import.meta.vitest")
            }
            // A script that prints TAP is known by the titles that it prints.
            None => {
                let title = Name::of(&test.case.name).leaf;
                let mut lines = self.diff.in_file(path).flat_map(|hunk| &hunk.added);
                let prints_tap = || self.diff.sources.read(path).contains("not ok");
                lines.any(|line| mentions(line, title)) && !is_prose_path(path) && prints_tap()
            }
        }
    }

    fn is_example(&self, at: &Location) -> bool {
        let file = self.diff.sources.read(&at.path);
        // A runner may place an example on the definition that it documents.
        let index = at.line.saturating_sub(1) as usize;
        let is_test = file.line(index).is_some_and(|it| it.contains("def test"));
        !is_test && (documented::is_at(&at.path, &file, index) || file.contains(">>> "))
    }

    fn take_tests_in(&mut self, path: &'a str, paths: &BTreeMap<&str, Fate>) {
        let (diff, is_rust) = (self.diff, path.ends_with(".rs"));
        let new = if is_rust || path.ends_with(".py") { diff.sources.read(path) } else { return };
        if new.is_empty() || !is_rust && !new.contains(">>> ") {
            return;
        }
        let old = diff.sources.read_base(diff.old_path(path).unwrap_or(path));
        let mut draft = Draft::of_base(&old, &documented::hunks_in(diff, path));
        if is_rust {
            let holds_tests = |module: &str| {
                let is_root = matches!(file_name(path), "lib.rs" | "main.rs" | "mod.rs");
                let dir = if is_root { parent(path) } else { path.trim_end_matches(".rs") };
                let start = if dir.is_empty() { module.into() } else { format!("{dir}/{module}") };
                paths.iter().any(|(path, fate)| {
                    path.strip_prefix(&start).is_some_and(|it| it == ".rs" || it.starts_with('/'))
                        && *fate == Fate::Added
                        && (is_test_file(path) || inline::has_tests(&diff.sources.read(path)))
                })
            };
            inline::graft(&mut draft, &new, &holds_tests);
        }
        if draft.0.iter().map(|line| &*line.text).ne(diff.sources.read_base(path).lines()) {
            self.drafts.insert(path, draft);
        }
    }

    fn has(&self, path: &str) -> bool {
        self.whole.contains(path)
            || self.drafts.contains_key(path)
            || self.manifests.contains_key(path)
    }

    fn is_in_new_package(&self, path: &str) -> bool {
        self.new_packages.iter().any(|dir| dir.is_empty() || path.starts_with(&format!("{dir}/")))
    }

    pub fn version(&self) -> Version {
        let hunks = self.whole.iter().flat_map(|path| self.diff.indices_in(path));
        let drafts = self.drafts.iter().map(|(path, draft)| (path.to_string(), draft.text()));
        let manifests = self.manifests.iter().map(|(path, text)| (path.to_string(), text.clone()));
        let rewrites = drafts.chain(manifests).map(|(path, text)| Rewrite { path, text });
        Version::Grafted(hunks.copied().collect(), rewrites.collect())
    }

    /// Whether nothing is left out, so that the change's own run is the trial.
    pub fn is_all(&self) -> bool {
        let is_same = |(path, draft): (&&str, &Draft)| {
            draft.text().lines().eq(self.diff.sources.read(path).lines())
        };
        self.left_out().all(|hunk| self.drafts.get_key_value(&*hunk.path).is_some_and(is_same))
    }

    fn left_out(&self) -> impl Iterator<Item = &Hunk> {
        self.diff.hunks().iter().filter(|hunk| !self.whole.contains(&*hunk.path))
    }

    /// The files that hold test code of the change.
    pub fn paths(&self) -> BTreeSet<&'a str> {
        self.whole.iter().chain(self.drafts.keys()).copied().collect()
    }

    /// One of those files, to be edited.
    pub fn open(&mut self, path: &'a str) -> Option<&mut Draft> {
        if !self.drafts.contains_key(path) {
            let file = Some(self.diff.sources.read(path)).filter(|it| !it.is_empty())?;
            self.drafts.insert(path, Draft::of_change(&file));
        }
        self.drafts.get_mut(path)
    }

    /// Whether a manifest names this package with the change, and does not here.
    pub fn lacks_package(&self, name: &str) -> bool {
        let plain = |text: &str| text.to_lowercase().replace('-', "_");
        let names_it = |text: &str| mentions(&plain(text), &plain(name));
        self.left_out().filter(|hunk| manifests::is_manifest(&hunk.path)).any(|hunk| {
            let here = self.manifests.get(&*hunk.path).cloned();
            hunk.added.iter().any(|line| names_it(line))
                && !names_it(
                    &here.unwrap_or_else(|| self.diff.sources.read_base(&hunk.path).to_string()),
                )
        })
    }

    /// Whether the test is part of a package, a file or an item that only the change's code has.
    pub fn is_gone(&self, test: &Newcomer) -> bool {
        let Some(at) = &test.at else { return false };
        if self.is_in_new_package(&at.path) {
            return true;
        }
        if self.whole.contains(&*at.path) || self.has_line(at) {
            return false;
        }
        // What it stands in, or documents, is named last.
        let name = test.case.name.split("(doc)").next().unwrap_or_default().trim_end();
        let name = if name.len() < test.case.name.len() || at.path.ends_with(".py") {
            name
        } else {
            Name::of(name).group.trim_end_matches("::tests")
        };
        let item = name.rsplit([':', '.', ' ']).next().unwrap_or_default();
        let defines_it = |text: &str| {
            let words = ["fn", "struct", "enum", "trait", "type", "const", "mod", "def", "class"];
            words.iter().any(|word| mentions(text, &format!("{word} {item}")))
        };
        let old = self.diff.old_path(&at.path).unwrap_or(&at.path);
        self.diff.in_file(&at.path).any(|hunk| hunk.fate == Fate::Added && old == at.path)
            || !item.contains("test")
                && defines_it(&self.diff.sources.read(&at.path))
                && !defines_it(&self.diff.sources.read_base(old))
    }

    /// Whether a test of this name may be another one here, since its own text is left out.
    pub fn may_lack_text_of(&self, test: &Newcomer) -> bool {
        let Some(at) = test.at.as_ref().filter(|it| !self.whole.contains(&*it.path)) else {
            return false;
        };
        let is_added =
            |hunk: &Hunk| (hunk.line..hunk.line + hunk.added.len() as u32).contains(&at.line);
        self.diff.in_file(&at.path).any(is_added) && !self.has_line(at)
    }

    fn has_line(&self, at: &Location) -> bool {
        let draft = self.drafts.get(&*at.path);
        // A build file may be where a test is declared.
        self.manifests.contains_key(&*at.path)
            || draft.is_some_and(|draft| draft.0.iter().any(|line| line.origin == Some(at.line)))
    }
}

fn is_test_file(path: &str) -> bool {
    let is_helper = |part: &str| {
        let stem = part.split('.').next().unwrap_or(part).replace(['-', '_'], "").to_lowercase();
        HELPERS.contains(&stem.trim_end_matches('s'))
    };
    is_test_path(path)
        || path.split('/').any(is_helper)
        || ["testing/", "t/"].iter().any(|dir| path.starts_with(dir))
        || path.ends_with(".golden")
        || manifests::is_test_setting(path)
}

/// Cargo refuses a package that has a manifest and no code, or the reverse.
fn new_packages<'p>(paths: &BTreeMap<&'p str, Fate>) -> Vec<&'p str> {
    let is_new = |path: &str| paths.get(path) == Some(&Fate::Added);
    let has_moved =
        paths.iter().any(|(path, fate)| *fate == Fate::Deleted && file_name(path) == "Cargo.toml");
    let is_package = |path: &&str| {
        let roots = ["src/lib.rs", "src/main.rs"].map(|root| path.replace("Cargo.toml", root));
        file_name(path) == "Cargo.toml"
            && is_new(path)
            && !is_test_file(path)
            && roots.iter().any(|root| is_new(root))
    };
    paths.keys().copied().filter(is_package).filter(|_| !has_moved).map(parent).collect()
}
