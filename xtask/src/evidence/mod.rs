//! Runs a suite and, when something fails, the experiments that show why.

mod culprit;
mod environment;
mod facts;
mod intent;
mod investigate;
mod lab;
mod reruns;
mod source;
mod subject;
mod weakened;
mod words;

pub use facts::*;
pub use investigate::{Plan, observe};
pub use lab::{Lab, state_name};
pub use source::is_test_path;
pub use weakened::weakened_tests;
