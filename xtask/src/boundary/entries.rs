//! The large things in the user's cache: warm trees, images and running machines.
//!
//! An entry is a directory that appears by one rename. A run holds a shared lock on it, and it is
//! removed only under an exclusive one.

use super::RunDir;
use super::teardown::remove_tree;
use crate::config::cache;
use crate::text::digest;
use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

const MANIFEST: &str = "manifest.json";
const DRAFT: &str = "draft";
/// A draft is locked well within this time of its making.
const SETTLING: Duration = Duration::from_secs(60);

/// The entries in one of the cache's directories, least recently used first.
pub fn list(kind: &str) -> Vec<Utf8PathBuf> {
    let listing = cache::root().ok().and_then(|root| root.join(kind).read_dir_utf8().ok());
    let mut entries: Vec<Utf8PathBuf> =
        listing.into_iter().flatten().flatten().map(|entry| entry.into_path()).collect();
    entries.sort_by_cached_key(|entry| entry.metadata().and_then(|found| found.modified()).ok());
    entries
}

pub fn has_prefix(entry: &Utf8Path, prefix: &str) -> bool {
    entry.file_name().is_some_and(|name| name.starts_with(prefix))
}

/// Written by the host, beside whatever a guest or smolvm wrote.
pub fn manifest_of<T: DeserializeOwned>(entry: &Utf8Path) -> Option<T> {
    serde_json::from_slice(&fs::read(entry.join(MANIFEST)).ok()?).ok()
}

pub fn write_manifest(entry: &Utf8Path, manifest: &impl Serialize) -> Result<()> {
    let file = tempfile::NamedTempFile::new_in(entry)?;
    fs::write(&file, serde_json::to_vec(manifest)?)?;
    file.persist(entry.join(MANIFEST))?;
    Ok(())
}

/// Keeps an entry from being removed, for as long as the file is open.
pub fn hold(entry: &Utf8Path) -> Option<File> {
    File::open(entry).ok().filter(|lock| lock.try_lock_shared().is_ok())
}

pub fn remove_if_unused(entry: &Utf8Path) -> bool {
    let Some(_lock) = File::open(entry).ok().filter(|lock| lock.try_lock().is_ok()) else {
        return false;
    };
    // The manifest goes first, so that a removal that is cut short leaves nothing usable.
    let _ = fs::remove_file(entry.join(MANIFEST));
    remove_tree(entry.as_std_path()).is_ok()
}

/// No run finds the entry after this, though it stays for those that are using it.
pub fn withdraw(entry: &Utf8Path) {
    if !remove_if_unused(entry) {
        let _ = fs::remove_file(entry.join(MANIFEST));
    }
}

/// An entry in the making. Teardown removes it unless it is published.
pub struct Draft {
    pub dir: Utf8PathBuf,
    _lock: File,
}

impl Draft {
    /// Also removes the drafts of runs that died with their watchdog.
    pub fn begin(kind: &str, run_dir: &RunDir) -> Result<Self> {
        for entry in list(kind).iter().filter(|entry| has_prefix(entry, DRAFT)) {
            let age = entry.metadata().ok().and_then(|found| found.modified().ok()?.elapsed().ok());
            if age.is_some_and(|age| age > SETTLING) {
                remove_if_unused(entry);
            }
        }
        let unique = digest(run_dir.subdir(DRAFT)?.as_str());
        let dir = cache::dir(kind)?.join(format!("{DRAFT}-{}", &unique[..16]));
        run_dir.remove_at_end(&dir)?;
        fs::create_dir(&dir).map_err(|error| cache::unwritable(&dir, &error))?;
        let lock = File::open(&dir)?;
        lock.lock_shared()?;
        Ok(Self { dir, _lock: lock })
    }

    pub fn publish(self, manifest: &impl Serialize, entry: &Utf8Path) -> Result<()> {
        write_manifest(&self.dir, manifest)?;
        fs::rename(&self.dir, entry).with_context(|| format!("cannot create {entry}"))
    }
}

/// Disk use, from metadata alone and through no link. A hard-linked file counts once.
pub fn size_of(top: &Utf8Path) -> u64 {
    let mut bytes = 0;
    walk(top, &mut |_, found| {
        bytes += found.blocks() * 512 / if found.is_dir() { 1 } else { found.nlink().max(1) };
    });
    bytes
}

/// Visits `top` and all below it, through no link.
pub fn walk(top: &Utf8Path, each: &mut dyn FnMut(&Path, &Metadata)) {
    let mut pending = vec![top.as_std_path().to_path_buf()];
    while let Some(path) = pending.pop() {
        let Ok(found) = path.symlink_metadata() else { continue };
        each(&path, &found);
        if found.is_dir() {
            pending.extend(
                fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()),
            );
        }
    }
}
