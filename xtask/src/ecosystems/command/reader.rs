//! The results of a command that we know nothing about.

use crate::ecosystems::Reader;
use crate::ecosystems::known::ALL;
use crate::ecosystems::project::Paths;
use crate::ecosystems::readers::collector::{Collector, failure};
use crate::ecosystems::readers::diagnostics::telling_part;
use crate::ecosystems::readers::junit;
use crate::ecosystems::readers::tap::Tap;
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
    runners: Vec<Box<dyn Reader>>,
}

impl AnyReader {
    pub fn new(command: String, paths: Paths) -> Self {
        let runners = ALL.iter().filter_map(|it| it.commands.output_reader);
        let runners = runners.map(|reader| reader(paths.clone())).collect();
        let tap = Tap::new(paths.clone());
        Self { output: String::new(), command, paths, junit: None, tap, runners }
    }
}

impl Reader for AnyReader {
    fn line(&mut self, line: &str) {
        if self.output.len() < MAX_KEPT {
            self.output.extend([line, "\n"]);
        }
        self.tap.line(line);
        for runner in &mut self.runners {
            runner.line(line);
        }
    }

    fn report(&mut self, file: &mut dyn BufRead) {
        junit::read(file, &self.paths, self.junit.get_or_insert_default());
    }

    fn finish(self: Box<Self>, status: Option<u8>, log: &str) -> Results {
        if let Some(results) = self.junit {
            return results.finish(status, log);
        }
        if let Some(runner) = self.runners.into_iter().find(|runner| runner.has_tests()) {
            return runner.finish(status, log);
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
