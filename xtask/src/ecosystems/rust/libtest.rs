//! One run of Rust's test harness, from `running N tests` to `test result:`.
//!
//! Tests can print anything, so the harness's closing counts and list of failures have the last word.

use crate::ecosystems::readers::collector::{
    MAX_CASES, MAX_FAILURE_BYTES, MAX_NAME_BYTES, MAX_PRINTED_BYTES, Transcript,
};
use crate::model::Status;
use std::collections::{HashMap, HashSet};

#[derive(Default)]
pub struct Harness {
    announced: usize,
    pub outcomes: Vec<(String, Status)>,
    name_bytes: usize,
    pub has_overflowed: bool,
    /// What each failed test printed.
    pub outputs: HashMap<String, String>,
    output_bytes: usize,
    /// What each passing test printed, with `--show-output`.
    pub printed: HashMap<String, String>,
    printed_bytes: usize,
    successes: Successes,
    /// Named by the harness, with no result yet.
    pub running: Option<String>,
    /// Set from the first `failures:` or `successes:` on, after which no line is a result.
    details: Option<Details>,
    /// The failures that the harness counted, once it has ended.
    pub failed: Option<usize>,
    /// For all its tests, since it times none singly.
    pub millis: Option<u32>,
}

/// The output of the passing tests stands between two lines that say `successes:`.
#[derive(Default)]
enum Successes {
    #[default]
    Ahead,
    /// With the test whose output is being read.
    Open(Option<(String, Transcript)>),
    Over,
}

#[derive(Default)]
struct Details {
    section: Option<(String, Transcript)>,
    /// The indented names after the latest `failures:`, if nothing else has come since.
    listed: Option<Vec<String>>,
}

impl Harness {
    pub fn start(line: &str) -> Option<Self> {
        let rest = line.strip_prefix("running ")?;
        let count = rest.strip_suffix(" tests").or_else(|| rest.strip_suffix(" test"))?;
        Some(Self { announced: count.parse().ok()?, ..Self::default() })
    }

    /// Returns whether the line was the harness's own, or part of a failed test's output.
    pub fn line(&mut self, line: &str) -> bool {
        if self.success(line) {
            return true;
        }
        if let Some(counts) = line.strip_prefix("test result: ")
            && self.end(counts)
        {
            return true;
        }
        if self.details.is_none()
            && !(self.may_be_over() && matches!(line, "failures:" | "successes:"))
        {
            return self.result(line);
        }
        let details = self.details.get_or_insert_default();
        let header = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" ----"));
        if let Some(name) = header.map(|name| name.strip_suffix(" stdout").unwrap_or(name)) {
            self.close_section();
            let section = Some((name.to_owned(), Transcript::default()));
            self.details = Some(Details { section, listed: None });
            return true;
        }
        match (&mut details.listed, line.strip_prefix("    ")) {
            _ if line == "failures:" => details.listed = Some(Vec::new()),
            (Some(listed), Some(name))
                if listed.len() < MAX_CASES && self.name_bytes < MAX_NAME_BYTES =>
            {
                self.name_bytes += name.len();
                listed.push(name.to_owned());
            }
            _ if line.is_empty() => {}
            _ => details.listed = None,
        }
        if let Some((_, transcript)) = &mut details.section {
            transcript.push(line);
        }
        true
    }

    /// Takes the lines of passing tests, so that none of them can pass for the harness's.
    fn success(&mut self, line: &str) -> bool {
        let Successes::Open(section) = &mut self.successes else {
            let starts = line == "successes:"
                && matches!(self.successes, Successes::Ahead)
                && self.details.is_none()
                && self.outcomes.len() == self.announced;
            if starts {
                self.successes = Successes::Open(None);
            }
            return starts;
        };
        let header = line.strip_prefix("---- ").and_then(|it| it.strip_suffix(" stdout ----"));
        if header.is_none() && line != "successes:" {
            section.iter_mut().for_each(|(_, transcript)| transcript.push(line));
            return true;
        }
        let next = header.map(|name| (name.to_owned(), Transcript::default()));
        if let Some((name, mut transcript)) = std::mem::replace(section, next)
            && self.printed_bytes < MAX_PRINTED_BYTES
        {
            self.printed_bytes += name.len() + transcript.text().len() + 100;
            self.printed.insert(name, transcript.take());
        }
        if header.is_none() {
            (self.successes, self.details) = (Successes::Over, Some(Details::default()));
        }
        true
    }

    /// Stray output can hide some results, and the terse format has none.
    fn may_be_over(&self) -> bool {
        self.outcomes.is_empty() || self.outcomes.len() * 2 >= self.announced
    }

    fn result(&mut self, line: &str) -> bool {
        // Output without a final newline may come just before the harness's.
        let named = line.split_once(" ... ").and_then(|(before, after)| {
            let name =
                before.strip_prefix("test ").or_else(|| Some(before.rsplit_once("test ")?.1));
            Some((name?, after))
        });
        let outcome = match named {
            Some((name, outcome)) => {
                self.running = Some(without_mode(name.trim_end()).to_owned());
                outcome
            }
            None => line,
        };
        let status = match outcome {
            _ if self.running.is_none() => return false,
            "ok" => Status::Passed,
            "FAILED" => Status::Failed,
            _ if named.is_none() => return false,
            _ if outcome.starts_with("ok <") || outcome.starts_with("bench:") => Status::Passed,
            _ if outcome.starts_with("FAILED ") => Status::Failed,
            _ if outcome == "ignored" || outcome.starts_with("ignored, ") => Status::Skipped,
            _ => return false,
        };
        let name = self.running.take().unwrap_or_default();
        self.name_bytes += name.len();
        self.has_overflowed |= self.outcomes.len() >= MAX_CASES || self.name_bytes > MAX_NAME_BYTES;
        if !self.has_overflowed {
            self.outcomes.push((name, status));
        }
        true
    }

    /// Ends the run if these are its own counts, and not those of a run inside a test.
    fn end(&mut self, counts: &str) -> bool {
        let count = |label: &str| -> usize {
            let before = counts.split_once(label).map_or("", |(before, _)| before);
            before.rsplit(' ').next().and_then(|number| number.parse().ok()).unwrap_or(0)
        };
        let [passed, failed, ignored, measured] =
            [" passed", " failed", " ignored", " measured"].map(count);
        let listed = self.details.as_ref().and_then(|details| details.listed.as_ref());
        let total = [passed, failed, ignored, measured].into_iter().fold(0, usize::saturating_add);
        let has_sections = self.details.as_ref().is_some_and(|details| details.section.is_some());
        let has_failures = self.outcomes.iter().any(|(_, status)| *status == Status::Failed);
        if total != self.announced
            || listed.map_or(0, Vec::len) != failed && !self.has_overflowed
            || failed == 0 && has_sections && has_failures
        {
            return false;
        }
        let seconds = counts.split_once("finished in ").map(|(_, it)| it.trim_end_matches('s'));
        self.millis = seconds.and_then(|it| it.parse().ok()).map(|it: f64| (it * 1000.0) as u32);
        let listed = listed.cloned().unwrap_or_default();
        if let Some((_, last)) = self.details.as_mut().and_then(|details| details.section.as_mut())
        {
            let text = last.take();
            let own = text.rsplit_once("\nfailures:\n").map_or(&*text, |(own, _)| own);
            for line in own.lines() {
                last.push(line);
            }
        }
        self.close_section();
        let mut unseen: HashSet<&str> = listed.iter().map(String::as_str).collect();
        let all = unseen.clone();
        self.outcomes.retain_mut(|(name, status)| {
            if !all.contains(name.as_str()) {
                return *status != Status::Failed;
            }
            *status = Status::Failed;
            unseen.remove(name.as_str())
        });
        let missed = listed.iter().filter(|name| unseen.contains(name.as_str()));
        self.outcomes.extend(missed.map(|name| (name.clone(), Status::Failed)));
        (self.failed, self.running) = (Some(failed), None);
        true
    }

    pub fn close_section(&mut self) {
        let section = self.details.as_mut().and_then(|details| details.section.take());
        if self.output_bytes < MAX_FAILURE_BYTES
            && let Some((name, transcript)) = section
        {
            let text = transcript.text();
            self.output_bytes += name.len() + text.len() + 100;
            self.outputs.entry(name).or_insert_with(|| text.trim().to_owned());
        }
    }

    /// Whether tests were counted that no line named.
    pub fn is_missing_names(&self) -> bool {
        self.outcomes.len() < self.announced
    }
}

fn without_mode(name: &str) -> &str {
    let modes = [" - should panic", " - compile fail", " - compile"];
    modes.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name)
}
