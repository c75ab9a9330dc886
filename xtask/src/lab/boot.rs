//! Stages the change and boots a guest with it.

use super::image::Image;
use super::sandbox::{GuestSpec, Sandbox};
use super::{authorities, packages, scratch_home};
use crate::boundary::{Ended, Guest, Launch, Layers, Layout, Output, Secrets, stage};
use crate::change::{Tree, both};
use crate::exit::cannot_observe;
use crate::model::{ImageId, Isolation, Limit, event};
use crate::text::one_line;
use anyhow::Result;
use std::io::Read;

pub struct Finished {
    pub ended: Ended,
    pub denied_hosts: Vec<String>,
    pub image: Option<ImageId>,
}

pub(super) struct Booted<'a> {
    pub guest: Guest<'a>,
    /// Held for as long as the guest runs, so that `clean` spares it.
    pub image: Option<Image>,
    /// The staged files whose LFS content is not on this machine.
    pub lfs_pointers: Vec<String>,
}

impl<'a> Sandbox<'a> {
    /// Boots a guest for one `sh` script, at the root of the tree, within the time limit.
    /// `output` gets raw bytes. A guest that does not start, or dies, is an error.
    pub fn run_script(
        &self,
        spec: &GuestSpec,
        script: &str,
        input: Box<dyn Read + Send>,
        output: Output,
    ) -> Result<Finished> {
        let mut booted = self.boot(spec, Layers::Cold, Some(script))?;
        for note in missing_content(&self.change.head.tree, &booted.lfs_pointers) {
            event::warn(&note);
        }
        event::end_progress();
        let ended = booted.guest.attend(input, self.settings.timeout, output)?;
        let incidents = booted.guest.incidents();
        for limit in incidents.limits.keys() {
            event::warn(&limit.describe());
        }
        if incidents.limits.contains_key(&Limit::Disk) {
            let hint = "free some space, or raise `disk_mib`";
            return Err(cannot_observe(Limit::Disk.describe(), hint));
        }
        let image = booted.image.as_ref().map(|image| image.id.clone());
        Ok(Finished { ended, denied_hosts: incidents.denied.into_keys().collect(), image })
    }

    /// With `once`, the guest runs that script on our streams. Without, it is for trials.
    pub(super) fn boot(
        &self,
        spec: &GuestSpec,
        layers: Layers,
        once: Option<&str>,
    ) -> Result<Booted<'a>> {
        event::phase(event::Phase::Sandbox, "the sandbox");
        let (change, is_microvm) = (self.change, self.backend.isolation() == Isolation::Microvm);
        // It is written while the rest is prepared, on the file system where it will end up.
        let repository = match &layers {
            Layers::Building(draft) if !is_microvm => draft.join("git"),
            _ => self.run_dir.subdir("repository")?.join("git"),
        };
        let (prepared, written) = both(
            || self.prepare(spec, layers, once),
            || change.write_guest_repo(&repository, &spec.refs),
        );
        let (launch, image, lfs_pointers) = prepared?;
        written?;
        let Launch { layout, layers, .. } = &launch;
        let has_files = !layers.is_warm() && !is_microvm;
        let git_dir = if has_files {
            layout.host.workspace.join(".git")
        } else {
            layout.host.inbox.join("git")
        };
        std::fs::rename(repository, &git_dir)?;
        layout.owner.give_all(git_dir.as_std_path())?;
        Ok(Booted { guest: self.backend.start(&launch)?, image, lfs_pointers })
    }

    /// All that a guest needs but its repository. Also returns the files that stay LFS pointers.
    fn prepare(
        &self,
        spec: &GuestSpec,
        layers: Layers,
        once: Option<&str>,
    ) -> Result<(Launch<'a>, Option<Image>, Vec<String>)> {
        let image = self.image(spec)?;
        let packages = match &image {
            Some(image) => packages::provide(self, spec, image)?,
            None => None,
        };
        let (hosts, registries) = self.network(spec, true)?;
        let mut launch = self.launch(spec, layers, hosts, registries, image.as_ref())?;
        if let Some(image) = &mut launch.image {
            image.packages = packages;
        }
        if spec.runs_ai_cli {
            launch.prelude += &authorities::for_every_tool();
        }
        launch.shares.tools = spec.tools.clone();
        let held = spec.held_keys.clone();
        launch.secrets = Secrets { env: spec.env.clone(), logins: spec.logins.clone(), held };
        launch.has_terminal = spec.has_terminal;
        launch.once = once.map(str::to_owned);
        if once.is_none() && launch.layout.isolation == Isolation::None {
            launch.prelude += &scratch_home::create(&launch.layout)?;
        }
        let lfs_pointers = self.stage(&launch.layout, &launch.layers)?;
        Ok((launch, image, lfs_pointers))
    }

    /// A microVM gets the files as an archive for its own disk. Over a warm cache none is staged;
    /// the guest then brings the files up to date.
    fn stage(&self, layout: &Layout, layers: &Layers) -> Result<Vec<String>> {
        let (tree, host, owner) = (&self.change.head.tree, &layout.host, layout.owner);
        match layout.isolation {
            _ if layers.is_warm() => Ok(Vec::new()),
            Isolation::Microvm => stage::pack(tree, None, &host.inbox.join("tree.tar"), owner),
            _ => stage::unpack(tree, &host.workspace, owner),
        }
    }
}

/// Notes on the submodules and LFS files whose content is not on this machine.
pub(super) fn missing_content(tree: &Tree, lfs_pointers: &[String]) -> Vec<String> {
    let submodules: Vec<_> =
        tree.absent_submodules().iter().map(|(path, _)| path.clone()).collect();
    let kinds = [
        (
            &submodules[..],
            "These submodules are not on disk, so they are empty",
            "git submodule update --init --recursive",
        ),
        (
            lfs_pointers,
            "These LFS files are not on disk, so they are only pointers",
            "git lfs fetch",
        ),
    ];
    let note = |(paths, what, fix): (&[String], &str, &str)| {
        format!("{what}: {}. `{fix}` gets them.", one_line(&paths.join(", "), 400))
    };
    kinds.into_iter().filter(|(paths, ..)| !paths.is_empty()).map(note).collect()
}
