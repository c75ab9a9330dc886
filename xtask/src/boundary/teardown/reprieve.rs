//! Puts off the signals that end a run, while a guest holds work of the user's.

use std::sync::atomic::{AtomicU8, Ordering};

static CAUGHT: AtomicU8 = AtomicU8::new(0);

/// Has the actions to put back.
pub struct Reprieve([(libc::c_int, libc::sigaction); 3]);

extern "C" fn note(signal: libc::c_int) {
    CAUGHT.store(signal as u8, Ordering::Relaxed);
}

impl Reprieve {
    pub fn begin() -> Self {
        Self([libc::SIGHUP, libc::SIGINT, libc::SIGTERM].map(|signal| {
            // SAFETY: all zeroes are a valid `sigaction`, and the handler only stores to an atomic.
            unsafe {
                let (mut old, mut new): (libc::sigaction, libc::sigaction) = std::mem::zeroed();
                (new.sa_sigaction, new.sa_flags) = (note as *const () as usize, libc::SA_RESTART);
                libc::sigaction(signal, std::ptr::null(), &mut old);
                if old.sa_sigaction != libc::SIG_IGN {
                    libc::sigaction(signal, &new, std::ptr::null_mut());
                }
                (signal, old)
            }
        }))
    }

    /// The status to exit with, if a signal has come.
    pub fn status() -> Option<u8> {
        Some(CAUGHT.load(Ordering::Relaxed)).filter(|&signal| signal > 0).map(|it| 128 + it)
    }
}

impl Drop for Reprieve {
    fn drop(&mut self) {
        for (signal, old) in &self.0 {
            // SAFETY: this is the action that the signal had before.
            unsafe { libc::sigaction(*signal, old, std::ptr::null_mut()) };
        }
    }
}
