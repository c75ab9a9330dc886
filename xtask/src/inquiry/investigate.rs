//! The order of the experiments, within one time budget.

use super::subject::{Outcome, Sheet, Subject};
use super::{culprit, environment, intent, reruns, source};
use crate::boundary::artifacts;
use crate::change::{Change, Hunk, Tree};
use crate::ecosystems::Selection;
use crate::lab::bench::{Lab, Trial};
use crate::model::{Evidence, Observation, OnBase, Stage, Status, TestCase, event};
use crate::text::count;
use anyhow::Result;
use camino::Utf8Path;
use std::time::{Duration, Instant};

/// With more failures than this, naming each costs more than running the suite.
const MAX_SELECTED: usize = 200;
/// Added to a multiple of the first run's time, so that one hanging trial cannot use up the budget.
const TRIAL_SLACK: Duration = Duration::from_secs(60);
const HANG_SLACK: Duration = Duration::from_secs(5);

pub struct Plan<'a> {
    pub change: &'a Change,
    pub selection: Selection<'a>,
    /// For the first run.
    pub deadline: Instant,
    /// For evidence. Each suite takes what it uses.
    pub budget: Duration,
    pub reruns: u32,
    pub artifacts: Option<&'a Utf8Path>,
}

pub(super) struct Inquiry<'a, 'l, 'g> {
    pub lab: &'a mut Lab<'l, 'g>,
    pub change: &'a Change,
    pub subjects: Vec<Subject>,
    pub reruns: u32,
    /// How long the first run took.
    pub pace: Duration,
    whole: Selection<'a>,
    deadline: Instant,
    trial_limit: Duration,
}

/// Runs the suite on the change. A green run is that one run and no more.
pub fn observe(lab: &mut Lab, plan: &mut Plan) -> Result<Observation> {
    let (change, suite) = (plan.change, lab.suite);
    let mut first = lab.run(&change.head.tree, plan.selection, plan.deadline)?;
    let mut notes = Vec::new();
    if let Some(dir) = plan.artifacts {
        artifacts::write_file(
            dir,
            &format!("{}.log", suite.name.replace(['/', '.'], "_")),
            &mut crate::text::masked(&first.log).as_bytes(),
        )?;
        if !artifacts::save(&mut lab.workspace.guest, dir)? {
            notes.push(
                "Some artifacts were left out: the limit is 256 MiB and 20,000 files.".into(),
            );
        }
    }
    let started = Instant::now();
    let mut inquiry = Inquiry {
        lab,
        change,
        subjects: Vec::new(),
        reruns: plan.reruns,
        pace: first.elapsed,
        whole: plan.selection,
        deadline: started + plan.budget,
        trial_limit: 3 * first.elapsed + TRIAL_SLACK,
    };
    inquiry.enlist(&first);
    if !inquiry.subjects.is_empty() {
        // What the first run showed stands, whatever becomes of the experiments.
        if let Err(error) = inquiry.conduct(&mut first, &mut notes) {
            notes.push(format!("The evidence is incomplete: {error:#}."));
        } else if !inquiry.has_time() {
            notes.push(
                "The time for evidence ran out; `budget_secs` under [evidence] raises it.".into(),
            );
        }
    }
    plan.budget = plan.budget.saturating_sub(started.elapsed());
    plan.deadline += started.elapsed();
    let findings = inquiry.subjects.into_iter().map(|subject| subject.finding).collect();
    Ok(Observation {
        suite: suite.name.clone(),
        runner: suite.runner.name().into(),
        cases: first.results.cases,
        findings,
        log: first.log,
        notes,
    })
}

impl Inquiry<'_, '_, '_> {
    /// Makes a subject of each failure in a run of the change that is not one already.
    fn enlist(&mut self, trial: &Trial) {
        let (suite, tree) = (self.lab.suite, &self.change.head.tree);
        let known: std::collections::HashSet<String> =
            self.subjects.iter().map(|subject| subject.finding.test.clone()).collect();
        let failed = trial
            .results
            .cases
            .iter()
            .filter(|case| matches!(case.status, Status::Failed | Status::Flaky));
        for (index, case) in failed.filter(|case| !known.contains(&case.name)).enumerate() {
            let location = (index < MAX_SELECTED)
                .then(|| suite.runner.locate(tree, case))
                .flatten()
                .or(case.location.clone());
            let evidence =
                Evidence { passed_on_retry: case.status == Status::Flaky, ..Evidence::default() };
            let (failure, chosen) = (
                case.failure.as_deref().cloned().unwrap_or_default(),
                TestCase { failure: None, ..case.clone() },
            );
            self.subjects.push(Subject::new(
                Some(chosen),
                case.name.clone(),
                location,
                failure,
                evidence,
            ));
        }
        if let Some(breakage) = trial.results.breakage.clone() {
            let test = breakage
                .test
                .clone()
                .unwrap_or_else(|| format!("{} ({})", suite.name, breakage.stage.noun()));
            let evidence = Evidence { stage: Some(breakage.stage), ..Evidence::default() };
            self.subjects.push(Subject::new(
                None,
                test,
                breakage.location,
                breakage.failure,
                evidence,
            ));
        }
    }

    fn conduct(&mut self, first: &mut Trial, notes: &mut Vec<String>) -> Result<()> {
        let base = self.change.compared_base().map(|base| base.tree.clone());
        if base.is_none() {
            self.subjects.iter_mut().for_each(|subject| subject.evidence().base = OnBase::NoBase);
        }
        let mut on_base = None;
        if first.stage() == Some(Stage::Hang) {
            // Only a base that finishes can tell a hang from a suite that needs more time.
            let Some(base) = &base else { return Ok(()) };
            on_base = self.run_base(base)?;
            let pace = on_base
                .as_ref()
                .filter(|(trial, _)| trial.stage().is_none())
                .map(|(trial, _)| trial.elapsed);
            let Some(pace) = pace.filter(|pace| Instant::now() + 2 * *pace < self.deadline) else {
                return Ok(());
            };
            (self.pace, self.trial_limit) = (pace, 4 * pace + HANG_SLACK);
        }
        self.repeat_breakage(first, notes)?;
        reruns::repeat_tests(self)?;
        environment::find_causes(self)?;
        let Some(base) = base else { return Ok(()) };

        let mut hunks = self.change.hunks()?;
        // The search tries prefixes, so it reaches the last hunks only if it must. Each edit of
        // a manifest costs a new set-up, and prose is seldom to blame.
        hunks.sort_by_cached_key(|hunk| {
            (self.lab.is_setup_input(&hunk.path), source::is_prose_path(&hunk.path))
        });
        self.mark_edited_tests(&hunks);
        if on_base.is_none() && !self.subjects.is_empty() {
            on_base = self.run_base(&base)?;
        }
        let Some((trial, signs)) = on_base else { return Ok(()) };
        self.compare(&trial);
        reruns::confirm_old_failures(self, &base)?;
        environment::discount(&mut self.subjects, &signs);
        reruns::study_flakes(self, &base)?;
        let culprits = culprit::find(self, &base, &hunks)?;
        intent::find(self.change, &hunks, &mut self.subjects, &culprits);
        Ok(())
    }

    /// Tries a broken run again. If it gets through, that run's results stand in for the first's.
    fn repeat_breakage(&mut self, first: &mut Trial, notes: &mut Vec<String>) -> Result<()> {
        let (Some(stage), Some(index)) =
            (first.stage(), self.subjects.iter().position(|subject| subject.case.is_none()))
        else {
            return Ok(());
        };
        let attempts = match stage {
            Stage::Hang => 1,
            Stage::Crash => self.reruns,
            _ => self.reruns.min(1),
        };
        event::status(&format!(
            "{}: the {} failed; trying it again",
            self.lab.suite.name,
            stage.noun()
        ));
        for _ in 0..attempts {
            let Some(trial) = self.trial(&self.change.head.tree, None)? else { break };
            self.subjects[index].record_rerun(&Sheet::of(&trial));
            if self.subjects[index].is_flaky() {
                if stage != Stage::Crash
                    && first
                        .results
                        .breakage
                        .as_ref()
                        .is_some_and(|breakage| breakage.test.is_none())
                {
                    self.subjects.remove(index);
                    notes.push(format!(
                        "{}: the {} failed once and then worked.",
                        self.lab.suite.name,
                        stage.noun()
                    ));
                }
                self.enlist(&trial);
                *first = trial;
                break;
            }
        }
        Ok(())
    }

    /// The whole suite, not just the failed tests: one that needs an earlier test's work would
    /// fail alone on the base too, and be excused.
    fn run_base(&mut self, base: &Tree) -> Result<Option<(Trial, environment::Signs)>> {
        event::status(&format!("{}: running the base", self.lab.suite.name));
        let limit = std::mem::replace(&mut self.trial_limit, Duration::MAX);
        let outcome = environment::watch(self, |inquiry| inquiry.trial(base, None));
        self.trial_limit = limit;
        let (mut trial, signs) = outcome?;
        // On the base, a test may belong to another shard.
        if let (Selection::Shard(_), Some(found)) = (self.whole, &mut trial) {
            let sheet = Sheet::of(found);
            let elsewhere = self.indices(|subject| {
                subject.case.is_some() && subject.outcome(&sheet) == Outcome::Absent
            });
            if !elsewhere.is_empty() {
                let shard = std::mem::replace(&mut self.whole, Selection::All);
                let all = self.trial(base, None);
                self.whole = shard;
                trial = all?;
            }
        }
        Ok(trial.map(|trial| (trial, signs)))
    }

    fn compare(&mut self, base: &Trial) {
        let sheet = Sheet::of(base);
        for subject in &mut self.subjects {
            subject.evidence().base = match subject.outcome(&sheet) {
                Outcome::Passed => OnBase::Passes,
                Outcome::FailedAlike => OnBase::FailsTheSameWay,
                Outcome::FailedOtherwise => OnBase::FailsDifferently,
                Outcome::Absent => OnBase::Absent,
                Outcome::Unreached if subject.case.is_none() => OnBase::FailsDifferently,
                Outcome::Unreached => OnBase::Unknown,
            };
            let evidence = subject.evidence();
            evidence.test_edited |= evidence.base == OnBase::Absent;
        }
    }

    fn mark_edited_tests(&mut self, hunks: &[Hunk]) {
        for subject in self.subjects.iter_mut().filter(|subject| subject.case.is_some()) {
            let Some(at) = &subject.finding.location else { continue };
            subject.finding.evidence.test_edited =
                hunks.iter().any(|hunk| source::touches(&self.change.head.tree, hunk, at));
        }
    }

    pub fn indices(&self, wanted: impl Fn(&Subject) -> bool) -> Vec<usize> {
        (0..self.subjects.len()).filter(|&index| wanted(&self.subjects[index])).collect()
    }

    pub fn has_time(&self) -> bool {
        Instant::now() < self.deadline
    }

    /// Whether [`Self::trial`] would run just these, rather than the whole suite.
    pub fn can_single_out(&self, chosen: &[usize]) -> bool {
        let stands_alone = |&index: &usize| {
            self.subjects[index].case.is_some()
                && !self.subjects[index].finding.evidence.order_dependent
        };
        self.lab.suite.runner.can_select()
            && chosen.len() <= MAX_SELECTED
            && chosen.iter().all(stands_alone)
    }

    /// Runs the chosen subjects' tests, or else the first run's selection. `None` once time is up.
    pub fn trial(&mut self, tree: &Tree, chosen: Option<&[usize]>) -> Result<Option<Trial>> {
        if !self.has_time() {
            return Ok(None);
        }
        let chosen = chosen.filter(|chosen| self.can_single_out(chosen));
        let cases: Option<Vec<&TestCase>> = chosen.map(|chosen| {
            chosen.iter().filter_map(|&index| self.subjects[index].case.as_ref()).collect()
        });
        let deadline = Instant::now()
            .checked_add(self.trial_limit)
            .map_or(self.deadline, |limit| limit.min(self.deadline));
        self.lab.run(tree, cases.as_deref().map_or(self.whole, Selection::Only), deadline).map(Some)
    }

    pub fn announce(&self, doing: &str, number: usize, noun: &str) {
        event::status(&format!("{}: {doing} {}", self.lab.suite.name, count(number, noun)));
    }
}
