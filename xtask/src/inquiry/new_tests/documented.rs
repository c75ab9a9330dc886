//! The hunks that edit nothing but documentation, whose examples may be tests.

use crate::inquiry::diff::Diff;
use crate::model::{Fate, Hunk, SourceFile};

/// With the part of any other hunk that documents an item whose first line stays.
pub fn hunks_in(diff: &Diff, path: &str) -> Vec<Hunk> {
    let [old, new] =
        [diff.sources.read_base(path), diff.sources.read(path)].map(|it| lines(path, &it));
    // A doc comment comes before that line, and a docstring after it.
    let part = |is_doc: &[bool], first: u32, lines: &[String]| {
        let fits = |&at: &usize| {
            lines[at].trim().is_empty() || is_doc.get(first as usize - 1 + at) == Some(&true)
        };
        let range = match path.ends_with(".rs") {
            true => lines.len() - (0..lines.len()).rev().take_while(fits).count()..lines.len(),
            false => 0..(0..lines.len()).take_while(fits).count(),
        };
        (first + range.start as u32, lines[range].to_vec())
    };
    let documentation = |hunk: &Hunk| {
        let (old_line, removed) = part(&old, hunk.old_line, &hunk.removed);
        let (line, added) = part(&new, hunk.line, &hunk.added);
        let has_text = removed.iter().chain(&added).any(|line| !line.trim().is_empty());
        has_text.then(|| Hunk {
            path: path.into(),
            line,
            old_line,
            removed,
            added,
            fate: hunk.fate,
        })
    };
    diff.in_file(path).filter(|hunk| hunk.fate == Fate::Edited).filter_map(documentation).collect()
}

/// Whether the line at `index` is part of a doc comment or a docstring.
pub fn is_at(path: &str, file: &SourceFile, index: usize) -> bool {
    lines(path, file).get(index) == Some(&true)
}

fn lines(path: &str, file: &SourceFile) -> Vec<bool> {
    if path.ends_with(".rs") { doc_comments(file) } else { docstrings(file) }
}

fn doc_comments(file: &SourceFile) -> Vec<bool> {
    let is_doc = |line: &str| ["///", "//!"].iter().any(|it| line.trim_start().starts_with(it));
    file.lines().map(is_doc).collect()
}

/// Python's: a string in triple quotes that opens a file or a block.
fn docstrings(file: &SourceFile) -> Vec<bool> {
    let (mut is_open, mut is_doc, mut may_start) = (false, false, true);
    let read = |line: &str| {
        let code = line.trim();
        if !is_open {
            let start = code.trim_start_matches(['r', 'u']);
            is_doc = may_start && (start.starts_with("\"\"\"") || start.starts_with("'''"));
        }
        is_open ^= (code.matches("\"\"\"").count() + code.matches("'''").count()) % 2 == 1;
        if !code.is_empty() && !code.starts_with('#') {
            may_start = !is_open && code.ends_with(':');
        }
        is_doc
    };
    file.lines().map(read).collect()
}
