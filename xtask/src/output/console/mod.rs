//! Shows events as they come, and puts questions to the user.

mod live;
mod progress;

use super::terminal::{DIM, ERR, PLAIN, RED, Sink, YELLOW, without_workflow_commands};
use crate::config::is_ci;
use crate::model::Stream;
use crate::model::event::{Event, Listener, Phase};
use crate::text::{inert, safe_line};
use anstyle::Style;
use progress::Progress;
use std::fs::File;
use std::io::{BufRead, BufReader};

const MAX_NAME: usize = 200;
/// Of any text in the live area, before it is fitted to the terminal.
const MAX_TEXT: usize = 1000;

pub struct Console;

impl Listener for Console {
    fn hear(&self, event: Event) {
        match event {
            Event::Status(text) => {
                status(text);
                if !live::has_ended() {
                    begin(Phase::Other, text);
                }
            }
            Event::Aside(_) if ERR.is_live() => {}
            Event::Aside(text) => status(text),
            Event::Warning(text) => line(&[(YELLOW, "warning: "), (PLAIN, text)]),
            Event::GuestLine(text) => line(&[(PLAIN, "  "), (PLAIN, text)]),
            Event::Detail(text) => line(&[(PLAIN, "  "), (DIM, text)]),
            Event::Relay(stream, text) => Sink(stream).line(text),
            Event::Verbatim(stream, bytes) => drop(Sink(stream).write_raw(bytes)),
            Event::Phase(phase, subject) => begin(phase, subject),
            Event::Purpose(text) => live::lock().progress.purpose = safe(text),
            Event::Tick(text) => live::lock().progress.last_line = safe(text),
            Event::Progress(text) => {
                let mut live = live::lock();
                live.begin();
                live.progress.last_line = safe(text);
            }
            Event::Tests { counts, total, running } => {
                let progress = &mut live::lock().progress;
                (progress.counts, progress.total) = (counts, total);
                progress.running = running.map(|(name, time)| (safe(name), time));
            }
            Event::Failed { test, .. } if ERR.is_live() => lasting(RED, "FAIL", "", test),
            Event::Failed { suite, test } => {
                status(&format!("{suite}: failed: {}", safe_line(test, MAX_NAME)));
            }
            Event::Slow { test, seconds, .. } if ERR.is_live() => {
                lasting(YELLOW, "SLOW", &format!("[> {seconds}s] "), test);
            }
            Event::Slow { suite, test, seconds } => {
                status(&format!("{suite}: slow, over {seconds} s: {}", safe_line(test, MAX_NAME)));
            }
            Event::MoreFailed { suite } => {
                status(&format!("{suite}: more failures follow in the report"));
            }
            Event::EndOfProgress => live::end(),
        }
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

/// As it will be shown, so that its width is known.
fn safe(text: &str) -> String {
    without_workflow_commands(&safe_line(text, MAX_TEXT))
}

fn begin(phase: Phase, subject: &str) {
    let (subject, mut live) = (safe(subject), live::lock());
    let purpose = std::mem::take(&mut live.progress.purpose);
    live.progress = Progress { phase, subject, purpose, ..Progress::default() };
    live.begin();
}

fn status(text: &str) {
    line(&[(DIM, "observe: "), (PLAIN, text)]);
}

fn line(parts: &[(Style, &str)]) {
    let line = ERR.painted(parts);
    live::lock().write(&line);
}

fn lasting(style: Style, word: &str, aside: &str, test: &str) {
    let row = progress::lasting(style, word, aside, &safe(test), live::room().0);
    let line = live::painted(&row);
    live::lock().write(&line);
}

/// Where a person who sees our question types the answer. Never stdin, which a hook needs.
fn keyboard() -> Option<File> {
    if is_ci() || !ERR.is_terminal() {
        return None;
    }
    File::open("/dev/tty").ok()
}
