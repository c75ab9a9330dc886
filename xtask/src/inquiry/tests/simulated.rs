//! A lab that runs a made-up project as a real runner would report it.

use super::made_up::{Dice, Effect, Nature, Project, Truth};
use crate::inquiry::{Brief, Prior, add_observation, conclude, investigate};
use crate::lab::Lab;
use crate::model::*;
use anyhow::Result;
use std::time::Duration;

pub struct Simulated<'a> {
    project: &'a Project,
    dice: &'a mut Dice,
    pub trials: u32,
}

/// The report, and the number of trials from the change's first on.
pub fn observe(project: &Project, dice: &mut Dice, is_base_remembered: bool) -> (Report, u32) {
    let mut lab = Simulated { project, dice, trials: 0 };
    let limit = Duration::from_secs(10_000);
    let base = lab.run(&Experiment::new(Version::Base, Tests::All), limit).unwrap();
    let prior = match is_base_remembered && !base.results.may_have_stopped {
        true => Prior::Remembered(base.into()),
        false => Prior::Trial(base.into()),
    };
    let first = Experiment::new(Version::Change, Tests::All);
    let trial = lab.run(&first, limit).unwrap();
    let can_select = !project.is_script;
    let brief = Brief { can_select, reruns: 3, budget: limit, ..Brief::default() };
    let mut report = Report::new(Mode::Observed, Isolation::None);
    let observation = investigate(&mut lab, project, &brief, prior, Ledger::begin(first, trial));
    add_observation(&mut report, observation);
    conclude(&mut report, true, "");
    (report, lab.trials - 1)
}

impl Simulated<'_> {
    fn subset(&self, version: &Version) -> Subset {
        match version {
            Version::Change => self.project.all(),
            Version::Base => Subset::new(),
            Version::Partial(subset) | Version::Grafted(subset, _) => subset.clone(),
        }
    }

    fn case(&mut self, subset: &Subset, test: usize, tests: &Tests) -> Option<TestCase> {
        let project = self.project;
        let (file, function) = (project.test_file(subset), project.function(subset, test));
        let mut name = format!("{file}::{function}");
        if project.tests[test] == Nature::FailsWithARandomId {
            name += &format!("[{}]", self.dice.below(1 << 30));
        }
        let is_in_suite = match tests {
            Tests::Only(chosen) => chosen.iter().any(|it| it.key == name).then_some(false)?,
            _ => true,
        };
        let case = TestCase { key: name.clone(), name, ..TestCase::default() };
        let (assertion, value, printed) = match project.truth(subset, test, is_in_suite) {
            Truth::Absent => return None,
            Truth::Skipped => return Some(TestCase { status: Status::Skipped, ..case }),
            Truth::Fails(assertion, value, printed) => (assertion, value, printed),
            Truth::Flaky(rate) if self.dice.percent(rate) => ("second", 3, ""),
            _ => return Some(case),
        };
        // The clock ticks once in a few trials, as one that shows whole seconds does.
        let has_time = project.tests[test] == Nature::FailsWithTheTime;
        let time =
            if has_time { format!(" at 12:00:{:02}", self.trials / 3) } else { String::new() };
        let message = format!("got {value}{time}");
        let line = project.line_of(subset, file, &format!("{assertion}({test})"));
        let deeper = project.line_of(subset, "app.py", "step_19");
        let output = format!("{function}\n{file}:{line}: {message}\napp.py:{deeper}\n{printed}");
        let failure = Some(Failure { message, output, ..Failure::default() }.into());
        Some(TestCase { status: Status::Failed, failure, ..case })
    }
}

impl Lab for Simulated<'_> {
    fn run(&mut self, experiment: &Experiment, _: Duration) -> Result<Trial> {
        self.trials += 1;
        let (project, subset) = (self.project, self.subset(&experiment.version));
        let mut results = Results::default();
        let broken =
            |stage| Breakage { stage, failure: Failure::default(), location: None, test: None };
        if project.builds(&subset) {
            for test in 0..project.tests.len() {
                let case = self.case(&subset, test, &experiment.tests);
                results.failed += usize::from(case.as_ref().is_some_and(|it| it.failure.is_some()));
                results.cases.extend(case);
                results.may_have_stopped = project.stops_early && results.failed > 0;
                if results.may_have_stopped {
                    break;
                }
            }
            let has_late_error =
                project.has(&subset, Effect::BreaksLaterStep) && !results.may_have_stopped;
            results.status = Some(u8::from(has_late_error || results.failed > 0));
            results.rest.extend(has_late_error.then(|| "the smoke test failed".into()));
            results.breakage =
                (has_late_error && results.failed == 0).then(|| broken(Stage::Crash));
        } else {
            results.breakage = Some(broken(Stage::Build));
        }
        Ok(Trial { results, elapsed: Duration::from_secs(1), ..Trial::default() })
    }

    fn inspect(&mut self, _: &Question) -> Result<bool> {
        Ok(false)
    }

    fn locate(&self, case: &TestCase, version: &Version) -> Option<Location> {
        let (path, function) = case.name.split('[').next()?.split_once("::")?;
        let line = self.project.line_of(&self.subset(version), path, function);
        (line > 0).then(|| Location { path: path.into(), line })
    }

    fn is_installed_from(&self, _: &str) -> bool {
        false
    }
}
