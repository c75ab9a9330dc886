//! Shows events as they come, and puts questions to the user.

use super::terminal::{DIM, ERR, PLAIN, Sink, YELLOW, show_briefly};
use crate::config::is_ci;
use crate::model::Stream;
use crate::model::event::{Event, Listener};
use crate::text::{inert, one_line};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const TICK_EVERY: Duration = Duration::from_millis(100);
const LOG_EVERY: Duration = Duration::from_secs(10);

static LAST_LINE: Mutex<Option<Instant>> = Mutex::new(None);
static LAST_TICK: Mutex<Option<Instant>> = Mutex::new(None);

pub struct Console;

impl Listener for Console {
    fn hear(&self, event: Event) {
        let mut last_line = LAST_LINE.lock().unwrap_or_else(PoisonError::into_inner);
        let is_log_silent = last_line.get_or_insert_with(Instant::now).elapsed() >= LOG_EVERY;
        let line = |style, label, text: &str| ERR.styled(&[(style, label), (PLAIN, text)]);
        match event {
            Event::Status(text) => line(DIM, "observe: ", text),
            Event::Warning(text) => line(YELLOW, "warning: ", text),
            Event::GuestLine(text) => line(PLAIN, "  ", text),
            Event::Relay(stream, text) => Sink(stream).line(text),
            Event::Verbatim(stream, bytes) => drop(Sink(stream).write_raw(bytes)),
            Event::Detail(text) => ERR.styled(&[(PLAIN, "  "), (DIM, text)]),
            Event::Tick(text) | Event::Progress(text) if ERR.is_live() => return tick(text),
            Event::Progress(text) if is_log_silent => line(DIM, "observe: ", &one_line(text, 200)),
            Event::Tick(_) | Event::Progress(_) => return,
        }
        *last_line = Some(Instant::now());
    }

    fn is_watched(&self) -> bool {
        ERR.is_live()
    }

    fn is_obeyed(&self, stream: Stream) -> bool {
        Sink(stream).is_terminal() || is_ci()
    }

    fn can_ask(&self) -> bool {
        keyboard().is_some()
    }

    fn ask(&self, question: &str) -> Option<String> {
        let mut keyboard = BufReader::new(keyboard()?);
        ERR.write_raw(format!("{} ", inert(question)).as_bytes()).ok()?;
        let mut answer = String::new();
        match keyboard.read_line(&mut answer).ok()? {
            0 => None,
            _ => Some(answer.trim().to_owned()),
        }
    }
}

fn tick(text: &str) {
    let mut last_tick = LAST_TICK.lock().unwrap_or_else(PoisonError::into_inner);
    if last_tick.is_none_or(|shown| shown.elapsed() >= TICK_EVERY) {
        show_briefly(text);
        *last_tick = Some(Instant::now());
    }
}

/// Where a person who sees our question types the answer. Never stdin, which a hook needs.
fn keyboard() -> Option<File> {
    if is_ci() || !ERR.is_terminal() {
        return None;
    }
    File::open("/dev/tty").ok()
}
