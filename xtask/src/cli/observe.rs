//! `observe`: resolve the change, run it, judge it, report.

use super::args::{Gate, ObserveArgs};
use super::plan;
use super::publish::{self, Publisher};
use super::suites::{self};
use crate::ai::{Assistant, Role};
use crate::boundary::{Backend, RunDir};
use crate::change::{Change, Repo};
use crate::config::{Route, RouteRequest, Settings, switch};
use crate::exit::{self, usage};
use crate::inquiry;
use crate::lab::Finder;
use crate::lab::Sandbox;
use crate::model::{Mode, Outcome, Report, event};
use crate::pipeline::{boots, trials, warm};
use anyhow::Result;

pub fn run(args: &ObserveArgs) -> Result<u8> {
    Ok(run_for_report(args)?.0)
}

/// The exit status, and the report if this kind of run makes one.
pub fn run_for_report(args: &ObserveArgs) -> Result<(u8, Option<Report>)> {
    if args.publish.post_only || !args.publish.json_in.is_empty() {
        return Ok((publish::post_only(args)?, None));
    }
    let repo = Repo::discover()?;
    let mut settings = Settings::load(&repo.root, &args.guest)?;
    plan::restrict_for_pull_request(&mut settings, &args.range, &args.guest);
    let role = role(args, &repo, &settings)?;
    let is_dispatched = matches!(role, Role::Dispatcher { .. });
    let executes = !matches!(role, Role::Inferred) && (is_dispatched || !args.publish.simulate);
    let route = executes.then(|| route(args, &settings)).transpose()?;
    let assistant = (executes || !args.publish.simulate)
        .then(|| Assistant::prepare(&role, &repo.root, args.dry_run))
        .transpose()?;
    let own_flags = if is_dispatched { &publish::PublishFlags::default() } else { &args.publish };
    let publisher = Publisher::prepare(&repo, args.range.pr, own_flags, args.dry_run)?;
    if let Some(dir) = args.artifacts.as_ref().filter(|_| !args.dry_run) {
        std::fs::create_dir_all(dir).map_err(|error| {
            usage(format!("cannot create {dir}: {error}"), "check the path after --artifacts")
        })?;
    }

    let run_dir = RunDir::create(settings.keep && !args.dry_run)?;
    let names_no_range = !args.range.unpushed && args.range.pr.is_none();
    let reference = args
        .reference
        .clone()
        .or_else(|| assistant.as_ref().filter(|_| names_no_range)?.dispatcher_base(&repo));
    let selector = args.pushed.clone().unwrap_or_else(|| args.range.selector(reference.as_ref()));
    let change = plan::resolve(&repo, &run_dir, &publisher, selector)?;
    let run = Run {
        args,
        role: &role,
        settings: &settings,
        run_dir: &run_dir,
        change: &change,
        publisher: &publisher,
    };

    let mut report = match (route, &assistant) {
        (Some(route), Some(assistant)) => match run.execute(route, assistant)? {
            Executed::Status(status) => return Ok((status, None)),
            Executed::Report(report) => *report,
        },
        _ if args.dry_run => {
            let more =
                [assistant.map(|assistant| assistant.plan()).unwrap_or_default(), publisher.plan()]
                    .concat();
            return Ok((plan::print(None, &run_dir, &settings, &change, &[], &more)?, None));
        }
        (_, Some(assistant)) => assistant.infer(&run_dir, &change)?,
        (_, None) => publish::simulated(&change)?,
    };
    report.commit = change.commit.clone();
    report.base = change.base.as_ref().map(|base| base.commit.clone());
    report.uncommitted = change.commit.as_ref() != Some(&change.head.commit);
    if args.publish.json_only {
        report
            .problems
            .iter()
            .for_each(|problem| event::warn(&format!("{} {}", problem.cause, problem.hint)));
    }
    publisher.deliver(&report, Some(&change))?;
    Ok((exit_status(&report, args), Some(report)))
}

struct Run<'a> {
    args: &'a ObserveArgs,
    role: &'a Role,
    settings: &'a Settings,
    run_dir: &'a RunDir,
    change: &'a Change,
    publisher: &'a Publisher,
}

enum Executed {
    Report(Box<Report>),
    /// Of a dispatcher or a dry run, which make no report of ours.
    Status(u8),
}

impl Run<'_> {
    fn execute(&self, route: Route, assistant: &Assistant) -> Result<Executed> {
        let Self { args, settings, run_dir, change, .. } = *self;
        plan::check_trust(
            change,
            settings,
            route,
            args.guest.trust_config || args.pushed.is_some(),
            args.dry_run,
        )?;
        let finder = Finder::new(change, settings, &args.command);
        let boots_for = |isolation| -> Result<_> {
            if matches!(self.role, Role::Rules) {
                let (suites, notes) = suites::choose(&finder, change, args)?;
                return Ok((boots::group(suites, change, settings, isolation), notes));
            }
            let mut spec = boots::spec_for_any_project(change, settings);
            assistant.equip(&mut spec)?;
            Ok((vec![(spec, Vec::new())], Vec::new()))
        };
        if args.dry_run {
            let (boots, notes) = match boots_for(plan::planned_isolation(route, settings)) {
                Err(error) if exit::status_of(&error) == exit::NOT_OBSERVED => (
                    vec![(boots::spec_for_any_command(change, settings), Vec::new())],
                    vec![exit::describe(&error)],
                ),
                planned => planned?,
            };
            let more = [
                assistant.plan(),
                self.publisher.plan(),
                notes.into_iter().map(|note| ("note", note)).collect(),
            ]
            .concat();
            return plan::print(Some(route), run_dir, settings, change, &boots, &more)
                .map(Executed::Status);
        }

        let observe = || -> Result<Executed> {
            let backend = Backend::choose(route, settings)?;
            let (mut boots, notes) = boots_for(backend.isolation())?;
            plan::announce(&backend, route, change);
            let sandbox = Sandbox { backend: &backend, run_dir, settings, change };
            let report = match self.role {
                Role::Dispatcher { .. } => {
                    return assistant
                        .run_dispatcher(&sandbox, boots.remove(0).0, args.range.pr)
                        .map(Executed::Status);
                }
                Role::Agent => assistant.run_agent(&sandbox, boots.remove(0).0)?,
                _ => {
                    warm::refresh_from_base(&sandbox, &boots);
                    let mut report = trials::run(
                        &sandbox,
                        &finder,
                        &boots,
                        &trials::Scope {
                            shard: args.shard,
                            reruns: args.reruns,
                            artifacts: args.artifacts.as_deref(),
                        },
                        notes,
                    )?;
                    assistant.judge(run_dir, change, &mut report);
                    report
                }
            };
            Ok(Executed::Report(report.into()))
        };
        match observe() {
            // A script that asked for a report gets one, even when nothing could be observed.
            Err(error) if exit::status_of(&error) != exit::USAGE && self.wants_a_report() => {
                let mut report =
                    Report::new(Mode::Observed, plan::planned_isolation(route, settings));
                report.shard = args.shard.map(trials::shard_label);
                report.problems.push(trials::problem_of(&error));
                inquiry::conclude(&mut report, true, "");
                Ok(Executed::Report(report.into()))
            }
            outcome => outcome,
        }
    }

    fn wants_a_report(&self) -> bool {
        let flags = &self.args.publish;
        !matches!(self.role, Role::Dispatcher { .. })
            && (flags.json_only || flags.json_out.is_some() || flags.junit_out.is_some())
    }
}

fn route(args: &ObserveArgs, settings: &Settings) -> Result<Route> {
    let is_foreign = args.range.pr.is_some() || args.range.rev.is_some();
    // Nobody names a backend and expects to run without one.
    let implied = is_foreign || args.ai.agent || args.guest.backend.is_some() || settings.enabled;
    RouteRequest { sandbox: args.sandbox, no_sandbox: args.no_sandbox, implied }.route()
}

fn role(args: &ObserveArgs, repo: &Repo, settings: &Settings) -> Result<Role> {
    let configured = settings.dispatcher.as_ref().map(|path| repo.root.join(path.trim()));
    let role = if args.ai.no_run_suite
        || switch("AI_RUN_SUITE")? == Some(false) && args.pushed.is_none()
    {
        Role::Inferred
    } else if args.ai.agent {
        Role::Agent
    } else if let Some(script) = args.ai.dispatcher.clone().or(configured) {
        Role::Dispatcher { script, args: dispatcher_args(args) }
    } else {
        Role::Rules
    };
    if matches!(role, Role::Agent | Role::Dispatcher { .. })
        && args.range.pr.is_some()
        && !args.ai.allow_credentials
    {
        return Err(usage(
            "an agent or a dispatcher would put your credentials beside the pull request's code",
            "leave it out, so that no credential enters the guest; or accept that with --allow-credentials",
        ));
    }
    Ok(role)
}

/// The script's own arguments, and those flags of ours that it shares.
fn dispatcher_args(args: &ObserveArgs) -> Vec<String> {
    let flags = &args.publish;
    let shared = [
        (args.gate.is_some(), "--gate"),
        (args.no_block, "--no-block"),
        (flags.json_only, "--json-only"),
        (flags.post_comment, "--post-comment"),
        (flags.submit, "--submit"),
        (flags.simulate, "--simulate"),
    ];
    let added = shared
        .into_iter()
        .filter(|(is_set, flag)| *is_set && !args.command.iter().any(|given| given == flag));
    args.command.iter().cloned().chain(added.map(|(_, flag)| flag.to_owned())).collect()
}

pub fn exit_status(report: &Report, args: &ObserveArgs) -> u8 {
    let is_gated = |entry: &crate::model::Classification| {
        args.gate == Some(Gate::Any) || args.gate.is_some() && entry.in_scope
    };
    match report.result {
        Outcome::Inconclusive if report.problems.iter().any(|problem| problem.timed_out) => {
            exit::TIMED_OUT
        }
        Outcome::Inconclusive => exit::NOT_OBSERVED,
        _ if !args.no_block && report.classifications.iter().any(is_gated) => exit::GATE_FAILED,
        _ => exit::OK,
    }
}
