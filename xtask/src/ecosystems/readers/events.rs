//! The reports of our own Python and JavaScript reporters: one JSON object a line.

use super::collector::{Collector, MAX_CASES, breakage};
use super::lines::for_each_line;
use crate::ecosystems::{Activity, MAX_FAILED_SO_FAR, Paths, Reader, Score};
use crate::model::event::Counts;
use crate::model::{Failure, Printed, Results, Stage, Status, TestCase};
use serde::Deserialize;
use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::BufRead;

/// More tests than this never run at once.
const MAX_RUNNING: usize = 256;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Event {
    /// `start` and `stop` bracket a test, `case` is its result, and `end` closes the report.
    event: String,
    name: String,
    /// These two select the test again.
    file: String,
    test: String,
    status: String,
    path: String,
    line: Option<u32>,
    message: String,
    output: String,
    /// More of it, for the first few that are cut.
    longer: String,
    /// From a runner that captures what tests print, and has it in `output` if they fail.
    printed: Option<String>,
    load: bool,
    ms: Option<f64>,
}

/// The file and the test in a case's key. With no test, the case stands for the file.
pub fn file_and_test(case: &TestCase) -> (&str, &str) {
    case.key.split_once('\n').unwrap_or((&case.key, ""))
}

#[derive(Default)]
pub struct EventReader {
    paths: Paths,
    results: Collector,
    has_report: bool,
    is_unfinished: bool,
    running: Vec<String>,
    /// Hashes of the lines that were glimpsed, and what the latest of them tell.
    glimpsed: HashSet<u64>,
    latest_start: Option<String>,
    failed_so_far: Vec<String>,
    counts: Option<Counts>,
    /// Unlike the latest start, it holds when another test's result comes after it.
    unfinished: Option<String>,
}

impl EventReader {
    pub fn new(paths: Paths) -> Self {
        Self { paths, ..Self::default() }
    }

    fn stop(&mut self, name: &str) {
        self.running.retain(|running| running != name);
    }

    fn case(&mut self, event: Event) {
        self.stop(&event.name);
        let status = match &*event.status {
            "passed" => Status::Passed,
            "skipped" => Status::Skipped,
            "flaky" => Status::Flaky,
            _ => Status::Failed,
        };
        let Event { name, file, test, message, output, load: is_load_error, .. } = event;
        let failure = match status {
            Status::Failed | Status::Flaky => {
                Some(Box::new(Failure { message, output, longer: event.longer, is_load_error }))
            }
            _ => None,
        };
        let location = self.paths.location(&event.path, event.line.unwrap_or(1));
        let key = [&*file, "\n", &test].concat();
        let millis = event.ms.map(|ms| ms as u32);
        let printed = event.printed.map_or(Printed::InLog, Printed::Text);
        self.results.add(TestCase { name, key, status, location, millis, failure, printed });
    }
}

impl Reader for EventReader {
    fn peek(&self) -> &'static str {
        include_str!("guest/peek-events.sh")
    }

    fn glimpse(&mut self, line: &str) {
        if let Some(numbers) = line.strip_prefix("score ") {
            let numbers = Vec::from_iter(numbers.splitn(4, ' ').map(str::parse));
            if let [Ok(passed), Ok(failed), Ok(skipped)] = numbers[..] {
                self.counts = Some(Counts { passed, failed, skipped });
            }
            return;
        }
        if let Some(event) = line.strip_prefix("running ") {
            let name = serde_json::from_str::<Event>(event).map(|event| event.name);
            return self.unfinished = name.ok().filter(|name| !name.is_empty());
        }
        let failure = line.strip_prefix("failure ");
        let Ok(event) = serde_json::from_str::<Event>(failure.unwrap_or(line)) else { return };
        let name = crate::text::clip(&event.name, 1000);
        if failure.is_some() {
            self.failed_so_far.push(name);
            return self.failed_so_far.truncate(MAX_FAILED_SO_FAR);
        }
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(line);
        if self.glimpsed.len() < MAX_CASES && self.glimpsed.insert(hash) {
            self.latest_start = (event.event == "start").then_some(name);
        }
    }

    fn activity(&self) -> Activity {
        Activity {
            is_building: false,
            progress: Some(self.glimpsed.len()).filter(|&lines| lines > 0),
            running: self.latest_start.clone(),
        }
    }

    fn score(&self) -> Option<Score> {
        let counts = self.counts.filter(|_| !self.glimpsed.is_empty())?;
        Some(Score { counts, failed: self.failed_so_far.clone(), running: self.unfinished.clone() })
    }

    fn report(&mut self, file: &mut dyn BufRead) {
        let (mut has_ended, mut is_malformed) = (false, false);
        for_each_line(file, |line| {
            let Ok(event) = serde_json::from_str::<Event>(line) else { return is_malformed = true };
            match &*event.event {
                "case" => self.case(event),
                "start" if self.running.len() < MAX_RUNNING => {
                    self.running.push(crate::text::clip(&event.name, 1000))
                }
                "stop" => self.stop(&event.name),
                "error" => self.results.broke(breakage(Stage::Crash, event.message, &event.output)),
                "end" => has_ended = true,
                _ => {}
            }
        });
        if is_malformed && has_ended {
            self.results.unreadable("the runner's report has a malformed line".into());
        }
        self.has_report = true;
        self.is_unfinished |= !has_ended;
    }

    fn finish(mut self: Box<Self>, status: Option<u8>, log: &str) -> Results {
        if self.is_unfinished || !self.has_report {
            // A file or a group starts before the test in it.
            let outermost = self.running.first().map_or("", String::as_str);
            let innermost = self.running.iter().rfind(|name| name.starts_with(outermost));
            self.results.cut_short(innermost.cloned(), status, log);
        }
        self.results.finish(status, log)
    }
}
