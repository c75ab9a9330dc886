//! Shared by the unit tests.

use proptest::test_runner::{Config, RngSeed};

/// The same `cases` inputs on every run, and no files left behind.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
