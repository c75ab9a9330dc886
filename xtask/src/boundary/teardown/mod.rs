//! The run directory, and its end on every way out.
//!
//! There is one teardown, and the watchdog does it when its socket closes. A normal end, a
//! panic and Ctrl-C close the socket and wait; after any other signal the kernel closes it.

mod interrupt;
mod machine;
mod remove;
mod reprieve;
mod watchdog;

pub use interrupt::{is_interrupted, on_interrupt, soften_interrupt};
pub use machine::{MACHINE_VARIABLE, end_machine};
pub use remove::remove_tree;
pub use reprieve::Reprieve;

use crate::boundary::helper::role_command;
use crate::exit::cannot_observe;
use crate::model::event;
use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;
use watchdog::Order;

const PREFIX: &str = "xtask-observe.";
/// Made once the directory is locked. Before that, an unlocked directory may still be alive.
const LOCKED_MARKER: &str = "locked";
const KEPT_MARKER: &str = "kept";

/// The private directory of one run, with a watchdog that removes it however we end.
pub struct RunDir {
    path: Utf8PathBuf,
    keep: bool,
    watchdog: Child,
    socket: UnixStream,
    names: AtomicU32,
    _lock: File,
}

impl RunDir {
    pub fn create(keep: bool) -> Result<Self> {
        let parent = std::env::temp_dir();
        let unusable = |error: io::Error| {
            let cause = format!("cannot make a staging directory in {}: {error}", parent.display());
            cannot_observe(cause, "point TMPDIR at a writable directory with free space")
        };
        let parent = Utf8Path::from_path(&parent)
            .context("TMPDIR is not UTF-8")?
            .canonicalize_utf8()
            .map_err(unusable)?;
        sweep();

        let (socket, theirs) = UnixStream::pair()?;
        let (program, args) = role_command("watchdog")?;
        let mut command = Command::new(program);
        command.args(args).env_clear().current_dir("/").process_group(0);
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null());
        let watchdog = command.spawn().context("cannot start the watchdog")?;
        drop(command);
        interrupt::enlist(&watchdog);

        // The watchdog learns the name first, so there is no moment when only we know of it.
        let make = |path: &std::path::Path| {
            if path.symlink_metadata().is_ok() {
                return Err(io::ErrorKind::AlreadyExists.into());
            }
            Order::Remove.send(&socket, &path.to_string_lossy())?;
            fs::DirBuilder::new().mode(0o700).create(path)?;
            let lock = File::open(path)?;
            lock.lock()?;
            File::create(path.join(LOCKED_MARKER))?;
            Ok((lock, Utf8PathBuf::from(path.to_string_lossy().into_owned())))
        };
        let made = tempfile::Builder::new()
            .prefix(PREFIX)
            .rand_bytes(10)
            .disable_cleanup(true)
            .make_in(&parent, make);
        let (lock, path) =
            made.inspect_err(|_| interrupt::discharge(&watchdog)).map_err(unusable)?.into_file();
        if keep {
            File::create(path.join(KEPT_MARKER))?;
            Order::Spare.send(&socket, path.as_str())?;
        }
        Ok(Self { path, keep, watchdog, socket, names: AtomicU32::new(1), _lock: lock })
    }

    /// Private to the host: no guest sees what is put directly in here.
    pub fn path(&self) -> &Utf8Path {
        &self.path
    }

    /// A new directory inside, named after `purpose`.
    pub fn subdir(&self, purpose: &str) -> Result<Utf8PathBuf> {
        let path =
            self.path.join(format!("{purpose}-{}", self.names.fetch_add(1, Ordering::Relaxed)));
        fs::create_dir(&path).with_context(|| format!("cannot create {path}"))?;
        Ok(path)
    }

    /// Has teardown remove `path` too, even under `--keep`.
    pub fn remove_at_end(&self, path: &Utf8Path) -> Result<()> {
        Ok(Order::Remove.send(&self.socket, path.as_str())?)
    }

    /// Has teardown kill the process groups that `list` then holds, one id a line.
    pub fn kill_at_end(&self, list: &Utf8Path) -> Result<()> {
        Ok(Order::KillListed.send(&self.socket, list.as_str())?)
    }

    /// Has teardown end the microVM whose state is in `dir`.
    pub fn end_machine_at_end(&self, dir: &Utf8Path) -> Result<()> {
        Ok(Order::EndMachine.send(&self.socket, dir.as_str())?)
    }

    /// Writes a 0600 file that teardown overwrites, even if it was moved or unlinked.
    pub fn write_secret(&self, path: &Utf8Path, content: &[u8]) -> Result<()> {
        let mut file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
        file.set_len(content.len() as u64)?;
        Order::Overwrite.send(&self.socket, path.as_str())?;
        let mut opened = [0];
        (&self.socket).read_exact(&mut opened).context("the watchdog is gone")?;
        anyhow::ensure!(opened == [1], "the watchdog cannot open {path}");
        Ok(file.write_all(content)?)
    }

    /// Starts a host process in a group of its own, which teardown ends.
    pub fn start(&self, command: &duct::Expression) -> Result<duct::Handle> {
        let socket = self.socket.as_raw_fd();
        let enlisted = command.before_spawn(move |command| {
            // SAFETY: `enlist_self` only makes system calls and uses the stack, as code between
            // fork and exec must. The socket outlives the spawn, which borrows `self`.
            unsafe { command.process_group(0).pre_exec(move || watchdog::enlist_self(socket)) };
            Ok(())
        });
        Ok(enlisted.start()?)
    }

    /// Ends a process from [`Self::start`] with its group, and drops it from the watchdog's list
    /// before its id can be reused.
    pub fn end(&self, process: &duct::Handle, patience: Duration) {
        let _ = process.wait_timeout(patience);
        for id in process.pids() {
            watchdog::end_group(id as i32, || matches!(process.try_wait(), Ok(None)));
            let _ = Order::Forget.send(&self.socket, &id.to_string());
        }
        let _ = process.wait();
    }
}

impl Drop for RunDir {
    fn drop(&mut self) {
        let _ = Order::Finish.send(&self.socket, "");
        let _ = self.socket.shutdown(std::net::Shutdown::Write);
        let _ = self.watchdog.wait();
        interrupt::discharge(&self.watchdog);
        if self.keep {
            event::status(&format!(
                "kept {}; the guest wrote there, so run nothing in it",
                self.path
            ));
        } else if let Err(error) = remove_tree(self.path.as_std_path()) {
            event::warn(&format!("cannot remove {}: {error}", self.path));
        }
    }
}

/// Plays the helper that sees teardown through: a watchdog, or what is left of an interrupted run.
pub fn watch() -> u8 {
    interrupt::await_teardown().unwrap_or_else(watchdog::watch)
}

/// Removes the directories of this user's runs that died with their watchdog. Returns them.
pub fn sweep() -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten();
    let ours = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX));
    let remove_if_dead = |path: std::path::PathBuf| {
        let dir = File::options()
            .read(true)
            .custom_flags(libc::O_DIRECTORY | libc::O_NOFOLLOW)
            .open(&path)
            .ok()?;
        let found = dir
            .metadata()
            .ok()
            .filter(|found| found.uid() == rustix::process::geteuid().as_raw())?;
        let is_stale =
            found.modified().ok()?.elapsed().is_ok_and(|age| age > Duration::from_secs(600));
        if path.join(KEPT_MARKER).exists() || !(is_stale || path.join(LOCKED_MARKER).exists()) {
            return None;
        }
        dir.try_lock().ok()?;
        remove_tree(&path).ok().map(|()| path)
    };
    ours.map(|entry| entry.path()).filter_map(remove_if_dead).collect()
}
