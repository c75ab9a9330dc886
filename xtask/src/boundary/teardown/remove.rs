//! Removes a tree that a guest has written, following no link in it.

use rustix::fs::{
    AtFlags, CWD, Dir, FileType, Mode, OFlags, chmodat, fchmod, openat, renameat, statat, unlinkat,
};
use rustix::io::{Errno, Result};
use std::ffi::{CStr, CString};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// A deeper directory is moved to the top first, so that neither stack nor descriptors run out.
const MAX_DEPTH: usize = 48;
/// A tree that takes longer than this to remove is worth a second thread.
const ALONE: Duration = Duration::from_millis(5);

pub fn remove_tree(path: &Path) -> std::io::Result<()> {
    let name = CString::new(path.as_os_str().as_bytes())?;
    let top = match open_dir(CWD, &name) {
        Err(Errno::NOENT) => return Ok(()),
        Err(Errno::NOTDIR | Errno::LOOP) => return std::fs::remove_file(path),
        top => top?,
    };
    std::thread::scope(|scope| {
        let ((_busy, done), top) = (mpsc::channel::<()>(), &top);
        let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
            if done.recv_timeout(ALONE) == Err(RecvTimeoutError::Timeout) {
                let _ = unlink_backwards(top, 0);
            }
        });
        let mut moved = 0;
        loop {
            let before = moved;
            empty(top, top.as_fd(), 0, &mut moved)?;
            if moved == before {
                return Ok(ignore_absent(unlinkat(CWD, &name, AtFlags::REMOVEDIR))?);
            }
        }
    })
}

/// Takes files off the hands of [`empty`], from the other end of the tree. It leaves directories.
fn unlink_backwards(dir: &OwnedFd, depth: usize) -> Result<()> {
    let mut directories = Vec::new();
    for entry in Dir::read_from(dir)? {
        let entry = entry?;
        let name = entry.file_name();
        if entry.file_type() != FileType::Directory {
            let _ = unlinkat(dir, name, AtFlags::empty());
        } else if depth < MAX_DEPTH && name != c"." && name != c".." {
            directories.push(name.to_owned());
        }
    }
    for name in directories.iter().rev() {
        let _ = open_dir(dir.as_fd(), name).and_then(|inner| unlink_backwards(&inner, depth + 1));
    }
    Ok(())
}

fn empty(dir: &OwnedFd, top: BorrowedFd, depth: usize, moved: &mut u64) -> Result<()> {
    for entry in Dir::read_from(dir)? {
        let entry = entry?;
        let name = entry.file_name();
        if name == c"." || name == c".." {
            continue;
        }
        if entry.file_type() != FileType::Directory {
            match ignore_absent(unlinkat(dir, name, AtFlags::empty())) {
                Err(Errno::ISDIR | Errno::PERM) => {}
                unlinked => {
                    unlinked?;
                    continue;
                }
            }
        }
        let inner = match open_dir(dir.as_fd(), name) {
            Err(Errno::NOENT) => continue,
            inner => inner?,
        };
        if depth == MAX_DEPTH {
            *moved += 1;
            renameat(dir, name, top, format!("deep-{}", rustix::fs::fstat(&inner)?.st_ino))?;
        } else {
            empty(&inner, top, depth + 1, moved)?;
            ignore_absent(unlinkat(dir, name, AtFlags::REMOVEDIR))?;
        }
    }
    Ok(())
}

/// Opens a real directory and makes it writable, whatever mode it was left in.
fn open_dir(parent: BorrowedFd, name: &CStr) -> Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let dir = match openat(parent, name, flags, Mode::empty()) {
        Err(Errno::ACCESS) => {
            unlock(parent, name)?;
            openat(parent, name, flags, Mode::empty())?
        }
        dir => dir?,
    };
    let _ = fchmod(&dir, Mode::RWXU);
    Ok(dir)
}

/// Changes the mode of a directory that cannot be opened, never of what a link points to.
fn unlock(parent: BorrowedFd, name: &CStr) -> Result<()> {
    #[cfg(target_os = "linux")]
    if Path::new("/proc/self/fd").is_dir() {
        use std::os::fd::AsRawFd;

        let pinned = openat(
            parent,
            name,
            OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW,
            Mode::empty(),
        )?;
        return chmodat(
            CWD,
            format!("/proc/self/fd/{}", pinned.as_raw_fd()),
            Mode::RWXU,
            AtFlags::empty(),
        );
    }
    match FileType::from_raw_mode(statat(parent, name, AtFlags::SYMLINK_NOFOLLOW)?.st_mode) {
        FileType::Directory => chmodat(parent, name, Mode::RWXU, AtFlags::SYMLINK_NOFOLLOW),
        _ => Err(Errno::NOTDIR),
    }
}

fn ignore_absent(outcome: Result<()>) -> Result<()> {
    if outcome == Err(Errno::NOENT) { Ok(()) } else { outcome }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    #[test]
    fn locked_and_deep_directories_go_and_link_targets_stay() {
        let dir = tempfile::tempdir().unwrap();
        let (tree, outside) = (dir.path().join("tree"), dir.path().join("outside"));
        fs::create_dir_all(outside.join("canary")).unwrap();
        fs::set_permissions(&outside, fs::Permissions::from_mode(0o751)).unwrap();
        fs::create_dir_all(tree.join("locked/inner")).unwrap();
        symlink(&outside, tree.join("locked/link")).unwrap();
        fs::set_permissions(tree.join("locked"), fs::Permissions::from_mode(0o000)).unwrap();
        let mut deep: OwnedFd = fs::File::open(&tree).unwrap().into();
        for _ in 0..3000 {
            rustix::fs::mkdirat(&deep, "down", Mode::RWXU).unwrap();
            deep = open_dir(deep.as_fd(), c"down").unwrap();
        }

        remove_tree(&tree).unwrap();

        assert!(!tree.exists() && outside.join("canary").exists());
        assert_eq!(fs::metadata(&outside).unwrap().permissions().mode() & 0o777, 0o751);
    }
}
