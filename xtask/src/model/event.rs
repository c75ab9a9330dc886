//! Progress, as events. The folders that do the work emit them, and `output` listens.

use super::{Status, Stream};
use std::sync::OnceLock;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A step begins. Unless progress has ended, it stands for the phase until the next one.
    Status(&'a str),
    /// The same, for a log only. A terminal shows the phases instead.
    Aside(&'a str),
    Warning(&'a str),
    /// A phase begins, with what it works on. From now on the run is never silent for long.
    Phase(Phase, &'a str),
    /// Why the inquiry runs the trial that follows. Empty once that is over.
    Purpose(&'a str),
    /// How far the tests of this phase have come, and for how long one has been running.
    Tests {
        counts: Option<Counts>,
        total: Option<usize>,
        running: Option<(&'a str, Duration)>,
    },
    Failed {
        suite: &'a str,
        test: &'a str,
    },
    /// Further failures go unnamed until the report.
    MoreFailed {
        suite: &'a str,
    },
    Slow {
        suite: &'a str,
        test: &'a str,
        seconds: u64,
    },
    EndOfProgress,
    /// A guest's latest line of output. The next one replaces it.
    Tick(&'a str),
    /// How far long work has come. Like a phase, it ends silence.
    Progress(&'a str),
    /// A line of a guest's output, for `--verbose`.
    GuestLine(&'a str),
    /// A line of a guest's or an AI CLI's output, for the same stream of ours.
    Relay(Stream, &'a str),
    /// The same as bytes, masked already, for a stream that is not [obeyed](is_obeyed).
    Verbatim(Stream, &'a [u8]),
    /// A small step within the current one.
    Detail(&'a str),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Phase {
    #[default]
    Other,
    Image,
    /// Staging the tree, and booting.
    Sandbox,
    /// Going back to a snapshot.
    Restore,
    SetUp,
    Build,
    Services,
    Tests,
}

/// Of the tests that have ended.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl Counts {
    pub fn add(&mut self, status: Status) {
        let count = match status {
            Status::Passed | Status::Flaky => &mut self.passed,
            Status::Failed => &mut self.failed,
            Status::Skipped => &mut self.skipped,
        };
        *count = count.saturating_add(1);
    }

    pub fn ended(self) -> usize {
        self.passed.saturating_add(self.failed).saturating_add(self.skipped)
    }
}

pub trait Listener: Sync {
    fn hear(&self, event: Event);

    /// Whether a person is watching: a terminal, outside CI.
    fn is_watched(&self) -> bool;

    fn is_obeyed(&self, stream: Stream) -> bool;

    fn can_ask(&self) -> bool;

    /// `None` when nobody can answer.
    fn ask(&self, question: &str) -> Option<String>;
}

static LISTENER: OnceLock<&dyn Listener> = OnceLock::new();

/// Events before this call, as in a unit test, go unheard.
pub fn listen(listener: &'static dyn Listener) {
    let _ = LISTENER.set(listener);
}

pub fn emit(event: Event) {
    if let Some(listener) = LISTENER.get() {
        listener.hear(event);
    }
}

pub fn status(text: &str) {
    emit(Event::Status(text));
}

pub fn warn(text: &str) {
    emit(Event::Warning(text));
}

pub fn aside(text: &str) {
    emit(Event::Aside(text));
}

pub fn phase(phase: Phase, subject: &str) {
    emit(Event::Phase(phase, subject));
}

/// Erases the live area and stops the heartbeat until the next phase, so that the streams or the
/// terminal can be somebody else's. Any thread may call it, and any output but events implies it.
pub fn end_progress() {
    emit(Event::EndOfProgress);
}

pub fn tick(text: &str) {
    emit(Event::Tick(text));
}

pub fn progress(text: &str) {
    emit(Event::Progress(text));
}

pub fn is_watched() -> bool {
    LISTENER.get().is_some_and(|listener| listener.is_watched())
}

/// Whether a terminal or a CI runner would act on what it reads from `stream`.
pub fn is_obeyed(stream: Stream) -> bool {
    LISTENER.get().is_none_or(|listener| listener.is_obeyed(stream))
}

pub fn can_ask() -> bool {
    LISTENER.get().is_some_and(|listener| listener.can_ask())
}

/// `None` when nobody can answer.
pub fn ask(question: &str) -> Option<String> {
    LISTENER.get()?.ask(question)
}

/// Whether somebody answers yes.
pub fn confirm(question: &str) -> bool {
    matches!(ask(question).unwrap_or_default().to_lowercase().as_str(), "y" | "yes")
}
