//! The only way to our stdout and stderr. Text is masked and made inert here, and a closed
//! stream is never a panic.

use crate::config::is_ci;
use crate::model::{Stream, event};
use crate::text::{Masker, inert, masked};
use anstream::{AutoStream, ColorChoice};
use anstyle::{AnsiColor, Style};
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

pub const OUT: Sink = Sink(Stream::Out);
pub const ERR: Sink = Sink(Stream::Err);

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();

/// Why the first write to stdout that failed did so.
pub static LOSS: OnceLock<String> = OnceLock::new();

#[derive(Clone, Copy)]
pub struct Sink(pub Stream);

impl Sink {
    /// Stdout, unless the JSON report has that to itself.
    pub fn beside_report(is_json: bool) -> Self {
        if is_json { ERR } else { OUT }
    }

    pub fn is_terminal(self) -> bool {
        match self.0 {
            Stream::Out => io::stdout().is_terminal(),
            Stream::Err => io::stderr().is_terminal(),
        }
    }

    /// Whether a person is watching: a terminal, outside CI.
    pub fn is_live(self) -> bool {
        self.is_terminal() && !is_ci() && std::env::var("TERM").as_deref() != Ok("dumb")
    }

    fn has_colour(self) -> bool {
        let choice = match self.0 {
            Stream::Out => AutoStream::choice(&io::stdout()),
            Stream::Err => AutoStream::choice(&io::stderr()),
        };
        self.is_live() && choice != ColorChoice::Never
    }

    /// Writes bytes as they are, and so ends progress. The caller answers for what is in them.
    pub fn write_raw(self, bytes: &[u8]) -> io::Result<()> {
        event::end_progress();
        self.write_beside_progress(bytes)
    }

    /// Only for the console, which knows where its live area is.
    pub fn write_beside_progress(self, bytes: &[u8]) -> io::Result<()> {
        match self.0 {
            Stream::Out => {
                let written = io::stdout().write_all(bytes).and_then(|()| io::stdout().flush());
                written.inspect_err(|error| {
                    if error.kind() != io::ErrorKind::BrokenPipe {
                        LOSS.get_or_init(|| error.to_string());
                    }
                })
            }
            Stream::Err => io::stderr().write_all(bytes),
        }
    }

    pub fn line(self, text: &str) {
        self.styled(&[(PLAIN, text)]);
    }

    pub fn styled(self, parts: &[(Style, &str)]) {
        let _ = self.write_raw(self.painted(parts).as_bytes());
    }

    /// The line that [`Self::styled`] writes.
    pub fn painted(self, parts: &[(Style, &str)]) -> String {
        painted(parts, self.has_colour())
    }
}

/// A guest's two streams, passed on to ours without their secrets.
#[derive(Default)]
pub struct Passthrough([Masker; 2]);

impl Passthrough {
    pub fn pass(&mut self, stream: Stream, chunk: &[u8]) -> io::Result<()> {
        self.show(stream, chunk, false)
    }

    /// Shows what was held back as the possible start of a secret.
    pub fn finish(mut self) {
        for stream in [Stream::Out, Stream::Err] {
            let _ = self.show(stream, b"", true);
        }
    }

    /// A pipe or file gets the guest's bytes exactly. A terminal gets only text.
    fn show(&mut self, stream: Stream, chunk: &[u8], last: bool) -> io::Result<()> {
        let (sink, bytes) = (Sink(stream), self.0[stream as usize].mask(chunk, last));
        if sink.is_terminal() {
            return sink.write_raw(inert(&String::from_utf8_lossy(&bytes)).as_bytes());
        }
        sink.write_raw(&bytes)
    }
}

fn painted(parts: &[(Style, &str)], has_colour: bool) -> String {
    let mut line = String::new();
    for &(style, text) in parts {
        let style = if has_colour { style } else { PLAIN };
        line += &format!("{style}{}{style:#}", masked(&inert(text)));
    }
    without_workflow_commands(&line) + "\n"
}

/// CI runners obey `::name::` at the start of a log line, and `##[name]` anywhere in one.
pub fn without_workflow_commands(text: &str) -> String {
    let defuse = |line: &str| {
        if line.trim_start().starts_with("::") {
            line.replacen("::", ": :", 1)
        } else {
            line.into()
        }
    };
    let defused: String = text.split_inclusive('\n').map(defuse).collect();
    defused.replace("##[", "## [").replace("##vso[", "## vso[")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_can_command_a_ci_runner() {
        let shown = without_workflow_commands("a::b\n  ::error::x\nsee ##[group]y");
        assert_eq!(shown, "a::b\n  : :error::x\nsee ## [group]y");
    }

    #[test]
    fn the_only_colours_are_ours() {
        let parts = [(RED, "error: "), (PLAIN, "\x1b[32mfine")];
        assert_eq!(painted(&parts, true), "\x1b[31merror: \x1b[0mfine\n");
        assert_eq!(painted(&parts, false), "error: fine\n");
    }
}
