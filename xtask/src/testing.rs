//! Shared by the unit tests.

use proptest::test_runner::{Config, RngSeed};

/// The same `cases` inputs on every run, and no files left behind. `PROPTEST_CASES=N` turns each
/// property into a fuzzer, with that many fresh inputs.
pub fn seeded(cases: u32) -> Config {
    let fuzzing = Config { failure_persistence: None, ..Config::default() };
    match std::env::var_os("PROPTEST_CASES") {
        Some(_) => fuzzing,
        None => Config { cases, rng_seed: RngSeed::Fixed(7), ..fuzzing },
    }
}
