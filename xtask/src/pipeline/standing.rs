//! What has been done about a base, and so whether the warm cache should move to it.

use super::opening::Opening;
use crate::change::{Change, Side};
use crate::config::cache;
use crate::lab::warm::Cached;

/// With more of the base's files changed than this, a renewal pays for itself.
const STALE_AFTER_FILES: usize = 50;

const BASES: &str = "bases-v1";
const MAX_BASES: usize = 100;
pub const SEEN: &str = "seen";
pub const CACHED: &str = "cached";
pub const REFUSED: &str = "refused";

pub struct Standing<'a> {
    base: &'a Side,
    note: String,
}

impl<'a> Standing<'a> {
    pub fn of(base: &'a Side, cap_mib: u32, openings: &[&mut Opening]) -> Self {
        let keys: Vec<_> = openings.iter().flat_map(|it| &it.base).map(|it| &it.key).collect();
        Self { base, note: format!("{} {cap_mib} {keys:?}", base.commit) }
    }

    pub fn mark(&self, state: &str) {
        cache::remember(BASES, &self.note, state);
        cache::keep_newest(BASES, MAX_BASES, u64::MAX);
    }

    /// A base that is new here is marked as seen.
    pub fn is_due(
        &self,
        change: &Change,
        cached: Option<&Cached>,
        openings: &[&mut Opening],
    ) -> bool {
        let commit = &self.base.commit;
        let has_to_run = || openings.iter().any(|it| it.lacks_base());
        match (cache::recall(BASES, &self.note).as_deref(), cached) {
            (Some(REFUSED), _) => false,
            (_, None) => true,
            (_, Some(cached)) if !cached.has_layers() => true,
            (Some(CACHED), _) => false,
            (_, Some(cached)) if cached.commit == *commit => has_to_run(),
            (_, Some(cached)) if change.is_in_history_of(commit, &cached.commit) => false,
            // A base that serves twice is likely to serve again.
            (Some(_), _) => true,
            (None, Some(cached)) => {
                self.mark(SEEN);
                has_to_run() || self.is_far_from(cached, openings)
            }
        }
    }

    fn is_far_from(&self, cached: &Cached, openings: &[&mut Opening]) -> bool {
        let tree = &self.base.tree;
        let files = tree.store().differences(cached.tree.id(), tree.id());
        let is_input = |path: &[u8]| {
            openings.iter().any(|it| it.suite.is_installed_from(&String::from_utf8_lossy(path)))
        };
        !files.is_ok_and(|files| {
            files.len() <= STALE_AFTER_FILES && !files.iter().any(|file| is_input(&file.new.path))
        })
    }
}
