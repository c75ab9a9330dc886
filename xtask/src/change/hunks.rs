//! The change as hunks that can be applied to the base in any combination.

use super::git::first_bytes;
use super::store::{Difference, Edit};
use super::{Change, Store, Tree};
use anyhow::Result;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// Beyond these, a file counts as one hunk, which keeps a huge change cheap to split.
const MAX_SPLIT_FILES: usize = 400;
const MAX_PATCH_BYTES: u64 = 2 << 20;

#[derive(Clone, Debug)]
pub struct Hunk {
    pub path: String,
    /// The first line in the changed file, or where lines were removed. From 1.
    pub line: u32,
    /// The first line in the base's file. From 1.
    pub old_line: u32,
    pub removed: Vec<String>,
    pub added: Vec<String>,
    file: Arc<Difference>,
    /// The base's lines, from 0, and the lines that replace them. `None` is the whole file.
    splice: Option<(Range<usize>, Range<usize>)>,
}

impl Change {
    pub fn hunks(&self) -> Result<Vec<Hunk>> {
        let Some(base) = self.compared_base() else { return Ok(Vec::new()) };
        let files = self.store.differences(base.tree.id(), self.head.tree.id())?;
        let mut hunks = Vec::new();
        for (index, file) in files.into_iter().enumerate() {
            let patch = match index < MAX_SPLIT_FILES {
                true => patch_of(&self.store, &base.tree, &self.head.tree, &file)?,
                false => String::new(),
            };
            hunks.extend(split(Arc::new(file), &patch));
        }
        Ok(hunks)
    }

    /// `base` with only these hunks applied.
    pub fn partial(&self, base: &Tree, hunks: &[&Hunk]) -> Result<Tree> {
        let mut by_file: BTreeMap<&[u8], Vec<&Hunk>> = BTreeMap::new();
        hunks.iter().for_each(|hunk| by_file.entry(&hunk.file.new.path).or_default().push(hunk));
        let edits: Result<Vec<Edit>> =
            by_file.into_values().map(|hunks| spliced(&self.store, hunks)).collect();
        Tree::load(&self.store, &self.store.edited(base.id(), &edits?)?)
    }
}

/// Empty if it is too large.
fn patch_of(store: &Store, old: &Tree, new: &Tree, file: &Difference) -> Result<String> {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let mut args: Vec<&OsStr> =
        ["diff-tree", "-r", "-U0", old.id(), new.id(), "--"].map(OsStr::new).into();
    args.push(OsStr::from_bytes(&file.new.path));
    let command =
        store.git.expression(&args).env("GIT_LITERAL_PATHSPECS", "1").env_remove("GIT_DIFF_OPTS");
    let patch = first_bytes(&command, MAX_PATCH_BYTES)?;
    Ok(if (patch.len() as u64) < MAX_PATCH_BYTES {
        String::from_utf8_lossy(&patch).into()
    } else {
        String::new()
    })
}

fn split(file: Arc<Difference>, patch: &str) -> Vec<Hunk> {
    let path = String::from_utf8_lossy(&file.new.path).into_owned();
    let whole =
        Hunk { path, line: 1, old_line: 1, removed: vec![], added: vec![], file, splice: None };
    let mut hunks: Vec<Hunk> = Vec::new();
    for line in patch.lines() {
        if let Some((old, new)) = header(line) {
            let first =
                |lines: &Range<usize>| (lines.start + usize::from(!lines.is_empty())).max(1) as u32;
            hunks.push(Hunk {
                line: first(&new),
                old_line: first(&old),
                splice: Some((old, new)),
                ..whole.clone()
            });
        } else if let Some(hunk) = hunks.last_mut() {
            hunk.added.extend(line.strip_prefix('+').map(str::to_owned));
            hunk.removed.extend(line.strip_prefix('-').map(str::to_owned));
        }
    }
    let is_edited_text =
        whole.file.old_mode == whole.file.new.mode && whole.file.old_mode.starts_with("100");
    if is_edited_text && !hunks.is_empty() {
        return hunks;
    }
    let added = hunks.iter().flat_map(|hunk| hunk.added.clone()).collect();
    vec![Hunk {
        added,
        removed: hunks.into_iter().flat_map(|hunk| hunk.removed).collect(),
        ..whole
    }]
}

/// `@@ -START,COUNT +START,COUNT @@` as ranges from 0. An empty range follows line START.
fn header(line: &str) -> Option<(Range<usize>, Range<usize>)> {
    let range = |text: &str| {
        let (start, count) = text.split_once(',').unwrap_or((text, "1"));
        let (start, count): (usize, usize) = (start.parse().ok()?, count.parse().ok()?);
        let start = start.checked_sub(usize::from(count > 0))?;
        Some(start..start + count)
    };
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" @@")?.0.split_once(" +")?;
    Some((range(old)?, range(new)?))
}

/// One file with some of its hunks applied.
fn spliced(store: &Store, hunks: Vec<&Hunk>) -> Result<Edit> {
    let file = &hunks[0].file;
    let mut splices: Vec<_> = hunks.iter().filter_map(|hunk| hunk.splice.clone()).collect();
    if splices.is_empty() {
        return Ok(file.new.clone());
    }
    splices.sort_by_key(|(old, _)| std::cmp::Reverse(old.start));
    let blob = |object: &str| store.git.bytes(&["cat-file", "blob", object], b"");
    let (old, new) = (blob(&file.old_object)?, blob(&file.new.object)?);
    let [mut lines, new_lines] =
        [&old, &new].map(|text| text.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
    for (old, new) in splices {
        anyhow::ensure!(
            old.end <= lines.len() && new.end <= new_lines.len(),
            "a hunk is outside its file"
        );
        lines.splice(old, new_lines[new].iter().copied());
    }
    Ok(Edit { object: store.write_blob(&lines.concat())?, ..file.new.clone() })
}
