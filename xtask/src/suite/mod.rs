//! Finds a project's suites, and knows how to run each and read its results.

mod model;

pub use model::*;

use crate::change::Tree;
use crate::config::SuiteConfig;
use anyhow::Result;

/// The tree's suites. `command`, unless empty, is the one test command to run, in `dir`.
pub fn detect(
    _tree: &Tree,
    _configured: &[SuiteConfig],
    _command: &[String],
    _dir: &str,
) -> Result<Vec<Suite>> {
    anyhow::bail!("not built yet")
}
