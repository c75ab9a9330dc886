//! `warm` and `clean`.

use super::plan::{self, Boot};
use super::suites::Finder;
use crate::change::{Base, Change, Repo, Selector, Store, Target};
use crate::config::{Route, RouteRequest, SandboxFlags, Settings};
use crate::evidence::{Lab, state_name};
use crate::exit::{self, usage};
use crate::sandbox::warm::{self, Draft};
use crate::sandbox::{Backend, Isolation, RunDir, Sandbox, Workspace, sweep};
use crate::suite::{Selection, Stage};
use crate::text::terminal::{self, Stream};
use crate::text::{Excerpt, count, size};
use anyhow::Result;
use std::time::Instant;

/// With more of the base's files changed than this, a refresh pays for itself.
const STALE_AFTER_FILES: usize = 50;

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
    terminal::status(&format!("boundary: {}", backend.describe()));
    let bytes = build(&Sandbox {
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

/// With `refresh` in the config, rebuilds a missing or outdated cache from the base.
pub fn refresh_from_base(sandbox: &Sandbox, boots: &[Boot]) {
    let Sandbox { change, settings, backend, .. } = sandbox;
    let is_wanted =
        settings.refresh_cache && !settings.cold && backend.isolation() != Isolation::None;
    let Some(base) = change.base.as_ref().filter(|_| is_wanted) else { return };
    let is_fresh = |(spec, suites): &Boot| {
        let files = warm::find(sandbox, spec)
            .and_then(|cached| change.store.differences(cached.tree.id(), base.tree.id()).ok());
        let is_input = |path: &[u8]| {
            suites
                .iter()
                .flat_map(|suite| suite.setup_inputs.iter().flatten())
                .any(|input| input.matches(&String::from_utf8_lossy(path)))
        };
        files.is_some_and(|files| {
            files.len() <= STALE_AFTER_FILES && !files.iter().any(|file| is_input(&file.new.path))
        })
    };
    if boots.iter().all(is_fresh) {
        return;
    }
    terminal::status(&format!("refreshing the warm cache from {}", base.name));
    let selector = Selector {
        target: Target::Fetched { commit: base.commit.clone(), label: base.name.clone() },
        base: Base::None,
    };
    let refreshed = Change::resolve(&change.repo, change.store.clone(), &selector)
        .and_then(|base| build(&Sandbox { change: &base, ..*sandbox }));
    if let Err(error) = refreshed {
        terminal::warn(&format!("the warm cache was not refreshed: {error:#}"));
    }
}

/// Makes one entry for each image. Returns their size.
fn build(sandbox: &Sandbox) -> Result<u64> {
    let Sandbox { change, settings, backend, .. } = sandbox;
    let suites = Finder::new(change, settings, &[]).all_in(&change.head.tree)?;
    plan::boots(suites, change, settings, backend.isolation())
        .iter()
        .map(|boot| build_entry(sandbox, boot))
        .sum()
}

fn build_entry(sandbox: &Sandbox, (spec, suites): &Boot) -> Result<u64> {
    let (head, draft) = (&sandbox.change.head.tree, Draft::begin(sandbox, spec)?);
    let mut workspace = Workspace::open(sandbox, spec, &draft.layers())?;
    let deadline = Instant::now() + sandbox.settings.timeout;
    for suite in suites {
        // Only running the tests builds all that they need. Whether they pass does not matter.
        terminal::status(&format!("{}: setting up, building and testing once", suite.name));
        let trial = Lab::new(&mut workspace, suite, &|_, _| None, sandbox).run(
            head,
            Selection::All,
            deadline,
        )?;
        if let Some(stage @ (Stage::Setup | Stage::Build | Stage::Hang)) = trial.stage() {
            let mut log = Excerpt::new(3000);
            log.push(trial.log.as_bytes());
            let (status, verb) = if stage == Stage::Hang {
                (exit::TIMED_OUT, "timed out")
            } else {
                (exit::NOT_OBSERVED, "failed")
            };
            let cause = format!(
                "{}: the {} {verb}, so nothing was cached\n{}",
                suite.name,
                stage.noun(),
                log.text().trim_end()
            );
            return Err(exit::stop(
                status,
                cause,
                "warm a commit that builds; `cargo xtask observe --sandbox` says more",
            ));
        }
    }
    let lfs_pointers = workspace.seal()?;
    draft.publish(sandbox, suites.iter().map(state_name).collect(), lfs_pointers)
}

pub fn clean(args: &CleanArgs) -> Result<u8> {
    let parts = crate::sandbox::clean(args.dry_run)?;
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
