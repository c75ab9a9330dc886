//! Which files a guest should have, and where each comes from.
//!
//! Names are paths from the top of the guest, such as `workspace/src/lib.rs` or `tmp/socket`. A
//! directory's ends in a slash, and a directory that holds a listed name need not be listed.

use crate::change::Tree;
use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub type Name = Vec<u8>;

pub const WORKSPACE: &[u8] = b"workspace/";
pub const GIT: &[u8] = b"workspace/.git";

/// What one source adds to those before it, and what it takes away.
#[derive(Debug, Default, PartialEq)]
pub struct Listing {
    names: Vec<Name>,
    removed: Vec<Name>,
}

impl Listing {
    pub fn new(mut names: Vec<Name>, mut removed: Vec<Name>) -> Self {
        names.sort();
        removed.sort();
        Self { names, removed }
    }

    /// The tracked files, the directories of absent submodules, and `.git`.
    pub fn of_tree(tree: &Tree) -> Self {
        let empty = tree.absent_submodules().iter().map(|(path, _)| directory(path.as_bytes()));
        let mut names: Vec<Name> = tree.raw_paths().map(in_workspace).collect();
        names.extend(empty.map(|name| in_workspace(&name)).chain([directory(GIT)]));
        Self::new(names, Vec::new())
    }

    /// What is in a directory that only the host has written.
    pub fn of_directory(top: &Path) -> std::io::Result<Self> {
        let (mut names, mut pending) = (Vec::new(), vec![PathBuf::new()]);
        while let Some(dir) = pending.pop() {
            for entry in std::fs::read_dir(top.join(&dir))? {
                let entry = entry?;
                let path = dir.join(entry.file_name());
                let name = path.as_os_str().as_bytes();
                if entry.file_type()?.is_dir() {
                    names.push(directory(name));
                    pending.push(path);
                } else {
                    names.push(name.into());
                }
            }
        }
        Ok(Self::new(names, Vec::new()))
    }

    pub fn names(&self) -> &[Name] {
        &self.names
    }

    pub fn removed(&self) -> &[Name] {
        &self.removed
    }

    pub fn has(&self, name: &[u8]) -> bool {
        self.names.binary_search_by(|known| known[..].cmp(name)).is_ok()
    }

    /// The names at `path` or below it.
    pub fn at<'l>(&'l self, path: &[u8]) -> impl Iterator<Item = &'l Name> + use<'l> {
        at(&self.names, path)
    }

    /// The entries of the directory at `path`, whether they are listed or only implied.
    pub fn children(&self, path: &[u8]) -> Vec<&[u8]> {
        let mut rest = inside(&self.names, &directory(path));
        let mut children = Vec::new();
        while let Some(first) = rest.first() {
            let own = &first[path.len() + 1..];
            let slash = own.iter().position(|&byte| byte == b'/');
            let child = slash.map_or(&first[..], |at| &first[..path.len() + at + 2]);
            rest = &rest[if slash.is_some() { inside(rest, child).len() } else { 1 }..];
            if !own.is_empty() {
                children.push(child);
            }
        }
        children
    }

    /// With NULs between them: the names added, an empty one, and those removed.
    pub fn encode(&self) -> Vec<u8> {
        let gap = [Name::new()];
        [&self.names[..], &gap, &self.removed].concat().join(&0)
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let mut records = bytes.split(|&byte| byte == 0).map(<[u8]>::to_vec);
        let names = records.by_ref().take_while(|name| !name.is_empty()).collect();
        Self::new(names, records.collect())
    }
}

/// Listings laid over each other. An index into them names where a file comes from.
pub struct Expected<'a>(pub Vec<&'a Listing>);

impl<'a> Expected<'a> {
    /// The names at `path` or below it, each with its source.
    pub fn at(&self, path: &[u8]) -> BTreeMap<&'a Name, usize> {
        let mut found = BTreeMap::new();
        for (source, listing) in self.0.iter().enumerate() {
            for name in at(&listing.removed, path) {
                found.remove(name);
            }
            found.extend(listing.at(path).map(|name| (name, source)));
        }
        found
    }

    pub fn has_directory(&self, path: &[u8]) -> bool {
        let prefix = directory(path);
        self.0.iter().enumerate().any(|(source, listing)| {
            let is_gone =
                |name| self.0[source + 1..].iter().any(|it| it.removed.binary_search(name).is_ok());
            !inside(&listing.names, &prefix).iter().all(is_gone)
        })
    }
}

pub fn in_workspace(path: &[u8]) -> Name {
    [WORKSPACE, path].concat()
}

pub fn directory(path: &[u8]) -> Name {
    [path, b"/"].concat()
}

pub fn path_of(name: &[u8]) -> &[u8] {
    name.strip_suffix(b"/").unwrap_or(name)
}

/// `a/b/c` has `a` and `a/b`.
pub fn ancestors(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    (0..path.len()).filter(|&at| path[at] == b'/').map(|at| &path[..at])
}

pub fn is_in_git(name: &[u8]) -> bool {
    name.strip_prefix(GIT).is_some_and(|rest| rest.is_empty() || rest[0] == b'/')
}

fn at<'n>(sorted: &'n [Name], path: &[u8]) -> impl Iterator<Item = &'n Name> + use<'n> {
    let file = sorted.binary_search_by(|name| name[..].cmp(path)).ok();
    file.map(|index| &sorted[index]).into_iter().chain(inside(sorted, &directory(path)))
}

fn inside<'n>(sorted: &'n [Name], prefix: &[u8]) -> &'n [Name] {
    let rest = &sorted[sorted.partition_point(|name| name[..] < *prefix)..];
    &rest[..rest.partition_point(|name| name.starts_with(prefix))]
}
