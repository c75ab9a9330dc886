//! Reads a tree's files from `git archive`.

use crate::change::Tree;
use crate::exit::cannot_observe;
use anyhow::{Context, Result};
use camino::Utf8Path;
use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};

const LFS_HEADER: &[u8] = b"version https://git-lfs";
const MAX_SMALL_FILE: u64 = 64 << 10;

/// Files come with their mode.
pub enum Item<'a> {
    Directory,
    Link(Vec<u8>),
    Small(u32, Vec<u8>),
    /// With its size.
    Large(u32, u64, &'a mut dyn Read),
}

/// Hands `each` only paths inside the tree, with LFS content in place of its pointer. Returns the
/// files that stay pointers.
pub fn walk(
    tree: &Tree,
    only: Option<&[&[u8]]>,
    mut each: impl FnMut(&[u8], Item) -> Result<()>,
) -> Result<Vec<String>> {
    let wanted: Option<HashSet<&[u8]>> = only.map(|paths| paths.iter().copied().collect());
    let mut pointers = Vec::new();
    let mut visit = |name: &[u8], entry: &mut tar::Entry<&mut dyn Read>| -> Result<()> {
        let (kind, size) = (entry.header().entry_type(), entry.size());
        anyhow::ensure!(is_safe(name), "the path leaves the tree or names a git directory");
        let mode = if entry.header().mode()? & 0o100 == 0 { 0o644 } else { 0o755 };
        if kind.is_dir() {
            return each(name, Item::Directory);
        } else if kind.is_symlink() {
            return each(name, Item::Link(entry.link_name_bytes().unwrap_or_default().into()));
        } else if size > MAX_SMALL_FILE {
            return each(name, Item::Large(mode, size, entry));
        }
        let mut content = vec![0; size as usize];
        entry.read_exact(&mut content)?;
        let text = || String::from_utf8_lossy(name).into_owned();
        if let Some(id) = lfs_id(&content)
            && uses_lfs(tree, &text())
        {
            match tree.store().lfs_object(id) {
                Some(object) => {
                    let mut file = File::open(object)?;
                    return each(name, Item::Large(mode, file.metadata()?.len(), &mut file));
                }
                None => pointers.push(text()),
            }
        }
        each(name, Item::Small(mode, content))
    };
    tree.store().archive(tree.id(), only, |stream| {
        for entry in tar::Archive::new(stream).entries()? {
            let mut entry = entry?;
            let path = entry.path_bytes().into_owned();
            let is_unwanted = wanted.as_ref().is_some_and(|wanted| !wanted.contains(&path[..]));
            if is_unwanted || entry.header().entry_type().is_pax_global_extensions() {
                continue;
            }
            visit(path.strip_suffix(b"/").unwrap_or(&path), &mut entry)
                .with_context(|| format!("cannot stage {}", String::from_utf8_lossy(&path)))?;
        }
        Ok(())
    })?;
    Ok(pointers)
}

pub fn explain_full_disk(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<io::Error>().map(io::Error::kind) {
        Some(io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded) => cannot_observe(
            format!("{error:#}"),
            "free some disk space, or point TMPDIR at a larger disk",
        ),
        _ => error,
    }
}

fn is_safe(path: &[u8]) -> bool {
    path.split(|&byte| byte == b'/')
        .all(|part| !matches!(part, b"" | b"." | b"..") && !part.eq_ignore_ascii_case(b".git"))
}

fn lfs_id(content: &[u8]) -> Option<&str> {
    let text = std::str::from_utf8(content.strip_prefix(LFS_HEADER)?).ok()?;
    text.lines().find_map(|line| line.strip_prefix("oid sha256:"))
}

/// Tells a real pointer from a fixture that looks like one.
fn uses_lfs(tree: &Tree, path: &str) -> bool {
    let attributes = |dir: &Utf8Path| tree.read(dir.join(".gitattributes").as_str());
    Utf8Path::new(path)
        .ancestors()
        .skip(1)
        .filter_map(attributes)
        .any(|text| text.contains("filter=lfs"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_paths_inside_the_tree_are_safe() {
        for path in ["../x", "a/../../x", "/etc/x", ".git/config", "a/.GIT/hooks/x", "a//b"] {
            assert!(!is_safe(path.as_bytes()), "{path}");
        }
        assert!(is_safe(b"a/.gitignore") && is_safe(b"..a/b.."));
    }
}
