//! The findings of `doctor`.

use super::terminal::{BOLD, DIM, GREEN, OUT, PLAIN, RED, YELLOW};
use crate::exit;
use crate::text::one_line;
use anstyle::Style;
use anyhow::{Error, Result};
use std::borrow::Borrow;

/// Prints each finding as it comes, since a boot can take a while.
#[derive(Default)]
pub struct Checklist {
    /// The exit status of the first finding that would stop a run.
    blocked: Option<u8>,
}

impl Checklist {
    pub fn ok(&self, topic: &str, text: &str) {
        row(GREEN, "ok", topic, text);
    }

    pub fn note(&self, topic: &str, text: &str) {
        row(DIM, "note", topic, text);
    }

    /// A failure here leaves the main job working.
    pub fn advise<E: Borrow<Error>>(&self, topic: &str, finding: Result<String, E>) {
        match finding {
            Ok(text) => self.ok(topic, &text),
            Err(error) => failure(YELLOW, "warn", topic, error.borrow()),
        }
    }

    /// A failure here stops every sandboxed run.
    pub fn require<E: Borrow<Error>>(&mut self, topic: &str, finding: Result<String, E>) {
        match finding {
            Ok(text) => self.ok(topic, &text),
            Err(error) => {
                self.blocked.get_or_insert(exit::status_of(error.borrow()));
                failure(RED, "FAIL", topic, error.borrow());
            }
        }
    }

    pub fn conclude(self) -> u8 {
        OUT.line(match self.blocked {
            None => "\nSandboxed runs work here.",
            Some(_) => "\nSandboxed runs will not work until each FAIL is fixed.",
        });
        self.blocked.unwrap_or(exit::OK)
    }
}

fn failure(style: Style, mark: &str, topic: &str, error: &Error) {
    row(style, mark, topic, &format!("{error:#}"));
    // The hints of a failed run send people here.
    let steps = exit::hint_of(error).split_terminator("; ");
    let fix: Vec<_> = steps.filter(|step| !step.contains("xtask doctor")).collect();
    if !fix.is_empty() {
        row(PLAIN, "", "", &format!("fix: {}", fix.join("; ")));
    }
}

fn row(style: Style, mark: &str, topic: &str, text: &str) {
    let (mark, topic) = (format!("{mark:<5}"), format!("{topic:<12}"));
    OUT.styled(&[(style, &mark), (BOLD, &topic), (PLAIN, &one_line(text, 1200))]);
}
