//! Whose a guest's files are.

use std::os::unix::fs::lchown;
use std::path::Path;
use std::{fs, io};

/// The uid and gid that a guest's files must have, where that is not ours.
#[derive(Clone, Copy, Debug, Default)]
pub struct Owner(pub Option<u32>);

impl Owner {
    pub fn give(self, path: impl AsRef<Path>) -> io::Result<()> {
        self.0.map_or(Ok(()), |id| lchown(path, Some(id), Some(id)))
    }

    /// Only for a tree that we wrote ourselves.
    pub fn give_all(self, path: &Path) -> io::Result<()> {
        if self.0.is_some() && path.symlink_metadata()?.is_dir() {
            fs::read_dir(path)?.try_for_each(|entry| self.give_all(&entry?.path()))?;
        }
        self.give(path)
    }
}
