//! Keeps a guest's tree in step with the version that an experiment needs.
//!
//! The guest lists what it has, the host works out the difference, and the guest applies it from
//! the inbox. The listing is hostile, but all it can affect is the guest's own files.

use super::warm::Layers;
use super::{GuestSpec, Sandbox};
use crate::boundary::{Guest, stage};
use crate::change::Tree;
use crate::model::Isolation;
use crate::model::event;
use crate::text::quote;
use anyhow::Result;
use std::collections::{BTreeSet, HashSet};

const SURVEY: &str = include_str!("guest/survey.sh");
const STAMP: &str = include_str!("guest/stamp.sh");
const SWITCH: &str = include_str!("guest/switch.sh");
const NOTE_EMPTY_DIRECTORIES: &str = "find . -path ./.git -prune -o -name node_modules -prune -o -type d -empty -print0 >.git/observe-empty";
const EMPTY_TEMPORARY: &str = include_str!("guest/empty-temporary.sh");
const HAND_BACK: &str =
    r#". "$OBSERVE_INBOX/settings.sh"; . "$OBSERVE_INBOX/microvm.sh"; hand_back_warm_cache"#;

type RawPath = Vec<u8>;

pub struct Workspace<'a> {
    pub guest: Guest<'a>,
    /// What some suite's set-up made has been removed, perhaps another's with it.
    pub has_forgotten_setup: bool,
    current: Tree,
    is_stamped: bool,
    /// Project code has run since the last reset.
    is_used: bool,
    switches: u32,
}

#[derive(Default)]
struct Survey<'a> {
    files: HashSet<&'a [u8]>,
    changed: HashSet<&'a [u8]>,
    changed_directories: Vec<&'a [u8]>,
}

impl<'a> Workspace<'a> {
    /// Boots a guest that has the change's tree.
    pub fn open(sandbox: &'a Sandbox, spec: &GuestSpec) -> Result<Self> {
        if let Some(cached) = super::warm::find(sandbox, spec) {
            event::status(&format!("starting from the warm cache of {}", &cached.commit[..9]));
            match Self::over(sandbox, spec, &Layers::Over(cached)) {
                Err(error) if error.is::<crate::boundary::WarmCacheUnusable>() => {
                    event::warn(&format!("{error}, so this run starts cold"));
                }
                opened => return opened,
            }
        }
        Self::over(sandbox, spec, &Layers::Cold)
    }

    pub fn over(sandbox: &'a Sandbox, spec: &GuestSpec, layers: &Layers) -> Result<Self> {
        let head = &sandbox.change.head.tree;
        let guest = sandbox.boot(spec, layers, None)?;
        let mut workspace = Self {
            guest,
            has_forgotten_setup: false,
            current: head.clone(),
            is_stamped: false,
            is_used: false,
            switches: 0,
        };
        if let Layers::Over(cached) = layers {
            workspace.current = cached.tree.clone();
            let copy_repository = r#"rm -rf .git && cp -R "$OBSERVE_INBOX/git" .git"#;
            // An LFS file's content may have been fetched since.
            let stale =
                cached.lfs_pointers.iter().map(String::as_bytes).filter(|path| head.has(path));
            let (remove, write) = workspace.plain_difference(head, stale.collect())?;
            workspace.guest.lfs_pointers =
                workspace.apply(head, &remove, &write, copy_repository)?;
        }
        Ok(workspace)
    }

    /// Call before project code runs. What exists now, set-up's output included, survives resets.
    pub fn keep_as_is(&mut self, after_setup: bool) -> Result<()> {
        if after_setup || !self.is_stamped {
            self.guest.chore(&format!(
                "{}\n{STAMP}",
                if after_setup { NOTE_EMPTY_DIRECTORIES } else { "" }
            ))?;
        }
        (self.is_stamped, self.is_used) = (true, true);
        Ok(())
    }

    /// Gives the guest clean sources of `tree`, an empty temporary directory and no processes.
    /// With `forget`, what set-up made under that directory goes too, except `node_modules`.
    pub fn reset(&mut self, tree: &Tree, forget: Option<&str>) -> Result<()> {
        if !self.is_used && forget.is_none() && tree.id() == self.current.id() {
            return Ok(());
        }
        self.keep_as_is(false)?;
        self.guest.end_processes()?;
        let listing = self.guest.chore(&format!("{EMPTY_TEMPORARY}\n{SURVEY}"))?;
        let survey = Survey::parse(&listing);

        let is_pruned =
            |path: &[u8]| path.split(|&byte| byte == b'/').any(|part| part == b"node_modules");
        let is_damaged = |path: &&[u8]| {
            survey.changed.contains(path) || !(survey.files.contains(path) || is_pruned(path))
        };
        let (mut remove, write) =
            self.plain_difference(tree, tree.raw_paths().filter(is_damaged).collect())?;
        let is_forgotten = |path: &[u8]| {
            forget.is_some_and(|dir| {
                !is_pruned(path)
                    && (dir.is_empty() || ancestors(path).any(|above| above == dir.as_bytes()))
            })
        };
        let rewritten: HashSet<&[u8]> =
            remove.iter().filter_map(|path| path.strip_suffix(b".py")).collect();
        let (mut needed, mut strays) = (HashSet::new(), Vec::new());
        for &path in survey.files.iter().filter(|path| !tree.has(path) && !remove.contains(**path))
        {
            // Python trusts bytecode whose source has the same size and whole second.
            let is_stray = match source_of_bytecode(path) {
                Some(source) => {
                    rewritten.contains(&source[..]) || !tree.has([&source[..], b".py"].concat())
                }
                None => survey.changed.contains(path) || is_forgotten(path),
            };
            if is_stray { strays.push(path.to_vec()) } else { needed.extend(ancestors(path)) }
        }
        needed.extend(tree.raw_paths().flat_map(ancestors));
        needed.extend(
            tree.absent_submodules()
                .iter()
                .flat_map(|(path, _)| ancestors(path.as_bytes()).chain([path.as_bytes()])),
        );
        let emptied = remove
            .iter()
            .chain(&strays)
            .flat_map(|path| ancestors(path))
            .chain(survey.changed_directories.iter().copied());
        let emptied: Vec<RawPath> =
            emptied.filter(|dir| !needed.contains(dir)).map(<[u8]>::to_vec).collect();
        remove.extend(strays.into_iter().chain(emptied));

        let forget_directories = if forget.is_some() { "rm -f .git/observe-empty" } else { "" };
        self.apply(tree, &remove, &write, forget_directories)?;
        self.is_used = false;
        self.has_forgotten_setup |= forget.is_some();
        Ok(())
    }

    /// Leaves clean sources and what set-up made, for a warm cache, and ends the guest.
    /// Returns the LFS files that are only pointers.
    pub fn seal(mut self) -> Result<Vec<String>> {
        self.reset(&self.current.clone(), None)?;
        self.guest.chore("rm -rf .git")?;
        if self.guest.isolation() == Isolation::Microvm {
            self.guest.chore(HAND_BACK)?;
        }
        Ok(std::mem::take(&mut self.guest.lfs_pointers))
    }

    /// The paths to remove, and those to write, to get from the current tree to `tree`.
    fn plain_difference(
        &self,
        tree: &Tree,
        also_write: Vec<&[u8]>,
    ) -> Result<(BTreeSet<RawPath>, Vec<RawPath>)> {
        let differences = tree.store().differences(self.current.id(), tree.id())?;
        let mut remove: BTreeSet<RawPath> =
            differences.into_iter().map(|file| file.new.path).collect();
        remove.extend(also_write.into_iter().map(<[u8]>::to_vec));
        // Attributes decide how other files are written out, line endings for one.
        if remove.iter().any(|path| path.ends_with(b".gitattributes")) {
            remove.extend(tree.raw_paths().map(<[u8]>::to_vec));
        }
        let write = remove.iter().filter(|path| tree.has(path)).cloned().collect();
        let gone: Vec<&RawPath> = remove.iter().filter(|path| !tree.has(path)).collect();
        if !self.is_stamped && !gone.is_empty() {
            let needed: HashSet<&[u8]> = tree.raw_paths().flat_map(ancestors).collect();
            let emptied: Vec<RawPath> = gone
                .into_iter()
                .flat_map(|path| ancestors(path))
                .filter(|dir| !needed.contains(dir))
                .map(<[u8]>::to_vec)
                .collect();
            remove.extend(emptied);
        }
        Ok((remove, write))
    }

    /// Returns the LFS files among `write` whose content is missing.
    fn apply(
        &mut self,
        tree: &Tree,
        remove: &BTreeSet<RawPath>,
        write: &[RawPath],
        first: &str,
    ) -> Result<Vec<String>> {
        self.switches += 1;
        let (layout, name) = (&self.guest.layout, format!("switch-{}", self.switches));
        let list = |paths: &mut dyn Iterator<Item = &RawPath>| {
            paths.flat_map(|path| [b"./", &path[..], b"\0"].concat()).collect::<Vec<u8>>()
        };
        layout.send(&format!("{name}/remove"), list(&mut remove.iter()))?;
        layout.send(&format!("{name}/written"), list(&mut write.iter()))?;
        let empty: Vec<RawPath> =
            tree.absent_submodules().iter().map(|(path, _)| path.clone().into_bytes()).collect();
        layout.send(&format!("{name}/empty"), list(&mut empty.iter()))?;
        let files = layout.host.inbox.join(&name).join("files.tar");
        let mut pointers = Vec::new();
        if !write.is_empty() {
            let paths: Vec<&[u8]> = write.iter().map(Vec::as_slice).collect();
            pointers = stage::pack(tree, Some(&paths), &files, layout.owner)?;
        }
        let switch = quote(layout.guest.inbox.join(&name).as_str());
        self.guest.chore(&format!("{first}\nswitch={switch}\n{SWITCH}\n{STAMP}"))?;
        let _ = std::fs::remove_file(files);
        (self.current, self.is_stamped) = (tree.clone(), true);
        Ok(pointers)
    }
}

impl<'a> Survey<'a> {
    fn parse(listing: &'a [u8]) -> Self {
        let mut records = listing.split(|&byte| byte == 0);
        let mut part = || -> Vec<&[u8]> {
            records
                .by_ref()
                .take_while(|record| *record != b"/")
                .filter_map(|record| record.strip_prefix(b"./"))
                .collect()
        };
        Self {
            files: part().into_iter().collect(),
            changed: part().into_iter().collect(),
            changed_directories: part(),
        }
    }
}

/// `a/b/c` has `a` and `a/b`.
fn ancestors(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    (0..path.len()).filter(|&at| path[at] == b'/').map(|at| &path[..at])
}

/// `pkg/__pycache__/name.cpython-311.pyc` is of `pkg/name`.
fn source_of_bytecode(path: &[u8]) -> Option<Vec<u8>> {
    let (dir, file) =
        std::str::from_utf8(path).ok()?.strip_suffix(".pyc")?.rsplit_once("__pycache__/")?;
    Some(format!("{dir}{}", file.split('.').next()?).into_bytes())
}
