//! Finds a project's suites, and knows how to set each up, run it and read its results.
//!
//! Each ecosystem's folder fills in a `description::Description`, and `known` lists them.

mod autotools;
mod bats;
mod cmake;
mod command;
mod companions;
mod declared;
mod description;
mod detect;
mod discovery;
mod go;
mod host;
mod image;
mod install;
mod known;
mod layout;
mod make;
mod makefile;
mod maven;
mod meson;
mod node;
mod plan;
mod precedence;
mod project;
mod python;
mod readers;
mod registries;
mod reporting;
mod ruby;
mod runner;
mod rust;
mod score;
mod setup;
mod shell;
mod stops;
mod suite;
mod system;
#[cfg(test)]
mod tests;
mod toolchains;
mod units;
mod versions;
mod yaml;

pub use companions::with_companions;
pub use detect::{command_line, detect, dir_of};
pub use discovery::{certificates, web};
#[cfg(test)]
pub use host::Fixture;
pub use host::{Host, read};
pub use install::*;
pub use known::*;
pub use registries::{Registries, registries};
pub use runner::*;
pub use score::*;
pub use suite::*;
pub use units::*;
pub use versions::use_installed_toolchains;

// Most files here need these, and take them in one line with the names above.
use project::{Paths, Project};
pub use project::{file_name, join, parent};
use shell::Command;
