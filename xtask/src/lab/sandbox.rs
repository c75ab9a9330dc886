//! Gets a guest ready and starts it: its network, its staged tree, its backend.

use super::image::{self, Image};
use super::packages;
use super::warm::Layers;
use crate::boundary::guest::{Ended, Guest, Ledger, Output};
use crate::boundary::layout::Layout;
use crate::boundary::smolvm::{Smolvm, despite_stalls};
use crate::boundary::{Backend, RunDir, stage};
use crate::change::{Change, LOCAL_VARIABLES, both};
use crate::config::{Allowlist, Settings, is_our_credential};
use crate::ecosystems::Ecosystem;
use crate::ecosystems::{self, Registries};
use crate::exit::cannot_observe;
use crate::model::{ImageId, Incidents, Isolation, Limit, event};
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use std::ffi::OsString;
use std::io::Read;
use std::time::Duration;
use zeroize::Zeroizing;

/// The least time that a microVM gets to boot and to fill its disk, whatever the tests' limit is.
const MICROVM_BOOT_LIMIT: Duration = Duration::from_secs(900);
const UNPACK_LIMIT: Duration = Duration::from_secs(3600);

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
    /// The guest reaches these ecosystems' registries.
    pub registries: Vec<Ecosystem>,
    /// Added to the user's list, unless `AI_SANDBOX_ALLOW_HOSTS` replaces them all.
    pub hosts: Allowlist,
    /// Crosses in the env-file.
    pub env: Vec<(String, Zeroizing<String>)>,
    /// Secret files, by their path under the guest's HOME.
    pub logins: Vec<(String, Zeroizing<Vec<u8>>)>,
    /// Host directories that the guest reads at `$OBSERVE_TOOLS/NAME`, by name.
    pub tools: Vec<(String, Utf8PathBuf)>,
    /// More refs for the guest's repository: a full name and a commit.
    pub refs: Vec<(String, String)>,
}

pub struct Finished {
    pub ended: Ended,
    pub denied_hosts: Vec<String>,
    pub image: Option<ImageId>,
}

/// What a backend needs to start one guest.
pub struct Launch<'a> {
    pub sandbox: &'a Sandbox<'a>,
    pub spec: &'a GuestSpec,
    pub layout: &'a Layout,
    pub layers: &'a Layers,
    pub registries: &'a Registries,
    pub hosts: &'a Allowlist,
    /// A microVM's installed `packages`.
    pub packages: Option<&'a Utf8Path>,
    /// The guest's first process.
    pub command: [String; 4],
}

/// A backend's answer to a [`Launch`].
pub struct Started {
    pub command: duct::Expression,
    pub ledger: Ledger,
    /// A directory on the host's disk that the guest's writes fill.
    pub disk: Utf8PathBuf,
}

impl Sandbox<'_> {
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
        let mut hosts = self.settings.allow_hosts.clone();
        if !self.settings.only_listed_hosts {
            hosts.0.extend(registries.hosts.0.iter().chain(&spec.hosts.0).cloned());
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
        guest.missing_content().iter().for_each(|note| event::warn(note));
        let ended = guest.attend(input, output)?;
        let incidents = guest.incidents();
        for limit in incidents.limits.keys() {
            event::warn(&limit.describe());
        }
        if incidents.limits.contains_key(&Limit::Disk) {
            return Err(cannot_observe(
                Limit::Disk.describe(),
                "free some space, or raise `disk_mib`",
            ));
        }
        let denied_hosts = incidents.denied.into_keys().collect();
        Ok(Finished { ended, denied_hosts, image: guest.image().cloned() })
    }

    /// Stages the tree and starts a guest. With `once`, it runs that script on our streams.
    pub fn boot(&self, spec: &GuestSpec, layers: &Layers, once: Option<&str>) -> Result<Guest<'_>> {
        let image = self.image(spec)?;
        let packages = match &image {
            Some(image) => packages::provide(self, spec, image)?,
            None => None,
        };
        let (hosts, registries) = self.network(spec, true)?;
        let layout =
            Layout::create(self.run_dir, self.backend.isolation(), self.backend.owner(), layers)?;
        let lfs_pointers = self.stage(spec, &layout, layers)?;
        once.map(|script| layout.send("steps/once", script)).transpose()?;
        let launch = Launch {
            sandbox: self,
            spec,
            layout: &layout,
            layers,
            registries: &registries,
            hosts: &hosts,
            packages: packages.as_deref(),
            command: layout.first_process(once.is_some()),
        };
        let mut guest = self.start(&launch, image)?;
        guest.lfs_pointers = lfs_pointers;
        Ok(guest)
    }

    /// The output of a script of ours, in a short boot of the image with no network.
    pub fn ask_image(&self, spec: &GuestSpec, script: &str) -> Result<String> {
        let answer =
            self.in_empty_guest(spec, &Allowlist::default(), |guest| guest.chore(script))?;
        Ok(String::from_utf8_lossy(&answer).into())
    }

    /// Boots the image with none of the change, and nothing of the user's but certificates.
    pub fn in_empty_guest<T>(
        &self,
        spec: &GuestSpec,
        hosts: &Allowlist,
        work: impl FnOnce(&mut Guest) -> Result<T>,
    ) -> Result<T> {
        let settings = Settings {
            forwarded: Vec::new(),
            ssh_agent: false,
            keep: false,
            ..self.settings.clone()
        };
        let sandbox = Sandbox { settings: &settings, ..*self };
        let layout = Layout::create(
            self.run_dir,
            self.backend.isolation(),
            self.backend.owner(),
            &Layers::Cold,
        )?;
        let launch = Launch {
            sandbox: &sandbox,
            spec: &GuestSpec { image: spec.image.clone(), ..GuestSpec::default() },
            layout: &layout,
            layers: &Layers::Cold,
            registries: &ecosystems::registries(&[], &layout.dir, None)?,
            hosts,
            packages: None,
            command: layout.first_process(false),
        };
        work(&mut sandbox.start(&launch, self.image(spec)?)?)
    }

    /// Only a microVM has an image. A machine that cannot boot one is spared the download.
    fn image(&self, spec: &GuestSpec) -> Result<Option<Image>> {
        let Backend::Smolvm(smolvm) = self.backend else { return Ok(None) };
        let try_boot =
            || if smolvm.has_booted_before() { Ok(()) } else { smolvm.try_boot(self.settings) };
        image::obtain(&spec.image, self.run_dir, try_boot).map(Some)
    }

    fn start(&self, launch: &Launch, image: Option<Image>) -> Result<Guest<'_>> {
        launch.layout.furnish(launch)?;
        let started = match (self.backend, image) {
            (Backend::Smolvm(smolvm), Some(image)) => {
                return self.start_microvm(smolvm, launch, image);
            }
            (Backend::Smolvm(_), None) => anyhow::bail!("a microVM needs an image"),
            #[cfg(target_os = "linux")]
            (Backend::Namespace(namespace), _) => namespace.command(launch)?,
            (Backend::Host, _) => host_command(launch),
        };
        Guest::start(self, launch.layout.clone(), started, self.settings.timeout)
    }

    fn start_microvm(&self, smolvm: &Smolvm, launch: &Launch, image: Image) -> Result<Guest<'_>> {
        let mut limit = self.settings.timeout.max(MICROVM_BOOT_LIMIT);
        let unpacked = smolvm.unpacked_note(&image, self.settings);
        if image.path.is_file() && !unpacked.exists() {
            event::status(&format!("unpacking the image {}, once", image.id.name));
            limit += UNPACK_LIMIT;
        }
        let mut guest = despite_stalls(|| {
            Guest::start(self, launch.layout.clone(), smolvm.command(launch, &image)?, limit)
        })?;
        std::fs::File::create(unpacked)?;
        guest.image = Some(image);
        Ok(guest)
    }

    /// A microVM gets the files as an archive for its own disk. Over a warm cache only the
    /// repository is staged; the guest then brings the files up to date.
    fn stage(&self, spec: &GuestSpec, layout: &Layout, layers: &Layers) -> Result<Vec<String>> {
        let (change, host) = (self.change, &layout.host);
        let is_warm = matches!(layers, Layers::Over(_));
        let is_microvm = self.backend.isolation() == Isolation::Microvm;
        let git_dir = if is_warm || is_microvm {
            host.inbox.join("git")
        } else {
            host.workspace.join(".git")
        };
        let tree = &change.head.tree;
        let (pointers, repository) = both(
            || match (is_warm, is_microvm) {
                (true, _) => Ok(Vec::new()),
                (false, true) => {
                    stage::pack(tree, None, &host.inbox.join("tree.tar"), layout.owner)
                }
                (false, false) => stage::unpack(tree, &host.workspace, layout.owner),
            },
            || -> Result<()> {
                change.write_guest_repo(&git_dir, &spec.refs)?;
                Ok(layout.owner.give_all(git_dir.as_std_path())?)
            },
        );
        let pointers = pointers?;
        repository.map(|()| pointers)
    }
}

/// Our environment, less our credentials and git's hook variables.
pub fn child_environment() -> impl Iterator<Item = (OsString, OsString)> {
    let is_dropped = |name: &str| is_our_credential(name) || LOCAL_VARIABLES.contains(&name);
    std::env::vars_os().filter(move |(name, _)| !is_dropped(&name.to_string_lossy()))
}

fn host_command(launch: &Launch) -> Started {
    // A CI job's command files would let a test set variables for the steps that hold tokens.
    const CI_FILES: &[&str] =
        &["GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY"];
    let env = child_environment().filter(|(name, _)| !CI_FILES.iter().any(|file| name == file));
    Started {
        command: duct::cmd(&launch.command[0], &launch.command[1..]).full_env(env),
        ledger: Box::new(|_| Incidents::default()),
        disk: launch.layout.dir.clone(),
    }
}
