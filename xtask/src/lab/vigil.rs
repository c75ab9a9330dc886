//! Watches one run of the tests as it goes, and stops a hang.

use super::memory::{History, Record};
use crate::ecosystems::Activity;
use crate::model::event;
use crate::text::safe_line;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

/// With no limit to go by, a wait is at least spoken of after this long.
const REMARK_AFTER: Duration = Duration::from_secs(30);

/// How long the tests took on the base.
pub struct Times {
    by_name: HashMap<String, Duration>,
    /// What stands in for the time of a test that we do not know, or of a wait between tests.
    slowest: Duration,
    /// The longest wait in any earlier run.
    longest_ever: Duration,
    /// The least wait that counts as a hang.
    floor: Duration,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Patience {
    /// Enough to suspect a hang. A false alarm only costs a rerun.
    First,
    /// Enough to blame one.
    Last,
}

impl Times {
    pub fn of(base: &Record, history: &History, floor: Duration) -> Self {
        let time = |millis| Duration::from_millis(u64::from(millis));
        let timed = base.results.cases.iter().filter_map(|it| Some((&it.name, time(it.millis?))));
        let longest = timed.clone().map(|(_, time)| time).max();
        let slowest =
            longest.unwrap_or(history.longest_run.max(base.testing)).max(base.longest_wait);
        let by_name = timed.map(|(name, time)| (name.clone(), time)).collect();
        Self { by_name, slowest, longest_ever: history.longest_wait, floor }
    }

    fn known(&self, test: &str) -> Option<Duration> {
        self.by_name.get(test).copied()
    }

    /// A test may also have to wait for what a slower one set up on the base.
    fn limit(&self, test: Option<&str>, patience: Patience, is_known_to_hang: bool) -> Duration {
        let own = test.and_then(|name| self.known(name)).unwrap_or(self.slowest);
        match patience {
            _ if is_known_to_hang => {
                (self.floor / 16).max(5 * own).max(3 * self.slowest).max(self.longest_ever)
            }
            Patience::First => (self.floor * 2 / 7).max(5 * own),
            Patience::Last => {
                self.floor.max(10 * own).max(5 * self.slowest).max(3 * self.longest_ever)
            }
        }
    }
}

pub struct Vigil<'a> {
    suite: &'a str,
    times: Option<&'a Times>,
    patience: Patience,
    /// The tests of this run that have been shown to hang.
    pub hung: &'a [String],
    lines: usize,
    progress: Option<usize>,
    since: Instant,
    has_remarked: bool,
    pub longest_wait: Duration,
    /// How long the test command ran.
    pub elapsed: Duration,
    /// The wait at which we stopped it.
    pub stopped_after: Option<Duration>,
}

impl<'a> Vigil<'a> {
    pub fn new(
        suite: &'a str,
        times: Option<&'a Times>,
        patience: Patience,
        hung: &'a [String],
    ) -> Self {
        Self {
            suite,
            times,
            patience,
            hung,
            lines: 0,
            progress: None,
            since: Instant::now(),
            has_remarked: false,
            longest_wait: Duration::ZERO,
            elapsed: Duration::ZERO,
            stopped_after: None,
        }
    }

    pub fn begin(&mut self) {
        self.since = Instant::now();
    }

    pub fn hear_output(&mut self) {
        self.lines += 1;
    }

    pub fn tick(&mut self, activity: &Activity) -> ControlFlow<()> {
        let progress = Some(activity.progress.unwrap_or(self.lines));
        if activity.is_building || progress != self.progress {
            (self.progress, self.since, self.has_remarked) = (progress, Instant::now(), false);
        }
        let (wait, running) = (self.since.elapsed(), activity.running.as_deref());
        self.longest_wait = self.longest_wait.max(wait);
        let is_known_to_hang = match running {
            Some(name) => self.hung.iter().any(|it| it == name),
            None => !self.hung.is_empty() && self.patience == Patience::First,
        };
        let limit = self.times.map(|it| it.limit(running, self.patience, is_known_to_hang));
        if limit.is_some_and(|limit| wait > limit) {
            self.stopped_after = Some(wait);
            return ControlFlow::Break(());
        }
        if wait > REMARK_AFTER && !std::mem::replace(&mut self.has_remarked, true) {
            let what = running.map_or("the tests".into(), |name| safe_line(name, 200));
            event::aside(&format!("{}: waited {} s for {what}", self.suite, wait.as_secs()));
        }
        ControlFlow::Continue(())
    }
}
