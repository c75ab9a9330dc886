//! Tries, for `doctor`, what this repository's suites need: an image or toolchains, and registries.

use super::{boots, run};
use crate::boundary::{Backend, RunDir};
use crate::change::trust::{self, Occasion};
use crate::change::{Repo, Selector};
use crate::config::{Route, Settings};
use crate::ecosystems::{self, Ecosystem, HostToolchain, Suite};
use crate::exit::cannot_observe;
use crate::lab::{Finder, GuestSpec, Sandbox, Workspace};
use crate::model::{Isolation, event};
use crate::output::Checklist;
use crate::text::one_line;
use anyhow::Result;
use camino::Utf8PathBuf;
use std::collections::BTreeSet;

/// `backend` is the one that a run would use, if any starts.
pub fn check_project(
    list: &mut Checklist,
    repo: &Repo,
    settings: &Settings,
    backend: Option<&Backend>,
) -> Result<()> {
    let occasion = Occasion { route: Route::Sandbox, runs_dispatcher: true, is_dry_run: false };
    let approval = trust::require_approval(repo, settings, occasion);
    if approval.is_err() {
        list.require("approval", approval.map(|()| String::new()));
        return Ok(());
    }
    let run_dir = RunDir::create(false)?;
    let change = run::resolve(repo, &run_dir, None, Selector::default())?;
    let isolation = backend.map_or(Isolation::Microvm, Backend::isolation);
    let suites = Finder::new(&change, settings, &[], isolation).all_in(&change.head.tree);
    list.advise("suites", suites.as_deref().map(describe));
    let suites = suites.unwrap_or_default();

    if isolation == Isolation::Namespace {
        list.advise("toolchains", toolchains(repo, &suites));
    }
    let mut boots = boots::group(suites, &change, settings, isolation);
    if boots.is_empty() {
        boots.push((boots::spec_for_any_command(&change, settings), Vec::new()));
    }
    for (spec, suites) in &boots {
        let Some(backend) = backend else {
            list.note("image", &format!("{}, untried", spec.image));
            list.advise("registries", registries_without_a_guest(&run_dir, spec));
            continue;
        };
        let sandbox = Sandbox { backend, run_dir: &run_dir, settings, change: &change };
        let image = try_image(&sandbox, spec, suites);
        let may_boot = image.is_ok();
        list.require("image", image);
        let network = sandbox.network(spec, may_boot);
        let hosts = network.and_then(|(hosts, found)| hosts_of(&found, hosts.names()));
        list.advise("registries", hosts);
    }
    Ok(())
}

fn describe(suites: &[Suite]) -> String {
    let named = suites.iter().map(|suite| format!("{} ({})", suite.name, suite.runner.name()));
    named.collect::<Vec<_>>().join(", ")
}

/// Looks on the guest's PATH, which lacks what is unsafe to share.
fn toolchains(repo: &Repo, suites: &[Suite]) -> Result<String> {
    let path = ecosystems::toolchains(&repo.root, &[]).path;
    for HostToolchain { lack, notes, .. } in suites.iter().map(|suite| &suite.toolchain) {
        if let Some(missing) = lack.iter().map(|lack| &lack.cause).chain(notes).next() {
            return Err(cannot_observe(missing.trim_end_matches('.'), "install that version"));
        }
    }
    let chosen = || suites.iter().flat_map(|suite| suite.toolchain.programs.first().cloned());
    let mut programs = Vec::new();
    for name in ecosystems_of(suites).into_iter().map(Ecosystem::program) {
        let is_it = |it: &Utf8PathBuf| it.file_name().is_some_and(|it| it.starts_with(name));
        let on_path = || path.iter().map(|dir| dir.join(name)).find(|it| it.is_file());
        let Some(program) = chosen().find(is_it).or_else(on_path) else {
            let fix = format!("install {name} outside the checkout, and put it on PATH");
            return Err(cannot_observe(format!("the guest has no {name}"), fix));
        };
        programs.push(program.into_string());
    }
    Ok(if programs.is_empty() { "none needed".into() } else { programs.join(", ") })
}

fn ecosystems_of(suites: &[Suite]) -> BTreeSet<Ecosystem> {
    suites.iter().flat_map(|suite| &suite.ecosystems).copied().collect()
}

/// Starts the very guest that `observe` would, and each toolchain in it, but none of the project.
fn try_image(sandbox: &Sandbox, spec: &GuestSpec, suites: &[Suite]) -> Result<String> {
    if sandbox.backend.isolation() != Isolation::Microvm {
        return Ok("none needed: this backend uses this machine's toolchains".into());
    }
    event::status(&format!("booting {}", spec.image));
    let mut workspace = Workspace::open(sandbox, spec)?;
    let image = workspace.image().map(ToString::to_string).unwrap_or_default();
    let mut versions = Vec::new();
    let toolchains =
        ecosystems_of(suites).into_iter().map(|it| (it.program(), it.version_command()));
    for (program, command) in toolchains.chain([("git", "git --version")]) {
        let answer = workspace.guest.chore(&format!("cd / && {command}")).map_err(|_| {
            cannot_observe(
                format!("{image} boots, but {program} does not run in it"),
                format!("choose an image whose PATH has {program}, or add it to `packages`"),
            )
        })?;
        versions.push(one_line(&String::from_utf8_lossy(&answer), 60));
    }
    Ok(format!("{image} boots, with {}", versions.join(", ")))
}

fn registries_without_a_guest(run_dir: &RunDir, spec: &GuestSpec) -> Result<String> {
    let found = ecosystems::registries(&spec.registries, &run_dir.subdir("registries")?, None)?;
    hosts_of(&found, found.hosts.names())
}

fn hosts_of(found: &ecosystems::Registries, hosts: Vec<String>) -> Result<String> {
    match (&found.problems[..], &hosts[..]) {
        ([], []) => Ok("none needed, so the guest reaches no host".into()),
        ([], hosts) => Ok(hosts.join(", ")),
        (problems, _) => Err(cannot_observe(
            problems.join("; "),
            "check that it can install a package outside this repository, or list the hosts in `allow_hosts`",
        )),
    }
}
