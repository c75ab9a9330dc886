//! The result lines of Automake's harnesses and of Autotest, with the logs of those that failed.

use crate::ecosystems::project::{below, join};
use crate::ecosystems::readers::collector::{
    Collector, MAX_CASES, MAX_FAILURE_BYTES, Transcript, failed,
};
use crate::ecosystems::readers::lines::{for_each_line, telling_part, uncoloured, unexplained};
use crate::ecosystems::{Paths, Reader, Score};
use crate::model::{Results, Status, TestCase};
use crate::text::{clip, pattern};
use regex_lite::Regex;
use std::collections::HashMap;
use std::io::BufRead;
use std::sync::LazyLock;

/// Deeper than this, make is calling itself for ever.
const MAX_DEPTH: usize = 256;

pub struct HarnessReader {
    paths: Paths,
    /// Those that make is in, relative to the suite.
    dirs: Vec<String>,
    cases: Vec<Listed>,
    /// Since the last result. The serial harness keeps no logs, and leaves a test's output here.
    recent: Transcript,
    /// All that is no result.
    rest: Transcript,
    /// By path, without the extension.
    logs: HashMap<String, Transcript>,
    kept_bytes: usize,
    /// Has the results if no line here does.
    other: Box<dyn Reader>,
}

struct Listed {
    case: TestCase,
    verdict: String,
    /// Where its log may be.
    logs: Vec<String>,
    printed: String,
}

/// What selects a test of Automake's again.
pub fn dir_and_program(case: &TestCase) -> Option<(&str, &str)> {
    case.key.split_once('\n')
}

impl HarnessReader {
    pub fn new(paths: Paths, other: Box<dyn Reader>) -> Self {
        let (recent, rest) = Default::default();
        let (dirs, cases, logs) = Default::default();
        Self { paths, dirs, cases, recent, rest, logs, kept_bytes: 0, other }
    }

    fn dir(&self) -> &str {
        self.dirs.last().map_or("", String::as_str)
    }

    fn add(&mut self, case: TestCase, verdict: &str, logs: Vec<String>) {
        let mut printed = self.recent.take();
        if case.status != Status::Failed || self.kept_bytes > MAX_FAILURE_BYTES {
            printed = String::new();
        }
        self.kept_bytes += printed.len();
        if self.cases.len() <= MAX_CASES {
            self.cases.push(Listed { case, verdict: verdict.into(), logs, printed });
        }
    }

    /// `PASS: program`, or from its TAP driver `PASS: program 3 - title`.
    fn automake_result(&mut self, line: &str) -> Option<()> {
        let (verdict, subject) = line.split_once(": ")?;
        let status = match verdict {
            "PASS" => Status::Passed,
            "SKIP" | "XFAIL" => Status::Skipped,
            "FAIL" | "XPASS" | "ERROR" => Status::Failed,
            _ => return None,
        };
        let (program, point) = subject.split_once(' ').unwrap_or((subject, ""));
        let is_point = point.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '#');
        let is_count_by_autotest = point.contains(" were run") || point.contains(" was run");
        if program.is_empty() || is_count_by_autotest || !point.is_empty() && !is_point {
            return None;
        }
        let point = point.split(" # ").next().unwrap_or(point);
        let title = point.trim_start_matches(|c: char| c.is_ascii_digit()).trim_matches([' ', '-']);
        let path = join(self.dir(), program);
        let name = match (point, title) {
            ("", _) => path.clone(),
            (number, "") => format!("{path} > test {number}"),
            _ => format!("{path} > {title}"),
        };
        let key = format!("{}\n{program}", self.dir());
        let stem = path.rsplit_once('.').map(|(stem, _)| stem.to_owned());
        let logs = [path].into_iter().chain(stem).collect();
        self.add(TestCase { name, key, status, ..TestCase::default() }, verdict, logs);
        Some(())
    }

    fn autotest_result(&mut self, line: &str) -> Option<()> {
        static RESULT: LazyLock<Regex> = LazyLock::new(|| {
            pattern(&[concat!(
                r"^ *(\d+): (.+?) +(ok|FAILED|UNEXPECTED PASS|skipped|expected failure)",
                r"(?: \((.*)\))?$"
            )])
        });
        let is_numbered = line.trim_start().starts_with(|c: char| c.is_ascii_digit());
        let found = is_numbered.then(|| RESULT.captures(line))??;
        let status = match &found[3] {
            "ok" => Status::Passed,
            "skipped" | "expected failure" => Status::Skipped,
            _ => Status::Failed,
        };
        let place = found.get(4).map(|place| join(self.dir(), place.as_str()));
        let location = place.and_then(|place| self.paths.parse(&place));
        let case = TestCase { name: found[2].into(), status, location, ..TestCase::default() };
        self.add(case, &found[3], vec![found[1].into()]);
        Some(())
    }

    fn move_with_make(&mut self, line: &str) -> Option<()> {
        let (_, what) = line.split_once(": ").filter(|(who, _)| who.contains("make"))?;
        if what.starts_with("Leaving directory ") {
            self.dirs.pop();
        } else {
            let dir = what.strip_prefix("Entering directory ")?.trim_matches(['\'', '`']);
            let dir = self.paths.in_tree(dir).unwrap_or_default();
            self.dirs.truncate(MAX_DEPTH);
            self.dirs.push(below(self.paths.dir(), &dir).unwrap_or_default().into());
        }
        self.recent.take();
        Some(())
    }
}

impl Reader for HarnessReader {
    fn line(&mut self, line: &str) {
        /// A line's number in a generated Makefile says nothing.
        static PLACE: LazyLock<Regex> = LazyLock::new(|| pattern(&[r"\[\w*[Mm]akefile:\d+: "]));
        let line = &*uncoloured(line);
        if self.move_with_make(line).is_some() {
            return;
        }
        let line = if line.contains("akefile:") { PLACE.replace(line, "[") } else { line.into() };
        self.other.line(&line);
        let short = clip(&line, 1000);
        if self.automake_result(&short).or_else(|| self.autotest_result(&short)).is_none() {
            self.recent.push(&line);
            // Automake's counts.
            if !line.starts_with("# ") {
                self.rest.push(&line);
            }
        }
    }

    fn report(&mut self, file: &mut dyn BufRead) {
        let mut current = None;
        for_each_line(file, |line| {
            if let Some(path) = line.strip_prefix("observe-log ") {
                self.kept_bytes += current.take().map_or(0, |key| self.logs[&key].text().len());
                let number = path.rsplit_once(".dir/").and_then(|(_, it)| it.split('/').next());
                let number = number.map(|it| it.trim_start_matches('0'));
                let key = number.unwrap_or(path.trim_end_matches(".log")).to_owned();
                if self.kept_bytes < MAX_FAILURE_BYTES && self.logs.len() < MAX_CASES {
                    self.logs.insert(key.clone(), Transcript::default());
                    current = Some(key);
                }
            } else if let Some(log) = current.as_ref().and_then(|key| self.logs.get_mut(key)) {
                log.push(line);
            }
        });
    }

    fn score(&self) -> Option<Score> {
        if self.cases.is_empty() {
            return self.other.score();
        }
        let mut score = Score::default();
        for Listed { case, .. } in &self.cases {
            score.add(case.status, || case.name.clone());
        }
        Some(score)
    }

    fn finish(self: Box<Self>, status: Option<u8>, log: &str) -> Results {
        if self.cases.is_empty() {
            return self.other.finish(status, log);
        }
        let mut results = Collector::default();
        for Listed { case, verdict, logs, printed } in self.cases {
            if case.status == Status::Failed {
                let own = logs.iter().find_map(|key| self.logs.get(key));
                let output = own.map_or(&*printed, Transcript::text);
                results.add(failed(case, format!("{}\n{verdict}", telling_part(output)), output));
            } else {
                results.add(case);
            }
        }
        // Make leaves every directory that it entered, unless it is killed.
        if !self.dirs.is_empty() {
            results.cut_short(None, status, log);
        }
        let mut results = results.finish(status, log);
        if status != Some(0) {
            results.rest = unexplained(self.rest.text(), &results.cases);
        }
        results
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ecosystems::command::AnyReader;
    use crate::ecosystems::readers::tests::outcomes_of;

    fn outcomes(output: &str, status: u8) -> String {
        let paths = Paths::new("/w", "c");
        let other = Box::new(AnyReader::new("make check".into(), paths.clone(), &[]));
        outcomes_of(HarnessReader::new(paths, other), output, status)
    }

    #[test]
    fn results_are_named_by_their_directory() {
        let output = "make[1]: Entering directory '/w/c/t'\nPASS: a\nXFAIL: b.sh\nERROR: no such file\n\
            XPASS: c.tap 2 - adds # TODO\nmake[1]: Leaving directory '/w/c/t'\nSKIP: d\n\
            \x20 1: starts      ok\n 12: stops        FAILED (a.at:3)\nERROR: All 2 tests were run,";
        let expected = "Passed t/a, Skipped t/b.sh, Failed t/c.tap > adds, Skipped d, \
            Passed starts, Failed stops";
        assert_eq!(outcomes(output, 2), expected);
    }

    #[test]
    fn a_run_that_is_cut_short_or_names_no_test_is_no_pass() {
        let killed = "make: Entering directory '/w/c'\nFAIL: a";
        assert_eq!(outcomes(killed, 137), "Failed a, Crash");
        assert_eq!(outcomes("PASS: a\nmake: *** [check-local] Error 1", 2), "Passed a, Crash");
        assert_eq!(outcomes("it went wrong", 2), "Failed make check");
    }
}
