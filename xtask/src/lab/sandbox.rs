//! What a run's guests are made from: a backend, a network, toolchains or an image.

use super::authorities;
use super::image::{self, Image};
use crate::boundary::{
    Backend, BootImage, Guest, HeldKey, Launch, Layers, Layout, RunDir, Secrets, Shares,
};
use crate::change::Change;
use crate::config::{Allowlist, Settings, is_variable_name, secrets_in_environment};
use crate::ecosystems::{self, Ecosystem, Registries};
use crate::model::Isolation;
use crate::text::{hide, quote};
use anyhow::Result;
use camino::Utf8PathBuf;
use zeroize::Zeroizing;

/// Everything needed to start guests for one change.
pub struct Sandbox<'a> {
    pub backend: &'a Backend,
    pub run_dir: &'a RunDir,
    pub settings: &'a Settings,
    pub change: &'a Change,
}

/// What one guest is given, beyond the tree under test.
#[derive(Default)]
pub struct GuestSpec {
    /// For a microVM.
    pub image: String,
    /// What its runners need in that image, besides the config's `packages`.
    pub packages: Vec<&'static str>,
    /// The guest reaches these ecosystems' registries.
    pub registries: Vec<Ecosystem>,
    /// Added to the user's list, unless `AI_SANDBOX_ALLOW_HOSTS` replaces them all.
    pub hosts: Allowlist,
    /// Crosses in the env-file.
    pub env: Vec<(String, Zeroizing<String>)>,
    /// Secret files, by their path under the guest's HOME.
    pub logins: Vec<(String, Zeroizing<Vec<u8>>)>,
    /// For a microVM, whose host adds them to its requests.
    pub held_keys: Vec<HeldKey>,
    /// Host directories that the guest reads at `$OBSERVE_TOOLS/NAME`, by name.
    pub tools: Vec<(String, Utf8PathBuf)>,
    /// Toolchains of the host's that its PATH does not lead to.
    pub programs: Vec<Utf8PathBuf>,
    /// More refs for the guest's repository: a full name and a commit.
    pub refs: Vec<(String, String)>,
    /// Such a guest gets every certificate variable, since the CLI must reach its provider.
    pub runs_ai_cli: bool,
    /// A person will work in it, on a terminal.
    pub has_terminal: bool,
}

impl<'a> Sandbox<'a> {
    /// The hosts that a guest may reach, and its registry settings. Finding them may take a
    /// short boot of the image, unless that is ruled out.
    pub fn network(&self, spec: &GuestSpec, may_boot: bool) -> Result<(Allowlist, Registries)> {
        let scratch = || self.run_dir.subdir("registries");
        let registries = match self.backend {
            Backend::Host => Registries::default(),
            Backend::Smolvm(_) if may_boot => {
                let ask = |script: &str| self.ask_image(spec, script);
                ecosystems::registries(&spec.registries, &scratch()?, Some((&spec.image, &ask)))?
            }
            _ => ecosystems::registries(&spec.registries, &scratch()?, None)?,
        };
        registries.warn_of_withheld_tokens(self.settings);
        let mut hosts = self.settings.allow_hosts.clone();
        if !self.settings.only_listed_hosts {
            hosts.0.extend(registries.hosts.0.iter().chain(&spec.hosts.0).cloned());
        }
        Ok((hosts, registries))
    }

    /// The output of a script of ours, in a short boot of the image with no network.
    pub(super) fn ask_image(&self, spec: &GuestSpec, script: &str) -> Result<String> {
        let answer =
            self.in_empty_guest(spec, Allowlist::default(), |guest| guest.chore(script))?;
        Ok(String::from_utf8_lossy(&answer).into())
    }

    /// Boots the image with none of the change, and nothing of the user's but certificates.
    pub(super) fn in_empty_guest<T>(
        &self,
        spec: &GuestSpec,
        hosts: Allowlist,
        work: impl FnOnce(&mut Guest) -> Result<T>,
    ) -> Result<T> {
        let settings = Settings {
            forwarded: Vec::new(),
            ssh_agent: false,
            keep: false,
            ..self.settings.clone()
        };
        let image = self.image(spec)?;
        let registries = ecosystems::registries(&[], &self.run_dir.subdir("registries")?, None)?;
        let mut launch = self.launch(spec, Layers::Cold, hosts, registries, image.as_ref())?;
        launch.prelude += &authorities::for_every_tool();
        work(&mut self.backend.start(&Launch { settings: &settings, ..launch })?)
    }

    /// Only a microVM has an image. A machine that cannot boot one is spared the download.
    pub(super) fn image(&self, spec: &GuestSpec) -> Result<Option<Image>> {
        let Backend::Smolvm(smolvm) = self.backend else { return Ok(None) };
        let try_boot =
            || if smolvm.has_booted_before() { Ok(()) } else { smolvm.try_boot(self.settings) };
        image::obtain(&spec.image, self.run_dir, try_boot).map(Some)
    }

    /// A guest with toolchains and registry settings, and as yet no tree and no credential.
    pub(super) fn launch(
        &self,
        spec: &GuestSpec,
        layers: Layers,
        hosts: Allowlist,
        registries: Registries,
        image: Option<&Image>,
    ) -> Result<Launch<'a>> {
        let isolation = self.backend.isolation();
        let layout = Layout::create(self.run_dir, isolation, self.backend.owner(), &layers)?;
        let base = self.change.base.as_ref().map_or("", |base| &base.commit);
        let mut prelude = export("OBSERVE_BASE", base);
        if isolation == Isolation::None {
            self.hide_environment();
        } else {
            prelude += &ecosystems::boot_script(image.map_or("", |image| &image.id.name));
        }
        for (name, value) in registries.env.iter().filter(|(name, _)| is_variable_name(name)) {
            prelude += &export(name, value);
        }
        let mut shares = if isolation == Isolation::Namespace {
            self.toolchains(spec)
        } else {
            Shares::default()
        };
        shares.read_only.extend(registries.read_only);
        shares.home_files = registries.home_files;
        let mut launch = Launch {
            settings: self.settings,
            run_dir: self.run_dir,
            layout,
            layers,
            hosts,
            shares,
            secrets: Secrets::default(),
            image: image.map(|image| BootImage {
                name: image.id.name.clone(),
                path: image.path.clone(),
                dir: image.dir.clone(),
                packages: None,
            }),
            prelude,
            once: None,
            has_terminal: false,
        };
        if let Some(certificates) = &registries.certificates {
            authorities::install(certificates, &mut launch)?;
        }
        Ok(launch)
    }

    /// On the host the tests have all of it. A word that names a tracked file is no secret, as
    /// `postgres` often shows, and masking it would spoil that file's place in the report.
    fn hide_environment(&self) {
        let is_public = |word: &str| self.change.head.tree.paths().any(|path| path.contains(word));
        secrets_in_environment().iter().filter(|it| !is_public(it)).for_each(|it| hide(it));
    }

    fn toolchains(&self, spec: &GuestSpec) -> Shares {
        let repo = &self.change.repo;
        let mut found = ecosystems::toolchains(&repo.root, &spec.programs);
        let path: Vec<&str> = found.path.iter().map(|dir| dir.as_str()).collect();
        found.env.insert("PATH".into(), path.join(":"));
        Shares {
            read_only: found.read_only,
            links: found.links,
            hidden: found.hidden,
            checkout: vec![repo.root.clone(), repo.common_dir.clone()],
            env: found.env,
            ..Shares::default()
        }
    }
}

/// A line of `sh`.
pub(super) fn export(name: &str, value: &str) -> String {
    format!("export {name}={}\n", quote(value))
}
