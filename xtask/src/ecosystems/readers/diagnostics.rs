//! Picks the lines that matter out of a tool's output.

use super::collector::{Transcript, breakage};
use crate::ecosystems::project::Paths;
use crate::model::{Breakage, Stage};
use crate::text::{clip, count, digest};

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

/// The errors in the output of Cargo and rustc, without their warnings and progress.
#[derive(Default)]
pub struct RustErrors {
    errors: Transcript,
    is_in_error: bool,
}

impl RustErrors {
    pub fn line(&mut self, line: &str) {
        if line.starts_with("error:") || line.starts_with("error[") {
            self.is_in_error = true;
        } else if line.starts_with("warning") || line.starts_with("   Compiling ") {
            self.is_in_error = false;
        }
        if self.is_in_error {
            self.errors.push(line);
        }
    }

    pub fn breakage(&self, paths: &Paths) -> Option<Breakage> {
        let text = self.errors.text();
        let headlines: Vec<&str> = text.lines().filter(|line| line.starts_with("error")).collect();
        headlines.first()?;
        let mut places = text.lines().filter_map(|line| line.trim_start().strip_prefix("--> "));
        let location = places.find_map(|place| paths.parse(place));
        // Cargo's own lines name whichever targets it happened to reach.
        let own = |line: &&str| !line.starts_with("error: could not compile");
        let message = match location {
            Some(_) => summary(&headlines.into_iter().filter(own).collect::<Vec<_>>()),
            None => telling_part(text),
        };
        Some(Breakage { location, ..breakage(Stage::Build, message, text) })
    }
}

/// What a Rust test said as it failed: its last panic, or the error that it returned.
pub fn panic_message(output: &str) -> String {
    let lines: Vec<&str> = output.lines().collect();
    let is_panic = |line: &&str| line.starts_with("thread '") && line.contains(" panicked at ");
    // The first panic is the cause, unless the test caught it and went on.
    let Some(start) = lines.iter().rposition(is_panic) else {
        let is_outcome = |line: &&str| line.starts_with("Error: ") || line.starts_with("error");
        let start = lines.iter().position(is_outcome);
        let rest = start.map(|start| lines[start..].iter().take_while(|line| !line.is_empty()));
        return rest.map_or_else(
            || telling_part(output),
            |rest| rest.copied().collect::<Vec<_>>().join("\n"),
        );
    };
    let is_trailer = |line: &str| {
        line.starts_with("note: run with `RUST_BACKTRACE") || line.starts_with("stack backtrace:")
    };
    // Before Rust 1.73 the message is on the first line.
    let inline = lines[start].split_once(" panicked at '").map(|(_, message)| message);
    let rest = lines[start + 1..].iter().copied().take_while(|line| !is_trailer(line));
    inline.into_iter().chain(rest).collect::<Vec<_>>().join("\n")
}
