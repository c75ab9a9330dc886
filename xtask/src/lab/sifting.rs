//! Migrates a warm cache of the first release, which kept all that set-up wrote, logins included.

use super::listing::Listing;
use super::orders::carried_over;
use crate::change::Tree;
use anyhow::Result;
use camino::Utf8Path;
use glob::Pattern;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// Removes every file that no run uses. The host does it, since root in a microVM can read them all.
pub fn sift(layers: &Utf8Path, tree: &Tree) -> Result<()> {
    let places: Vec<_> = carried_over().iter().flat_map(|place| Pattern::new(place)).collect();
    let tracked = Listing::of_tree(tree);
    let mut pending = vec![PathBuf::new()];
    while let Some(dir) = pending.pop() {
        for entry in layers.as_std_path().join(&dir).read_dir()? {
            let entry = entry?;
            let name = dir.join(entry.file_name());
            if places.iter().any(|place| place.matches_path(&name)) {
                continue;
            }
            if entry.file_type()?.is_dir() {
                pending.push(name);
            } else if !tracked.has(name.as_os_str().as_bytes()) {
                match std::fs::remove_file(entry.path()) {
                    // Another run is at it too.
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    removed => removed?,
                }
            }
        }
    }
    Ok(())
}
