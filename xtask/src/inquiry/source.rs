//! What can be told from source text in any language: test code, and where a test's body ends.

use crate::model::{Hunk, Location, SourceFile, Sources};
use std::ops::RangeInclusive;

const TEST_DIRECTORIES: &[&str] = &[
    "test",
    "tests",
    "__tests__",
    "spec",
    "specs",
    "e2e",
    "testdata",
    "test-data",
    "test_data",
    "fixtures",
    "__fixtures__",
    "__mocks__",
    "__snapshots__",
    "snapshots",
];

pub fn is_test_path(path: &str) -> bool {
    let class = path.rsplit_once('.').map_or(path, |(stem, _)| stem);
    let is_test_class = ["Test", "Tests", "Spec"].iter().any(|suffix| class.ends_with(suffix));
    let path = path.to_lowercase();
    let (dirs, file) = path.rsplit_once('/').unwrap_or(("", &path));
    let stem = file.split('.').next().unwrap_or(file);
    dirs.split('/').any(|dir| TEST_DIRECTORIES.contains(&dir) || dir.ends_with("-snapshots"))
        || is_test_class
        || matches!(stem, "test" | "tests" | "conftest")
        || ["test_", "test-"].iter().any(|prefix| stem.starts_with(prefix))
        || ["_test", "_tests", "-test", "_spec"].iter().any(|suffix| stem.ends_with(suffix))
        || [".test.", ".spec.", ".snap", ".bats"].iter().any(|part| file.contains(part))
}

pub fn is_prose_path(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    [".md", ".rst", ".txt", ".adoc", ".mdx", ".markdown"].iter().any(|end| name.ends_with(end))
        || ["readme", "changelog", "changes", "history", "news"].contains(&name.as_str())
}

pub fn is_test_line(sources: &dyn Sources, at: &Location) -> bool {
    let is_inline = || is_in_inline_test(&sources.read(&at.path), at.line);
    is_test_path(&at.path) || at.path.ends_with(".rs") && is_inline()
}

/// By its path, by lying in an inline test module, or by lying in the failing test itself.
pub fn is_test_code(sources: &dyn Sources, hunk: &Hunk, test: Option<&Location>) -> bool {
    let is_inline = |file: SourceFile, first: u32, lines: &[String]| {
        let mut code = (first..).zip(lines).filter(|(_, text)| !text.trim().is_empty());
        code.all(|(line, _)| is_in_inline_test(&file, line))
    };
    let is_comment =
        |line: &String| line.trim_start().starts_with("//") || line.trim_start().starts_with(">>>");
    let lines = || hunk.added.iter().chain(&hunk.removed);
    let is_in_rust_tests = || {
        hunk.path.ends_with(".rs")
            && lines().next().is_some()
            && is_inline(sources.read(&hunk.path), hunk.line, &hunk.added)
            && is_inline(sources.read_base(&hunk.path), hunk.old_line, &hunk.removed)
    };
    // A comment can only break a test by being one: a documentation example.
    let is_example = || test.is_some_and(|test| test.path == hunk.path) && lines().all(is_comment);
    is_test_path(&hunk.path) || is_example() || is_in_rust_tests()
}

fn is_in_inline_test(file: &SourceFile, line: u32) -> bool {
    let items = file.inline_tests(inline_tests);
    items.get(items.partition_point(|item| *item.end() < line)).is_some_and(|it| it.contains(&line))
}

/// The lines of each outermost Rust item under `#[cfg(test)]` or `#[test]`, in order.
pub fn inline_tests(file: &SourceFile) -> Vec<RangeInclusive<u32>> {
    let marks_tests = |line: &str| {
        let line = line.trim_start();
        ["#[cfg(test)]", "#[cfg(all(test", "#[test]"].iter().any(|mark| line.starts_with(mark))
            || line.starts_with("#[cfg(all(") && line.ends_with(", test))]")
            || line.starts_with("#[") && line.contains("::test")
    };
    if file.lines().any(|line| line.starts_with("#![cfg(test)]")) {
        return std::iter::once(1..=u32::MAX).collect();
    }
    let marks = (0..file.line_count()).filter(|&at| marks_tests(&file[at]));
    let mut items: Vec<_> = marks.map(|at| extent(file, at)).collect();
    items.dedup_by(|item, earlier| item.end() <= earlier.end());
    items
}

pub fn is_attribute(line: &str) -> bool {
    let line = line.trim();
    // Java may have the method on its annotation's line.
    line.starts_with('@') && !line.contains(" void ")
        || line.starts_with("#[") && line.ends_with(']')
}

/// The lines, from 1, of the item that starts at index `at`: its attributes, and everything
/// until the indentation returns.
pub fn extent(lines: &SourceFile, at: usize) -> RangeInclusive<u32> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    // The arguments of a decorator may take several lines, the last of which closes them.
    let depth = indent(&lines[at]);
    let is_argument =
        |line: &str| indent(line) > depth || line.trim_start().starts_with([')', ']']);
    let mut first = at;
    while let Some(above) = (0..first).rev().find(|&above| !is_argument(&lines[above]))
        && is_attribute(&lines[above])
        && (above + 1 == first || lines[above].trim_start().starts_with('@'))
    {
        first = above;
    }
    let is_head = |line: &str| !is_attribute(line) && !is_argument(line);
    let is_decorated = is_attribute(&lines[at]);
    let head =
        (at..lines.line_count()).find(|&it| !is_decorated || is_head(&lines[it])).unwrap_or(at);
    let mut last = head;
    for below in (head + 1..lines.line_count()).filter(|&it| !lines[it].trim().is_empty()) {
        let line = &lines[below];
        let is_inside = indent(line) > indent(&lines[head]);
        let is_bracket = indent(line) == indent(&lines[head])
            && line.trim_start().starts_with(['}', ')', ']', '{']);
        // A multi-line string may hold lines further left than the braces around it.
        let is_unclosed = lines[head].trim_end().ends_with('{') && !is_bracket;
        if !is_inside && !is_bracket && !is_unclosed {
            break;
        }
        last = below;
        if is_bracket && !line.trim_end().ends_with(['{', ':', '(']) {
            break;
        }
    }
    first as u32 + 1..=last as u32 + 1
}

pub fn test_extent(file: &SourceFile, test: &Location) -> Option<RangeInclusive<u32>> {
    let at = (test.line as usize).checked_sub(1).filter(|&at| at < file.line_count())?;
    Some(extent(file, at))
}

/// Whether the hunk edits the test that is written at `test`.
pub fn touches(sources: &dyn Sources, hunk: &Hunk, test: &Location) -> bool {
    hunk.path == test.path
        && test_extent(&sources.read(&test.path), test).is_none_or(|body| overlaps(hunk, &body))
}

pub fn overlaps(hunk: &Hunk, lines: &RangeInclusive<u32>) -> bool {
    hunk.line <= *lines.end() && end_of(hunk) > *lines.start()
}

/// The line after a hunk, with the change. One that only removes lines counts as one line.
pub fn end_of(hunk: &Hunk) -> u32 {
    hunk.line + (hunk.added.len() as u32).max(1)
}

pub fn body(sources: &dyn Sources, test: &Location) -> String {
    let file = sources.read(&test.path);
    let inside = test_extent(&file, test).into_iter().flatten().take(200);
    inside.map(|line| &file[line as usize - 1]).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn test_files_are_known_by_convention() {
        for path in [
            "tests/a.rs",
            "pkg/test_a.py",
            "a_test.go",
            "src/a.spec.ts",
            "conftest.py",
            "test.js",
            "src/x/tests.rs",
        ] {
            assert!(is_test_path(path), "{path}");
        }
        for path in ["src/contest.rs", "src/latest.py", "attest/a.js", "src/testing_tools.py"] {
            assert!(!is_test_path(path), "{path}");
        }
    }

    #[test]
    fn an_inline_module_ends_at_its_brace() {
        let text = "fn a() {}\n#[cfg(test)]\nmod t {\n    const S: &str = \"\nx\";\n}\nfn b() {\n}\n#[cfg(test)]\nmod u;\nfn c() {}\n";
        assert_eq!(inline_tests(&text.to_owned().into()), [2..=6, 9..=10]);
    }

    #[test]
    fn a_python_test_ends_where_the_indentation_returns() {
        let lines = [
            "@mark",
            "def test_a(",
            "    x,",
            "):",
            "    one",
            "",
            "    two",
            "",
            "def test_b():",
            "    three",
        ];
        assert_eq!(extent(&lines.join("\n").into(), 1), 1..=7);
    }
}
