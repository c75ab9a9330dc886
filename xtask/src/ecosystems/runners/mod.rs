//! The test programs that we know. Each is one file, and one entry in [`KINDS`].

mod cargo;
pub mod command;
mod go;
mod jest;
mod mocha;
mod nextest;
mod node;
mod playwright;
mod pytest;
mod reporting;
mod unittest;
mod vitest;

use super::project::Project;
use super::shell::Command;
use super::{Ecosystem, Runner};
use crate::exit::usage;
use anyhow::Result;

/// Within an ecosystem, the first that a project uses is its runner.
pub const KINDS: &[Kind] = &[
    nextest::KIND,
    cargo::KIND,
    unittest::KIND,
    pytest::KIND,
    vitest::KIND,
    jest::KIND,
    mocha::KIND,
    playwright::KIND,
    node::KIND,
    go::KIND,
];

/// Values of `runner` that leave the test command exactly as it is.
const PLAIN: &[&str] = &["command", "junit", "tap"];

pub struct Kind {
    pub name: &'static str,
    pub ecosystem: Ecosystem,
    pub is_used: fn(&Project) -> bool,
    /// The line that runs all of a project's tests.
    pub command: fn(&Project) -> String,
    /// The runner for a command, if the command is this program's.
    pub recognise: fn(&Project, &Command) -> Option<Box<dyn Runner>>,
}

/// The runner called `name` in the config, or `None` for a plain command.
pub fn named(name: &str) -> Result<Option<&'static Kind>> {
    let lower = name.trim().to_lowercase();
    let wanted =
        lower.trim_end_matches(" test").trim_end_matches(":test").trim_start_matches("cargo-");
    let kind = KINDS.iter().find(|kind| kind.name == wanted);
    if kind.is_none() && !PLAIN.contains(&wanted) {
        let names: Vec<&str> = KINDS.iter().map(|kind| kind.name).chain(PLAIN.to_vec()).collect();
        let hint = format!("set `runner` to one of: {}", names.join(", "));
        return Err(usage(format!("unknown runner `{name}`"), hint));
    }
    Ok(kind)
}
