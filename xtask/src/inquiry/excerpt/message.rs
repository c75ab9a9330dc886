//! What a runner says of a failed test, without its decoration.

use super::frames::is_frame;
use super::places::cited;
use crate::text::pattern;
use regex_lite::Regex;
use std::sync::LazyLock;

/// Lines that say nothing of this failure. They are matched without their indentation.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        // Quoted source, underlining, rules and the headings of a diff's parts.
        r"(?:> *)?\d* ?\|(?: .*)?$|[~^]+$|[-=_*]{4,}$|\? [ ^+-]*$|@@ .* @@|\.\.\.$|\[(?:…|\.\.\.) .*digest ",
        r"note: (?:run with|Some details).*RUST_BACKTRACE|stack backtrace:|Traceback \(",
        r"(?:Omitting|Skipping) \d+ identical|Use -v+ to get|\.\.\.Full output truncated",
        r"Diff is \d+ characters long|(?:Diff|diff|Full diff|folded diff):$|\(compared using ",
        r"Require stack:|- /\S+\.[cm]?[jt]sx?$|Add a timeout value to this test",
        r"Test: +\t|\S+\.go:\d+:$|\[signal SIG|\tpanic: ",
        // The keys of a TAP report that only hold others.
        r"(?:details|message):$|name: AssertionError$|message: (?:''|Error thrown in test)$",
    ];
    pattern(&[&format!("^(?:{})", forms.join("|"))])
});

/// `output` is all that is known of the failure, and may have what the message lacks.
pub fn statement(message: &[&str], output: &[&str]) -> Vec<String> {
    let mut lines = uncut(message, output).unwrap_or_else(|| message.into());
    // Go's has what the test printed before its first complaint, and Python's the code that does
    // not parse.
    let is_go_s = |line: &&str| {
        line.starts_with("panic: ") || cited(line).is_some_and(|(path, ..)| path.ends_with(".go"))
    };
    let is_python_s = lines.first().is_some_and(|it| it.trim_start().starts_with("File \""));
    let start = lines.iter().position(|it| is_go_s(it) || is_python_s && it.contains("Error: "));
    lines.drain(..start.unwrap_or(0));
    let mut said = tidy(lines);
    if said.is_empty() {
        return tidy(output.iter().copied());
    }
    if let Some(kind) = output.iter().find_map(|line| kind_of(line, &said[0])) {
        said[0] = format!("{kind}: {}", said[0]);
    }
    // What Playwright waited for, and the panic that nextest expected.
    let starts = ["  - waiting for ", " expected substring: "];
    let aside = output.iter().find(|line| starts.iter().any(|start| line.starts_with(start)));
    let aside = aside.map(|line| line.trim_start_matches([' ', '-']));
    let aside = aside.filter(|aside| !said.iter().any(|line| line.contains(aside)));
    said.extend(aside.map(|line| format!("  {line}")));
    said
}

/// A long message has lost its middle, which the output may still have.
fn uncut<'t>(message: &[&'t str], output: &[&'t str]) -> Option<Vec<&'t str>> {
    message.iter().find(|line| line.starts_with("[… "))?;
    let (first, last) = (message.first()?.trim(), message.last()?.trim());
    if let Some(start) = output.iter().position(|line| *line == "- Expected") {
        return Some([&[first], &output[start..]].concat());
    }
    let start = output.iter().position(|line| line.contains(first))?;
    let end = output.iter().rposition(|line| line.trim_end().ends_with(last))?;
    let unmarked = |line: &&'t str| line.strip_prefix("E ").unwrap_or(line);
    Some(output.get(start..=end)?.iter().map(unmarked).collect())
}

/// The exception's class, if `line` is that and `said`. An assertion's adds nothing.
fn kind_of<'t>(line: &'t str, said: &str) -> Option<&'t str> {
    let kind = line.strip_suffix(said)?.strip_suffix(": ")?.trim_start();
    let is_class = kind.ends_with("Error") || kind.ends_with("Exception");
    (is_class && !kind.contains(' ') && !kind.contains("Assertion")).then_some(kind)
}

/// Without blank lines, frames, noise and the indentation that all lines have.
pub fn tidy<'t>(lines: impl IntoIterator<Item = &'t str>) -> Vec<String> {
    let kept = lines.into_iter().filter(|line| !line.trim().is_empty() && !is_frame(line));
    let mut kept: Vec<String> = kept.map(plain).filter(|it| !NOISE.is_match(it.trim())).collect();
    // Go prints a panic again as it passes it on.
    kept.dedup_by(|next, line| line.starts_with("panic: ") && next.trim() == line);
    let margin = kept.iter().map(|line| indent(line)).min().unwrap_or(0);
    kept.iter().map(|line| line[margin..].replace('\t', " ")).collect()
}

fn plain(line: &str) -> String {
    let line = line.trim_end();
    let line = [
        " [recovered]",
        " [recovered, repanicked]",
        " // Object.is equality",
        " ... Lines skipped",
    ]
    .iter()
    .fold(line, |line, end| line.strip_suffix(end).unwrap_or(line));
    // In YAML, a key whose text is on the lines below.
    match line.rsplit_once(": ") {
        Some((key, "|" | "|-" | "|2-" | ">-")) => {
            format!("{}:", key.trim().trim_matches('\'').trim_end_matches(':'))
        }
        _ => line.replacen(" [ERR_ASSERTION]", "", 1),
    }
}

/// In bytes.
pub fn indent(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}
