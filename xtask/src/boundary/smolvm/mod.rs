//! The microVM backend: one ephemeral `smolvm machine run` for each guest.

mod denials;
mod editor;
mod failure;
mod flags;
mod machine;
mod program;

pub use machine::MACHINES;
pub use program::Smolvm;
