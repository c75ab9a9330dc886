//! Ctrl-C: the run stops, teardown completes, and we exit with 130.
//!
//! SIGTERM and SIGHUP keep their default action, and the watchdog cleans up as after SIGKILL.

use crate::boundary::helper::role_command;
use crate::model::event;
use rustix::process::{Pid, WaitOptions, wait, waitpid};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::time::Duration;

const INTERRUPTED: u8 = 130;
/// The watchdogs' process ids, in the environment of the helper that replaces a run.
const AWAITED: &str = "OBSERVE_AWAITED";

static WATCHDOGS: Mutex<Vec<u32>> = Mutex::new(Vec::new());
static LAST_DEED: OnceLock<fn()> = OnceLock::new();

/// For what no destructor will undo, since an interrupted run is replaced.
pub fn on_interrupt(deed: fn()) {
    let _ = LAST_DEED.set(deed);
}

/// Has Ctrl-C wait for `watchdog`. The first call starts a thread.
pub fn enlist(watchdog: &Child) {
    static HANDLER: Once = Once::new();
    watchdogs().push(watchdog.id());
    // This fails where SIGINT is ignored, as in a script's background job, and it stays so.
    HANDLER.call_once(|| drop(ctrlc::try_set_handler(abandon_run)));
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
    event::end_progress();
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
