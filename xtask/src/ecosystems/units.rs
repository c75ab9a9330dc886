//! The parts of a suite that can run without each other, and the files that each depends on.
//!
//! Tests that share a process are one unit, since any of them may alter what the others see.

use crate::change::Tree;
use crate::model::TestCase;
use std::collections::{BTreeMap, BTreeSet};

/// Tracked files, from the top of the tree.
pub type Used = BTreeSet<String>;

/// For a runner that starts a process for each part of its suite.
pub trait Units {
    /// The unit that a test belongs to.
    fn of(&self, case: &TestCase) -> String;

    /// The script that runs every unit but these. If units take turns, it calls
    /// `sh "$OBSERVE_FILES/uses.sh" span NAME` as each starts.
    fn script_without(&self, units: &[&str]) -> String;

    /// A script for after the tests, whose output is [`Seen::listing`].
    fn listing(&self) -> String;

    /// The files of each unit that ran, or `None` if the units cannot be told apart. A file that
    /// was used, and is in no unit's set, counts for all of them.
    fn divide(&self, tree: &Tree, seen: &Seen) -> Option<BTreeMap<String, Used>>;

    /// Whether the runner itself opens the repository before its first unit, to no effect on tests.
    fn looks_at_git(&self) -> bool {
        false
    }

    /// The files that the compiler read without telling its build tool, as a macro may.
    fn unlisted(&self, _seen: &Seen) -> Used {
        Used::new()
    }
}

/// What one run of the tests was seen to use.
#[derive(Default)]
pub struct Seen {
    /// Where the guest has the tree.
    pub root: String,
    /// No unit was left out.
    pub is_whole: bool,
    /// Never empty. The first has no name, and starts with the test command.
    pub spans: Vec<Span>,
    /// By their groups in [`super::Suite::built_from`].
    pub built: BTreeMap<String, Used>,
    pub listing: String,
}

/// A stretch of a run, between two looks at the access times.
#[derive(Default)]
pub struct Span {
    pub name: String,
    pub read: Used,
    /// It left a new or changed file, which a later unit might find.
    pub has_litter: bool,
    /// It read a file in `$OBSERVE_PRODUCTS`, such as a program that the project builds.
    pub has_used_products: bool,
}

/// What the units of a run say that they used, where they ran at once and access times cannot tell
/// them apart.
#[derive(Default)]
pub struct Parallel {
    pub units: BTreeMap<String, Used>,
    /// These may have used more than they say.
    pub doubted: BTreeSet<String>,
    /// What the runner used for all of them.
    pub common: Used,
}

impl Parallel {
    /// `is_setting` picks the files that the runner may have read for every unit, unlogged.
    pub fn divide(
        mut self,
        seen: &Seen,
        is_setting: fn(&str) -> bool,
    ) -> Option<BTreeMap<String, Used>> {
        if seen.spans.iter().any(|span| span.has_litter) {
            return None;
        }
        let used = seen.spans.iter().flat_map(|it| &it.read).chain(seen.built.values().flatten());
        let claimed: BTreeSet<&String> = self.units.values().flatten().collect();
        // A doubted unit's claim on every file must not relieve the others of these.
        let common = used.clone().filter(|path| is_setting(path) || !claimed.contains(path));
        self.common.extend(common.cloned());
        for (unit, files) in &mut self.units {
            files.extend(self.common.iter().cloned());
            if self.doubted.contains(unit) {
                files.extend(used.clone().cloned());
            }
        }
        Some(self.units)
    }
}
