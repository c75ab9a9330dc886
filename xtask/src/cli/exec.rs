//! `exec`: one command, or a shell, in the sandbox.

use super::args::RangeFlags;
use super::gate::exit_status;
use crate::config::SandboxFlags;
use crate::pipeline::{self, Job, Request};
use anyhow::Result;

#[derive(clap::Args)]
pub struct ExecArgs {
    /// The command; without one, a shell that reads stdin
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
    #[command(flatten)]
    guest: GuestArgs,
}

/// What `exec` and `debug` share.
#[derive(clap::Args)]
pub struct GuestArgs {
    /// Accepted for symmetry: this is always sandboxed
    #[arg(long, hide = true)]
    sandbox: bool,
    /// Run on this machine, in a staged copy
    #[arg(long, conflicts_with = "sandbox")]
    no_sandbox: bool,
    /// Print the plan and run nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    #[command(flatten)]
    range: RangeFlags,
    #[command(flatten)]
    guest: SandboxFlags,
}

pub fn run(args: ExecArgs) -> Result<u8> {
    args.guest.run(Job::Command(args.command))
}

impl GuestArgs {
    pub fn run(self, job: Job) -> Result<u8> {
        let ending = pipeline::run(&Request {
            job,
            selector: self.range.selector(None),
            pr: self.range.pr,
            sandboxed: Some(!self.no_sandbox),
            guest: self.guest,
            dry_run: self.dry_run,
            ..Request::default()
        })?;
        Ok(exit_status(&ending, None))
    }
}
