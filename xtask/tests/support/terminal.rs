//! A user at a keyboard.

use super::{World, XTASK, eventually};
use rustix::termios::{Winsize, tcgetattr, tcsetwinsize};
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::sync::{Arc, Mutex};

/// It follows all that the program has written.
const END: &str = "\0the end\0";

/// Runs the tool with a terminal as its three streams, and returns what the terminal shows.
pub fn on_terminal(world: &World, args: &[&str], typed: &str) -> (i32, String) {
    let mut command = world.command(XTASK);
    command.args(args);
    let mut terminal = Terminal::start(command, (0, 0));
    terminal.types(typed);
    (terminal.wait(), terminal.shown())
}

/// A real pseudo-terminal, with one program on it.
pub struct Terminal {
    pub child: Child,
    ours: File,
    theirs: File,
    shown: Arc<Mutex<Vec<u8>>>,
    /// How much of that has been looked at.
    seen: usize,
    first_modes: String,
}

impl Terminal {
    /// `size` is in rows and columns.
    pub fn start(mut command: Command, size: (u16, u16)) -> Self {
        use std::ptr::null_mut;

        let (mut ours, mut theirs) = (0, 0);
        // SAFETY: `openpty` writes two new descriptors, which are then owned here.
        let ends = unsafe {
            assert_eq!(
                libc::openpty(&mut ours, &mut theirs, null_mut(), null_mut(), null_mut()),
                0
            );
            [ours, theirs].map(|end| File::from_raw_fd(end))
        };
        // Unlike those two, copies are closed when a program starts.
        let [ours, theirs] = ends.map(|end| end.try_clone().unwrap());
        resize(&ours, size);
        let first_modes = modes(&theirs);
        let end = || theirs.try_clone().unwrap();
        command.stdin(end()).stdout(end()).stderr(end());
        // SAFETY: two system calls, which make the terminal the child's own.
        unsafe {
            command.pre_exec(|| Ok(_ = (libc::setsid(), libc::ioctl(0, libc::TIOCSCTTY as _, 0))))
        };
        let shown = Arc::new(Mutex::new(Vec::new()));
        let (mut screen, sink) = (ours.try_clone().unwrap(), shown.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut buffer) {
                sink.lock().unwrap().extend(&buffer[..count]);
            }
        });
        Self { child: command.spawn().unwrap(), ours, theirs, shown, seen: 0, first_modes }
    }

    pub fn types(&mut self, keys: &str) -> &mut Self {
        self.ours.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Waits until `text` appears after whatever was last waited for.
    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        let (started, mut found) = (std::time::Instant::now(), None);
        // It only keeps a broken test from hanging.
        let patience = if std::path::Path::new("/run/job/command").exists() { 500 } else { 90 };
        eventually(text, || {
            if self.child.try_wait().unwrap().is_some() {
                self.wait();
            }
            let shown = self.shown.lock().unwrap().clone();
            found = shown[self.seen..].windows(text.len()).position(|it| it == text.as_bytes());
            let is_over = shown.ends_with(END.as_bytes()) || started.elapsed().as_secs() > patience;
            assert!(found.is_some() || !is_over, "no `{text}` in:\n{}", self.shown());
            found.is_some()
        });
        self.seen += found.unwrap() + text.len();
        self
    }

    pub fn resize(&mut self, size: (u16, u16)) -> &mut Self {
        resize(&self.ours, size);
        self
    }

    /// Returns the program's exit status, 128+n for a signal.
    pub fn wait(&mut self) -> i32 {
        eventually("the program ends", || self.child.try_wait().unwrap().is_some());
        self.theirs.write_all(END.as_bytes()).unwrap();
        eventually("its output ends", || self.shown.lock().unwrap().ends_with(END.as_bytes()));
        let status = self.child.wait().unwrap();
        status.code().or(status.signal().map(|signal| 128 + signal)).unwrap()
    }

    pub fn shown(&self) -> String {
        String::from_utf8_lossy(&self.shown.lock().unwrap()).replace(END, "")
    }

    pub fn is_as_it_was(&self) -> bool {
        modes(&self.theirs) == self.first_modes
    }

    /// How many typed bytes wait for whatever reads next, whole lines or not.
    pub fn unread(&self) -> u64 {
        let mut modes = tcgetattr(&self.theirs).unwrap();
        modes.make_raw();
        rustix::termios::tcsetattr(&self.theirs, rustix::termios::OptionalActions::Now, &modes)
            .unwrap();
        rustix::io::ioctl_fionread(&self.theirs).unwrap()
    }

    /// As `stat -c %d:%i` prints it.
    pub fn identity(&self) -> String {
        use std::os::unix::fs::MetadataExt;

        let found = self.theirs.metadata().unwrap();
        format!("{}:{}", found.dev(), found.ino())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn resize(terminal: &File, (ws_row, ws_col): (u16, u16)) {
    tcsetwinsize(terminal, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
}

fn modes(terminal: &File) -> String {
    format!("{:?}", tcgetattr(terminal).unwrap())
}
