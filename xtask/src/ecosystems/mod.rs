//! Finds a project's suites, and knows how to run each and read its results.
//!
//! `installers` know where an ecosystem's projects are and how to set them up, `runners` know a
//! test program's command line, and `readers` know a format of results.

mod detect;
mod installers;
mod plan;
mod project;
mod provision;
mod readers;
mod runners;
mod scripts;
mod setup;
mod shell;
mod suite;
#[cfg(test)]
mod tests;

pub use detect::detect;
pub use installers::caches;
#[cfg(test)]
pub use provision::Fixture;
pub use provision::{
    Ecosystem, Host, Registries, default_image, read, registries, toolchains, web,
};
pub use suite::*;
