//! Writes a tree into a directory on the host.

use super::owner::Owner;
use super::walk::{Item, explain_full_disk, walk};
use crate::change::{Tree, both};
use anyhow::{Context, Result};
use camino::Utf8Path;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, fchown, symlink};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, TrySendError};

const BATCH_FILES: usize = 100;

/// Returns the LFS files whose content is not on this machine, which stay pointers.
pub fn unpack(tree: &Tree, target: &Utf8Path, owner: Owner) -> Result<Vec<String>> {
    let (helper, batches) = mpsc::sync_channel(1);
    let writer = Writer {
        target: target.as_std_path(),
        owner,
        helper,
        batch: Vec::new(),
        directories: HashSet::new(),
        links: Vec::new(),
    };
    let (read, helped) = both(
        || writer.write_files(tree),
        move || batches.into_iter().try_for_each(|batch| write_all(batch, owner)),
    );
    let unpacked = helped.and(read).and_then(|(links, pointers)| {
        // Last, so that no file is ever written through one, on any file system.
        links.iter().try_for_each(|(path, original)| {
            symlink(original, path).and_then(|()| owner.give(path))
        })?;
        Ok(pointers)
    });
    unpacked.map_err(explain_full_disk)
}

/// A path, its mode and its content.
type SmallFile = (PathBuf, u32, Vec<u8>);
/// A path and what it points to.
type Link = (PathBuf, PathBuf);

struct Writer<'a> {
    target: &'a Path,
    owner: Owner,
    /// Creating files is most of the work, so a second thread takes a batch whenever it is free.
    helper: mpsc::SyncSender<Vec<SmallFile>>,
    batch: Vec<SmallFile>,
    directories: HashSet<Vec<u8>>,
    links: Vec<Link>,
}

impl Writer<'_> {
    fn write_files(mut self, tree: &Tree) -> Result<(Vec<Link>, Vec<String>)> {
        let pointers = walk(tree, None, |name, item| self.add(name, item))?;
        write_all(self.batch, self.owner)?;
        Ok((self.links, pointers))
    }

    fn add(&mut self, name: &[u8], item: Item) -> Result<()> {
        self.make_dir(parent(name))?;
        let path = self.target.join(OsStr::from_bytes(name));
        match item {
            Item::Directory => self.make_dir(name)?,
            Item::Link(original) => self.links.push((path, OsStr::from_bytes(&original).into())),
            Item::Small(mode, content) => self.add_small((path, mode, content))?,
            Item::Large(mode, _, content) => {
                io::copy(content, &mut create(&path, mode, self.owner)?)?;
            }
        }
        Ok(())
    }

    fn add_small(&mut self, file: SmallFile) -> Result<()> {
        self.batch.push(file);
        if self.batch.len() < BATCH_FILES {
            return Ok(());
        }
        match self.helper.try_send(std::mem::take(&mut self.batch)) {
            Ok(()) => Ok(()),
            Err(TrySendError::Full(batch) | TrySendError::Disconnected(batch)) => {
                write_all(batch, self.owner)
            }
        }
    }

    fn make_dir(&mut self, name: &[u8]) -> io::Result<()> {
        if name.is_empty() || self.directories.contains(name) {
            return Ok(());
        }
        self.make_dir(parent(name))?;
        let path = self.target.join(OsStr::from_bytes(name));
        // Where names differ only in case, some file systems have one directory for both.
        fs::create_dir(&path).or_else(|error| if path.is_dir() { Ok(()) } else { Err(error) })?;
        fs::set_permissions(&path, Permissions::from_mode(0o755))?;
        self.directories.insert(name.into());
        self.owner.give(path)
    }
}

fn write_all(batch: Vec<SmallFile>, owner: Owner) -> Result<()> {
    batch.into_iter().try_for_each(|(path, mode, content)| {
        let written = create(&path, mode, owner).and_then(|mut file| file.write_all(&content));
        written.with_context(|| format!("cannot stage {}", path.display()))
    })
}

fn create(path: &Path, mode: u32, owner: Owner) -> io::Result<File> {
    let file = File::options().write(true).create_new(true).mode(mode).open(path)?;
    // The user's umask must not change what the tests see.
    file.set_permissions(Permissions::from_mode(mode))?;
    owner.0.map_or(Ok(()), |id| fchown(&file, Some(id), Some(id)))?;
    Ok(file)
}

fn parent(name: &[u8]) -> &[u8] {
    &name[..name.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}
