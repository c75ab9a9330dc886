//! AVA's TAP, whose titles start with a short form of their file only if several files run.

use crate::ecosystems::readers::collector::{Collector, Transcript};
use crate::ecosystems::readers::lines::{for_each_line, summary};
use crate::ecosystems::{Paths, Reader, Score};
use crate::model::{Failure, Printed, Results, Status, TestCase};
use crate::text::pattern;
use regex_lite::Regex;
use std::collections::HashMap;
use std::io::BufRead;
use std::sync::LazyLock;

const SEPARATOR: &str = " › ";

#[derive(Default)]
pub struct AvaReader {
    paths: Paths,
    /// The files that import AVA, by each short form that they may have.
    files: HashMap<String, String>,
    only_file: Option<String>,
    results: Collector,
    /// The title of the latest failure. Its diagnostics follow.
    failing: Option<(String, Transcript)>,
    seen: u64,
    planned: Option<u64>,
    has_failure: bool,
    /// From the output, where the report is mixed with what tests print.
    score: Option<Score>,
}

impl AvaReader {
    pub fn new<'a>(paths: Paths, files: impl IntoIterator<Item = &'a str>) -> Self {
        let mut files: Vec<&str> = files.into_iter().collect();
        // Of two files with one short form, the one nearer the top has it.
        files.sort_by_key(|file| std::cmp::Reverse(file.matches('/').count()));
        let only_file = if let [file] = files[..] { Some(file.into()) } else { None };
        let forms =
            |file: &str| Vec::from_iter(short_forms(file).into_iter().map(|it| (it, file.into())));
        let files = files.into_iter().flat_map(forms).collect();
        Self { paths, files, only_file, ..Self::default() }
    }

    fn case(&self, file: &str, title: &str) -> TestCase {
        let parts = [file, title].into_iter().filter(|part| !part.is_empty());
        TestCase {
            name: Vec::from_iter(parts).join(" > ").replace(SEPARATOR, " > "),
            // Where the file is unknown, so is the end of its short form.
            key: format!("{file}\n{}", title.rsplit(SEPARATOR).next().unwrap_or(title)),
            location: self.paths.location(file, 1),
            printed: Printed::InLog,
            ..TestCase::default()
        }
    }

    fn test(&self, text: &str) -> TestCase {
        let in_file = text.rmatch_indices(SEPARATOR).find_map(|(at, _)| {
            Some((self.files.get(&text[..at])?.as_str(), &text[at + SEPARATOR.len()..]))
        });
        let (file, title) = in_file.unwrap_or((self.only_file.as_deref().unwrap_or(""), text));
        self.case(file, title)
    }

    fn point(&mut self, has_passed: bool, text: &str) {
        self.flush();
        self.seen += 1;
        match outcome(has_passed, text) {
            (Status::Failed, title) => self.failing = Some((title.into(), Transcript::default())),
            (status, title) => self.results.add(TestCase { status, ..self.test(title) }),
        }
    }

    fn flush(&mut self) {
        static BROKEN_FILE: LazyLock<Regex> = LazyLock::new(|| {
            pattern(&[r"^(\S+) exited (?:with a non-zero|due to)", r"^No tests found in ([^\s,]+)"])
        });
        static NO_TEST: LazyLock<Regex> = LazyLock::new(|| {
            pattern(&[r"(?:^|› )(?:before|after)\S* hook\b", r"^\w*Error\b[^›]*$"])
        });
        let Some((text, mut notes)) = self.failing.take() else { return };
        let file = BROKEN_FILE.captures(&text).and_then(|it| it.get(1).or(it.get(2)));
        let mut case = file.map_or_else(|| self.test(&text), |file| self.case(file.as_str(), ""));
        if NO_TEST.is_match(&text) {
            case.key.truncate(case.key.find('\n').map_or(0, |end| end + 1));
        }
        let told = notes.text().lines().take_while(|line| !line.starts_with("at:"));
        let told: Vec<&str> = told.filter(|line| !line.ends_with("message: ''")).collect();
        let message = if told.is_empty() { text.clone() } else { summary(&told) };
        let failure = Failure {
            message,
            output: notes.take(),
            is_load_error: file.is_some(),
            ..Failure::default()
        };
        self.has_failure = true;
        self.results.add(TestCase {
            status: Status::Failed,
            failure: Some(failure.into()),
            ..case
        });
    }
}

/// The status and the title of a point, from what follows its `ok`.
fn outcome(has_passed: bool, text: &str) -> (Status, &str) {
    let text = text.split_once(" - ").map_or(text, |(_, title)| title);
    match text.strip_suffix(" # SKIP").or(text.strip_suffix(" # TODO")) {
        Some(title) => (Status::Skipped, title),
        None if has_passed => (Status::Passed, text),
        None => (Status::Failed, text),
    }
}

/// AVA drops the directories that all files share, and the usual marks of a test.
fn short_forms(file: &str) -> Vec<String> {
    let mut parts: Vec<&str> = file.split('/').filter(|part| *part != "__tests__").collect();
    let name = parts.pop().unwrap_or_default();
    let name = name.replacen(".spec.", ".", 1).replacen(".test.", ".", 1).replacen("test-", "", 1);
    parts.push(name.rsplit_once('.').map_or(&name, |(stem, _)| stem));
    (0..parts.len()).map(|start| parts[start..].join(SEPARATOR)).collect()
}

impl Reader for AvaReader {
    fn line(&mut self, line: &str) {
        let point = line.strip_prefix("not ").unwrap_or(line).strip_prefix("ok ");
        let Some(text) = point.filter(|it| it.starts_with(|c: char| c.is_ascii_digit())) else {
            return;
        };
        let (status, title) = outcome(line.starts_with("ok "), text);
        let mut score = self.score.take().unwrap_or_default();
        score.add(status, || self.test(title).name);
        self.score = Some(score);
    }

    fn score(&self) -> Option<Score> {
        self.score.clone()
    }

    fn report(&mut self, file: &mut dyn BufRead) {
        for_each_line(file, |line| {
            if let Some(text) = line.strip_prefix("ok ") {
                self.point(true, text);
            } else if let Some(text) = line.strip_prefix("not ok ") {
                self.point(false, text);
            } else if let Some(count) = line.strip_prefix("1..") {
                self.planned = count.parse().ok();
            } else if let Some((_, notes)) = &mut self.failing
                && let Some(note) = line.strip_prefix("    ")
            {
                notes.push(note);
            }
        });
        self.flush();
    }

    fn finish(mut self: Box<Self>, status: Option<u8>, log: &str) -> Results {
        // The plan also counts the tests that a failed hook kept from running.
        if !self.planned.is_some_and(|planned| planned == self.seen || self.has_failure) {
            self.results.cut_short(None, status, log);
        }
        self.results.finish(status, log)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ecosystems::readers::tests::{outcomes_of, score_of};

    fn outcomes(files: &[&str], report: &str, status: u8) -> String {
        let mut reader = AvaReader::new(Paths::default(), files.iter().copied());
        reader.report(&mut report.as_bytes());
        outcomes_of(reader, "ok 9 - what a test printed", status)
    }

    #[test]
    fn a_test_has_one_name_however_many_files_run() {
        let files = ["t/a.test.js", "t/sub/a.js", "t/b.js"];
        assert_eq!(outcomes(&files[..1], "ok 1 - x # y\n1..1", 0), "Passed t/a.test.js > x # y");
        let report = "ok 1 - a › x\nnot ok 2 - sub › a › y # TODO\n\
            not ok 3 - t/b.js exited with a non-zero exit code: 1\n1..3";
        let expected = "Passed t/a.test.js > x, Skipped t/sub/a.js > y, Failed t/b.js";
        assert_eq!(outcomes(&files, report, 1), expected);
    }

    #[test]
    fn a_report_that_falls_short_of_its_plan_is_no_pass() {
        for report in ["ok 1 - x", "ok 1 - x\n1..2"] {
            assert_eq!(outcomes(&[], report, 0), "Passed x, Crash");
        }
    }

    #[test]
    fn results_are_counted_as_they_are_printed() {
        let reader = &mut AvaReader::new(Paths::default(), ["t.js"]);
        let output = "ok then\nok 1 - x\nnot ok 2 - y\nok 3 - z # SKIP";
        assert_eq!(score_of(reader, output), "1/1/1, t.js > y");
    }
}
