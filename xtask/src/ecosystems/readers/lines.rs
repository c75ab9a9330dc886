//! Lines of output and of reports, and which of them matter.

use crate::text::{clip, count, digest};
use std::borrow::Cow;
use std::io::{BufRead, Read};

/// The rest of a longer line in a report is dropped.
const MAX_LINE: u64 = 1 << 20;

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
    no such,cannot,abort,overflow,killed,fault,wrong,bad,mismatch,differ,!=,✗,✘,✖,×";

/// Every line that speaks of an error, or else every line.
pub fn telling_part(output: &str) -> String {
    let is_content = |line: &&str| {
        !line.is_empty()
            && !["at ", "observe: ", "Compiling "].iter().any(|start| line.starts_with(start))
    };
    let lines = || output.lines().map(str::trim).filter(is_content);
    let signs: Vec<&str> = SIGNS.split(',').collect();
    let is_telling = |line: &&str| {
        let line = line.to_lowercase();
        signs.iter().any(|sign| line.contains(sign))
    };
    let telling: Vec<&str> = lines().filter(is_telling).collect();
    summary(&if telling.is_empty() { lines().collect() } else { telling })
}

/// The first lines and a digest of the rest, so that one more error makes a different message.
pub fn summary(lines: &[&str]) -> String {
    const ROOM: usize = 1400;
    let mut text = String::new();
    for (index, line) in lines.iter().enumerate() {
        if text.len() + line.len() > ROOM {
            // Numbers in them are mostly times and line numbers.
            let rest = lines[index..].join("\n").replace(|c: char| c.is_ascii_digit(), "");
            let (start, left) = (clip(line, 300), count(lines.len() - index - 1, "more line"));
            return format!("{text}{start}\nand {left} (digest {})", &digest(rest)[..6]);
        }
        text.extend([line, "\n"]);
    }
    text.trim_end().into()
}
