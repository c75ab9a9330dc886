//! Brings a guest to the snapshot of any tree. Nothing is copied back that has not changed, so a
//! restore costs what the tests wrote.

use super::layer::{Layer, StepId};
use super::listing::{GIT, Listing, Name, WORKSPACE, directory, in_workspace, is_in_git, path_of};
use super::orders::{Orders, Place, roots};
use super::renewal;
use super::repair::{Repair, differences_as_damage};
use super::survey::Survey;
use super::warm::{Cached, Contents};
use super::workspace::Workspace;
use crate::change::Tree;
use crate::model::Isolation;
use anyhow::Result;

const HAND_BACK: &str =
    r#". "$OBSERVE_INBOX/settings.sh"; . "$OBSERVE_INBOX/microvm.sh"; hand_back_warm_cache"#;
/// In an `Expected`, the tracked files and the seed come before the layers.
const FIRST_LAYER: usize = 2;

impl Workspace<'_> {
    /// Brings the guest to `tree`, with no process running and with those layers that still hold
    /// for it and for the suite whose state and steps these are.
    pub(super) fn restore(&mut self, tree: &Tree, state: &str, steps: &[StepId]) -> Result<()> {
        self.tenants.insert(tree.id().into());
        self.restore_with(tree, |layer| {
            if layer.step.suite == state { steps.contains(&layer.step) } else { layer.is_shared() }
        })
    }

    /// Leaves the layers that trees share and nothing that tests wrote, for a warm cache, and ends
    /// the guest. A tree's own set-up may read its commit or tags, so it is never cached.
    pub fn seal(mut self) -> Result<Contents> {
        self.restore_with(&self.tree.clone(), Layer::is_shared)?;
        self.guest.chore("rm -rf .git")?;
        if self.guest.layout.isolation == Isolation::Microvm {
            self.guest.chore(HAND_BACK)?;
        }
        let Self { layers, lfs_pointers, unlisted, .. } = self;
        Ok(Contents { layers: Some(layers), lfs_pointers, unlisted })
    }

    fn restore_with(&mut self, tree: &Tree, is_wanted: impl Fn(&Layer) -> bool) -> Result<()> {
        let files = tree.store().differences(self.tree.id(), tree.id())?;
        let differences: Vec<&[u8]> = files.iter().map(|file| &file.new.path[..]).collect();
        let is_switch = tree.id() != self.tree.id();
        let holds = |layer: &&Layer| {
            !layer.has_processes && (!is_switch || layer.survives(&differences)) && is_wanted(layer)
        };
        let mut kept = self.layers.iter().take_while(holds).count();

        // Straight from a warm cache, the difference between the trees is all that is wrong.
        let is_littered = std::mem::take(&mut self.is_littered);
        let needs_survey = self.is_used || is_littered || kept < self.layers.len();
        let mut output = Vec::new();
        if needs_survey {
            self.guest.end_processes()?;
            output = self.survey(match (is_littered, self.is_stamped) {
                (true, _) => "stamp_long_ago",
                (_, false) => "stamp",
                _ => "",
            })?;
        }
        let mut survey = Survey::parse(&output, &roots(&self.guest.layout));
        self.last_dating = None;
        for path in std::mem::take(&mut self.dated_back) {
            survey.files.remove(&in_workspace(path.as_bytes())[..]);
        }
        let mut damaged = std::mem::take(&mut self.stale);
        if needs_survey {
            let tracked = Listing::of_tree(&self.tree);
            if is_littered {
                survey.files.retain(|path| !tracked.has(path));
            }
            damaged.extend(survey.damage(&self.expected(&tracked, self.layers.len())));
        }
        damaged.extend(differences_as_damage(tree, &differences));
        let renewed = renewal::files(&self.tree, tree, &files, &self.unlisted);
        damaged.extend(renewed.into_iter().map(in_workspace));
        if is_switch {
            damaged.insert(GIT.into());
        }

        let tracked = Listing::of_tree(tree);
        let needs_layers = needs_survey || self.layers.iter().any(|it| !it.fleeting.is_empty());
        let repair = loop {
            for layer in &self.layers[kept..] {
                damaged.extend(layer.listing().names().iter().cloned());
                damaged.extend(layer.listing().removed().iter().map(|name| path_of(name).into()));
            }
            if damaged.iter().any(|name| is_in_git(name)) {
                damaged.insert(GIT.into());
            }
            let expected = self.expected(&tracked, if needs_layers { kept } else { 0 });
            let repair = Repair::plan(&expected, &damaged, &survey.holders);
            match self.first_beyond_repair(&repair) {
                Some(layer) => (kept, self.copies_everything) = (layer, true),
                None => break repair,
            }
        };
        self.carry_out(tree, &tracked, repair, kept)
    }

    /// The lowest layer that has lost a file of which there is no copy.
    fn first_beyond_repair(&self, repair: &Repair) -> Option<usize> {
        repair.put_back.range(FIRST_LAYER..).find_map(|(source, names)| {
            let index = source - FIRST_LAYER;
            names.iter().any(|name| !self.layers[index].has_copy_of(name)).then_some(index)
        })
    }

    fn carry_out(
        &mut self,
        tree: &Tree,
        tracked: &Listing,
        mut repair: Repair,
        kept: usize,
    ) -> Result<()> {
        let is_fresh_from_cache = self.cached.is_some() && !self.is_stamped;
        let mut orders = self.new_orders();
        repair.remove.extend((kept..self.layers.len()).map(Orders::copy_of));
        self.layers.truncate(kept);
        orders.cover_system(kept);
        orders.remove(&repair.remove)?;
        if repair.remove.iter().any(|path| path == GIT) {
            orders.write_git(self.sandbox.change, tree)?;
        }
        for (source, names) in &repair.put_back {
            match source {
                0 if is_fresh_from_cache => {
                    self.lfs_pointers = orders.write_tracked(tree, names)?
                }
                0 => {
                    let mut pointers = orders.write_tracked(tree, names)?;
                    let is_tested = tree.id() == self.sandbox.change.head.tree.id();
                    pointers.retain(|path| is_tested && !self.lfs_pointers.contains(path));
                    self.lfs_pointers.extend(pointers);
                }
                1 => orders.copy(names, Place::Seed, Place::Guest)?,
                _ => orders.copy(names, Place::Layer(source - FIRST_LAYER), Place::Guest)?,
            }
        }
        orders.add("lock_again");
        let needs_copies = !self.sandbox.backend.renames_cached_directories()
            || self.hides_copies && self.cached.as_ref().is_some_and(Cached::ignores_case);
        if is_fresh_from_cache && needs_copies {
            orders.lift(&self.free_of_dependencies(tracked, path_of(WORKSPACE)))?;
        }
        orders.add("stamp");
        orders.carry_out(&mut self.guest)?;
        (self.tree, self.is_stamped, self.is_used) = (tree.clone(), true, false);
        Ok(())
    }

    /// The outermost tracked directories below `dir` that hold no installed dependencies, which
    /// would take too long to copy.
    fn free_of_dependencies(&self, tracked: &Listing, dir: &[u8]) -> Vec<Name> {
        let mut found = Vec::new();
        for name in tracked.children(dir).into_iter().filter(|name| name.ends_with(b"/")) {
            let mut installed = self.layers.iter().flat_map(|layer| &layer.installed);
            if installed.any(|root| directory(root.as_bytes()).starts_with(name)) {
                found.extend(self.free_of_dependencies(tracked, path_of(name)));
            } else if !is_in_git(name) {
                found.push(name.into());
            }
        }
        found
    }
}
