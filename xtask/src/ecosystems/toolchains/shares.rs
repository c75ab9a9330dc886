//! Collects what to bind, and the links that lead to it, into the fewest safe mounts.

use crate::ecosystems::host::{Host, children, inside};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeMap, BTreeSet};

const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];
const MAX_LINKS: usize = 40;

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

/// Every guest has these already.
pub fn is_system(path: &Utf8Path) -> bool {
    SYSTEM.iter().any(|dir| inside(path, Utf8Path::new(dir)))
}

pub struct Shares<'a> {
    host: &'a Host,
    bound: BTreeSet<String>,
    links: BTreeMap<String, Utf8PathBuf>,
    withheld: Vec<Utf8PathBuf>,
}

/// A real path, and the links that were followed to reach it.
pub struct Route {
    pub real: Utf8PathBuf,
    links: Vec<(String, Utf8PathBuf)>,
}

impl<'a> Shares<'a> {
    pub fn new(host: &'a Host) -> Self {
        Self { host, bound: BTreeSet::new(), links: BTreeMap::new(), withheld: Vec::new() }
    }

    /// `None` if the path is missing, or leads through a link that the guest cannot have.
    pub fn route(&self, path: &Utf8Path) -> Option<Route> {
        let mut route = Route { real: Utf8PathBuf::new(), links: Vec::new() };
        let mut real = String::new();
        let mut pending: Vec<String> = path.as_str().rsplit('/').map(str::to_owned).collect();
        while let Some(name) = pending.pop() {
            if name == ".." {
                real.truncate(real.rfind('/').unwrap_or(0));
            }
            if matches!(name.as_str(), "" | "." | "..") {
                continue;
            }
            let next = format!("{real}/{name}");
            match Utf8Path::new(&next).read_link_utf8() {
                Ok(target) if route.links.len() < MAX_LINKS => {
                    if target.is_absolute() {
                        real.clear();
                    }
                    pending.extend(target.as_str().rsplit('/').map(str::to_owned));
                    route.links.push((next, target));
                }
                Err(error) if error.kind() == std::io::ErrorKind::InvalidInput => real = next,
                _ => return None,
            }
        }
        route.real = if real.is_empty() { "/".into() } else { real.into() };
        route.links.retain(|(link, _)| !is_system(link.as_ref()) && !link.starts_with("/etc/"));
        // A link may stand where a home does: it shows nothing of what the home holds.
        let allowed = |link: &Utf8Path| self.host.may_share(&link.join("-"));
        route.links.iter().all(|(link, _)| allowed(link.as_ref())).then_some(route)
    }

    /// Makes the route's links in the guest.
    pub fn keep_links(&mut self, route: Route) -> Utf8PathBuf {
        self.links.extend(route.links);
        route.real
    }

    /// Whether the guest will find `path`.
    pub fn bind(&mut self, path: &Utf8Path) -> bool {
        let allowed = |route: &Route| is_system(&route.real) || self.host.may_share(&route.real);
        let Some(route) = self.route(path).filter(allowed) else { return false };
        let real = self.keep_links(route);
        if !is_system(&real) {
            self.bound.insert(real.into_string());
        }
        true
    }

    pub fn has(&self, real: &Utf8Path) -> bool {
        is_system(real) || self.bound.iter().any(|dir| inside(real, dir.as_ref()))
    }

    /// Keeps a file from the guest even if a directory above it is bound.
    pub fn withhold(&mut self, path: &Utf8Path) {
        if path.is_file() {
            self.withheld.extend(path.canonicalize_utf8());
        }
    }

    pub fn finish(mut self) -> Toolchains {
        self.withheld.sort();
        self.withheld.dedup();
        let mut read_only = Vec::new();
        for path in std::mem::take(&mut self.bound) {
            self.bind_around_withheld(path.into(), &mut read_only);
        }
        let covered = |path: &Utf8Path| read_only.iter().any(|dir| inside(path, dir));
        let links = self.links.into_iter().map(|(link, target)| (Utf8PathBuf::from(link), target));
        let links = links.filter(|(link, _)| !covered(link)).collect();
        let hidden = self.withheld.into_iter().filter(|path| is_system(path)).collect();
        Toolchains { read_only, links, hidden, ..Default::default() }
    }

    fn bind_around_withheld(&mut self, path: Utf8PathBuf, read_only: &mut Vec<Utf8PathBuf>) {
        if read_only.iter().any(|dir| inside(&path, dir)) {
            return;
        }
        if !self.withheld.iter().any(|secret| inside(secret, &path)) {
            return read_only.push(path);
        }
        for child in children(&path) {
            match child.read_link_utf8() {
                Ok(target) => drop(self.links.insert(child.into_string(), target)),
                Err(_) => self.bind_around_withheld(child, read_only),
            }
        }
    }
}
