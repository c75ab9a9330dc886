//! Exit statuses, and the errors that choose one.

use std::fmt;

pub const OK: u8 = 0;
pub const GATE_FAILED: u8 = 1;
/// The Bash dispatcher's status for a comment that did not arrive.
pub const UNPOSTED: u8 = 1;
pub const USAGE: u8 = 2;
pub const TIMED_OUT: u8 = 124;
pub const NOT_OBSERVED: u8 = 125;
pub const INTERRUPTED: u8 = 130;

/// An error with its own exit status and a next step. Any other error exits `NOT_OBSERVED`.
#[derive(Debug)]
pub struct Stop {
    pub status: u8,
    pub cause: String,
    pub hint: String,
}

impl fmt::Display for Stop {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.cause)
    }
}

impl std::error::Error for Stop {}

pub fn stop(status: u8, cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Stop { status, cause: cause.into(), hint: hint.into() }.into()
}

/// A wrong flag, variable or config file.
pub fn usage(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    stop(USAGE, cause, hint)
}

/// Something outside the change that keeps us from observing it.
pub fn cannot_observe(cause: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    stop(NOT_OBSERVED, cause, hint)
}

pub fn status_of(error: &anyhow::Error) -> u8 {
    error.downcast_ref::<Stop>().map_or(NOT_OBSERVED, |stop| stop.status)
}

/// The next step, or nothing.
pub fn hint_of(error: &anyhow::Error) -> &str {
    error.downcast_ref::<Stop>().map_or("", |stop| &stop.hint)
}
