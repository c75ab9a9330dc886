//! Runs the chosen suites, and the inquiry into each failure, in as few boots as their images allow.

use super::boots::Boot;
use crate::change::Tree;
use crate::ecosystems::Selection;
use crate::exit;
use crate::inquiry::{self, Plan};
use crate::lab::warm::{self, Layers};
use crate::lab::{Finder, Lab, Sandbox, Workspace};
use crate::model::{Mode, Problem, Report, Shard, event};
use anyhow::Result;
use camino::Utf8Path;
use std::time::Instant;

/// What a request asks of the trials, beyond its settings.
pub struct Scope<'a> {
    pub shard: Option<Shard>,
    pub reruns: Option<u32>,
    pub artifacts: Option<&'a Utf8Path>,
}

pub fn run(
    sandbox: &Sandbox,
    finder: &Finder,
    boots: &[Boot],
    scope: &Scope,
    notes: Vec<String>,
) -> Result<Report> {
    let Sandbox { change, settings, .. } = sandbox;
    let mut report = Report::new(Mode::Observed, sandbox.backend.isolation());
    report.notes = [change.notes.clone(), notes, inquiry::weakened_tests(change)?].concat();
    report.shard = scope.shard.map(shard_label);
    let mut plan = Plan {
        change,
        selection: Selection::All,
        deadline: Instant::now() + settings.timeout,
        budget: settings.evidence_budget,
        reruns: scope.reruns.unwrap_or(settings.reruns),
        artifacts: scope.artifacts,
    };
    let mut log = String::new();
    for boot in boots {
        match run_boot(sandbox, finder, boot, scope.shard, &mut plan, &mut report) {
            Ok(last_log) => log = last_log,
            Err(error) if exit::status_of(&error) == exit::USAGE => return Err(error),
            Err(error) => report.problems.push(problem_of(&error)),
        }
    }
    inquiry::conclude(&mut report, scope.shard.is_none() && !boots.is_empty(), &log);
    Ok(report)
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
    let layers = warm::find(sandbox, spec).map_or(Layers::Cold, Layers::Over);
    let mut workspace = Workspace::open(sandbox, spec)?;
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
        event::status(&format!("{}: running the tests ({})", suite.name, suite.runner.name()));
        let is_intact = !workspace.has_forgotten_setup;
        let has_setup = |cached: &&warm::Cached| {
            is_intact && cached.set_up.contains(&crate::lab::state_name(suite))
        };
        let redetect = |tree: &Tree, name: &str| finder.one_in(tree, name);
        let mut lab = Lab::new(&mut workspace, suite, &redetect, sandbox);
        lab.set_up_for = cached.filter(has_setup).map(|cached| cached.tree.clone());
        plan.selection =
            shard.filter(|_| suite.runner.can_shard()).map_or(Selection::All, Selection::Shard);
        let mut observation = inquiry::observe(&mut lab, plan)?;
        log = std::mem::take(&mut observation.log);
        if observation.cases.is_empty()
            && observation.findings.is_empty()
            && suites.len() > 1
            && shard.is_none()
        {
            observation.notes.push(format!("The suite {} ran no test.", suite.name));
        }
        inquiry::add_observation(report, observation);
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
