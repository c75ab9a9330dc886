//! The host's toolchains for the namespace backend, found from PATH without running anything.

mod managers;
mod programs;
mod shares;
#[cfg(test)]
mod tests;

use super::host::Host;
use camino::{Utf8Path, Utf8PathBuf};
use shares::Shares;
use std::collections::{BTreeMap, BTreeSet};

const SYSTEM_PATH: &[&str] = &["/usr/local/bin", "/usr/bin", "/bin"];

/// The host's toolchains, for the namespace backend. `/usr` and the like are always there.
#[derive(Debug, Default)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Toolchains {
    /// Directories and files to bind read-only, each at its host path. None holds a credential.
    pub read_only: Vec<Utf8PathBuf>,
    /// Links to make in the guest, as path and target, for programs whose directory is not bound.
    pub links: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    /// Files under `/usr` that may hold a credential, to cover with an empty one.
    pub hidden: Vec<Utf8PathBuf>,
    /// The guest's whole PATH.
    pub path: Vec<Utf8PathBuf>,
    pub env: BTreeMap<String, String>,
}

/// Nothing inside `checkout`, or that contains it, is ever bound.
pub fn toolchains(checkout: &Utf8Path) -> Toolchains {
    find(&Host::current(Some(checkout)), checkout)
}

struct Finder<'a> {
    host: &'a Host,
    checkout: &'a Utf8Path,
    shares: Shares<'a>,
    /// Whether each prefix that was looked at is an installation.
    prefixes: BTreeMap<String, bool>,
    path: Vec<Utf8PathBuf>,
    env: BTreeMap<String, String>,
}

fn find(host: &Host, checkout: &Utf8Path) -> Toolchains {
    let mut finder = Finder {
        host,
        checkout,
        shares: Shares::new(host),
        prefixes: BTreeMap::new(),
        path: Vec::new(),
        env: BTreeMap::new(),
    };
    let mut seen = BTreeSet::new();
    for dir in host.search_path().chain(SYSTEM_PATH.iter().map(Utf8Path::new)) {
        if seen.insert(dir.as_str()) {
            finder.add_path_entry(dir);
        }
    }
    finder.add_rustup();
    finder.add_downloads();
    Toolchains { path: finder.path, env: finder.env, ..finder.shares.finish() }
}

impl Finder<'_> {
    fn set(&mut self, name: &str, value: impl ToString) {
        self.env.insert(name.into(), value.to_string());
    }
}
