//! What the checkout holds that a run does not test.

use super::git::records;
use super::{Repo, Target, snapshot};
use crate::config::CONFIG_PATH;

/// The paths of the edits and new files that `target` leaves out. A directory ends in a slash.
pub fn paths(repo: &Repo, target: &Target) -> Vec<String> {
    if !matches!(target, Target::Staged | Target::Head) {
        return Vec::new();
    }
    let args = ["status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty"];
    // The config is read from the checkout, so edits to it do count.
    let not_the_config = format!(":(exclude){CONFIG_PATH}");
    let args = [&args[..], &["--untracked-files=normal", "--", &not_the_config]].concat();
    let listing = snapshot::without_filters(repo).bytes(&args, b"").unwrap_or_default();
    let left_out = |record: &[u8]| match record {
        [_, b' ', ..] if *target == Target::Staged => None,
        _ => Some(String::from_utf8_lossy(record.get(3..)?).into_owned()),
    };
    records(&listing).filter_map(left_out).collect()
}
