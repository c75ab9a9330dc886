//! Chooses the suites for a change, and runs them in as few boots as their images allow.

use super::args::ObserveArgs;
use super::plan::Boot;
use crate::change::{Change, Tree};
use crate::config::Settings;
use crate::evidence::{self, Lab, Plan};
use crate::exit::{self, usage};
use crate::sandbox::warm::{self, Layers};
use crate::sandbox::{GuestSpec, Sandbox, WarmCacheUnusable, Workspace};
use crate::suite::{self, Selection, Shard, Suite};
use crate::text::terminal;
use crate::verdict::{self, Mode, Problem, Report};
use anyhow::Result;
use camino::Utf8Path;
use std::time::Instant;

/// How suites are found in any version of the tree.
pub struct Finder<'a> {
    settings: &'a Settings,
    command: &'a [String],
    dir: String,
}

impl<'a> Finder<'a> {
    /// A test command runs where the user typed it, if the tree under test has that directory.
    pub fn new(change: &Change, settings: &'a Settings, command: &'a [String]) -> Self {
        let here = Utf8Path::new(".").canonicalize_utf8().unwrap_or_default();
        let dir = here.strip_prefix(&change.repo.root).map(Utf8Path::to_string).unwrap_or_default();
        let exists = change.head.tree.paths().any(|path| Utf8Path::new(path).starts_with(&dir));
        Self { settings, command, dir: if exists { dir } else { String::new() } }
    }

    pub fn all_in(&self, tree: &Tree) -> Result<Vec<Suite>> {
        suite::detect(tree, &self.settings.suites, self.command, &self.dir)
    }

    pub fn one_in(&self, tree: &Tree, name: &str) -> Option<Suite> {
        self.all_in(tree).ok()?.into_iter().find(|suite| suite.name == name)
    }
}

/// The suites to run, and notes on those left out.
pub fn choose(
    finder: &Finder,
    change: &Change,
    args: &ObserveArgs,
) -> Result<(Vec<Suite>, Vec<String>)> {
    let mut suites = finder.all_in(&change.head.tree)?;
    if let Some(unknown) =
        args.suite.iter().find(|name| !suites.iter().any(|suite| suite.name == **name))
    {
        let names: Vec<&str> = suites.iter().map(|suite| suite.name.as_str()).collect();
        return Err(usage(
            format!("there is no suite named `{unknown}`"),
            format!("choose from: {}", names.join(", ")),
        ));
    }
    let mut notes = Vec::new();
    if !args.suite.is_empty() {
        suites.retain(|suite| args.suite.contains(&suite.name));
    } else if change.compared_base().is_some() {
        let unaffected = suites.extract_if(.., |suite| !is_affected(suite, &change.files));
        notes.extend(unaffected.map(|suite| {
            format!("Skipped the suite {}: the change touches none of its paths.", suite.name)
        }));
    }
    // Suites that cannot be split are dealt out whole.
    if let Some(Shard { index, count }) = args.shard {
        let mut turns = (1..=count).cycle();
        suites.retain(|suite| suite.runner.can_shard() || turns.next() == Some(index));
    }
    Ok((suites, notes))
}

fn is_affected(suite: &Suite, files: &[String]) -> bool {
    let covers = |pattern: &String| {
        let pattern = pattern.trim().trim_start_matches("./");
        let glob = glob::Pattern::new(pattern).ok();
        files.iter().any(|file| {
            glob.as_ref().is_none_or(|glob| glob.matches(file))
                || Utf8Path::new(file).starts_with(pattern)
        })
    };
    suite.paths.is_empty() || suite.paths.iter().any(covers)
}

pub fn run(
    sandbox: &Sandbox,
    finder: &Finder,
    boots: &[Boot],
    args: &ObserveArgs,
    notes: Vec<String>,
) -> Result<Report> {
    let Sandbox { change, settings, .. } = sandbox;
    let mut report = Report::new(Mode::Observed, sandbox.backend.isolation());
    report.notes = [change.notes.clone(), notes, evidence::weakened_tests(change)?].concat();
    report.shard = args.shard.map(shard_label);
    let mut plan = Plan {
        change,
        selection: Selection::All,
        deadline: Instant::now() + settings.timeout,
        budget: settings.evidence_budget,
        reruns: args.reruns.unwrap_or(settings.reruns),
        artifacts: args.artifacts.as_deref(),
    };
    let mut log = String::new();
    for boot in boots {
        match run_boot(sandbox, finder, boot, args.shard, &mut plan, &mut report) {
            Ok(last_log) => log = last_log,
            Err(error) if exit::status_of(&error) == exit::USAGE => return Err(error),
            Err(error) => report.problems.push(problem_of(&error)),
        }
    }
    verdict::conclude(&mut report, args.shard.is_none() && !boots.is_empty(), &log);
    Ok(report)
}

/// Boots a guest with the change's tree, over the warm cache if there is one.
pub fn open_workspace<'a>(
    sandbox: &'a Sandbox,
    spec: &GuestSpec,
) -> Result<(Layers, Workspace<'a>)> {
    if let Some(cached) = warm::find(sandbox, spec) {
        terminal::status(&format!("starting from the warm cache of {}", &cached.commit[..9]));
        let layers = Layers::Over(cached);
        match Workspace::open(sandbox, spec, &layers) {
            Err(error) if error.is::<WarmCacheUnusable>() => {
                terminal::warn(&format!("{error}, so this run starts cold"));
            }
            opened => return Ok((layers, opened?)),
        }
    }
    Ok((Layers::Cold, Workspace::open(sandbox, spec, &Layers::Cold)?))
}

/// Returns the last suite's log.
fn run_boot(
    sandbox: &Sandbox,
    finder: &Finder,
    (spec, suites): &Boot,
    shard: Option<Shard>,
    plan: &mut Plan,
    report: &mut Report,
) -> Result<String> {
    let booting = Instant::now();
    let (layers, mut workspace) = open_workspace(sandbox, spec)?;
    plan.deadline += booting.elapsed();
    let cached = if let Layers::Over(cached) = &layers { Some(cached) } else { None };
    report.images.extend(workspace.guest.image().cloned());
    report.notes.extend(
        workspace
            .guest
            .missing_content()
            .into_iter()
            .filter(|note| !report.notes.contains(note))
            .collect::<Vec<_>>(),
    );

    let mut log = String::new();
    for suite in suites {
        terminal::status(&format!("{}: running the tests ({})", suite.name, suite.runner.name()));
        let is_intact = !workspace.has_forgotten_setup;
        let has_setup = |cached: &&warm::Cached| {
            is_intact && cached.set_up.contains(&evidence::state_name(suite))
        };
        let redetect = |tree: &Tree, name: &str| finder.one_in(tree, name);
        let mut lab = Lab::new(&mut workspace, suite, &redetect, sandbox);
        lab.set_up_for = cached.filter(has_setup).map(|cached| cached.tree.clone());
        plan.selection =
            shard.filter(|_| suite.runner.can_shard()).map_or(Selection::All, Selection::Shard);
        let mut observation = evidence::observe(&mut lab, plan)?;
        log = std::mem::take(&mut observation.log);
        if observation.cases.is_empty()
            && observation.findings.is_empty()
            && suites.len() > 1
            && shard.is_none()
        {
            observation.notes.push(format!("The suite {} ran no test.", suite.name));
        }
        verdict::add_observation(report, observation);
    }
    report.denied_hosts.extend(workspace.guest.incidents().denied.into_keys());
    report.denied_hosts.sort();
    report.denied_hosts.dedup();
    Ok(log)
}

pub fn shard_label(shard: Shard) -> String {
    format!("{}/{}", shard.index, shard.count)
}

pub fn problem_of(error: &anyhow::Error) -> Problem {
    let hint = error.downcast_ref::<exit::Stop>().map(|stop| stop.hint.clone()).unwrap_or_default();
    Problem {
        cause: format!("{error:#}"),
        hint,
        output: String::new(),
        timed_out: exit::status_of(error) == exit::TIMED_OUT,
    }
}
