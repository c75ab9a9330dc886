//! What matters in the output of a program that has no form that we know.

use super::message::{indent, tidy};
use crate::text::pattern;
use regex_lite::Regex;
use std::sync::LazyLock;

/// Of a log in which nothing speaks of an error.
const LAST_LINES: usize = 5;

const SIGNS: &[&str] = &[
    "error",
    "fail",
    "assert",
    "expect",
    "panic",
    "fatal",
    "exception",
    "not found",
    "not ok",
    "denied",
    "refused",
    "no such",
    "cannot",
    "could not",
    "unable to",
    "undefined ",
    "abort",
    "overflow",
    "killed",
    "segmentation",
    "mismatch",
    "differ",
    "!=",
    "invalid",
    "timed out",
    "✗",
    "✘",
    "✖",
];

/// How a reader says that a whole program failed.
static OUTCOME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"^(?:exited with status|the runner (?:ended early|exited) with) ",
        r"^(?:FAIL|ERROR|TIMEOUT|XPASS|UNEXPECTED ?PASS|FAILED)$",
        r"^(?:FAIL|ERROR|XPASS) (?:\S+ \(exit status:|\(signal) \d+\)$",
        r"^(?:Failed|Timeout|Not Run|(?:Subprocess|Child) \w+)(?:$|  )",
        r"^Exception: (?:SegFault|Illegal|Numerical|Interrupt|Other)$",
    ])
});

/// What goes well, and what build tools and package managers add after an error.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"ok\b|PASS|[✓✔]|(?i:\[?warn)|\[INFO\]|(?:Compiling|Downloading|Downloaded|Collecting) ",
        r"g?make(?:\[\d+\])?: (?:\*\*\* (?:\[|Waiting)|Entering|Leaving|Target )|ninja: build stopped",
        r"collect2: |error: could not compile|npm (?:error|ERR!) (?:A complete log|code|path|command)",
        r"\[ERROR\] *(?:$|-> \[Help|\[Help|To see the full|Re-run Maven|For more information)",
        r"observe: |and \d+ more lines? \(digest|-- Configuring incomplete",
    ];
    pattern(&[&format!("^(?:{})", forms.join("|"))])
});

/// Whether a reader made this message of a program's telling lines and its outcome.
pub fn is_summary(message: &[&str]) -> bool {
    message.last().is_some_and(|line| OUTCOME.is_match(line)) || early_end(message).is_some()
}

/// The line that says how a runner ended before its time.
pub fn early_end(message: &[&str]) -> Option<String> {
    let is_it = |line: &&&str| line.starts_with("the runner ") && OUTCOME.is_match(line);
    message.first().filter(is_it).map(|line| line.to_string())
}

/// Of a run that was stopped.
pub fn last_words(message: &[&str], log: &[&str]) -> Vec<String> {
    let last = log.iter().rfind(|line| is_content(line) && !message.contains(line));
    let last = last.map(|line| format!("last printed: {}", line.trim()));
    message.first().map(|line| line.to_string()).into_iter().chain(last).collect()
}

fn is_content(line: &str) -> bool {
    !line.trim().is_empty() && !NOISE.is_match(line.trim_start())
}

pub fn statement(message: &[&str], log: &[&str]) -> Vec<String> {
    let lines = || log.iter().copied().filter(|it| !it.trim().is_empty() && !OUTCOME.is_match(it));
    let all = Vec::from_iter(lines());
    let mut said = tidy(diff_in(&all).map_or_else(|| telling(&all), Vec::from));
    if said.is_empty() {
        let last = Vec::from_iter(lines().rev().filter(|it| is_content(it)).take(LAST_LINES));
        said = tidy(last.into_iter().rev());
    }
    // The most specific: Automake's log has the exit status, and its summary does not.
    let outcome = log.last().into_iter().chain(message.first()).chain(message.last());
    said.extend(outcome.into_iter().find(|line| OUTCOME.is_match(line)).map(|it| it.to_string()));
    if said.is_empty() { tidy(message.iter().copied()) } else { said }
}

/// The first unified diff.
fn diff_in<'t>(log: &'t [&'t str]) -> Option<&'t [&'t str]> {
    let start =
        log.windows(2).position(|it| it[0].starts_with("--- ") && it[1].starts_with("+++ "))?;
    let is_part = |line: &&&str| line.starts_with([' ', '+', '-', '@', '\\']);
    Some(&log[start..start + log[start..].iter().take_while(is_part).count()])
}

/// The lines that speak of an error, each once, with those that continue them.
fn telling<'t>(log: &[&'t str]) -> Vec<&'t str> {
    const ENOUGH: usize = 40;
    let (mut told, mut margin) = (Vec::new(), None);
    for &line in log {
        let lower = line.trim_start().to_lowercase();
        let is_value = ["got", "want", "actual", "< ", "> "].iter().any(|it| lower.starts_with(it));
        if margin.is_none_or(|margin| indent(line) <= margin) {
            let is_telling =
                is_value && margin.is_some() || SIGNS.iter().any(|it| lower.contains(it));
            let is_new = is_telling && !told.contains(&line) && is_content(line);
            margin = is_new.then(|| indent(line));
        }
        if margin.is_some() {
            told.push(line);
        }
        if told.len() == ENOUGH {
            break;
        }
    }
    told
}
