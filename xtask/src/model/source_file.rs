//! A file's text, for code that looks into one file once for each of its tests.

use std::collections::HashMap;
use std::ops::{Deref, Index, Range, RangeInclusive};
use std::sync::{Arc, OnceLock};

/// Cheap to clone. Indexing gives a line, from 0.
#[derive(Clone, Default)]
pub struct SourceFile(Arc<Shared>);

#[derive(Default)]
struct Shared {
    text: String,
    lines: OnceLock<Vec<Range<usize>>>,
    /// The indices of the lines with each text.
    places: OnceLock<HashMap<String, Vec<usize>>>,
    inline_tests: OnceLock<Vec<RangeInclusive<u32>>>,
}

impl SourceFile {
    pub fn line(&self, index: usize) -> Option<&str> {
        Some(&self.0.text[self.spans().get(index)?.clone()])
    }

    pub fn line_count(&self) -> usize {
        self.spans().len()
    }

    /// Whether the lines of `passage` follow one another somewhere in the file.
    pub fn has_lines(&self, passage: &str) -> bool {
        let places = self.0.places.get_or_init(|| {
            let mut places: HashMap<String, Vec<usize>> = HashMap::new();
            self.lines()
                .zip(0..)
                .for_each(|(line, at)| places.entry(line.into()).or_default().push(at));
            places
        });
        let found = passage.lines().map(|line| places.get(line).map_or(&[][..], Vec::as_slice));
        let Some((offset, rarest)) = found.enumerate().min_by_key(|(_, it)| it.len()) else {
            return true;
        };
        let starts_at =
            |start| passage.lines().zip(start..).all(|(line, at)| self.line(at) == Some(line));
        rarest.iter().filter_map(|at| at.checked_sub(offset)).any(starts_at)
    }

    /// Remembers what `find` says: the lines of the tests that stand among other code.
    pub fn inline_tests(
        &self,
        find: fn(&Self) -> Vec<RangeInclusive<u32>>,
    ) -> &[RangeInclusive<u32>] {
        self.0.inline_tests.get_or_init(|| find(self))
    }

    fn spans(&self) -> &[Range<usize>] {
        let span = |line: &str| {
            let start = line.as_ptr().addr() - self.as_ptr().addr();
            start..start + line.len()
        };
        self.0.lines.get_or_init(|| self.lines().map(span).collect())
    }
}

impl From<String> for SourceFile {
    fn from(text: String) -> Self {
        Self(Arc::new(Shared { text, ..Shared::default() }))
    }
}

impl Deref for SourceFile {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0.text
    }
}

impl Index<usize> for SourceFile {
    type Output = str;

    fn index(&self, index: usize) -> &str {
        &self.0.text[self.spans()[index].clone()]
    }
}
