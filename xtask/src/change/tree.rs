//! One version of the project's files, read from git objects and never from a directory.

use super::{Difference, Store};
use crate::exit::cannot_observe;
use crate::model::SourceFile;
use anyhow::{Context, Result};
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, PoisonError};

const MAX_ENTRIES: usize = 1_000_000;
const MAX_BYTES: u64 = 16 << 30;

/// Cheap to clone.
#[derive(Clone)]
pub struct Tree(Arc<Listing>);

struct Listing {
    store: Arc<Store>,
    id: String,
    /// Sorted, as git lists them.
    files: Vec<Box<[u8]>>,
    /// The path and commit of each submodule whose files are not in this tree.
    submodules: Vec<(String, String)>,
    /// No less than the tree's.
    size: Size,
    texts: Mutex<HashMap<String, Option<SourceFile>>>,
}

#[derive(Clone, Copy, Default)]
struct Size {
    entries: usize,
    bytes: u64,
}

impl Size {
    fn is_too_large(self) -> bool {
        self.entries > MAX_ENTRIES || self.bytes > MAX_BYTES
    }
}

impl Tree {
    /// `id` names a tree or a commit.
    pub fn load(store: &Arc<Store>, id: &str) -> Result<Self> {
        let (mut files, mut submodules, mut size) = (Vec::new(), Vec::new(), Size::default());
        // A few small objects can describe billions of files, so the limits apply as git lists them.
        store.git.stream(&["ls-tree", "-r", "-t", "-l", "-z", id], |listing| {
            let mut record = Vec::new();
            while listing.read_until(0, &mut record)? > 0 {
                let tab = memchr::memchr(b'\t', &record).context("git's listing is cut short")?;
                let (about, path) = (&record[..tab], &record[tab + 1..record.len() - 1]);
                if let Some(rest) = about.strip_prefix(b"160000 commit ") {
                    submodules.push((lossy(path), lossy(rest).trim_end_matches([' ', '-']).into()));
                } else if !about.starts_with(b"040000") {
                    let last = memchr::memrchr(b' ', about).map_or(0, |space| space + 1);
                    let bytes = std::str::from_utf8(&about[last..])?.parse().unwrap_or(0);
                    size.bytes = size.bytes.saturating_add(bytes);
                    files.push(path.into());
                }
                size.entries += 1;
                if size.is_too_large() {
                    let cause =
                        "the tree is over the limit of 1,000,000 files and directories, or 16 GiB";
                    return Err(cannot_observe(cause, "check what the change adds"));
                }
                record.clear();
            }
            Ok(())
        })?;
        Ok(Self::new(store, id, files, submodules, size))
    }

    /// Loads a tree that has some of this one's content and some of `other`'s, and nothing else.
    pub(super) fn towards(&self, other: &Self, id: &str) -> Result<Self> {
        let (own, theirs) = (self.0.size, other.0.size);
        let size = Size { entries: own.entries + theirs.entries, bytes: own.bytes + theirs.bytes };
        if size.is_too_large() {
            return Self::load(self.store(), id);
        }
        let differences = self.store().differences(self.id(), id)?;
        let (mut files, mut submodules) = (self.0.files.clone(), self.0.submodules.clone());
        let is_file = |mode: &str| !["000000", "160000"].contains(&mode);
        let mut gone = BTreeSet::new();
        for Difference { old_mode, new, .. } in &differences {
            match (is_file(old_mode), is_file(&new.mode)) {
                (true, false) => _ = gone.insert(&new.path[..]),
                (false, true) => files.push(new.path[..].into()),
                _ => {}
            }
            submodules.retain(|(path, _)| *path != lossy(&new.path));
            if new.mode == "160000" {
                submodules.push((lossy(&new.path), new.object.clone()));
            }
        }
        files.retain(|path| !gone.contains(&**path));
        files.sort();
        submodules.sort();
        Ok(Self::new(self.store(), id, files, submodules, size))
    }

    fn new(
        store: &Arc<Store>,
        id: &str,
        files: Vec<Box<[u8]>>,
        submodules: Vec<(String, String)>,
        size: Size,
    ) -> Self {
        let (store, id, texts) = (store.clone(), id.into(), Mutex::default());
        Self(Arc::new(Listing { store, id, files, submodules, size, texts }))
    }

    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// The same for any commit that has these files.
    pub fn content_id(&self) -> String {
        let tree = self.store().objects.commit_header(self.id(), "tree");
        tree.unwrap_or_else(|| self.id().into())
    }

    pub fn has_dir(&self, dir: &str) -> bool {
        let dir = dir.trim_end_matches('/');
        dir.is_empty() || self.has(dir) || self.paths_in(dir).next().is_some()
    }

    pub fn store(&self) -> &Arc<Store> {
        &self.0.store
    }

    /// Every file's path, exactly.
    pub fn raw_paths(&self) -> impl Iterator<Item = &[u8]> {
        self.0.files.iter().map(|path| &**path)
    }

    /// The paths that are UTF-8.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.raw_paths().filter_map(|path| std::str::from_utf8(path).ok())
    }

    /// Those below `dir`, which is empty for the top. It costs no look at the others.
    pub fn paths_in<'s>(&'s self, dir: &str) -> impl Iterator<Item = &'s str> + use<'s> {
        let files = &self.0.files;
        // In ASCII, `0` follows `/`.
        let [start, end] = ['/', '0'].map(|mark| {
            let bound = format!("{dir}{mark}");
            files.partition_point(|path| **path < *bound.as_bytes())
        });
        let inside = if dir.is_empty() { &files[..] } else { &files[start..end] };
        inside.iter().filter_map(|path| std::str::from_utf8(path).ok())
    }

    pub fn has(&self, path: impl AsRef<[u8]>) -> bool {
        self.0.files.binary_search_by(|file| (**file).cmp(path.as_ref())).is_ok()
    }

    pub fn absent_submodules(&self) -> &[(String, String)] {
        &self.0.submodules
    }

    /// A file's text, following links that stay inside the tree.
    pub fn read(&self, path: &str) -> Option<String> {
        self.source(path).map(|file| file.to_string())
    }

    /// Like [`Self::read`], without a copy.
    pub fn source(&self, path: &str) -> Option<SourceFile> {
        let mut texts = self.0.texts.lock().unwrap_or_else(PoisonError::into_inner);
        let fetch =
            || if self.has(path) { self.store().objects.text(self.id(), path) } else { None };
        texts.entry(path.into()).or_insert_with(|| fetch().map(Into::into)).clone()
    }

    /// The path and number of each line that holds `needle`. No `globs` means all files.
    pub fn grep(&self, needle: &str, globs: &[&str]) -> Vec<(String, u32)> {
        let may_match = |glob: &&str| {
            let ending = glob.rsplit_once('*').map_or("", |(_, ending)| ending);
            ending.contains(['?', '[', ']', '/'])
                || self.raw_paths().any(|path| path.ends_with(ending.as_bytes()))
        };
        if !globs.is_empty() && !globs.iter().any(may_match) {
            return Vec::new();
        }
        let args = [&["grep", "-z", "-n", "-I", "-F", "-o", "-e", needle, self.id(), "--"], globs];
        let output = self.store().git.text(&args.concat()).unwrap_or_default();
        let parse = |line: &str| {
            let (path, rest) = line.get(self.id().len() + 1..)?.split_once('\0')?;
            Some((path.to_owned(), rest.split('\0').next()?.parse().ok()?))
        };
        output.lines().filter_map(parse).collect()
    }
}

fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}
