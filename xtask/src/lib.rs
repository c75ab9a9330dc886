//! Runs a change's tests in a disposable sandbox and says whose fault each failure is.
//!
//! The command line is the interface. This library has one entry point, for a repository that
//! builds the tool into its own `xtask` binary.

// Each module uses only those above it; docs/architecture.md is the map.
mod exit;

mod text;

mod config;

mod model;

mod change;

mod boundary;

mod ecosystems;

mod lab;

mod inquiry;

mod ai;

mod github;

mod output;

mod pipeline;

mod cli;

#[cfg(test)]
mod testing;

/// Runs the command in this process's arguments and returns its exit status.
///
/// The tool starts its own executable again for its watchdog and its sandbox launcher, with
/// `observe` as the first argument. So a binary with other commands must call this for every
/// `observe`, before it prints anything or starts a thread.
pub fn main() -> std::process::ExitCode {
    // SAFETY: the default action installs no code. Where our parent ignored this signal, the
    // kernel would reap our children before we learnt how they ended.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
    model::event::listen(&output::Console);
    boundary::run_internal_role().unwrap_or_else(cli::run).into()
}
