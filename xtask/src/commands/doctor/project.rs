//! What this repository's suites need: an image or toolchains, and registries.

use super::Checklist;
use crate::change::{Change, Repo, Selector, Store};
use crate::commands::plan;
use crate::config::{Route, Settings};
use crate::exit::cannot_observe;
use crate::sandbox::{Backend, Ecosystem, GuestSpec, Isolation, RunDir, Sandbox, provision};
use crate::suite::{self, Suite};
use crate::text::terminal;
use anyhow::Result;
use std::collections::BTreeSet;

/// `backend` is the one that a run would use, if any starts.
pub fn check(list: &mut Checklist, repo: &Repo, settings: &Settings, backend: Option<&Backend>) {
    if let Err(error) = check_suites(list, repo, settings, backend) {
        list.advise("change", Err(error));
    }
}

fn check_suites(
    list: &mut Checklist,
    repo: &Repo,
    settings: &Settings,
    backend: Option<&Backend>,
) -> Result<()> {
    let run_dir = RunDir::create(false)?;
    let store = Store::create(repo, &run_dir.path().join("store"))?;
    let change = Change::resolve(repo, store.into(), &Selector::default())?;
    let suites = suite::detect(&change.head.tree, &settings.suites, &[], "");
    list.advise("suites", suites.as_deref().map(describe));
    let suites = suites.unwrap_or_default();

    let isolation = backend.map_or(Isolation::Microvm, Backend::isolation);
    if isolation == Isolation::Namespace {
        list.advise("toolchains", toolchains(repo, &suites));
    }
    let mut boots = plan::boots(suites, &change, settings, isolation);
    if boots.is_empty() {
        boots.push((plan::spec_for_any_command(&change, settings), Vec::new()));
    }
    for (spec, _) in &boots {
        let Some(backend) = backend else {
            list.note("image", &format!("{}, untried", spec.image));
            list.advise("registries", registries_without_a_guest(&run_dir, spec));
            continue;
        };
        let sandbox = Sandbox { backend, run_dir: &run_dir, settings, change: &change };
        let image = try_image(&sandbox, spec);
        let may_boot = image.is_ok();
        list.require("image", image);
        let network = sandbox.network(spec, may_boot);
        list.advise(
            "registries",
            network.and_then(|(hosts, found)| hosts_of(&found, hosts.names())),
        );
    }
    Ok(())
}

fn describe(suites: &[Suite]) -> String {
    let named = suites.iter().map(|suite| format!("{} ({})", suite.name, suite.runner.name()));
    named.collect::<Vec<_>>().join(", ")
}

/// Looks on the guest's PATH, which lacks what is unsafe to share.
fn toolchains(repo: &Repo, suites: &[Suite]) -> Result<String> {
    let path = provision::toolchains(&repo.root).path;
    let ecosystems: BTreeSet<_> = suites.iter().flat_map(|suite| &suite.ecosystems).collect();
    let locate = |ecosystem: &Ecosystem| {
        let name = match ecosystem {
            Ecosystem::Rust => "cargo",
            Ecosystem::Python => "python3",
            Ecosystem::Node => "node",
            Ecosystem::Go => "go",
        };
        let found = path.iter().map(|dir| dir.join(name)).find(|program| program.is_file());
        let fix = format!("install {name} outside the checkout, and put it on PATH");
        found
            .map(String::from)
            .ok_or_else(|| cannot_observe(format!("the guest has no {name}"), fix))
    };
    let programs: Vec<_> = ecosystems.into_iter().map(locate).collect::<Result<_>>()?;
    Ok(if programs.is_empty() { "none needed".into() } else { programs.join(", ") })
}

fn try_image(sandbox: &Sandbox, GuestSpec { image, .. }: &GuestSpec) -> Result<String> {
    let Backend::Smolvm(smolvm) = sandbox.backend else {
        return Ok("none needed: this backend uses this machine's toolchains".into());
    };
    plan::check_trust(sandbox.change, sandbox.settings, Route::Sandbox, false, false)?;
    terminal::status(&format!("booting {image}, which the first time may be a download"));
    let answer = smolvm.ask(sandbox.run_dir, sandbox.settings, image, "git version")?;
    match answer.contains("git version") {
        true => Ok(format!("{image} boots")),
        false => Err(cannot_observe(
            format!("{image} boots, but has no git"),
            "choose an image with git",
        )),
    }
}

fn registries_without_a_guest(run_dir: &RunDir, spec: &GuestSpec) -> Result<String> {
    let found = provision::registries(&spec.registries, &run_dir.subdir("registries")?, None)?;
    hosts_of(&found, found.hosts.names())
}

fn hosts_of(found: &provision::Registries, hosts: Vec<String>) -> Result<String> {
    match (&found.problems[..], &hosts[..]) {
        ([], []) => Ok("none needed, so the guest has no network".into()),
        ([], hosts) => Ok(hosts.join(", ")),
        (problems, _) => Err(cannot_observe(
            problems.join("; "),
            "check that it can install a package outside this repository, or list the hosts in `allow_hosts`",
        )),
    }
}
