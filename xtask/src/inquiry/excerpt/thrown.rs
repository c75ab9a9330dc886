//! An exception, panic or crash among whatever else a program printed.

use super::frames::is_frame;
use super::message::{indent, tidy};
use super::places::cited;
use crate::text::pattern;
use regex_lite::Regex;
use std::sync::LazyLock;

/// An exception's own lines end within so many, at its first frame.
const MAX_SAID: usize = 60;

pub struct Thrown<'t> {
    pub said: Vec<String>,
    pub trace: &'t [&'t str],
}

pub fn find<'t>(lines: &'t [&'t str]) -> Option<Thrown<'t>> {
    let forms = [of_pytest, of_python, of_rust, headed];
    forms.iter().find_map(|form| form(lines)).filter(|thrown| !thrown.said.is_empty())
}

pub fn is_panic(line: &str) -> bool {
    line.trim_start().starts_with("thread '") && line.contains(" panicked at ")
}

/// What follows the frame in ``shop.rb:3:in `price': no price (KeyError)``.
pub fn of_ruby(line: &str) -> Option<&str> {
    Some(cited(line)?.2.strip_prefix(":in ")?.split_once("': ")?.1)
}

fn of_pytest<'t>(lines: &'t [&'t str]) -> Option<Thrown<'t>> {
    let start = lines.iter().position(|line| line.starts_with("E   "))?;
    let is_heading = |line: &&str| line.starts_with("___") || line.starts_with("===");
    let from = lines[..start].iter().rposition(is_heading).unwrap_or(0);
    let to = lines[start..].iter().position(is_heading).map_or(lines.len(), |at| start + at);
    let said = lines[start..].iter().map_while(|line| line.strip_prefix('E'));
    Some(Thrown { said: tidy(said), trace: &lines[from..to] })
}

fn of_python<'t>(lines: &'t [&'t str]) -> Option<Thrown<'t>> {
    let start = lines.iter().rposition(|it| it.ends_with("Traceback (most recent call last):"))?;
    let margin = indent(lines[start]);
    let end = start + 1 + lines[start + 1..].iter().position(|line| indent(line) <= margin)?;
    let is_its_own = |line: &&&str| {
        indent(line) > margin || ["- ", "+ ", "? "].iter().any(|it| line.trim().starts_with(it))
    };
    let said = [&lines[end]].into_iter().chain(lines[end + 1..].iter().take_while(is_its_own));
    Some(Thrown { said: tidy(said.copied()), trace: &lines[start..end] })
}

fn of_rust<'t>(lines: &'t [&'t str]) -> Option<Thrown<'t>> {
    let trace = &lines[lines.iter().rposition(|line| is_panic(line))?..];
    let inline = trace[0].split_once(" panicked at '").map(|(_, said)| said);
    let is_said = |line: &&str| !line.trim().is_empty() && !ends_what_is_said(line);
    let said = inline.into_iter().chain(trace[1..].iter().copied().take_while(is_said));
    Some(Thrown { said: tidy(said), trace })
}

/// The forms whose frames come after a heading.
fn headed<'t>(lines: &'t [&'t str]) -> Option<Thrown<'t>> {
    static FATAL: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[
            r"^(?:panic|fatal error|fatal runtime error): .*",
            r"Fatal Python error: .*",
            r"\w+Sanitizer: [^(]*",
            r"^\S+: \S+:\d+: .*Assertion .* failed\.",
        ])
    });
    static NAMED: LazyLock<Regex> =
        LazyLock::new(|| pattern(&[r"(?:^| )[\w.$]*(?:Error|Exception)(?: \[\w+\])?(?:: .*|$)"]));
    let mentions = |line: &str, words: &[&str]| words.iter().any(|word| line.contains(word));
    (0..lines.len()).find_map(|at| {
        let (line, rest) = (lines[at], &lines[at + 1..]);
        let length = || rest.iter().take(MAX_SAID).position(|line| ends_what_is_said(line));
        let found = |form: &Regex, words| mentions(line, words).then(|| form.find(line)).flatten();
        let (heading, length) = if let Some(heading) = of_ruby(line) {
            (heading, length().unwrap_or(0))
        } else if let Some(heading) = found(&FATAL, &["panic", "atal ", "Sanitizer", "Assertion"]) {
            (heading.as_str(), rest.iter().take_while(|it| it.starts_with(['\t', '['])).count())
        } else {
            let (heading, length) = (found(&NAMED, &["Error", "Exception"])?, length()?);
            // The frames are those of the nearest heading above them.
            let is_nearer = |it: &&str| {
                NAMED.find(it).is_some_and(|found| found.start() == 0 && indent(it) == 0)
            };
            (!rest[..length].iter().any(is_nearer))
                .then_some((heading.as_str().trim_start(), length))?
        };
        let said = tidy([heading].into_iter().chain(rest[..length].iter().copied()));
        // Node cites the place of a syntax error above it.
        let above =
            at.checked_sub(4).filter(|&it| is_frame(lines[it]) && heading.contains("Syntax"));
        Some(Thrown { said, trace: &lines[above.unwrap_or(at)..] })
    })
}

fn ends_what_is_said(line: &str) -> bool {
    let starts = ["note: run with `RUST_BACKTRACE", "stack backtrace:"];
    is_frame(line) || starts.iter().any(|it| line.trim_start().starts_with(it))
}
