//! Empties the user's cache.

use super::{image, warm};
use crate::boundary::{MACHINES, entries};
use crate::config::cache;
use anyhow::Result;
use std::fs;

/// Each of these holds entries that a run may be using. The rest of the cache is only notes.
const KINDS: [&str; 3] = [warm::ENTRIES, image::ENTRIES, MACHINES];

/// One part of the cache, as `clean` found it.
pub struct Part {
    pub name: String,
    pub bytes: u64,
    pub is_in_use: bool,
}

/// Removes all but the entries that a run is using.
pub fn clean(dry_run: bool) -> Result<Vec<Part>> {
    let root = cache::root()?;
    let mut notes = entries::list("");
    notes.retain(|path| !KINDS.iter().any(|kind| path.ends_with(kind)));
    let mut parts = Vec::new();
    for path in KINDS.into_iter().flat_map(entries::list).chain(notes) {
        let name = warm::label_of(&path).or_else(|| image::label_of(&path));
        let name = name.unwrap_or_else(|| path.strip_prefix(&root).unwrap_or(&path).to_string());
        let link = image::smolvm_s_link_to(&path);
        let bytes = entries::size_of(&path) + link.as_deref().map_or(0, entries::size_of);
        let is_in_use = !dry_run && !entries::remove_if_unused(&path);
        if let Some(link) = link
            && !dry_run
            && !is_in_use
        {
            let _ = fs::remove_dir_all(link);
        }
        parts.push(Part { name, bytes, is_in_use });
    }
    if !dry_run {
        KINDS.iter().for_each(|kind| drop(fs::remove_dir(root.join(kind))));
        let _ = fs::remove_dir(root);
    }
    Ok(parts)
}
