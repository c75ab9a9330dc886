//! The change as text.

use super::SourceFile;

/// What the inquiry may know of the code. Tests make one up.
pub trait Sources {
    /// Whether there is a base, and the change differs from it.
    fn is_compared(&self) -> bool;

    fn hunks(&self) -> anyhow::Result<Vec<Hunk>>;

    /// A file with the change. One that is absent or too large is empty.
    fn read(&self, path: &str) -> SourceFile;

    fn read_base(&self, path: &str) -> SourceFile;

    /// The lines, with the change, that hold `needle` in the files that match `glob`.
    fn lines_with(&self, needle: &str, glob: &str, at_most: usize) -> Vec<String>;

    fn commit_messages(&self) -> Vec<String>;
}

#[derive(Clone, Debug, Default)]
pub struct Hunk {
    pub path: String,
    /// The first line in the changed file, or where lines were removed. From 1.
    pub line: u32,
    /// The first line that it removes from the base's file, or that it comes before. From 1.
    pub old_line: u32,
    pub removed: Vec<String>,
    pub added: Vec<String>,
    pub fate: Fate,
}

/// What becomes of a hunk's file.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fate {
    #[default]
    Edited,
    Added,
    Deleted,
}

impl Hunk {
    /// Whether it removes or replaces this line of the base.
    pub fn removes(&self, line: u32) -> bool {
        self.fate == Fate::Deleted
            || (self.old_line..self.old_line + self.removed.len() as u32).contains(&line)
    }

    /// How many lines of the base come before it.
    pub fn old_start(&self) -> usize {
        self.old_line as usize - 1
    }
}
