//! Rewrites a failure's text so that what the diff merely moved reads the same on both sides.

use super::brief::Brief;
use super::diff::Diff;
use super::source::is_test_path;
use crate::ecosystems::{file_name, join, parent};
use crate::model::{SourceFile, Version};
use crate::text::pattern;
use regex_lite::{Captures, Regex};
use similar::{Algorithm, DiffTag, capture_diff_slices};
use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Old,
    New,
}

/// The base beside one other version.
pub struct Positions<'a> {
    diff: &'a Diff<'a>,
    brief: &'a Brief,
    version: Version,
    /// By the path that the newer side has.
    files: HashMap<String, FilePair>,
    /// The lines that the diff removes from code and those that it adds, without spaces.
    edited: OnceCell<[HashSet<String>; 2]>,
    /// Of the names of the edited files.
    stems: OnceCell<HashSet<&'a str>>,
}

struct FilePair {
    /// For each side and line, a label that the same line has on the other side too.
    labels: [Vec<Label>; 2],
    /// The lines of both sides, without spaces.
    source: HashSet<String>,
}

#[derive(Clone)]
struct Label {
    place: String,
    /// The diff writes or removes this line, and it is not in a test.
    is_edited_code: bool,
}

/// What runners add by themselves, and no test can have computed.
static DECORATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"(' )\(\d+\) panicked",
        r"(--- FAIL: \S+) \([\d.]+s\)",
        r"(duration_ms:).*",
        r"( at )0x[0-9a-f]{8,}>",
        r"(\.go:\d+) \+0x[0-9a-f]+",
        r"(/deps/\w+)-[0-9a-f]{16}",
        r"(doctest_bundle_\d+\.rs):\d+",
        r"(\.rs - .*)\(line \d+\)",
        r"( pc=)0x[0-9a-f]+",
    ])
});

/// Quoted source with its line numbers, its underlining, and frames inside the runner.
static FRAMING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"^[\s>]*\d+ ?\|",
        r"^[\s|]*[~^]+\s*$",
        r"^[\w./*()]+\((?:\.\.\.|.*0x[0-9a-f].*)\)$",
        // Only the first panic in a process has this.
        r"^note: run with `RUST_BACKTRACE=1`",
        r"^\s*at .*(?:node:|node_modules/|<anonymous>\)|\(index \d+\))",
    ])
});

static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[r#"^\s*File ".*", line \d+, in "#, r"^\s+at .*:\d+\)?$", r"^\S+:\d+: in \w+$"])
});

static CITATION: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r#"(?:file://)?([\w./@+-]+\.\w{1,5}|\b\w*[mM]akefile)(?::|",? line |:? line |: )(\d+)(:\d+)?"#,
    ])
});

impl<'a> Positions<'a> {
    pub fn between_base_and(version: Version, diff: &'a Diff<'a>, brief: &'a Brief) -> Self {
        Self {
            diff,
            brief,
            version,
            files: HashMap::new(),
            edited: OnceCell::new(),
            stems: OnceCell::new(),
        }
    }

    /// `test_file` is where the failing test is written, since some runners cite by file name.
    pub fn settle(&mut self, text: &str, side: Side, test_file: &str) -> String {
        let mut cited = HashSet::new();
        let mut lines = Vec::new();
        for line in undecorated(text).lines() {
            let mut frame = None;
            let settled = CITATION.replace_all(line, |found: &Captures| {
                let label = self.cite(found, side, test_file, &mut cited);
                frame = label.clone().filter(|_| FRAME.is_match(line));
                label.map_or_else(|| found[0].into(), |label| label.place)
            });
            // A refactoring renames the functions on the way to a failure, and adds calls to it.
            let settled = match frame {
                Some(label) if label.is_edited_code => continue,
                Some(label) => label.place,
                None => settled.into_owned(),
            };
            lines.push((squeezed(line.trim_start_matches('>')), settled));
        }
        // Some runners print the code around a failure, harmless edits and all.
        lines.retain(|(bare, _)| !cited.iter().any(|path| self.files[path].source.contains(bare)));
        lines.into_iter().map(|(_, line)| line + "\n").collect()
    }

    /// `None` if the diff cannot have moved this position.
    fn cite(
        &mut self,
        found: &Captures,
        side: Side,
        test_file: &str,
        cited: &mut HashSet<String>,
    ) -> Option<Label> {
        let Some(path) = self.resolve(&found[1], side, test_file) else {
            // A file that is generated from an edited one has moved in ways that we cannot follow.
            let stems = || self.diff.in_code().map(|hunk| stem(&hunk.path)).collect();
            let is_generated = self.stems.get_or_init(stems).contains(stem(&found[1]));
            return is_generated.then(|| Label { place: found[1].into(), is_edited_code: false });
        };
        self.diff.in_file(&path).next()?;
        let (old, new) = self.both_paths(&path, side);
        let file = self.files.entry(new.clone()).or_insert_with(|| {
            let texts = [(&Version::Base, &old), (&self.version, &new)];
            FilePair::of(
                self.edited.get_or_init(|| edited_lines(self.diff)),
                &self.version,
                &new,
                texts.map(|(it, path)| self.diff.text_in(it, path)),
            )
        });
        cited.insert(new);
        file.labels[side as usize].get(found[2].parse::<usize>().ok()?.checked_sub(1)?).cloned()
    }

    fn both_paths(&self, path: &str, side: Side) -> (String, String) {
        let rename = match side {
            Side::Old => self.diff.renames().get(path).map(|new| (path, new.as_str())),
            Side::New => self.diff.old_path(path).map(|old| (old, path)),
        };
        let is_applied = |(_, new): &(_, &str)| !self.diff.text_in(&self.version, new).is_empty();
        let (old, new) = rename.filter(is_applied).unwrap_or((path, path));
        (old.into(), new.into())
    }

    /// The file of the tree that a runner means.
    fn resolve(&self, cited: &str, side: Side, test_file: &str) -> Option<String> {
        let version = if side == Side::Old { &Version::Base } else { &self.version };
        let exists = |path: &String| !self.diff.text_in(version, path).is_empty();
        if cited.starts_with('/') {
            let inside = cited.strip_prefix(&self.brief.root)?.strip_prefix('/')?;
            return Some(join("", inside)).filter(exists);
        }
        let near = [&self.brief.dir, parent(test_file), ""].map(|dir| join(dir, cited));
        let ending = format!("/{}", join("", cited));
        let edited = self.diff.hunks().iter().filter(|hunk| hunk.path.ends_with(&ending));
        near.into_iter().chain(edited.map(|hunk| hunk.path.clone())).find(exists)
    }
}

impl FilePair {
    fn of(
        edited: &[HashSet<String>; 2],
        version: &Version,
        path: &str,
        texts: [SourceFile; 2],
    ) -> Self {
        let lines = texts.map(|text| text.lines().map(squeezed).collect::<Vec<_>>());
        let (mut removed, mut added) = (HashSet::new(), HashSet::new());
        let ops = capture_diff_slices(Algorithm::Patience, &lines[0], &lines[1]);
        for op in ops.iter().filter(|op| op.tag() != DiffTag::Equal) {
            removed.extend(lines[0][op.old_range()].iter());
            added.extend(lines[1][op.new_range()].iter());
        }
        let mut labels = [Vec::new(), Vec::new()];
        for op in ops {
            let (tag, old, new) = op.as_tag_tuple();
            let (start, is_line_for_line) = (new.start, old.len() == new.len());
            for (side, range) in [old, new].into_iter().enumerate() {
                let mut seen = HashMap::new();
                for (offset, text) in lines[side][range].iter().enumerate() {
                    let has_moved = (removed.contains(text) || edited[0].contains(text))
                        && (added.contains(text) || edited[1].contains(text));
                    // A subset may have moved lines in both their places.
                    let may_be_copy = tag != DiffTag::Equal || *version != Version::Change;
                    let place = if may_be_copy && has_moved {
                        let repeats = seen.entry(text).and_modify(|it| *it += 1).or_insert(0);
                        format!("moved:{}:{repeats}", &crate::text::digest(text)[..12])
                    } else if is_line_for_line {
                        format!("{path}:{}", start + offset)
                    } else {
                        format!("{path}:{start}:edited")
                    };
                    let is_edited_code = tag != DiffTag::Equal && !has_moved && !is_test_path(path);
                    labels[side].push(Label { place, is_edited_code });
                }
            }
        }
        Self { labels, source: lines.into_iter().flatten().collect() }
    }
}

fn edited_lines(diff: &Diff) -> [HashSet<String>; 2] {
    [true, false].map(|is_old| {
        let of_side = diff.in_code().flat_map(|it| if is_old { &it.removed } else { &it.added });
        of_side.map(|line| squeezed(line)).collect()
    })
}

fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}

pub fn undecorated(text: &str) -> String {
    let own = text.lines().filter(|line| !FRAMING.is_match(line));
    own.map(|line| DECORATION.replace_all(line, "$1$2$3$4$5$6$7$8$9") + "\n").collect()
}

fn squeezed(line: &str) -> String {
    line.split_whitespace().collect()
}
