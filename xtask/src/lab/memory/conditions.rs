//! Everything outside a tree and its suite that may bear on a trial.

use crate::ecosystems::toolchains;
use crate::lab::sandbox::{GuestSpec, Sandbox};
use crate::lab::{uses, warm};
use crate::model::Isolation;
use crate::text::digest;
use std::fs::Metadata;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// These change when a system package, or one of the system's Python, is installed.
const SYSTEM: &[&str] = &[
    "/var/lib/dpkg/status",
    "/var/lib/rpm",
    "/var/lib/pacman/local",
    "/lib/apk/db/installed",
    "/usr/local/lib/*/*-packages",
];
/// The same, below each shared toolchain or directory of them.
const INSTALLED: &[&str] = &["", "/*/bin", "/lib/*/site-packages", "/*/lib/*/site-packages"];

/// A digest of the boundary, its settings and its toolchains.
#[derive(Clone, Debug)]
pub struct Conditions(pub(super) String);

impl Conditions {
    pub fn of(sandbox: &Sandbox, spec: &GuestSpec) -> Self {
        let settings = sandbox.settings;
        let values = settings.forwarded_values().into_iter();
        let values: Vec<_> = values.map(|(name, value)| (name, digest(&*value))).collect();
        let network = (&settings.allow_hosts, settings.only_listed_hosts, settings.ssh_agent);
        let limits = (settings.cpus, settings.memory_mib, settings.disk_mib);
        let programs = match sandbox.backend.isolation() {
            // The warm cache's key has its image.
            Isolation::Microvm => 0,
            _ => programs(sandbox, spec),
        };
        let ours = (env!("CARGO_PKG_VERSION"), uses::FILE);
        let all = (warm::key(sandbox, spec), values, network, limits, programs, ours);
        Self(digest(format!("{all:?}")))
    }
}

/// A hash of the size and time of every program that the guest has on its PATH.
fn programs(sandbox: &Sandbox, spec: &GuestSpec) -> u64 {
    let found = toolchains(&sandbox.change.repo.root, &spec.programs);
    let mut hasher = DefaultHasher::new();
    (&found.path, &found.env).hash(&mut hasher);
    let mut sum = hasher.finish();
    let mut add = |path: &Path| {
        let Some(file) = path.metadata().ok().filter(|it| !is_a_lock(path, it)) else { return };
        let mut hasher = DefaultHasher::new();
        (path.as_os_str(), file.size(), file.mtime(), file.mtime_nsec()).hash(&mut hasher);
        sum = sum.wrapping_add(hasher.finish());
    };
    let mut dirs: Vec<_> = found.path.iter().flat_map(|dir| dir.canonicalize()).collect();
    dirs.sort();
    dirs.dedup();
    dirs.iter().flat_map(std::fs::read_dir).flatten().flatten().for_each(|it| add(&it.path()));
    // A version manager touches its directory of shims as each shell starts.
    let roots = found.read_only.iter().filter(|root| !dirs.iter().any(|dir| dir == *root));
    let roots = roots.map(|root| glob::Pattern::escape(root.as_str()));
    let below = roots.flat_map(|root| INSTALLED.iter().map(move |it| format!("{root}{it}")));
    for pattern in below.chain(SYSTEM.iter().map(|&it| it.into())) {
        glob::glob(&pattern).into_iter().flatten().flatten().for_each(|path| add(&path));
    }
    sum
}

/// Such files come and go on PATH while a version manager renews its shims, as after any `pip
/// install`.
fn is_a_lock(path: &Path, file: &Metadata) -> bool {
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    file.is_file() && (is_hidden || file.size() == 0 && file.mode() & 0o111 == 0)
}
