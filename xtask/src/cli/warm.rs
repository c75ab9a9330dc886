//! `warm` and `clean`.

use super::plan::{self};
use crate::boundary::{Backend, RunDir, sweep};
use crate::change::{Base, Change, Repo, Selector, Store, Target};
use crate::config::{Route, RouteRequest, SandboxFlags, Settings};
use crate::exit::{self, usage};
use crate::lab::Sandbox;
use crate::model::{Stream, event};
use crate::text::{count, size};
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

#[derive(clap::Args)]
pub struct CleanArgs {
    /// Show what would be freed
    #[arg(short = 'n', long)]
    dry_run: bool,
}

pub fn run(args: &WarmArgs) -> Result<u8> {
    let repo = Repo::discover()?;
    let settings = Settings::load(&repo.root, &args.guest)?;
    let route = RouteRequest { sandbox: true, ..RouteRequest::default() }.route()?;
    if route != Route::Sandbox {
        return Err(usage("a guest has no cache to warm", "run this outside the sandbox"));
    }
    let run_dir = RunDir::create(settings.keep)?;
    let store = Store::create(&repo, &run_dir.path().join("store"))?;
    let target = if args.rev == "HEAD" { Target::Head } else { Target::Rev(args.rev.clone()) };
    let change = Change::resolve(&repo, store.into(), &Selector { target, base: Base::Default })?;
    plan::check_trust(&change, &settings, route, args.guest.trust_config, false)?;
    let backend = Backend::choose(route, &settings)?;
    event::status(&format!("boundary: {}", backend.describe()));
    let bytes = crate::pipeline::warm::build(&Sandbox {
        backend: &backend,
        run_dir: &run_dir,
        settings: &settings,
        change: &change,
    })?;
    Stream::Out.line(&format!(
        "Warmed {} ({}). Later runs start from it; `cargo xtask clean` removes it.",
        &change.head.commit[..9],
        size(bytes)
    ));
    Ok(exit::OK)
}

pub fn clean(args: &CleanArgs) -> Result<u8> {
    let parts = crate::lab::clean(args.dry_run)?;
    for part in &parts {
        Stream::Out.line(&format!(
            "{:>10}  {}{}",
            size(part.bytes),
            part.name,
            if part.is_in_use { " (in use or read-only, so it stays)" } else { "" }
        ));
    }
    let dead = if args.dry_run { 0 } else { sweep().len() };
    if dead > 0 {
        Stream::Out.line(&format!("Removed what {} left behind.", count(dead, "dead run")));
    }
    let freed = size(parts.iter().filter(|part| !part.is_in_use).map(|part| part.bytes).sum());
    Stream::Out.line(&format!("{} {freed}.", if args.dry_run { "Would free" } else { "Freed" }));
    Ok(exit::OK)
}
