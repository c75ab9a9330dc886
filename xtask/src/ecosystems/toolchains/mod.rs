//! The host's toolchains for the namespace backend, found from PATH without running anything.

mod finder;
mod managers;
mod shares;
#[cfg(test)]
mod tests;

pub use finder::{Finder, Toolchain};
pub use managers::find;
pub use shares::Toolchains;
