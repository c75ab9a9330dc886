//! Sees which of the changed files one trial builds or loads.

use crate::change::Change;
use crate::ecosystems::Suite;
use crate::text::quote;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const FUNCTIONS: &str = include_str!("guest/reads.sh");
/// Each costs a process in the guest. Of a larger change, the rest is not looked at.
const MAX_WATCHED: usize = 500;

/// The changed files that no suite has been seen to use, from the top of the tree.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Watch {
    pub unread: BTreeSet<String>,
    /// There are changed files of which we cannot tell.
    pub is_blind: bool,
    /// Lock files that set-up had to rewrite.
    pub stale_locks: BTreeSet<String>,
}

impl Watch {
    pub fn of(change: &Change, is_wanted: impl Fn(&str) -> bool) -> Self {
        let files = change.files.iter().filter(|it| change.head.tree.has(it) && is_wanted(it));
        let unread = files.clone().take(MAX_WATCHED).cloned().collect();
        Self { unread, is_blind: files.count() > MAX_WATCHED, ..Self::default() }
    }

    /// Takes over what an earlier trial of the same tree saw.
    pub fn recall(&mut self, earlier: &Self) {
        self.unread.retain(|path| earlier.unread.contains(path));
        self.is_blind |= earlier.is_blind;
        self.stale_locks.extend(earlier.stale_locks.iter().cloned());
    }

    /// The list for the guest, whose tree is at `root`.
    pub(super) fn list(&self, root: &str) -> String {
        self.unread.iter().map(|path| format!("{root}/{path}\0")).collect()
    }

    /// `list` is where the guest has that.
    pub(super) fn script(list: &str, function: &str) -> String {
        format!("watched={}\n{FUNCTIONS}{function}", quote(list))
    }

    /// An install that trees share may read anything, as `git describe` does, but it depends only
    /// on its inputs. What a tree's own set-up reads may be built.
    pub(super) fn after_set_up(&mut self, suite: &Suite, root: &str, read: &str) {
        self.unread.retain(|path| !suite.is_installed_from(path));
        if suite.setup.iter().any(|step| step.sharing.is_none()) {
            self.forget(root, read.split('\0'));
        }
    }

    /// `unbuilt` has a line for each file that was read and then passed over.
    pub(super) fn after_tests(&mut self, root: &str, read: &str, unbuilt: &str) {
        if !read.ends_with("canary\0") {
            self.is_blind |= !std::mem::take(&mut self.unread).is_empty();
        }
        let unbuilt: BTreeSet<&str> = unbuilt.lines().collect();
        self.forget(root, read.split('\0').filter(|path| !unbuilt.contains(path)));
    }

    fn forget<'a>(&mut self, root: &str, paths: impl Iterator<Item = &'a str>) {
        for path in paths.filter_map(|path| path.strip_prefix(root)?.strip_prefix('/')) {
            self.unread.remove(path);
        }
    }
}
