//! Gathers one run's results within limits, and checks them against its exit status.

use super::lines::telling_part;
use crate::ecosystems::Score;
use crate::model::{Breakage, Failure, Printed, Results, Stage, Status, TestCase};
use crate::text::{Excerpt, clip, digest};
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

pub const MAX_CASES: usize = 250_000;
const MAX_NAME: usize = 1000;
/// For all names and keys together.
pub const MAX_NAME_BYTES: usize = 40 << 20;
const MAX_MESSAGE: usize = 2000;
pub const MAX_OUTPUT: usize = 16 << 10;
/// Of an output that is only shown, and of all such in one run.
const MAX_LONGER: usize = 256 << 10;
const MAX_LONGER_BYTES: usize = 2 << 20;
/// Once failures have used this much, later ones keep only the ends of their message.
pub const MAX_FAILURE_BYTES: usize = 8 << 20;
const SHORT_MESSAGE: usize = 100;
/// For what all passing tests printed. It is meant for reruns of a few tests.
pub const MAX_PRINTED_BYTES: usize = 512 << 10;

#[derive(Default)]
pub struct Collector {
    results: Results,
    hasher: RandomState,
    /// How often each name has come, by its hash.
    uses: HashMap<u64, u32>,
    name_bytes: usize,
    failure_bytes: usize,
    longer_bytes: usize,
    printed_bytes: usize,
    score: Score,
}

impl Collector {
    pub fn add(&mut self, mut case: TestCase) {
        if case.name.len() > MAX_NAME {
            case.name = clip(&case.name, MAX_NAME);
        }
        let path = case.location.as_ref().map_or(0, |location| location.path.len());
        self.name_bytes += case.name.len() + case.key.len() + path;
        if self.results.cases.len() >= MAX_CASES || self.name_bytes > MAX_NAME_BYTES {
            return self.overflowed();
        }
        // A name that has come before gets a number, and so may the name that this makes.
        loop {
            let uses = self.uses.entry(self.hasher.hash_one(&case.name)).or_default();
            *uses += 1;
            if *uses == 1 {
                break;
            }
            case.name = format!("{} #{uses}", case.name);
        }
        if case.status == Status::Failed || case.failure.is_some() {
            let mut failure = case.failure.take().unwrap_or_default();
            self.keep_longer(&mut failure);
            if self.failure_bytes < MAX_FAILURE_BYTES {
                *failure = bounded(*failure);
            } else {
                failure.message = Excerpt::of(failure.message.trim(), SHORT_MESSAGE);
                failure.output = String::new();
            }
            self.failure_bytes += failure.message.len() + failure.output.len();
            case.failure = Some(failure);
        }
        if let Printed::Text(text) = &case.printed {
            let has_room = self.printed_bytes < MAX_PRINTED_BYTES && !text.trim().is_empty();
            let kept = has_room.then(|| both_ends(text.trim_matches('\n')));
            self.printed_bytes += kept.as_ref().map_or(0, String::len);
            case.printed = kept.map_or(Printed::Nothing, Printed::Text);
        }
        self.score.add(case.status, || case.name.clone());
        self.results.cases.push(case);
    }

    /// Adds to the failure of the latest test of this name. Returns whether there is one.
    pub fn add_to_last(&mut self, name: &str, message: &str, output: &str) -> bool {
        let case = self.results.cases.iter_mut().rev().take(1000).find(|case| case.name == name);
        let Some(failure) = case.and_then(|case| case.failure.as_mut()) else { return false };
        if self.failure_bytes < MAX_FAILURE_BYTES {
            let message = format!("{}\n{message}", failure.message);
            let output = format!("{}\n{output}", failure.output.trim_end());
            **failure = bounded(Failure { message, output, ..Failure::default() });
            self.failure_bytes += failure.message.len() + failure.output.len();
        }
        true
    }

    fn keep_longer(&mut self, failure: &mut Failure) {
        let text = if failure.longer.is_empty() { &failure.output } else { &failure.longer };
        let is_kept = text.len() > MAX_OUTPUT && self.longer_bytes < MAX_LONGER_BYTES;
        failure.longer = if is_kept { Excerpt::of(text, MAX_LONGER) } else { String::new() };
        self.longer_bytes += failure.longer.len();
    }

    /// With the test, if any, that has ended and waits for its output.
    pub fn score(&self, pending: Option<&TestCase>) -> Score {
        let mut score = self.score.clone();
        if let Some(case) = pending {
            score.add(case.status, || case.name.clone());
        }
        score
    }

    /// The results of a command that named no tests, and so is one itself.
    pub fn nameless(
        name: String,
        status: Option<u8>,
        log: &str,
        output: impl Fn() -> String,
    ) -> Results {
        let (mut results, whole) = (Self::default(), TestCase { name, ..TestCase::default() });
        match status {
            Some(0) => results.add(TestCase { printed: Printed::Text(log.into()), ..whole }),
            Some(status) => {
                let longer = output();
                let message = format!("{}\nexited with status {status}", telling_part(&longer));
                let failure = Failure { message, output: log.into(), longer, is_load_error: false };
                results.add(TestCase {
                    status: Status::Failed,
                    failure: Some(failure.into()),
                    ..whole
                });
            }
            None => results.cut_short(Some(whole.name), None, log),
        }
        Results { is_nameless: true, ..results.finish(status, log) }
    }

    pub fn overflowed(&mut self) {
        if self.results.breakage.is_none() {
            let limits = format!("{MAX_CASES} tests or {} MiB of names", MAX_NAME_BYTES >> 20);
            self.unreadable(format!("the run reports over {limits}; divide it with --shard"));
        }
    }

    /// The first breakage is kept, as later ones tend to follow from it.
    pub fn broke(&mut self, breakage: Breakage) {
        if self.results.breakage.is_none() {
            let mut failure = breakage.failure;
            self.keep_longer(&mut failure);
            let failure = bounded(failure);
            let test = breakage.test.map(|name| clip(&name, MAX_NAME));
            self.results.breakage = Some(Breakage { failure, test, ..breakage });
        }
    }

    pub fn unreadable(&mut self, why: String) {
        self.broke(breakage(Stage::Report, why, ""));
    }

    /// The run ended early, inside `test` if that is known.
    pub fn cut_short(&mut self, test: Option<String>, status: Option<u8>, log: &str) {
        let broken = match status {
            None => breakage(Stage::Hang, "the tests did not finish in time".into(), log),
            Some(status) => {
                let told = telling_part(log);
                let why = format!("the runner ended early with status {status}\n{told}");
                breakage(Stage::Crash, why, log)
            }
        };
        self.broke(Breakage { test, ..broken });
    }

    pub fn finish(mut self, status: Option<u8>, log: &str) -> Results {
        let failures = self.results.cases.iter().filter(|case| case.status == Status::Failed);
        self.results.failed = failures.count();
        match status {
            None => {
                // A stopped run leaves its report unfinished, which is not what went wrong.
                self.results.breakage.take_if(|breakage| breakage.stage == Stage::Report);
                self.cut_short(None, None, log);
            }
            Some(status @ 1..) if self.results.failed == 0 => {
                let told = telling_part(log);
                let why =
                    format!("the runner exited with {status} but named no failed test\n{told}");
                self.broke(breakage(Stage::Crash, why, log));
            }
            Some(_) => {}
        }
        if let Some(breakage) = &mut self.results.breakage
            && breakage.failure.output.is_empty()
        {
            breakage.failure.output = both_ends(log);
        }
        self.results.status = status;
        self.results
    }
}

pub fn breakage(stage: Stage, message: String, output: &str) -> Breakage {
    let failure =
        Failure { message, output: Excerpt::of(output, MAX_LONGER), ..Failure::default() };
    Breakage { stage, failure, location: None, test: None }
}

pub fn failure(message: impl Into<String>, output: impl Into<String>) -> Option<Box<Failure>> {
    Some(Box::new(Failure { message: message.into(), output: output.into(), ..Failure::default() }))
}

pub fn failed(case: TestCase, message: String, output: impl Into<String>) -> TestCase {
    TestCase { status: Status::Failed, failure: failure(message, output), ..case }
}

fn bounded(failure: Failure) -> Failure {
    let message = Excerpt::of(failure.message.trim(), MAX_MESSAGE);
    Failure { message, output: both_ends(failure.output.trim_matches('\n')), ..failure }
}

fn both_ends(text: &str) -> String {
    Excerpt::of(text, MAX_OUTPUT)
}

/// The start and the latest lines of a text that arrives line by line.
#[derive(Default)]
pub struct Transcript {
    text: String,
}

impl Transcript {
    pub fn push(&mut self, line: &str) {
        if self.text.len() > MAX_LONGER + 4 * MAX_OUTPUT {
            let boundary =
                |at: usize| (at..).find(|&at| self.text.is_char_boundary(at)).unwrap_or(at);
            let middle = boundary(MAX_LONGER / 2)..boundary(self.text.len() - MAX_LONGER / 2);
            let gap = format!("\n[… digest {} …]\n", &digest(&self.text[middle.clone()])[..8]);
            self.text.replace_range(middle, &gap);
        }
        if line.len() > MAX_OUTPUT {
            self.text.push_str(&both_ends(line));
        } else {
            self.text.push_str(line);
        }
        self.text.push('\n');
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.text)
    }
}
