//! Turns an experiment into a trial: images, snapshots and the warm cache.

pub mod bench;
mod clean;
mod finder;
pub mod image;
mod packages;
pub mod sandbox;
pub mod warm;
mod workspace;

pub use bench::{Lab, state_name};
pub use clean::clean;
pub use finder::Finder;
pub use sandbox::{GuestSpec, Sandbox};
pub use workspace::Workspace;
