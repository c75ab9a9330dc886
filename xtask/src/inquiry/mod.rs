//! Chooses the experiments that show why a test fails, and turns their trials into verdicts.

mod assemble;
mod culprit;
mod environment;
mod explain;
mod intent;
mod investigate;
mod reruns;
mod rules;
mod source;
mod subject;
mod weakened;
mod words;

pub use assemble::{add_observation, conclude};
pub use explain::advise;
pub use investigate::{Plan, observe};
pub use source::is_test_path;
pub use weakened::weakened_tests;
