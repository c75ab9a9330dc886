//! The boundary: staging, backends, the way out to the network, and teardown.
//!
//! The host writes a guest's directories before the guest starts. From then on it writes only
//! to the read-only inbox, reads only the guest's output streams, and finally removes it all.

pub mod artifacts;
mod backend;
#[cfg(target_os = "linux")]
mod egress;
pub mod entries;
pub mod guest;
pub mod layout;
mod markers;
#[cfg(target_os = "linux")]
mod namespace;
mod pipes;
pub mod smolvm;
pub mod stage;
mod teardown;

pub use backend::Backend;
pub use guest::{Ended, Guest, WarmCacheUnusable};
pub use pipes::forward;
pub use teardown::{RunDir, sweep};

const ROLE_FLAG: &str = "--internal-role";

/// If this process was started as one of our own helpers, plays that part and returns its status.
pub fn run_internal_role() -> Option<u8> {
    let args: Vec<_> = std::env::args_os().skip(1).take(4).collect();
    match args.iter().map(|arg| arg.to_str()).collect::<Option<Vec<_>>>()?[..] {
        ["observe", ROLE_FLAG, "watchdog"] => Some(teardown::watch()),
        #[cfg(target_os = "linux")]
        ["observe", ROLE_FLAG, "launcher", plan] => Some(namespace::launch(plan)),
        _ => None,
    }
}

/// The program and arguments that start this executable in a helper's role.
fn role_command(role: &str) -> std::io::Result<(std::path::PathBuf, [&str; 3])> {
    // A rebuild during a run replaces the file, but this link still leads to what is running.
    let link = std::path::Path::new("/proc/self/exe");
    let program = if link.exists() { link.into() } else { std::env::current_exe()? };
    Ok((program, ["observe", ROLE_FLAG, role]))
}
