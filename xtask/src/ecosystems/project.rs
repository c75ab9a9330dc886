//! A tree as seen from one of its directories.

use super::Sharing;
use crate::change::Tree;
use crate::model::Location;
use crate::text::quote;
use camino::Utf8Path;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

#[derive(Clone)]
pub struct Project {
    pub tree: Tree,
    /// From the top of the tree, which is the empty string.
    pub dir: String,
}

impl Project {
    pub fn new(tree: &Tree, dir: &str) -> Self {
        Self { tree: tree.clone(), dir: join("", dir) }
    }

    /// Another directory, named from this one.
    pub fn at(&self, dir: &str) -> Self {
        Self::new(&self.tree, &self.path(dir))
    }

    /// From the top of the tree.
    pub fn path(&self, file: &str) -> String {
        join(&self.dir, file)
    }

    pub fn has(&self, file: &str) -> bool {
        self.tree.has(self.path(file))
    }

    pub fn read(&self, file: &str) -> Option<String> {
        self.tree.read(&self.path(file))
    }

    /// The text of those of `files` that exist, to search for a setting.
    pub fn read_all(&self, files: &[&str]) -> String {
        files.iter().filter_map(|file| self.read(file)).collect()
    }

    /// Empty if the file is absent or malformed: the project's own tool will say what is wrong.
    pub fn toml(&self, file: &str) -> toml::Table {
        self.read(file).and_then(|text| text.parse().ok()).unwrap_or_default()
    }

    /// The files at or below this directory, relative to it.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        let start = if self.dir.is_empty() { 0 } else { self.dir.len() + 1 };
        let itself = self.tree.has(&self.dir).then_some("");
        itself.into_iter().chain(self.tree.paths_in(&self.dir).map(move |path| &path[start..]))
    }

    /// The paths, from the top of the tree, and lines that hold `needle`.
    pub fn grep(&self, needle: &str, globs: &[&str]) -> Vec<(String, u32)> {
        let globs: Vec<String> = globs.iter().map(|glob| self.path(glob)).collect();
        self.tree.grep(needle, &Vec::from_iter(globs.iter().map(String::as_str)))
    }

    /// Whether [`Self::grep`] finds anything. The answer is kept, since it is asked again and again.
    pub fn mentions(&self, needle: &str, globs: &[&str]) -> bool {
        static KNOWN: Mutex<BTreeMap<String, bool>> = Mutex::new(BTreeMap::new());
        let question = format!("{:?}", (self.tree.id(), &self.dir, needle, globs));
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        *known.entry(question).or_insert_with(|| !self.grep(needle, globs).is_empty())
    }

    /// This directory, then each one above it.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> {
        Utf8Path::new(&self.dir).ancestors().map(|dir| Self::new(&self.tree, dir.as_str()))
    }

    /// An `sh` word for this directory in the guest.
    pub fn in_guest(&self) -> String {
        format!("\"$OBSERVE_ROOT\"/{}", quote(if self.dir.is_empty() { "." } else { &self.dir }))
    }

    /// The globs are taken from this directory.
    pub fn sharing(&self, inputs: &[&str], outputs: &[&str]) -> Sharing {
        let dir = glob::Pattern::escape(&self.dir);
        let anchored = |globs: &[&str]| globs.iter().map(|glob| join(&dir, glob)).collect();
        Sharing { inputs: anchored(inputs), outputs: anchored(outputs) }
    }
}

/// `path` taken from `dir`, without `.` or `..`.
pub fn join(dir: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in dir.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(dir, _)| dir)
}

pub fn file_name(path: &str) -> &str {
    // Detection asks this of every file, and `rsplit` is slow in an unoptimised build.
    &path[memchr::memrchr(b'/', path.as_bytes()).map_or(0, |slash| slash + 1)..]
}

/// `path` relative to `dir`, if it is there or below.
pub fn below<'a>(dir: &str, path: &'a str) -> Option<&'a str> {
    match path.strip_prefix(dir)? {
        rest if dir.is_empty() || rest.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

/// The value at a path of keys.
pub fn lookup<'a>(table: &'a toml::Table, keys: &[&str]) -> Option<&'a toml::Value> {
    let (first, rest) = keys.split_first()?;
    rest.iter().try_fold(table.get(*first)?, |value, key| value.get(key))
}

/// The first line of a file that `is_it` accepts.
pub fn find_line(tree: &Tree, path: &str, is_it: impl FnMut(&str) -> bool) -> Option<Location> {
    let index = tree.read(path)?.lines().position(is_it)?;
    Some(Location { path: path.into(), line: index as u32 + 1 })
}

/// Turns the paths that a runner prints into paths from the top of the tree.
#[derive(Clone, Default)]
pub struct Paths {
    root: String,
    dir: String,
}

impl Paths {
    /// `root` is where the guest has the tree, and `dir` is where the runner started.
    pub fn new(root: &str, dir: &str) -> Self {
        Self { root: root.trim_end_matches('/').into(), dir: dir.into() }
    }

    pub fn dir(&self) -> &str {
        &self.dir
    }

    pub fn in_tree(&self, path: &str) -> Option<String> {
        let path = path.strip_prefix("file://").unwrap_or(path);
        if path.starts_with('/') {
            return Some(join("", below(&self.root, path)?));
        }
        Some(join(&self.dir, path))
    }

    pub fn location(&self, path: &str, line: u32) -> Option<Location> {
        if path.is_empty() {
            return None;
        }
        Some(Location { path: self.in_tree(path)?, line: line.max(1) })
    }

    /// Reads `path:line`, with anything after another colon.
    pub fn parse(&self, place: &str) -> Option<Location> {
        let place = place.trim();
        let mut parts = place.strip_prefix("file://").unwrap_or(place).split(':');
        self.location(parts.next()?, parts.next()?.trim().parse().ok()?)
    }
}
