//! Unpacks `git archive` into a directory that no guest has touched yet.

use crate::change::{Tree, both};
use crate::exit::cannot_observe;
use anyhow::{Context, Result};
use camino::Utf8Path;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, fchown, lchown, symlink};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, TrySendError};

const LFS_HEADER: &[u8] = b"version https://git-lfs";
const MAX_SMALL_FILE: u64 = 64 << 10;
const BATCH_FILES: usize = 100;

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

/// Writes the tree's files, or `only` some, under `target`. Returns the LFS files whose content
/// is not on this machine, which stay pointers.
pub fn unpack(
    tree: &Tree,
    only: Option<&[&[u8]]>,
    target: &Utf8Path,
    owner: Owner,
) -> Result<Vec<String>> {
    let wanted: Option<HashSet<&[u8]>> = only.map(|paths| paths.iter().copied().collect());
    let (helper, batches) = mpsc::sync_channel(1);
    let writer = Writer {
        tree,
        target: target.as_std_path(),
        owner,
        helper,
        batch: Vec::new(),
        directories: HashSet::new(),
        links: Vec::new(),
        pointers: Vec::new(),
    };
    let (read, helped) = both(
        || writer.read_archive(only, wanted),
        move || batches.into_iter().try_for_each(|batch| write_all(batch, owner)),
    );
    let unpacked = helped.and(read).and_then(|(links, pointers)| {
        // Last, so that no file is ever written through one, on any file system.
        links.iter().try_for_each(|(path, original)| {
            symlink(original, path).and_then(|()| owner.give(path))
        })?;
        Ok(pointers)
    });
    unpacked.map_err(|error| match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) => cannot_observe(
            format!("{error:#}"),
            "free some disk space, or point TMPDIR at a larger disk",
        ),
        _ => error,
    })
}

/// A path, its mode and its content.
type SmallFile = (PathBuf, u32, Vec<u8>);
/// A path and what it points to.
type Link = (PathBuf, PathBuf);

struct Writer<'a> {
    tree: &'a Tree,
    target: &'a Path,
    owner: Owner,
    /// Creating files is most of the work, so a second thread takes a batch whenever it is free.
    helper: mpsc::SyncSender<Vec<SmallFile>>,
    batch: Vec<SmallFile>,
    directories: HashSet<Vec<u8>>,
    links: Vec<Link>,
    pointers: Vec<String>,
}

impl Writer<'_> {
    fn read_archive(
        mut self,
        only: Option<&[&[u8]]>,
        wanted: Option<HashSet<&[u8]>>,
    ) -> Result<(Vec<Link>, Vec<String>)> {
        self.tree.store().archive(self.tree.id(), only, |stream| {
            for entry in tar::Archive::new(stream).entries()? {
                let mut entry = entry?;
                let path = entry.path_bytes().into_owned();
                if wanted.as_ref().is_some_and(|wanted| !wanted.contains(&path[..])) {
                    continue;
                }
                self.add(&path, &mut entry)
                    .with_context(|| format!("cannot stage {}", String::from_utf8_lossy(&path)))?;
            }
            Ok(())
        })?;
        write_all(self.batch, self.owner)?;
        Ok((self.links, self.pointers))
    }

    fn add(&mut self, name: &[u8], entry: &mut tar::Entry<impl Read>) -> Result<()> {
        let kind = entry.header().entry_type();
        if kind.is_pax_global_extensions() {
            return Ok(());
        }
        let name = name.strip_suffix(b"/").unwrap_or(name);
        anyhow::ensure!(is_safe(name), "the path leaves the tree or names a git directory");
        self.make_dir(if kind.is_dir() { name } else { parent(name) })?;
        let path = self.target.join(OsStr::from_bytes(name));
        let mode = if entry.header().mode()? & 0o100 == 0 { 0o644 } else { 0o755 };
        if kind.is_symlink() {
            let original = entry.link_name_bytes().unwrap_or_default();
            self.links.push((path, OsStr::from_bytes(&original).into()));
        } else if kind.is_file() && entry.size() > MAX_SMALL_FILE {
            io::copy(entry, &mut create(&path, mode, self.owner)?)?;
        } else if kind.is_file() {
            let mut content = vec![0; entry.size() as usize];
            entry.read_exact(&mut content)?;
            self.add_small(name, (path, mode, content))?;
        }
        Ok(())
    }

    fn add_small(&mut self, name: &[u8], file: SmallFile) -> Result<()> {
        if let Some(id) =
            lfs_id(&file.2).filter(|_| uses_lfs(self.tree, &String::from_utf8_lossy(name)))
        {
            match self.tree.store().lfs_object(id) {
                Some(object) => {
                    return Ok(io::copy(
                        &mut File::open(object)?,
                        &mut create(&file.0, file.1, self.owner)?,
                    )
                    .map(drop)?);
                }
                None => self.pointers.push(String::from_utf8_lossy(name).into()),
            }
        }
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

fn is_safe(path: &[u8]) -> bool {
    path.split(|&byte| byte == b'/')
        .all(|part| !matches!(part, b"" | b"." | b"..") && !part.eq_ignore_ascii_case(b".git"))
}

fn lfs_id(content: &[u8]) -> Option<&str> {
    let text = std::str::from_utf8(content.strip_prefix(LFS_HEADER)?).ok()?;
    text.lines().find_map(|line| line.strip_prefix("oid sha256:"))
}

/// Tells a real pointer from a fixture that looks like one.
fn uses_lfs(tree: &Tree, path: &str) -> bool {
    let attributes = |dir: &Utf8Path| tree.read(dir.join(".gitattributes").as_str());
    Utf8Path::new(path)
        .ancestors()
        .skip(1)
        .filter_map(attributes)
        .any(|text| text.contains("filter=lfs"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_inside_the_tree_are_safe() {
        for path in ["../x", "a/../../x", "/etc/x", ".git/config", "a/.GIT/hooks/x", "a//b"] {
            assert!(!is_safe(path.as_bytes()), "{path}");
        }
        assert!(is_safe(b"a/.gitignore") && is_safe(b"..a/b.."));
    }
}
