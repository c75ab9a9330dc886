//! The results of a command that we know nothing about.

use super::cargo::CargoReader;
use super::collector::{Collector, failure};
use super::diagnostics::telling_part;
use super::junit;
use super::tap::Tap;
use crate::ecosystems::Reader;
use crate::ecosystems::project::Paths;
use crate::model::{Results, Status, TestCase};
use std::io::BufRead;

/// Of a longer output, the start and the end are searched for errors.
const MAX_KEPT: usize = 2 << 20;

pub struct AnyReader {
    output: String,
    command: String,
    paths: Paths,
    junit: Option<Collector>,
    tap: Tap,
    cargo: Box<CargoReader>,
}

impl AnyReader {
    pub fn new(command: String, paths: Paths) -> Self {
        let (tap, cargo) = (Tap::new(paths.clone()), Box::new(CargoReader::new(paths.clone())));
        Self { output: String::new(), command, paths, junit: None, tap, cargo }
    }
}

impl Reader for AnyReader {
    fn line(&mut self, line: &str) {
        if self.output.len() < MAX_KEPT {
            self.output.extend([line, "\n"]);
        }
        self.tap.line(line);
        self.cargo.line(line);
    }

    fn report(&mut self, file: &mut dyn BufRead) {
        junit::read(file, &self.paths, self.junit.get_or_insert_default());
    }

    fn finish(self: Box<Self>, status: Option<u8>, log: &str) -> Results {
        if let Some(results) = self.junit {
            return results.finish(status, log);
        }
        if self.cargo.has_tests() {
            return self.cargo.finish(status, log);
        }
        if self.tap.is_tap() {
            return self.tap.finish(status, log);
        }
        let mut results = Collector::default();
        let whole = TestCase { name: self.command, ..TestCase::default() };
        match status {
            Some(0) => results.add(whole),
            Some(status) => {
                let end = if self.output.len() < MAX_KEPT { "" } else { log };
                let told = telling_part(&crate::text::inert(&(self.output + end)));
                let message = format!("{told}\nexited with status {status}");
                results.add(TestCase {
                    status: Status::Failed,
                    failure: failure(message, log),
                    ..whole
                });
            }
            None => results.cut_short(Some(whole.name), None, log),
        }
        results.finish(status, log)
    }
}
