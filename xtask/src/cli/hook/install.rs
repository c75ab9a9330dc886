//! Puts the hook where git looks for it, without losing the one that is there.

use super::copy::{self, Copy};
use super::managers::Manager;
use super::script;
use super::slot::{Slot, exists, is_executable, read};
use crate::change::Repo;
use crate::config::BackendName;
use crate::exit::usage;
use crate::model::event;
use anyhow::{Context, Result};
use std::fs;

const RUNS_THIS_BUILD: &str = "It runs a copy of this build of the tool.";

/// Returns what to tell the user, as does [`uninstall`].
pub fn install(repo: &Repo, backend: Option<BackendName>, chain: bool) -> Result<String> {
    let (slot, copy) = (Slot::find(repo)?, Copy::of(repo));
    let displaces = exists(&slot.path) && !slot.is_ours();
    let earlier = read(if displaces { &slot.path } else { &slot.previous });
    let previous = script::previous_call(&earlier);
    let keeper = match slot.manager() {
        _ if slot.is_ours() && !slot.is_private_copy() => {
            Some(Manager::script("the repository", &slot.path))
        }
        Some(manager) if !chain && !slot.is_ours() => Some(manager),
        _ => None,
    };
    let (None, Some(previous)) = (&keeper, previous) else {
        let by_name = || Manager::script("a script that goes by its own name", &slot.path);
        copy.renew()?;
        return Ok(instruct(&keeper.unwrap_or_else(by_name), &copy, backend));
    };
    if displaces && exists(&slot.previous) && read(&slot.previous) != slot.text {
        let Slot { path, previous, .. } = slot;
        return Err(usage(
            format!("{path} was replaced since the last install, which left {previous}"),
            "merge the two into the first and delete the second, then install again",
        ));
    }

    let call = script::call(backend);
    let text = if slot.is_shared {
        let (_, mut arms) = script::arms(&slot.text, &repo.common_dir);
        arms.push(script::arm(&repo.common_dir, &call));
        arms.sort();
        script::for_shared_directory(&previous, &arms)
    } else {
        script::for_one_repository(&previous, &call)
    };
    copy.renew()?;
    if text == slot.text && is_executable(&slot.path) {
        return Ok(format!("The hook is installed already: {}\n{RUNS_THIS_BUILD}", slot.path));
    }
    slot.write(&text, displaces)?;
    let mut said = String::new();
    if displaces {
        said = format!("The hook that was there runs first, as {}\n", slot.previous);
    }
    if slot.path.starts_with(&repo.root) && !slot.path.starts_with(&repo.common_dir) {
        event::warn("core.hooksPath is inside this working tree: install in other worktrees too");
    }
    said += &format!("Installed {}\nEvery push is now tested in the sandbox first.", slot.path);
    if let Some(idle) = Manager::of(repo, &slot.path, &slot.text)
        && !idle.has_the_hook
        && !idle.calls_us()
    {
        let lines = idle.instructions(&committable_call(&copy, backend));
        said += &format!(
            "\n{} has no pre-push hook in this clone. To have it keep ours when it gets one:\n{lines}",
            idle.name
        );
    }
    Ok(said)
}

pub fn uninstall(repo: &Repo) -> Result<String> {
    let slot = Slot::find(repo)?;
    if !slot.serves_us() {
        let Some(it) = slot.manager().filter(Manager::calls_us) else {
            Copy::of(repo).remove();
            return Ok("The hook is not installed, so nothing was changed.".into());
        };
        return Ok(format!(
            "{} starts the hook: remove the lines that you added there.",
            it.config
        ));
    }
    if slot.is_tracked() && !exists(&slot.previous) {
        let hint = "`git config --unset core.hooksPath` turns it off";
        return Err(usage(format!("{} is part of the repository", slot.path), hint));
    }
    let (_, others) = script::arms(&slot.text, &repo.common_dir);
    let failed = || format!("cannot remove {}", slot.path);
    let said = if !others.is_empty() {
        let previous = script::previous_call(&read(&slot.previous)).with_context(failed)?;
        slot.write(&script::for_shared_directory(&previous, &others), false)?;
        format!("{} now serves only your other repositories.", slot.path)
    } else if exists(&slot.previous) {
        fs::rename(&slot.previous, &slot.path).with_context(failed)?;
        format!("Removed the hook, and put back the earlier {}", slot.path)
    } else {
        fs::remove_file(&slot.path).with_context(failed)?;
        format!("Removed {}", slot.path)
    };
    // A manager that gets its hook back may call the copy too.
    if !Slot::find(repo)?.manager().is_some_and(|it| it.calls_us()) {
        Copy::of(repo).remove();
    }
    Ok(said)
}

/// For `doctor`: where the hook is installed, or an error with the fix.
pub fn state(repo: &Repo) -> Result<String> {
    let (slot, copy) = (Slot::find(repo)?, Copy::of(repo));
    let fix = format!("run `{} hook install`", copy.original().spelling());
    let manager = Manager::of(repo, &slot.path, &slot.text);
    let (place, lines) = match slot.manager().or(manager).filter(Manager::calls_us) {
        _ if slot.serves_us() && is_executable(&slot.path) => {
            (format!("installed in {}", slot.path), script::own_lines(&slot.text, &repo.common_dir))
        }
        _ if slot.serves_us() => {
            return Err(usage(format!("{} is not executable", slot.path), fix));
        }
        Some(it) if it.has_the_hook && is_executable(&slot.path) => {
            (format!("called from {}", it.config), it.lines())
        }
        Some(it) => {
            let cause = format!("{} calls it, but {} has no pre-push hook", it.config, it.name);
            return Err(usage(cause, fix));
        }
        None => return Err(usage("not installed, so pushes are not tested", fix)),
    };
    let runs_the_copy = lines.contains(copy::PLACE);
    let fault = match copy.staleness() {
        _ if script::compiles(&lines) => "it compiles whichever branch is checked out".into(),
        _ if runs_the_copy && !copy.exists() => "its copy of the tool is missing".into(),
        Some(why) if runs_the_copy => format!("its copy of the tool is stale: {why}"),
        _ => return Ok(place),
    };
    Err(usage(format!("{place}, but {fault}"), fix))
}

fn instruct(manager: &Manager, copy: &Copy, backend: Option<BackendName>) -> String {
    let Manager { name, config, .. } = manager;
    if !manager.calls_us() {
        let lines = manager.instructions(&committable_call(copy, backend));
        format!("The pre-push hook belongs to {name}, so nothing was changed.\n{lines}")
    } else if script::compiles(&manager.lines()) {
        format!(
            "{config} has a hook that compiles whichever branch is checked out. In its line with \
             `hook run`, put this in the place of `cargo xtask`, and drop any `cd` before it:\n\n{}",
            copy::COMMAND
        )
    } else {
        format!("The hook is set up already, in {config}")
    }
}

/// Teammates who have the binary on their PATH then need not install anything.
fn committable_call(copy: &Copy, backend: Option<BackendName>) -> String {
    let tool = copy.original();
    let program = tool.name_on_path().map_or(copy::COMMAND.into(), crate::text::quote);
    format!("{program} hook run{}", script::flag(backend))
}
