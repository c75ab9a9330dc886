//! `warm` and `clean`.

use super::gate::exit_status;
use crate::change::{Base, Selector, Target};
use crate::config::SandboxFlags;
use crate::pipeline::{self, Job, Request};
use crate::{boundary, exit, lab, output};
use anyhow::Result;

#[derive(clap::Args)]
pub struct WarmArgs {
    /// A commit that you trust: later runs start from what its code leaves behind
    #[arg(value_name = "REV", default_value = "HEAD")]
    rev: String,
    /// Accepted for symmetry: warm is always sandboxed
    #[arg(long, hide = true)]
    sandbox: bool,
    #[command(flatten)]
    guest: SandboxFlags,
}

pub fn run(args: WarmArgs) -> Result<u8> {
    let target = if args.rev == "HEAD" { Target::Head } else { Target::Rev(args.rev) };
    let ending = pipeline::run(&Request {
        job: Job::Warm,
        selector: Selector { target, base: Base::Default },
        sandboxed: Some(true),
        guest: args.guest,
        ..Request::default()
    })?;
    Ok(exit_status(&ending, None))
}

pub fn clean(dry_run: bool) -> Result<u8> {
    let parts = lab::clean(dry_run)?;
    let parts: Vec<_> = parts.iter().map(|it| (it.name.as_str(), it.bytes, it.is_in_use)).collect();
    let dead_runs = if dry_run { 0 } else { boundary::sweep().len() };
    output::message::cleaned(&parts, dead_runs, dry_run);
    Ok(exit::OK)
}
