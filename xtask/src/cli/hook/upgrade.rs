//! Keeps the hook up with the tool, as a push begins.

use super::copy::Copy;
use super::script;
use super::slot::Slot;
use crate::change::Repo;
use crate::cli::tool::Tool;
use crate::config::BackendName;
use crate::model::event;
use anyhow::Result;

/// Says so if the hook's copy is stale, and moves a hook that runs no copy over to one.
pub fn keep_up(repo: &Repo, backend: Option<BackendName>) {
    let copy = Copy::of(repo);
    let install =
        || format!("{} hook install{}", copy.original().spelling(), script::flag(backend));
    if copy.is_running() {
        if let Some(why) = copy.staleness() {
            event::warn(&format!(
                "the hook's copy of the tool is stale: {why}. If you trust that version, `{}` \
                 renews the copy",
                install()
            ));
        }
        return;
    }
    match migrate(repo, &copy) {
        Ok(true) => event::status("from now on the hook runs a copy of this build of the tool"),
        Ok(false) if matches!(copy.original(), Tool::Alias(_)) => event::warn(&format!(
            "this hook compiles whichever branch is checked out. `{}` prints a line that does not",
            install()
        )),
        Ok(false) => {}
        Err(error) => event::warn(&format!("the hook was not updated: {error:#}")),
    }
}

/// Only the call changes, so that whatever the user has added to the file stays.
fn migrate(repo: &Repo, copy: &Copy) -> Result<bool> {
    let slot = Slot::find(repo)?;
    let text = script::calling_the_copy(&slot.text, &repo.common_dir);
    if !slot.is_ours() || !slot.is_private_copy() || text == slot.text {
        return Ok(false);
    }
    copy.renew()?;
    slot.write(&text, false).map(|()| true)
}
