//! The user's cache directory: our own downloads and notes, and what `warm` keeps.

use super::variables::var;
use crate::exit::{cannot_observe, usage};
use crate::text::digest;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;

/// Where the cache is or would be. A new format gets a new subdirectory name inside it.
pub fn root() -> Result<Utf8PathBuf> {
    let absolute = |name| var(name).map(Utf8PathBuf::from).filter(|path| path.is_absolute());
    let parent = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    let parent = parent.ok_or_else(|| usage("there is no cache directory", "set HOME"))?;
    Ok(parent.join("xtask-observe"))
}

/// A private subdirectory, made on first use.
pub fn dir(name: &str) -> Result<Utf8PathBuf> {
    let path = root()?.join(name);
    let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&path);
    made.map_err(|error| unwritable(&path, &error))?;
    Ok(path)
}

pub fn unwritable(path: &Utf8Path, error: &std::io::Error) -> anyhow::Error {
    cannot_observe(
        format!("cannot create the cache directory {path}: {error}"),
        "point XDG_CACHE_HOME at a writable directory with free space",
    )
}

/// The note filed under `key` in the subdirectory `kind`.
pub fn recall(kind: &str, key: &str) -> Option<String> {
    std::fs::read_to_string(root().ok()?.join(kind).join(digest(key))).ok()
}

/// Files a note atomically. A note only saves time, so a read-only cache is no error.
pub fn remember(kind: &str, key: &str, note: &str) {
    let write = || -> Result<()> {
        let dir = dir(kind)?;
        let mut file = tempfile::NamedTempFile::new_in(&dir)?;
        file.write_all(note.as_bytes())?;
        file.persist(dir.join(digest(key)))?;
        Ok(())
    };
    let _ = write();
}

pub fn forget(kind: &str, key: &str) {
    let _ = root().map(|root| std::fs::remove_file(root.join(kind).join(digest(key))));
}

pub fn forget_all(kind: &str) {
    let _ = root().map(|root| std::fs::remove_dir_all(root.join(kind)));
}

/// Removes the oldest notes of a kind, down to so many and so large a total.
pub fn keep_newest(kind: &str, at_most: usize, max_bytes: u64) {
    let listing = root().ok().and_then(|root| std::fs::read_dir(root.join(kind)).ok());
    let describe = |note: std::fs::DirEntry| {
        let file = note.metadata().ok()?;
        Some((file.modified().ok()?, file.len(), note.path()))
    };
    let mut notes: Vec<_> = listing.into_iter().flatten().flatten().filter_map(describe).collect();
    notes.sort();
    let mut total = 0;
    for (newer, (_, bytes, path)) in notes.into_iter().rev().enumerate() {
        total += bytes;
        if newer >= at_most || total > max_bytes {
            let _ = std::fs::remove_file(path);
        }
    }
}
