//! Ctrl-C: the run stops, teardown completes, and we exit with 130. A run that has something to
//! report may ask for the first one to stop only its guest.
//!
//! SIGTERM and SIGHUP keep their default action, and the watchdog cleans up as after SIGKILL, unless
//! there is [a reprieve](super::reprieve).

use crate::boundary::helper::role_command;
use crate::exit::INTERRUPTED;
use crate::model::event;
use rustix::process::{Pid, WaitOptions, wait, waitpid};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::time::{Duration, Instant};

/// A program that passes the terminal's signal on makes two of one.
const ECHO: Duration = Duration::from_millis(200);
/// The watchdogs' process ids, in the environment of the helper that replaces a run.
const AWAITED: &str = "OBSERVE_AWAITED";

static WATCHDOGS: Mutex<Vec<u32>> = Mutex::new(Vec::new());
static LAST_DEED: OnceLock<fn()> = OnceLock::new();
static STANCE: Mutex<Stance> = Mutex::new(Stance::Abrupt);

#[derive(Clone, Copy, PartialEq)]
enum Stance {
    Abrupt,
    Gentle,
    InterruptedAt(Instant),
}

/// Sets whether the next Ctrl-C only makes [`is_interrupted`] true, and so every wait for a guest fail.
pub fn soften_interrupt(is_gentle: bool) {
    let mut stance = stance();
    if !matches!(*stance, Stance::InterruptedAt(_)) {
        *stance = if is_gentle { Stance::Gentle } else { Stance::Abrupt };
    }
}

pub fn is_interrupted() -> bool {
    matches!(*stance(), Stance::InterruptedAt(_))
}

fn stance() -> MutexGuard<'static, Stance> {
    STANCE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn interrupt() {
    let mut stance = stance();
    match *stance {
        Stance::Gentle => *stance = Stance::InterruptedAt(Instant::now()),
        Stance::InterruptedAt(first) if first.elapsed() < ECHO => {}
        _ => abandon_run(),
    }
}

/// For what no destructor will undo, since an interrupted run is replaced.
pub fn on_interrupt(deed: fn()) {
    let _ = LAST_DEED.set(deed);
}

/// Has Ctrl-C wait for `watchdog`. The first call starts a thread.
pub fn enlist(watchdog: &Child) {
    static HANDLER: Once = Once::new();
    watchdogs().push(watchdog.id());
    // This fails where SIGINT is ignored, as in a script's background job, and it stays so.
    HANDLER.call_once(|| drop(ctrlc::try_set_handler(interrupt)));
}

pub fn discharge(watchdog: &Child) {
    watchdogs().retain(|&id| id != watchdog.id());
}

fn watchdogs() -> MutexGuard<'static, Vec<u32>> {
    WATCHDOGS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Replaces this process with a helper that only waits. That ends every thread before it closes
/// the watchdogs' sockets, so the run cannot take the death of its guest for a result.
fn abandon_run() {
    // SAFETY: ignoring a signal installs no code. A second Ctrl-C must not cut the wait short.
    unsafe { libc::signal(libc::SIGINT, libc::SIG_IGN) };
    // A pipe, unlike a terminal, may be full, and the lock on it held.
    if event::is_watched() {
        event::end_progress();
    }
    LAST_DEED.get().inspect(|deed| deed());
    // Orphans come to us too, since a container's init may be slow to reap them.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
    let watchdogs = watchdogs();
    let ids: Vec<String> = watchdogs.iter().map(u32::to_string).collect();
    if let Ok((program, args)) = role_command("watchdog") {
        let _ = Command::new(program).args(args).env_clear().env(AWAITED, ids.join(" ")).exec();
    }
    std::process::exit(INTERRUPTED.into());
}

/// If this helper has replaced a run, waits for its watchdogs and returns the status to exit with.
pub fn await_teardown() -> Option<u8> {
    let ids = std::env::var(AWAITED).ok()?;
    let is_running = |id| matches!(waitpid(Some(id), WaitOptions::NOHANG), Ok(None));
    for watchdog in ids.split(' ').filter_map(|id| Pid::from_raw(id.parse().ok()?)) {
        while is_running(watchdog) {
            // A watchdog takes an unreaped guest for alive, and would wait for it.
            while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
            std::thread::sleep(Duration::from_millis(2));
        }
    }
    Some(INTERRUPTED)
}
