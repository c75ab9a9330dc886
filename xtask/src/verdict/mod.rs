//! From evidence to verdicts. No I/O happens here.

mod assemble;
mod explain;
mod model;
mod rules;

pub use assemble::{add_observation, conclude};
pub use explain::advise;
pub use model::*;
