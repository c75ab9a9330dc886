//! bats, the test runner for shell scripts and any other command.

mod reader;
mod runner;

use super::description::Description;
use super::system::{SYSTEM, TOOLCHAIN};
use super::toolchains::Toolchain;

pub const DESCRIPTION: Description = Description {
    version_command: "bats --version",
    toolchain: Toolchain { program: "bats", tools: &["bats"], ..TOOLCHAIN },
    needs_manifest: false,
    runners: &[runner::KIND],
    ..SYSTEM
};
