//! What has changed in a guest since its last stamp. The guest says so itself, and may lie, but
//! all that its answer can affect is its own files.

use super::listing::{Expected, Listing, Name, WORKSPACE, ancestors, directory, path_of};
use crate::exit::cannot_observe;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet, HashSet};

/// The guest touches this file as a survey begins, so one that works lists it.
pub const PROOF: &str = "state/snapshots/tick";

/// A survey that failed would read as if nothing had changed, and let one trial see another's files.
pub fn check(output: &[u8]) -> Result<()> {
    let proof = format!("f./{PROOF}");
    if output.split(|&byte| byte == 0).any(|record| record == proof.as_bytes()) {
        return Ok(());
    }
    Err(cannot_observe(
        "cannot tell which files have changed in the guest, so its runs cannot be kept apart",
        "the guest needs a working sh and find, and a clock that is not set back; no test is blamed",
    ))
}

/// Paths here have no final slash.
#[derive(Default)]
pub struct Survey<'a> {
    /// New or changed, and no directories.
    pub files: BTreeSet<&'a [u8]>,
    pub directories: BTreeMap<&'a [u8], Touch>,
    /// Everything that is now directly inside one of `directories`.
    entries: HashSet<&'a [u8]>,
    /// The directories above the places that carry over.
    pub holders: HashSet<&'a [u8]>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Touch {
    /// It is new, or has gained or lost an entry.
    Entries,
    /// Only its own record changed, as by a rename.
    Moved,
    /// Its permissions are unusual, and may be a test's doing.
    Permissions,
}

impl<'a> Survey<'a> {
    /// Reads the output of `survey` in `guest/snapshots.sh`. `roots` are never removed.
    pub fn parse(output: &'a [u8], roots: &[&'a str]) -> Self {
        let mut survey = Self::default();
        for record in output.split(|&byte| byte == 0) {
            let (kind, path) = match record {
                [b'.', b'/', path @ ..] => (b'.', path),
                [kind, b'.', b'/', path @ ..] => (*kind, path),
                _ => continue,
            };
            match kind {
                _ if path == PROOF.as_bytes() => {}
                b'.' => drop(survey.entries.insert(path)),
                b'f' => drop(survey.files.insert(path)),
                b'e' => drop(survey.directories.insert(path, Touch::Entries)),
                b'm' => drop(survey.directories.insert(path, Touch::Moved)),
                b'p' => drop(survey.directories.insert(path, Touch::Permissions)),
                _ => survey.holders.extend(ancestors(path)),
            }
        }
        survey.holders.extend(roots.iter().map(|root| root.as_bytes()));
        survey
    }

    /// Everything that may differ from `expected`, whose first listing is the tracked files. A
    /// directory's name means only that it may be a new one.
    pub fn damage(&self, expected: &Expected) -> BTreeSet<Name> {
        let missing = self.missing(expected);
        let tracked = expected.0[0];
        let has_lost_directory = missing.iter().any(|path| !tracked.children(path).is_empty());
        let mut damaged: BTreeSet<Name> = self.files.iter().map(|path| path.to_vec()).collect();
        for (&path, &touch) in &self.directories {
            damaged.insert(if touch == Touch::Permissions { path.into() } else { directory(path) });
            // A directory that was moved here brings files that look untouched.
            if (touch == Touch::Moved || has_lost_directory) && path.starts_with(WORKSPACE) {
                damaged.extend(tracked.at(path).cloned());
            }
        }
        damaged.extend(missing);
        damaged
    }

    /// The same changes, as a listing to lay over `expected`.
    pub fn listing(&self, expected: &Expected) -> Listing {
        let mut names: Vec<Name> = self.files.iter().map(|path| path.to_vec()).collect();
        let directories = self.directories.keys().filter(|path| !self.holders.contains(*path));
        names.extend(directories.map(|path| directory(path)));
        let missing = self.missing(expected);
        let removed = missing.iter().flat_map(|path| expected.at(path).into_keys().cloned());
        // Such a directory counts as replaced, so that it is renewed when the layer goes.
        let replaced = self.directories.iter().filter(|(_, touch)| **touch == Touch::Permissions);
        let removed = removed.chain(replaced.map(|(path, _)| directory(path)));
        Listing::new(names, removed.collect())
    }

    /// The paths that are gone, or have turned from a file into a directory or back.
    fn missing(&self, expected: &Expected) -> BTreeSet<Name> {
        let mut missing = BTreeSet::new();
        for dir in self.directories.keys() {
            for name in expected.0.iter().flat_map(|listing| listing.children(dir)) {
                let path = path_of(name);
                let has_other_kind = if path == name {
                    self.directories.contains_key(path)
                } else {
                    self.files.contains(path)
                };
                if has_other_kind || !self.entries.contains(path) {
                    missing.insert(path.to_vec());
                }
            }
        }
        missing.retain(|path| !expected.at(path).is_empty());
        missing
    }
}
