//! The variables that a guest was given while it made a warm cache. Set-up may have kept their
//! values in any form, so the entry is only for runs that are given the same.

use crate::config::{Settings, secrets_of};
use crate::exit::cannot_observe;
use crate::text::{digest, one_line};
use anyhow::Result;
use camino::Utf8Path;
use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use zeroize::Zeroizing;

/// A shorter value turns up in files by chance.
const SHORTEST_SOUGHT: usize = 10;
const CHUNK: u64 = 4 << 20;

/// A salted digest of each value, by name.
#[derive(Serialize, Deserialize)]
pub struct Given(BTreeMap<String, String>);

impl Given {
    pub fn now(settings: &Settings, salt: &str) -> Self {
        let values = settings.forwarded_values().into_iter();
        Self(values.map(|(name, value)| (name, digest(digest(&*value) + salt))).collect())
    }

    /// A variable of these that `other` lacks, or has another value of.
    pub fn first_unlike(&self, other: &Self) -> Option<&String> {
        self.0.iter().find(|(name, value)| other.0.get(*name) != Some(value)).map(|it| it.0)
    }
}

/// Refuses an entry that holds a forwarded secret. Call once the guest is gone.
pub fn check_for_secrets(settings: &Settings, entry: &Utf8Path) -> Result<()> {
    let forwarded = settings.forwarded_values();
    let mut sought = Vec::new();
    for (name, value) in &forwarded {
        let secrets = secrets_of(name, value).into_iter().filter(|it| it.len() >= SHORTEST_SOUGHT);
        sought.extend(secrets.map(|secret| (name, Finder::new(secret))));
    }
    let mut pending: Vec<PathBuf> = Vec::from_iter(sought.first().map(|_| entry.into()));
    while let Some(path) = pending.pop() {
        let kind = path.symlink_metadata()?.file_type();
        if kind.is_dir() {
            for inner in fs::read_dir(&path)? {
                pending.push(inner?.path());
            }
        } else if kind.is_file()
            && let Some(name) = first_in(&path, &sought)?
        {
            let place = path.strip_prefix(entry).unwrap_or(&path).to_string_lossy();
            return Err(cannot_observe(
                format!("{name} was written to {}, so nothing was cached", one_line(&place, 300)),
                "have set-up or the build read it from the environment each time, and store it nowhere",
            ));
        }
    }
    Ok(())
}

fn first_in<'a>(path: &Path, sought: &[(&'a String, Finder)]) -> io::Result<Option<&'a String>> {
    let overlap = sought.iter().map(|(_, secret)| secret.needle().len()).max().unwrap_or(0);
    let (mut file, mut window) = (File::open(path)?, Zeroizing::new(Vec::new()));
    while (&mut file).take(CHUNK).read_to_end(&mut window)? > 0 {
        if let Some((name, _)) = sought.iter().find(|(_, secret)| secret.find(&window).is_some()) {
            return Ok(Some(name));
        }
        let done = window.len().saturating_sub(overlap);
        window.drain(..done);
    }
    Ok(None)
}
