//! What every ecosystem uses to find its registries.

mod ask;
pub mod certificates;
mod found;
pub mod web;

pub use ask::*;
pub use found::*;
