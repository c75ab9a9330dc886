//! The change as hunks that can be applied to the base in any combination.

use super::git::first_bytes;
use super::memo::Memo;
use super::store::{Difference, Edit};
use super::{Store, Tree};
use crate::model::{Fate, Hunk, Rewrite, Subset};
use anyhow::{Context, Result};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

/// Beyond these, a file counts as one hunk, which keeps a huge change cheap to split.
const MAX_SPLIT_FILES: usize = 400;
const MAX_PATCH_BYTES: u64 = 2 << 20;

/// The hunks of a change, each with what it takes to apply it alone.
pub struct Patch {
    base: Tree,
    head: Tree,
    pieces: Vec<Piece>,
    /// By the indices of the pieces that are applied.
    trees: Memo<Subset, String>,
    files: Memo<Vec<usize>, Edit>,
}

#[derive(Clone)]
struct Piece {
    hunk: Hunk,
    file: Arc<Difference>,
    /// How many pieces that file has.
    of_file: usize,
    /// `None` is the whole file.
    splice: Option<Splice>,
}

/// The base's lines, from 0, and the lines that replace them.
type Splice = (Range<usize>, Range<usize>);

impl Patch {
    pub fn between(base: &Tree, head: &Tree) -> Result<Self> {
        let files = base.store().differences(base.id(), head.id())?;
        let together = patches_of(base, head, &files[..files.len().min(MAX_SPLIT_FILES)]);
        let mut pieces = Vec::new();
        for (index, file) in files.into_iter().enumerate() {
            let text = match together.get(&format!("{}..{}", file.old_object, file.new.object)) {
                _ if index >= MAX_SPLIT_FILES => String::new(),
                Some(text) => text.clone(),
                None => patch_of(base, head, std::slice::from_ref(&file))?.unwrap_or_default(),
            };
            pieces.extend(split(Arc::new(file), &text));
        }
        let (base, head) = (base.clone(), head.clone());
        Ok(Self { base, head, pieces, trees: Memo::default(), files: Memo::default() })
    }

    pub fn hunks(&self) -> Vec<Hunk> {
        self.pieces.iter().map(|piece| piece.hunk.clone()).collect()
    }

    /// The base with only these hunks applied.
    pub fn apply(&self, subset: &Subset, rewrites: &[Rewrite]) -> Result<Tree> {
        let write = || self.write_tree(subset, rewrites);
        let id = if rewrites.is_empty() { self.trees.get(subset.clone(), write) } else { write() }?;
        self.base.towards(&self.head, &id)
    }

    fn write_tree(&self, subset: &Subset, rewrites: &[Rewrite]) -> Result<String> {
        let mut by_file: BTreeMap<&[u8], Vec<usize>> = BTreeMap::new();
        for &index in subset.range(..self.pieces.len()) {
            by_file.entry(&self.pieces[index].file.new.path).or_default().push(index);
        }
        by_file.retain(|path, _| rewrites.iter().all(|it| it.path.as_bytes() != *path));
        let store = self.base.store();
        let edit = |indices: Vec<usize>| {
            let pieces: Vec<&Piece> = indices.iter().map(|&index| &self.pieces[index]).collect();
            if pieces.len() == pieces[0].of_file {
                return Ok(pieces[0].file.new.clone());
            }
            self.files.get(indices, || spliced(store, pieces))
        };
        let written = |Rewrite { path, text }: &Rewrite| {
            let piece = self.pieces.iter().find(|piece| piece.hunk.path == *path);
            let file = &piece.with_context(|| format!("the change leaves {path} alone"))?.file;
            Ok(Edit { object: store.write_blob(text.as_bytes())?, ..file.new.clone() })
        };
        let edits: Result<Vec<Edit>> =
            by_file.into_values().map(edit).chain(rewrites.iter().map(written)).collect();
        store.edited(self.base.id(), &edits?)
    }
}

/// What one call of git gives, by `OLD..NEW` objects. Nothing if that is too large, and never the
/// patch of a file whose type changes.
fn patches_of(old: &Tree, new: &Tree, files: &[Difference]) -> HashMap<String, String> {
    // A failure, as with too long a command line, only leaves each file to a call of its own.
    let all = patch_of(old, new, files).ok().flatten().unwrap_or_default();
    let with_objects = |patch: &str| {
        let index = patch.lines().find_map(|line| line.strip_prefix("index "))?;
        Some((index.split(' ').next()?.to_owned(), format!("{patch}\n")))
    };
    all.split("\ndiff --git ").filter_map(with_objects).collect()
}

/// `None` if it is too large.
fn patch_of(old: &Tree, new: &Tree, files: &[Difference]) -> Result<Option<String>> {
    use std::ffi::OsStr;
    use std::os::unix::ffi::OsStrExt;

    let mut args: Vec<&OsStr> =
        ["diff-tree", "-r", "-U0", "--full-index", old.id(), new.id(), "--"].map(OsStr::new).into();
    args.extend(files.iter().map(|file| OsStr::from_bytes(&file.new.path)));
    let command = old
        .store()
        .git
        .expression(&args)
        .env("GIT_LITERAL_PATHSPECS", "1")
        .env_remove("GIT_DIFF_OPTS");
    let patch = first_bytes(&command, MAX_PATCH_BYTES)?;
    Ok(((patch.len() as u64) < MAX_PATCH_BYTES).then(|| String::from_utf8_lossy(&patch).into()))
}

fn split(file: Arc<Difference>, patch: &str) -> Vec<Piece> {
    let path = String::from_utf8_lossy(&file.new.path).into_owned();
    let fate = match [&file.old_mode, &file.new.mode].map(|mode| mode == "000000") {
        [true, _] => Fate::Added,
        [_, true] => Fate::Deleted,
        _ => Fate::Edited,
    };
    let mut whole = Hunk { path, line: 1, old_line: 1, fate, ..Hunk::default() };
    let piece =
        |(hunk, splice)| Piece { hunk, file: file.clone(), of_file: 0, splice: Some(splice) };
    let pieces: Vec<Piece> = lines_of(&whole, patch).into_iter().map(piece).collect();
    let is_edited_text = file.old_mode == file.new.mode && file.old_mode.starts_with("100");
    if is_edited_text && !pieces.is_empty() {
        let of_file = pieces.len();
        return pieces.into_iter().map(|piece| Piece { of_file, ..piece }).collect();
    }
    for piece in pieces {
        whole.added.extend(piece.hunk.added);
        whole.removed.extend(piece.hunk.removed);
    }
    vec![Piece { hunk: whole, file, of_file: 1, splice: None }]
}

/// The hunks of one file's patch without context. `file` has their path and fate.
pub(super) fn lines_of(file: &Hunk, patch: &str) -> Vec<(Hunk, Splice)> {
    let first = |lines: &Range<usize>| (lines.start + usize::from(!lines.is_empty())).max(1) as u32;
    let mut hunks: Vec<(Hunk, Splice)> = Vec::new();
    for line in patch.lines() {
        if let Some((old, new)) = header(line) {
            let hunk = Hunk { line: first(&new), old_line: old.start as u32 + 1, ..file.clone() };
            hunks.push((hunk, (old, new)));
        } else if let Some((hunk, _)) = hunks.last_mut() {
            hunk.added.extend(line.strip_prefix('+').map(str::to_owned));
            hunk.removed.extend(line.strip_prefix('-').map(str::to_owned));
        }
    }
    hunks
}

/// `@@ -START,COUNT +START,COUNT @@` as ranges from 0. An empty range follows line START.
pub(super) fn header(line: &str) -> Option<Splice> {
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
fn spliced(store: &Store, pieces: Vec<&Piece>) -> Result<Edit> {
    let file = &pieces[0].file;
    let mut splices: Vec<_> = pieces.iter().filter_map(|piece| piece.splice.clone()).collect();
    splices.sort_by_key(|(old, _)| std::cmp::Reverse(old.start));
    let blob = |id: &str| {
        let object = store.objects.read(id, usize::MAX).map(|object| object.content);
        object.with_context(|| format!("cannot read the object {id}"))
    };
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
