//! Finds a project's suites, and knows how to run each and read its results.
//!
//! `installers` know where an ecosystem's projects are and how to set them up, `runners` know a
//! test program's command line, and `readers` know a format of results.

mod detect;
mod installers;
mod model;
mod plan;
mod project;
mod readers;
mod runners;
mod scripts;
mod shell;
#[cfg(test)]
mod tests;

pub use detect::detect;
pub use model::*;
