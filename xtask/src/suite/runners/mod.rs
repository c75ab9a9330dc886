//! The test programs that we know. Each is one file, and one entry in [`KINDS`].

mod cargo;
mod command;

use super::Runner;
use super::project::Project;
use super::shell::{self, Command};
use crate::config::SuiteConfig;
use crate::exit::usage;
use crate::sandbox::Ecosystem;
use anyhow::Result;

/// Within an ecosystem, the first that a project uses is its runner.
const KINDS: &[Kind] = &[cargo::KIND];

/// Values of `runner` that leave the test command exactly as it is.
const PLAIN: &[&str] = &["command", "junit", "tap"];

pub struct Kind {
    name: &'static str,
    ecosystem: Ecosystem,
    /// Runs all of a project's tests.
    pub command: &'static str,
    is_used: fn(&Project) -> bool,
    /// The runner for a command, if the command is this program's.
    recognise: fn(&Project, &Command) -> Option<Box<dyn Runner>>,
}

/// How one suite's tests are run.
pub struct Plan {
    pub runner: Box<dyn Runner>,
    /// Unknown for a command that we do not recognise.
    pub ecosystem: Option<Ecosystem>,
    /// Steps that come before the runner.
    pub build: String,
    pub line: String,
}

/// The runner called `name` in the config, or `None` for a plain command.
pub fn named(name: &str) -> Result<Option<&'static Kind>> {
    let wanted = name.trim().to_lowercase();
    let kind = KINDS.iter().find(|kind| kind.name == wanted);
    if kind.is_none() && !PLAIN.contains(&wanted.as_str()) {
        let names: Vec<&str> = KINDS.iter().map(|kind| kind.name).chain(PLAIN.to_vec()).collect();
        let hint = format!("set `runner` to one of: {}", names.join(", "));
        return Err(usage(format!("unknown runner `{name}`"), hint));
    }
    Ok(kind)
}

/// What a project's own files say about running its tests.
pub fn usual(project: &Project, ecosystem: Ecosystem, config: &SuiteConfig) -> Option<Plan> {
    let kind = KINDS.iter().find(|kind| kind.ecosystem == ecosystem && (kind.is_used)(project))?;
    Some(plan(project, kind.command, config))
}

pub fn plan_for_kind(project: &Project, kind: &Kind) -> Plan {
    plan(project, kind.command, &SuiteConfig::default())
}

/// Takes over a line that is one known runner, and leaves any other as it is.
pub fn plan(project: &Project, line: &str, config: &SuiteConfig) -> Plan {
    let known = || match &shell::parse(line)?[..] {
        [command] if config.junit.is_none() => recognise(project, command),
        _ => None,
    };
    known().unwrap_or_else(|| plain(project, line, config))
}

pub fn plain(project: &Project, line: &str, config: &SuiteConfig) -> Plan {
    let runner = Box::new(command::Plain::new(project, line, config.junit.as_deref()));
    Plan { runner, ecosystem: None, build: String::new(), line: line.into() }
}

fn recognise(project: &Project, command: &Command) -> Option<Plan> {
    KINDS.iter().filter(|_| !command.is_compound).find_map(|kind| {
        let runner = (kind.recognise)(project, command)?;
        let ecosystem = Some(kind.ecosystem);
        Some(Plan { runner, ecosystem, build: String::new(), line: command.line() })
    })
}
