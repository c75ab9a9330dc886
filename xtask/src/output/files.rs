//! The files that the user asked for.

use crate::exit::{cannot_observe, usage};
use anyhow::Result;
use camino::Utf8Path;
use rustix::fs::{Access, access};
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use tempfile::NamedTempFile;

/// Fails now if writing `path` would fail after a long run. It changes nothing.
pub fn check(path: &Utf8Path) -> Result<()> {
    let refuse = |why: String| usage(format!("cannot write {path}: {why}"), "choose another path");
    if path.is_dir() || path.as_str().ends_with('/') {
        return Err(refuse("it is a directory".into()));
    }
    if is_stream(path) {
        return Ok(());
    }
    let nearest = directory_of(path).ancestors().find(|dir| dir.exists()).unwrap_or(".".into());
    if !nearest.is_dir() {
        return Err(refuse(format!("{nearest} is not a directory")));
    }
    access(nearest.as_std_path(), Access::WRITE_OK).map_err(|error| refuse(error.to_string()))
}

/// Replaces the file in one step, so that no reader sees half a report and no link is followed.
pub fn write(path: &Utf8Path, content: impl AsRef<[u8]>) -> Result<()> {
    let content = content.as_ref();
    let replace = || draft(path, content, 0o666)?.persist(path).map(drop).map_err(Into::into);
    let written = if is_stream(path) { append(path.as_str(), content) } else { replace() };
    written.map_err(|error| {
        let hint = "check the path and the free disk space";
        cannot_observe(format!("cannot write {path}: {error}"), hint)
    })
}

/// A whole new file beside `path`, ready to take its place. The umask applies to `mode`.
pub fn draft(path: &Utf8Path, content: impl AsRef<[u8]>, mode: u32) -> io::Result<NamedTempFile> {
    let (dir, permissions) = (directory_of(path), fs::Permissions::from_mode(mode));
    fs::create_dir_all(dir)?;
    let mut draft = tempfile::Builder::new().permissions(permissions).tempfile_in(dir)?;
    draft.write_all(content.as_ref())?;
    Ok(draft)
}

pub fn append(path: &str, content: impl AsRef<[u8]>) -> io::Result<()> {
    fs::File::options().create(true).append(true).open(path)?.write_all(content.as_ref())
}

/// A device, a pipe or an open descriptor, which must not be replaced.
fn is_stream(path: &Utf8Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| path.starts_with(start))
        || path.symlink_metadata().is_ok_and(|found| !found.is_file() && !found.is_symlink())
}

fn directory_of(path: &Utf8Path) -> &Utf8Path {
    path.parent().filter(|dir| !dir.as_str().is_empty()).unwrap_or(".".into())
}
