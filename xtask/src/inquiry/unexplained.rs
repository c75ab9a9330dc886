//! An exit status or error lines that belong to no test.

use crate::model::Results;
use std::collections::BTreeSet;

/// What every run of the change has, and no run of the base.
pub struct Unexplained {
    /// The base's exit statuses, if the change's are others.
    pub old_statuses: Option<BTreeSet<u8>>,
    /// Each as a run of the change printed it, and whether its numbers are part of what is new.
    pub lines: Vec<(String, bool)>,
}

impl Unexplained {
    pub fn shows_in(&self, results: &Results) -> bool {
        let Some(status @ 1..) = results.status else { return false };
        let has = |(line, is_exact): &(String, bool)| match is_exact {
            true => results.rest.contains(line),
            false => results.rest.iter().any(|other| shape(other) == shape(line)),
        };
        match &self.old_statuses {
            Some(old) if self.lines.is_empty() => !old.contains(&status),
            _ => self.lines.iter().any(has),
        }
    }
}

/// A line without the words that hold a digit.
pub fn shape(line: &str) -> String {
    line.split_whitespace().filter(|word| !word.contains(|c: char| c.is_ascii_digit())).collect()
}
