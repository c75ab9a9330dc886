//! One version of the project's files, read from git objects and never from a directory.

use super::Store;
use crate::exit::cannot_observe;
use crate::model::SourceFile;
use anyhow::Result;
use std::collections::HashMap;
use std::io::BufRead;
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
    texts: Mutex<HashMap<String, Option<SourceFile>>>,
}

impl Tree {
    /// `id` names a tree or a commit.
    pub fn load(store: &Arc<Store>, id: &str) -> Result<Self> {
        let (mut files, mut submodules) = (Vec::new(), Vec::new());
        // A few small objects can describe billions of files, so the limits apply as git lists them.
        store.git.stream(&["ls-tree", "-r", "-t", "-l", "-z", id], |listing| {
            let mut bytes = 0u64;
            for (index, record) in listing.split(0).enumerate() {
                let record = record?;
                let tab = record.iter().position(|&byte| byte == b'\t').unwrap_or(0);
                let (about, path) = (
                    std::str::from_utf8(&record[..tab])?,
                    record.get(tab + 1..).unwrap_or_default(),
                );
                if let Some(rest) = about.strip_prefix("160000 commit ") {
                    submodules.push((lossy(path), rest.trim_end_matches([' ', '-']).into()));
                } else if !about.starts_with("040000") {
                    bytes = bytes.saturating_add(
                        about.rsplit(' ').next().and_then(|size| size.parse().ok()).unwrap_or(0),
                    );
                    files.push(path.into());
                }
                if index >= MAX_ENTRIES || bytes > MAX_BYTES {
                    let cause =
                        "the tree is over the limit of 1,000,000 files and directories, or 16 GiB";
                    return Err(cannot_observe(cause, "check what the change adds"));
                }
            }
            Ok(())
        })?;
        let texts = Mutex::default();
        Ok(Self(Arc::new(Listing {
            store: store.clone(),
            id: id.into(),
            files,
            submodules,
            texts,
        })))
    }

    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// The same for any commit that has these files.
    pub fn content_id(&self) -> String {
        let tree = self.store().git.optional(&["rev-parse", &format!("{}^{{tree}}", self.id())]);
        tree.unwrap_or_else(|| self.id().into())
    }

    pub fn has_dir(&self, dir: &str) -> bool {
        dir.is_empty() || self.paths().any(|path| camino::Utf8Path::new(path).starts_with(dir))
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
        let fetch = || if self.has(path) { self.store().git.file(self.id(), path) } else { None };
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
