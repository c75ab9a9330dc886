//! `--json-in` and `--post-only`: saved reports in place of a run.

use super::commands;
use super::delivery::Publisher;
use super::request::{Ending, Request};
use super::run::resolve;
use crate::ai::{self, Cli};
use crate::boundary::RunDir;
use crate::change::{Base, Repo, Target};
use crate::config::Settings;
use crate::exit::{self, usage};
use crate::model::{Report, event};
use crate::output::merge::merge;
use crate::output::{message, report, saved};
use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

/// Twice the largest job matrix that GitHub Actions allows.
const MAX_FILES: usize = 512;
const MAX_TOTAL_BYTES: u64 = 512 << 20;

/// Only the request's delivery matters, and its pull request.
pub fn replay(saved: &[Utf8PathBuf], request: &Request) -> Result<Ending> {
    let paths = report_files(saved)?;
    let mut report = merge(paths.iter().map(|path| saved::read(path)).collect::<Result<_>>()?);
    commands::write(&mut report);
    // A job that only posts needs no checkout.
    let repo = Repo::discover().ok();
    let pr = if request.delivery.posts { request.pr } else { None };
    let publisher = Publisher::prepare(repo.as_ref(), pr, &request.delivery)?;
    if request.dry_run {
        report::print(&report, request.delivery.json_only, request.delivery.for_people)?;
        for (label, text) in publisher.plan() {
            event::status(&format!("without --dry-run: {label} {text}"));
        }
        let is_for_reading = !request.delivery.json_only && !request.delivery.posts;
        if let Some(repo) = repo.as_ref().filter(|_| is_for_reading)
            && let Err(error) = show_prompt(&report, repo, request)
        {
            event::warn(&format!("cannot show what a judge would be sent: {error:#}"));
        }
        return Ok(Ending::Status(exit::OK));
    }
    publisher.deliver(&report, None)?;
    Ok(Ending::Report(report.into()))
}

/// What a judge would be sent by a run that found these failures.
fn show_prompt(report: &Report, repo: &Repo, request: &Request) -> Result<()> {
    let Some(cli) = Cli::of_process()?.filter(|_| !report.classifications.is_empty()) else {
        return Ok(());
    };
    let mut selector = request.selector.clone();
    selector.base = report.base.clone().map_or(Base::None, Base::Named);
    if let Some(commit) = report.commit.clone().filter(|_| !report.uncommitted) {
        selector.target = Target::Rev(commit);
    }
    let run_dir = RunDir::create(false)?;
    let change = resolve(repo, &run_dir, None, selector)?;
    let settings = Settings::load(&repo.root, &request.guest)?;
    let prompt = ai::judge_s_prompt(&change, &settings, &report.classifications)?;
    message::prompt(&format!("A run with these failures sends {cli} exactly this"), &prompt);
    Ok(())
}

fn report_files(arguments: &[Utf8PathBuf]) -> Result<Vec<Utf8PathBuf>> {
    let mut paths = Vec::new();
    for argument in arguments {
        let before = paths.len();
        if argument.is_dir() {
            collect(argument, &mut paths).with_context(|| format!("cannot list {argument}"))?;
        } else {
            paths.push(argument.clone());
        }
        if paths.len() == before {
            let hint = "check that the jobs before this one saved their reports there";
            return Err(usage(format!("{argument} holds no .json file"), hint));
        }
    }
    let bytes: u64 = paths.iter().filter_map(|path| path.metadata().ok()).map(|it| it.len()).sum();
    if paths.len() > MAX_FILES || bytes > MAX_TOTAL_BYTES {
        let limit = format!("{MAX_FILES} files or {} MiB", MAX_TOTAL_BYTES >> 20);
        return Err(usage(format!("--json-in names over {limit}"), "pass only one run's reports"));
    }
    Ok(paths)
}

/// The `.json` files at any depth. The change's code may have made them, so links are left out.
fn collect(dir: &Utf8Path, paths: &mut Vec<Utf8PathBuf>) -> std::io::Result<()> {
    let mut entries = dir.read_dir_utf8()?.collect::<Result<Vec<_>, _>>()?;
    entries.sort_by(|one, other| one.path().cmp(other.path()));
    for entry in entries {
        let kind = entry.file_type()?;
        if kind.is_dir() {
            collect(entry.path(), paths)?;
        } else if kind.is_file() && entry.file_name().to_lowercase().ends_with(".json") {
            paths.push(entry.into_path());
        }
    }
    Ok(())
}
