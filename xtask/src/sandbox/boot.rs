//! Gets a guest ready and starts it: its network, its staged tree, its backend.

use super::guest::{Ended, Guest, Ledger, Output};
use super::layout::Layout;
use super::provision::{self, Registries};
use super::warm::Layers;
use super::{Backend, GuestSpec, Incidents, Limit, RunDir, stage};
use crate::change::{Change, LOCAL_VARIABLES, both};
use crate::config::{Allowlist, Settings, is_our_credential};
use crate::exit::cannot_observe;
use anyhow::Result;
use std::ffi::OsString;
use std::io::Read;

/// Everything needed to start guests for one change.
pub struct Sandbox<'a> {
    pub backend: &'a Backend,
    pub run_dir: &'a RunDir,
    pub settings: &'a Settings,
    pub change: &'a Change,
}

pub struct Finished {
    pub ended: Ended,
    pub denied_hosts: Vec<String>,
}

/// What a backend needs to start one guest.
pub(super) struct Launch<'a> {
    pub sandbox: &'a Sandbox<'a>,
    pub spec: &'a GuestSpec,
    pub layout: &'a Layout,
    pub layers: &'a Layers,
    pub registries: &'a Registries,
    pub hosts: &'a Allowlist,
    /// The guest's first process.
    pub command: [String; 4],
}

impl Sandbox<'_> {
    /// The hosts that a guest may reach, and its registry settings. Finding them may take a
    /// short boot of the image, unless that is ruled out.
    pub fn network(&self, spec: &GuestSpec, may_boot: bool) -> Result<(Allowlist, Registries)> {
        let scratch = || self.run_dir.subdir("registries");
        let registries = match self.backend {
            Backend::Host => Registries::default(),
            Backend::Smolvm(smolvm) if may_boot => {
                let ask =
                    |script: &str| smolvm.ask(self.run_dir, self.settings, &spec.image, script);
                provision::registries(&spec.registries, &scratch()?, Some((&spec.image, &ask)))?
            }
            _ => provision::registries(&spec.registries, &scratch()?, None)?,
        };
        let mut hosts = self.settings.allow_hosts.clone();
        if !self.settings.only_listed_hosts {
            hosts.0.extend(registries.hosts.0.iter().chain(&spec.hosts.0).cloned());
            if let (Backend::Smolvm(smolvm), true) = (self.backend, may_boot) {
                hosts.0.extend(smolvm.package_hosts(self.run_dir, self.settings, &spec.image)?);
            }
        }
        Ok((hosts, registries))
    }

    /// Boots a guest for one `sh` script, at the root of the tree, within the time limit.
    /// `output` gets raw bytes. A guest that does not start, or dies, is an error.
    pub fn run_script(
        &self,
        spec: &GuestSpec,
        script: &str,
        input: Box<dyn Read + Send>,
        output: Output,
    ) -> Result<Finished> {
        let mut guest = self.boot(spec, &Layers::Cold, Some(script))?;
        guest.missing_content().iter().for_each(|note| crate::text::terminal::warn(note));
        let ended = guest.attend(input, output)?;
        let incidents = guest.incidents();
        for limit in incidents.limits.keys() {
            crate::text::terminal::warn(&limit.describe());
        }
        if incidents.limits.contains_key(&Limit::Disk) {
            return Err(cannot_observe(
                Limit::Disk.describe(),
                "free some space, or raise `disk_mib`",
            ));
        }
        Ok(Finished { ended, denied_hosts: incidents.denied.into_keys().collect() })
    }

    /// Stages the tree and starts a guest. With `once`, it runs that script on our streams.
    pub(super) fn boot(
        &self,
        spec: &GuestSpec,
        layers: &Layers,
        once: Option<&str>,
    ) -> Result<Guest<'_>> {
        let (hosts, registries) = self.network(spec, true)?;
        let layout =
            Layout::create(self.run_dir, self.backend.isolation(), self.backend.owner(), layers)?;
        let lfs_pointers = self.stage(spec, &layout, layers)?;
        layout.furnish(self, spec, &registries, layers)?;
        once.map(|script| layout.send("steps/once", script)).transpose()?;

        let inbox = &layout.guest.inbox;
        let mode = if once.is_some() { "once" } else { "steps" };
        let command =
            ["/bin/sh".into(), format!("{inbox}/boot.sh"), inbox.to_string(), mode.into()];
        let launch = Launch {
            sandbox: self,
            spec,
            layout: &layout,
            layers,
            registries: &registries,
            hosts: &hosts,
            command,
        };
        let (command, ledger) = match self.backend {
            Backend::Smolvm(smolvm) => smolvm.command(&launch)?,
            #[cfg(target_os = "linux")]
            Backend::Namespace(namespace) => namespace.command(&launch)?,
            Backend::Host => host_command(&launch),
        };
        Guest::start(self, layout, lfs_pointers, command, ledger)
    }

    /// Over a warm cache only the repository is staged; the guest then brings the files up to date.
    fn stage(&self, spec: &GuestSpec, layout: &Layout, layers: &Layers) -> Result<Vec<String>> {
        let is_warm = matches!(layers, Layers::Over(_));
        let git_dir = if is_warm {
            layout.host.inbox.join("git")
        } else {
            layout.host.workspace.join(".git")
        };
        let change = self.change;
        let (files, repository) = both(
            || {
                (!is_warm).then(|| {
                    stage::unpack(&change.head.tree, None, &layout.host.workspace, layout.owner)
                })
            },
            || -> Result<()> {
                change.write_guest_repo(&git_dir, &spec.refs)?;
                Ok(layout.owner.give_all(git_dir.as_std_path())?)
            },
        );
        let pointers = files.transpose()?;
        repository.map(|()| pointers.unwrap_or_default())
    }
}

/// Our environment, less our credentials and git's hook variables.
pub(super) fn child_environment() -> impl Iterator<Item = (OsString, OsString)> {
    let is_dropped = |name: &str| is_our_credential(name) || LOCAL_VARIABLES.contains(&name);
    std::env::vars_os().filter(move |(name, _)| !is_dropped(&name.to_string_lossy()))
}

fn host_command(launch: &Launch) -> (duct::Expression, Ledger) {
    // A CI job's command files would let a test set variables for the steps that hold tokens.
    const CI_FILES: &[&str] =
        &["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"];
    let env = child_environment().filter(|(name, _)| !CI_FILES.iter().any(|file| name == file));
    (
        duct::cmd(&launch.command[0], &launch.command[1..]).full_env(env),
        Box::new(|_| Incidents::default()),
    )
}
