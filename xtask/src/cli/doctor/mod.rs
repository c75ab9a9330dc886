//! `doctor`: tries everything that a run depends on, and gives each failure its fix.

mod backends;
mod kernel;
mod project;

use crate::change::{Git, Repo};
use crate::config::{BackendName, SandboxFlags, Settings};
use crate::exit::{self, Stop, cannot_observe};
use crate::model::Stream;
use crate::output::terminal::Style;
use crate::text::{count, one_line};
use anyhow::{Error, Result};
use camino::{Utf8Path, Utf8PathBuf};
use std::borrow::Borrow;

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
}

/// Prints each finding as it comes, since a boot can take a while.
#[derive(Default)]
struct Checklist {
    /// The exit status of the first finding that would stop a run.
    blocked: Option<u8>,
}

pub fn run(args: &DoctorArgs) -> Result<u8> {
    let mut list = Checklist::default();
    // First, because making a run directory sweeps too.
    let leftovers = crate::boundary::sweep().len();
    list.require("git", git_version());
    let repo = Repo::discover();
    list.advise("repository", repo.as_ref().map(|repo| repo.root.to_string()));
    let repo = repo.ok();

    let flags = SandboxFlags {
        backend: args.backend,
        image: args.image.clone(),
        config: args.config.clone(),
        ..SandboxFlags::default()
    };
    let root = repo.as_ref().map_or(Utf8Path::new("."), |repo| &repo.root);
    let settings = Settings::load(root, &flags);
    list.require("config", settings.as_ref().map(describe_config));
    if let Ok(settings) = &settings {
        let backend = backends::check(&mut list, settings, args.backend);
        if let Some(repo) = &repo {
            project::check(&mut list, repo, settings, backend.as_ref());
        }
    }

    match crate::ai::login_state() {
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
    match numbers[..] >= OLDEST_GIT[..] {
        true => Ok(version.into()),
        false => Err(cannot_observe(format!("git {version} is too old"), fix)),
    }
}

fn describe_config(settings: &Settings) -> String {
    match settings.config_path.exists() {
        true => settings.config_path.to_string(),
        false => "none, so the defaults apply".into(),
    }
}

impl Checklist {
    fn ok(&self, topic: &str, text: &str) {
        row(Style::Green, "ok", topic, text);
    }

    fn note(&self, topic: &str, text: &str) {
        row(Style::Dim, "note", topic, text);
    }

    /// A failure here leaves the main job working.
    fn advise<E: Borrow<Error>>(&self, topic: &str, finding: Result<String, E>) {
        match finding {
            Ok(text) => self.ok(topic, &text),
            Err(error) => failure(Style::Yellow, "warn", topic, error.borrow()),
        }
    }

    /// A failure here stops every sandboxed run.
    fn require<E: Borrow<Error>>(&mut self, topic: &str, finding: Result<String, E>) {
        match finding {
            Ok(text) => self.ok(topic, &text),
            Err(error) => {
                self.blocked.get_or_insert(exit::status_of(error.borrow()));
                failure(Style::Red, "FAIL", topic, error.borrow());
            }
        }
    }

    fn conclude(self) -> u8 {
        Stream::Out.line(match self.blocked {
            None => "\nSandboxed runs work here.",
            Some(_) => "\nSandboxed runs will not work until each FAIL is fixed.",
        });
        self.blocked.unwrap_or(exit::OK)
    }
}

fn failure(style: Style, mark: &str, topic: &str, error: &Error) {
    row(style, mark, topic, &format!("{error:#}"));
    // The hints of a failed run send people here.
    let steps = error.downcast_ref::<Stop>().into_iter().flat_map(|stop| stop.hint.split("; "));
    let fix: Vec<_> = steps.filter(|step| !step.contains("xtask doctor")).collect();
    if !fix.is_empty() {
        row(Style::Plain, "", "", &format!("fix: {}", fix.join("; ")));
    }
}

fn row(style: Style, mark: &str, topic: &str, text: &str) {
    let (mark, topic) = (format!("{mark:<5}"), format!("{topic:<12}"));
    Stream::Out.styled(&[
        (style, &mark),
        (Style::Bold, &topic),
        (Style::Plain, &one_line(text, 1200)),
    ]);
}
