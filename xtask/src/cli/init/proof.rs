//! Runs the tests in the sandbox, and again after each change to the allowed hosts.

use super::config::{self, Needs};
use super::hosts;
use crate::change::Repo;
use crate::config::HostRule;
use crate::exit;
use crate::model::Report;
use crate::pipeline::{self, Ending, Request};
use anyhow::Result;
use std::collections::BTreeSet;

/// Each new host may only lead to the next, as a registry does to its storage.
const MAX_RUNS: usize = 6;

/// The last run's report. A dry run has none.
pub fn run(repo: &Repo, request: &Request) -> Result<Option<Report>> {
    let (mut offered, mut runs) = (BTreeSet::new(), 0);
    loop {
        let Ending::Report(report) = pipeline::run(request)? else { return Ok(None) };
        if report.is_interrupted() {
            return Err(exit::stop(
                exit::INTERRUPTED,
                "Ctrl-C stopped the tests",
                "run `init` again",
            ));
        }
        runs += 1;
        let settings = config::settings(repo)?;
        // With the variable set, the config's list counts for nothing.
        if runs == MAX_RUNS || settings.only_listed_hosts {
            return Ok(Some(*report));
        }
        let mut denied = hosts::denied_in(&report, &settings);
        denied.retain(|rule| offered.insert(rule.clone()) && hosts::is_approved(rule));
        if denied.is_empty() {
            return Ok(Some(*report));
        }
        Needs { hosts: denied.iter().map(HostRule::to_string).collect(), backend: None }
            .write(repo)?;
    }
}
