//! Turns a test command into the runners that carry it out.

use super::installers::node::Package;
use super::project::{Project, file_name};
use super::runners::command::Plain;
use super::runners::{KINDS, Kind};
use super::shell::{self, Command};
use super::{Ecosystem, Runner, scripts};
use crate::config::SuiteConfig;

/// These start the program that a later word names.
const LAUNCHERS: &[&str] =
    &["c8", "dotenv", "env", "env-cmd", "nice", "node", "nyc", "time", "timeout", "uv", "xvfb-run"];

/// How one suite's tests are run.
pub struct Plan {
    pub runner: Box<dyn Runner>,
    /// Unknown for a command that we do not recognise.
    pub ecosystem: Option<Ecosystem>,
    /// Steps that come before the runner.
    pub build: String,
    pub line: String,
}

/// What a project's own files say about running its tests.
pub fn usual(project: &Project, ecosystem: Ecosystem, config: &SuiteConfig) -> Vec<Plan> {
    if ecosystem == Ecosystem::Node
        && let Some(script) = Package::of(project).test_script()
    {
        return for_line(project, &format!("npm run {script}"), config);
    }
    let kind = KINDS.iter().find(|kind| kind.ecosystem == ecosystem && (kind.is_used)(project));
    kind.map_or_else(Vec::new, |kind| for_line(project, &(kind.command)(project), config))
}

/// The project's usual way to start this runner, if it has one.
pub fn for_kind(project: &Project, kind: &Kind, config: &SuiteConfig) -> Vec<Plan> {
    let mut plans = usual(project, kind.ecosystem, config);
    plans.retain(|plan| plan.runner.name() == kind.name);
    if plans.is_empty() { for_line(project, &(kind.command)(project), config) } else { plans }
}

/// Takes over a line that ends in a known runner or names a package's script.
pub fn for_line(project: &Project, line: &str, config: &SuiteConfig) -> Vec<Plan> {
    let known = || {
        let steps = shell::parse(line).filter(|_| config.junit.is_none())?;
        let (last, before) = steps.split_last()?;
        let is_preparation =
            |step: &Command| !scripts::changes_shell(step) && recognise(project, step).is_none();
        if !before.is_empty() && (line.contains(';') || !before.iter().all(is_preparation)) {
            return None;
        }
        let mut plans = match scripts::expand(project, last) {
            Some(steps) => for_script(project, &steps, config)?,
            None => vec![recognise(project, &scripts::unwrapped(project, last))?],
        };
        for plan in &mut plans {
            plan.build.insert_str(0, &lines(before));
        }
        Some(plans)
    };
    known().unwrap_or_else(|| vec![plain(project, line, config)])
}

pub fn plain(project: &Project, line: &str, config: &SuiteConfig) -> Plan {
    let runner = Box::new(Plain::new(project, line, config.junit.as_deref()));
    Plan { runner, ecosystem: None, build: String::new(), line: line.into() }
}

/// Steps before the first runner build, and every step from there on is a suite.
fn for_script(project: &Project, steps: &[Command], config: &SuiteConfig) -> Option<Vec<Plan>> {
    let is_test = |step: &Command| recognise(project, step).is_some() || scripts::is_test(step);
    let first = steps.iter().position(is_test).or(steps.len().checked_sub(1))?;
    let mut build = lines(&steps[..first]);
    let mut plans = Vec::new();
    for (index, step) in steps.iter().enumerate().skip(first) {
        if index > first && !is_test(step) && steps[index..].iter().any(is_test) {
            build += &lines(&steps[index..=index]);
            continue;
        }
        let plan = recognise(project, step).unwrap_or_else(|| Plan {
            ecosystem: Some(Ecosystem::Node),
            line: step.line(),
            ..plain(project, &scripts::speaking_tap(project, step), config)
        });
        plans.push(Plan { build: build.clone(), ..plan });
    }
    Some(plans)
}

fn lines(steps: &[Command]) -> String {
    steps.iter().map(|step| step.line() + "\n").collect()
}

fn recognise(project: &Project, command: &Command) -> Option<Plan> {
    if command.is_compound {
        return None;
    }
    let is_launched = LAUNCHERS.contains(&command.program());
    let starts = 0..if is_launched { command.words.len() } else { 1 };
    starts.filter(|&start| !file_name(command.word(start)).starts_with('-')).find_map(|start| {
        let (launcher, words) = command.words.split_at(start);
        let prefix = [&command.prefix, launcher].concat();
        let launched = Command { prefix, words: words.to_vec(), is_compound: false };
        KINDS.iter().find_map(|kind| {
            let runner = (kind.recognise)(project, &launched)?;
            let ecosystem = Some(kind.ecosystem);
            Some(Plan { runner, ecosystem, build: String::new(), line: command.line() })
        })
    })
}
