//! The real lab: one suite, and a guest that boots when a trial first needs it.

use super::bench::Gauges;
use super::commentary::{Commentary, Told};
use super::contract::Lab;
use super::finder::{Counterpart, Finder};
use super::hangs::{Go, Hangs, Wanted};
use super::memory::{Inputs, Record};
use super::recording::Recording;
use super::signs;
use super::site::Site;
use super::steps::{Bench, breakage};
use super::vigil::{Times, Vigil};
use super::watch::Watch;
use crate::boundary::GUEST_ROOT;
use crate::change::{Change, Tree};
use crate::ecosystems::Suite;
use crate::model::{
    Experiment, Isolation, Location, Question, Results, Stage, Status, TestCase, Tests, Trial,
    Version, event,
};
use crate::text::{count, quote};
use anyhow::{Context, Result};
use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

pub struct Station<'a, 'w> {
    pub site: &'a mut Site<'w>,
    /// As the change has it. Every version uses its directory for state, and so its compiler output.
    suite: &'a Suite,
    finder: &'a Finder<'a>,
    /// Only the base has the suite, so with the change it runs no tests.
    is_lost: bool,
    base: Option<(&'a Record, &'a Times)>,
    trials: u32,
    hangs: Hangs,
    told: Told,
    unread: Option<BTreeSet<String>>,
}

/// A first run, with what is worth remembering of it.
#[derive(Default)]
pub struct Recorded {
    pub trial: Trial,
    pub record: Option<Record>,
    /// The tests that passed on the base, and were left out.
    pub unaffected: HashSet<String>,
}

/// What a first run is asked for, besides its results.
#[derive(Default)]
pub struct Wishes<'a> {
    /// It is told which of the changed files the run uses.
    pub watch: Option<&'a mut Watch>,
    pub is_recorded: bool,
    /// Units of the base's record.
    pub without: &'a [String],
}

impl Lab for Station<'_, '_> {
    fn run(&mut self, experiment: &Experiment, limit: Duration) -> Result<Trial> {
        // The move to the base writes every changed file anew, so no cache spares it a read.
        let change = self.site.sandbox.change;
        let is_telling = experiment.version == Version::Base && !experiment.is_whole();
        let mut watch = (is_telling && self.unread.is_none() && change.files.len() > 1)
            .then(|| Watch::of(change, |_| true));
        let mut wishes = Wishes { watch: watch.as_mut(), ..Wishes::default() };
        let trial = self.attempt(experiment, limit, &mut wishes)?.trial;
        self.unread = self.unread.take().or(watch.map(|it| it.unread));
        Ok(trial)
    }

    fn inspect(&mut self, question: &Question) -> Result<bool> {
        let mut bench = Bench::new(self.site.workspace()?, self.suite);
        Ok(match question {
            Question::HasSeenTrouble => signs::so_far(&mut bench.workspace.guest)?.show_trouble(),
            Question::HasFullDisk => {
                let table = bench.probe(r#"df -Pk . "$TMPDIR" "$OBSERVE_STATE""#)?;
                let free_kib = |row: &str| row.split_whitespace().nth(3)?.parse::<u64>().ok();
                table.lines().filter_map(free_kib).any(|free| free < 1024)
            }
            Question::LacksProgram(name) => bench.fails(&format!("command -v {}", quote(name)))?,
            Question::LacksSocket(path) => bench.fails(&format!("[ -S {} ]", quote(path)))?,
        })
    }

    fn locate(&self, case: &TestCase, version: &Version) -> Option<Location> {
        let change = self.site.sandbox.change;
        let side = if *version == Version::Base { change.base.as_ref()? } else { &change.head };
        self.suite.runner.locate(&side.tree, case)
    }

    fn is_unread(&self, path: &str) -> bool {
        self.unread.as_ref().is_some_and(|unread| unread.contains(path))
    }

    fn is_installed_from(&self, path: &str) -> bool {
        self.suite.is_installed_from(path)
    }
}

impl<'a, 'w> Station<'a, 'w> {
    pub fn new(site: &'a mut Site<'w>, suite: &'a Suite, finder: &'a Finder) -> Self {
        let (hangs, told) = Default::default();
        Self {
            site,
            suite,
            finder,
            is_lost: false,
            base: None,
            trials: 0,
            hangs,
            told,
            unread: None,
        }
    }

    pub fn lost_if(self, is_lost: bool) -> Self {
        Self { is_lost, ..self }
    }

    /// With the base's times, tests get limits of their own.
    pub fn knowing(self, base: Option<(&'a Record, &'a Times)>) -> Self {
        Self { base, ..self }
    }

    /// Where the guest has the tree. Only a sandbox is ever left unbooted.
    pub fn guest_root(&self) -> String {
        let booted = self.site.booted.as_ref();
        booted.map_or(GUEST_ROOT.into(), |it| it.guest.layout.guest.workspace.to_string())
    }

    pub fn take_notes(&mut self) -> Vec<String> {
        std::mem::take(&mut self.hangs.notes)
    }

    /// The results hold the tests that were left out too, as they did on the base.
    pub fn run_first(
        &mut self,
        experiment: &Experiment,
        limit: Duration,
        mut wishes: Wishes,
    ) -> Result<Recorded> {
        let mut first = self.attempt(experiment, limit, &mut wishes)?;
        let (Some((base, _)), [_, ..]) = (self.base, wishes.without) else { return Ok(first) };
        let is_apart = |it: &Record| it.inputs.as_ref().is_some_and(Inputs::is_divided);
        if first.record.as_ref().is_some_and(|record| !is_apart(record)) {
            let name = &self.suite.name;
            event::status(&format!("{name}: these tests may reach the others, so all are run"));
            let (spent, wishes) = (first.trial.elapsed, Wishes { without: &[], ..wishes });
            let mut whole = self.run_first(experiment, limit.saturating_sub(spent), wishes)?;
            whole.trial.elapsed += spent;
            return Ok(whole);
        }
        if matches!(first.trial.stage(), None | Some(Stage::Crash | Stage::Hang)) {
            let carried: Vec<_> =
                split(self.suite, base, wishes.without).0.into_iter().cloned().collect();
            let passed = carried.iter().filter(|it| it.status == Status::Passed);
            first.unaffected = passed.map(|it| it.name.clone()).collect();
            if let Some(record) = &mut first.record {
                record.carry_over(base, wishes.without, &carried);
            }
            first.trial.results.cases.extend(carried);
        }
        Ok(first)
    }

    fn attempt(
        &mut self,
        experiment: &Experiment,
        limit: Duration,
        wishes: &mut Wishes,
    ) -> Result<Recorded> {
        let (started, change) = (Instant::now(), self.site.sandbox.change);
        let tree = match &experiment.version {
            Version::Change => Ok(change.head.tree.clone()),
            Version::Base => Ok(change.base.as_ref().context("there is no base")?.tree.clone()),
            Version::Partial(subset) => change.partial(subset, &[]),
            Version::Grafted(subset, rewrites) => change.partial(subset, rewrites),
        };
        let unrun = |results| Recorded {
            trial: Trial { results, ..Trial::default() },
            ..Recorded::default()
        };
        let tree = match tree {
            Ok(tree) => tree,
            // Some subsets are no tree at all, as when a file and a directory share a name.
            Err(error) => {
                let breakage = Some(breakage(Stage::Build, &error.to_string()));
                return Ok(unrun(Results { breakage, ..Results::default() }));
            }
        };
        let counterpart = match experiment.version {
            Version::Change => Counterpart::AsInTheChange,
            _ => self.finder.counterpart(change, self.suite, &tree),
        };
        let suite = match &counterpart {
            Counterpart::Own(suite) => suite,
            Counterpart::AsInTheChange if !self.is_lost => self.suite,
            Counterpart::AsInTheChange if experiment.version == Version::Base => self.suite,
            _ => return Ok(unrun(Results::default())),
        };
        // Booting is no part of a trial's time.
        let booting = Instant::now();
        self.site.workspace()?;
        let started = started + booting.elapsed();
        let mut recorded = self.see_through(suite, &tree, experiment, started + limit, wishes)?;
        recorded.trial.elapsed = started.elapsed();
        Ok(recorded)
    }

    fn see_through(
        &mut self,
        suite: &Suite,
        tree: &Tree,
        experiment: &Experiment,
        deadline: Instant,
        wishes: &mut Wishes,
    ) -> Result<Recorded> {
        let (ours, base, without) = (self.suite, self.base, wishes.without);
        let cases = || match (&experiment.tests, base) {
            (Tests::Only(cases), _) => cases.clone(),
            (_, Some((base, _))) => split(ours, base, without).1.into_iter().cloned().collect(),
            (_, None) => Vec::new(),
        };
        let wanted = Wanted {
            suite: &self.suite.name,
            cases: suite.runner.can_select().then_some(&cases),
            is_whole: experiment.is_whole(),
        };
        let is_sandboxed = self.site.sandbox.backend.isolation() != Isolation::None;
        let has_agent = self.site.sandbox.settings.ssh_agent;
        let version = name_of(&experiment.version, self.site.sandbox.change);
        let (mut last, times) = (None, self.base.map(|(_, times)| times));
        let trial = self.hangs.see_through(&wanted, &mut |rest, patience, hung| {
            let hung = if experiment.version == Version::Base { &[] } else { hung };
            let is_shown = experiment.version == Version::Change && wishes.watch.is_some();
            let is_shown = is_shown && !experiment.is_watched;
            let told = is_shown.then_some(&mut self.told);
            let total = match rest.as_ref().unwrap_or(&experiment.tests) {
                Tests::Only(cases) => Some(cases.len()),
                _ if without.is_empty() => base.map(|(base, _)| base.results.cases.len()),
                _ => base.map(|(base, _)| split(ours, base, without).1.len()),
            };
            let is_recorded = wishes.is_recorded && is_sandboxed && rest.is_none();
            self.trials += 1;
            let mut gauges = Gauges {
                number: self.trials,
                vigil: Vigil::new(wanted.suite, times, patience, hung),
                commentary: Commentary::new(wanted.suite, &version, total, told),
                watch: wishes.watch.as_deref_mut(),
                recording: is_recorded.then(|| Recording::without(wishes.without)),
            };
            let tests = rest.unwrap_or_else(|| experiment.tests.clone());
            let (experiment, began) = (Experiment { tests, ..experiment.clone() }, Instant::now());
            let mut bench = Bench::new(self.site.workspace()?, self.suite);
            let trial = bench.run(suite, tree, &experiment, deadline, &mut gauges)?;
            let Gauges { vigil, recording, .. } = gauges;
            last = Some((recording, vigil.longest_wait, vigil.elapsed));
            let Vigil { stopped_after, longest_wait, .. } = vigil;
            Ok(Go {
                trial: Trial { elapsed: began.elapsed(), ..trial },
                stopped_after,
                longest_wait,
            })
        })?;
        let (recording, longest_wait, testing) = last.unwrap_or_default();
        let is_first = wishes.watch.is_some() && experiment.is_whole();
        let mut record = is_first.then(|| Record::of(&trial)).flatten();
        if let Some(record) = &mut record {
            (record.testing, record.longest_wait) = (testing, longest_wait);
            record.is_repeatable = is_sandboxed && trial.signs.outbound == 0 && !has_agent;
            record.inputs = recording.and_then(|it| it.inputs);
        }
        Ok(Recorded { trial, record, unaffected: HashSet::new() })
    }
}

fn name_of(version: &Version, change: &Change) -> String {
    match version {
        Version::Change => change.head.name.clone(),
        Version::Base => "the base".into(),
        Version::Partial(hunks) => format!("the base with {}", count(hunks.len(), "hunk")),
        Version::Grafted(..) => "the base with the new tests".into(),
    }
}

/// The base's tests in these units, and the others.
fn split<'r>(
    suite: &Suite,
    base: &'r Record,
    units: &[String],
) -> (Vec<&'r TestCase>, Vec<&'r TestCase>) {
    let units: HashSet<&String> = units.iter().collect();
    let divided = suite.runner.units();
    let is_in = |case: &&TestCase| divided.is_some_and(|it| units.contains(&it.of(case)));
    base.results.cases.iter().partition(is_in)
}
