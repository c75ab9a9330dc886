//! One command, or a shell, in a guest.

use crate::boundary::Ended;
use crate::exit;
use crate::lab::{GuestSpec, Sandbox};
use crate::model::event;
use crate::output::Passthrough;
use crate::text::quote_all;
use anyhow::Result;
use std::io::{IsTerminal, stdin};
use std::ops::ControlFlow;
use std::time::Duration;

/// What a shell reports for a writer whose reader has gone.
pub const BROKEN_PIPE: u8 = 128 + libc::SIGPIPE as u8;

/// Returns the command's exit status.
pub fn run(sandbox: &Sandbox, spec: &GuestSpec, words: &[String]) -> Result<u8> {
    let (mut output, mut is_unread) = (Passthrough::default(), false);
    let mut pass = |stream, chunk: &[u8]| {
        is_unread |= output.pass(stream, chunk).is_err();
        if is_unread { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let finished = sandbox.run_script(spec, &line(words), Box::new(stdin()), &mut pass)?;
    output.finish();
    warn_of_denials(&finished.denied_hosts);
    match finished.ended {
        Ended::Exited(status) => Ok(status),
        Ended::TimedOut if is_unread => Ok(BROKEN_PIPE),
        Ended::TimedOut => Err(timed_out(sandbox.settings.timeout)),
    }
}

pub fn warn_of_denials(hosts: &[String]) {
    if !hosts.is_empty() {
        event::warn(&format!("denied hosts: {} (--allow-host admits one)", hosts.join(", ")));
    }
}

pub fn timed_out(limit: Duration) -> anyhow::Error {
    let cause = format!("the command timed out after {} s", limit.as_secs());
    exit::stop(exit::TIMED_OUT, cause, "raise --timeout")
}

/// For `sh`.
pub fn line(words: &[String]) -> String {
    match words {
        [] if stdin().is_terminal() => "PS1='sandbox$ ' exec sh -i +m".into(),
        [] => "exec sh".into(),
        [line] if line.contains(char::is_whitespace) => line.clone(),
        words => format!("exec {}", quote_all(words)),
    }
}
