//! A tree's roll: its tests and how each did, remembered so that a green run needs no second one.
//!
//! Only a tree's own code may have a say in its roll. A base's is therefore taken before anything of
//! the change has run in the guest.

use super::sandbox::{GuestSpec, Sandbox};
use super::warm;
use crate::change::Tree;
use crate::config::cache;
use crate::ecosystems::{Selection, Suite};
use crate::model::{Results, TestCase, Tests};
use crate::text::masked;

/// A new format gets a new name.
const KIND: &str = "rolls-v1";
const MAX_ROLLS: usize = 200;
const MAX_BYTES: u64 = 256 << 20;

/// Where one roll is filed: under everything that decides which tests run.
pub struct Roll(String);

impl Roll {
    /// `suite` is as `tree` has it.
    pub fn of(
        sandbox: &Sandbox,
        spec: &GuestSpec,
        tree: &Tree,
        suite: &Suite,
        tests: &Tests,
    ) -> Self {
        let Suite { dir, prelude, build, services, runner, .. } = suite;
        let setup: Vec<&str> = suite.setup.iter().map(|step| &*step.script).collect();
        let selection =
            if let Tests::Shard(it) = tests { Selection::Shard(*it) } else { Selection::All };
        let run = (runner.script(selection), runner.files(), runner.reports());
        let guest =
            (warm::key(sandbox, spec), &sandbox.settings.forwarded, env!("CARGO_PKG_VERSION"));
        Self(format!("{:?}", (tree.content_id(), dir, prelude, setup, build, services, run, guest)))
    }

    pub fn recall(&self) -> Option<Results> {
        let (is_nameless, cases): (bool, Vec<TestCase>) =
            serde_json::from_str(&cache::recall(KIND, &self.0)?).ok()?;
        Some(Results { cases, is_nameless, ..Results::default() })
    }

    /// A run that may have left tests out is no roll, and one that names a secret is not stored.
    pub fn remember(&self, results: &Results) {
        if results.breakage.is_none()
            && !results.may_have_stopped
            && let Ok(note) = serde_json::to_string(&(results.is_nameless, &results.cases))
            && masked(&note) == note
        {
            cache::remember(KIND, &self.0, &note);
            cache::keep_newest(KIND, MAX_ROLLS, MAX_BYTES);
        }
    }

    pub fn forget(&self) {
        cache::forget(KIND, &self.0);
    }
}
