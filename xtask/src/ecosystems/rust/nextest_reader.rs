//! nextest: results from its JUnit report, and build errors and slow tests from its output.

use super::errors::{RustErrors, panic_message};
use crate::ecosystems::Reader;
use crate::ecosystems::project::Paths;
use crate::ecosystems::readers::collector::Collector;
use crate::ecosystems::readers::junit;
use crate::ecosystems::readers::lines::uncoloured;
use crate::model::Results;
use std::io::BufRead;

#[derive(Default)]
pub struct NextestReader {
    paths: Paths,
    errors: RustErrors,
    results: Collector,
    has_started: bool,
    has_report: bool,
    slow: Option<String>,
}

impl NextestReader {
    pub fn new(paths: Paths) -> Self {
        Self { paths, ..Self::default() }
    }
}

impl Reader for NextestReader {
    fn line(&mut self, line: &str) {
        let line = uncoloured(line);
        self.has_started |= line.starts_with("    Starting ");
        if !self.has_started {
            self.errors.line(&line);
        } else if line.starts_with("        SLOW [>") {
            let mut words = line.split_whitespace().rev();
            self.slow =
                words.next().zip(words.next()).map(|(test, binary)| format!("{binary}::{test}"));
        }
    }

    fn report(&mut self, file: &mut dyn BufRead) {
        self.has_report = true;
        junit::read(file, &self.paths, &mut self.results);
    }

    fn finish(mut self: Box<Self>, status: Option<u8>, log: &str) -> Results {
        match self.errors.breakage(&self.paths) {
            Some(breakage) if !self.has_started && status.is_some() => self.results.broke(breakage),
            _ if !self.has_report => self.results.cut_short(self.slow, status, log),
            _ => {}
        }
        let mut results = self.results.finish(status, log);
        // nextest's own message is where the panic was, not what it said.
        for failure in results.cases.iter_mut().filter_map(|case| case.failure.as_mut()) {
            if failure.message.starts_with("thread '")
                && let Some(at) = failure.output.rfind("thread '")
            {
                failure.message =
                    crate::text::clip(panic_message(&failure.output[at..]).trim(), 2000);
            }
        }
        results
    }
}
