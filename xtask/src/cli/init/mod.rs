//! `init`: sets a repository up to use the tool, and proves that its tests run. It only ever adds.

mod conclusion;
mod config;
mod files;
mod hosts;
mod package;
mod proof;
mod source;

use super::manifests::has_alias;
use super::tool::Tool;
use crate::change::{Base, Branch, Branches, Repo, Selector, Target};
use crate::config::{BackendName, CONFIG_PATH, Route, SandboxFlags, Settings, switch};
use crate::exit;
use crate::model::event;
use crate::output::message::say;
use crate::pipeline::{Job, Observation, Request};
use anyhow::Result;
use camino::Utf8PathBuf;
use config::Needs;
use package::Adoption;
use source::Source;
use std::num::NonZeroU32;

#[derive(clap::Args)]
pub struct InitArgs {
    /// Add `cargo xtask`, built from the tool's git repository at URL
    #[arg(long, value_name = "URL", conflicts_with = "path")]
    git: Option<String>,
    /// Add `cargo xtask`, built from the tool's source in DIR
    #[arg(long, value_name = "DIR")]
    path: Option<Utf8PathBuf>,
    /// With `namespace`: fall back on that weaker sandbox where there is no microVM
    #[arg(long, value_name = "NAME", ignore_case = true)]
    backend: Option<BackendName>,
    /// Run the tests of the working tree, and not of the default branch
    #[arg(long)]
    worktree: bool,
    /// Write the files, and run no test
    #[arg(long)]
    no_run_suite: bool,
    /// Print the commands that would run, and write and run nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Time limit for set-up and tests [default: 1500]
    #[arg(long, value_name = "SECS")]
    timeout: Option<NonZeroU32>,
    /// Show the guest's output as it comes
    #[arg(short, long)]
    verbose: bool,
    /// Approve the sandbox settings of a config that is there already, without the prompt
    #[arg(long)]
    trust_config: bool,
}

pub fn run(args: &InitArgs, cli: &clap::Command) -> Result<u8> {
    let repo = Repo::discover()?;
    let source = match (&args.git, &args.path) {
        (Some(url), _) => Some(Source::git(url)?),
        (_, Some(dir)) => Some(Source::path(dir)?),
        _ => None,
    };
    // Everything that can be refused is read before the first file is written.
    let is_cargo = repo.root.join("Cargo.toml").is_file();
    let adoption = match &source {
        Some(source) if is_cargo => Some(Adoption::plan(&repo, source)?),
        _ => None,
    };
    let hosts = adoption.iter().filter_map(Adoption::host_to_allow).map(Into::into).collect();
    let needs = Needs { backend: args.backend, hosts }.beyond(&config::settings(&repo)?);
    let runs_tests = !args.no_run_suite && switch("AI_RUN_SUITE")? != Some(false);

    configure(&repo, &needs, args)?;
    match &adoption {
        Some(adoption) if args.dry_run => adoption.preview(cli)?,
        Some(adoption) => adoption.carry_out(cli)?,
        None if is_cargo && !has_alias(&repo.root) => say(
            "\nFor a `cargo xtask` that teammates need not install, run this again with --git URL \
             or --path DIR.",
        ),
        None if source.is_some() => say(
            "\nThere is no Cargo.toml at the top, so this repository uses the installed binary.",
        ),
        None => {}
    }
    if !runs_tests {
        say("\nNo test was run.");
        return Ok(exit::OK);
    }

    let tool = if adoption.is_some() { Tool::Alias("".into()) } else { Tool::running(Some(&repo)) };
    // The config is for the whole repository, wherever in it this was typed.
    std::env::set_current_dir(&repo.root)?;
    if let Some(report) = proof::run(&repo, &request(&repo, &config::settings(&repo)?, args))? {
        conclusion::tell(&report, &config::settings(&repo)?, &tool.spelling())?;
    }
    Ok(exit::OK)
}

fn configure(repo: &Repo, needs: &Needs, args: &InitArgs) -> Result<()> {
    match (config::exists(repo), args.dry_run) {
        (true, _) if needs.is_empty() => {
            say(&format!("kept     {CONFIG_PATH}, which is there already"))
        }
        (true, true) => say(&format!("would edit   {CONFIG_PATH}")),
        (false, true) => say(&format!("would create {CONFIG_PATH}")),
        (_, false) => needs.write(repo)?,
    }
    if repo.git.optional(&["check-ignore", CONFIG_PATH]).is_some() {
        event::warn(&format!("git ignores {CONFIG_PATH}: add it with `git add --force`"));
    }
    Ok(())
}

fn request(repo: &Repo, settings: &Settings, args: &InitArgs) -> Request {
    let base = match Branches::of(repo).default() {
        _ if args.worktree => Base::None,
        Some(Branch { commit, name }) => Base::Commit { commit, name },
        None => Base::Default,
    };
    // `namespace` is a fallback, so it is forced only where the config would not fall back on it.
    let route =
        if settings.enabled == Some(true) { Route::Sandbox } else { Route::SandboxByDefault };
    let is_fallback = |backend: &BackendName| {
        *backend == BackendName::Namespace && settings.backends_for(route).contains(backend)
    };
    let guest = SandboxFlags {
        backend: args.backend.filter(|backend| !is_fallback(backend)),
        timeout: args.timeout,
        verbose: args.verbose,
        trust_config: args.trust_config,
        ..SandboxFlags::default()
    };
    Request {
        job: Job::Prove(Observation { reruns: Some(1), ..Observation::default() }),
        selector: Selector { target: Target::Worktree, base },
        guest,
        dry_run: args.dry_run,
        ..Request::default()
    }
}
