//! The only way to our stdout and stderr. Text is masked and made inert here, and a closed
//! stream is never a panic.

use crate::config::is_ci;
use crate::model::Stream;
use crate::model::event::{Event, Listener};
use crate::text::{inert, masked, one_line};
use std::io::{self, BufRead, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const ERASE_LINE: &str = "\r\x1b[2K";
const TICK_EVERY: Duration = Duration::from_millis(100);
const LOG_EVERY: Duration = Duration::from_secs(10);

static LAST_LINE: Mutex<Option<Instant>> = Mutex::new(None);
static LAST_TICK: Mutex<Option<Instant>> = Mutex::new(None);
static TICKER_SHOWN: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
pub enum Style {
    Plain = 0,
    Bold = 1,
    Dim = 2,
    Red = 31,
    Green = 32,
    Yellow = 33,
}

impl Stream {
    pub fn is_terminal(self) -> bool {
        match self {
            Self::Out => io::stdout().is_terminal(),
            Self::Err => io::stderr().is_terminal(),
        }
    }

    /// Whether a person is watching: a terminal, outside CI.
    pub fn is_live(self) -> bool {
        self.is_terminal() && !is_ci() && std::env::var("TERM").as_deref() != Ok("dumb")
    }

    fn has_colour(self) -> bool {
        self.is_live() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
    }

    /// Writes bytes as they are. The caller answers for what is in them.
    pub fn write_raw(self, bytes: &[u8]) -> io::Result<()> {
        if TICKER_SHOWN.swap(false, Ordering::Relaxed) {
            let _ = io::stderr().write_all(ERASE_LINE.as_bytes());
        }
        match self {
            Self::Out => io::stdout().write_all(bytes).and_then(|()| io::stdout().flush()),
            Self::Err => io::stderr().write_all(bytes),
        }
    }

    pub fn line(self, text: &str) {
        self.styled(&[(Style::Plain, text)]);
    }

    pub fn styled(self, parts: &[(Style, &str)]) {
        let colour = self.has_colour();
        let paint = |&(style, text): &(Style, &str)| match (style, masked(&inert(text))) {
            (Style::Plain, text) => text,
            (_, text) if !colour => text,
            (style, text) => format!("\x1b[{}m{text}\x1b[0m", style as u8),
        };
        let line = without_workflow_commands(&parts.iter().map(paint).collect::<String>());
        let _ = self.write_raw(format!("{line}\n").as_bytes());
    }
}

/// CI runners obey `::name::` at the start of a log line, and `##[name]` anywhere in one.
pub fn without_workflow_commands(text: &str) -> String {
    let defuse = |line: &str| match line.trim_start().starts_with("::") {
        true => line.replacen("::", ": :", 1),
        false => line.to_owned(),
    };
    let defused: String = text.split_inclusive('\n').map(defuse).collect();
    defused.replace("##[", "## [").replace("##vso[", "## vso[")
}

/// Shows events on stderr.
pub struct Console;

impl Listener for Console {
    fn hear(&self, event: Event) {
        let mut last_line = LAST_LINE.lock().unwrap_or_else(PoisonError::into_inner);
        let is_log_silent = last_line.get_or_insert_with(Instant::now).elapsed() >= LOG_EVERY;
        let line = |style, label, text: &str| {
            Stream::Err.styled(&[(style, label), (Style::Plain, text)]);
        };
        match event {
            Event::Status(text) => line(Style::Dim, "observe: ", text),
            Event::Warning(text) => line(Style::Yellow, "warning: ", text),
            Event::GuestLine(text) => line(Style::Plain, "  ", text),
            Event::Relay(stream, text) => stream.line(text),
            Event::Detail(text) => Stream::Err.styled(&[(Style::Plain, "  "), (Style::Dim, text)]),
            Event::Tick(text) | Event::Progress(text) if Stream::Err.is_live() => {
                return tick(text);
            }
            Event::Progress(text) if is_log_silent => {
                line(Style::Dim, "observe: ", &one_line(text, 200));
            }
            Event::Tick(_) | Event::Progress(_) => return,
        }
        *last_line = Some(Instant::now());
    }

    fn is_watched(&self) -> bool {
        Stream::Err.is_live()
    }

    fn can_ask(&self) -> bool {
        keyboard().is_some()
    }

    fn ask(&self, question: &str) -> Option<String> {
        ask(question)
    }
}

/// Shows text on a line that the next output replaces.
fn tick(text: &str) {
    let mut last_tick = LAST_TICK.lock().unwrap_or_else(PoisonError::into_inner);
    if last_tick.is_none_or(|shown| shown.elapsed() >= TICK_EVERY) {
        let line = format!("  {}", one_line(&masked(&inert(text)), 76));
        let _ = Stream::Err.write_raw(line.as_bytes());
        TICKER_SHOWN.store(true, Ordering::Relaxed);
        *last_tick = Some(Instant::now());
    }
}

/// Where a person who sees our question types the answer.
fn keyboard() -> Option<std::fs::File> {
    if is_ci() || !Stream::Err.is_terminal() {
        return None;
    }
    std::fs::File::open("/dev/tty").ok()
}

/// Asks on stderr and reads one line from /dev/tty, never stdin. `None` when nobody can answer.
fn ask(question: &str) -> Option<String> {
    let tty = keyboard()?;
    Stream::Err.write_raw(format!("{} ", inert(question)).as_bytes()).ok()?;
    let mut answer = String::new();
    let read = io::BufReader::new(tty).read_line(&mut answer).ok()?;
    (read > 0).then(|| answer.trim().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_can_command_a_ci_runner() {
        let shown = without_workflow_commands("a::b\n  ::error::x\nsee ##[group]y");
        assert_eq!(shown, "a::b\n  : :error::x\nsee ## [group]y");
    }
}
