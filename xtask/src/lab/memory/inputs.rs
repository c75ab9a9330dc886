//! The tracked files that a trial depended on, in all and unit by unit.

use crate::change::Tree;
use crate::ecosystems::{Units, Used};
use crate::lab::uses::{HISTORY, Log};
use crate::model::TestCase;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::time::{SystemTime, UNIX_EPOCH};

/// What no key covers, such as the date, changes with time.
const LIFETIME_SECS: u64 = 7 * 24 * 60 * 60;

/// Files by their places in the tree's list, which an edit of their contents leaves as it is.
pub type Places = BTreeSet<u32>;
/// The place of the repository's history.
pub const GIT: u32 = u32::MAX;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Inputs {
    /// Every unit depends on these.
    pub(super) shared: Places,
    /// Empty if the suite is one unit.
    pub(super) units: BTreeMap<String, Places>,
    /// Some reads may be missing, so these prove nothing of another tree.
    pub has_gaps: bool,
    /// When the oldest of its units ran.
    since: u64,
}

impl Inputs {
    /// `besides` has further files that every unit depends on.
    pub fn of(
        log: &Log,
        besides: Used,
        tree: &Tree,
        units: Option<&dyn Units>,
        cases: &[TestCase],
    ) -> Self {
        let seen = &log.seen;
        let divided = units.and_then(|units| {
            let files = units.divide(tree, seen)?;
            cases.iter().all(|case| files.contains_key(&units.of(case))).then_some(files)
        });
        let units = divided.unwrap_or_default();
        let claimed: BTreeSet<&String> = units.values().flatten().collect();
        let used = seen.spans.iter().flat_map(|it| &it.read).chain(seen.built.values().flatten());
        let shared = used.filter(|path| !claimed.contains(path));
        let paths: Vec<&[u8]> = tree.raw_paths().collect();
        let place = |path: &String| match path == HISTORY {
            true => Some(GIT),
            false => place_of(&paths, path.as_bytes()),
        };
        Self {
            shared: shared.chain(&log.prepared).chain(&besides).filter_map(place).collect(),
            units: (units.iter())
                .map(|(unit, files)| (unit.clone(), files.iter().filter_map(place).collect()))
                .collect(),
            has_gaps: false,
            since: now(),
        }
    }

    pub fn is_divided(&self) -> bool {
        !self.units.is_empty()
    }

    pub(super) fn is_current(&self) -> bool {
        now().checked_sub(self.since).is_some_and(|age| age < LIFETIME_SECS)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &u32> {
        self.units.values().flatten().chain(&self.shared)
    }

    /// Adds what `earlier` knows of the units that this trial left out.
    pub(super) fn carry_over(&mut self, earlier: &Self, left_out: &[String]) {
        self.shared.extend(&earlier.shared);
        for (unit, files) in earlier.units.iter().filter(|(unit, _)| left_out.contains(unit)) {
            self.units.entry(unit.clone()).or_insert_with(|| files.clone());
        }
        self.since = earlier.since;
    }
}

pub(super) fn place_of(sorted: &[&[u8]], path: &[u8]) -> Option<u32> {
    sorted.binary_search(&path).ok().map(|at| at as u32)
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}
