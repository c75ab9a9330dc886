//! Holds a guest to its share of the host's disk.
//!
//! Free space is cheap to read, but other programs take it too. So a drop only says when to look,
//! and what counts is the size of the guest's own files.

use camino::Utf8PathBuf;
use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags, Stat, openat, statat};
use rustix::io::{Errno, Result};
use std::collections::HashSet;
use std::ffi::CStr;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{SystemTime, UNIX_EPOCH};

/// A guest may not take the last of the host's disk.
const RESERVE: u64 = 64 << 20;
const MAX_DEPTH: usize = 200;

pub struct Meter {
    /// Where the guest's writes go. The first is the one whose disk is watched.
    dirs: Vec<Utf8PathBuf>,
    /// The process that all of the guest's descend from.
    root: u32,
    limit: u64,
    /// Older files were staged by us.
    since: i64,
    free: u64,
    /// At the last look, and what has gone from the disk since.
    used: u64,
    unexplained: u64,
    /// The most that the running script can have written.
    of_script: u64,
}

impl Meter {
    pub fn start(dirs: Vec<Utf8PathBuf>, root: u32, limit: u64) -> Self {
        let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos();
        let since = since as i64;
        let mut meter =
            Self { dirs, root, limit, since, free: 0, used: 0, unexplained: 0, of_script: 0 };
        meter.free = meter.free_space();
        meter
    }

    pub fn begin_script(&mut self) {
        self.read();
        self.of_script = 0;
    }

    pub fn is_over(&mut self) -> bool {
        self.read();
        // A script that has written little is not the one to stop.
        let is_writing = self.of_script > self.limit.min(RESERVE);
        let is_over =
            |used, free| (used > self.limit && is_writing) || (free < RESERVE && used > free);
        let at_most = self.used + self.unexplained;
        if !is_over(at_most, self.free) {
            return false;
        }
        // A guest gains nothing by making its files unreadable.
        let used = self.measure().unwrap_or(at_most);
        let is_over = is_over(used, self.free);
        (self.used, self.unexplained) = (used, 0);
        is_over
    }

    fn read(&mut self) {
        let free = self.free_space();
        let taken = std::mem::replace(&mut self.free, free).saturating_sub(free);
        self.unexplained += taken;
        self.of_script += taken;
    }

    fn free_space(&self) -> u64 {
        let disk = rustix::fs::statvfs(self.dirs[0].as_std_path());
        disk.map_or(u64::MAX, |disk| disk.f_bavail * disk.f_frsize)
    }

    fn measure(&self) -> Result<u64> {
        let mut tally = Tally { since: self.since, seen: HashSet::new(), bytes: 0 };
        for dir in &self.dirs {
            let name = std::ffi::CString::new(dir.as_str()).map_err(|_| Errno::INVAL)?;
            tally.add_tree(CWD, &name, 0)?;
        }
        tally.add_unlinked(self.root);
        Ok(tally.bytes)
    }
}

struct Tally {
    since: i64,
    seen: HashSet<u64>,
    bytes: u64,
}

impl Tally {
    /// Through descriptors, so that no link is followed whatever the guest does meanwhile.
    fn add_tree(&mut self, parent: BorrowedFd, name: &CStr, depth: usize) -> Result<()> {
        let found = match statat(parent, name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => return Ok(()),
            found => found?,
        };
        self.add(&found);
        if FileType::from_raw_mode(found.st_mode) != FileType::Directory {
            return Ok(());
        }
        let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let dir = match openat(parent, name, flags, Mode::empty()) {
            Err(Errno::NOENT) => return Ok(()),
            Ok(_) if depth == MAX_DEPTH => return Err(Errno::LOOP),
            dir => dir?,
        };
        for entry in Dir::read_from(&dir)?.map_while(Result::ok) {
            if ![c".", c".."].contains(&entry.file_name()) {
                self.add_tree(dir.as_fd(), entry.file_name(), depth + 1)?;
            }
        }
        Ok(())
    }

    /// Files that have no name any more, and take up room while they are open. Linux lists them.
    fn add_unlinked(&mut self, process: u32) {
        let list =
            |what| std::fs::read_dir(format!("/proc/{process}/{what}")).into_iter().flatten();
        for descriptor in list("fd").flatten() {
            let found = rustix::fs::stat(descriptor.path());
            found.iter().filter(|file| file.st_nlink == 0).for_each(|file| self.add(file));
        }
        for thread in list("task").flatten() {
            let children = std::fs::read_to_string(thread.path().join("children"));
            for child in children.unwrap_or_default().split_whitespace().flat_map(str::parse) {
                self.add_unlinked(child);
            }
        }
    }

    #[allow(clippy::unnecessary_cast, reason = "the types differ between systems")]
    fn add(&mut self, file: &Stat) {
        let changed = file.st_ctime as i64 * 1_000_000_000 + file.st_ctime_nsec as i64;
        if changed >= self.since && self.seen.insert(file.st_ino) {
            self.bytes += file.st_blocks as u64 * 512;
        }
    }
}
