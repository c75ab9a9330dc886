//! Puts the hook where git looks for it, without losing the one that is there.

use super::managers::Manager;
use super::script;
use crate::change::Repo;
use crate::cli::tool::Tool;
use crate::config::BackendName;
use crate::exit::usage;
use crate::model::event;
use crate::output::files;
use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use rustix::fs::{Access, access};
use std::fs;

/// The hook's place, and what is in it.
struct Slot<'a> {
    repo: &'a Repo,
    path: Utf8PathBuf,
    text: String,
    /// Where a hook that was there first is kept.
    previous: Utf8PathBuf,
    /// `core.hooksPath` sends other repositories here too.
    is_shared: bool,
}

/// Returns what to tell the user, as does [`uninstall`].
pub fn install(repo: &Repo, backend: Option<BackendName>, chain: bool) -> Result<String> {
    let (slot, tool) = (Slot::find(repo)?, Tool::running(Some(repo)));
    if slot.is_ours() && !slot.is_private_copy() {
        return Ok(format!("The hook is installed already: {}", slot.path));
    }
    if let Some(manager) = slot.manager()
        && !chain
        && !slot.is_ours()
    {
        return instruct(&manager, &tool, backend);
    }
    let displaces = exists(&slot.path) && !slot.is_ours();
    let earlier = read(if displaces { &slot.path } else { &slot.previous });
    let Some(previous) = script::previous_call(&earlier) else {
        let manager = Manager::script("a script that goes by its own name", &slot.path);
        return instruct(&manager, &tool, backend);
    };
    if displaces && exists(&slot.previous) && read(&slot.previous) != slot.text {
        let Slot { path, previous, .. } = slot;
        return Err(usage(
            format!("{path} was replaced since the last install, which left {previous}"),
            "merge the two into the first and delete the second, then install again",
        ));
    }

    let call = script::call(&tool, backend);
    let text = if slot.is_shared {
        let (_, mut arms) = script::arms(&slot.text, &repo.common_dir);
        arms.push(script::arm(&repo.common_dir, &call));
        arms.sort();
        script::for_shared_directory(&previous, &arms)
    } else {
        script::for_one_repository(&previous, &call)
    };
    if text == slot.text && is_executable(&slot.path) {
        return Ok(format!("The hook is installed already: {}", slot.path));
    }
    slot.write(&text, displaces)?;
    let mut said = String::new();
    if displaces {
        said = format!("The hook that was there runs first, as {}\n", slot.previous);
    }
    if slot.path.starts_with(&repo.root) && !slot.path.starts_with(&repo.common_dir) {
        event::warn("core.hooksPath is inside this working tree: install in other worktrees too");
    }
    Ok(format!("{said}Installed {}\nEvery push is now tested in the sandbox first.", slot.path))
}

pub fn uninstall(repo: &Repo) -> Result<String> {
    let slot = Slot::find(repo)?;
    if !slot.serves_us() {
        let Some(it) = slot.manager().filter(Manager::calls_us) else {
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
    if !others.is_empty() {
        let previous = script::previous_call(&read(&slot.previous)).with_context(failed)?;
        slot.write(&script::for_shared_directory(&previous, &others), false)?;
        Ok(format!("{} now serves only your other repositories.", slot.path))
    } else if exists(&slot.previous) {
        fs::rename(&slot.previous, &slot.path).with_context(failed)?;
        Ok(format!("Removed the hook, and put back the earlier {}", slot.path))
    } else {
        fs::remove_file(&slot.path).with_context(failed)?;
        Ok(format!("Removed {}", slot.path))
    }
}

/// For `doctor`: where the hook is installed, or an error with the fix.
pub fn state(repo: &Repo) -> Result<String> {
    let slot = Slot::find(repo)?;
    let fix = format!("run `{} hook install`", Tool::running(Some(repo)).spelling());
    match slot.manager().filter(Manager::calls_us) {
        _ if slot.serves_us() && is_executable(&slot.path) => {
            Ok(format!("installed in {}", slot.path))
        }
        _ if slot.serves_us() => Err(usage(format!("{} is not executable", slot.path), fix)),
        Some(it) if is_executable(&slot.path) => Ok(format!("called from {}", it.config)),
        Some(it) => Err(usage(
            format!("{} calls it, but git has no pre-push hook", it.config),
            format!("have {} install its hooks", it.name),
        )),
        None => Err(usage("not installed, so pushes are not tested", fix)),
    }
}

impl<'a> Slot<'a> {
    fn find(repo: &'a Repo) -> Result<Self> {
        let dir = repo.git.text(&["rev-parse", "--path-format=absolute", "--git-path", "hooks"])?;
        let dir = Utf8PathBuf::from(dir);
        if dir.exists() && !dir.is_dir() {
            let cause = format!("git looks for hooks in {dir}, which is no directory");
            return Err(usage(cause, "set core.hooksPath to a directory, or unset it"));
        }
        let path = dir.join("pre-push");
        Ok(Self {
            repo,
            text: read(&path),
            previous: dir.join("pre-push.before-observe"),
            is_shared: !dir.starts_with(&repo.root) && !dir.starts_with(&repo.common_dir),
            path,
        })
    }

    fn is_ours(&self) -> bool {
        script::is_ours(&self.text)
    }

    fn serves_us(&self) -> bool {
        let (own, others) = script::arms(&self.text, &self.repo.common_dir);
        self.is_ours() && (others.is_empty() || !own.is_empty())
    }

    fn is_tracked(&self) -> bool {
        self.repo.git.optional(&["ls-files", "--", self.path.as_str()]).is_some()
    }

    fn is_private_copy(&self) -> bool {
        !self.path.is_symlink() && !self.is_tracked()
    }

    fn manager(&self) -> Option<Manager> {
        let by_hand = Manager::script("the repository", &self.path);
        match Manager::of(self.repo, &self.path, &self.text) {
            None if !self.is_ours() && (self.is_tracked() || by_hand.calls_us()) => Some(by_hand),
            known => known,
        }
    }

    /// The new file is complete before anything moves.
    fn write(&self, text: &str, displaces: bool) -> Result<()> {
        let write = || -> std::io::Result<()> {
            let draft = files::draft(&self.path, text, 0o777)?;
            if displaces {
                fs::rename(&self.path, &self.previous)?;
            }
            Ok(draft.persist(&self.path).map(drop)?)
        };
        let hint = "check that directory's permissions";
        write().map_err(|error| usage(format!("cannot write {}: {error}", self.path), hint))
    }
}

fn instruct(manager: &Manager, tool: &Tool, backend: Option<BackendName>) -> Result<String> {
    let Manager { name, config, .. } = manager;
    if manager.calls_us() {
        return Ok(format!("The hook is set up already, in {config}"));
    }
    // These lines get committed, and a teammate's binary is somewhere else.
    let command = match tool {
        Tool::Binary(_) if !tool.spelling().contains('/') => {
            script::hook_run(&Tool::Binary(tool.spelling().into()), backend)
        }
        _ => script::hook_run(tool, backend),
    };
    let instructions = manager.instructions(&command);
    Ok(format!("The pre-push hook belongs to {name}, so nothing was changed.\n{instructions}"))
}

fn read(path: &Utf8Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// A link that leads nowhere counts.
fn exists(path: &Utf8Path) -> bool {
    path.symlink_metadata().is_ok()
}

fn is_executable(path: &Utf8Path) -> bool {
    access(path.as_std_path(), Access::EXEC_OK).is_ok()
}
