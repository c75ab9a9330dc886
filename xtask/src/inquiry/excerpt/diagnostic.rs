//! A compiler's first error, with its place.

use super::frames::Frame;
use super::message::{indent, tidy};
use super::places::{Places, cited};
use crate::text::{count, pattern};
use regex_lite::Regex;
use std::collections::HashSet;
use std::sync::LazyLock;

/// The forms that start with the place.
static PLACED: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\S+(?::\d+)+(?::| -) (?:fatal )?error\b",
        r"\S+\(\d+,\d+\): error ",
        r"\S+\.go:\d+:\d+: ",
        r"\S+\.(?:java|kt|scala):\[\d+,\d+\] ",
        r"(?:\S+: )?\S+:(?:\(\S+\)|\d+): (?:undefined reference to|multiple definition of) ",
    ];
    pattern(&[&format!("^(?:{})", forms.join("|"))])
});

/// What it says, and the lines with its place and the number of other errors.
pub fn first(output: &[&str], places: &Places) -> Option<(Vec<String>, Vec<String>)> {
    // Maven marks every line.
    let lines = Vec::from_iter(output.iter().map(|it| it.strip_prefix("[ERROR] ").unwrap_or(it)));
    let arrow = |at: usize| lines.get(at + 1)?.trim_start().strip_prefix("--> ");
    let is_rustc_s = |at: usize| lines[at].starts_with("error") && arrow(at).is_some();
    let is_error =
        |&at: &usize| is_rustc_s(at) || lines[at].contains(':') && PLACED.is_match(lines[at]);
    let errors = Vec::from_iter((0..lines.len()).filter(is_error));
    let start = *errors.first()?;
    let (heading, rest) = (lines[start], lines[start + 1..].iter().copied());
    let (mut details, mut trace) = (Vec::new(), Vec::new());
    if is_rustc_s(start) {
        let block = rest.skip(1).take_while(|line| !line.is_empty());
        details.extend(block.filter_map(remark).map(|remark| format!("  {remark}")));
        let place = arrow(start).and_then(cited);
        let place = place.and_then(|(path, line, _)| Some((places.resolve(path, line)?, line)));
        let place = place.filter(|(path, _)| !places.is_doc_test || path != places.test_file);
        trace.extend(place.map(|(path, line)| Frame::at(path, line).line()));
    } else {
        details.extend(rest.take_while(|line| indent(line) > 0).map(str::to_owned));
    }
    // A file that several targets share has its errors once for each.
    let distinct: HashSet<_> = errors.iter().map(|&at| (lines[at], arrow(at))).collect();
    trace.extend(
        (distinct.len() > 1).then(|| format!("and {}", count(distinct.len() - 1, "more error"))),
    );
    Some((tidy([heading].into_iter().chain(details.iter().map(String::as_str))), trace))
}

/// The words under the code that rustc blames, and its notes.
fn remark(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let marks = line.strip_prefix('|').map(|it| it.trim_start_matches([' ', '|', '_', '-']));
    let label =
        marks.filter(|it| it.starts_with('^')).map(|it| it.trim_start_matches(['^', '-', ' ']));
    label.or_else(|| line.strip_prefix("= ")).filter(|remark| !remark.is_empty())
}
