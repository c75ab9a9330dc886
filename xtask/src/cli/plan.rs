//! The steps that `observe`, `exec` and `warm` share before a guest starts, and `--dry-run`.

use super::args::RangeFlags;
use super::publish::Publisher;
use crate::boundary::{Backend, RunDir};
use crate::change::{Change, Repo, Selector, Store, trust};
use crate::config::{BackendName, Route, SandboxFlags, Settings};
use crate::lab::Sandbox;
use crate::model::{Isolation, Stream, event};
use crate::output::terminal::Style;
use crate::pipeline::boots::Boot;
use crate::text::{count, one_line};
use anyhow::Result;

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

pub fn announce(backend: &Backend, route: Route, change: &Change) {
    event::status(&format!("testing {}", change.describe()));
    match route {
        Route::Sandbox => event::status(&format!("boundary: {}", backend.describe())),
        Route::InPlace => event::status("inside a sandbox already, so no second one is started"),
        Route::CiRunner => event::status("unsandboxed: running in a staged copy on this CI runner"),
        Route::HostByRequest | Route::HostByDefault => {
            event::warn(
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
