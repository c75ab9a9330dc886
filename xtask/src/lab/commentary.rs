//! Tells of one trial as it goes: its phase, its counts, its slow tests and its first failures.

use crate::ecosystems::{Activity, MAX_FAILED_SO_FAR, Score};
use crate::model::event::{self, Counts, Event, Phase};
use crate::model::{Results, Status};
use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

/// What a suite's trials have said for good, so that none says it again.
#[derive(Default)]
pub struct Told {
    failed: HashSet<String>,
    has_more_failures: bool,
    /// The longest wait that was told of each, in seconds.
    slow: HashMap<String, u64>,
}

pub struct Commentary<'a> {
    suite: &'a str,
    version: &'a str,
    total: Option<usize>,
    /// Without it, the trial leaves no lasting line.
    told: Option<&'a mut Told>,
    phase: Phase,
    /// How many failures this trial has named.
    named: usize,
    /// And when it was first seen to.
    running: Option<(String, Instant)>,
    emit: &'a dyn Fn(Event),
}

impl<'a> Commentary<'a> {
    pub fn new(
        suite: &'a str,
        version: &'a str,
        total: Option<usize>,
        told: Option<&'a mut Told>,
    ) -> Self {
        let (phase, emit) = (Phase::Other, &event::emit);
        Self { suite, version, total, told, phase, named: 0, running: None, emit }
    }

    pub fn enter(&mut self, phase: Phase) {
        if std::mem::replace(&mut self.phase, phase) != phase {
            let part = if phase == Phase::Services { "the services of " } else { "" };
            (self.emit)(Event::Phase(phase, &format!("{part}{}, on {}", self.suite, self.version)));
        }
    }

    pub fn follow(&mut self, activity: &Activity, score: Option<Score>, now: Instant) {
        // Some runners build again between their tests.
        let is_building = activity.is_building && score.is_none();
        self.enter(if is_building { Phase::Build } else { Phase::Tests });
        let counts = score.as_ref().map(|score| score.counts);
        let Score { failed, running, .. } = score.unwrap_or_default();
        self.named = failed.len();
        self.name_failures(failed.iter(), counts.map_or(0, |counts| counts.failed));
        self.running = match (self.running.take(), running.or(activity.running.clone())) {
            (Some((before, since)), Some(name)) if before == name => Some((name, since)),
            (_, name) => name.map(|name| (name, now)),
        };
        let running = self.running.as_ref().map(|(name, since)| (name.as_str(), now - *since));
        (self.emit)(Event::Tests { counts, total: self.total, running });
        if let (Some((test, wait)), Some(told)) = (running, &mut self.told)
            && let Some(seconds) = milestone(wait)
            && told.slow.get(test).is_none_or(|&before| before < seconds)
        {
            told.slow.insert(test.into(), seconds);
            (self.emit)(Event::Slow { suite: self.suite, test, seconds });
        }
    }

    pub fn conclude(&mut self, results: &Results) {
        let mut counts = Counts::default();
        results.cases.iter().for_each(|case| counts.add(case.status));
        // A report may spell a name otherwise than the output did.
        if counts.failed > self.named {
            let failed = results.cases.iter().filter(|case| case.status == Status::Failed);
            self.name_failures(failed.map(|case| &case.name), counts.failed);
        }
        let counts = Some(counts).filter(|it| it.ended() > 0 && !results.is_nameless);
        (self.emit)(Event::Tests { counts, total: None, running: None });
    }

    fn name_failures<'n>(&mut self, names: impl Iterator<Item = &'n String>, count: usize) {
        let (Some(told), suite) = (&mut self.told, self.suite) else { return };
        let mut has_more = count > MAX_FAILED_SO_FAR;
        for test in names.take(MAX_FAILED_SO_FAR) {
            if told.failed.len() == MAX_FAILED_SO_FAR {
                has_more |= !told.failed.contains(test);
            } else if told.failed.insert(test.clone()) {
                (self.emit)(Event::Failed { suite, test });
            }
        }
        // Some runners count their failures long before they name any.
        if has_more
            && told.failed.len() == MAX_FAILED_SO_FAR
            && !std::mem::replace(&mut told.has_more_failures, true)
        {
            (self.emit)(Event::MoreFailed { suite });
        }
    }
}

/// The last of 10 s, 30 s, 60 s and their doubles from there that `wait` has passed.
fn milestone(wait: Duration) -> Option<u64> {
    match wait.as_secs() {
        0..10 => None,
        10..30 => Some(10),
        seconds => Some(30 << (seconds / 30).ilog2()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::RefCell;

    /// The lasting lines and the phases of a trial.
    fn heard(told: Option<&mut Told>, trial: impl Fn(&mut Commentary)) -> String {
        let heard = RefCell::new(Vec::new());
        let emit = |event: Event| {
            heard.borrow_mut().push(match event {
                Event::Phase(phase, _) => format!("{phase:?}"),
                Event::Slow { test, seconds, .. } => format!("{test}>{seconds}"),
                Event::Failed { test, .. } => test.into(),
                Event::MoreFailed { .. } => "more".into(),
                _ => return,
            })
        };
        trial(&mut Commentary { emit: &emit, ..Commentary::new("s", "v", None, told) });
        heard.take().join(" ")
    }

    #[test]
    fn a_slow_test_is_named_at_longer_and_longer_waits_and_by_one_trial() {
        let (start, mut told) = (Instant::now(), Told::default());
        let trial = |commentary: &mut Commentary| {
            commentary.follow(&Activity { is_building: true, ..Activity::default() }, None, start);
            for second in 0..160 {
                let name = ["quick", "a", "b"][usize::from(second > 9) + usize::from(second > 24)];
                let activity = Activity { running: Some(name.into()), ..Activity::default() };
                commentary.follow(&activity, None, start + Duration::from_secs(second));
            }
        };
        assert_eq!(heard(Some(&mut told), trial), "Build Tests a>10 b>10 b>30 b>60 b>120");
        assert_eq!(heard(Some(&mut told), trial), "Build Tests");
        assert_eq!(heard(None, trial), "Build Tests");
    }

    #[test]
    fn each_of_the_first_failures_is_named_once() {
        let failing = |count: usize| {
            heard(Some(&mut Told::default()), |commentary| {
                let mut score = Score::default();
                for number in 1..=count {
                    score.add(Status::Failed, || number.to_string());
                    commentary.follow(&Activity::default(), Some(score.clone()), Instant::now());
                }
            })
        };
        assert_eq!(failing(3), "Tests 1 2 3");
        assert!(failing(20).ends_with(" 19 20") && failing(25).ends_with(" 19 20 more"));
    }
}
