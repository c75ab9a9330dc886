//! What the check of one suite starts from, and the trials that it may spend.

use crate::inquiry::brief::Brief;
use crate::lab::Lab;
use crate::model::{Experiment, Results, Stage, TestCase, Tests, Version};
use anyhow::{Result, ensure};
use std::time::Duration;

const MAX_TRIALS: u32 = 16;
/// With more tests than this, naming each costs more than running the suite.
const MAX_SELECTED: usize = 200;
/// Added to a multiple of the suite's time, so that one hanging trial cannot use up the budget.
const TRIAL_SLACK: Duration = Duration::from_secs(60);

/// A suite's first runs on both sides.
#[derive(Default)]
pub struct Sitting {
    pub brief: Brief,
    /// With the change.
    pub cases: Vec<TestCase>,
    pub is_nameless: bool,
    /// Of the same tests. `None` if the suite is new.
    pub base: Option<Results>,
    pub is_shard: bool,
}

pub struct Session<'a> {
    pub lab: &'a mut dyn Lab,
    pub sitting: &'a Sitting,
    pub spent: Duration,
    trials: u32,
}

impl<'a> Session<'a> {
    pub fn new(lab: &'a mut dyn Lab, sitting: &'a Sitting) -> Self {
        Self { lab, sitting, spent: Duration::ZERO, trials: 0 }
    }

    /// Just these tests, if the runner can choose them.
    pub fn alone<'c>(&self, cases: impl Iterator<Item = &'c TestCase>) -> Tests {
        let cases: Vec<TestCase> = cases.cloned().collect();
        let can_select = self.sitting.brief.can_select && cases.len() <= MAX_SELECTED;
        if can_select { Tests::Only(cases) } else { Tests::All }
    }

    pub fn can_go_on(&self) -> bool {
        self.trials < MAX_TRIALS && self.spent < self.sitting.brief.budget
    }

    /// A trial that the budget cuts short is an error, since it shows no hang.
    pub fn run(&mut self, version: Version, tests: Tests) -> Result<Results> {
        let Brief { budget, pace, .. } = self.sitting.brief;
        let out_of_time = "time ran out, which `budget_secs` under [evidence] raises";
        ensure!(self.trials < MAX_TRIALS, "{MAX_TRIALS} trials were not enough");
        ensure!(self.spent < budget, out_of_time);
        self.trials += 1;
        let limit = (3 * pace + TRIAL_SLACK).min(budget - self.spent);
        let mut trial = self.lab.run(&Experiment::new(version, tests), limit)?;
        self.spent += trial.elapsed;
        ensure!(self.spent < budget || trial.results.breakage.is_none(), out_of_time);
        if let Some(name) = self.hung_in(&trial.results)
            && let Some(breakage) = &mut trial.results.breakage
        {
            breakage.test = Some(name.into());
        }
        Ok(trial.results)
    }

    /// A script names a test only as it ends, but runs them in the order that it had before.
    fn hung_in(&self, results: &Results) -> Option<&'a str> {
        let Sitting { brief, cases, .. } = self.sitting;
        let is_unnamed = results
            .breakage
            .as_ref()
            .is_some_and(|it| it.stage == Stage::Hang && it.test.is_none());
        let is_in_order = results.cases.iter().zip(cases).all(|(now, then)| now.name == then.name);
        let next = cases.get(results.cases.len()).filter(|_| !results.cases.is_empty())?;
        (is_unnamed && is_in_order && !brief.can_select).then_some(&next.name)
    }
}
