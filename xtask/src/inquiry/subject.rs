//! A failure under investigation, and whether another run shows the same one.

use crate::lab::bench::Trial;
use crate::model::{Evidence, Failure, Finding, Location, Stage, Status, Tally, TestCase};
use regex_lite::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;

pub struct Subject {
    /// `None` for a failure of set-up, the build or the runner.
    pub case: Option<TestCase>,
    pub finding: Finding,
    /// The different wordings that the change's own code has produced.
    messages: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Passed,
    FailedAlike,
    FailedOtherwise,
    /// The run was whole, and the test was not in it or was skipped.
    Absent,
    Unreached,
}

/// A trial with its tests looked up by name.
pub struct Sheet<'a> {
    trial: &'a Trial,
    cases: HashMap<&'a str, &'a TestCase>,
}

impl<'a> Sheet<'a> {
    pub fn of(trial: &'a Trial) -> Self {
        Self {
            trial,
            cases: trial.results.cases.iter().map(|case| (case.name.as_str(), case)).collect(),
        }
    }
}

impl Subject {
    pub fn new(
        case: Option<TestCase>,
        test: String,
        location: Option<Location>,
        failure: Failure,
        evidence: Evidence,
    ) -> Self {
        Self {
            case,
            messages: vec![failure.message.clone()],
            finding: Finding { test, location, failure, evidence },
        }
    }

    pub fn evidence(&mut self) -> &mut Evidence {
        &mut self.finding.evidence
    }

    pub fn is_flaky(&self) -> bool {
        self.finding.evidence.reruns.passed > 0 || self.finding.evidence.passed_on_retry
    }

    pub fn outcome(&self, sheet: &Sheet) -> Outcome {
        match self.failure_in(sheet) {
            Ok(message)
                if self.finding.evidence.stage == Some(Stage::Hang)
                    || is_alike(&self.messages, message) =>
            {
                Outcome::FailedAlike
            }
            Ok(_) => Outcome::FailedOtherwise,
            Err(outcome) => outcome,
        }
    }

    /// Counts a rerun of the change's own code, and learns which parts of the message vary.
    pub fn count_rerun(&mut self, sheet: &Sheet, tally: &mut Tally) {
        match self.failure_in(sheet) {
            Ok(message) => {
                tally.failed += 1;
                if !self.messages.iter().any(|known| known == message) {
                    self.messages.push(message.into());
                }
            }
            Err(outcome) => tally.passed += u32::from(outcome == Outcome::Passed),
        }
    }

    /// The same, into this subject's own evidence.
    pub fn record_rerun(&mut self, sheet: &Sheet) {
        let mut tally = self.finding.evidence.reruns;
        self.count_rerun(sheet, &mut tally);
        self.finding.evidence.reruns = tally;
    }

    fn failure_in<'a>(&self, sheet: &Sheet<'a>) -> Result<&'a str, Outcome> {
        let breakage = sheet.trial.results.breakage.as_ref();
        let Some(case) = &self.case else {
            return match breakage {
                Some(breakage) if Some(breakage.stage) == self.finding.evidence.stage => {
                    Ok(&breakage.failure.message)
                }
                // Getting as far as the tests shows that set-up and the build work.
                Some(_) if self.is_before_tests() && !sheet.cases.is_empty() => {
                    Err(Outcome::Passed)
                }
                Some(_) => Err(Outcome::Unreached),
                None => Err(Outcome::Passed),
            };
        };
        match sheet.cases.get(case.name.as_str()) {
            Some(found) if found.status == Status::Failed => {
                Ok(found.failure.as_ref().map_or("", |failure| &failure.message))
            }
            Some(found) if found.status == Status::Skipped => Err(Outcome::Absent),
            Some(_) => Err(Outcome::Passed),
            // A file that loads is reported only through its tests, whose keys start with its own.
            None if self.finding.failure.is_load_error
                && sheet.cases.values().any(|test| test.key.starts_with(&case.key)) =>
            {
                Err(Outcome::Passed)
            }
            None if breakage.is_some() => Err(Outcome::Unreached),
            None => Err(Outcome::Absent),
        }
    }

    fn is_before_tests(&self) -> bool {
        matches!(self.finding.evidence.stage, Some(Stage::Setup | Stage::Build | Stage::Service))
    }
}

/// Whether `message` is one of `known`, apart from what moves with the code or varies by itself.
fn is_alike(known: &[String], message: &str) -> bool {
    if known.iter().any(|known| known == message) {
        return true;
    }
    let (known, words): (Vec<_>, _) =
        (known.iter().map(|known| steady_words(known)).collect(), steady_words(message));
    let fits_at = |at: usize| {
        known.iter().any(|other| other[at] != known[0][at]) || words[at] == known[0][at]
    };
    known.contains(&words)
        || (known.iter().all(|other| other.len() == words.len()) && (0..words.len()).all(fits_at))
}

fn steady_words(message: &str) -> Vec<String> {
    static UNSTEADY: LazyLock<Regex> = LazyLock::new(|| {
        let parts = [
            r"(\.[a-z]{1,4}):\d+(:\d+)?", // a line and column
            r"\bline \d+",
            r"(?m)^ *\d+ \|",               // a compiler's gutter
            r"0x[0-9a-f]{8,}",              // an address
            r"' \(\d+\)",                   // a thread's id
            r"\d+\.\d+ ?m?s\b|\(\d+ ?ms\)", // a duration
            r"/tmp/[\w./-]+",
        ];
        Regex::new(&parts.join("|")).expect("the pattern is fixed")
    });
    let steady = UNSTEADY.replace_all(message, "$1");
    let is_break = |c: char| c.is_whitespace() || ",=()[]{}'\"".contains(c);
    steady
        .split_inclusive(is_break)
        .map(str::trim)
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_tell_failures_apart_and_positions_do_not() {
        for (known, message, alike) in [
            (&["at src/a.rs:10:5 left: 3"][..], "at src/a.rs:14:9 left: 3", true),
            (&["<A at 0x7f00aa11bb22> in 0.12s"], "<A at 0x7f99cc00dd33> in 0.31s", true),
            (&["left: 3 right: 4"], "left: 5 right: 4", false),
            (&["assert -1 == 4"], "assert 1 == 4", false),
            (&["got 0x10"], "got 0x20", false),
            (&["id 17 != 4", "id 93 != 4"], "id 55 != 4", true),
            (&["id 17 != 4", "id 93 != 4"], "id 55 != 5", false),
            (&["KeyError: a"], "TypeError: a", false),
        ] {
            let known: Vec<String> = known.iter().map(|text| text.to_string()).collect();
            assert_eq!(is_alike(&known, message), alike, "{known:?} {message}");
        }
    }
}
