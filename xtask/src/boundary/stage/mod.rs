//! Reads a tree's files from `git archive`, for a directory or an archive that no guest has touched.

mod directory;

pub use directory::unpack;

use crate::change::Tree;
use crate::exit::cannot_observe;
use anyhow::{Context, Result};
use camino::Utf8Path;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::lchown;
use std::path::Path;
use tar::EntryType;

const LFS_HEADER: &[u8] = b"version https://git-lfs";
const MAX_SMALL_FILE: u64 = 64 << 10;

/// The uid and gid that a guest's files must have, where that is not ours.
#[derive(Clone, Copy, Debug, Default)]
pub struct Owner(pub Option<u32>);

impl Owner {
    pub fn give(self, path: impl AsRef<Path>) -> io::Result<()> {
        self.0.map_or(Ok(()), |id| lchown(path, Some(id), Some(id)))
    }

    /// Only for a tree that we wrote ourselves.
    pub fn give_all(self, path: &Path) -> io::Result<()> {
        if self.0.is_some() && path.symlink_metadata()?.is_dir() {
            fs::read_dir(path)?.try_for_each(|entry| self.give_all(&entry?.path()))?;
        }
        self.give(path)
    }
}

/// Files come with their mode.
enum Item<'a> {
    Directory,
    Link(Vec<u8>),
    Small(u32, Vec<u8>),
    /// With its size.
    Large(u32, u64, &'a mut dyn Read),
}

/// Writes the tree's files, or `only` some, into one archive, whose names the host's file system
/// cannot confuse. Returns the LFS files whose content is not on this machine, which stay pointers.
pub fn pack(
    tree: &Tree,
    only: Option<&[&[u8]]>,
    target: &Utf8Path,
    owner: Owner,
) -> Result<Vec<String>> {
    let write = || {
        let file = File::create_new(target).with_context(|| format!("cannot create {target}"))?;
        owner.give(target)?;
        let mut archive = tar::Builder::new(BufWriter::with_capacity(1 << 16, file));
        let mut links = Vec::new();
        let pointers = walk(tree, only, |name, item| {
            let (mut header, path) = (header_of(&item), OsStr::from_bytes(name));
            match item {
                Item::Directory => archive.append_data(&mut header, path, io::empty())?,
                Item::Small(_, content) => archive.append_data(&mut header, path, &content[..])?,
                Item::Large(_, _, content) => archive.append_data(&mut header, path, content)?,
                Item::Link(original) => links.push((header, path.to_owned(), original)),
            }
            Ok(())
        })?;
        // Last, so that no file is ever written through one.
        for (mut header, path, original) in links {
            // The header's own field is short, and its usual setter tidies the path.
            if header.set_link_name_literal(&original).is_err() {
                archive.append_pax_extensions([("linkpath", &original[..])])?;
            }
            archive.append_data(&mut header, path, io::empty())?;
        }
        archive.into_inner()?.flush()?;
        Ok(pointers)
    };
    write().map_err(explain_full_disk)
}

fn header_of(item: &Item) -> tar::Header {
    let (kind, mode, size) = match item {
        Item::Directory => (EntryType::Directory, 0o755, 0),
        Item::Link(_) => (EntryType::Symlink, 0o777, 0),
        Item::Small(mode, content) => (EntryType::Regular, *mode, content.len() as u64),
        Item::Large(mode, size, _) => (EntryType::Regular, *mode, *size),
    };
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header
}

/// Hands `each` only paths inside the tree, with LFS content in place of its pointer. Returns the
/// files that stay pointers.
fn walk(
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
        if let Some(id) = lfs_id(&content).filter(|_| uses_lfs(tree, &text())) {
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

fn explain_full_disk(error: anyhow::Error) -> anyhow::Error {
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
