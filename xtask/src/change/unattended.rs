//! Runs a git command that uses the network, so that it waits neither for a person nor for ever.

use crate::model::event;
use rustix::process::{Pid, Signal, kill_process_group, setsid};
use std::io::{self, BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

const NO_PROMPTS: [(&str, &str); 3] =
    [("GIT_TERMINAL_PROMPT", "0"), ("GCM_INTERACTIVE", "never"), ("SSH_ASKPASS_REQUIRE", "never")];
const MAX_LINES: usize = 20;

/// The command must report its progress: it is stopped after `patience` without any. The error is
/// what it said.
pub fn run(command: &duct::Expression, patience: Duration) -> Result<(), String> {
    let (child, stderr) = start(command).map_err(|error| error.to_string())?;
    let (sender, updates) = channel();
    std::thread::spawn(move || {
        BufReader::new(stderr).split(b'\r').map_while(Result::ok).try_for_each(|it| sender.send(it))
    });
    let mut said = Vec::new();
    loop {
        match updates.recv_timeout(patience) {
            Ok(update) => {
                for line in String::from_utf8_lossy(&update).lines() {
                    if line.contains("% (") || line.contains(" objects: ") {
                        event::progress(line);
                    } else if said.len() < MAX_LINES {
                        said.push(line.to_owned());
                    }
                }
            }
            Err(RecvTimeoutError::Disconnected) => break,
            // It has ended, and left a helper that holds its stream.
            Err(RecvTimeoutError::Timeout) if matches!(child.try_wait(), Ok(Some(_))) => break,
            Err(RecvTimeoutError::Timeout) => {
                for leader in child.pids().into_iter().filter_map(|id| Pid::from_raw(id as i32)) {
                    let _ = kill_process_group(leader, Signal::KILL);
                }
                said = vec![format!("no answer for {} s", patience.as_secs())];
                break;
            }
        }
    }
    if child.wait().is_ok_and(|end| end.status.success()) { Ok(()) } else { Err(said.join("\n")) }
}

fn start(command: &duct::Expression) -> io::Result<(duct::Handle, io::PipeReader)> {
    let (stderr, writer) = io::pipe()?;
    let command = NO_PROMPTS.iter().fold(command.clone(), |it, (name, value)| it.env(name, value));
    let command = command.stdout_null().stderr_file(writer).unchecked().before_spawn(|command| {
        // SAFETY: `detach` only makes system calls.
        unsafe { command.pre_exec(detach) };
        Ok(())
    });
    Ok((command.start()?, stderr))
}

/// ssh asks its questions on the terminal, whatever its streams are. A new session has none.
fn detach() -> io::Result<()> {
    setsid()?;
    // Ctrl-C no longer reaches it. Elsewhere it ends when it next reports progress.
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(Signal::TERM))?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_silent_command_is_stopped_and_progress_is_no_part_of_an_error() {
        let sh = |script, patience| run(&duct::cmd!("sh", "-c", script), patience).unwrap_err();
        assert_eq!(sh("sleep 600", Duration::ZERO), "no answer for 0 s");
        let script = r"printf 'Receiving:  5%% (1/20)\rfatal: gone\n' >&2; exit 1";
        assert_eq!(sh(script, Duration::from_secs(600)), "fatal: gone");
    }
}
