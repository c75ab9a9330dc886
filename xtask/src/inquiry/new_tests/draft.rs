//! A file that is put together from lines of both sides, and the items that it is made of.

use crate::inquiry::source::{extent, is_attribute};
use crate::model::{Hunk, SourceFile};
use crate::text::pattern;
use regex_lite::Regex;
use std::ops::Range;
use std::sync::LazyLock;

#[derive(Clone, Debug, PartialEq)]
pub struct Line {
    pub text: String,
    /// Its number with the change, if it is taken from there.
    pub origin: Option<u32>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Draft(pub Vec<Line>);

impl Draft {
    pub fn of_change(file: &SourceFile) -> Self {
        Self::taken(file, 0..file.line_count())
    }

    pub fn taken(file: &SourceFile, lines: Range<usize>) -> Self {
        Self(lines.map(|at| Line { text: file[at].into(), origin: Some(at as u32 + 1) }).collect())
    }

    /// The base's file with these hunks, which are in order.
    pub fn of_base(file: &SourceFile, hunks: &[Hunk]) -> Self {
        let mut lines: Vec<Line> =
            file.lines().map(|text| Line { text: text.into(), origin: None }).collect();
        for hunk in hunks.iter().rev() {
            let start = hunk.old_start().min(lines.len());
            let end = (start + hunk.removed.len()).min(lines.len());
            let added = hunk.added.iter().zip(hunk.line..);
            lines.splice(
                start..end,
                added.map(|(it, at)| Line { text: it.clone(), origin: Some(at) }),
            );
        }
        Self(lines)
    }

    pub fn text(&self) -> String {
        self.0.iter().flat_map(|line| [&line.text, "\n"]).collect()
    }

    pub fn source(&self) -> SourceFile {
        self.text().into()
    }
}

pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// The indices of the lines of the item that starts at `at`, with its attributes.
pub fn span(file: &SourceFile, at: usize) -> Range<usize> {
    let lines = extent(file, at);
    *lines.start() as usize - 1..*lines.end() as usize
}

/// The index of the line that follows an item's attributes.
pub fn head(file: &SourceFile, item: &Range<usize>) -> usize {
    let is_head = |&at: &usize| {
        let line = &file[at];
        !is_attribute(line)
            && indent(line) == indent(&file[item.start])
            && !line.trim_start().starts_with([')', ']', '/'])
    };
    item.clone().find(is_head).unwrap_or(item.start)
}

/// The function, import or statement that the line at `index` is part of, inside any module, class
/// or group of tests.
pub fn item_around(file: &SourceFile, index: usize) -> Option<Range<usize>> {
    static GROUP: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[
            r"^\s*(?:pub\S* |static |final )*(?:mod|module|class|namespace) ",
            r"^\s*(?:\w+\.)?(?:describe|suite|context)\b",
            r"^(?:import|var|const) \($",
        ])
    });
    let mut at = 0;
    while at <= index && at < file.line_count() {
        let item = if file[at].trim().is_empty() { at..at + 1 } else { span(file, at) };
        let head = head(file, &item);
        if item.end <= index {
            at = item.end.max(at + 1);
        } else if head < index && GROUP.is_match(&file[head]) {
            at = head.max(at) + 1;
        } else {
            return Some(item);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_java_method_is_an_item() {
        let text = "public final class A {\n  @Test void a() {}\n  @Test\n  void b() {\n    c();\n  }\n}\n";
        assert_eq!(item_around(&text.to_owned().into(), 4), Some(2..6));
    }
}
