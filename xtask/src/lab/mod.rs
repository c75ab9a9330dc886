//! Turns an experiment into a trial: it boots a guest, keeps its snapshots, and runs the suite.

mod authorities;
mod bench;
mod boot;
mod clean;
mod contract;
mod finder;
mod given;
mod image;
mod layer;
mod listing;
mod orders;
mod packages;
mod repair;
mod roll;
mod sandbox;
mod scratch_home;
mod sifting;
mod signs;
mod survey;
pub mod warm;
mod watch;
mod workspace;

pub use bench::Bench;
pub use clean::clean;
pub use contract::Lab;
pub use finder::{Counterpart, Finder};
pub use roll::Roll;
pub use sandbox::{GuestSpec, Sandbox};
pub use watch::Watch;
pub use workspace::Workspace;
