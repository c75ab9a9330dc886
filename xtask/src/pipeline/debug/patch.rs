//! What becomes of the edits made in a session. We never apply them.

use crate::change::Tree;
use crate::exit::usage;
use crate::lab::{Outset, Workspace};
use crate::model::event;
use crate::output::files;
use crate::pipeline::request::Debugging;
use crate::text::{count, one_line, quote};
use anyhow::Result;
use camino::Utf8Path;
use std::io::IsTerminal;
use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};

/// Fails now if the patch could not be saved later.
pub fn check_destination(path: &Utf8Path) -> Result<()> {
    let is_device = path.metadata().is_ok_and(|found| found.file_type().is_char_device());
    let open = || std::fs::File::options().write(true).custom_flags(libc::O_NOCTTY).open(path);
    if is_device && open().is_ok_and(|device| device.is_terminal()) {
        let cause =
            format!("{path} is a terminal, which would obey what the guest put in the patch");
        return Err(usage(cause, "give --patch a file"));
    }
    files::check(path)
}

pub fn deliver(
    workspace: &mut Workspace,
    outset: &Outset,
    asked: &Debugging,
    tree: &Tree,
) -> Result<()> {
    let mut edits = workspace.edits_since(outset)?;
    let revisions =
        if edits.paths().next().is_some() { workspace.fetch(&mut edits)? } else { Vec::new() };
    let (patch, paths) = tree.patch(revisions)?;
    let edited = format!("edits to {} ({})", count(paths.len(), "file"), list(&paths));
    let Some(path) = &asked.patch else {
        if !paths.is_empty() {
            event::status(&format!("discarded the {edited}"));
        }
        return Ok(());
    };
    if !edits.refused.is_empty() {
        let why = "a patch takes no links, no odd names, and at most 256 MiB";
        event::warn(&format!("left out {}: {why}", list(&edits.refused)));
    }
    if paths.is_empty() {
        let fate = if path.is_file() { "is left as it was" } else { "is not written" };
        event::status(&format!("nothing was edited, so {path} {fate}"));
        return Ok(());
    }
    files::write(path, patch)?;
    event::status(&format!("saved the {edited}"));
    let apply =
        format!("git apply {}", quote(std::path::absolute(path)?.to_str().unwrap_or_default()));
    let side = if asked.is_on_base { ", on the base" } else { "" };
    event::status(&format!(
        "the code under test could write there too, so read it first; then, at the top of the repository{side}: {apply}"
    ));
    Ok(())
}

fn list(paths: &[String]) -> String {
    one_line(&paths.join(", "), 600)
}
