//! How one suite's tests have done on this machine, whatever the tree. It orders work and lowers
//! confidence, and is evidence of nothing.

use super::notes;
use super::record::Record;
use crate::change::Repo;
use crate::model::{Observation, Status, TestCase};
use serde::{Deserialize, Serialize};
use std::time::Duration;

const KIND: &str = "history-v1";
const MAX_FAILED: usize = 20;
const MAX_FLAKY: usize = 500;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct History {
    /// In the last run, where the change answered for them.
    pub failed: Vec<TestCase>,
    /// The latest last.
    pub flaky: Vec<String>,
    /// The longest that the test command has taken, and has gone with no progress. A test that
    /// compiles is far quicker over a cache, so the latest times may not be the ones to go by.
    pub longest_run: Duration,
    pub longest_wait: Duration,
}

impl History {
    pub fn of(repo: &Repo, suite: &str) -> Self {
        notes::recall(KIND, &key(repo, suite)).unwrap_or_default()
    }

    pub fn remember(&self, repo: &Repo, suite: &str) {
        notes::remember(KIND, &key(repo, suite), self);
    }

    pub fn add_times(&mut self, record: &Record) {
        self.longest_run = self.longest_run.max(record.testing);
        self.longest_wait = self.longest_wait.max(record.longest_wait);
    }

    /// `in_scope` has the names of the tests that the change answers for.
    pub fn add(&mut self, observation: &Observation, in_scope: &[&str]) {
        let failed = observation.cases.iter().filter(|case| case.status == Status::Failed);
        let failed = failed.take(1000).filter(|case| in_scope.contains(&&*case.name));
        self.failed = failed.take(MAX_FAILED).cloned().collect();
        for finding in observation.findings.iter().take(MAX_FLAKY) {
            let evidence = &finding.evidence;
            let varies_on_base = evidence.base_reruns.passed > 0 && evidence.base_reruns.failed > 0;
            if evidence.reruns.passed > 0 || evidence.passed_on_retry || varies_on_base {
                self.flaky.retain(|name| *name != finding.test);
                self.flaky.push(finding.test.clone());
            }
        }
        self.flaky.drain(..self.flaky.len().saturating_sub(MAX_FLAKY));
    }
}

fn key(repo: &Repo, suite: &str) -> String {
    format!("{}\n{suite}", repo.common_dir)
}
