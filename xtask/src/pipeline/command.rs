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

/// What a shell reports for a writer whose reader has gone.
const BROKEN_PIPE: u8 = 128 + libc::SIGPIPE as u8;

/// Returns the command's exit status.
pub fn run(sandbox: &Sandbox, spec: &GuestSpec, words: &[String]) -> Result<u8> {
    let (mut output, mut is_unread) = (Passthrough::default(), false);
    let mut pass = |stream, chunk: &[u8]| {
        is_unread |= output.pass(stream, chunk).is_err();
        if is_unread { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let finished = sandbox.run_script(spec, &script(words), Box::new(stdin()), &mut pass)?;
    output.finish();
    if !finished.denied_hosts.is_empty() {
        let hosts = finished.denied_hosts.join(", ");
        event::warn(&format!("denied hosts: {hosts} (--allow-host admits one)"));
    }
    match finished.ended {
        Ended::Exited(status) => Ok(status),
        Ended::TimedOut if is_unread => Ok(BROKEN_PIPE),
        Ended::TimedOut => {
            let seconds = sandbox.settings.timeout.as_secs();
            let cause = format!("the command timed out after {seconds} s");
            Err(exit::stop(exit::TIMED_OUT, cause, "raise --timeout"))
        }
    }
}

fn script(words: &[String]) -> String {
    match words {
        [] if stdin().is_terminal() => "PS1='sandbox$ ' exec sh -i +m".into(),
        [] => "exec sh".into(),
        [line] if line.contains(char::is_whitespace) => line.clone(),
        words => format!("exec {}", quote_all(words)),
    }
}
