//! Runs the chosen suites, and the inquiry into each failure, in as few boots as their images allow.

use super::boots::Boot;
use super::coverage::{self, never_reached_the_tests};
use super::new_tests::{Checker, Due};
use super::opening::{Opening, Reliance};
use super::request::TestCheck;
use super::{first_run, keeping, warm};
use crate::boundary::{is_interrupted, soften_interrupt};
use crate::ecosystems::Suite;
use crate::exit;
use crate::inquiry::{self, Brief, Prior, Sitting};
use crate::lab::memory::Conditions;
use crate::lab::{
    Bench, Finder, GuestSpec, Recorded, Sandbox, Site, Station, Times, Watch, Wishes,
};
use crate::model::{
    Experiment, Isolation, Ledger, Mode, Observation, Problem, Report, RollCall, Shard, Status,
    Tests, Version, event,
};
use crate::text::without_credentials;
use anyhow::Result;
use camino::Utf8Path;
use std::collections::HashSet;
use std::time::Duration;

/// Of the diff, in the search for deleted and skipped tests.
const MAX_DIFF: usize = 8 << 20;

/// What a request asks of the trials, beyond its settings.
pub struct Scope<'a> {
    pub runs_all: bool,
    pub shard: Option<Shard>,
    pub reruns: Option<u32>,
    pub test_check: TestCheck,
    pub artifacts: Option<&'a Utf8Path>,
    /// The name and directory of each of the change's suites.
    pub dirs: Vec<(String, String)>,
}

struct Run<'a> {
    sandbox: &'a Sandbox<'a>,
    finder: &'a Finder<'a>,
    scope: &'a Scope<'a>,
    reliance: &'a Reliance<'a>,
    report: Report,
    /// What is left for the suites' first runs on each side, and for their inquiries.
    time: Duration,
    base_time: Duration,
    budget: Duration,
    last_log: String,
    has_called_a_roll: bool,
    /// The tests so far that the base does not have, if a lost suite's may have moved there.
    newcomers: Option<Vec<String>>,
    watch: Watch,
    checker: Checker,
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
    // Only a run leaves artifacts, or a tree to keep.
    let leaves_out = !scope.runs_all && scope.artifacts.is_none() && !settings.keep;
    let mut run = Run {
        reliance: &Reliance::new(change, !settings.cold && !settings.keep, leaves_out),
        sandbox,
        finder,
        scope,
        report,
        time: settings.timeout,
        base_time: settings.timeout,
        budget: settings.evidence_budget,
        last_log: String::new(),
        has_called_a_roll: false,
        newcomers: (!lost.is_empty()).then(Vec::new),
        watch: coverage::watch(change, boots.iter().flat_map(|(_, suites)| suites)),
        checker: Checker::new(scope.test_check, settings.evidence_budget),
    };
    for (boot, is_lost) in
        boots.iter().map(|it| (it, false)).chain(lost.iter().map(|it| (it, true)))
    {
        match run.boot(boot, is_lost) {
            _ if is_interrupted() => break,
            Ok(()) => {}
            Err(error) if exit::status_of(&error) == exit::USAGE => return Err(error),
            Err(error) => run.report.problems.push(problem_of(&error)),
        }
    }
    soften_interrupt(false);
    if is_interrupted() {
        run.report.interrupt();
    } else {
        if !run.has_called_a_roll {
            run.report.notes.extend(inquiry::weakened_tests(&change.diff(MAX_DIFF)?));
        }
        run.checker.conclude(change, &mut run.report);
    }
    // Suites that widen one another have much the same to say.
    let mut said = HashSet::new();
    run.report.notes.retain(|note| said.insert(note.clone()));
    run.report.images.dedup();
    run.report.denied_hosts.sort();
    run.report.denied_hosts.dedup();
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
    let texts =
        (report.classifications.iter_mut().flat_map(|it| [&mut it.output, &mut it.excerpt]))
            .chain(report.problems.iter_mut().map(|problem| &mut problem.output))
            .chain(failures.flat_map(|failure| [&mut failure.message, &mut failure.output]));
    for text in texts {
        *text = without_credentials(text);
    }
}

impl Run<'_> {
    fn boot(&mut self, (spec, suites): &Boot, is_lost: bool) -> Result<()> {
        let mut site = Site::new(self.sandbox, spec, None);
        let mut due = Vec::new();
        let ended = self.observe_all(&mut site, spec, suites, is_lost, &mut due);
        self.take_in_guest(&site);
        for due in due.into_iter().take_while(|_| !is_interrupted()) {
            self.checker.check(&mut site, self.finder, due, &mut self.report);
        }
        ended
    }

    fn take_in_guest(&mut self, site: &Site) {
        let (Some(workspace), report) = (&site.booted, &mut self.report) else { return };
        report.images.extend(workspace.image().cloned());
        for note in workspace.missing_content() {
            if !report.notes.contains(&note) {
                report.notes.push(note);
            }
        }
        report.denied_hosts.extend(workspace.guest.incidents().denied.into_keys());
    }

    fn observe_all<'s>(
        &mut self,
        site: &mut Site,
        spec: &GuestSpec,
        suites: &'s [Suite],
        is_lost: bool,
        due: &mut Vec<Due<'s>>,
    ) -> Result<()> {
        for opening in self.open_all(site, spec, suites, is_lost)? {
            if is_interrupted() {
                break;
            }
            let (suite, name) = (opening.suite, &opening.suite.name);
            let Some((mut observation, unaffected)) = self.observe(site, opening, due)? else {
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
            let cases = observation.cases.iter().filter(|case| case.status == Status::Passed);
            self.report.tests.unaffected +=
                cases.filter(|it| unaffected.contains(&it.name)).count();
            inquiry::add_observation(&mut self.report, observation);
        }
        Ok(())
    }

    fn tests(&self, suite: &Suite) -> Tests {
        self.scope.shard.filter(|_| suite.runner.can_shard()).map_or(Tests::All, Tests::Shard)
    }

    /// Without the suites that lack their toolchain, and the spare ones that are not needed. What
    /// has to be learnt of the base is learnt here, before anything of the change has run.
    fn open_all<'s>(
        &mut self,
        site: &mut Site,
        spec: &GuestSpec,
        suites: &'s [Suite],
        is_lost: bool,
    ) -> Result<Vec<Opening<'s>>> {
        let (reliance, conditions) = (self.reliance, Conditions::of(self.sandbox, spec));
        let mut recalled = Vec::new();
        for suite in suites {
            match &suite.toolchain.lack {
                Some(lack) => {
                    self.report.problems.extend(suite.beside.is_none().then(|| lack.clone()))
                }
                None => {
                    let setting = (self.finder, &conditions, reliance);
                    recalled.push(Opening::recall(suite, self.tests(suite), is_lost, setting));
                }
            }
            for note in suite.toolchain.notes.iter().filter(|_| !is_lost) {
                if !self.report.notes.contains(note) {
                    self.report.notes.push(note.clone());
                }
            }
        }
        if !is_lost && recalled.iter().any(|it| !it.suite.is_spare && it.needs_guest(reliance)) {
            let (limit, report) = (self.base_time, &mut self.report);
            let spent =
                warm::follow_base(self.sandbox, spec, &mut recalled, reliance, limit, report)?;
            self.base_time = self.base_time.saturating_sub(spent);
        }
        let mut openings: Vec<Opening> = Vec::new();
        for mut opening in recalled {
            let suite = opening.suite;
            if suite.is_spare && !openings.last().is_none_or(Opening::is_unbuilt_on_base) {
                continue;
            }
            if opening.lacks_base() && reliance.change.compared_base().is_some() {
                event::status(&format!("{}: running the base, to learn its tests", suite.name));
                let experiment = Experiment::new(Version::Base, opening.tests.clone()).watched();
                let is_recorded = !is_lost && opening.is_worth_recording(reliance.change);
                let wishes =
                    Wishes { watch: Some(&mut Watch::default()), is_recorded, without: &[] };
                let mut station = Station::new(site, suite, self.finder);
                let first = station.run_first(&experiment, self.base_time, wishes)?;
                self.base_time = self.base_time.saturating_sub(first.trial.elapsed);
                opening.learn_of_base(first, reliance);
            }
            openings.push(opening);
        }
        Ok(openings)
    }

    /// With the names of the tests that were left out. `None` for an optional suite that turns out
    /// not to build here.
    fn observe<'s>(
        &mut self,
        site: &mut Site,
        mut opening: Opening<'s>,
        due: &mut Vec<Due<'s>>,
    ) -> Result<Option<(Observation, HashSet<String>)>> {
        let (Sandbox { change, settings, .. }, reliance) = (self.sandbox, self.reliance);
        let (suite, is_lost) = (opening.suite, opening.is_lost);
        let has_base = change.compared_base().is_some();
        let may_be_unbuilt = !has_base || opening.is_unbuilt_on_base();
        if is_lost && suite.is_optional && may_be_unbuilt {
            return Ok(None);
        }
        let fresh = opening.base.as_mut().and_then(|base| base.trial.take());
        let base = opening.base_record().filter(|_| has_base);
        let times = base.map(|base| Times::of(base, &opening.history, settings.hang));
        let station = Station::new(site, suite, self.finder).lost_if(is_lost);
        let mut station = station.knowing(base.zip(times.as_ref()));
        let (first, prior) = match fresh {
            // With nothing to compare, the run that made the warm cache was of these very files.
            Some(trial) if !has_base && self.scope.artifacts.is_none() => {
                (Recorded { trial, ..Recorded::default() }, Prior::Nothing)
            }
            fresh => {
                let first =
                    first_run::run(&mut station, &opening, reliance, &mut self.watch, self.time)?;
                let remembered = || Some(Prior::Remembered(base?.trial().into()));
                let fresh = fresh.filter(|_| has_base).map(|trial| Prior::Trial(trial.into()));
                (first, fresh.or_else(remembered).unwrap_or_default())
            }
        };
        let Recorded { trial, record, unaffected } = first;
        self.time = self.time.saturating_sub(trial.elapsed);
        if suite.is_optional && may_be_unbuilt && never_reached_the_tests(&trial, has_base) {
            coverage::leave_out(&mut self.report, suite, &trial);
            return Ok(None);
        }
        self.report.untested.add_commands(suite.omitted.iter().filter(|_| !is_lost).cloned());
        self.report.denied_hosts.extend(trial.signs.incidents.denied.keys().cloned());
        let record = record.filter(|_| opening.pass.is_none() && !is_lost);
        let record = record.filter(|_| keeping::may_keep(&opening, reliance, station.site));
        if let Some(dir) = self.scope.artifacts
            && !is_lost
            && !Bench::new(station.site.workspace()?, suite).save_artifacts(&trial, dir)?
        {
            let note = "Some artifacts were left out: the limit is 256 MiB and 20,000 files.";
            self.report.notes.push(note.into());
        }
        let brief = self.brief(&station, &opening);
        let roll = (self.checker.is_on(change) && !is_lost).then(|| match &prior {
            Prior::Trial(base) | Prior::Remembered(base) => Some(base.results.clone()),
            Prior::Nothing => None,
        });
        let (is_nameless, pace) = (trial.results.is_nameless, trial.elapsed.max(brief.pace));
        let ledger = Ledger::begin(Experiment::new(Version::Change, opening.tests.clone()), trial);
        // From here on there is something to report.
        soften_interrupt(true);
        let mut observation = inquiry::investigate(&mut station, *change, &brief, prior, ledger);
        observation.notes.extend(station.take_notes());
        self.take_in(&observation);
        if !is_interrupted() {
            keeping::keep(&opening, reliance, &observation, record, &self.watch);
        }
        if let Some(roll) = roll {
            let (cases, is_shard) =
                (observation.cases.clone(), !matches!(opening.tests, Tests::All));
            let sitting = Sitting {
                brief: Brief { pace, ..brief },
                cases,
                is_nameless,
                base: roll,
                is_shard,
            };
            due.push(Due { suite, sitting, base: base.cloned().zip(times) });
        }
        Ok(Some((observation, unaffected)))
    }

    fn brief(&self, station: &Station, opening: &Opening) -> Brief {
        let (suite, is_lost) = (opening.suite, opening.is_lost);
        let others = self.scope.dirs.iter().filter(|(name, _)| is_lost || *name != suite.name);
        Brief {
            root: station.guest_root(),
            dir: suite.dir.clone(),
            other_dirs: others.map(|(_, dir)| dir.clone()).collect(),
            successors: self.newcomers.iter().filter(|_| is_lost).flatten().cloned().collect(),
            suite: suite.name.clone(),
            runner: suite.runner.name().into(),
            can_select: suite.runner.can_select(),
            reruns: self.scope.reruns.unwrap_or(self.sandbox.settings.reruns),
            budget: self.budget,
            pace: opening.base_record().map_or(Duration::ZERO, |base| base.elapsed),
            blamed: coverage::blamed_already(suite, &self.report),
            flaky: opening.history.flaky.clone(),
            missing_paths: station.site.booted.iter().flat_map(|it| it.missing_paths()).collect(),
        }
    }

    fn take_in(&mut self, observation: &Observation) {
        self.has_called_a_roll |=
            matches!(observation.roll_call, RollCall::Taken | RollCall::Outdated);
        let ran = observation.cases.iter().filter(|case| case.status != Status::Skipped);
        match (&mut self.newcomers, &observation.roll_call) {
            (Some(all), RollCall::NotTaken) => all.extend(ran.map(|case| case.name.clone())),
            (Some(all), _) => all.extend(observation.newcomers.iter().cloned()),
            (None, _) => {}
        }
        self.budget = self.budget.saturating_sub(observation.spent);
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
