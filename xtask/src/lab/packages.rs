//! The config's `packages`, and the runners'. They are installed once for each image, in a microVM that holds none
//! of any change. The files that this added stay with the image, and each guest unpacks them.

use super::image::Image;
use super::{GuestSpec, Sandbox};
use crate::boundary::{Ended, Guest};
use crate::config::{Allowlist, endpoint_of};
use crate::exit::{cannot_observe, usage};
use crate::model::event::{self, Phase};
use crate::text::{Excerpt, digest, quote_all};
use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

/// Defines `sources`, `install` and `pack`.
const FUNCTIONS: &str = include_str!("guest/packages.sh");
const TIME_LIMIT: Duration = Duration::from_secs(1500);

/// The directory that holds `files.tar`, if there are packages.
pub fn provide(sandbox: &Sandbox, spec: &GuestSpec, image: &Image) -> Result<Option<Utf8PathBuf>> {
    let configured = sandbox.settings.packages.iter().map(|name| name.trim());
    let names: BTreeSet<&str> = configured.chain(spec.packages.iter().copied()).collect();
    if let Some(option) = names.iter().find(|name| !name.starts_with(char::is_alphanumeric)) {
        return Err(usage(
            format!("`{option}` in `packages` is not a package's name"),
            "correct the config",
        ));
    }
    if names.is_empty() {
        return Ok(None);
    }
    let names = quote_all(names);
    let dir = image.dir.join(format!("packages-{}", &digest(&names)[..16]));
    if !dir.is_dir() {
        let draft = crate::boundary::entries::Draft::begin(super::image::ENTRIES, sandbox.run_dir)?;
        event::status(&format!("installing {names} in {}, once", image.id.name));
        sandbox.in_empty_guest(spec, hosts(sandbox, spec)?, |guest| {
            install(guest, &names)?;
            pack(guest, &draft.dir.join("files.tar"))
        })?;
        event::phase(Phase::Sandbox, "the sandbox");
        // Another run may have got there first.
        if let Err(error) = fs::rename(&draft.dir, &dir) {
            anyhow::ensure!(dir.is_dir(), "cannot create {dir}: {error}");
        }
    }
    Ok(Some(dir))
}

/// The mirrors of the image's own package manager. The tests never get these.
fn hosts(sandbox: &Sandbox, spec: &GuestSpec) -> Result<Allowlist> {
    let mut hosts = sandbox.settings.allow_hosts.clone();
    if !sandbox.settings.only_listed_hosts {
        let sources = sandbox.ask_image(spec, &format!("{FUNCTIONS}\nsources"))?;
        hosts.0.extend(sources.split_whitespace().filter_map(endpoint_of));
    }
    Ok(hosts)
}

fn install(guest: &mut Guest, names: &str) -> Result<()> {
    let mut log = Excerpt::new(2000);
    let script = format!("{FUNCTIONS}\ninstall {names}");
    let ended = guest.run(&script, Instant::now() + TIME_LIMIT, &mut |bytes| {
        log.push(bytes);
        let text = String::from_utf8_lossy(bytes);
        event::progress(text.trim_end().lines().next_back().unwrap_or_default());
        ControlFlow::Continue(())
    })?;
    if ended == Ended::Exited(0) {
        return Ok(());
    }
    // apt looks for a service record before each host, and does well without one.
    let denied = guest.incidents().denied.into_keys().filter(|host| !host.starts_with('_'));
    let hint = match denied.collect::<Vec<_>>().join(", ") {
        hosts if hosts.is_empty() => "check your network, and the names in `packages`".into(),
        hosts => format!("the sandbox denied {hosts}; if you trust that, add it to `allow_hosts`"),
    };
    let verb = if ended == Ended::TimedOut { "timed out" } else { "failed" };
    Err(cannot_observe(format!("installing {names} {verb}:\n{}", log.text().trim_end()), hint))
}

/// The host only stores these bytes.
fn pack(guest: &mut Guest, path: &Utf8Path) -> Result<()> {
    let (mut file, mut saved) = (File::create_new(path)?, Ok(()));
    let script = format!("{FUNCTIONS}\npack");
    let ended = guest.run(&script, Instant::now() + TIME_LIMIT, &mut |bytes| {
        saved = file.write_all(bytes);
        if saved.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    saved.and_then(|()| file.sync_all()).with_context(|| format!("cannot write {path}"))?;
    if ended != Ended::Exited(0) {
        return Err(cannot_observe(
            "cannot save the installed packages",
            "free some disk space, and check that the image has tar, find, stat, sort and comm",
        ));
    }
    Ok(())
}
