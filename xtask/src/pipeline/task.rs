//! What is done in a guest.

use super::boots::{self, Boot, Choice};
use super::request::{Debugging, Ending, Observation};
use super::{command, debug, trials, warm};
use crate::ai::{self, Cli, Dispatcher, Grant};
use crate::change::Change;
use crate::config::{Route, Settings};
use crate::exit;
use crate::lab::{Finder, GuestSpec, Sandbox};
use crate::model::{Isolation, Report, event};
use crate::output::message::say;
use crate::text::size;
use anyhow::Result;

pub enum Task<'a> {
    /// With the judge, if a tool is set.
    Suites(&'a Observation, Option<Cli>),
    Agent(Cli, Grant),
    Dispatcher(Box<Dispatcher>),
    Command(&'a [String]),
    Debug(&'a Debugging),
    Warm,
}

impl Task<'_> {
    /// The guests that [`Self::perform`] would boot, and notes on the suites left out.
    pub fn boots(
        &self,
        change: &Change,
        settings: &Settings,
        isolation: Isolation,
    ) -> Result<(Vec<Boot>, Vec<String>)> {
        let spec = match self {
            Self::Suites(observation, _) => {
                let finder = Finder::new(change, settings, &observation.command, isolation);
                let Choice { suites, notes, .. } =
                    boots::choose_suites(&finder, change, observation)?;
                return Ok((boots::group(suites, change, settings, isolation), notes));
            }
            Self::Debug(asked) => {
                let finder = Finder::new(change, settings, &asked.test_command, isolation);
                let suites = debug::suites(asked, &finder, change)?;
                return Ok((boots::group(suites, change, settings, isolation), Vec::new()));
            }
            Self::Agent(_, grant) => boots::spec_with(grant, change, settings),
            Self::Dispatcher(dispatcher) => boots::spec_with(&dispatcher.grant, change, settings),
            Self::Command(_) | Self::Warm => boots::spec_for_any_command(change, settings),
        };
        Ok((vec![(spec, Vec::new())], Vec::new()))
    }

    pub fn perform(&self, sandbox: &Sandbox, route: Route, pr: Option<u64>) -> Result<Ending> {
        let Sandbox { change, settings, backend, .. } = sandbox;
        match self {
            Self::Suites(observation, judge) => {
                let mut report = observe(observation, sandbox, route)?;
                if let Some(cli) = judge.as_ref().filter(|_| !report.is_interrupted()) {
                    ai::judge(cli, sandbox, &mut report);
                }
                Ok(Ending::Report(report.into()))
            }
            Self::Agent(cli, grant) => {
                let report = ai::run_agent(cli, sandbox, hand_over(grant, sandbox, route))?;
                Ok(Ending::Report(report.into()))
            }
            Self::Dispatcher(dispatcher) => {
                let spec = hand_over(&dispatcher.grant, sandbox, route);
                dispatcher.run(sandbox, spec, pr).map(Ending::Status)
            }
            Self::Command(words) => {
                if route == Route::HostByFlag || settings.verbose {
                    announce(sandbox, route);
                }
                let spec = boots::spec_for_any_command(change, settings);
                command::run(sandbox, &spec, words).map(Ending::Status)
            }
            Self::Debug(asked) => {
                announce(sandbox, route);
                debug::run(asked, sandbox).map(Ending::Status)
            }
            Self::Warm => {
                event::status(&format!("boundary: {}", backend.describe()));
                let (commit, size) = (&change.head.commit[..9], size(warm::build(sandbox)?));
                say(&format!(
                    "Warmed {commit} ({size}). Later runs start from it; `cargo xtask clean` removes it."
                ));
                Ok(Ending::Status(exit::OK))
            }
        }
    }
}

fn observe(observation: &Observation, sandbox: &Sandbox, route: Route) -> Result<Report> {
    let Sandbox { change, settings, backend, .. } = sandbox;
    let finder = Finder::new(change, settings, &observation.command, backend.isolation());
    let Choice { suites, lost, dirs, notes } = boots::choose_suites(&finder, change, observation)?;
    let [boots, lost] =
        [suites, lost].map(|it| boots::group(it, change, settings, backend.isolation()));
    announce(sandbox, route);
    let scope = trials::Scope {
        runs_all: observation.runs_all,
        shard: observation.shard,
        reruns: observation.reruns,
        test_check: observation.test_check,
        artifacts: observation.artifacts.as_deref(),
        dirs,
    };
    trials::run(sandbox, &finder, [&boots, &lost], &scope, notes)
}

fn hand_over(grant: &Grant, sandbox: &Sandbox, route: Route) -> GuestSpec {
    let mut spec = boots::spec_with(grant, sandbox.change, sandbox.settings);
    announce(sandbox, route);
    grant.hand_over(sandbox, &mut spec);
    spec
}

fn announce(sandbox: &Sandbox, route: Route) {
    event::status(&format!("testing {}", sandbox.change.describe()));
    match route {
        Route::Sandbox | Route::SandboxByDefault => {
            event::status(&format!("boundary: {}", sandbox.backend.describe()))
        }
        Route::InPlace => event::status("inside a sandbox already, so no second one is started"),
        Route::CiRunner => event::status("unsandboxed: running in a staged copy on this CI runner"),
        Route::HostByFlag => warn_of_the_host("--no-sandbox"),
        Route::HostByVariable => warn_of_the_host("AI_SANDBOX=0"),
        Route::HostByConfig => warn_of_the_host("`enabled = false` in the config"),
    }
}

fn warn_of_the_host(why: &str) {
    event::warn(&format!("unsandboxed, by {why}: the tests run on this machine, in a staged copy"));
}
