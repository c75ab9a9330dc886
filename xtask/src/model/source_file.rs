//! A file's text, for code that looks into one file once for each of its tests.

use std::ops::{Deref, Index, Range, RangeInclusive};
use std::sync::{Arc, OnceLock};

/// Cheap to clone. Indexing gives a line, from 0.
#[derive(Clone, Default)]
pub struct SourceFile(Arc<Shared>);

#[derive(Default)]
struct Shared {
    text: String,
    lines: OnceLock<Vec<Range<usize>>>,
    inline_tests: OnceLock<Vec<RangeInclusive<u32>>>,
}

impl SourceFile {
    pub fn line(&self, index: usize) -> Option<&str> {
        Some(&self.0.text[self.spans().get(index)?.clone()])
    }

    pub fn line_count(&self) -> usize {
        self.spans().len()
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
