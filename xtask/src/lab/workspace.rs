//! A guest, and the snapshots that it holds within one boot.
//!
//! A snapshot is the tree's tracked files, the seed of HOME, and a layer for each step of set-up.

use super::boot::{Booted, missing_content};
use super::layer::{Layer, StepId};
use super::listing::{Expected, GIT, Listing, Name, in_workspace, path_of};
use super::orders::{Orders, Place, roots};
use super::sandbox::{GuestSpec, Sandbox};
use super::survey::{self, Survey};
use super::uses::{self, Log};
use super::warm::{self, Cached, Draft};
use crate::boundary::{Guest, Layers, WarmCacheUnusable};
use crate::change::Tree;
use crate::ecosystems::{Sharing, Used};
use crate::model::{ImageId, Isolation, event};
use anyhow::Result;
use std::collections::BTreeSet;

pub struct Workspace<'a> {
    pub guest: Guest<'a>,
    pub(super) sandbox: &'a Sandbox<'a>,
    image: Option<super::image::Image>,
    pub(super) cached: Option<Cached>,
    pub(super) lfs_pointers: Vec<String>,
    pub(super) tree: Tree,
    seed: Listing,
    pub(super) layers: Vec<Layer>,
    /// Known to be wrong, with no survey.
    pub(super) stale: BTreeSet<Name>,
    /// It has been brought to a snapshot at least once.
    pub(super) is_stamped: bool,
    /// Project code has run since the last stamp.
    pub(super) is_used: bool,
    /// Only the tracked files, and the places that carry over, can be trusted.
    pub(super) is_littered: bool,
    /// Tests have damaged installed dependencies, and are likely to again.
    pub(super) copies_everything: bool,
    orders: u32,
    /// The tree is an overlay in which the kernel may copy a file and leave no access time.
    pub(super) hides_copies: bool,
    /// The orders that last dated files back, until the next restore.
    pub(super) last_dating: Option<u32>,
    /// Only their access times were set since the last stamp.
    pub(super) dated_back: Used,
    /// What the compiler has read behind its build tool's back.
    pub(super) unlisted: Used,
    /// The trees whose code may have run here.
    pub(super) tenants: BTreeSet<String>,
}

impl<'a> Workspace<'a> {
    /// Boots a guest, over the warm cache if there is one.
    pub fn open(sandbox: &'a Sandbox, spec: &GuestSpec) -> Result<Self> {
        if let Some(cached) = warm::find(sandbox, spec) {
            event::status(&format!("starting from the warm cache of {}", &cached.commit[..9]));
            let (is_intact, booted) =
                cached.checked_during(|| Self::boot(sandbox, spec, cached.layers()));
            match booted {
                _ if !is_intact => {
                    drop(booted);
                    event::warn("the warm cache is damaged, so this run starts cold");
                    cached.discard();
                }
                Err(error) if error.is::<WarmCacheUnusable>() => {
                    event::warn(&format!("{error}, so this run starts cold"));
                }
                booted => return Ok(booted?.over(cached)),
            }
        }
        Self::boot(sandbox, spec, Layers::Cold)
    }

    /// Boots a guest whose files are to become `draft`.
    pub fn building(sandbox: &'a Sandbox, spec: &GuestSpec, draft: &mut Draft) -> Result<Self> {
        let workspace = Self::boot(sandbox, spec, draft.layers())?;
        Ok(match draft.old.take() {
            Some(old) => workspace.over(old),
            None => workspace,
        })
    }

    fn boot(sandbox: &'a Sandbox, spec: &GuestSpec, layers: Layers) -> Result<Self> {
        let is_microvm = sandbox.backend.isolation() == Isolation::Microvm;
        let hides_copies = is_microvm && layers.overlays_tree();
        let Booted { guest, image, lfs_pointers } = sandbox.boot(spec, layers, None)?;
        let seed = Listing::of_directory(guest.layout.seed().as_std_path())?;
        Ok(Self {
            guest,
            sandbox,
            image,
            cached: None,
            lfs_pointers,
            tree: sandbox.change.head.tree.clone(),
            seed,
            layers: Vec::new(),
            stale: BTreeSet::new(),
            is_stamped: false,
            is_used: false,
            is_littered: false,
            copies_everything: false,
            orders: 0,
            hides_copies,
            last_dating: None,
            dated_back: Used::new(),
            unlisted: Used::new(),
            tenants: BTreeSet::new(),
        })
    }

    fn over(mut self, mut cached: Cached) -> Self {
        self.tree = cached.tree.clone();
        // An entry with no layers may hold anything that its tests wrote, even in dependencies.
        self.is_littered = !cached.has_layers();
        if self.is_littered {
            event::status("an earlier release made that cache, so set-up runs again");
        }
        self.layers = cached.contents.layers.take().unwrap_or_default();
        self.unlisted = std::mem::take(&mut cached.contents.unlisted);
        // An LFS file's content may have been fetched since.
        let pointers =
            cached.contents.lfs_pointers.iter().map(|path| in_workspace(path.as_bytes()));
        let fleeting = self.layers.iter().flat_map(|layer| &layer.fleeting);
        self.stale = pointers.chain(fleeting.map(|name| path_of(name).into())).collect();
        self.stale.insert(GIT.into());
        // Written anew, so that the run is seen to read them even if the cache has built them.
        self.stale.extend(self.sandbox.change.files.iter().map(|it| in_workspace(it.as_bytes())));
        self.cached = Some(cached);
        self
    }

    pub fn image(&self) -> Option<&ImageId> {
        self.image.as_ref().map(|image| &image.id)
    }

    /// The submodules and LFS files whose content is not on this machine.
    pub fn missing_paths(&self) -> Vec<String> {
        let submodules = self.sandbox.change.head.tree.absent_submodules();
        submodules.iter().map(|(path, _)| path).chain(&self.lfs_pointers).cloned().collect()
    }

    /// The same, as notes for the report.
    pub fn missing_content(&self) -> Vec<String> {
        missing_content(&self.sandbox.change.head.tree, &self.lfs_pointers)
    }

    /// Whether the code of no tree but these has run here.
    pub fn has_run_only(&self, trees: &[&Tree]) -> bool {
        self.tenants.iter().all(|id| trees.iter().any(|tree| tree.id() == id))
    }

    /// Makes the files of `list` count as unread, straight after a restore.
    pub(super) fn date_back(&mut self, list: &str) -> Result<()> {
        let mut orders = self.new_orders();
        let sent = self.guest.layout.send(&format!("uses-{}", self.orders), list)?;
        self.last_dating = Some(self.orders);
        orders.add(&format!("{} || true\nstamp", uses::begin(sent.as_str())));
        orders.carry_out(&mut self.guest).map(drop)
    }

    /// Takes in the log of the last trial. Returns the files that it depended on without a read of
    /// its own, or `None` if it rests on a set-up that nobody watched.
    pub(super) fn learn(&mut self, state: &str, log: &Log, unlisted: Used) -> Option<Used> {
        self.dated_back = log.untouched.clone();
        self.unlisted.extend(unlisted);
        let mut files = self.unlisted.clone();
        for layer in self.layers.iter_mut().filter(|it| it.step.suite == state && !it.is_shared()) {
            if layer.made_after == self.last_dating {
                layer.read = Some(log.set_up.clone());
            }
            files.extend(layer.read.clone()?);
        }
        Some(files)
    }

    pub(super) fn has_done(&self, step: &StepId) -> bool {
        self.layers.iter().any(|layer| layer.step == *step)
    }

    /// The guest, for a script of the project's, whose traces the next restore removes.
    pub(super) fn for_project_code(&mut self) -> &mut Guest<'a> {
        self.is_used = true;
        &mut self.guest
    }

    /// Makes a layer of what `step` has just written. With `renews_times`, none of that stays older
    /// than the compiler output of earlier trials.
    pub(super) fn snapshot(
        &mut self,
        step: StepId,
        sharing: Option<Sharing>,
        renews_times: bool,
    ) -> Result<()> {
        let has_processes =
            self.layers.iter().any(|layer| layer.has_processes) || self.guest.has_processes()?;
        let output = self.survey("")?;
        let mut survey = Survey::parse(&output, &roots(&self.guest.layout));
        if sharing.is_some() {
            // It lists the files of one tree, and any git command may rewrite it.
            survey.files.remove(&[GIT, b"/index"].concat()[..]);
        }
        let tracked = Listing::of_tree(&self.tree);
        let listing = survey.listing(&self.expected(&tracked, self.layers.len()));
        let mut layer = Layer::new(step, sharing, listing, &self.seed, self.copies_everything);
        (layer.has_processes, layer.made_after) = (has_processes, self.last_dating);
        let mut orders = self.new_orders();
        if renews_times {
            orders.renew_times();
        }
        if !has_processes {
            let mut names = layer.listing().names().to_vec();
            names.retain(|name| layer.has_copy_of(name));
            orders.copy(&names, Place::Guest, Place::Layer(self.layers.len()))?;
            orders.cover_system(self.layers.len() + 1);
        }
        orders.add("stamp");
        orders.carry_out(&mut self.guest)?;
        self.layers.push(layer);
        Ok(())
    }

    pub(super) fn expected<'l>(&'l self, tracked: &'l Listing, layers: usize) -> Expected<'l> {
        let layers = self.layers[..layers].iter().map(Layer::listing);
        Expected([tracked, &self.seed].into_iter().chain(layers).collect())
    }

    pub(super) fn survey(&mut self, first: &str) -> Result<Vec<u8>> {
        let mut orders = self.new_orders();
        orders.add(first);
        orders.survey();
        let output = orders.carry_out(&mut self.guest)?;
        survey::check(&output)?;
        Ok(output)
    }

    pub(super) fn new_orders(&mut self) -> Orders {
        self.orders += 1;
        Orders::new(&self.guest.layout, self.orders)
    }
}
