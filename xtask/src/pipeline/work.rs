//! Decides what a request comes to under the settings, and where that runs.

use super::debug;
use super::last::LastReport;
use super::request::{Debugging, Job, Method, Observation, Request, TestCheck};
use super::task::Task;
use crate::ai::{Cli, Dispatcher, Grant};
use crate::change::trust::Occasion;
use crate::change::{Base, Repo, Selector, Target};
use crate::config::{Route, Settings};
use crate::exit::usage;
use crate::model::Asked;
use anyhow::Result;

pub enum Work<'a> {
    Simulate,
    Infer(Cli),
    Execute(Route, Task<'a>),
}

impl<'a> Work<'a> {
    pub fn choose(request: &'a Request, repo: &Repo, settings: &Settings) -> Result<Self> {
        let route = || route(request, settings);
        let observation = match &request.job {
            Job::Observe(observation) => observation,
            Job::Command(words) => return Ok(Self::Execute(route()?, Task::Command(words))),
            Job::Debug(asked) => {
                asked.patch.as_deref().map_or(Ok(()), debug::check_destination)?;
                return Ok(Self::Execute(route()?, Task::Debug(asked)));
            }
            Job::Prove(observation) => {
                let is_kept = |it: &Route| it.is_sandboxed() || *it == Route::InPlace;
                let route = Some(route()?).filter(is_kept).unwrap_or(Route::SandboxByDefault);
                return Ok(Self::Execute(route, Task::Suites(observation, None)));
            }
            Job::Warm if route()? == Route::Sandbox => {
                return Ok(Self::Execute(Route::Sandbox, Task::Warm));
            }
            Job::Warm => {
                return Err(usage("a guest has no cache to warm", "run this outside the sandbox"));
            }
        };
        let script = match &observation.method {
            Method::Configured => settings.dispatcher.as_ref().map(|it| repo.root.join(it.trim())),
            Method::Dispatcher(script) => Some(script.clone()),
            Method::Agent | Method::Inference => None,
        };
        let has_credentials = script.is_some() || matches!(observation.method, Method::Agent);
        if has_credentials && request.pr.is_some() && !observation.allow_credentials {
            return Err(usage(
                "an agent or a dispatcher would put your credentials beside the pull request's code",
                "leave it out, so that no credential enters the guest; or accept that with --allow-credentials",
            ));
        }
        let runs_suites = script.is_none() && matches!(observation.method, Method::Configured);
        if observation.test_check == TestCheck::Asked && !runs_suites {
            let setting =
                if script.is_some() { "the config's `dispatcher`" } else { "AI_RUN_SUITE=0" };
            return Err(usage(
                format!("--check-tests has to run the suites itself, which {setting} rules out"),
                "leave out one or the other",
            ));
        }
        Ok(match (script, &observation.method) {
            (Some(script), _) => {
                let (route, args) = (route()?, &observation.dispatcher_args);
                let dispatcher = Dispatcher::prepare(&repo.root, &script, args, request.dry_run)?;
                Self::Execute(route, Task::Dispatcher(dispatcher.into()))
            }
            _ if observation.simulate => Self::Simulate,
            (_, Method::Inference) => {
                Self::Infer(Cli::required("a prediction (--no-run-suite, AI_RUN_SUITE=0)")?)
            }
            (_, Method::Agent) => {
                let (route, cli) = (route()?, Cli::required("--agent")?);
                let grant = Grant::for_agent(&cli).checked(request.dry_run)?;
                Self::Execute(route, Task::Agent(cli, grant))
            }
            _ => Self::Execute(route()?, Task::Suites(observation, Cli::of_process()?)),
        })
    }

    /// What the settings are used for, if anything is executed.
    pub fn occasion(&self, request: &Request) -> Option<Occasion> {
        let Self::Execute(route, task) = self else { return None };
        let runs_dispatcher = matches!(task, Task::Dispatcher(_))
            && matches!(request.job, Job::Observe(Observation { method: Method::Configured, .. }));
        Some(Occasion { route: *route, runs_dispatcher, is_dry_run: request.dry_run })
    }

    /// Where the request leaves the base open, a dispatcher's own arguments may name it, and
    /// `debug --base` takes that of the commit's last report.
    pub fn selector(&self, request: &Request, repo: &Repo) -> Selector {
        let mut selector = request.selector.clone();
        if let Job::Observe(Observation { keeps_default_base: false, .. }) = request.job
            && request.pr.is_none()
            && selector.base == Base::Default
            && let Self::Execute(_, Task::Dispatcher(dispatcher)) = self
            && let Some(name) = dispatcher.request.base(repo)
        {
            selector.base = Base::Named(name);
            if matches!(selector.target, Target::Staged) {
                selector.target = Target::Head;
            }
        }
        if let Self::Execute(_, Task::Debug(Debugging { is_on_base: true, .. })) = self
            && request.pr.is_none()
            && selector.base == Base::Default
            && let Ok(Some(LastReport { report, .. })) = LastReport::of(repo)
            && let (Some(Asked { against: Some(_), .. }), Some(base)) = (report.asked, report.base)
            && report.commit
                == repo.commit(if let Target::Rev(it) = &selector.target { it } else { "HEAD" })
        {
            selector.base = Base::Named(base);
        }
        selector
    }
}

fn route(request: &Request, settings: &Settings) -> Result<Route> {
    let is_foreign = request.pr.is_some() || matches!(request.selector.target, Target::Rev(_));
    let has_agent = matches!(request.job, Job::Observe(Observation { method: Method::Agent, .. }));
    // Nobody names a backend and expects to run without one.
    let sandboxed = request.sandboxed.or(request.guest.backend.map(|_| true));
    Route::choose(sandboxed, is_foreign || has_agent, settings.enabled)
}
