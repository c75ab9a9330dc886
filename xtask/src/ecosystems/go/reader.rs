//! The output of `go test -json`.

use crate::ecosystems::project::{Paths, below};
use crate::ecosystems::readers::collector::{Collector, Transcript, breakage, failure};
use crate::ecosystems::readers::lines::{MAX_UNEXPLAINED, summary, unexplained};
use crate::ecosystems::{Activity, Reader, Score};
use crate::model::{Breakage, Printed, Results, Stage, Status, TestCase};
use serde::Deserialize;
use std::collections::HashMap;

/// Parallel tests all start before any ends. Past this many, their output is not kept.
const MAX_OPEN: usize = 20_000;
const MAX_OPEN_BYTES: usize = 16 << 20;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
    /// In seconds.
    elapsed: Option<f64>,
}

#[derive(Default)]
pub struct GoReader {
    paths: Paths,
    module: String,
    results: Collector,
    build: Transcript,
    /// By package and test, where no test stands for the package.
    open: HashMap<(String, String), Open>,
    open_bytes: usize,
    started: usize,
    rest: Vec<String>,
    /// How often a test or package has started or ended.
    progress: usize,
}

#[derive(Default)]
struct Open {
    order: usize,
    output: Transcript,
    has_failed_child: bool,
    /// The name of the subtest that failed last, at any depth.
    last_failed: Option<String>,
}

impl GoReader {
    pub fn new(paths: Paths, module: &str) -> Self {
        Self { paths, module: module.into(), ..Self::default() }
    }

    fn name(&self, package: &str, test: &str) -> String {
        match below(&self.module, package).unwrap_or(package) {
            "" => test.into(),
            package => [package, ".", test].concat(),
        }
    }

    /// The latest test to start, among those with no result.
    fn running(&self, package: Option<&str>) -> Option<(String, &str)> {
        let is_candidate = |key: &(String, String)| {
            !key.1.is_empty() && package.is_none_or(|package| key.0 == package)
        };
        let candidates = self.open.iter().filter(|(key, _)| is_candidate(key));
        let (key, open) = candidates.max_by_key(|(_, open)| open.order)?;
        Some((self.name(&key.0, &key.1), open.output.text()))
    }

    fn end_test(
        &mut self,
        (package, test): (String, String),
        status: Status,
        open: Open,
        millis: Option<u32>,
    ) {
        let (name, key) = (self.name(&package, &test), [&*package, "\t", &test].concat());
        let mut case = TestCase { name, key, status, millis, ..TestCase::default() };
        if status == Status::Failed {
            let parent = test.rsplit_once('/').map_or("", |(parent, _)| parent);
            for outer in [parent, ""] {
                if let Some(outer) = self.open.get_mut(&(package.clone(), outer.into())) {
                    outer.has_failed_child = true;
                }
            }
            let output = open.output.text();
            let message = message(output);
            if output.contains("\ngoroutine ") && output.contains("panic: ") {
                // Go prints a subtest's panic as its function's, though that is not on the stack.
                let subtest = open.last_failed.filter(|_| !output.contains(&format!(".{test}(")));
                let subtest =
                    subtest.filter(|name| self.results.add_to_last(name, &message, output));
                // The rest of the package's tests did not run.
                let broken = breakage(Stage::Crash, message.clone(), output);
                self.results.broke(Breakage {
                    test: subtest.clone().or(Some(case.name.clone())),
                    ..broken
                });
                if subtest.is_some() {
                    return;
                }
            }
            if open.has_failed_child && message.is_empty() {
                return;
            }
            let function = test.split_once('/').map(|(function, _)| (package, function.into()));
            if let Some(function) = function.and_then(|key| self.open.get_mut(&key)) {
                function.last_failed = Some(case.name.clone());
            }
            case.failure = failure(message, output);
        } else if status == Status::Passed {
            case.printed = Printed::Text(open.output.text().into());
        }
        self.results.add(case);
    }

    fn end_package(&mut self, package: &str, status: Status, open: &Open) {
        let running = self.running(Some(package)).map(|(name, output)| (name, output.to_owned()));
        self.open.retain(|key, _| key.0 != package);
        let output = open.output.text();
        if output.contains(" [build failed]") || output.contains(" [setup failed]") {
            self.build_failed();
        } else if let Some((name, own)) = running.filter(|(name, _)| !name.contains("Benchmark")) {
            let has_timed_out = own.contains("panic: test timed out");
            self.results.cut_short(Some(name), (!has_timed_out).then_some(1), &(own + output));
        } else if status == Status::Failed && !open.has_failed_child {
            self.results.cut_short(None, Some(1), output);
        } else if status == Status::Failed {
            // `TestMain` may have found fault too.
            let is_own = |line: &String| !line.starts_with("FAIL");
            self.rest.extend(unexplained(output, &[]).into_iter().filter(is_own));
            self.rest.truncate(MAX_UNEXPLAINED);
        }
    }

    fn build_failed(&mut self) {
        let text = self.build.text();
        let errors: Vec<&str> = text.lines().filter(|line| !line.starts_with('#')).collect();
        let mut places = text.lines().filter(|line| line.contains(".go:"));
        let location = places.find_map(|line| self.paths.parse(line));
        self.results.broke(Breakage { location, ..breakage(Stage::Build, summary(&errors), text) });
    }
}

/// The panic, or else what the test reported. What the code logs meanwhile has times in it.
fn message(output: &str) -> String {
    let lines = output.lines().filter(|line| !line.trim_start().starts_with("--- "));
    let mut lines = Vec::from_iter(lines.take_while(|line| !line.starts_with("goroutine ")));
    let panic = lines.iter().position(|line| line.starts_with("panic: "));
    let panic = lines.split_off(panic.unwrap_or(lines.len()));
    let is_reported = |line: &&str| line.starts_with("    ");
    if !panic.is_empty() || lines.iter().any(is_reported) {
        lines.retain(is_reported);
    }
    Vec::from_iter(lines.into_iter().chain(panic).map(str::trim)).join("\n")
}

impl Reader for GoReader {
    fn line(&mut self, line: &str) {
        // Half of all events only repeat a test's start or pass, and are not worth parsing.
        if line.contains(r#""Output":"=== "#) || line.contains(r#""Output":"--- PASS: "#) {
            return;
        }
        let event = if line.starts_with('{') { serde_json::from_str(line).ok() } else { None };
        let Some(Event { action, package, test, output, elapsed }) = event else {
            // Before Go 1.24 the compiler's errors are plain text.
            self.build.push(line);
            if line.ends_with(" [build failed]") || line.ends_with(" [setup failed]") {
                self.build_failed();
            }
            return;
        };
        self.progress += usize::from(!action.ends_with("output"));
        let key = (package, test);
        let status = match &*action {
            "pass" => Status::Passed,
            "fail" => Status::Failed,
            "skip" => Status::Skipped,
            "build-output" => return self.build.push(output.trim_end()),
            "start" | "run" | "output"
                if self.open.len() < MAX_OPEN && key.0.len() + key.1.len() < 2000 =>
            {
                self.started += 1;
                let new = Open { order: self.started, ..Open::default() };
                if action == "run" {
                    // Before Go 1.20, no event starts a package.
                    self.open.entry((key.0.clone(), String::new())).or_default();
                }
                let open = match &*action {
                    "output" if !key.1.is_empty() => self.open.get_mut(&key),
                    _ => Some(self.open.entry(key).or_insert(new)),
                };
                let is_worth_keeping = !output.is_empty() && !output.starts_with("=== ");
                if is_worth_keeping
                    && self.open_bytes < MAX_OPEN_BYTES
                    && let Some(open) = open
                {
                    self.open_bytes -= open.output.text().len();
                    open.output.push(output.trim_end());
                    self.open_bytes += open.output.text().len();
                }
                return;
            }
            _ => return,
        };
        let open = self.open.remove(&key).unwrap_or_default();
        self.open_bytes -= open.output.text().len();
        if key.1.is_empty() {
            self.end_package(&key.0, status, &open)
        } else {
            self.end_test(key, status, open, elapsed.map(|seconds| (seconds * 1000.0) as u32))
        }
    }

    fn activity(&self) -> Activity {
        Activity {
            is_building: self.open.is_empty(),
            progress: Some(self.progress),
            running: self.running(None).map(|(name, _)| name),
        }
    }

    fn score(&self) -> Option<Score> {
        (self.progress > 0).then(|| self.results.score(None))
    }

    fn finish(mut self: Box<Self>, status: Option<u8>, log: &str) -> Results {
        if !self.open.is_empty() {
            let running = self.running(None).map(|(name, _)| name);
            self.results.cut_short(running, status, log);
        }
        Results { rest: self.rest, ..self.results.finish(status, log) }
    }
}

#[cfg(test)]
mod tests {
    use super::message;

    #[test]
    fn a_message_leaves_out_what_the_code_logs() {
        let log = "08:39:40 GET / in 1.35ms\n";
        assert_eq!(
            message(&format!("{log}    a_test.go:3: got 1\n--- FAIL: A\n")),
            "a_test.go:3: got 1"
        );
        assert_eq!(message(&format!("{log}--- FAIL: A\npanic: no\ngoroutine 1\n")), "panic: no");
        assert_eq!(message(&format!("{log}--- FAIL: A\n")), log.trim());
    }
}
