//! Lines of output and of reports, and which of them matter.

use crate::model::TestCase;
use crate::text::{clip, count, digest, pattern};
use regex_lite::Regex;
use std::borrow::Cow;
use std::collections::HashSet;
use std::io::{BufRead, Read};
use std::sync::LazyLock;

/// The rest of a longer line in a report is dropped.
const MAX_LINE: u64 = 4 << 20;

/// Most lines have no colour, and need no copy.
pub fn uncoloured(line: &str) -> Cow<'_, str> {
    if line.contains('\x1b') { crate::text::inert(line).into() } else { line.into() }
}

/// Calls `each` with every line of a report, without its line ending.
pub fn for_each_line(file: &mut dyn BufRead, mut each: impl FnMut(&str)) {
    let mut line = Vec::new();
    while file.take(MAX_LINE).read_until(b'\n', &mut line).is_ok_and(|length| length > 0) {
        if !line.ends_with(b"\n") && file.skip_until(b'\n').is_err() {
            return;
        }
        each(String::from_utf8_lossy(&line).trim_end_matches(['\n', '\r']));
        line.clear();
    }
}

const SIGNS: &str = "error,fail,assert,expect,panic,fatal,exception,not found,not ok,denied,refused,\
    no such,cannot,abort,overflow,killed,fault,wrong,bad,mismatch,differ,!=,invalid,broken,missing,\
    crash,timed out,unable,could not,✗,✘,✖,×";

/// Of the lines that no test explains, so many are compared.
pub const MAX_UNEXPLAINED: usize = 500;

fn content(output: &str) -> impl Iterator<Item = &str> {
    let is_noise =
        |line: &str| ["at ", "observe: ", "Compiling "].iter().any(|it| line.starts_with(it));
    output.lines().map(str::trim).filter(move |line| !line.is_empty() && !is_noise(line))
}

fn is_telling(line: &str) -> bool {
    static DIFF: LazyLock<Regex> = LazyLock::new(|| pattern(&[r"^[\d,]+[acd][\d,]+$|^@@ .* @@"]));
    let line = line.to_lowercase();
    DIFF.is_match(&line) || SIGNS.split(',').any(|sign| line.contains(sign))
}

/// Every line that speaks of an error, or else every line.
pub fn telling_part(output: &str) -> String {
    let telling: Vec<&str> = content(output).filter(|line| is_telling(line)).collect();
    summary(&if telling.is_empty() { content(output).collect() } else { telling })
}

/// The lines that speak of an error, and are neither a test's nor a count of tests.
pub fn unexplained(output: &str, cases: &[TestCase]) -> Vec<String> {
    static OF_TESTS: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"^(?:not )?ok\b|^# (?:Subtest:|fail\b)|^test .* \.\.\. |^(?:=== |--- )[A-Z]+\b",
            r"(?i)\b\d+ (?:\w+ )?(?:passed|passing|failed|failing|failures?|errors?)\b",
            r"(?i)\b(?:failed|failures|errors)[:=] ?\d+|\bfailed \d+(?:/| tests? of )\d+",
        ];
        pattern(&forms)
    });
    let failures = cases.iter().filter_map(|case| case.failure.as_deref());
    let of_failures: HashSet<&str> =
        failures.flat_map(|it| content(&it.message).chain(content(&it.output))).collect();
    // A test's title may speak of errors too, and some runners print each.
    let titles = cases.iter().filter_map(|case| {
        let title = case.key.rsplit(['\t', '\n']).next()?;
        (title.len() > 3 && (case.failure.is_some() || is_telling(title))).then_some(title)
    });
    let titles: Vec<&str> = titles.take(MAX_UNEXPLAINED).collect();
    let mut seen = HashSet::new();
    let is_unexplained = |line: &&str| {
        is_telling(line)
            && !of_failures.contains(line.trim_start_matches(['#', ' ']))
            && seen.insert(line.to_string())
            && !OF_TESTS.is_match(line)
            && !titles.iter().any(|title| line.contains(title))
    };
    content(output).filter(is_unexplained).take(MAX_UNEXPLAINED).map(|it| clip(it, 500)).collect()
}

/// The first lines and a digest of the rest, so that one more error makes a different message.
pub fn summary(lines: &[&str]) -> String {
    const ROOM: usize = 1400;
    let mut text = String::new();
    for (index, line) in lines.iter().enumerate() {
        if text.len() + line.len() > ROOM {
            // Numbers in them are mostly times and line numbers. A failure's output keeps them.
            let rest = lines[index..].join("\n").replace(|c: char| c.is_ascii_digit(), "");
            let (start, left) = (clip(line, 300), count(lines.len() - index - 1, "more line"));
            return format!("{text}{start}\nand {left} (digest {})", &digest(rest)[..6]);
        }
        text.extend([line, "\n"]);
    }
    text.trim_end().into()
}
