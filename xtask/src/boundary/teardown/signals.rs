//! SIGINT, SIGTERM and SIGHUP: tear down, then exit with 128+n.

use std::os::fd::RawFd;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

const VACANT: RawFd = -1;

/// The sockets of the live watchdogs. One beyond these still acts, once we have exited.
static SOCKETS: [AtomicI32; 4] = [const { AtomicI32::new(VACANT) }; 4];

pub fn catch_signals() {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP] {
        // SAFETY: `tear_down` is async-signal-safe: atomics and plain system calls.
        unsafe { libc::signal(signal, tear_down as *const () as libc::sighandler_t) };
    }
}

/// All of it happens in the handler, so the interrupted run goes no further: it cannot report
/// the death of its guest as a result.
extern "C" fn tear_down(signal: libc::c_int) {
    // SAFETY: no memory is involved. Children are reaped, now and as they end, because the
    // watchdog would take an unreaped one for alive and wait for it.
    unsafe {
        libc::signal(libc::SIGCHLD, libc::SIG_IGN);
        while libc::waitpid(-1, std::ptr::null_mut(), libc::WNOHANG) > 0 {}
    }
    for socket in SOCKETS.iter().rev().map(|slot| slot.load(SeqCst)).filter(|&fd| fd != VACANT) {
        let mut byte = 0u8;
        // SAFETY: an enlisted descriptor is open, and the buffer is one byte on this stack.
        unsafe {
            libc::shutdown(socket, libc::SHUT_WR);
            while libc::read(socket, (&raw mut byte).cast(), 1) > 0 {}
        }
    }
    // SAFETY: ends the process without running any more of its code.
    unsafe { libc::_exit(128 + signal) }
}

pub fn enlist(socket: RawFd) {
    let _ =
        SOCKETS.iter().any(|slot| slot.compare_exchange(VACANT, socket, SeqCst, SeqCst).is_ok());
}

pub fn discharge(socket: RawFd) {
    let _ =
        SOCKETS.iter().any(|slot| slot.compare_exchange(socket, VACANT, SeqCst, SeqCst).is_ok());
}
