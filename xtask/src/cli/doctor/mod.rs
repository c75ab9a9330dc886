//! `doctor`: tries everything that a run depends on, and gives each failure its fix.

mod backends;
mod kernel;

use crate::change::{Git, Repo};
use crate::config::{BackendName, SandboxFlags, Settings};
use crate::exit::cannot_observe;
use crate::output::Checklist;
use crate::pipeline;
use crate::text::count;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

const OLDEST_GIT: [u32; 2] = [2, 31];

#[derive(clap::Args)]
pub struct DoctorArgs {
    /// Try this sandbox and no other
    #[arg(long, value_name = "NAME", ignore_case = true)]
    backend: Option<BackendName>,
    /// Try this image in the microVM
    #[arg(long)]
    image: Option<String>,
    /// Read this file in place of .cargo/observe.toml
    #[arg(long, value_name = "FILE")]
    config: Option<Utf8PathBuf>,
    /// Approve the config's sandbox settings, without the prompt
    #[arg(long)]
    trust_config: bool,
}

pub fn run(DoctorArgs { backend, image, config, trust_config }: DoctorArgs) -> Result<u8> {
    let mut list = Checklist::default();
    // First, because making a run directory sweeps too.
    let leftovers = crate::boundary::sweep().len();
    list.require("git", git_version());
    let repo = Repo::discover();
    list.advise("repository", repo.as_ref().map(|repo| repo.root.to_string()));
    let repo = repo.ok();

    let flags = SandboxFlags { backend, image, config, trust_config, ..SandboxFlags::default() };
    let root = repo.as_ref().map_or(Utf8Path::new("."), |repo| &repo.root);
    let settings = Settings::load(root, &flags);
    list.require("config", settings.as_ref().map(describe_config));
    if let Ok(settings) = &settings {
        let backend = backends::check(&mut list, settings, flags.backend);
        if let Some(repo) = &repo
            && let Err(error) = pipeline::check_project(&mut list, repo, settings, backend.as_ref())
        {
            list.advise("change", Err(error));
        }
    }

    match crate::ai::login_state().transpose() {
        Some(state) => list.advise("AI login", state),
        None => list.note("AI login", "not needed: AI_REVIEW_TOOL is unset, so the rules decide"),
    }
    list.advise("gh", crate::github::login_state(repo.as_ref()));
    if let Some(repo) = &repo {
        list.advise("hook", super::hook::state(repo));
    }
    match leftovers {
        0 => list.ok("leftovers", "none"),
        _ => list.ok("leftovers", &format!("removed what {} left", count(leftovers, "dead run"))),
    }
    Ok(list.conclude())
}

fn git_version() -> Result<String> {
    let fix = "install git 2.31 or later";
    let said = Git::at(".".into()).text(&["version"]);
    let said = said.map_err(|_| cannot_observe("git is not installed, or does not run", fix))?;
    let version = said.split_whitespace().nth(2).unwrap_or_default();
    let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
    if numbers[..] < OLDEST_GIT[..] {
        return Err(cannot_observe(format!("git {version} is too old"), fix));
    }
    Ok(version.into())
}

fn describe_config(settings: &Settings) -> String {
    if settings.config_path.exists() {
        settings.config_path.to_string()
    } else {
        "none, so the defaults apply".into()
    }
}
