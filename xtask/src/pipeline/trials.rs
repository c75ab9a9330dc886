//! Runs the chosen suites, and the inquiry into each failure, in as few boots as their images allow.

use super::boots::Boot;
use super::coverage::{self, never_reached_the_tests};
use crate::ecosystems::Suite;
use crate::exit;
use crate::inquiry::{self, Brief, Prior};
use crate::lab::{Bench, Counterpart, Finder, GuestSpec, Lab, Roll, Sandbox, Watch, Workspace};
use crate::model::{
    Experiment, Isolation, Ledger, Mode, Observation, Problem, Report, RollCall, Shard, Status,
    Tests, Version, event,
};
use crate::text::without_credentials;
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
    /// The name and directory of each of the change's suites.
    pub dirs: Vec<(String, String)>,
}

struct Run<'a> {
    sandbox: &'a Sandbox<'a>,
    finder: &'a Finder<'a>,
    scope: &'a Scope<'a>,
    report: Report,
    /// What is left for the suites' first runs on each side, and for their inquiries.
    time: Duration,
    base_time: Duration,
    budget: Duration,
    last_log: String,
    has_called_a_roll: bool,
    /// The tests so far that the base does not have.
    newcomers: Vec<String>,
    watch: Watch,
}

/// A suite that is about to run, with what is known of it on the base.
struct Opening<'s> {
    suite: &'s Suite,
    is_lost: bool,
    prior: Prior,
    base_roll: Option<Roll>,
}

impl Opening<'_> {
    fn is_unbuilt_on_base(&self) -> bool {
        matches!(&self.prior, Prior::Trial(trial) if never_reached_the_tests(trial, true))
    }
}

/// `lost` has the suites that only the base has.
pub fn run(
    sandbox: &Sandbox,
    finder: &Finder,
    [boots, lost]: [&[Boot]; 2],
    scope: &Scope,
    notes: Vec<String>,
) -> Result<Report> {
    let Sandbox { change, settings, .. } = sandbox;
    let mut report = Report::new(Mode::Observed, sandbox.backend.isolation());
    report.notes = [change.notes.clone(), notes].concat();
    report.shard = scope.shard.map(shard_label);
    let mut run = Run {
        sandbox,
        finder,
        scope,
        report,
        time: settings.timeout,
        base_time: settings.timeout,
        budget: settings.evidence_budget,
        last_log: String::new(),
        has_called_a_roll: false,
        newcomers: Vec::new(),
        watch: coverage::watch(change, boots.iter().flat_map(|(_, suites)| suites)),
    };
    for (boot, is_lost) in
        boots.iter().map(|it| (it, false)).chain(lost.iter().map(|it| (it, true)))
    {
        match run.boot(boot, is_lost) {
            Ok(()) => {}
            Err(error) if exit::status_of(&error) == exit::USAGE => return Err(error),
            Err(error) => run.report.problems.push(problem_of(&error)),
        }
    }
    if !run.has_called_a_roll {
        run.report.notes.extend(inquiry::weakened_tests(&change.diff(MAX_DIFF)?));
    }
    coverage::conclude(&mut run.report, run.watch);
    inquiry::conclude(&mut run.report, scope.shard.is_none() && !boots.is_empty(), &run.last_log);
    if run.report.isolation == Isolation::None {
        mask_what_tests_read(&mut run.report);
    }
    Ok(run.report)
}

/// On the host a test can print the user's files too, whose secrets we know only by their look.
fn mask_what_tests_read(report: &mut Report) {
    let cases = report.cases.iter_mut().flat_map(|(_, cases)| cases);
    let failures = cases.flat_map(|case| &mut case.failure);
    let texts = (report.classifications.iter_mut().map(|entry| &mut entry.output))
        .chain(report.problems.iter_mut().map(|problem| &mut problem.output))
        .chain(failures.flat_map(|failure| [&mut failure.message, &mut failure.output]));
    for text in texts {
        *text = without_credentials(text);
    }
}

impl Run<'_> {
    fn boot(&mut self, (spec, suites): &Boot, is_lost: bool) -> Result<()> {
        let mut workspace = Workspace::open(self.sandbox, spec)?;
        self.report.images.extend(workspace.image().cloned());
        for opening in self.open_all(&mut workspace, spec, suites, is_lost)? {
            let (suite, name) = (opening.suite, &opening.suite.name);
            let Some(mut observation) = self.observe(&mut workspace, spec, opening)? else {
                continue;
            };
            let is_empty = observation.cases.is_empty() && observation.findings.is_empty();
            let is_empty = is_empty && suite.beside.is_none();
            coverage::drop_repeats(&mut observation, suite, &self.report);
            if is_empty && !is_lost && suites.len() > 1 && self.scope.shard.is_none() {
                observation.notes.push(format!("The suite {name} ran no test."));
            }
            if !is_lost {
                self.last_log = std::mem::take(&mut observation.log);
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

    fn tests(&self, suite: &Suite) -> Tests {
        self.scope.shard.filter(|_| suite.runner.can_shard()).map_or(Tests::All, Tests::Shard)
    }

    /// Without the suites that lack their toolchain, and the spare ones that are not needed.
    fn open_all<'s>(
        &mut self,
        workspace: &mut Workspace,
        spec: &GuestSpec,
        suites: &'s [Suite],
        is_lost: bool,
    ) -> Result<Vec<Opening<'s>>> {
        let mut openings: Vec<Opening> = Vec::new();
        for suite in suites {
            if let Some(lack) = &suite.toolchain.lack {
                self.report.problems.extend(suite.beside.is_none().then(|| lack.clone()));
            } else if !suite.is_spare || openings.last().is_none_or(Opening::is_unbuilt_on_base) {
                openings.push(self.open(workspace, spec, suite, is_lost)?);
            }
            for note in suite.toolchain.notes.iter().filter(|_| !is_lost) {
                if !self.report.notes.contains(note) {
                    self.report.notes.push(note.clone());
                }
            }
        }
        Ok(openings)
    }

    /// Recalls the base's roll, or else takes it now, while the guest has run nothing of the change.
    fn open<'s>(
        &mut self,
        workspace: &mut Workspace,
        spec: &GuestSpec,
        suite: &'s Suite,
        is_lost: bool,
    ) -> Result<Opening<'s>> {
        let change = self.sandbox.change;
        let mut opening = Opening { suite, is_lost, prior: Prior::Nothing, base_roll: None };
        let Some(base) = change.compared_base() else { return Ok(opening) };
        let Counterpart::Own(own) = self.finder.counterpart(change, suite, &base.tree) else {
            return Ok(opening);
        };
        let roll = Roll::of(self.sandbox, spec, &base.tree, &own, &self.tests(suite));
        opening.prior = match roll.recall() {
            Some(results) => Prior::Roll(results),
            None => {
                event::status(&format!("{}: running the base, to learn its tests", suite.name));
                let experiment = Experiment::new(Version::Base, self.tests(suite)).watched();
                let trial =
                    Bench::new(workspace, suite, self.finder).run(&experiment, self.base_time)?;
                self.base_time = self.base_time.saturating_sub(trial.elapsed);
                roll.remember(&trial.results);
                Prior::Trial(trial.into())
            }
        };
        Ok(Opening { base_roll: Some(roll), ..opening })
    }

    /// `None` for an optional suite that turns out not to build here.
    fn observe(
        &mut self,
        workspace: &mut Workspace,
        spec: &GuestSpec,
        opening: Opening,
    ) -> Result<Option<Observation>> {
        let change = self.sandbox.change;
        let has_base = change.compared_base().is_some();
        let may_be_unbuilt = !has_base || opening.is_unbuilt_on_base();
        let Opening { suite, is_lost, prior, base_roll } = opening;
        if is_lost && suite.is_optional && may_be_unbuilt {
            return Ok(None);
        }
        if !is_lost {
            event::status(&format!("{}: running the tests ({})", suite.name, suite.runner.name()));
        }
        let first = Experiment::new(Version::Change, self.tests(suite));
        let mut bench = Bench::new(workspace, suite, self.finder).lost_if(is_lost);
        let trial = bench.run_watching(&first, self.time, &mut self.watch)?;
        if suite.is_optional && may_be_unbuilt && never_reached_the_tests(&trial, has_base) {
            self.time = self.time.saturating_sub(trial.elapsed);
            coverage::leave_out(&mut self.report, suite, &trial);
            return Ok(None);
        }
        self.report.untested.add_commands(suite.omitted.iter().filter(|_| !is_lost).cloned());
        // Today's change is often tomorrow's base. Nothing of a pull request is kept.
        if !is_lost && !change.is_fetched {
            Roll::of(self.sandbox, spec, &change.head.tree, suite, &first.tests)
                .remember(&trial.results);
        }
        self.time = self.time.saturating_sub(trial.elapsed);
        if let Some(dir) = self.scope.artifacts
            && !is_lost
            && !bench.save_artifacts(&trial, dir)?
        {
            let note = "Some artifacts were left out: the limit is 256 MiB and 20,000 files.";
            self.report.notes.push(note.into());
        }
        let others = self.scope.dirs.iter().filter(|(name, _)| is_lost || *name != suite.name);
        let brief = Brief {
            root: bench.guest_root(),
            dir: suite.dir.clone(),
            other_dirs: others.map(|(_, dir)| dir.clone()).collect(),
            successors: if is_lost { self.newcomers.clone() } else { Vec::new() },
            suite: suite.name.clone(),
            runner: suite.runner.name().into(),
            can_select: suite.runner.can_select(),
            reruns: self.scope.reruns.unwrap_or(self.sandbox.settings.reruns),
            budget: self.budget,
            missing_paths: bench.workspace.missing_paths(),
        };
        let ledger = Ledger::begin(first, trial);
        let observation = inquiry::investigate(&mut bench, change, &brief, prior, ledger);
        self.has_called_a_roll |=
            matches!(observation.roll_call, RollCall::Taken | RollCall::Outdated);
        let ran = observation.cases.iter().filter(|case| case.status != Status::Skipped);
        match observation.roll_call {
            RollCall::NotTaken => self.newcomers.extend(ran.map(|case| case.name.clone())),
            _ => self.newcomers.extend(observation.newcomers.iter().cloned()),
        }
        if let (RollCall::Outdated, Some(roll)) = (observation.roll_call, base_roll) {
            roll.forget();
        }
        self.budget = self.budget.saturating_sub(observation.spent);
        Ok(Some(observation))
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
