//! The warm cache: a guest's tree and state after set-up and one test run, kept for later runs
//! to start from through a throwaway layer.
//!
//! An entry is a directory that appears by one rename and is never written again. A run holds
//! a shared lock on it, and it is removed only under an exclusive one.

use super::teardown::remove_tree;
use super::{GuestSpec, Isolation, Sandbox};
use crate::change::{Change, Tree};
use crate::config::cache;
use crate::text::digest;
use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

/// A new format gets a new name.
const ENTRIES: &str = "warm-v1";
const MANIFEST: &str = "manifest.json";
const LAYERS: &str = "layers";
const DRAFT: &str = "draft";

/// What a guest's tree and state start from.
pub enum Layers {
    Cold,
    /// They are written into this directory, to become an entry.
    Building(Utf8PathBuf),
    Over(Cached),
}

pub struct Cached {
    /// Holds `workspace` and `state`.
    pub dir: Utf8PathBuf,
    pub commit: String,
    pub tree: Tree,
    /// The suites that are set up, by the names of their state.
    pub set_up: Vec<String>,
    pub(super) lfs_pointers: Vec<String>,
    _lock: File,
}

/// Written by the host, beside what the guest wrote.
#[derive(Serialize, Deserialize)]
struct Manifest {
    commit: String,
    /// With submodules grafted in, which may have arrived since.
    tree: String,
    set_up: Vec<String>,
    lfs_pointers: Vec<String>,
    bytes: u64,
}

/// Everything that makes one guest's build output usable by another.
fn key(sandbox: &Sandbox, spec: &GuestSpec) -> String {
    let stamp = |path: &std::path::Path| {
        path.metadata().map(|file| format!("{} {}", file.size(), file.mtime())).unwrap_or_default()
    };
    let toolchain = match sandbox.backend.isolation() {
        Isolation::Microvm => {
            format!("{} {} {:?}", spec.image, stamp(spec.image.as_ref()), sandbox.settings.packages)
        }
        // Cargo notices a new compiler by itself. Virtualenvs and native modules do not.
        _ => {
            // By size, not time: a version manager rewrites its shims whenever anything is installed.
            let describe = |name: &&str| {
                let path = which::which(name).ok()?.canonicalize().ok()?;
                Some(format!("{} {}", path.display(), path.metadata().ok()?.size()))
            };
            let pyenv = which::which("python3")
                .ok()
                .and_then(|shim| fs::read_to_string(shim.parent()?.with_file_name("version")).ok());
            ["python3", "node", "go"].iter().filter_map(describe).chain(pyenv).collect()
        }
    };
    let backend = format!("{:?} {:?}", sandbox.backend.isolation(), sandbox.backend.owner());
    digest(format!("{}\n{backend}\n{toolchain}", sandbox.change.repo.common_dir))[..32].into()
}

/// The entries, least recently used first.
fn entries() -> Vec<Utf8PathBuf> {
    let listing = cache::root().ok().and_then(|root| root.join(ENTRIES).read_dir_utf8().ok());
    let mut entries: Vec<Utf8PathBuf> =
        listing.into_iter().flatten().flatten().map(|entry| entry.into_path()).collect();
    entries.sort_by_cached_key(|entry| entry.metadata().and_then(|found| found.modified()).ok());
    entries
}

fn has_prefix(entry: &Utf8Path, prefix: &str) -> bool {
    entry.file_name().is_some_and(|name| name.starts_with(prefix))
}

fn manifest_of(entry: &Utf8Path) -> Option<Manifest> {
    serde_json::from_slice(&fs::read(entry.join(MANIFEST)).ok()?).ok()
}

/// The newest entry that this guest can start from. A damaged or outdated one is passed over.
pub fn find(sandbox: &Sandbox, spec: &GuestSpec) -> Option<Cached> {
    let mut entries = entries();
    if entries.is_empty() || sandbox.settings.cold || sandbox.backend.isolation() == Isolation::None
    {
        return None;
    }
    let key = key(sandbox, spec);
    entries.retain(|entry| has_prefix(entry, &key));
    entries.into_iter().max().and_then(|entry| open(&entry, sandbox.change))
}

fn open(entry: &Utf8Path, change: &Change) -> Option<Cached> {
    let lock = File::open(entry).ok()?;
    lock.try_lock_shared().ok()?;
    let Manifest { commit, tree, set_up, lfs_pointers, .. } = manifest_of(entry)?;
    let dir = entry.join(LAYERS);
    let is_whole = ["workspace", "state"].iter().all(|name| dir.join(name).is_dir());
    let tree = change.tree_of(&commit).ok().filter(|found| found.id() == tree && is_whole)?;
    let _ = lock.set_modified(SystemTime::now());
    Some(Cached { dir, commit, tree, set_up, lfs_pointers, _lock: lock })
}

/// An entry in the making. Teardown removes it unless it is published.
pub struct Draft {
    dir: Utf8PathBuf,
    key: String,
    _lock: File,
}

impl Draft {
    pub fn begin(sandbox: &Sandbox, spec: &GuestSpec) -> Result<Self> {
        let unique = digest(sandbox.run_dir.subdir(DRAFT)?.as_str());
        let dir = cache::dir(ENTRIES)?.join(format!("{DRAFT}-{}", &unique[..16]));
        sandbox.run_dir.remove_at_end(&dir)?;
        fs::create_dir(&dir).with_context(|| format!("cannot create {dir}"))?;
        let lock = File::open(&dir)?;
        lock.lock_shared()?;
        fs::create_dir(dir.join(LAYERS))?;
        Ok(Self { dir, key: key(sandbox, spec), _lock: lock })
    }

    pub fn layers(&self) -> Layers {
        Layers::Building(self.dir.join(LAYERS))
    }

    /// Call once the guest is gone. Returns the entry's size.
    pub fn publish(
        self,
        sandbox: &Sandbox,
        set_up: Vec<String>,
        lfs_pointers: Vec<String>,
    ) -> Result<u64> {
        let (head, cap) = (&sandbox.change.head, u64::from(sandbox.settings.cache_mib) << 20);
        let bytes = size_of_tree(self.dir.as_std_path());
        if bytes > cap {
            let cause = format!(
                "the cache entry would take {} MiB, over the cap of {} MiB",
                bytes >> 20,
                cap >> 20
            );
            return Err(crate::exit::cannot_observe(
                cause,
                "raise `max_mib` under [cache] in the config",
            ));
        }
        let manifest = Manifest {
            commit: head.commit.clone(),
            tree: head.tree.id().into(),
            set_up,
            lfs_pointers,
            bytes,
        };
        fs::write(self.dir.join(MANIFEST), serde_json::to_vec(&manifest)?)?;
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH)?.as_nanos();
        let entry = self.dir.with_file_name(format!("{}-{now:024}", self.key));
        fs::rename(&self.dir, &entry)?;
        evict(&entry, &self.key, cap);
        Ok(bytes)
    }
}

/// Removes what `newest` replaces, drafts whose run died, and then the least recently used.
fn evict(newest: &Utf8Path, key: &str, cap: u64) {
    let is_abandoned = |entry: &Utf8Path| {
        let age = entry.metadata().ok().and_then(|found| found.modified().ok()?.elapsed().ok());
        has_prefix(entry, DRAFT) && age.is_some_and(|age| age.as_secs() > 60)
    };
    let is_obsolete =
        |entry: &Utf8Path| has_prefix(entry, key) && entry < newest || is_abandoned(entry);
    let mut entries = entries();
    entries.retain(|entry| !(is_obsolete(entry) && remove_if_unused(entry)));
    let size = |entry: &Utf8PathBuf| manifest_of(entry).map_or(0, |manifest| manifest.bytes);
    let mut total: u64 = entries.iter().map(size).sum();
    for entry in entries.iter().filter(|entry| *entry != newest && !has_prefix(entry, DRAFT)) {
        let bytes = size(entry);
        if total > cap && remove_if_unused(entry) {
            total -= bytes;
        }
    }
}

fn remove_if_unused(entry: &Utf8Path) -> bool {
    let Some(_lock) = File::open(entry).ok().filter(|lock| lock.try_lock().is_ok()) else {
        return false;
    };
    // The manifest goes first, so that a removal that is cut short leaves nothing usable.
    let _ = fs::remove_file(entry.join(MANIFEST));
    remove_tree(entry.as_std_path()).is_ok()
}

/// One part of the cache, as `clean` found it.
pub struct Part {
    pub name: String,
    pub bytes: u64,
    pub is_in_use: bool,
}

/// Empties the whole cache, except entries that a run is using.
pub fn clean(dry_run: bool) -> Result<Vec<Part>> {
    let root = cache::root()?;
    let others =
        root.read_dir_utf8().into_iter().flatten().flatten().map(|entry| entry.into_path());
    let mut parts = Vec::new();
    for path in entries().into_iter().chain(others.filter(|path| !path.ends_with(ENTRIES))) {
        let name = match manifest_of(&path) {
            Some(manifest) => {
                format!("warm cache of {}", &manifest.commit[..9.min(manifest.commit.len())])
            }
            None => path.strip_prefix(&root).unwrap_or(&path).to_string(),
        };
        let bytes = size_of_tree(path.as_std_path());
        parts.push(Part { name, bytes, is_in_use: !dry_run && !remove_if_unused(&path) });
    }
    if !dry_run {
        let _ = fs::remove_dir(root.join(ENTRIES));
        let _ = fs::remove_dir(root);
    }
    Ok(parts)
}

/// Disk use, from metadata alone and through no link. A hard-linked file counts once.
fn size_of_tree(top: &std::path::Path) -> u64 {
    let (mut pending, mut bytes) = (vec![top.to_path_buf()], 0);
    while let Some(path) = pending.pop() {
        let Ok(found) = path.symlink_metadata() else { continue };
        bytes += found.blocks() * 512 / if found.is_dir() { 1 } else { found.nlink().max(1) };
        if found.is_dir() {
            pending.extend(
                fs::read_dir(&path).into_iter().flatten().flatten().map(|entry| entry.path()),
            );
        }
    }
    bytes
}
