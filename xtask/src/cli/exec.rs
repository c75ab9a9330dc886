//! `exec`: one command, or a shell, in the sandbox.

use super::args::RangeFlags;
use super::plan;
use super::publish::{PublishFlags, Publisher};
use crate::boundary::{Ended, RunDir};
use crate::change::Repo;
use crate::config::{RouteRequest, SandboxFlags, Settings};
use crate::exit;
use crate::lab::Sandbox;
use crate::model::{Stream, event};
use crate::pipeline::boots;
use crate::text::{Masker, inert, quote_all};
use anyhow::Result;
use std::io::IsTerminal;
use std::ops::ControlFlow;

/// What a shell reports for a writer whose reader has gone.
const BROKEN_PIPE: u8 = 128 + libc::SIGPIPE as u8;

#[derive(clap::Args)]
pub struct ExecArgs {
    /// The command; without one, a shell that reads stdin
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
    /// Accepted for symmetry: exec is always sandboxed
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

pub fn run(args: &ExecArgs) -> Result<u8> {
    let repo = Repo::discover()?;
    let mut settings = Settings::load(&repo.root, &args.guest)?;
    let route =
        RouteRequest { sandbox: !args.no_sandbox, no_sandbox: args.no_sandbox, implied: false }
            .route()?;
    plan::restrict_for_pull_request(&mut settings, &args.range, &args.guest);
    let publisher =
        Publisher::prepare(&repo, args.range.pr, &PublishFlags::default(), args.dry_run)?;
    let run_dir = RunDir::create(settings.keep && !args.dry_run)?;
    let change = plan::resolve(&repo, &run_dir, &publisher, args.range.selector(None))?;
    plan::check_trust(&change, &settings, route, args.guest.trust_config, args.dry_run)?;
    let spec = boots::spec_for_any_command(&change, &settings);
    if args.dry_run {
        return plan::print(
            Some(route),
            &run_dir,
            &settings,
            &change,
            &[(spec, Vec::new())],
            &publisher.plan(),
        );
    }
    let backend = crate::boundary::Backend::choose(route, &settings)?;
    if args.no_sandbox || args.guest.verbose {
        plan::announce(&backend, route, &change);
    }
    let sandbox =
        Sandbox { backend: &backend, run_dir: &run_dir, settings: &settings, change: &change };

    let mut maskers = [Masker::default(), Masker::default()];
    let mut is_unread = false;
    let finished = sandbox.run_script(
        &spec,
        &script(&args.command),
        Box::new(std::io::stdin()),
        &mut |stream, bytes| {
            is_unread |= show(stream, &maskers[stream as usize].mask(bytes, false)).is_err();
            if is_unread { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        },
    )?;
    for stream in [Stream::Out, Stream::Err] {
        let _ = show(stream, &maskers[stream as usize].mask(b"", true));
    }
    if !finished.denied_hosts.is_empty() {
        event::warn(&format!(
            "denied hosts: {} (--allow-host admits one)",
            finished.denied_hosts.join(", ")
        ));
    }
    match finished.ended {
        Ended::Exited(status) => Ok(status),
        Ended::TimedOut if is_unread => Ok(BROKEN_PIPE),
        Ended::TimedOut => {
            let cause = format!("the command timed out after {} s", settings.timeout.as_secs());
            Err(exit::stop(exit::TIMED_OUT, cause, "raise --timeout"))
        }
    }
}

fn script(command: &[String]) -> String {
    match command {
        [] if std::io::stdin().is_terminal() => "PS1='sandbox$ ' exec sh -i +m".into(),
        [] => "exec sh".into(),
        [line] if line.contains(char::is_whitespace) => line.clone(),
        words => format!("exec {}", quote_all(words)),
    }
}

/// A pipe or file gets the guest's bytes exactly. A terminal gets only text.
fn show(stream: Stream, bytes: &[u8]) -> std::io::Result<()> {
    match stream.is_terminal() {
        true => stream.write_raw(inert(&String::from_utf8_lossy(bytes)).as_bytes()),
        false => stream.write_raw(bytes),
    }
}
