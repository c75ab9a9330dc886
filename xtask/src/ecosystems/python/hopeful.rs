//! A project's own script, which may turn out to use a runner that does not report to us.

use crate::change::Tree;
use crate::ecosystems::readers::collector::Collector;
use crate::ecosystems::reporting::Reporting;
use crate::ecosystems::{Activity, Reader, Runner, Score, Selection};
use crate::model::{Location, Results, TestCase};
use crate::text::one_line;
use std::io::BufRead;

/// With no report, `line` is one test that its exit status judges.
pub struct Hopeful {
    pub runner: Reporting,
    pub line: String,
}

impl Runner for Hopeful {
    fn name(&self) -> &str {
        self.runner.name()
    }

    fn script(&self, selection: Selection) -> String {
        self.runner.script(selection)
    }

    fn script_by_hand(&self, case: Option<&TestCase>) -> Option<String> {
        self.runner.script_by_hand(case)
    }

    fn files(&self) -> &[(&'static str, &'static str)] {
        self.runner.files()
    }

    fn reports(&self) -> Vec<String> {
        self.runner.reports()
    }

    fn reader(&self, root: &str) -> Box<dyn Reader> {
        let (events, name) = (self.runner.reader(root), one_line(&self.line, 200));
        Box::new(Either { events, name, has_report: false })
    }

    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        self.runner.locate(tree, case)
    }
}

struct Either {
    events: Box<dyn Reader>,
    name: String,
    has_report: bool,
}

impl Reader for Either {
    fn peek(&self) -> &'static str {
        self.events.peek()
    }

    fn glimpse(&mut self, line: &str) {
        self.events.glimpse(line);
    }

    fn activity(&self) -> Activity {
        self.events.activity()
    }

    fn score(&self) -> Option<Score> {
        self.events.score()
    }

    fn report(&mut self, file: &mut dyn BufRead) {
        if file.fill_buf().is_ok_and(|start| !start.is_empty()) {
            self.has_report = true;
            self.events.report(file);
        }
    }

    fn finish(self: Box<Self>, status: Option<u8>, log: &str) -> Results {
        if self.has_report {
            return self.events.finish(status, log);
        }
        Collector::nameless(self.name, status, log, || log.into())
    }
}
