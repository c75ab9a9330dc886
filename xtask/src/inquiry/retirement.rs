//! Whether the diff itself deletes, renames or marks a test that no longer runs.

use super::brief::Brief;
use super::diff::Diff;
use super::edited_lines::{EditedLine, EditedLines};
use super::names::{Name, mentions, words};
use super::source::{self, extent, is_attribute};
use super::weakened::{defines_test, is_skip_mark, test_name};
use crate::ecosystems::file_name;
use crate::model::{Fate, Hunk, Location, SourceFile, Status, Symptom, TestCase};
use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Retirement {
    /// Or renamed.
    Deleted,
    Marked,
}

type Marks<'a> = Rc<[(&'a Hunk, RangeInclusive<u32>)]>;

pub struct Retirements<'a> {
    diff: &'a Diff<'a>,
    brief: &'a Brief,
    /// Of the tests that run with the change.
    families: HashSet<String>,
    lines: OnceCell<EditedLines<'a>>,
    marks: RefCell<HashMap<String, Marks<'a>>>,
}

impl<'a> Retirements<'a> {
    pub fn of(diff: &'a Diff<'a>, brief: &'a Brief, present: &[TestCase]) -> Self {
        let ran = present.iter().filter(|case| case.status != Status::Skipped);
        let families = ran.map(|case| Name::of(&case.name).family()).collect();
        Self { diff, brief, families, lines: OnceCell::new(), marks: RefCell::default() }
    }

    /// `at` is where the base has the test.
    pub fn find(&self, name: &str, at: Option<&Location>, symptom: Symptom) -> Option<Retirement> {
        let name = Name::of(name);
        if at.is_some_and(|at| self.marks(at)) || self.excludes_by_name(&name) {
            return Some(Retirement::Marked);
        }
        let is_deleted = match at {
            _ if symptom == Symptom::Skipped => false,
            None => self.deletes_words(&name, None),
            Some(at) => {
                let is_generated = !name.variant.is_empty() || !mentions(&self.line(at), name.leaf);
                self.deletes_definition(&name, at)
                    || self.deletes_example(at)
                    || self.deletes_class(&name)
                    || self.deletes_expansion(&name, at)
                    || self.comments_out(at)
                    || is_generated && self.deletes_words(&name, Some(at))
                    || is_generated
                        && self.families.contains(&name.family())
                        && self.edits(at, true)
            }
        };
        // A documentation example is marked on the line that opens it.
        let is_marked = || at.is_some_and(|at| self.edits(at, false) || self.is_example_s_edit(at));
        is_deleted
            .then_some(Retirement::Deleted)
            .or_else(|| is_marked().then_some(Retirement::Marked))
    }

    /// A definition that only moves within the suite's reach has to run from its new place.
    pub fn deletes_definition(&self, name: &Name, at: &Location) -> bool {
        let Some(hunk) = self.diff.in_file(&at.path).find(|hunk| hunk.removes(at.line)) else {
            return false;
        };
        // Runners give line 1 for a test that they cannot place.
        let line = self.line(at);
        let is_placed = at.line > 1 || defines_test(&line) || mentions(&line, name.leaf);
        if hunk.fate == Fate::Deleted {
            let new = self.diff.renames().get(&at.path);
            if !is_placed || hunk.removed.is_empty() || new.is_some_and(|it| !self.is_ours(it)) {
                return new.is_none_or(|new| !self.is_ours(new));
            }
        }
        let title = test_name(line.trim(), true);
        let is_it = |other: &str| {
            other.trim() == line.trim()
                || title.is_some() && defines_test(other) && test_name(other.trim(), true) == title
        };
        let is_own =
            |hunk: &Hunk| hunk.path == at.path || hunk.path == self.diff.new_path(&at.path);
        let clue = title.unwrap_or(&line);
        is_placed
            && self.net_removes(clue, is_own, is_it)
            && self.net_removes(clue, |_| true, is_it)
    }

    /// A new test stands where this one stood.
    pub fn renames(&self, at: &Location, newcomers: &[Location]) -> Option<Retirement> {
        let path = self.diff.new_path(&at.path).into();
        let now = Location { path, line: self.diff.new_line(&at.path, at.line) };
        (at.line > 1 && newcomers.contains(&now)).then_some(Retirement::Deleted)
    }

    fn line(&self, at: &Location) -> String {
        let text = self.diff.sources.read_base(&at.path);
        text.line((at.line as usize).saturating_sub(1)).unwrap_or_default().into()
    }

    fn is_ours(&self, path: &str) -> bool {
        let depth = |dir: &String| {
            (dir.is_empty() || path.starts_with(&format!("{dir}/"))).then_some(dir.len())
        };
        self.brief.other_dirs.iter().filter_map(depth).max() <= depth(&self.brief.dir)
    }

    /// `is_it` holds only for lines that have every word of `clue`.
    fn net_removes(
        &self,
        clue: &str,
        is_in: impl Fn(&Hunk) -> bool,
        is_it: impl Fn(&str) -> bool,
    ) -> bool {
        let found = self.lines_with(clue).filter(|line| is_in(line.hunk) && is_it(line.text));
        let weight = |line: EditedLine| match line.is_added {
            true => -isize::from(self.is_ours(&line.hunk.path)),
            false => 1,
        };
        found.map(weight).sum::<isize>() > 0
    }

    fn lines_with(&self, clue: &str) -> impl Iterator<Item = EditedLine<'a>> {
        self.lines.get_or_init(|| EditedLines::of(self.diff.hunks())).that_may_have(clue)
    }

    fn code_with(&self, clue: &str) -> impl Iterator<Item = EditedLine<'a>> {
        self.lines_with(clue).filter(|line| !source::is_prose_path(&line.hunk.path))
    }

    /// A class may inherit its tests, whose definitions then stay.
    fn deletes_class(&self, name: &Name) -> bool {
        let class = name.group.rsplit(['.', ':']).next().unwrap_or_default();
        let is_header = |line: &str| line.trim_start().starts_with("class ");
        let is_its = |EditedLine { text, .. }: &EditedLine| {
            is_header(text) && mentions(text.split('(').next().unwrap_or(text), class)
        };
        let headers = || self.code_with(class).filter(is_its);
        headers().all(|line| !line.is_added)
            && headers().any(|line| !line.hunk.added.iter().any(|it| is_header(it)))
    }

    /// A macro may make a module of tests for each of its uses.
    fn deletes_expansion(&self, name: &Name, at: &Location) -> bool {
        let module = name.group.rsplit(':').next().unwrap_or_default();
        let makes_it = |line: &str| line.contains('!') && mentions(line, module);
        self.net_removes(module, |hunk| hunk.path.ends_with(".rs"), makes_it)
            && !mentions(&self.diff.sources.read(&at.path), module)
    }

    fn comments_out(&self, at: &Location) -> bool {
        let is_in_comment = |text: SourceFile, line: u32| {
            let above: Vec<&str> = text.lines().take(line as usize - 1).map(str::trim).collect();
            let opens = above.iter().rposition(|it| it.starts_with("/*") && !it.contains("*/"));
            opens.is_some_and(|opens| !above[opens..].iter().any(|it| it.contains("*/")))
        };
        let sources = self.diff.sources;
        self.diff.in_file(&at.path).next().is_some()
            && is_in_comment(sources.read(&at.path), self.diff.new_line(&at.path, at.line))
            && !is_in_comment(sources.read_base(&at.path), at.line.max(1))
    }

    fn deletes_example(&self, at: &Location) -> bool {
        !source::is_test_path(&at.path)
            && self.net_removes(
                "",
                |it| it.path == at.path,
                |line| line.trim_start().starts_with(">>>"),
            )
    }

    fn is_example_s_edit(&self, at: &Location) -> bool {
        self.line(at).contains("```") && self.diff.in_file(&at.path).any(|it| it.removes(at.line))
    }

    /// For a test with no line of its own: its title, its parameter or its data file goes.
    fn deletes_words(&self, name: &Name, at: Option<&Location>) -> bool {
        let own = if name.variant.is_empty() { name.leaf } else { name.variant };
        let is_in = |hunk: &Hunk| match at {
            Some(at) => hunk.path == at.path || source::is_test_path(&hunk.path),
            None => !source::is_prose_path(&hunk.path),
        };
        // Go writes a subtest's spaces as underscores.
        let titles = [own.to_owned(), own.replace('_', " ")];
        let group = name.group.rsplit(" > ").next().filter(|group| !group.is_empty());
        let quoted =
            group.into_iter().flat_map(|it| ['\'', '"', '`'].map(|q| format!("({q}{it}{q}")));
        let is_data_file = |hunk: &Hunk| {
            let stem = file_name(&hunk.path).split('.').next().unwrap_or_default();
            let is_gone =
                hunk.fate == Fate::Deleted && !self.diff.renames().contains_key(&hunk.path);
            is_gone
                && is_in(hunk)
                && (mentions(own, stem) || at.is_none() && mentions(name.group, stem))
        };
        titles
            .iter()
            .any(|title| self.net_removes(title, is_in, |it| is_code(it) && mentions(it, title)))
            || at.is_none()
                && quoted
                    .into_iter()
                    .any(|call| self.net_removes(&call, is_in, |it| it.contains(&call)))
            || self.diff.hunks().iter().any(is_data_file)
            || at.is_none() && own.contains(' ') && self.deletes_row(own)
    }

    /// A line goes, with nothing in its place, of whose words the title is made.
    fn deletes_row(&self, title: &str) -> bool {
        let is_row = |line: &String| words(line).len() > 1 && words(line).is_subset(&words(title));
        self.diff
            .hunks()
            .iter()
            .any(|hunk| hunk.added.is_empty() && hunk.removed.iter().any(is_row))
    }

    /// Whether the diff edits the test's attributes, or with `in_body` any of its lines.
    fn edits(&self, at: &Location, in_body: bool) -> bool {
        let text = self.diff.sources.read_base(&at.path);
        let Some(own) = source::test_extent(&text, at) else { return false };
        let (first, last) = (*own.start(), if in_body { *own.end() } else { at.line });
        self.diff.in_file(&at.path).filter(|hunk| hunk.fate == Fate::Edited).any(|hunk| {
            let is_removing = (first..at.line).any(|line| hunk.removes(line));
            let is_adding =
                hunk.removed.is_empty() && hunk.added.last().is_some_and(|it| is_attribute(it));
            let is_inside = (first..=last).contains(&hunk.old_line);
            let is_layout =
                !in_body && gist(&hunk.removed.join("\n")) == gist(&hunk.added.join("\n"));
            !is_layout && (is_removing || is_inside && (in_body || is_adding))
        })
    }

    /// Whether the diff adds a skip mark to the test, a group around it, or its file.
    fn marks(&self, at: &Location) -> bool {
        let path = self.diff.new_path(&at.path);
        if self.new_marks(&at.path).is_empty() {
            return false;
        }
        let text = self.diff.sources.read(path);
        let definition = self.line(at);
        let line = match path == at.path {
            true => self.diff.new_line(path, at.line),
            false => (1..)
                .zip(text.lines())
                .find(|(_, it)| it.trim() == definition.trim())
                .map_or(0, |it| it.0),
        };
        let replaces_it = |hunk: &Hunk| path == at.path && hunk.removes(at.line);
        self.new_marks(&at.path).iter().any(|(hunk, it)| replaces_it(hunk) || it.contains(&line))
    }

    /// The skip marks that the diff adds to a file of the base, each with the lines that it reaches.
    fn new_marks(&self, old_path: &str) -> Marks<'a> {
        let find = || {
            let (path, sources) = (self.diff.new_path(old_path), self.diff.sources);
            let (file, mut marks) = (sources.read(path), Vec::new());
            for hunk in self.diff.in_file(path) {
                let before = match hunk.fate {
                    Fate::Added => gist(&sources.read_base(old_path)),
                    _ => gist(&hunk.removed.join("\n")),
                };
                let added = (hunk.line as usize - 1..file.line_count()).zip(&hunk.added);
                let new = added.filter(|(_, it)| is_skip_mark(it) && !before.contains(&gist(it)));
                marks.extend(new.map(|(index, _)| (hunk, reach(&file, index))));
            }
            marks.into()
        };
        self.marks.borrow_mut().entry(old_path.into()).or_insert_with(find).clone()
    }

    /// As with `--deselect` in a config file, or a TAP directive in a script.
    fn excludes_by_name(&self, name: &Name) -> bool {
        let excludes = |line: &str| {
            let rest = line.replace(name.leaf, "").to_lowercase();
            ["skip", "todo", "deselect", "exclude", "xfail"].iter().any(|word| rest.contains(word))
        };
        let is_it = |line: &str| is_code(line) && mentions(line, name.leaf) && excludes(line);
        let found = self.code_with(name.leaf).filter(|line| is_it(line.text));
        found.map(|line| if line.is_added { 1 } else { -1 }).sum::<isize>() > 0
    }
}

/// Code without its layout, punctuation and strings: neither a formatter nor a new reason changes it.
fn gist(code: &str) -> String {
    let unquoted = code.lines().flat_map(|line| line.split(['"', '\'']).step_by(2));
    unquoted.flat_map(str::chars).filter(|&c| c.is_alphanumeric() || "!<>".contains(c)).collect()
}

fn is_code(line: &str) -> bool {
    !["#", "//"].iter().any(|mark| line.trim_start().starts_with(mark))
}

/// The lines, from 1, whose tests the mark at `index` skips.
fn reach(lines: &SourceFile, index: usize) -> RangeInclusive<u32> {
    let mark = lines[index].trim_start();
    if is_attribute(mark) || defines_test(mark) {
        return extent(lines, index);
    }
    let around = (0..index).rev().filter(|&above| defines_test(&lines[above]));
    let mut around = around.map(|above| extent(lines, above));
    around.find(|it| it.contains(&(index as u32 + 1))).unwrap_or(0..=u32::MAX)
}
