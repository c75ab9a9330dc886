//! What becomes of a run that was stopped for want of progress: a rerun confirms the hang, and the
//! tests that it held up run without it.

use super::vigil::Patience;
use crate::model::{Breakage, Failure, Stage, Status, TestCase, Tests, Trial, event};
use crate::text::{count, safe_line};
use anyhow::Result;
use std::collections::HashSet;
use std::time::Duration;

/// Each costs a long wait. After so many, the rest of the suite is given up.
const MAX_HANGS: usize = 3;

/// One go at a trial, and the wait at which it was stopped.
pub struct Go {
    pub trial: Trial,
    pub stopped_after: Option<Duration>,
    pub longest_wait: Duration,
}

/// Runs some tests of the trial in hand, or all of them, given those known to hang.
pub type Run<'a> = &'a mut dyn FnMut(Option<Tests>, Patience, &[String]) -> Result<Go>;

/// What one suite's trials have shown of hangs so far.
#[derive(Default)]
pub struct Hangs {
    /// The empty name stands for a wait outside any test.
    confirmed: Vec<String>,
    /// A test has turned out to be only slow.
    is_slow: bool,
    pub notes: Vec<String>,
}

/// The trial in hand.
pub struct Wanted<'a> {
    pub suite: &'a str,
    /// Its tests, as far as they are known beforehand. `None` if the runner cannot choose any.
    pub cases: Option<&'a dyn Fn() -> Vec<TestCase>>,
    pub is_whole: bool,
}

impl Hangs {
    pub fn see_through(&mut self, wanted: &Wanted, run: Run) -> Result<Trial> {
        let (mut done, mut tests) = (Vec::<TestCase>::new(), None);
        let (mut hangs, mut unnamed, mut held_up) = (0, None, None);
        loop {
            let known = self.confirmed.len();
            let (mut trial, is_hung) = self.confirm(wanted, tests.clone(), run)?;
            let name = stopped_in(&trial);
            let Some(mut rest) =
                wanted.cases.filter(|_| is_hung && !name.is_empty()).map(|it| it())
            else {
                return Ok(joined(done, trial, unnamed));
            };
            hangs += 1;
            // A runner that is stopped may not have told why a test failed.
            let is_told =
                |it: &TestCase| it.failure.as_ref().is_none_or(|it| !it.output.is_empty());
            let cases = std::mem::take(&mut trial.results.cases).into_iter().filter(is_told);
            done = merged(done, cases.filter(|case| case.name != name));
            let breakage = trial.results.breakage.take();
            match rest.iter().find(|case| case.name == name).cloned() {
                Some(case) => {
                    done = merged(
                        done,
                        [TestCase { status: Status::Failed, failure: Some(failure()), ..case }],
                    );
                }
                // We cannot choose a test that the base lacks, so it stays the run's own failure.
                None => {
                    unnamed = unnamed.or(breakage);
                    rest.retain(|_| self.confirmed.len() > known);
                }
            }
            let names: HashSet<&str> = done.iter().map(|case| &*case.name).collect();
            rest.retain(|case| !names.contains(&*case.name));
            if wanted.is_whole {
                self.note("after a hang, only the tests that the base has too were run", wanted);
                held_up = Some(count(rest.len(), "test")).filter(|_| !rest.is_empty());
            }
            if rest.is_empty() || hangs == MAX_HANGS {
                if let Some(tests) = held_up {
                    self.note(&format!("{tests} did not run, after {hangs} hangs"), wanted);
                }
                return Ok(joined(done, trial, unnamed));
            }
            tests = Some(Tests::Only(rest));
        }
    }

    /// Returns the trial, and whether it ends in a hang.
    fn confirm(
        &mut self,
        wanted: &Wanted,
        tests: Option<Tests>,
        run: Run,
    ) -> Result<(Trial, bool)> {
        let mut run = |tests: Option<Tests>, patience, hung: &[String]| -> Result<Go> {
            let mut go = run(tests.clone(), patience, hung)?;
            if go.stopped_after.is_some() {
                name_by_elimination(&mut go.trial, tests, wanted);
            }
            Ok(go)
        };
        let patience = if self.is_slow { Patience::Last } else { Patience::First };
        let first = run(tests.clone(), patience, &self.confirmed)?;
        let Some(wait) = first.stopped_after else { return Ok((first.trial, false)) };
        let name = stopped_in(&first.trial);
        if self.confirmed.contains(&name) {
            return Ok((first.trial, true));
        }
        let what = if name.is_empty() { "the run".into() } else { safe_line(&name, 200) };
        let (suite, seconds) = (wanted.suite, wait.as_secs());
        event::warn(&format!(
            "{suite}: {what} seems to hang, after {seconds} s; trying again with more time"
        ));
        // It may take long to get as far as that test.
        let far = wanted.cases.filter(|_| first.trial.elapsed > 3 * wait);
        if let Some(case) = far.and_then(|cases| cases().into_iter().find(|it| it.name == name))
            && run(Some(Tests::Only(vec![case])), Patience::Last, &[])?.stopped_after.is_some()
        {
            self.confirmed.push(name);
            return Ok((first.trial, true));
        }
        let mut again = run(tests, Patience::Last, &[])?;
        let is_hung = again.stopped_after.is_some();
        self.is_slow |= !is_hung || stopped_in(&again.trial) != name;
        if is_hung {
            self.confirmed.push(stopped_in(&again.trial));
        } else if 2 * again.longest_wait < wait {
            self.mark_as_flaky(&mut again.trial, &name, wanted);
        }
        Ok((again.trial, is_hung))
    }

    /// A test that hung, and then took no time, is not merely slow.
    fn mark_as_flaky(&mut self, trial: &mut Trial, name: &str, wanted: &Wanted) {
        match trial.results.cases.iter_mut().find(|case| case.name == name) {
            Some(case) if case.status == Status::Passed => {
                (case.status, case.failure) = (Status::Flaky, Some(failure()));
            }
            Some(_) => {}
            None => self.note("the run stalled once, outside any test, and then worked", wanted),
        }
    }

    fn note(&mut self, text: &str, wanted: &Wanted) {
        let note = format!("{}: {text}.", wanted.suite);
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

/// Some runners name a test only as it ends. If just one has not ended, it is the one.
fn name_by_elimination(trial: &mut Trial, tests: Option<Tests>, wanted: &Wanted) {
    let ended: HashSet<&str> = trial.results.cases.iter().map(|case| &*case.name).collect();
    let mut left = match tests {
        Some(Tests::Only(cases)) => cases,
        _ => wanted.cases.map_or_else(Vec::new, |cases| cases()),
    };
    left.retain(|case| !ended.contains(&*case.name));
    if let (Some(breakage), [case]) = (&mut trial.results.breakage, &left[..]) {
        breakage.test.get_or_insert_with(|| case.name.clone());
    }
}

fn stopped_in(trial: &Trial) -> String {
    let hang = trial.results.breakage.as_ref().filter(|it| it.stage == Stage::Hang);
    hang.and_then(|it| it.test.clone()).unwrap_or_default()
}

fn failure() -> Box<Failure> {
    Failure { message: Failure::HANG.into(), ..Failure::default() }.into()
}

/// A runner that chooses by pattern may run a test again.
fn merged(mut earlier: Vec<TestCase>, later: impl IntoIterator<Item = TestCase>) -> Vec<TestCase> {
    let names: HashSet<String> = earlier.iter().map(|case| case.name.clone()).collect();
    earlier.extend(later.into_iter().filter(|case| !names.contains(&case.name)));
    earlier
}

/// `last` is the run that followed the hangs in `earlier`, or that of a test with no case.
fn joined(earlier: Vec<TestCase>, mut last: Trial, unnamed: Option<Breakage>) -> Trial {
    if earlier.is_empty() && unnamed.is_none() {
        return last;
    }
    let results = &mut last.results;
    results.cases = merged(earlier, std::mem::take(&mut results.cases));
    results.failed = results.cases.iter().filter(|case| case.status == Status::Failed).count();
    results.breakage = unnamed.or(results.breakage.take());
    (results.status, results.may_have_stopped) = (Some(1), true);
    last
}
