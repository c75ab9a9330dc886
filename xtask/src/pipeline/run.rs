//! One run, from its settings to the delivery of its report.

use super::delivery::Publisher;
use super::request::{Delivery, Ending, Job, Observation, Request};
use super::task::Task;
use super::work::Work;
use super::{commands, culprits, last, plan, proof, settings, simulate, trials};
use crate::boundary::{Backend, RunDir};
use crate::change::{Change, LeftOut, Repo, Selector, Store, both, trust};
use crate::config::{Route, Settings};
use crate::exit::{self, usage};
use crate::github::Pull;
use crate::lab::Sandbox;
use crate::model::{Mode, Report, event};
use crate::text::{count, one_line};
use crate::{ai, inquiry, output};
use anyhow::{Error, Result};

pub fn run(request: &Request) -> Result<Ending> {
    run_in(request, true)
}

/// For a project that is about to be deleted: its report is not kept, and has no commands.
pub fn run_and_forget(request: &Request) -> Result<Ending> {
    run_in(request, false)
}

fn run_in(request: &Request, is_lasting: bool) -> Result<Ending> {
    let repo = Repo::discover()?;
    repo.read_ahead();
    let settings = settings::of(request, &repo)?;
    let work = Work::choose(request, &repo, &settings)?;
    if let Some(occasion) = work.occasion(request) {
        trust::require_approval(&repo, &settings, occasion)?;
    }
    let delivery = match work {
        Work::Execute(_, Task::Dispatcher(_)) => &Delivery::default(),
        _ => &request.delivery,
    };
    let publisher = Publisher::prepare(Some(&repo), request.pr, delivery)?;
    create_artifacts_dir(request)?;

    let run_dir = RunDir::create(settings.keep && !request.dry_run)?;
    let tested_pull = request.pr.and(publisher.pull.as_ref());
    let selector = work.selector(request, &repo);
    let is_proof = matches!(request.job, Job::Prove(_));
    let is_of_the_checkout = request.pr.is_none() && !is_proof && !matches!(request.job, Job::Warm);
    if !request.dry_run {
        event::phase(event::Phase::Other, "reading the change");
    }
    let (change, left_out) = both(
        || resolve(&repo, &run_dir, tested_pull, selector.clone()),
        || is_of_the_checkout.then(|| LeftOut::by(&selector.target, &repo)),
    );
    let mut change = if is_proof { proof::subject(change?, &settings)? } else { change? };
    name_what_is_left_out(left_out.unwrap_or_default(), &mut change);
    if settings::is_apart_from_the_suites(&change, &settings) {
        let name = &change.head.name;
        event::status(&format!("{name} has no config and no known suite, so it is not tested"));
        return Ok(Ending::Status(exit::OK));
    }
    if request.dry_run {
        output::message::plan(&plan::rows(&work, &publisher, &run_dir, &settings, &change)?);
        plan::show_prompt(&work, &settings, &change)?;
        return Ok(Ending::Status(exit::OK));
    }

    let mut report = match &work {
        Work::Simulate => simulate::report()?,
        Work::Infer(cli) => ai::predict(cli, &run_dir, &change, &settings),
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
    if !is_proof {
        culprits::describe(&mut report, &change);
        if is_lasting && !matches!(work, Work::Simulate) {
            if let Work::Execute(route, _) = work {
                report.asked = commands::asked(request, route, &settings, &change, &report);
            }
            commands::write(&mut report);
            report.is_kept = last::keep(&mut report, &change);
        }
        publisher.deliver(&report, Some(&change))?;
    }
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

/// The report only counts them, since it may be posted where their names do not belong.
fn name_what_is_left_out(LeftOut { uncommitted, repositories }: LeftOut, change: &mut Change) {
    for (paths, place, way_in) in [
        (uncommitted, "path", "--worktree includes"),
        (repositories, "nested checkout", "only a submodule's commit includes"),
    ] {
        if !paths.is_empty() {
            let (names, places) = (one_line(&paths.join(", "), 300), count(paths.len(), place));
            event::warn(&format!("leaving out uncommitted work, which {way_in}: {names}"));
            change.notes.push(format!("Uncommitted work in {places} was not tested; {way_in} it."));
        }
    }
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
