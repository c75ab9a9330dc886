//! Cargo and plain commands through the product. The other runners are in the second tier.

mod cargo;
mod commands;
mod maven;
mod reach;

use crate::support::Run;

/// Passed, failed and skipped.
fn counts(run: &Run) -> [u64; 3] {
    ["passed", "failed", "skipped"].map(|kind| run.json()["tests"][kind].as_u64().unwrap())
}
