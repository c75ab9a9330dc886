//! Settings that only one of the user's programs can tell.

use std::ffi::OsStr;

/// What a short command prints in `dir`, without its last newline, if it succeeds.
pub fn answer_of(program: &str, args: &[impl AsRef<OsStr>], dir: &str) -> Option<String> {
    let shell = xshell::Shell::new().ok()?;
    shell.change_dir(dir);
    shell.cmd(program).args(args).stdin("").ignore_stderr().read().ok()
}
