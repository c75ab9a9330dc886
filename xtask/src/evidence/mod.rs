//! Runs a suite and, when something fails, the experiments that show why.

mod facts;

pub use facts::*;
