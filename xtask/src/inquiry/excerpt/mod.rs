//! The few lines of a failure that a person needs first.

use super::docket::Docket;
use super::subject::Subject;

const MAX_LINES: usize = 12;

pub fn of(_docket: &Docket, subject: &Subject) -> String {
    let lines = subject.failure.message.lines().filter(|line| !line.trim().is_empty());
    lines.take(MAX_LINES).collect::<Vec<_>>().join("\n")
}
