//! Decides what a request comes to under the settings, and where that runs.

use super::request::{Job, Method, Observation, Request};
use super::task::Task;
use crate::ai::{Assistant, Role};
use crate::change::{Base, Repo, Selector, Target};
use crate::config::{Route, RouteRequest, Settings};
use crate::exit::usage;
use anyhow::Result;

pub enum Work<'a> {
    Simulate,
    Infer(Assistant),
    Execute(Route, Task<'a>),
}

impl<'a> Work<'a> {
    pub fn choose(request: &'a Request, repo: &Repo, settings: &Settings) -> Result<Self> {
        let route = || route(request, settings);
        let observation = match &request.job {
            Job::Observe(observation) => observation,
            Job::Command(words) => return Ok(Self::Execute(route()?, Task::Command(words))),
            Job::Warm if route()? == Route::Sandbox => {
                return Ok(Self::Execute(Route::Sandbox, Task::Warm));
            }
            Job::Warm => {
                return Err(usage("a guest has no cache to warm", "run this outside the sandbox"));
            }
        };
        let role = role(observation, repo, settings);
        let has_credentials = matches!(role, Role::Agent | Role::Dispatcher { .. });
        if has_credentials && request.pr.is_some() && !observation.allow_credentials {
            return Err(usage(
                "an agent or a dispatcher would put your credentials beside the pull request's code",
                "leave it out, so that no credential enters the guest; or accept that with --allow-credentials",
            ));
        }
        let assistant = || Assistant::prepare(&role, &repo.root, request.dry_run);
        Ok(match role {
            Role::Dispatcher { .. } => Self::Execute(route()?, Task::Dispatcher(assistant()?)),
            _ if observation.simulate => Self::Simulate,
            Role::Inferred => Self::Infer(assistant()?),
            Role::Agent => Self::Execute(route()?, Task::Agent(assistant()?)),
            Role::Rules => Self::Execute(route()?, Task::Suites(observation, assistant()?)),
        })
    }

    pub fn assistant(&self) -> Option<&Assistant> {
        match self {
            Self::Infer(it)
            | Self::Execute(_, Task::Suites(_, it) | Task::Agent(it) | Task::Dispatcher(it)) => {
                Some(it)
            }
            _ => None,
        }
    }

    /// A dispatcher's own arguments may name the base, where the request leaves it open.
    pub fn selector(&self, request: &Request, repo: &Repo) -> Selector {
        let mut selector = request.selector.clone();
        if let Job::Observe(Observation { keeps_default_base: false, .. }) = request.job
            && request.pr.is_none()
            && selector.base == Base::Default
            && let Some(name) = self.assistant().and_then(|it| it.dispatcher_base(repo))
        {
            selector.base = Base::Named(name);
            if matches!(selector.target, Target::Staged) {
                selector.target = Target::Head;
            }
        }
        selector
    }
}

fn route(request: &Request, settings: &Settings) -> Result<Route> {
    let is_foreign = request.pr.is_some() || matches!(request.selector.target, Target::Rev(_));
    let has_agent = matches!(request.job, Job::Observe(Observation { method: Method::Agent, .. }));
    RouteRequest {
        sandbox: request.sandboxed == Some(true),
        no_sandbox: request.sandboxed == Some(false),
        // Nobody names a backend and expects to run without one.
        implied: is_foreign || has_agent || request.guest.backend.is_some() || settings.enabled,
    }
    .route()
}

fn role(observation: &Observation, repo: &Repo, settings: &Settings) -> Role {
    let script = match (&observation.method, &settings.dispatcher) {
        (Method::Inference, _) => return Role::Inferred,
        (Method::Agent, _) => return Role::Agent,
        (Method::Configured, None) => return Role::Rules,
        (Method::Configured, Some(path)) => repo.root.join(path.trim()),
        (Method::Dispatcher(script), _) => script.clone(),
    };
    Role::Dispatcher { script, args: observation.dispatcher_args.clone() }
}
