//! One run, from its settings to the delivery of its report.

use super::delivery::Publisher;
use super::request::{Delivery, Ending, Job, Observation, Request};
use super::task::Task;
use super::work::Work;
use super::{plan, simulate, trials};
use crate::boundary::{Backend, RunDir};
use crate::change::{Change, Repo, Selector, Store, trust};
use crate::config::{BackendName, Route, Settings};
use crate::exit::{self, usage};
use crate::github::Pull;
use crate::lab::Sandbox;
use crate::model::{Mode, Report};
use crate::{ai, inquiry, output};
use anyhow::{Error, Result};

pub fn run(request: &Request) -> Result<Ending> {
    let repo = Repo::discover()?;
    let mut settings = Settings::load(&repo.root, &request.guest)?;
    // A stranger's code gets a microVM, whatever the config allows, unless a backend is named.
    if request.pr.is_some() && request.guest.backend.is_none() {
        settings.backends = vec![BackendName::Smolvm];
    }
    let work = Work::choose(request, &repo, &settings)?;
    let delivery = match work {
        Work::Execute(_, Task::Dispatcher(_)) => &Delivery::default(),
        _ => &request.delivery,
    };
    let publisher = Publisher::prepare(Some(&repo), request.pr, delivery)?;
    create_artifacts_dir(request)?;

    let run_dir = RunDir::create(settings.keep && !request.dry_run)?;
    let tested_pull = request.pr.and(publisher.pull.as_ref());
    let change = resolve(&repo, &run_dir, tested_pull, work.selector(request, &repo))?;
    // The default host route is checked too: the change may be what turned the sandbox off.
    if matches!(work, Work::Execute(Route::Sandbox | Route::HostByDefault, _))
        && !request.guest.trust_config
    {
        trust::require_approval(&change, &settings, request.dry_run)?;
    }
    if request.dry_run {
        output::message::plan(&plan::rows(&work, &publisher, &run_dir, &settings, &change)?);
        return Ok(Ending::Status(exit::OK));
    }

    let mut report = match &work {
        Work::Simulate => simulate::report()?,
        Work::Infer(cli) => ai::predict(cli, &run_dir, &change),
        Work::Execute(route, task) => {
            let ending = Backend::choose(*route, &settings).and_then(|backend| {
                let (backend, run_dir, settings, change) = (&backend, &run_dir, &settings, &change);
                task.perform(&Sandbox { backend, run_dir, settings, change }, *route, request.pr)
            });
            // A script that asked for a report gets one, even when nothing could be observed.
            let is_awaited = delivery.json_only || delivery.files().next().is_some();
            match ending {
                Ok(Ending::Report(report)) => *report,
                Err(error) if is_awaited && exit::status_of(&error) != exit::USAGE => {
                    unobserved(&error, request, *route, &settings)
                }
                other => return other,
            }
        }
    };
    report.commit = change.commit.clone();
    report.base = change.base.as_ref().map(|base| base.commit.clone());
    report.uncommitted = change.commit.as_ref() != Some(&change.head.commit);
    if delivery.json_only {
        output::report::warn_of_problems(&report);
    }
    publisher.deliver(&report, Some(&change))?;
    Ok(Ending::Report(report.into()))
}

/// With `pull`, its head and base are fetched first, and tested.
pub fn resolve(
    repo: &Repo,
    run_dir: &RunDir,
    pull: Option<&Pull>,
    mut selector: Selector,
) -> Result<Change> {
    let store = Store::create(repo, &run_dir.path().join("store"))?;
    if let Some(pull) = pull {
        selector = pull.fetch(repo, &store, selector.base)?;
    }
    Change::resolve(repo, store.into(), &selector)
}

fn create_artifacts_dir(request: &Request) -> Result<()> {
    match &request.job {
        Job::Observe(Observation { artifacts: Some(dir), .. }) if !request.dry_run => {
            std::fs::create_dir_all(dir).map_err(|error| {
                usage(format!("cannot create {dir}: {error}"), "check the path after --artifacts")
            })
        }
        _ => Ok(()),
    }
}

fn unobserved(error: &Error, request: &Request, route: Route, settings: &Settings) -> Report {
    let mut report = Report::new(Mode::Observed, plan::isolation(route, settings));
    if let Job::Observe(observation) = &request.job {
        report.shard = observation.shard.map(trials::shard_label);
    }
    report.problems.push(trials::problem_of(error));
    inquiry::conclude(&mut report, true, "");
    report
}
