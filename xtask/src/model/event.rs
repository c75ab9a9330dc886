//! Progress, as events. The folders that do the work emit them, and `output` listens.

use std::sync::OnceLock;

#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A step begins.
    Status(&'a str),
    Warning(&'a str),
    /// What a guest is doing just now. The next one replaces it, and no log keeps it.
    Tick(&'a str),
    /// How far long work has come. A log keeps one now and then.
    Progress(&'a str),
    /// A line of a guest's output, for `--verbose`.
    GuestLine(&'a str),
}

pub trait Listener: Sync {
    fn hear(&self, event: Event);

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

pub fn tick(text: &str) {
    emit(Event::Tick(text));
}

pub fn progress(text: &str) {
    emit(Event::Progress(text));
}

pub fn ask(question: &str) -> Option<String> {
    LISTENER.get()?.ask(question)
}
