//! What `ctest --output-on-failure` prints. Its JUnit report calls a missing program skipped.

use crate::ecosystems::readers::collector::{Collector, Transcript, failed};
use crate::ecosystems::readers::lines::{telling_part, uncoloured};
use crate::ecosystems::{Reader, Score};
use crate::model::{Results, Status, TestCase};
use crate::text::{clip, pattern};
use regex_lite::Regex;
use std::sync::LazyLock;

#[derive(Default)]
pub struct CtestReader {
    results: Collector,
    seen: u64,
    total: Option<u64>,
    running: Option<String>,
    /// The latest failure and ctest's word for it. Its output follows.
    failing: Option<(TestCase, String, Transcript)>,
    has_summary: bool,
}

impl CtestReader {
    fn result(&mut self, name: &str, outcome: &str) {
        self.flush();
        self.seen += 1;
        self.running.take_if(|running| running == name);
        let case = TestCase { name: name.into(), key: name.into(), ..TestCase::default() };
        match outcome {
            "Passed" => self.results.add(case),
            "Skipped" | "Not Run (Disabled)" => {
                self.results.add(TestCase { status: Status::Skipped, ..case })
            }
            _ => {
                let case = TestCase { status: Status::Failed, ..case };
                self.failing = Some((case, outcome.into(), Transcript::default()));
            }
        }
    }

    fn flush(&mut self) {
        let Some((case, outcome, output)) = self.failing.take() else { return };
        let message = format!("{}\n{outcome}", telling_part(output.text()));
        self.results.add(failed(case, message, output.text()));
    }

    fn is_complete(&self) -> bool {
        self.total == Some(self.seen)
    }
}

impl Reader for CtestReader {
    fn line(&mut self, line: &str) {
        static RESULT: LazyLock<Regex> = LazyLock::new(|| {
            pattern(&[
                r"^ *(\d+)/(\d+) Test +#\d+: (.*?) \.*(?:\*\*\*|   |\.\.\.)([A-Z].*?)(?:\*\*\*Exception:)?(?: +[\d.]+ sec)?$",
            ])
        });
        static START: LazyLock<Regex> = LazyLock::new(|| pattern(&[r"^ +Start +\d+: (.*)$"]));
        let line = &*uncoloured(line);
        let result = line.contains(" Test ").then(|| RESULT.captures(line)).flatten();
        // A test may run ctest too, whose count then differs from ours.
        let is_next = |found: &regex_lite::Captures| {
            found[1].parse() == Ok(self.seen + 1)
                && self.total.is_none_or(|total| found[2].parse() == Ok(total))
        };
        if let Some(found) = result.filter(is_next) {
            self.total = found[2].parse().ok();
            self.result(&found[3], found[4].trim());
        } else if let Some(found) = START.captures(line) {
            self.running = Some(clip(&found[1], 1000));
        } else if self.is_complete() && line.contains("% tests passed") {
            self.has_summary = true;
            self.flush();
        } else if self.seen == 0 && line.starts_with("No tests were found") {
            self.has_summary = true;
        } else if let Some((_, _, output)) = &mut self.failing {
            output.push(line);
        }
    }

    fn score(&self) -> Option<Score> {
        let score = self.results.score(self.failing.as_ref().map(|(case, ..)| case));
        (self.seen > 0 || self.running.is_some()).then(|| score.running(self.running.clone()))
    }

    fn finish(mut self: Box<Self>, status: Option<u8>, log: &str) -> Results {
        self.flush();
        if !self.has_summary {
            self.results.cut_short(self.running, status, log);
        }
        self.results.finish(status, log)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ecosystems::readers::tests::{outcomes_of, score_of};

    const OUTPUT: &str = "    Start 1: a b\n1/5 Test #1: a b ......   Passed    0.01 sec
2/5 Test #2: nested ...***Failed  Required regular expression not found. Regex=[x
1/1 Test #1: inner ....   Passed    0.01 sec
3/5 Test #3: off ......***Not Run (Disabled)   0.00 sec
4/5 Test #4: absent ...***Not Run   0.00 sec\n    Start 5: last\n";

    #[test]
    fn a_test_that_aborts_fails_like_any_other() {
        let output = "1/2 Test #1: a ...Subprocess aborted***Exception:   0.00 sec
2/2 Test #2: b ....   Passed    0.01 sec\n50% tests passed, 1";
        assert_eq!(outcomes_of(CtestReader::default(), output, 8), "Failed a, Passed b");
    }

    #[test]
    fn a_program_that_is_missing_fails_and_an_inner_run_does_not_count() {
        let end = "5/5 Test #5: last .....***Exception: SegFault  0.1 sec\n\n25% tests passed, 3";
        let outcomes = outcomes_of(CtestReader::default(), &format!("{OUTPUT}{end}"), 8);
        assert_eq!(outcomes, "Passed a b, Failed nested, Skipped off, Failed absent, Failed last");
    }

    #[test]
    fn a_run_without_its_summary_is_cut_short() {
        assert!(outcomes_of(CtestReader::default(), OUTPUT, 0).ends_with("Crash in last"));
    }

    #[test]
    fn results_are_counted_as_they_come() {
        assert_eq!(score_of(&mut CtestReader::default(), OUTPUT), "1/2/1, nested, absent, > last");
    }
}
