//! A second process that outlives us just long enough to clean up.

use super::machine::end_machine;
use super::remove::remove_tree;
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsFd, RawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

/// On the socket: this byte, an argument, and a NUL.
#[derive(Clone, Copy)]
pub enum Order {
    Remove,
    Spare,
    /// Answered with one byte, once the file is open.
    Overwrite,
    Kill,
    Forget,
    /// Kill the process groups in a file. Only a run on the host has one.
    KillListed,
    EndMachine,
    /// The run is ending by itself, so nothing else still writes to its directory.
    Finish,
}

const ORDERS: [Order; 8] = [
    Order::Remove,
    Order::Spare,
    Order::Overwrite,
    Order::Kill,
    Order::Forget,
    Order::KillListed,
    Order::EndMachine,
    Order::Finish,
];

impl Order {
    fn byte(self) -> u8 {
        b'a' + self as u8
    }

    pub fn send(self, mut socket: &UnixStream, argument: &str) -> io::Result<()> {
        socket.write_all(&[&[self.byte()], argument.as_bytes(), b"\0"].concat())
    }
}

/// Called in a child between fork and exec. The child holds the socket open until it has
/// written its id, so the watchdog cannot miss it, whenever we die.
pub fn enlist_self(socket: RawFd) -> io::Result<()> {
    let mut message = *b"?0000000000\0";
    message[0] = Order::Kill.byte();
    let mut id = std::process::id();
    for digit in message[1..11].iter_mut().rev() {
        *digit += (id % 10) as u8;
        id /= 10;
    }
    // SAFETY: the pointer and length describe `message`, which lives across the call.
    match unsafe { libc::write(socket, message.as_ptr().cast(), message.len()) } {
        12 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

#[derive(Default)]
struct Duties {
    directories: Vec<String>,
    secrets: Vec<(File, usize, String)>,
    groups: Vec<i32>,
    lists: Vec<String>,
    machines: Vec<String>,
    finished: bool,
}

pub fn watch() -> u8 {
    for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT] {
        // SAFETY: ignoring a signal installs no code.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }
    let Ok(socket) = io::stdin().as_fd().try_clone_to_owned().map(UnixStream::from) else {
        return 1;
    };
    let mut duties = Duties::default();
    for message in BufReader::new(&socket).split(0).map_while(Result::ok) {
        duties.take_on(&message, &socket);
    }
    duties.carry_out();
    let _ = socket.shutdown(std::net::Shutdown::Both);
    if !duties.finished {
        // A git that we started may have been in the middle of a write.
        std::thread::sleep(Duration::from_millis(200));
        duties.remove_directories();
    }
    0
}

impl Duties {
    fn take_on(&mut self, message: &[u8], mut socket: &UnixStream) {
        let Some(order) = ORDERS.into_iter().find(|order| message.first() == Some(&order.byte()))
        else {
            return;
        };
        let argument = String::from_utf8_lossy(&message[1..]).into_owned();
        match order {
            Order::Remove => self.directories.push(argument),
            Order::Spare => self.directories.retain(|path| *path != argument),
            Order::Overwrite => {
                let file = File::options().write(true).open(&argument);
                let secret = file.and_then(|file| Ok((file.metadata()?.len() as usize, file)));
                let _ = socket.write_all(&[u8::from(secret.is_ok())]);
                self.secrets.extend(secret.map(|(length, file)| (file, length, argument)));
            }
            Order::Kill => self.groups.extend(argument.parse::<i32>()),
            Order::Forget => self.groups.retain(|id| argument.parse() != Ok(*id)),
            Order::KillListed => self.lists.push(argument),
            Order::EndMachine => self.machines.push(argument),
            Order::Finish => self.finished = true,
        }
    }

    fn carry_out(&self) {
        for &id in &self.groups {
            end_group(id, || {
                group_of(id).is_some_and(|group| test_kill_process_group(group).is_ok())
            });
        }
        for list in &self.lists {
            let _ = kill_listed(Path::new(list));
        }
        for dir in &self.machines {
            end_machine(Path::new(dir));
        }
        // Through the descriptor, never the path, which a guest may have turned into a link.
        for (file, length, _) in &self.secrets {
            let _ = file.write_all_at(&vec![0; *length], 0).and_then(|()| file.sync_data());
        }
        self.remove_directories();
        // What is left lies outside every guest's directories, in a run that is being kept.
        let is_intact = |path: &Path| {
            path.parent().is_some_and(|dir| dir.canonicalize().is_ok_and(|real| real == dir))
        };
        for (_, _, path) in self.secrets.iter().filter(|(_, _, path)| is_intact(Path::new(path))) {
            let _ = std::fs::remove_file(path);
        }
    }

    fn remove_directories(&self) {
        let limit = Instant::now() + Duration::from_secs(20);
        for path in &self.directories {
            while remove_tree(Path::new(path)).is_err() && Instant::now() < limit {
                std::thread::sleep(Duration::from_millis(20));
            }
        }
    }
}

/// The list's directory is moved first, so that a script that is just starting cannot add
/// itself, and so does not start.
fn kill_listed(list: &Path) -> io::Result<()> {
    let (Some(dir), Some(name)) = (list.parent(), list.file_name()) else { return Ok(()) };
    let moved = dir.with_extension("ended");
    std::fs::rename(dir, &moved)?;
    let ids = std::fs::read_to_string(moved.join(name))?;
    for group in ids.lines().filter_map(|id| group_of(id.parse().ok()?)) {
        let _ = kill_process_group(group, Signal::KILL);
    }
    Ok(())
}

/// To `kill`, a lower number means our own group or every process.
fn group_of(id: i32) -> Option<Pid> {
    if id > 1 { Pid::from_raw(id) } else { None }
}

/// Asks a process group to end, which lets smolvm remove its machine, and then insists.
pub fn end_group(id: i32, is_alive: impl Fn() -> bool) {
    let Some(group) = group_of(id) else { return };
    let limit = Instant::now() + Duration::from_secs(2);
    let _ = kill_process_group(group, Signal::TERM);
    while is_alive() && Instant::now() < limit {
        std::thread::sleep(Duration::from_millis(1));
    }
    let _ = kill_process_group(group, Signal::KILL);
}
