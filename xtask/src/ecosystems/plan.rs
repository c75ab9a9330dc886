//! Turns a test command into the runners that carry it out.

use super::command::Plain;
use super::declared::{self, Declared};
use super::description::{Scripts, Steps};
use super::project::{Project, file_name};
use super::shell::{self, Command, changes_shell};
use super::{ALL, Ecosystem, Kind, Runner, precedence};
use crate::config::SuiteConfig;
use crate::exit::usage;
use anyhow::Result;

/// These start the program that a later word names.
const LAUNCHERS: &[&str] = &["dotenv", "env", "nice", "time", "timeout", "xvfb-run"];
/// Values of `runner` that leave the test command exactly as it is.
const PLAIN: &[&str] = &["command", "junit", "tap"];

/// How one suite's tests are run.
pub struct Plan {
    pub runner: Box<dyn Runner>,
    /// Unknown for a command that we do not recognise.
    pub ecosystem: Option<Ecosystem>,
    /// Steps that come before the runner.
    pub build: String,
    pub line: String,
    pub origin: Origin,
}

/// How a detected command relates to what the project says. See [`super::Suite`].
#[derive(Default)]
pub struct Origin {
    pub source: Option<String>,
    pub omitted: Vec<String>,
    pub is_optional: bool,
    /// Test commands for other directories, each with its own.
    pub elsewhere: Vec<(String, String)>,
    /// It widens the first plan.
    pub is_wider: bool,
}

fn kinds() -> impl Iterator<Item = (Ecosystem, &'static Kind)> {
    Ecosystem::all().flat_map(|it| it.description().runners.iter().map(move |kind| (it, kind)))
}

/// The runner called `name` in the config, or `None` for a plain command.
pub fn runner_named(name: &str) -> Result<Option<(Ecosystem, &'static Kind)>> {
    let lower = name.trim().to_lowercase();
    let wanted =
        lower.trim_end_matches(" test").trim_end_matches(":test").trim_start_matches("cargo-");
    let kind = kinds().find(|(_, kind)| kind.name == wanted);
    if kind.is_none() && !PLAIN.contains(&wanted) {
        let names: Vec<&str> = kinds().map(|(_, kind)| kind.name).chain(PLAIN.to_vec()).collect();
        let hint = format!("set `runner` to one of: {}", names.join(", "));
        return Err(usage(format!("unknown runner `{name}`"), hint));
    }
    Ok(kind)
}

/// What a project's own files say about running its tests.
pub fn usual(project: &Project, ecosystem: Ecosystem, config: &SuiteConfig) -> Vec<Plan> {
    let description = ecosystem.description();
    let kind = || description.runners.iter().find(|kind| (kind.is_used)(project));
    let guessed = || Some(for_line(project, &(kind()?.command)(project), config));
    if let Some(scripts) = &description.commands.scripts {
        let own = (scripts.test_line)(project).map(|line| for_line(project, &line, config));
        let plans = with_other_scripts(own.unwrap_or_default(), project, scripts, config);
        return if plans.is_empty() { guessed().unwrap_or_default() } else { plans };
    }
    let Some(declarations) = &description.commands.declarations else {
        return guessed().unwrap_or_default();
    };
    let Declared { source, lines, wider, elsewhere, mut omitted, .. } =
        declared::find(project, declarations);
    let declared = |lines: &[String], is_wider: bool| -> Vec<Plan> {
        // CI may have installed a library for a wider one.
        let origin = || Origin {
            source: Some(source.clone()),
            is_wider,
            is_optional: is_wider,
            ..Origin::default()
        };
        let plans = lines.iter().flat_map(|line| for_line(project, line, config));
        plans.map(|plan| Plan { origin: origin(), ..plan }).collect()
    };
    let mut plans =
        if lines.is_empty() { guessed().unwrap_or_default() } else { declared(&lines, false) };
    if let Some(first) = plans.first_mut() {
        omitted.retain(|line| !first.line.ends_with(line));
        (first.origin.omitted, first.origin.elsewhere) = (omitted, elsewhere);
        plans.extend(declared(&wider, true));
    }
    plans
}

/// Adds the runners that only the project's CI starts. They may need what only CI has.
fn with_other_scripts(
    mut plans: Vec<Plan>,
    project: &Project,
    scripts: &Scripts,
    config: &SuiteConfig,
) -> Vec<Plan> {
    let had_none = plans.is_empty();
    for line in (scripts.other_lines)(project) {
        let others = for_known_line(project, &line, config).unwrap_or_default();
        let is_about_tests = line.contains("test") || line.contains("spec");
        for other in others {
            let is_known = other.runner.name() != "command";
            if is_known && plans.iter().all(|it| it.runner.name() != other.runner.name()) {
                let origin = Origin { is_optional: !had_none, ..other.origin };
                plans.push(Plan { origin, ..other });
            } else if let Some(step) = shell::last_step(&other.line) {
                let gist = declared::with_variables_in_use(project, &step).line();
                let is_run =
                    plans.iter().any(|it| it.line == other.line || it.line.ends_with(&gist));
                let omitted = plans.first_mut().map(|first| &mut first.origin.omitted);
                if let Some(omitted) = omitted.filter(|it| !is_run && !it.contains(&gist)) {
                    omitted.extend((is_known || is_about_tests).then_some(gist));
                }
            }
        }
    }
    plans
}

/// The project's usual way to start this runner, if it has one.
pub fn for_kind(
    project: &Project,
    ecosystem: Ecosystem,
    kind: &Kind,
    config: &SuiteConfig,
) -> Vec<Plan> {
    let mut plans = usual(project, ecosystem, config);
    plans.retain(|plan| plan.runner.name() == kind.name);
    if plans.is_empty() { for_line(project, &(kind.command)(project), config) } else { plans }
}

/// Takes over a line that ends in a known runner or names a package's script.
pub fn for_line(project: &Project, line: &str, config: &SuiteConfig) -> Vec<Plan> {
    let known = if config.junit.is_none() { for_known_line(project, line, config) } else { None };
    known.unwrap_or_else(|| vec![plain(project, line, config)])
}

fn for_known_line(project: &Project, line: &str, config: &SuiteConfig) -> Option<Vec<Plan>> {
    let steps = shell::parse(line)?;
    let (last, before) = steps.split_last()?;
    let is_preparation =
        |step: &Command| !changes_shell(step) && recognise(project, step).is_none();
    if !before.is_empty() && (line.contains(';') || !before.iter().all(is_preparation)) {
        return None;
    }
    let script = Ecosystem::all().find_map(|ecosystem| {
        let scripts = ecosystem.description().commands.scripts.as_ref()?;
        Some((ecosystem, scripts, (scripts.expand)(project, last)?))
    });
    let mut plans = match script {
        Some((ecosystem, scripts, steps)) => {
            for_script(project, ecosystem, scripts, &steps, config)?
        }
        None => vec![recognise(project, &unwrapped(project, last))?],
    };
    for plan in &mut plans {
        plan.build.insert_str(0, &lines(before));
    }
    Some(plans)
}

/// One ecosystem's wrapper may start another's.
fn unwrapped(project: &Project, command: &Command) -> Command {
    let mut inner = command.clone();
    for ecosystem in ALL.iter().chain(ALL) {
        inner = (ecosystem.commands.unwrap)(project, &inner);
    }
    inner
}

pub fn plain(project: &Project, line: &str, config: &SuiteConfig) -> Plan {
    let readers = ALL.iter().filter_map(|it| it.commands.output_reader).collect();
    let runner = Box::new(Plain::new(project, line, config.junit.as_deref()).reading(readers));
    Plan {
        runner,
        ecosystem: None,
        build: String::new(),
        line: line.into(),
        origin: Origin::default(),
    }
}

/// Steps before the last runner that test nothing build, and every other step is a suite.
fn for_script(
    project: &Project,
    ecosystem: Ecosystem,
    scripts: &Scripts,
    Steps { kept, omitted }: &Steps,
    config: &SuiteConfig,
) -> Option<Vec<Plan>> {
    let steps: Vec<Command> = kept.iter().map(|step| unwrapped(project, step)).collect();
    let is_test = |step: &Command| recognise(project, step).is_some() || (scripts.is_test)(step);
    let last = steps.iter().rposition(is_test).or(steps.len().checked_sub(1))?;
    let (mut build, mut plans) = (String::new(), Vec::new());
    for (index, step) in steps.iter().enumerate() {
        if index < last && !is_test(step) {
            build += &lines(&steps[index..=index]);
            continue;
        }
        let plan = recognise(project, step).unwrap_or_else(|| Plan {
            ecosystem: Some(ecosystem),
            line: step.line(),
            ..plain(project, &(scripts.plain_line)(project, step), config)
        });
        plans.push(Plan { build: build.clone(), ..plan });
    }
    plans.first_mut()?.origin.omitted = omitted.iter().map(Command::line).collect();
    Some(plans)
}

fn lines(steps: &[Command]) -> String {
    steps.iter().map(|step| step.line() + "\n").collect()
}

pub fn recognise(project: &Project, command: &Command) -> Option<Plan> {
    if command.is_compound {
        return None;
    }
    let is_launched = LAUNCHERS.contains(&command.program())
        || ALL.iter().any(|it| it.commands.launchers.contains(&command.program()));
    let starts = 0..if is_launched { command.words.len() } else { 1 };
    starts.filter(|&start| !file_name(command.word(start)).starts_with('-')).find_map(|start| {
        let (launcher, words) = command.words.split_at(start);
        let prefix = [&command.prefix, launcher].concat();
        let launched = Command { prefix, words: words.to_vec(), is_compound: false };
        kinds().find_map(|(ecosystem, kind)| {
            let runner = (kind.recognise)(project, &launched)?;
            if precedence::gives_way(ecosystem, project) {
                return None;
            }
            let (ecosystem, line) = (precedence::to_set_up(ecosystem), command.line());
            Some(Plan { runner, ecosystem, build: String::new(), line, origin: Origin::default() })
        })
    })
}
