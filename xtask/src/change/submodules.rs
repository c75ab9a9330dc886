//! Grafts into a tree the pinned files of each submodule that is on disk already.
//!
//! Objects come only from submodules that the user's own repository has. The change's
//! `.gitmodules` is never read, so its names and URLs lead nowhere.

use super::store::Edit;
use super::{Repo, Store, Tree};
use anyhow::Result;
use camino::Utf8Path;
use std::sync::Arc;

const MAX_DEPTH: usize = 8;

/// The files of `commit`, submodules included.
pub fn flattened(repo: &Repo, store: &Arc<Store>, commit: &str) -> Result<Tree> {
    let mut tree = Tree::load(store, commit)?;
    if !tree.absent_submodules().is_empty() {
        borrow_absorbed(store, &repo.common_dir.join("modules"), 0)?;
        borrow_checked_out(store, repo, 0)?;
    }
    for _ in 0..MAX_DEPTH {
        let is_local = |(_, commit): &&(String, String)| {
            store.git.text(&["cat-file", "-e", &format!("{commit}^{{tree}}")]).is_ok()
        };
        let local: Vec<_> = tree.absent_submodules().iter().filter(is_local).collect();
        if local.is_empty() {
            break;
        }
        let unlink = |(path, commit): &&(String, String)| Edit {
            path: path.as_bytes().into(),
            mode: "000000".into(),
            object: commit.clone(),
        };
        let without = store.edited(tree.id(), &local.iter().map(unlink).collect::<Vec<_>>())?;
        let with = store.build_tree(&without, |git| {
            for (path, commit) in &local {
                git.text(&["read-tree", "-i", &format!("--prefix={path}/"), commit])?;
            }
            Ok(())
        })?;
        tree = Tree::load(store, &with)?;
    }
    Ok(tree)
}

/// Git directories under `.git/modules`, where names may hold slashes.
fn borrow_absorbed(store: &Store, dir: &Utf8Path, depth: usize) -> Result<()> {
    let entries = dir.read_dir_utf8().into_iter().flatten().flatten();
    for entry in entries.filter(|entry| depth < 4 * MAX_DEPTH && entry.path().is_dir()) {
        let mut inside = entry.into_path();
        if inside.join("objects").is_dir() && inside.join("HEAD").is_file() {
            store.borrow_from(&inside)?;
            inside.push("modules");
        }
        borrow_absorbed(store, &inside, depth + 1)?;
    }
    Ok(())
}

/// Submodules in the user's index, wherever they keep their git directory.
fn borrow_checked_out(store: &Store, repo: &Repo, depth: usize) -> Result<()> {
    let index = repo.git.text(&["ls-files", "--stage", "-z"])?;
    let links = index.split('\0').filter(|entry| entry.starts_with("160000 "));
    for (_, path) in links.filter_map(|entry| entry.split_once('\t')) {
        let dir = repo.root.join(path);
        if let Some(inner) =
            Repo::around(&dir).ok().filter(|inner| inner.root == dir && depth < MAX_DEPTH)
        {
            store.borrow_from(&inner.common_dir)?;
            borrow_checked_out(store, &inner, depth + 1)?;
        }
    }
    Ok(())
}
