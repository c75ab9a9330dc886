//! A user at a keyboard.

use super::{World, XTASK};
use std::io::Read;
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;

/// Runs the tool with a terminal as its three streams, and returns what the terminal shows.
pub fn on_terminal(world: &World, args: &[&str], typed: &str) -> (i32, String) {
    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: `openpty` writes two new descriptors, which are then owned here.
    let (mut ours, theirs) = unsafe {
        assert_eq!(
            libc::openpty(
                &mut ours,
                &mut theirs,
                std::ptr::null_mut(),
                std::ptr::null_mut(),
                std::ptr::null_mut()
            ),
            0
        );
        (std::fs::File::from_raw_fd(ours), OwnedFd::from_raw_fd(theirs))
    };
    let mut command = world.command(XTASK);
    command
        .args(args)
        .stdin(theirs.try_clone().unwrap())
        .stdout(theirs.try_clone().unwrap())
        .stderr(theirs.try_clone().unwrap());
    // SAFETY: two system calls, which make the terminal the child's own.
    unsafe {
        command.pre_exec(|| Ok(_ = (libc::setsid(), libc::ioctl(0, libc::TIOCSCTTY as _, 0))))
    };
    std::io::Write::write_all(&mut ours, typed.as_bytes()).unwrap();
    let status = command.status().unwrap().code().unwrap();
    std::io::Write::write_all(&mut std::fs::File::from(theirs), b"\0").unwrap();
    let shown: Vec<u8> = std::io::BufReader::new(ours)
        .bytes()
        .map_while(Result::ok)
        .take_while(|&byte| byte != 0)
        .collect();
    (status, String::from_utf8_lossy(&shown).into())
}
