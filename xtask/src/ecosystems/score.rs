//! What a runner has told of its tests so far. It is only shown, and decides nothing.

use crate::model::Status;
use crate::model::event::Counts;
use crate::text::clip;

/// So many failures are named as they happen.
pub const MAX_FAILED_SO_FAR: usize = 20;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Score {
    pub counts: Counts,
    /// The first tests that have failed.
    pub failed: Vec<String>,
    /// For a runner whose word on this is too weak to judge a hang by.
    pub running: Option<String>,
}

impl Score {
    pub fn add(&mut self, status: Status, name: impl FnOnce() -> String) {
        self.counts.add(status);
        if status == Status::Failed && self.failed.len() < MAX_FAILED_SO_FAR {
            self.failed.push(clip(&name(), 1000));
        }
    }

    pub fn running(self, running: Option<String>) -> Self {
        Self { running, ..self }
    }
}
