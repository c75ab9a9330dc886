//! Writes a tree into an archive, for a guest to unpack.

use super::owner::Owner;
use super::walk::{Item, explain_full_disk, walk};
use crate::change::Tree;
use anyhow::{Context, Result};
use camino::Utf8Path;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use tar::EntryType;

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
