//! Brings files out of a guest. They cross on its output stream, so the host opens nothing that
//! the guest has touched, and whatever they were there, they are regular files here.

use super::{Ended, Guest};
use anyhow::{Context, Result};
use camino::{Utf8Component, Utf8Path};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

const MAX_BYTES: u64 = 256 << 20;
const MAX_FILES: usize = 20_000;
const TIME_LIMIT: Duration = Duration::from_secs(300);

const SEND: &str = include_str!("guest/send.sh");

/// Runs `script`, which calls `send`, and hands each file to `each`. Returns whether all of
/// them arrived whole.
pub fn fetch(
    guest: &mut Guest,
    script: &str,
    each: &mut dyn FnMut(&str, &mut dyn BufRead) -> Result<()>,
) -> Result<bool> {
    let mut spool = tempfile::tempfile_in(&guest.layout.dir)?;
    let mut room = MAX_BYTES + (1 << 20);
    let ended = guest.without_disk_limit(|guest| {
        guest.run(&format!("{SEND}{script}"), Instant::now() + TIME_LIMIT, &mut |bytes| {
            room = room.saturating_sub(bytes.len() as u64);
            if room > 0 && spool.write_all(bytes).is_ok() {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            }
        })
    })?;
    spool.rewind()?;
    let mut stream = BufReader::with_capacity(1 << 16, spool);
    let mut is_whole = ended != Ended::TimedOut;
    for _ in 0..MAX_FILES {
        let (Some(name), Some(size)) = (field(&mut stream), field(&mut stream)) else {
            return Ok(is_whole);
        };
        let Ok(size) = size.parse() else {
            is_whole = false;
            continue;
        };
        let mut content = (&mut stream).take(size);
        each(&name, &mut content)?;
        std::io::copy(&mut content, &mut std::io::sink())?;
        is_whole &= content.limit() == 0;
    }
    Ok(false)
}

fn field(stream: &mut impl BufRead) -> Option<String> {
    let mut bytes = Vec::new();
    stream.take(8192).read_until(0, &mut bytes).ok()?;
    Some(String::from_utf8_lossy(bytes.strip_suffix(b"\0")?).into())
}

/// Copies the files that `script` sends into `target`. Returns whether they all fitted.
pub fn save(guest: &mut Guest, script: &str, target: &Utf8Path) -> Result<bool> {
    fetch(guest, script, &mut |name, content| {
        let Some(name) = harmless(name) else { return Ok(()) };
        // A name that clashes with an earlier one, or is too long, costs only that file.
        match write_file(target, &name, content) {
            Err(error) if error.kind() == std::io::ErrorKind::StorageFull => {
                Err(error).context("cannot save the artifacts")
            }
            _ => Ok(()),
        }
    })
}

/// Writes below `target`, never through a link and never executable.
pub fn write_file(target: &Utf8Path, name: &str, content: &mut dyn Read) -> std::io::Result<()> {
    let path = target.join(name);
    if path.ancestors().take_while(|above| *above != target).any(Utf8Path::is_symlink) {
        return Err(std::io::ErrorKind::AlreadyExists.into());
    }
    fs::create_dir_all(path.parent().unwrap_or(target))?;
    let _ = fs::remove_file(&path);
    std::io::copy(content, &mut File::create_new(path)?).map(drop)
}

/// A relative path with no hidden part, so that no tool takes an artifact for its config.
fn harmless(name: &str) -> Option<String> {
    let plain = |part| match part {
        Utf8Component::Normal(part) => {
            Some(format!("{}{part}", if part.starts_with('.') { "_" } else { "" }))
        }
        _ => None,
    };
    let name = name.strip_prefix("./")?.replace(char::is_control, "_");
    Some(Utf8Path::new(&name).components().map(plain).collect::<Option<Vec<_>>>()?.join("/"))
        .filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_the_directory_or_become_config() {
        for name in ["/etc/x", "./../x", "./a/../../x", ".//x", "./"] {
            assert_eq!(harmless(name), None, "{name}");
        }
        assert_eq!(harmless("./a/.git/con\x1bfig").unwrap(), "a/_.git/con_fig");
    }
}
