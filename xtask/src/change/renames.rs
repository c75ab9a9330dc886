//! The edits inside a moved file, which the hunks have only as one file added and one deleted.

use super::Change;
use super::git::{first_bytes, records};
use super::hunks::lines_of;
use crate::model::Hunk;
use std::collections::HashMap;

const MAX_OUTPUT: u64 = 2 << 20;

impl Change {
    /// The old path of each moved file, by its new one.
    pub fn renames(&self) -> HashMap<String, String> {
        let Some(base) = self.compared_base() else { return HashMap::new() };
        let (old, new) = (base.tree.id(), self.head.tree.id());
        let args = ["diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R", old, new];
        let listing =
            first_bytes(&self.store.git.expression(&args), MAX_OUTPUT).unwrap_or_default();
        let fields: Vec<_> = records(&listing).map(String::from_utf8_lossy).collect();
        let pairs = fields.as_chunks::<3>().0.iter();
        pairs.map(|[_, old, new]| (new.to_string(), old.to_string())).collect()
    }

    pub fn edits_in_moved(&self, old_path: &str, path: &str) -> Vec<Hunk> {
        let Some(base) = &self.base else { return Vec::new() };
        let old = format!("{}:{old_path}", base.tree.id());
        let new = format!("{}:{path}", self.head.tree.id());
        let args = ["diff", "--no-ext-diff", "--no-textconv", "-U0", &old, &new, "--"];
        let command = self.store.git.expression(&args).env_remove("GIT_DIFF_OPTS");
        let patch = first_bytes(&command, MAX_OUTPUT).unwrap_or_default();
        let file = Hunk { path: path.into(), ..Hunk::default() };
        let hunks = lines_of(&file, &String::from_utf8_lossy(&patch));
        hunks.into_iter().map(|(hunk, _)| hunk).collect()
    }
}
