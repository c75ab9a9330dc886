//! The pre-push hook: putting it in place, and what it does on a push.

mod install;
mod managers;
mod passes;
mod push;
mod script;
mod tool;

pub use install::state;
pub use tool::Tool;

use super::args::{Gate, ObserveArgs};
use super::publish::PublishFlags;
use crate::change::{LOCAL_VARIABLES, Repo};
use crate::config::{BackendName, SandboxFlags, Settings};
use crate::exit;
use crate::model::{Stream, event};
use crate::output::terminal::Style;
use anyhow::Result;
use push::{Plan, Pushed};

#[derive(clap::Args)]
pub struct HookArgs {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Test every push from this clone in the sandbox
    Install {
        /// Have the hook use this sandbox and no other
        #[arg(long, value_name = "NAME", ignore_case = true)]
        backend: Option<BackendName>,
        /// Install even where a hook manager, or git itself, looks after the hook's file
        #[arg(long)]
        chain: bool,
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

pub fn run(args: &HookArgs) -> Result<u8> {
    match &args.action {
        Action::Install { backend, chain } => {
            install::install(&Repo::discover()?, *backend, *chain)
        }
        Action::Uninstall => install::uninstall(&Repo::discover()?),
        Action::Run { remote, backend, .. } => {
            let status = check_push(remote.as_deref(), *backend).unwrap_or_else(|error| {
                let said = exit::describe(&error);
                Stream::Err.styled(&[(Style::Red, "error: "), (Style::Plain, &said)]);
                exit::status_of(&error)
            });
            explain(status);
            Ok(status)
        }
    }
}

fn check_push(remote: Option<&str>, backend: Option<BackendName>) -> Result<u8> {
    // A hook manager calls us with these still set, and no child of any kind may get them.
    for name in LOCAL_VARIABLES {
        // SAFETY: no thread has been started yet, so nothing reads the environment meanwhile.
        unsafe { std::env::remove_var(name) };
    }
    let repo = Repo::discover()?;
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
    super::observe::run(&ObserveArgs {
        sandbox: true,
        gate: Some(Gate::Change),
        guest: guest.clone(),
        publish: PublishFlags { for_people: true, ..PublishFlags::default() },
        pushed: Some(pushed.selector()),
        ..ObserveArgs::default()
    })
}

fn explain(status: u8) {
    let next = match status {
        exit::OK => return,
        exit::GATE_FAILED => "these commits break tests. Commit a fix".into(),
        _ => format!(
            "the tests could not be observed. Fix the cause above (`{} doctor` may help)",
            Tool::running(Repo::discover().ok().as_ref()).spelling()
        ),
    };
    let text = format!("{next}, or skip this check once with `git push --no-verify`.");
    Stream::Err.styled(&[(Style::Red, "push blocked: "), (Style::Plain, &text)]);
}
