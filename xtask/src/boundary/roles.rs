//! The helper processes, which are this same executable.

use super::helper::ROLE_FLAG;

/// If this process was started as one of our own helpers, plays that part and returns its status.
pub fn run_internal_role() -> Option<u8> {
    let args: Vec<_> = std::env::args_os().skip(1).take(4).collect();
    match args.iter().map(|arg| arg.to_str()).collect::<Option<Vec<_>>>()?[..] {
        ["observe", ROLE_FLAG, "watchdog"] => Some(super::teardown::watch()),
        #[cfg(target_os = "linux")]
        ["observe", ROLE_FLAG, "launcher", plan] => Some(super::namespace::launch(plan)),
        _ => None,
    }
}
