//! The pre-push hook: putting it in place, and what it does on a push.

mod copy;
mod install;
mod managers;
mod passes;
mod push;
mod script;
mod slot;
mod upgrade;

pub use install::state;

use super::gate::{Gate, exit_status};
use super::tool::Tool;
use crate::boundary::Backend;
use crate::change::{LOCAL_VARIABLES, Repo, trust};
use crate::config::{BackendName, Route, SandboxFlags, Settings};
use crate::exit;
use crate::model::event;
use crate::output::message;
use crate::pipeline::{self, Delivery, Job, Observation, Request};
use anyhow::Result;
use copy::Copy;
use push::{Plan, Pushed};

#[derive(clap::Subcommand)]
pub enum Action {
    /// Test every push from this clone in the sandbox
    Install {
        /// Have the hook use this sandbox and no other
        #[arg(long, value_name = "NAME", ignore_case = true)]
        backend: Option<BackendName>,
        /// Install even where a hook manager, or git itself, looks after the hook's file
        #[arg(long)]
        chain: bool,
        /// Approve the config's sandbox settings, so that no push asks
        #[arg(long)]
        trust_config: bool,
    },
    /// Remove the hook and put back what was there
    Uninstall,
    /// Test the commits that git lists on stdin; the hook calls this
    Run {
        /// The remote's name, as git gives it to the hook
        remote: Option<String>,
        /// The remote's URL
        url: Option<String>,
        /// Use this sandbox and no other
        #[arg(long, value_name = "NAME", ignore_case = true)]
        backend: Option<BackendName>,
    },
}

pub fn run(action: &Action) -> Result<u8> {
    match action {
        Action::Install { backend, chain, trust_config } => {
            let repo = Repo::discover()?;
            if *trust_config {
                trust::approve(&repo, &Settings::load(&repo.root, &SandboxFlags::default())?);
            }
            message::say(&install::install(&repo, *backend, *chain)?);
            if let Some(fix) = fix_for_no_sandbox(&repo, *backend) {
                event::warn(&format!("the hook has no sandbox yet, so it blocks pushes. {fix}"));
            }
        }
        Action::Uninstall => message::say(&install::uninstall(&Repo::discover()?)?),
        Action::Run { remote, backend, .. } => {
            let status = check_push(remote.as_deref(), *backend).unwrap_or_else(|error| {
                message::error(&error);
                exit::status_of(&error)
            });
            explain(status, *backend);
            return Ok(status);
        }
    }
    Ok(exit::OK)
}

fn check_push(remote: Option<&str>, backend: Option<BackendName>) -> Result<u8> {
    // A hook manager calls us with these still set, and no child of any kind may get them.
    for name in LOCAL_VARIABLES {
        // SAFETY: no thread has been started yet, so nothing reads the environment meanwhile.
        unsafe { std::env::remove_var(name) };
    }
    let repo = Repo::discover()?;
    upgrade::keep_up(&repo, backend);
    let plans = push::plan(&repo, remote)?;
    if plans.is_empty() {
        event::status("nothing is being pushed, so nothing is tested");
    }
    let guest = SandboxFlags { backend, ..SandboxFlags::default() };
    let mut has_run = false;
    for plan in plans {
        let pushed = match plan {
            Plan::Test(pushed) => pushed,
            Plan::Skip(why) => {
                event::status(&why);
                continue;
            }
        };
        let key = passes::key(&repo, &Settings::load(&repo.root, &guest)?, &pushed);
        if passes::holds(&key) {
            event::status(&format!("{} has passed already", pushed.describe()));
            continue;
        }
        match observe(&pushed, &guest)? {
            exit::OK => passes::record(&key),
            status => return Ok(status),
        }
        has_run = true;
    }
    if has_run {
        event::status(
            "the push may go on. If its connection dropped while the tests ran, push again: \
             this result is remembered",
        );
    }
    Ok(exit::OK)
}

fn observe(pushed: &Pushed, guest: &SandboxFlags) -> Result<u8> {
    let observation = Observation { dispatcher_args: vec!["--gate".into()], ..Default::default() };
    let ending = pipeline::run(&Request {
        job: Job::Observe(observation),
        selector: pushed.selector(),
        sandboxed: Some(true),
        is_push: true,
        guest: guest.clone(),
        delivery: Delivery { for_people: true, ..Delivery::default() },
        ..Request::default()
    })?;
    Ok(exit_status(&ending, Some(Gate::Change)))
}

/// A push takes no flags, so its way to the other backend differs from a command's.
fn fix_for_no_sandbox(repo: &Repo, backend: Option<BackendName>) -> Option<String> {
    let flags = SandboxFlags { backend, ..SandboxFlags::default() };
    let settings = Settings::load(&repo.root, &flags).ok()?;
    let mut backends = settings.backends_for(Route::Sandbox).iter();
    backends.all(|name| Backend::preflight(*name).is_err()).then(|| {
        let tool = Copy::of(repo).original().spelling();
        format!("Install smolvm, or on Linux run `{tool} hook install --backend namespace`")
    })
}

/// What the user starts, even where the hook's copy is what runs.
pub fn tool_of_the_user() -> Tool {
    Repo::discover().map_or_else(|_| Tool::running(None), |repo| Copy::of(&repo).original())
}

fn explain(status: u8, backend: Option<BackendName>) {
    let repo = || Repo::discover().ok();
    let see_above =
        || format!("Fix the cause above (`{} doctor` may help)", tool_of_the_user().spelling());
    let next = match status {
        exit::OK => return,
        exit::GATE_FAILED => "these commits break tests. Commit a fix".into(),
        _ => {
            let fix = repo().and_then(|repo| fix_for_no_sandbox(&repo, backend));
            format!("the tests could not be observed. {}", fix.unwrap_or_else(see_above))
        }
    };
    message::push_blocked(&format!("{next}, or skip this check once with `git push --no-verify`."));
}
