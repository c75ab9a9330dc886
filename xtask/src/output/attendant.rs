//! The user's end of a session in a guest: their terminal, or our plain streams.

use super::terminal::{OUT, Passthrough};
use crate::boundary::on_interrupt;
use crate::boundary::session::Attendant;
use crate::model::Stream;
use crate::text::{Masker, Sieve};
use anyhow::{Context, Result};
use rustix::termios::{self, OptionalActions, QueueSelector, Termios, Winsize};
use std::io::{self, IsTerminal, Read, stdin, stdout};
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// Ctrl-], three times. We see it before the guest does, so no guest can hold the user.
const WAY_OUT: (u8, usize) = (0x1d, 3);
/// For the terminal's answers to the guest's last questions, which must not reach the user's shell.
const ANSWER_TIME: Duration = Duration::from_millis(100);

/// While the terminal is lent: how it was, and what the guest has done to it.
static LOAN: Mutex<Option<(Termios, Sieve)>> = Mutex::new(None);
static WANTS_OUT: AtomicBool = AtomicBool::new(false);

pub fn has_terminal() -> bool {
    stdin().is_terminal() && OUT.is_terminal()
}

/// Every key goes to the guest, and what the guest draws comes back through a sieve.
pub struct AtTerminal(Masker);

impl AtTerminal {
    pub fn lend() -> Result<Self> {
        let modes = termios::tcgetattr(stdin()).context("cannot read the terminal's settings")?;
        let mut raw = modes.clone();
        raw.make_raw();
        *loan() = Some((modes, Sieve::default()));
        on_interrupt(take_back);
        termios::tcsetattr(stdin(), OptionalActions::Now, &raw)
            .context("cannot set the terminal")?;
        Ok(Self(Masker::default()))
    }

    pub fn was_left(&self) -> bool {
        WANTS_OUT.load(Ordering::Relaxed)
    }

    fn draw(&mut self, chunk: &[u8], is_pause: bool) -> ControlFlow<()> {
        let bytes = self.0.mask(chunk, is_pause);
        let text = loan().as_mut().map(|(_, sieve)| sieve.pass(&bytes)).unwrap_or_default();
        let is_gone = !text.is_empty() && OUT.write_raw(text.as_bytes()).is_err();
        if is_gone || self.was_left() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

impl Attendant for AtTerminal {
    fn input(&mut self) -> Box<dyn Read + Send> {
        Box::new(Keyboard { presses: 0 })
    }

    fn show(&mut self, _: Stream, chunk: &[u8]) -> ControlFlow<()> {
        self.draw(chunk, false)
    }

    /// An echoed letter may be the start of a secret, and cannot wait for the next.
    fn idle(&mut self) -> ControlFlow<()> {
        self.draw(b"", true)
    }

    fn size(&self) -> Option<Winsize> {
        let usual = Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
        Some(termios::tcgetwinsize(stdout()).ok().filter(|size| size.ws_col > 0).unwrap_or(usual))
    }
}

impl Drop for AtTerminal {
    fn drop(&mut self) {
        let _ = self.idle();
        take_back();
    }
}

fn loan() -> MutexGuard<'static, Option<(Termios, Sieve)>> {
    LOAN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn take_back() {
    let Some((modes, sieve)) = loan().take() else { return };
    let _ = OUT.write_raw(sieve.undo().as_bytes());
    std::thread::sleep(ANSWER_TIME);
    let _ = termios::tcflush(stdin(), QueueSelector::IFlush);
    let _ = termios::tcsetattr(stdin(), OptionalActions::Now, &modes);
}

struct Keyboard {
    presses: usize,
}

impl Read for Keyboard {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = stdin().read(buffer).unwrap_or(0);
        for &key in &buffer[..count] {
            self.presses = if key == WAY_OUT.0 { self.presses + 1 } else { 0 };
            WANTS_OUT.fetch_or(self.presses == WAY_OUT.1, Ordering::Relaxed);
        }
        // A terminal that has gone will never type `exit`.
        WANTS_OUT.fetch_or(count == 0, Ordering::Relaxed);
        Ok(count)
    }
}

/// As for `exec`: the guest reads our stdin, and its two streams become ours.
#[derive(Default)]
pub struct OnStreams {
    /// It comes before our stdin.
    pub opening: &'static str,
    pub output: Passthrough,
    pub is_unread: bool,
}

impl Attendant for OnStreams {
    fn input(&mut self) -> Box<dyn Read + Send> {
        Box::new(self.opening.as_bytes().chain(stdin()))
    }

    fn show(&mut self, stream: Stream, chunk: &[u8]) -> ControlFlow<()> {
        self.is_unread |= self.output.pass(stream, chunk).is_err();
        if self.is_unread { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    fn idle(&mut self) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }

    fn size(&self) -> Option<Winsize> {
        None
    }
}
