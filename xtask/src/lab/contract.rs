//! What an inquiry may ask for. `Bench` answers from a guest, and tests from a script.

use crate::model::{Experiment, Location, Question, TestCase, Trial, Version};
use anyhow::Result;
use std::time::Duration;

/// A lab for one suite.
pub trait Lab {
    /// The trial starts from a snapshot of its own tree after set-up, and sees nothing that another
    /// left behind. A run that passes `limit` is stopped, and is a trial too.
    fn run(&mut self, experiment: &Experiment, limit: Duration) -> Result<Trial>;

    fn inspect(&mut self, question: &Question) -> Result<bool>;

    /// Where a test is written, with the change or on the base.
    fn locate(&self, case: &TestCase, version: &Version) -> Option<Location>;

    /// Whether a run of the failing tests alone was seen to do without this changed file.
    fn is_unread(&self, _path: &str) -> bool {
        false
    }

    /// Whether an edit of this file means installing the dependencies anew.
    fn is_installed_from(&self, path: &str) -> bool;
}
