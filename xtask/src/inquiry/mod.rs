//! Chooses the experiments that show why a test fails, and turns their trials into verdicts.
//!
//! It does no I/O and has no clock: it reaches the world through `Lab` and `Sources` alone.

mod assemble;
mod baseline;
mod brief;
mod culprit;
mod diff;
mod docket;
mod edited_lines;
mod environment;
mod excerpt;
mod explain;
mod identity;
mod intent;
mod investigate;
mod likeness;
mod minimise;
mod names;
mod new_tests;
mod outputs;
mod positions;
mod rates;
mod reruns;
mod rest;
mod retirement;
mod roll_call;
mod rules;
mod sameness;
mod source;
mod subject;
mod suspects;
#[cfg(test)]
mod tests;
mod topic;
mod unexplained;
mod weakened;
mod words;

pub use assemble::{add_observation, conclude, is_in_scope};
pub use brief::{Brief, Prior};
pub use explain::advise;
pub use investigate::investigate;
pub use new_tests::{Sitting, check_new_tests};
pub use source::{body as test_body, is_test_path};
pub use weakened::weakened_tests;
