//! Finds the registries that the user's own tools use, so that mirrors work unconfigured.

#[cfg(test)]
mod tests;

use super::Ecosystem;
use super::discovery::{AskImage, Found, Source, Tools, certificates, visit, without_login};
use super::host::{Host, read};
use crate::config::{Allowlist, Settings, cache};
use crate::model::event;
use crate::text::digest;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::{BTreeMap, BTreeSet};

const NOTES: &str = "registries-3";
/// These kept a token that was part of a URL's path.
const UNSAFE_NOTES: [&str; 2] = ["registries-1", "registries-2"];

/// How a guest reaches the registries that the user's own tools use. It holds no credential.
#[derive(Debug, Default)]
pub struct Registries {
    pub hosts: Allowlist,
    pub env: BTreeMap<String, String>,
    /// Files by their path under the guest's HOME, such as `.cargo/config.toml`.
    pub home_files: BTreeMap<String, String>,
    pub certificates: Option<certificates::Certificates>,
    /// Local package directories to bind read-only, each at its host path.
    pub read_only: Vec<Utf8PathBuf>,
    withheld: BTreeSet<String>,
    /// What could not be discovered. The user has been warned of each.
    pub problems: Vec<String>,
}

impl Registries {
    /// Names each registry whose token the guest lacks, unless a forwarded variable has its URL.
    pub fn warn_of_withheld_tokens(&self, settings: &Settings) {
        let forwarded = settings.forwarded_values();
        let urls = forwarded.iter().flat_map(|(_, value)| value.split([' ', ',', '|']));
        let urls: Vec<String> = urls.map(without_login).collect();
        for url in self.withheld.iter().filter(|url| !urls.iter().any(|it| it.contains(*url))) {
            event::warn(&format!(
                "the guest gets {url}, without what looks like a token. If it needs that \
                 registry, put the whole URL in the tool's own variable, such as PIP_INDEX_URL or \
                 NPM_CONFIG_REGISTRY, and forward that with --env"
            ));
        }
    }
}

/// `scratch` is an empty private directory outside any repository. `image` is set for a microVM.
pub fn registries(
    ecosystems: &[Ecosystem],
    scratch: &Utf8Path,
    image: Option<(&str, AskImage)>,
) -> Result<Registries> {
    let host = Host::current(None);
    let tools = Tools { host: &host, scratch, image, visit: &visit };
    let ecosystems: BTreeSet<_> = ecosystems.iter().copied().collect();
    let found = ecosystems.into_iter().map(|ecosystem| recall_or_discover(ecosystem, &tools));
    Ok(combine(&host, found.collect()))
}

fn recall_or_discover(ecosystem: Ecosystem, tools: &Tools) -> Found {
    let source = &ecosystem.description().registries;
    let note = cache::recall(NOTES, &fingerprint(source, tools));
    if let Some(found) = note.and_then(|note| serde_json::from_str(&note).ok()) {
        return found;
    }
    UNSAFE_NOTES.into_iter().for_each(cache::forget_all);
    let found = (source.discover)(tools);
    match (&found.problem, serde_json::to_string(&found)) {
        (Some(problem), _) => event::warn(&format!(
            "{problem}, so installing may fail; --allow-host NAME admits a host that is denied"
        )),
        // Asking can add an index to the cargo home, so the fingerprint is taken anew.
        (None, Ok(note)) => cache::remember(NOTES, &fingerprint(source, tools), &note),
        (None, Err(_)) => {}
    }
    found
}

fn fingerprint(source: &Source, tools: &Tools) -> String {
    let host = tools.host;
    let matters = |name: &str| source.variables.iter().any(|p| name.to_uppercase().starts_with(p));
    let variables: Vec<_> = host.env.iter().filter(|(name, _)| matters(name)).collect();
    let programs: Vec<_> = source.programs.iter().map(|name| host.program(name)).collect();
    let files = (source.files)(host).into_iter().map(|file| (read(&file).map(digest), file));
    let image = if programs.contains(&None) { tools.image.map(|(name, _)| name) } else { None };
    format!("{:?}", (source.programs, programs, variables, files.collect::<Vec<_>>(), image))
}

fn combine(host: &Host, found: Vec<Found>) -> Registries {
    let mut all = Registries::default();
    let mut authorities = Vec::new();
    for found in found {
        all.hosts.0.extend(found.hosts.iter().filter_map(|host| host.parse().ok()));
        all.env.extend(found.env);
        all.home_files.extend(found.home_files);
        all.read_only.extend(found.directories.into_iter().filter(|dir| may_bind(host, dir)));
        all.withheld.extend(found.withheld);
        all.problems.extend(found.problem);
        authorities.extend(found.authorities);
    }
    all.read_only.sort();
    all.read_only.dedup_by(|inner, outer| inner.starts_with(outer));
    all.certificates = certificates::bundle(host, authorities);
    all
}

/// A package directory is shared unless it could be, hold or lie in a checkout.
fn may_bind(host: &Host, dir: &Utf8Path) -> bool {
    let Ok(real) = dir.canonicalize_utf8() else { return false };
    let holds_us = std::env::current_dir().is_ok_and(|current| current.starts_with(&real));
    let mut above = real.ancestors().take_while(|dir| !host.is_home(dir));
    real.is_dir() && host.may_share(&real) && !holds_us && !above.any(|d| d.join(".git").exists())
}
