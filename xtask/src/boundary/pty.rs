//! A pseudo-terminal made for one guest. The user's own terminal never crosses the boundary.

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use rustix::fs::{Mode, OFlags};
use rustix::io::{FdFlags, fcntl_setfd};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};
use rustix::termios::{OptionalActions, tcgetattr, tcsetattr};
use std::fs::File;

pub struct Pty {
    pub ours: File,
    /// While nobody holds this end, reading ours fails.
    pub theirs: File,
    pub path: Utf8PathBuf,
}

impl Pty {
    pub fn open() -> Result<Self> {
        let open = || -> Result<Self> {
            let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
            fcntl_setfd(&ours, FdFlags::CLOEXEC)?;
            grantpt(&ours)?;
            unlockpt(&ours)?;
            let path = ptsname(&ours, Vec::new())?.into_string()?;
            let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
            let theirs = rustix::fs::open(&path, flags, Mode::empty())?;
            Ok(Self { ours: ours.into(), theirs: theirs.into(), path: path.into() })
        };
        open().context("cannot make a terminal for the guest")
    }

    /// For one that only carries bytes to another terminal, which does the echoing and editing.
    pub fn make_raw(&self) -> Result<()> {
        let mut modes = tcgetattr(&self.theirs)?;
        modes.make_raw();
        Ok(tcsetattr(&self.theirs, OptionalActions::Now, &modes)?)
    }
}
