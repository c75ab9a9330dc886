//! Surefire's reports, and what only Maven's log tells: a build that failed, or a JVM that died.

use crate::ecosystems::readers::collector::{Collector, breakage};
use crate::ecosystems::readers::junit;
use crate::ecosystems::readers::lines::{summary, uncoloured};
use crate::ecosystems::{Paths, Reader, Score};
use crate::model::event::Counts;
use crate::model::{Breakage, Location, Results, Stage};
use crate::text::clip;
use std::io::BufRead;

/// Told to ignore failures, Surefire ignores these too.
const DEATHS: [&str; 5] = [
    "The forked VM terminated without properly saying goodbye",
    "There was an error in the forked process",
    "There was a timeout or other error in the fork",
    "There was a timeout in the fork",
    "Error occurred in starting fork",
];
const MISSING: [&str; 3] = ["Could not resolve", "could not be resolved", "Non-resolvable"];
const MAX_ERRORS: usize = 20;

#[derive(Default)]
pub struct MavenReader {
    paths: Paths,
    results: Collector,
    /// The first thing that went wrong outside a test.
    trouble: Option<(Stage, String)>,
    compiler_errors: Vec<String>,
    first_error_at: Option<Location>,
    has_verdict: bool,
    /// By Surefire's own count.
    has_run_tests: bool,
    has_report: bool,
    counts: Option<Counts>,
}

impl MavenReader {
    pub fn new(paths: Paths) -> Self {
        Self { paths, ..Self::default() }
    }

    /// As in `Tests run: 3, Failures: 1, Errors: 0, Skipped: 0, Time elapsed: 1 s -- in A`.
    fn count_class(&mut self, line: &str) -> Option<()> {
        let (numbers, _) = line.split_once("Tests run: ")?.1.split_once(", Time elapsed")?;
        let number = |part: &str| part.rsplit(' ').next()?.parse::<u32>().ok().map(|n| n as usize);
        let numbers: Vec<usize> = numbers.split(", ").take(4).map(number).collect::<Option<_>>()?;
        let [run, failures, errors, skipped] = numbers[..] else { return None };
        let counts = self.counts.get_or_insert_default();
        counts.passed += run.saturating_sub(failures + errors + skipped);
        counts.failed += failures + errors;
        counts.skipped += skipped;
        Some(())
    }

    fn error(&mut self, text: &str) {
        // As in `/path/A.java:[3,15] cannot find symbol`.
        if let Some((path, rest)) = text.split_once(":[")
            && let Some(at) = rest.split([',', ']']).next().and_then(|line| line.parse().ok())
        {
            self.first_error_at = self.first_error_at.take().or(self.paths.location(path, at));
            let error = clip(text, 500);
            if self.compiler_errors.len() < MAX_ERRORS && !self.compiler_errors.contains(&error) {
                self.compiler_errors.push(error);
            }
        }
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| text.contains(phrase));
        let stage = if says(&MISSING) {
            Stage::Setup
        } else if text.starts_with("Failed to execute goal") && !says(&["There are test failures"])
        {
            if says(&["surefire", "failsafe"]) { Stage::Crash } else { Stage::Build }
        } else if says(&["The build could not read"]) {
            Stage::Build
        } else {
            return;
        };
        self.trouble.get_or_insert_with(|| (stage, clip(text, 1000)));
    }
}

impl Reader for MavenReader {
    fn line(&mut self, line: &str) {
        let line = &*uncoloured(line);
        if let Some(death) = DEATHS.iter().find(|death| line.contains(*death)) {
            self.trouble.get_or_insert_with(|| (Stage::Crash, death.to_string()));
        }
        if let Some(text) = line.strip_prefix("[ERROR] ").or(line.strip_prefix("[FATAL] ")) {
            self.error(text);
        }
        self.has_verdict |=
            ["] BUILD SUCCESS", "] BUILD FAILURE"].iter().any(|it| line.ends_with(it));
        self.has_run_tests |= line.contains("Tests run: ") && !line.contains("Tests run: 0,");
        self.count_class(line);
    }

    fn score(&self) -> Option<Score> {
        Some(Score { counts: self.counts?, ..Score::default() })
    }

    fn report(&mut self, file: &mut dyn BufRead) {
        self.has_report = true;
        junit::read(file, &self.paths, &mut self.results);
    }

    fn finish(mut self: Box<Self>, status: Option<u8>, log: &str) -> Results {
        match self.trouble {
            Some((Stage::Build, _)) if !self.compiler_errors.is_empty() => {
                let errors = Vec::from_iter(self.compiler_errors.iter().map(String::as_str));
                let broken = breakage(Stage::Build, summary(&errors), log);
                self.results.broke(Breakage { location: self.first_error_at, ..broken });
            }
            Some((stage, message)) => self.results.broke(breakage(stage, message, log)),
            None if !self.has_verdict => self.results.cut_short(None, status, log),
            None if self.has_run_tests && !self.has_report => {
                let why = "Surefire left no reports under `target`; name them with `junit` in the [[suite]]";
                self.results.unreadable(why.into());
            }
            None => {}
        }
        self.results.finish(status, log)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ecosystems::readers::tests::{outcomes_of, score_of};

    #[test]
    fn trouble_outside_the_tests_is_never_hidden_by_their_reports() {
        let report =
            "<testsuite><testcase classname='A' name='b'><failure/></testcase></testsuite>";
        for (error, end) in [
            ("There are test failures.", ""),
            (
                "There are test failures.\nThe forked VM terminated without properly saying goodbye.",
                ", Crash",
            ),
            ("Failed to execute goal a:maven-compiler-plugin:1:compile on project b", ", Build"),
            ("Failed to execute goal on project b: Could not resolve dependencies", ", Setup"),
        ] {
            let mut reader = MavenReader::default();
            reader.report(&mut report.as_bytes());
            let log = format!("[ERROR] {error}\n[INFO] BUILD SUCCESS");
            assert_eq!(outcomes_of(reader, &log, 0), format!("Failed A::b{end}"));
        }
        let counted = "[INFO] Tests run: 1, Failures: 0\n";
        assert_eq!(outcomes_of(MavenReader::default(), counted, 0), "Crash");
        let ended = format!("{counted}[INFO] BUILD SUCCESS");
        assert_eq!(outcomes_of(MavenReader::default(), &ended, 0), "Report");
    }

    #[test]
    fn each_class_is_counted_and_the_sum_is_not() {
        let counts = "[INFO] Tests run: 5, Failures: 1, Errors: 1, Skipped: 1";
        let output = format!("{counts}, Time elapsed: 0.1 s -- in A\n{counts}");
        assert_eq!(score_of(&mut MavenReader::default(), &output), "2/2/1");
    }
}
