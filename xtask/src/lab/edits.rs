//! The files that a session has changed. The guest says so itself, and may lie, so all that comes
//! of it is bytes for a patch.

use super::workspace::Workspace;
use crate::boundary::artifacts;
use crate::change::{Revision, Tree, is_patchable};
use crate::ecosystems::caches;
use crate::text::{Masker, quote, quote_all};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};

const FUNCTIONS: &str = include_str!("guest/edits.sh");

/// The files that were there as the session began.
pub struct Outset(BTreeSet<Vec<u8>>);

#[derive(Default)]
pub struct Edits {
    /// With whether each is executable.
    written: BTreeMap<String, bool>,
    deleted: Vec<String>,
    /// Links, and names that a patch must not hold.
    pub refused: Vec<String>,
}

impl Edits {
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        self.written.keys().chain(&self.deleted)
    }
}

impl Workspace<'_> {
    pub fn mark_outset(&mut self) -> Result<Outset> {
        Ok(Outset(self.list_files("stamp")?.into_keys().collect()))
    }

    /// Without what set-up or the build made, installed dependencies, and what the tree's own rules ignore.
    pub fn edits_since(&mut self, Outset(before): &Outset) -> Result<Edits> {
        let (now, tree, mut edits) = (self.list_files("")?, &self.tree, Edits::default());
        let installed = installed_among(now.keys(), tree);
        let is_edit = |(path, kind): &(&Vec<u8>, &u8)| match before.contains(*path) {
            true => kind.is_ascii_uppercase() && tree.has(path),
            false => !installed.iter().any(|dir| path.starts_with(dir)),
        };
        let touched: Vec<_> = now.iter().filter(is_edit).collect();
        let new = touched.iter().map(|(path, _)| &path[..]).filter(|path| !tree.has(path));
        let ignored = tree.ignored_among(new)?;
        for (path, kind) in touched.into_iter().filter(|(path, _)| !ignored.contains(*path)) {
            match std::str::from_utf8(path) {
                Ok(path) if is_patchable(path) && !b"lL".contains(kind) => {
                    edits.written.insert(path.into(), b"xX".contains(kind));
                }
                _ => edits.refused.push(String::from_utf8_lossy(path).into()),
            }
        }
        let is_gone =
            |path: &&str| before.contains(path.as_bytes()) && !now.contains_key(path.as_bytes());
        edits.deleted =
            tree.paths().filter(is_gone).filter(|it| is_patchable(it)).map(Into::into).collect();
        Ok(edits)
    }

    /// The files' content, with our secrets masked. Those that do not arrive whole are refused.
    pub fn fetch(&mut self, edits: &mut Edits) -> Result<Vec<Revision>> {
        let (tree, mut awaited) = (self.tree.clone(), edits.written.clone());
        // Should there be too much, new files are the first to go.
        let mut names: Vec<&String> = edits.written.keys().collect();
        names.sort_by_key(|path| !tree.has(path));
        let list: String = names.iter().map(|path| format!("./{path}\0")).collect();
        let list = self.guest.layout.send("session/edited", list)?;
        let script = format!("xargs -0 sh -c \"$send\" sh <{}", quote(list.as_str()));
        let mut revisions = Vec::new();
        let is_whole = artifacts::fetch(&mut self.guest, &script, &mut |name, file| {
            let asked = name.strip_prefix("./").and_then(|path| awaited.remove_entry(path));
            let Some((path, is_executable)) = asked else { return Ok(()) };
            let mut content = Vec::new();
            file.read_to_end(&mut content)?;
            let content = without_new_secrets(&tree, &path, content);
            revisions.push(Revision::written(&tree, path, &content, is_executable)?);
            Ok(())
        })?;
        if !is_whole {
            edits.refused.extend(revisions.pop().map(|last| last.path));
        }
        edits.refused.extend(awaited.into_keys());
        revisions.extend(edits.deleted.iter().map(|path| Revision::deleted(&tree, path)));
        Ok(revisions)
    }

    fn list_files(&mut self, first: &str) -> Result<BTreeMap<Vec<u8>, u8>> {
        let is_tracked =
            |name: &&str| self.tree.paths().any(|it| it.split('/').any(|it| it == *name));
        let signs = caches().signs_of_installing.into_iter();
        let installed = signs.filter_map(|it| it.strip_suffix('/')).filter(|it| !is_tracked(it));
        let skipped = quote_all(installed.flat_map(|name| ["-o", "-name", name]));
        let mut orders = self.new_orders();
        orders.add(&format!("{FUNCTIONS}{first}\nlist_files {skipped}"));
        let output = orders.carry_out(&mut self.guest)?;
        let parse = |record: &[u8]| match record {
            [kind, b'.', b'/', path @ ..] => Some((path.to_vec(), *kind)),
            _ => None,
        };
        Ok(output.split(|&byte| byte == 0).filter_map(parse).collect())
    }
}

/// The directories, each with its `/`, that a file marks as installed and that the tree has no part in.
fn installed_among<'p>(paths: impl Iterator<Item = &'p Vec<u8>>, tree: &Tree) -> Vec<&'p [u8]> {
    let signs = caches().signs_of_installing;
    let marked = |path: &'p Vec<u8>| signs.iter().find_map(|it| path.strip_suffix(it.as_bytes()));
    let is_apart = |dir: &[u8]| !tree.paths().any(|path| path.as_bytes().starts_with(dir));
    paths.filter_map(marked).filter(|dir| dir.ends_with(b"/") && is_apart(dir)).collect()
}

/// A value that the file has held all along is no leak, and masking it would be an edit.
fn without_new_secrets(tree: &Tree, path: &str, content: Vec<u8>) -> Vec<u8> {
    let old = tree.read(path).unwrap_or_default();
    let old: BTreeSet<&[u8]> = old.lines().map(str::as_bytes).collect();
    let mask = |line: &[u8]| match old
        .contains(line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line))
    {
        true => line.to_vec(),
        false => Masker::default().mask(line, true),
    };
    content.split_inclusive(|&byte| byte == b'\n').flat_map(mask).collect()
}
