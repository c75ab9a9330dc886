//! Tests that a change deletes or newly skips, read from its diff alone, for suites that do not
//! name their tests.

use super::source::is_test_path;
use crate::text::{count, one_line, pattern};
use regex_lite::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;

/// Whether the line skips a test, or expects it to fail, in any runner's words.
pub fn is_skip_mark(line: &str) -> bool {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"#\[(?:cfg_attr\(.*)?ignore",
            r"\b(?:mark|pytest)\.(?:skip|xfail|importorskip)",
            r"@(?:\w+\.)?(?:skip|expectedFailure|Disabled|Ignore)",
            r"\b(?:[sS]kipTest|importorskip)\b",
            r"\b(?:it|test|describe|suite|context|this|t|ctx)(?:\.\w+)?\.(?:skip|todo|fixme|skipIf|runIf)\b",
            r"\bx(?:it|test|describe|context)[(.]",
            r"\.Skip(?:f|Now)?\(",
            r"[{,]\s*(?:skip|todo):",
            r"^\s*(?:skip|todo):",
            r#"^\s*(?:(?:skip|pending|omit|pend)(?:$|\(|\s+(?:['"]|if\b|unless\b))|x(?:it|describe|context|specify) )"#,
        ];
        pattern(&forms)
    });
    !["# ", "//"].iter().any(|it| line.trim_start().starts_with(it)) && MARK.is_match(line)
}

/// Whether the line starts a test or a group of them.
pub fn defines_test(line: &str) -> bool {
    static START: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"^\s*(?:async )?def test",
            r"^func (?:\(.*\) )?(?:Test|Example|Fuzz)",
            r"#\[(?:\w+::)?test\]",
            r#"^\s*(?:@test|x?(?:it|test|specify|context|(?:RSpec\.)?describe)) +['"A-Z]"#,
            r#"^\s*(?:await )?x?(?:t\.)?(?:it|test|describe|suite|context)(?:\.\w+)*(?:\(.*\))?\(\s*(?:['"`]|$)"#,
        ];
        pattern(&forms)
    });
    START.is_match(line)
}

/// Notes for the report.
pub fn weakened_tests(diff: &str) -> Vec<String> {
    let (deleted, skipped) = scan(diff);
    let mut notes = Vec::new();
    for (verb, tests) in [("deletes", deleted), ("newly skips", skipped)] {
        if !tests.is_empty() {
            let (number, names) = (count(tests.len(), "test"), one_line(&tests.join(", "), 400));
            notes.push(format!("The change {verb} {number}: {names}."));
        }
    }
    notes
}

fn scan(diff: &str) -> (Vec<String>, Vec<String>) {
    let (mut removed, mut added, mut skipped) = (Vec::new(), BTreeSet::new(), Vec::new());
    let mut removed_skips = Vec::new();
    // Whether a test attribute precedes the line, in the old file and in the new.
    let (mut path, mut attributed) = ("", [false; 2]);
    let lines: Vec<&str> = diff.lines().collect();
    for (index, line) in lines.iter().enumerate() {
        if let Some(header) = line.strip_prefix("diff --git a/") {
            path = header.rsplit(" b/").next().unwrap_or(header);
        }
        let Some(code) = line.get(1..).map(str::trim) else { continue };
        if !path.ends_with(".rs") && !is_test_path(path) {
            continue;
        }
        let sides = usize::from(line.starts_with('+'))..2 - usize::from(line.starts_with('-'));
        let name = test_name(code, attributed[sides.start]);
        for is_set in &mut attributed[sides] {
            *is_set = code.starts_with("#[") && (*is_set || code.ends_with("test]"));
        }
        let is_skip = is_skip_mark(code) || code.contains(".only(");
        match line.as_bytes()[0] {
            b'-' if is_skip => removed_skips.push(code),
            b'-' => removed.extend(name),
            b'+' => {
                let below = || {
                    lines[index..]
                        .iter()
                        .take(5)
                        .find_map(|line| test_name(line.get(1..)?.trim(), true))
                };
                if is_skip {
                    skipped.push((code, below().unwrap_or(path)));
                }
                added.extend(name);
            }
            _ => {}
        }
    }
    // A mark that only moved is not new.
    skipped.retain(|(code, _)| {
        removed_skips
            .iter()
            .position(|old| old == code)
            .map(|at| removed_skips.swap_remove(at))
            .is_none()
    });
    let deleted = removed.into_iter().filter(|name| !added.contains(name)).map(str::to_owned);
    (deleted.collect(), skipped.into_iter().map(|(_, name)| name.to_owned()).collect())
}

pub fn test_name(code: &str, is_under_attribute: bool) -> Option<&str> {
    let (head, arguments) = code.split_once('(')?;
    match head.trim_start_matches("pub ").trim_start_matches("async ").split_once(' ') {
        Some(("fn", name)) if is_under_attribute => Some(name),
        Some(("def", name)) if name.starts_with("test") => Some(name),
        Some(("func", name)) if name.starts_with("Test") => Some(name),
        None if matches!(head.split('.').next()?, "it" | "test" | "xit" | "xtest") => {
            let quote = arguments.chars().next().filter(|quote| "'\"`".contains(*quote))?;
            arguments[1..].split(quote).next()
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ruby_and_bats_have_marks_and_definitions_without_brackets() {
        for line in ["  skip", "skip 'slow'", "pending(\"a\")", "skip unless linux?", "xit 'a' do"]
        {
            assert!(is_skip_mark(line), "{line}");
        }
        assert!(!is_skip_mark("skip = 2") && !is_skip_mark("pending.push(a)"));
        for line in ["  it 'adds' do", "RSpec.describe Cart do", "@test \"adds\" {"] {
            assert!(defines_test(line), "{line}");
        }
    }

    #[test]
    fn deletions_and_new_skips_are_named_and_moves_are_not() {
        let diff = "diff --git a/src/a.rs b/src/a.rs\n-#[test]\n-fn gone() {}\n-fn helper() {}\n #[test]\n+#[ignore]\n fn slow() {}\n\
                    diff --git a/test_a.py b/test_a.py\n-@skip\n-def test_moved():\n+@skip\n+def test_moved():\n\
                    diff --git a/a.test.js b/a.test.js\n-it('adds', () => {\n+it.skip('adds', () => {\n";
        assert_eq!(
            scan(diff),
            (vec!["gone".to_owned()], vec!["slow".to_owned(), "adds".to_owned()])
        );
    }
}
