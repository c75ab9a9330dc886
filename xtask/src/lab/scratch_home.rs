//! A HOME for trials on the host. It links to what the real one holds, so that toolchains and
//! logins work, while what a test adds there is the trial's own and goes with it.

use super::sandbox::export;
use crate::boundary::Layout;
use crate::config::var;
use anyhow::Result;
use camino::Utf8Path;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

/// Programs make their own directories in these, so these are no links themselves.
const SHARED_BY_PROGRAMS: &[&str] = &[
    ".cache",
    ".config",
    ".local",
    ".local/share",
    ".local/state",
    "Library",
    "Library/Application Support",
    "Library/Caches",
];

/// Each with the place in the scratch HOME that stands in for it.
const XDG_VARIABLES: [(&str, &str); 4] = [
    ("XDG_CACHE_HOME", ".cache"),
    ("XDG_CONFIG_HOME", ".config"),
    ("XDG_DATA_HOME", ".local/share"),
    ("XDG_STATE_HOME", ".local/state"),
];

/// Returns the lines of `sh` that point a guest at it.
pub fn create(layout: &Layout) -> Result<String> {
    let home = layout.host.state.join("home");
    let mut exports = export("HOME", home.as_str());
    let mut originals: Vec<_> = var("HOME").map(|real| ("", real)).into_iter().collect();
    for (name, place) in XDG_VARIABLES {
        if let Some(real) = var(name) {
            exports += &export(name, home.join(place).as_str());
            originals.insert(0, (place, real));
        }
    }
    for scratch in [home, layout.seed().join("state/home")] {
        fs::create_dir_all(&scratch)?;
        for (place, real) in originals.iter().filter(|(_, real)| real.starts_with('/')) {
            mirror(real.as_ref(), &scratch, place.as_ref())?;
        }
    }
    Ok(exports)
}

/// Links each entry of `real` into `place` in the scratch HOME, unless that has the name already.
fn mirror(real: &Path, scratch: &Utf8Path, place: &Path) -> Result<()> {
    fs::create_dir_all(scratch.as_std_path().join(place))?;
    for entry in fs::read_dir(real).into_iter().flatten().flatten() {
        let inner = place.join(entry.file_name());
        let link = scratch.as_std_path().join(&inner);
        if SHARED_BY_PROGRAMS.iter().any(|name| inner == Path::new(name)) && entry.path().is_dir() {
            mirror(&entry.path(), scratch, &inner)?;
        } else if link.symlink_metadata().is_err() {
            symlink(entry.path(), link)?;
        }
    }
    Ok(())
}
