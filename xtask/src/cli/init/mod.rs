//! `init`: sets a repository up to use the tool. It never overwrites.

mod config;
mod files;
mod package;
mod source;

use super::manifests::has_alias;
use super::tool::Tool;
use crate::change::Repo;
use crate::config::{BackendName, CONFIG_PATH};
use crate::exit;
use crate::model::event;
use crate::output::message::say;
use anyhow::Result;
use camino::Utf8PathBuf;
use source::Source;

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
        Some(source) if is_cargo => Some(package::Adoption::plan(&repo, source)?),
        _ => None,
    };

    if repo.root.join(CONFIG_PATH).symlink_metadata().is_ok() {
        say(&format!("kept     {CONFIG_PATH}, which is there already"));
    } else {
        let host = adoption.as_ref().and_then(package::Adoption::host_to_allow);
        config::write(&repo, args.backend, host)?;
    }
    if repo.git.optional(&["check-ignore", CONFIG_PATH]).is_some() {
        event::warn(&format!("git ignores {CONFIG_PATH}: add it with `git add --force`"));
    }
    match &adoption {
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
    let tool = if adoption.is_some() { Tool::Alias("".into()) } else { Tool::running(Some(&repo)) };
    let tool = tool.spelling();
    say(&format!(
        "\nNext, commit these files and run:\n  {tool} doctor\n  {tool} observe\n  {tool} hook install"
    ));
    Ok(exit::OK)
}
