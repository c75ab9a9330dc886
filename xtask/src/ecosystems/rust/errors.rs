//! What rustc says of a failed build, and a test of its panic.

use crate::ecosystems::Paths;
use crate::ecosystems::readers::collector::{Transcript, breakage};
use crate::ecosystems::readers::lines::{summary, telling_part};
use crate::model::{Breakage, Stage};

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
        let Some(start) = lines.iter().position(is_outcome) else { return telling_part(output) };
        let rest = lines[start..].iter().copied().take_while(|line| !line.is_empty());
        return rest.collect::<Vec<_>>().join("\n");
    };
    let is_trailer = |line: &str| {
        line.starts_with("note: run with `RUST_BACKTRACE") || line.starts_with("stack backtrace:")
    };
    // Before Rust 1.73 the message is on the first line.
    let inline = lines[start].split_once(" panicked at '").map(|(_, message)| message);
    let rest = lines[start + 1..].iter().copied().take_while(|line| !is_trailer(line));
    inline.into_iter().chain(rest).collect::<Vec<_>>().join("\n")
}
