//! A dispatcher script and the files beside it, as they are in the user's checkout.

use super::install::open_directories;
use crate::change::Git;
use crate::exit::usage;
use crate::text::decode;
use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

/// The shared directory of each known layout. It lies beside the script's skill.
const LIBRARIES: &[&str] = &["_lib", "_common"];
const MAX_FILES: usize = 2_000;
const MAX_BYTES: u64 = 64 << 20;

pub struct Bundle {
    /// The checkout, or for a script outside it, the directory that holds all its files.
    root: Utf8PathBuf,
    pub is_in_checkout: bool,
    /// This and all the other paths start at `root`.
    pub script: Utf8PathBuf,
    /// Directories that belong to the dispatcher alone.
    own_dirs: Vec<Utf8PathBuf>,
    pub files: BTreeSet<Utf8PathBuf>,
}

impl Bundle {
    pub fn gather(checkout: &Utf8Path, given: &Utf8Path) -> Result<Self> {
        let checkout = checkout.canonicalize_utf8()?;
        let script = locate(&checkout, given)?;
        let is_in_checkout = script.starts_with(&checkout);
        let dir = script.parent().unwrap_or(&script);
        let own_dirs = known_layout(dir, &checkout);
        let root = match own_dirs.first().and_then(|skill| skill.parent()) {
            _ if is_in_checkout => checkout.as_path(),
            parent => parent.unwrap_or(dir),
        };
        let relative = |path: &Utf8Path| path.strip_prefix(root).unwrap_or(path).to_owned();
        let mut bundle = Self {
            root: root.into(),
            is_in_checkout,
            script: relative(&script),
            own_dirs: own_dirs.iter().map(|dir| relative(dir)).collect(),
            files: BTreeSet::new(),
        };
        for dir in &own_dirs {
            bundle.add_dir(&relative(dir))?;
        }
        // The top of the checkout is the project, and a directory elsewhere may hold anything.
        if own_dirs.is_empty() && is_in_checkout && dir != root {
            bundle.add_dir(&relative(dir))?;
        }
        bundle.drop_ignored();
        bundle.add_with_sources(bundle.script.clone());
        Ok(bundle)
    }

    /// What replaces the tree's version: whole directories where they are the dispatcher's own.
    pub fn entries(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        let is_loose = |file: &&Utf8PathBuf| !self.own_dirs.iter().any(|dir| file.starts_with(dir));
        self.own_dirs.iter().chain(self.files.iter().filter(is_loose))
    }

    pub fn copy_to(&self, target: &Utf8Path) -> Result<()> {
        for dir in &self.own_dirs {
            fs::create_dir_all(target.join(dir))?;
        }
        let mut room = MAX_BYTES;
        for file in &self.files {
            let (from, to) = (self.root.join(file), target.join(file));
            let found = from.metadata().with_context(|| format!("cannot read {from}"))?;
            room = room.checked_sub(found.len()).ok_or_else(|| self.too_large())?;
            fs::create_dir_all(to.parent().unwrap_or(target))?;
            let content = fs::read(&from).with_context(|| format!("cannot read {from}"))?;
            fs::write(&to, runnable(file, content))?;
            let runs = *file == self.script || found.permissions().mode() & 0o100 != 0;
            fs::set_permissions(to, fs::Permissions::from_mode(if runs { 0o755 } else { 0o644 }))?;
        }
        open_directories(target)
    }

    fn add_dir(&mut self, dir: &Utf8Path) -> Result<()> {
        let listing = self.root.join(dir).read_dir_utf8();
        for entry in listing.with_context(|| format!("cannot read {dir}"))?.flatten() {
            let path = dir.join(entry.file_name());
            if matches!(entry.file_name(), ".git" | "node_modules" | "__pycache__") {
                continue;
            } else if entry.file_type()?.is_dir() {
                self.add_dir(&path)?;
            } else if self.may_take(&path) {
                self.files.insert(path);
            }
            if self.files.len() > MAX_FILES {
                return Err(self.too_large());
            }
        }
        Ok(())
    }

    /// A commit can plant a link, so one may lead only to a file that git tracks.
    fn may_take(&self, path: &Utf8Path) -> bool {
        let Ok(real) = self.root.join(path).canonicalize_utf8() else { return false };
        let Ok(target) = real.strip_prefix(&self.root) else { return false };
        real.is_file()
            && !is_private(target)
            && (target == path || !self.is_in_checkout || is_tracked(&self.root, target))
    }

    /// Ignored files are where secrets lie. An ignored script was installed with all its files.
    fn drop_ignored(&mut self) {
        let paths: String = self.files.iter().map(|file| format!("{file}\0")).collect();
        let ignored =
            Git::at(&self.root).bytes(&["check-ignore", "-z", "--stdin"], paths.as_bytes());
        let ignored = String::from_utf8_lossy(&ignored.unwrap_or_default()).into_owned();
        let ignored: BTreeSet<&str> = ignored.split('\0').collect();
        if !ignored.contains(self.script.as_str()) {
            self.files.retain(|file| !ignored.contains(file.as_str()));
        }
    }

    /// Adds a script and, wherever they lie under the root, the scripts that it sources.
    fn add_with_sources(&mut self, script: Utf8PathBuf) {
        let (mut pending, mut seen) = (vec![script], BTreeSet::new());
        while let Some(file) = pending.pop() {
            let text = decode(&fs::read(self.root.join(&file)).unwrap_or_default());
            let dir = file.parent().unwrap_or(&file);
            for name in text.lines().filter_map(sourced) {
                let places = [dir.join(name), name.into()].map(|path| normal(&path));
                let found = places.into_iter().flatten().find(|path| self.may_take(path));
                let is_shareable = |path: &Utf8PathBuf| {
                    Git::at(&self.root).optional(&["check-ignore", "--", path.as_str()]).is_none()
                };
                pending
                    .extend(found.filter(|path| seen.insert(path.clone()) && is_shareable(path)));
            }
            self.files.insert(file);
        }
    }

    fn too_large(&self) -> anyhow::Error {
        let limit = format!("{MAX_FILES} or {} MiB", MAX_BYTES >> 20);
        let cause = format!("the files beside {} are over {limit}", self.script);
        usage(cause, "give the dispatcher a directory of its own")
    }
}

/// No shell runs a script that was checked out with CRLF or saved with a byte-order mark.
fn runnable(path: &Utf8Path, content: Vec<u8>) -> Vec<u8> {
    let first_line = content.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let is_script = path.extension() == Some("sh") || decode(first_line).starts_with("#!");
    let is_clean = !first_line.ends_with(b"\r") && !first_line.starts_with(b"\xef\xbb\xbf");
    if is_script && !is_clean { decode(&content).into() } else { content }
}

/// The script's real path. One inside the checkout may not lead out of it.
fn locate(checkout: &Utf8Path, given: &Utf8Path) -> Result<Utf8PathBuf> {
    let places = [Utf8PathBuf::try_from(std::path::absolute(given)?)?, checkout.join(given)];
    let Some(written) = places.iter().find(|path| path.is_file()) else {
        return Err(usage(
            format!("there is no dispatcher at {given}"),
            "name a script in your checkout; the tree under test is never searched",
        ));
    };
    let real = written.canonicalize_utf8()?;
    let is_in_checkout = normal(written).is_some_and(|path| path.starts_with(checkout));
    let is_safe = |target: &Utf8Path| {
        !is_private(target) && (!written.is_symlink() || is_tracked(checkout, target))
    };
    if is_in_checkout && !real.strip_prefix(checkout).is_ok_and(is_safe) {
        let cause = format!("the dispatcher {given} leads out of the checkout's own files");
        return Err(usage(cause, "if that is intended, pass its real path"));
    }
    Ok(real)
}

fn is_private(path: &Utf8Path) -> bool {
    path.iter().any(|part| part.eq_ignore_ascii_case(".git") || part.starts_with(".env"))
}

fn is_tracked(checkout: &Utf8Path, path: &Utf8Path) -> bool {
    Git::at(checkout).optional(&["ls-files", "--", &format!(":(literal){path}")]).is_some()
}

/// The skill's directory and its library, if the script lies in a known layout.
fn known_layout(script_dir: &Utf8Path, checkout: &Utf8Path) -> Vec<Utf8PathBuf> {
    for skill in script_dir.ancestors().take(2).take_while(|dir| *dir != checkout) {
        let libraries = LIBRARIES.iter().map(|name| skill.with_file_name(name));
        let libraries: Vec<_> = libraries.filter(|dir| dir.is_dir() && !dir.is_symlink()).collect();
        if !libraries.is_empty() {
            return [vec![skill.to_owned()], libraries].concat();
        }
    }
    Vec::new()
}

/// The fixed end of the path in a line such as `. "$(dirname "$0")/lib.sh"`.
fn sourced(line: &str) -> Option<&str> {
    let line = line.trim_start();
    let path = line.strip_prefix(". ").or_else(|| line.strip_prefix("source "))?;
    let fixed = match path.rsplit_once('$') {
        Some((_, expansion)) => expansion.split_once('/')?.1,
        None => path.trim_start_matches([' ', '"', '\'']),
    };
    fixed.split(['"', '\'', ' ', ';']).next().filter(|name| !name.starts_with('/'))
}

/// Without `.` and `..`, or `None` if the path climbs above its start.
fn normal(path: &Utf8Path) -> Option<Utf8PathBuf> {
    let mut plain = Utf8PathBuf::new();
    for part in path.components() {
        match part.as_str() {
            "." => {}
            ".." if plain.as_str().is_empty() => return None,
            ".." => _ = plain.pop(),
            name => plain.push(name),
        }
    }
    Some(plain)
}
