//! A scratch repository that borrows the user's objects and none of their configuration.
//!
//! Everything that reads a change runs here, so no filter, diff driver or hook that its
//! `.gitattributes` names exists. Trees that we build are written here too. No guest sees it.

use super::git::{records, trimmed};
use super::memo::Memo;
use super::objects::Objects;
use super::{Git, Repo};
use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use std::ffi::OsStr;
use std::fs;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

/// With more paths than this, archiving everything is simpler than a long command line.
const MAX_PATHSPECS: usize = 400;

#[derive(Debug)]
pub struct Store {
    pub git: Git,
    pub dir: Utf8PathBuf,
    pub(super) object_format: String,
    pub(super) objects: Objects,
    /// Git directories whose objects we borrow: the repository's, then its submodules'.
    lenders: Mutex<Vec<Utf8PathBuf>>,
    draft_index: Mutex<Utf8PathBuf>,
    /// Such commits come without their files.
    has_fetched_history: AtomicBool,
    /// By the two trees.
    differences: Memo<[String; 2], Vec<Difference>>,
    /// The index file of each tree that others are built from.
    indexes: Memo<String, Utf8PathBuf>,
}

/// A path's new state in a tree. Mode `000000` removes it.
#[derive(Clone, Debug)]
pub struct Edit {
    pub path: Vec<u8>,
    pub mode: String,
    pub object: String,
}

/// One path that differs between two trees.
#[derive(Clone, Debug)]
pub struct Difference {
    pub old_mode: String,
    pub old_object: String,
    pub new: Edit,
}

impl Edit {
    pub fn is_link(&self) -> bool {
        self.mode == "120000"
    }

    pub fn removes(&self) -> bool {
        self.mode == "000000"
    }
}

impl Store {
    pub fn create(repo: &Repo, dir: &Utf8Path) -> Result<Self> {
        write_skeleton(dir, &repo.object_format, true)
            .context("cannot create a scratch repository")?;
        fs::write(dir.join("info/attributes"), "* -export-ignore -export-subst -filter !diff\n")?;
        if let Ok(shallow) = fs::read(repo.common_dir.join("shallow")) {
            fs::write(dir.join("shallow"), shallow)?;
        }
        let git = Git::at(dir)
            // Relative, so that a git that outlives teardown cannot bring the directory back.
            .with_env("GIT_DIR", ".")
            .with_env("GIT_CONFIG_GLOBAL", "/dev/null")
            .with_env("GIT_CONFIG_NOSYSTEM", "1")
            .with_env("GIT_CONFIG_COUNT", "0")
            .with_env("GIT_ATTR_NOSYSTEM", "1")
            .with_config("core.attributesFile=/dev/null")
            .with_config("core.fsync=none");
        let object_format = repo.object_format.clone();
        let store = Self {
            objects: Objects::of(&git),
            git,
            dir: dir.into(),
            object_format,
            lenders: Mutex::default(),
            draft_index: dir.join("draft-index").into(),
            has_fetched_history: AtomicBool::new(false),
            differences: Memo::default(),
            indexes: Memo::default(),
        };
        store.borrow_from(&repo.common_dir)?;
        Ok(store)
    }

    pub(super) fn borrow_from(&self, git_dir: &Utf8Path) -> Result<()> {
        let mut lenders = self.lenders.lock().unwrap_or_else(PoisonError::into_inner);
        if !lenders.iter().any(|known| known == git_dir) {
            let path = self.dir.join("objects/info/alternates");
            writeln!(
                fs::File::options().create(true).append(true).open(path)?,
                "{git_dir}/objects"
            )?;
            lenders.push(git_dir.into());
            self.objects.restart();
        }
        Ok(())
    }

    /// The commits whose parents are cut off, one a line. `None` unless the clone is shallow.
    pub(super) fn shallow_commits(&self) -> Option<String> {
        fs::read_to_string(self.dir.join("shallow")).ok()
    }

    pub(super) fn note_fetched_history(&self) {
        self.has_fetched_history.store(true, Ordering::Relaxed);
    }

    pub(super) fn has_fetched_history(&self) -> bool {
        self.has_fetched_history.load(Ordering::Relaxed)
    }

    /// The LFS content with this SHA-256, if it is on disk already.
    pub fn lfs_object(&self, id: &str) -> Option<Utf8PathBuf> {
        if id.len() != 64 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        let inside = format!("lfs/objects/{}/{}/{id}", &id[..2], &id[2..4]);
        let lenders = self.lenders.lock().unwrap_or_else(PoisonError::into_inner);
        lenders.iter().map(|git_dir| git_dir.join(&inside)).find(|path| path.is_file())
    }

    /// `old` and `new` are ids, never names.
    pub fn differences(&self, old: &str, new: &str) -> Result<Vec<Difference>> {
        if old == new {
            return Ok(Vec::new());
        }
        let args = ["diff-tree", "-r", "-z", "--no-renames", old, new];
        let find = || Ok(parse_raw_diff(&self.git.bytes(&args, b"")?));
        self.differences.get([old.into(), new.into()], find)
    }

    /// The tree that `edits` make of `tree`.
    pub(super) fn edited(&self, tree: &str, edits: &[Edit]) -> Result<String> {
        let mut input = Vec::new();
        // Removals go first, so that a file can give way to a directory of the same name.
        let (removals, writes): (Vec<&Edit>, Vec<&Edit>) =
            edits.iter().partition(|edit| edit.removes());
        for Edit { path, mode, object } in removals.into_iter().chain(writes) {
            input.extend([format!("{mode} {object}\t").as_bytes(), path, b"\0"].concat());
        }
        self.build_tree(tree, |git| git.bytes(&["update-index", "-z", "--index-info"], &input))
    }

    /// Loads `tree` into a throwaway index, lets `edit` change it, and writes the result.
    pub(super) fn build_tree<T>(
        &self,
        tree: &str,
        edit: impl FnOnce(&Git) -> Result<T>,
    ) -> Result<String> {
        let index = self.draft_index.lock().unwrap_or_else(PoisonError::into_inner);
        let git = self.git.clone().with_env("GIT_INDEX_FILE", index.as_str());
        self.copy_index(tree, &index)?;
        edit(&git)?;
        git.text(&["write-tree"])
    }

    pub(super) fn write_index(&self, tree: &str, path: &Utf8Path) -> Result<()> {
        let git = self.git.clone().with_env("GIT_INDEX_FILE", path.as_str());
        git.text(&["read-tree", tree]).map(drop)
    }

    /// Like [`Self::write_index`], for a tree whose index is wanted again and again.
    pub(super) fn copy_index(&self, tree: &str, path: &Utf8Path) -> Result<()> {
        let original = self.indexes.get(tree.into(), || {
            let original = self.dir.join(format!("index-{tree}"));
            self.write_index(tree, &original).map(|()| original)
        })?;
        Ok(fs::copy(original, path).map(drop)?)
    }

    pub(super) fn write_blob(&self, content: &[u8]) -> Result<String> {
        Ok(trimmed(&self.git.bytes(&["hash-object", "-w", "--no-filters", "--stdin"], content)?))
    }

    /// A commit of `tree` on top of `parent`, the same on every run.
    pub(super) fn write_commit(&self, tree: &str, parent: Option<&str>) -> Result<String> {
        let committer = parent.and_then(|parent| self.objects.commit_header(parent, "committer"));
        let when = committer.and_then(|line| line.rsplit(' ').nth(1)?.parse::<u64>().ok());
        let who = format!("observe <observe@localhost> {} +0000", when.unwrap_or(0));
        let parent = parent.map_or(String::new(), |parent| format!("parent {parent}\n"));
        let text =
            format!("tree {tree}\n{parent}author {who}\ncommitter {who}\n\nUncommitted edits\n");
        let args = ["hash-object", "-w", "-t", "commit", "--stdin"];
        Ok(trimmed(&self.git.bytes(&args, text.as_bytes())?))
    }

    /// Streams `git archive` of `tree` to `read`. With `only`, it holds at least those paths.
    pub fn archive(
        &self,
        tree: &str,
        only: Option<&[&[u8]]>,
        read: impl FnOnce(&mut dyn Read) -> Result<()>,
    ) -> Result<()> {
        let mut args: Vec<&OsStr> = ["archive", "--format=tar", tree, "--"].map(OsStr::new).into();
        let few = only.filter(|paths| paths.len() <= MAX_PATHSPECS).unwrap_or_default();
        args.extend(few.iter().map(|path| OsStr::from_bytes(path)));
        self.git.clone().with_env("GIT_LITERAL_PATHSPECS", "1").stream(&args, |stream| read(stream))
    }
}

/// The least that git accepts as a repository, without the sample hooks that `git init` adds.
pub(super) fn write_skeleton(
    dir: &Utf8Path,
    object_format: &str,
    bare: bool,
) -> std::io::Result<()> {
    // One level at a time: if the run directory has been torn down, it must not come back.
    for inside in ["", "info", "objects", "objects/info", "objects/pack", "refs"] {
        fs::create_dir(dir.join(inside))?;
    }
    let format = match object_format {
        "sha1" => "\trepositoryformatversion = 0\n".to_owned(),
        other => format!("\trepositoryformatversion = 1\n[extensions]\n\tobjectformat = {other}\n"),
    };
    fs::write(dir.join("config"), format!("[core]\n\tbare = {bare}\n{format}"))?;
    fs::write(dir.join("HEAD"), "ref: refs/heads/main\n")
}

/// Reads the `--raw -z` format: `:OLDMODE NEWMODE OLD NEW STATUS`, then the path.
pub(super) fn parse_raw_diff(output: &[u8]) -> Vec<Difference> {
    let fields: Vec<&[u8]> = records(output).collect();
    let parse = |pair: &[&[u8]; 2]| {
        let header = String::from_utf8_lossy(pair[0]);
        let mut words = header.trim_start_matches(':').split(' ').map(str::to_owned);
        let (old_mode, mode, old_object, object) =
            (words.next()?, words.next()?, words.next()?, words.next()?);
        Some(Difference { old_mode, old_object, new: Edit { path: pair[1].into(), mode, object } })
    };
    fields.as_chunks::<2>().0.iter().filter_map(parse).collect()
}
