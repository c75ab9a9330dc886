//! The change's hunks, read on first use, and the files that they rename.

use super::names::words;
use super::source::{self, is_prose_path};
use crate::ecosystems::file_name;
use crate::model::{Fate, Hunk, Location, SourceFile, Sources, Version};
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};

pub struct Diff<'a> {
    pub sources: &'a dyn Sources,
    hunks: OnceCell<anyhow::Result<Vec<Hunk>>>,
    /// Indices of hunks, in the order of their lines.
    by_path: OnceCell<HashMap<String, Vec<usize>>>,
    renames: OnceCell<BTreeMap<String, String>>,
    old_paths: OnceCell<HashMap<String, String>>,
    removed_words: OnceCell<HashSet<String>>,
    /// By a path and the hunks that are applied to it.
    partial_texts: RefCell<HashMap<(String, Vec<usize>), SourceFile>>,
}

impl<'a> Diff<'a> {
    pub fn of(sources: &'a dyn Sources) -> Self {
        let (hunks, by_path, renames, old_paths, removed_words, partial_texts) = Default::default();
        Self { sources, hunks, by_path, renames, old_paths, removed_words, partial_texts }
    }

    /// Empty if they cannot be read, so that they excuse nothing.
    pub fn hunks(&self) -> &[Hunk] {
        self.hunks.get_or_init(|| self.sources.hunks()).as_deref().unwrap_or_default()
    }

    pub fn error(&self) -> Option<&anyhow::Error> {
        self.hunks.get()?.as_ref().err()
    }

    pub fn in_code(&self) -> impl Iterator<Item = &Hunk> {
        self.hunks().iter().filter(|hunk| !is_prose_path(&hunk.path))
    }

    pub fn in_file<'s>(&'s self, path: &str) -> impl Iterator<Item = &'s Hunk> + use<'s, 'a> {
        self.indices_in(path).iter().map(|&at| &self.hunks()[at])
    }

    pub fn indices_in(&self, path: &str) -> &[usize] {
        let by_path = self.by_path.get_or_init(|| {
            let mut by_path: HashMap<String, Vec<usize>> = HashMap::new();
            for (at, hunk) in self.hunks().iter().enumerate() {
                by_path.entry(hunk.path.clone()).or_default().push(at);
            }
            by_path
        });
        by_path.get(path).map_or(&[], Vec::as_slice)
    }

    /// A file that only moves has its tests edited no more than one that stays.
    pub fn edits_test(&self, at: &Location) -> bool {
        if let Some(old) = self.old_path(&at.path) {
            return !self.sources.read_base(old).has_lines(&source::body(self.sources, at));
        }
        let own = self.indices_in(&at.path);
        if own.is_empty() {
            return false;
        }
        source::test_extent(&self.sources.read(&at.path), at).is_none_or(|body| {
            let next =
                own.partition_point(|&it| source::end_of(&self.hunks()[it]) <= *body.start());
            own.get(next).is_some_and(|&it| source::overlaps(&self.hunks()[it], &body))
        })
    }

    /// New paths by old ones: a deleted file, and the added one that has most of its lines.
    pub fn renames(&self) -> &BTreeMap<String, String> {
        self.renames.get_or_init(|| {
            let with = |fate| self.hunks().iter().filter(move |hunk| hunk.fate == fate);
            let (empty, added): (Vec<_>, Vec<_>) = with(Fate::Added)
                .map(|it| (it, content(&it.added)))
                .partition(|(_, lines)| lines.is_empty());
            // In a huge change most files come without their lines, and only a name can pair them.
            let by_name: HashMap<&str, &String> =
                empty.iter().map(|(it, _)| (file_name(&it.path), &it.path)).collect();
            let successor = |old: &Hunk| {
                let lines = content(&old.removed);
                if lines.is_empty() {
                    return Some((
                        old.path.clone(),
                        by_name.get(file_name(&old.path))?.to_string(),
                    ));
                }
                let fit = |(new, new_lines): &(&Hunk, HashSet<&str>)| {
                    let shared = lines.intersection(new_lines).count();
                    let is_namesake = file_name(&new.path) == file_name(&old.path);
                    let is_close = 2 * shared >= lines.len().max(new_lines.len());
                    is_close.then(|| (shared, is_namesake, new.path.clone()))
                };
                Some((old.path.clone(), added.iter().filter_map(fit).max()?.2))
            };
            with(Fate::Deleted).filter_map(successor).collect()
        })
    }

    pub fn new_path<'s>(&'s self, old: &'s str) -> &'s str {
        self.renames().get(old).map_or(old, String::as_str)
    }

    /// The deleted file that `new` succeeds.
    pub fn old_path(&self, new: &str) -> Option<&str> {
        let reverse = || self.renames().iter().rev().map(|(old, new)| (new.clone(), old.clone()));
        self.old_paths.get_or_init(|| reverse().collect()).get(new).map(String::as_str)
    }

    /// Whether a removed line, or the path of a file that loses lines, has this word.
    pub fn removes_word(&self, word: &str) -> bool {
        let collect = || {
            let losing =
                self.in_code().filter(|it| it.fate == Fate::Deleted || !it.removed.is_empty());
            let texts = losing.flat_map(|hunk| hunk.removed.iter().chain([&hunk.path]));
            texts.flat_map(|text| words(text)).map(str::to_owned).collect()
        };
        self.removed_words.get_or_init(collect).contains(word)
    }

    /// A file as that version has it.
    pub fn text_in(&self, version: &Version, path: &str) -> SourceFile {
        let subset = match version {
            Version::Change => return self.sources.read(path),
            Version::Base => return self.sources.read_base(path),
            Version::Partial(subset) => subset,
            Version::Grafted(subset, rewrites) => {
                match rewrites.iter().find(|it| it.path == path) {
                    Some(rewrite) => return rewrite.text.clone().into(),
                    None => subset,
                }
            }
        };
        let own = self.indices_in(path);
        let applied: Vec<usize> = own.iter().copied().filter(|at| subset.contains(at)).collect();
        if applied.len() == own.len() {
            return self.sources.read(path);
        }
        let mut texts = self.partial_texts.borrow_mut();
        let text = texts.entry((path.into(), applied)).or_insert_with_key(|(_, applied)| {
            let base = self.sources.read_base(path);
            let mut lines: Vec<&str> = base.lines().collect();
            for hunk in applied.iter().rev().map(|&at| &self.hunks()[at]) {
                let start = hunk.old_start().min(lines.len());
                let end = (start + hunk.removed.len()).min(lines.len());
                lines.splice(start..end, hunk.added.iter().map(String::as_str));
            }
            lines.join("\n").into()
        });
        text.clone()
    }

    /// Where a line of the base is with the change. One that is replaced is where its hunk starts.
    pub fn new_line(&self, path: &str, old: u32) -> u32 {
        let mut line = i64::from(old);
        for hunk in self.in_file(path).filter(|it| it.fate == Fate::Edited) {
            if hunk.removes(old) {
                return hunk.line;
            } else if hunk.old_start() < old as usize {
                line += hunk.added.len() as i64 - hunk.removed.len() as i64;
            }
        }
        line.max(1) as u32
    }
}

fn content(lines: &[String]) -> HashSet<&str> {
    lines.iter().map(|line| line.trim()).filter(|line| line.len() > 2).collect()
}
