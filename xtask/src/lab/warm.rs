//! The warm cache: a guest's snapshot after set-up, with the downloads and compiler output of one
//! test run, kept for later runs to start from through a throwaway layer.

use super::given::{Given, check_for_secrets};
use super::layer::Layer;
use super::sandbox::{GuestSpec, Sandbox};
use super::sifting::sift;
use crate::boundary::Layers;
use crate::boundary::entries::{self, has_prefix, remove_if_unused};
use crate::change::{Tree, both};
use crate::ecosystems::Used;
use crate::model::{Isolation, event};
use crate::text::digest;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

/// A new format gets a new name.
pub const ENTRIES: &str = "warm-v1";
const LAYERS: &str = "layers";
const MAX_COPIED_FILES: usize = 20_000;

pub struct Cached {
    /// Holds `workspace` and `state`.
    pub(super) dir: Utf8PathBuf,
    pub commit: String,
    pub tree: Tree,
    pub(super) contents: Contents,
    seal: String,
    lock: File,
}

/// What the host knows of a sealed guest's files.
#[derive(Serialize, Deserialize)]
pub struct Contents {
    /// The first release recorded none.
    pub(super) layers: Option<Vec<Layer>>,
    pub(super) lfs_pointers: Vec<String>,
    #[serde(default)]
    pub(super) unlisted: Used,
}

/// Written by the host, beside what the guest wrote.
#[derive(Serialize, Deserialize)]
struct Manifest {
    commit: String,
    /// With submodules grafted in, which may have arrived since.
    tree: String,
    #[serde(flatten)]
    contents: Contents,
    bytes: u64,
    /// The first release did not record it.
    given: Option<Given>,
    /// Of the other files in the entry. The first release made none.
    seal: Option<String>,
}

impl Cached {
    /// Whether a run can use its set-up as it is.
    pub fn has_layers(&self) -> bool {
        self.contents.layers.is_some()
    }

    /// An overlay shows no access time for a file that the kernel copies. So a microVM takes the
    /// tree to its own disk, unless that is large or holds dependencies.
    pub(super) fn layers(&self) -> Layers {
        let has_installed =
            self.contents.layers.iter().flatten().any(|it| !it.installed.is_empty());
        let is_small = self.tree.raw_paths().count() <= MAX_COPIED_FILES;
        let copies_tree = self.has_layers() && !has_installed && is_small;
        Layers::Over { old: self.dir.clone(), copies_tree }
    }

    pub fn ignores_case(&self) -> bool {
        self.dir.with_file_name(LAYERS.to_uppercase()).exists()
    }

    /// Whether its files are as they were left. It does `work` meanwhile.
    pub fn checked_during<T>(&self, work: impl FnOnce() -> T) -> (bool, T) {
        let (entry, seal) = (self.entry(), &self.seal);
        let (done, is_intact) = both(work, || seal_of(entry) == *seal);
        (is_intact, done)
    }

    /// Other runs that are using it keep their files.
    pub fn discard(self) {
        let entry = self.entry().to_owned();
        drop(self);
        entries::withdraw(&entry);
    }

    fn entry(&self) -> &Utf8Path {
        self.dir.parent().unwrap_or(&self.dir)
    }
}

/// A digest of the sizes and times of the guest's files, and of the host's lists of them.
fn seal_of(entry: &Utf8Path) -> String {
    let (mut files, mut sum) = (0u64, 0u64);
    entries::walk(&entry.join(LAYERS), &mut |path, found| {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        let name = name.iter().fold(0u64, |sum, &byte| sum.wrapping_mul(31) ^ u64::from(byte));
        let stamp = if found.is_file() { found.size() << 32 ^ found.mtime() as u64 } else { 0 };
        let nanos = if found.is_file() { found.mtime_nsec() as u64 } else { 0 };
        let mixed = (name ^ stamp).wrapping_add(nanos << 17).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (files, sum) = (files + 1, sum.wrapping_add(mixed.rotate_left(29)));
    });
    let listings = (0..).map_while(|layer| fs::read(listing_of(entry, layer)).ok());
    format!("{files} {sum:x} {}", digest(listings.collect::<Vec<_>>().concat()))
}

fn listing_of(entry: &Utf8Path, layer: usize) -> Utf8PathBuf {
    entry.join(format!("listing-{layer}"))
}

/// Everything that makes one guest's build output usable by another.
pub(super) fn key(sandbox: &Sandbox, spec: &GuestSpec) -> String {
    let stamp = |path: &std::path::Path| {
        path.metadata().map(|file| format!("{} {}", file.size(), file.mtime())).unwrap_or_default()
    };
    let toolchain = match sandbox.backend.isolation() {
        Isolation::Microvm => {
            let (image, packages) = (&spec.image, &sandbox.settings.packages);
            format!("{image} {} {packages:?}{}", stamp(image.as_ref()), spec.packages.join(" "))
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

fn manifest_of(entry: &Utf8Path) -> Option<Manifest> {
    entries::manifest_of(entry)
}

/// What `clean` calls an entry.
pub fn label_of(entry: &Utf8Path) -> Option<String> {
    Some(format!("warm cache of {}", manifest_of(entry)?.commit.get(..9)?))
}

/// The newest entry that this guest can start from. A damaged or outdated one is passed over.
pub fn find(sandbox: &Sandbox, spec: &GuestSpec) -> Option<Cached> {
    let mut entries = entries::list(ENTRIES);
    // A kept tree has to be whole, and not a layer over the cache's.
    let is_unwanted = sandbox.settings.cold || sandbox.settings.keep;
    if entries.is_empty() || is_unwanted || sandbox.backend.isolation() == Isolation::None {
        return None;
    }
    let key = key(sandbox, spec);
    entries.retain(|entry| has_prefix(entry, &key));
    entries.sort();
    let entry = entries.pop()?;
    // These were still in use when they were replaced.
    for replaced in entries {
        remove_if_unused(&replaced);
    }
    open(&entry, sandbox)
}

fn open(entry: &Utf8Path, sandbox: &Sandbox) -> Option<Cached> {
    let lock = entries::hold(entry)?;
    let mut manifest = manifest_of(entry)?;
    let (settings, now) = (sandbox.settings, Given::now(sandbox.settings, &manifest.commit));
    let withheld = match &manifest.given {
        Some(given) => given.first_unlike(&now),
        None => settings.forwarded.iter().find(|name| std::env::var_os(name).is_none()),
    };
    if let Some(name) = withheld {
        event::status(&format!(
            "passing over the warm cache: it was made with a {name} that this run lacks"
        ));
        return None;
    }
    let dir = entry.join(LAYERS);
    let is_whole = ["workspace", "state"].iter().all(|name| dir.join(name).is_dir());
    let tree = sandbox.change.tree_of(&manifest.commit).ok();
    let tree = tree.filter(|found| found.id() == manifest.tree && is_whole)?;
    if manifest.seal.is_none() {
        let is_sifted = manifest.given.is_some();
        manifest.given.get_or_insert(now);
        let migrated = if is_sifted { Ok(()) } else { sift(&dir, &tree) }.and_then(|()| {
            manifest.seal = Some(seal_of(entry));
            entries::write_manifest(entry, &manifest)
        });
        migrated.map_err(|error| event::warn(&format!("passing over {entry}: {error:#}"))).ok()?;
    }
    let Manifest { commit, mut contents, seal, .. } = manifest;
    let _ = lock.set_modified(SystemTime::now());
    for (index, layer) in contents.layers.iter_mut().flatten().enumerate() {
        layer.encoded = fs::read(listing_of(entry, index)).ok()?;
    }
    Some(Cached { dir, commit, tree, contents, seal: seal?, lock })
}

/// An entry in the making. Teardown removes it unless it is published.
pub struct Draft {
    entry: entries::Draft,
    key: String,
    /// What it starts as.
    pub(super) old: Option<Cached>,
    pub is_from_nothing: bool,
}

impl Draft {
    /// It starts as `old` if it can. A guest that works in the host's directories takes that entry
    /// over, which costs no copy, unless another run is using it.
    pub fn begin(sandbox: &Sandbox, spec: &GuestSpec, old: Option<Cached>) -> Result<Self> {
        let entry = entries::Draft::begin(ENTRIES, sandbox.run_dir)?;
        let new = entry.dir.join(LAYERS);
        let mut old = old.filter(|it| it.checked_during(|| ()).0);
        if sandbox.backend.isolation() == Isolation::Namespace {
            old = old.and_then(|mut old| {
                old.lock.try_lock().ok()?;
                fs::rename(&old.dir, &new).ok()?;
                let emptied = old.entry().to_owned();
                (old.dir, old.lock) = (new.clone(), File::open(&new).ok()?);
                remove_if_unused(&emptied);
                Some(old)
            });
        }
        fs::create_dir_all(new)?;
        Ok(Self { entry, key: key(sandbox, spec), is_from_nothing: old.is_none(), old })
    }

    pub(super) fn layers(&self) -> Layers {
        let new = self.entry.dir.join(LAYERS);
        match &self.old {
            Some(old) => Layers::Advancing { old: old.dir.clone(), new },
            None => Layers::Building(new),
        }
    }

    /// Call once the guest is gone. Returns the entry's size.
    pub fn publish(self, sandbox: &Sandbox, contents: Contents) -> Result<u64> {
        for (index, layer) in contents.layers.iter().flatten().enumerate() {
            fs::write(listing_of(&self.entry.dir, index), layer.listing().encode())?;
        }
        let (head, cap) = (&sandbox.change.head, u64::from(sandbox.settings.cache_mib) << 20);
        let bytes = entries::size_of(&self.entry.dir);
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
        check_for_secrets(sandbox.settings, &self.entry.dir.join(LAYERS))?;
        let given = Some(Given::now(sandbox.settings, &head.commit));
        let (commit, tree) = (head.commit.clone(), head.tree.id().into());
        let seal = Some(seal_of(&self.entry.dir));
        let manifest = Manifest { commit, tree, contents, bytes, given, seal };
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH)?.as_nanos();
        let entry = self.entry.dir.with_file_name(format!("{}-{now:024}", self.key));
        self.entry.publish(&manifest, &entry)?;
        evict(&entry, &self.key, cap);
        Ok(bytes)
    }
}

/// Removes what `newest` replaces, and then the least recently used.
fn evict(newest: &Utf8Path, key: &str, cap: u64) {
    let is_obsolete = |entry: &Utf8Path| has_prefix(entry, key) && entry < newest;
    let mut entries = entries::list(ENTRIES);
    entries.retain(|entry| !(is_obsolete(entry) && remove_if_unused(entry)));
    let sized = entries.iter().filter_map(|entry| Some((entry, manifest_of(entry)?.bytes)));
    let sized: Vec<_> = sized.collect();
    let mut total: u64 = sized.iter().map(|(_, bytes)| bytes).sum();
    for (entry, bytes) in sized {
        if total > cap && entry != newest && remove_if_unused(entry) {
            total -= bytes;
        }
    }
}
