//! Starts this executable again, as a helper process.

pub const ROLE_FLAG: &str = "--internal-role";

/// The program and arguments that start this executable in a helper's role.
pub fn role_command(role: &str) -> std::io::Result<(std::path::PathBuf, [&str; 3])> {
    // A rebuild during a run replaces the file, but this link still leads to what is running.
    let link = std::path::Path::new("/proc/self/exe");
    let program = if link.exists() { link.into() } else { std::env::current_exe()? };
    Ok((program, ["observe", ROLE_FLAG, role]))
}
