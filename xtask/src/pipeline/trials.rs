//! Runs the chosen suites, and the inquiry into each failure, in as few boots as their images allow.

use super::boots::Boot;
use crate::ecosystems::Suite;
use crate::exit;
use crate::inquiry::{self, Brief};
use crate::lab::{Bench, Finder, Lab, Sandbox, Workspace};
use crate::model::{
    Experiment, Ledger, Mode, Observation, Problem, Report, Shard, Tests, Version, event,
};
use anyhow::Result;
use camino::Utf8Path;
use std::time::Duration;

/// Of the diff, in the search for deleted and skipped tests.
const MAX_DIFF: usize = 8 << 20;

/// What a request asks of the trials, beyond its settings.
pub struct Scope<'a> {
    pub shard: Option<Shard>,
    pub reruns: Option<u32>,
    pub artifacts: Option<&'a Utf8Path>,
}

struct Run<'a> {
    sandbox: &'a Sandbox<'a>,
    finder: &'a Finder<'a>,
    scope: &'a Scope<'a>,
    report: Report,
    /// What is left for the suites' first runs, and for their inquiries.
    time: Duration,
    budget: Duration,
    last_log: String,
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
    let weakened = inquiry::weakened_tests(&change.diff(MAX_DIFF)?);
    report.notes = [change.notes.clone(), notes, weakened].concat();
    report.shard = scope.shard.map(shard_label);
    let (time, budget) = (settings.timeout, settings.evidence_budget);
    let mut run = Run { sandbox, finder, scope, report, time, budget, last_log: String::new() };
    for boot in boots {
        match run.boot(boot) {
            Ok(()) => {}
            Err(error) if exit::status_of(&error) == exit::USAGE => return Err(error),
            Err(error) => run.report.problems.push(problem_of(&error)),
        }
    }
    inquiry::conclude(&mut run.report, scope.shard.is_none() && !boots.is_empty(), &run.last_log);
    Ok(run.report)
}

impl Run<'_> {
    fn boot(&mut self, (spec, suites): &Boot) -> Result<()> {
        let mut workspace = Workspace::open(self.sandbox, spec)?;
        self.report.images.extend(workspace.image().cloned());
        for suite in suites {
            let mut observation = self.observe(&mut workspace, suite)?;
            self.last_log = std::mem::take(&mut observation.log);
            let is_empty = observation.cases.is_empty() && observation.findings.is_empty();
            if is_empty && suites.len() > 1 && self.scope.shard.is_none() {
                observation.notes.push(format!("The suite {} ran no test.", suite.name));
            }
            inquiry::add_observation(&mut self.report, observation);
        }
        let report = &mut self.report;
        for note in workspace.missing_content() {
            if !report.notes.contains(&note) {
                report.notes.push(note);
            }
        }
        report.denied_hosts.extend(workspace.guest.incidents().denied.into_keys());
        report.denied_hosts.sort();
        report.denied_hosts.dedup();
        Ok(())
    }

    fn observe(&mut self, workspace: &mut Workspace, suite: &Suite) -> Result<Observation> {
        event::status(&format!("{}: running the tests ({})", suite.name, suite.runner.name()));
        let tests = match self.scope.shard {
            Some(shard) if suite.runner.can_shard() => Tests::Shard(shard),
            _ => Tests::All,
        };
        let first = Experiment::new(Version::Change, tests);
        let mut bench = Bench::new(workspace, suite, self.finder);
        let trial = bench.run(&first, self.time)?;
        self.time = self.time.saturating_sub(trial.elapsed);
        if let Some(dir) = self.scope.artifacts
            && !bench.save_artifacts(&trial, dir)?
        {
            let note = "Some artifacts were left out: the limit is 256 MiB and 20,000 files.";
            self.report.notes.push(note.into());
        }
        let brief = Brief {
            suite: suite.name.clone(),
            runner: suite.runner.name().into(),
            can_select: suite.runner.can_select(),
            reruns: self.scope.reruns.unwrap_or(self.sandbox.settings.reruns),
            budget: self.budget,
            missing_paths: bench.workspace.missing_paths(),
        };
        let ledger = Ledger::begin(first, trial);
        let observation = inquiry::investigate(&mut bench, self.sandbox.change, &brief, ledger);
        self.budget = self.budget.saturating_sub(observation.spent);
        Ok(observation)
    }
}

pub fn shard_label(shard: Shard) -> String {
    format!("{}/{}", shard.index, shard.count)
}

pub fn problem_of(error: &anyhow::Error) -> Problem {
    Problem {
        cause: format!("{error:#}"),
        hint: exit::hint_of(error).into(),
        output: String::new(),
        timed_out: exit::status_of(error) == exit::TIMED_OUT,
    }
}
