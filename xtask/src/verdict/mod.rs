//! From evidence to verdicts. No I/O happens here.

mod model;

pub use model::*;
