//! The steps that `observe`, `exec` and `warm` share before a guest starts, and `--dry-run`.

use super::args::RangeFlags;
use super::publish::Publisher;
use crate::change::{Change, Repo, Selector, Store, trust};
use crate::config::{BackendName, Route, SandboxFlags, Settings};
use crate::sandbox::provision::default_image;
use crate::sandbox::{Backend, Ecosystem, GuestSpec, Isolation, RunDir, Sandbox};
use crate::suite::{self, Suite};
use crate::text::terminal::{self, Stream, Style};
use crate::text::{count, one_line};
use anyhow::Result;
use std::collections::BTreeSet;

/// One boot, and the suites that run in it.
pub type Boot = (GuestSpec, Vec<Suite>);

pub fn resolve(
    repo: &Repo,
    run_dir: &RunDir,
    publisher: &Publisher,
    asked: Selector,
) -> Result<Change> {
    let store = Store::create(repo, &run_dir.path().join("store"))?;
    let selector = publisher.select(repo, &store, asked)?;
    Change::resolve(repo, store.into(), &selector)
}

/// A stranger's code gets a microVM, whatever the config allows, unless a flag says otherwise.
pub fn restrict_for_pull_request(
    settings: &mut Settings,
    range: &RangeFlags,
    flags: &SandboxFlags,
) {
    if range.pr.is_some() && flags.backend.is_none() {
        settings.backends = vec![BackendName::Smolvm];
    }
}

/// The default host route is checked too: the change may be what turned the sandbox off.
pub fn check_trust(
    change: &Change,
    settings: &Settings,
    route: Route,
    is_trusted: bool,
    dry_run: bool,
) -> Result<()> {
    if is_trusted || !matches!(route, Route::Sandbox | Route::HostByDefault) {
        return Ok(());
    }
    trust::require_approval(change, settings, dry_run)
}

/// Groups suites by image, so that each image boots once.
pub fn boots(
    suites: Vec<Suite>,
    change: &Change,
    settings: &Settings,
    isolation: Isolation,
) -> Vec<Boot> {
    let mut boots: Vec<Boot> = Vec::new();
    for suite in suites {
        let image = image_for(Some(&suite), change, settings);
        let shares = |(spec, _): &Boot| isolation != Isolation::Microvm || spec.image == image;
        let index = boots.iter().position(shares).unwrap_or(boots.len());
        if index == boots.len() {
            boots.push((GuestSpec { image, ..GuestSpec::default() }, Vec::new()));
        }
        let (spec, members) = &mut boots[index];
        spec.registries.extend(suite.ecosystems.iter().filter(|_| suite.downloads));
        spec.registries.sort();
        spec.registries.dedup();
        members.push(suite);
    }
    boots
}

/// One guest that could build any of the project's suites, for a command that we know nothing of.
pub fn spec_for_any_command(change: &Change, settings: &Settings) -> GuestSpec {
    let suites = suite::detect(&change.head.tree, &settings.suites, &[], "").unwrap_or_default();
    let bare = || GuestSpec { image: image_for(None, change, settings), ..GuestSpec::default() };
    boots(suites, change, settings, Isolation::None).pop().map_or_else(bare, |(spec, _)| spec)
}

/// An agent or a dispatcher may have to install a project in which we found no suite.
pub fn spec_for_any_project(change: &Change, settings: &Settings) -> GuestSpec {
    let ecosystem_of = |path: &str| match path.rsplit('/').next()? {
        "Cargo.toml" => Some(Ecosystem::Rust),
        "package.json" => Some(Ecosystem::Node),
        "go.mod" => Some(Ecosystem::Go),
        "pyproject.toml" | "setup.py" | "requirements.txt" => Some(Ecosystem::Python),
        _ => None,
    };
    let mut spec = spec_for_any_command(change, settings);
    if spec.registries.is_empty() {
        spec.registries = change
            .head
            .tree
            .paths()
            .filter_map(ecosystem_of)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
    }
    spec
}

fn image_for(suite: Option<&Suite>, change: &Change, settings: &Settings) -> String {
    let chosen = settings
        .forced_image
        .as_ref()
        .or(suite.and_then(|suite| suite.image.as_ref()))
        .or(settings.image.as_ref());
    let ecosystem = suite.and_then(|suite| suite.ecosystems.first().copied());
    chosen.cloned().unwrap_or_else(|| {
        default_image(ecosystem, &change.head.tree, suite.map_or("", |suite| &suite.dir))
    })
}

pub fn announce(backend: &Backend, route: Route, change: &Change) {
    terminal::status(&format!("testing {}", change.describe()));
    match route {
        Route::Sandbox => terminal::status(&format!("boundary: {}", backend.describe())),
        Route::InPlace => terminal::status("inside a sandbox already, so no second one is started"),
        Route::CiRunner => {
            terminal::status("unsandboxed: running in a staged copy on this CI runner")
        }
        Route::HostByRequest | Route::HostByDefault => {
            terminal::warn(
                "unsandboxed: the tests run on this machine, in a staged copy (--sandbox isolates them)",
            );
        }
    }
}

/// The backend that a run would try, without booting anything, or why there is none.
fn preview(route: Route, settings: &Settings) -> Result<Backend> {
    if route != Route::Sandbox {
        return Ok(Backend::Host);
    }
    let mut first_refusal = None;
    for &name in &settings.backends {
        match Backend::preflight(name) {
            Ok(backend) => return Ok(backend),
            Err(why) => first_refusal = first_refusal.or(Some(why)),
        }
    }
    Err(first_refusal.unwrap_or_else(|| anyhow::anyhow!("no backend")))
}

/// The image matters unless the run would use the host's own toolchains.
pub fn planned_isolation(route: Route, settings: &Settings) -> Isolation {
    isolation_of(&preview(route, settings))
}

fn isolation_of(previewed: &Result<Backend>) -> Isolation {
    previewed.as_ref().map_or(Isolation::Microvm, Backend::isolation)
}

/// `--dry-run`. Without a route, nothing would be executed.
pub fn print(
    route: Option<Route>,
    run_dir: &RunDir,
    settings: &Settings,
    change: &Change,
    boots: &[Boot],
    more: &[(&str, String)],
) -> Result<u8> {
    row("range", &change.describe());
    row("changed", &format!("{}: {}", count(change.files.len(), "file"), list(&change.files)));
    match route {
        Some(route) => print_guests(route, run_dir, settings, change, boots)?,
        None => row("backend", "none: nothing is executed"),
    }
    more.iter().for_each(|(label, text)| row(label, text));
    change.notes.iter().for_each(|note| row("note", note));
    Ok(crate::exit::OK)
}

fn print_guests(
    route: Route,
    run_dir: &RunDir,
    settings: &Settings,
    change: &Change,
    boots: &[Boot],
) -> Result<()> {
    let backend = preview(route, settings);
    match &backend {
        Ok(backend) => row("backend", &backend.describe()),
        Err(why) => row("backend", &format!("smolvm (microVM), but the run would stop: {why}")),
    }
    let isolation = isolation_of(&backend);
    // Where smolvm is missing, the host's own tools can still name their registries.
    let backend =
        backend.or_else(|_| Backend::preflight(BackendName::Namespace)).unwrap_or(Backend::Host);
    let sandbox = Sandbox { backend: &backend, run_dir, settings, change };
    for (spec, suites) in boots {
        for suite in suites {
            let dir = if suite.dir.is_empty() { "." } else { &suite.dir };
            row("suite", &format!("{} ({} in {dir})", suite.name, suite.runner.name()));
        }
        row(
            "image",
            if isolation == Isolation::Microvm {
                &spec.image
            } else {
                "none: this machine's toolchains"
            },
        );
        match isolation {
            Isolation::None => row("hosts", "any"),
            _ => row("hosts", &list(&sandbox.network(spec, false)?.0.names())),
        }
        let names = settings.forwarded.iter().chain(spec.env.iter().map(|(name, _)| name));
        row("variables", &list(&names.cloned().collect::<Vec<_>>()));
    }
    let limit = |value: Option<u32>| value.map_or("default".to_owned(), |value| value.to_string());
    row(
        "limits",
        &format!(
            "cpus {}, memory (MiB) {}, timeout {} s",
            limit(settings.cpus),
            limit(settings.memory_mib),
            settings.timeout.as_secs()
        ),
    );
    Ok(())
}

fn row(label: &str, text: &str) {
    Stream::Out
        .styled(&[(Style::Dim, &format!("{label:<12}")), (Style::Plain, &one_line(text, 4000))]);
}

fn list(items: &[String]) -> String {
    if items.is_empty() { "none".into() } else { items.join(", ") }
}
