//! What one step of set-up wrote. A tree's snapshot is its tracked files with its layers on top.

use super::listing::{Listing, Name, WORKSPACE, ancestors, is_in_git};
use crate::ecosystems::{Sharing, Suite, Used, caches};
use crate::text::digest;
use serde::{Deserialize, Serialize};
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::LazyLock;

/// More files than this are not worth copying until a test is seen to damage one.
const MAX_COPIED: usize = 5000;

static INSTALLED: LazyLock<Vec<&str>> = LazyLock::new(|| caches().installed);

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct StepId {
    /// The name of the suite's state.
    pub suite: String,
    /// Of the step's script, its environment, and the steps before it.
    digest: String,
}

impl StepId {
    /// One for each step of `suite`, which runs in the directory called `state`.
    pub fn all_of(suite: &Suite, state: &str) -> Vec<Self> {
        let mut so_far = format!("{}\0{}", suite.dir, suite.prelude);
        let mut ids = Vec::new();
        for step in &suite.setup {
            so_far = digest(format!("{so_far}\0{}", step.script));
            ids.push(Self { suite: state.into(), digest: so_far.clone() });
        }
        ids
    }
}

/// Which of a layer's files the guest has a copy of. If a test damages another, set-up runs again.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
enum Copied {
    Nothing,
    #[default]
    AllButInstalled,
    Everything,
}

/// All but its listing goes into the warm cache's manifest.
#[derive(Default, Serialize, Deserialize)]
pub struct Layer {
    pub step: StepId,
    /// `None` if it belongs to one tree.
    sharing: Option<Sharing>,
    copied: Copied,
    /// The directories of installed dependencies in the tree.
    pub installed: BTreeSet<String>,
    /// What it wrote where a warm cache keeps nothing, or a new guest puts its own.
    pub fleeting: Vec<Name>,
    /// No copy brings a process back, so the step has to run for every trial.
    #[serde(skip)]
    pub has_processes: bool,
    /// Which dating of the tracked files came just before it, if any, and what it then read.
    #[serde(skip)]
    pub made_after: Option<u32>,
    #[serde(skip)]
    pub read: Option<Used>,
    /// Decoded on first use, which a green run seldom comes to.
    #[serde(skip)]
    pub encoded: Vec<u8>,
    #[serde(skip)]
    listing: OnceCell<Listing>,
}

impl Layer {
    pub fn new(
        step: StepId,
        mut sharing: Option<Sharing>,
        listing: Listing,
        seed: &Listing,
        copies_everything: bool,
    ) -> Self {
        let (mut installed, mut own) = (BTreeSet::new(), Vec::new());
        for name in listing.names().iter().chain(listing.removed()) {
            match installed_root(name) {
                Some(root) if root.starts_with(WORKSPACE) => drop(installed.insert(root)),
                Some(_) => {}
                None => own.push(name),
            }
        }
        let files = own.iter().filter(|name| !name.ends_with(b"/") && !is_in_git(name));
        let in_tree: Vec<&[u8]> = files.filter_map(|name| name.strip_prefix(WORKSPACE)).collect();
        // It has generated code, from who knows which files.
        sharing.take_if(|sharing| !in_tree.iter().all(concerns(sharing)));

        let is_fleeting = |name: &&Name| {
            let is_cached = name.starts_with(WORKSPACE) || name.starts_with(b"state/");
            !is_cached || is_in_git(name) || seed.has(name) && !name.ends_with(b"/")
        };
        let copied = if copies_everything {
            Copied::Everything
        } else if own.len() > MAX_COPIED && sharing.is_none() {
            Copied::Nothing
        } else {
            Copied::AllButInstalled
        };
        Self {
            step,
            sharing,
            copied,
            installed: installed
                .into_iter()
                .map(|root| String::from_utf8_lossy(root).into())
                .collect(),
            fleeting: listing.names().iter().filter(is_fleeting).cloned().collect(),
            listing: listing.into(),
            ..Self::default()
        }
    }

    pub fn listing(&self) -> &Listing {
        self.listing.get_or_init(|| Listing::decode(&self.encoded))
    }

    pub fn is_shared(&self) -> bool {
        self.sharing.is_some()
    }

    /// Whether it holds for another tree, in which these files differ.
    pub fn survives(&self, differences: &[&[u8]]) -> bool {
        self.sharing.as_ref().is_some_and(|sharing| !differences.iter().any(concerns(sharing)))
    }

    pub fn has_copy_of(&self, name: &[u8]) -> bool {
        match self.copied {
            Copied::Nothing => false,
            Copied::AllButInstalled => installed_root(name).is_none(),
            Copied::Everything => true,
        }
    }
}

/// The outermost directory of installed dependencies that holds `name`.
fn installed_root(name: &[u8]) -> Option<&[u8]> {
    ancestors(name).find(|dir| {
        let is_named =
            |it: &&str| dir.strip_suffix(it.as_bytes()).is_some_and(|up| up.ends_with(b"/"));
        INSTALLED.iter().any(is_named)
    })
}

/// Tells the files that a shared step reads or may write.
fn concerns(sharing: &Sharing) -> impl Fn(&&[u8]) -> bool + use<> {
    let globs = sharing.inputs.iter().chain(&sharing.outputs);
    let globs: Vec<glob::Pattern> = globs.flat_map(|glob| glob::Pattern::new(glob)).collect();
    move |path| globs.iter().any(|glob| glob.matches(&String::from_utf8_lossy(path)))
}
