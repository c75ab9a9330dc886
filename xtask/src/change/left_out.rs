//! What the checkout holds that a run does not test.

use super::git::records;
use super::{Repo, Target, snapshot};
use crate::config::CONFIG_PATH;

/// A directory's path ends in a slash.
#[derive(Default)]
pub struct LeftOut {
    /// Edits and new files, which `--worktree` includes.
    pub uncommitted: Vec<String>,
    /// Submodules and nested repositories with work of their own, which no run includes.
    pub repositories: Vec<String>,
}

impl LeftOut {
    pub fn by(target: &Target, repo: &Repo) -> Self {
        let mut found = Self::default();
        if !matches!(target, Target::Staged | Target::Head | Target::Worktree) {
            return found;
        }
        let args = ["status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=normal"];
        // The config is read from the checkout, so edits to it do count.
        let not_the_config = format!(":(exclude){CONFIG_PATH}");
        let args = [&args[..], &["--", &not_the_config]].concat();
        let listing = snapshot::without_filters(repo).bytes(&args, b"").unwrap_or_default();
        for record in records(&listing).map(String::from_utf8_lossy) {
            let (path, is_repository, is_tested) = match record.splitn(9, ' ').collect::<Vec<_>>()[..]
            {
                ["?", ..] => {
                    (&record[2..], repo.root.join(&record[2..]).join(".git").exists(), false)
                }
                ["1", sides, submodule, _, _, _, _, _, path] => {
                    let is_staged = sides.ends_with('.') && *target == Target::Staged;
                    (path, submodule.contains(['M', 'U']), is_staged)
                }
                ["u", ..] => (record.splitn(11, ' ').last().unwrap_or_default(), false, false),
                _ => continue,
            };
            if is_repository {
                found.repositories.push(path.into());
            } else if !is_tested && *target != Target::Worktree {
                found.uncommitted.push(path.into());
            }
        }
        found
    }
}
