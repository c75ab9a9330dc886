//! The host's toolchains for the namespace backend, found from PATH without running anything.
//!
//! The shims of version managers only lead to the real programs.

mod choice;
mod finder;
mod shares;
#[cfg(test)]
mod tests;

pub use choice::{Choice, Versions, Want, choose, first_on_path, managed};
pub use finder::{Finder, Toolchain};
pub use shares::Toolchains;

use super::host::{Host, children, read};
use camino::{Utf8Path, Utf8PathBuf};
use finder::name_of;
use std::collections::BTreeSet;

const SYSTEM_PATH: &[&str] = &["/usr/local/bin", "/usr/bin", "/bin"];
/// The parts of pyenv and its relatives that a shim needs.
const SHIM_PARTS: &[&str] = &["bin", "libexec", "plugins", "shims", "version", "versions"];
/// Managers with pyenv's layout.
const SHIM_MANAGERS: &[&str] = &["pyenv", "nodenv", "goenv", "rbenv"];

/// `chosen` are programs that a project uses in place of those on PATH.
pub fn find<'a>(
    host: &'a Host,
    checkout: &'a Utf8Path,
    known: impl Iterator<Item = &'a Toolchain> + Clone,
    chosen: &[Utf8PathBuf],
) -> Toolchains {
    let mut finder = Finder::new(host, checkout, known.clone().collect());
    let mut seen = BTreeSet::new();
    for dir in host.search_path().chain(SYSTEM_PATH.iter().map(Utf8Path::new)) {
        if seen.insert(dir.as_str())
            && !is_windows_drive(dir)
            && let Some(route) = finder.shares.route(dir)
            && !finder.add_shims(&route.real)
        {
            finder.add_path_entry(dir);
        }
    }
    for toolchain in known {
        (toolchain.add_rest)(&mut finder);
    }
    for program in chosen {
        finder.add_program(program);
    }
    Toolchains { path: finder.path, env: finder.env, ..finder.shares.finish() }
}

/// WSL puts Windows on PATH. Listing it takes seconds, and nothing there runs in a guest.
fn is_windows_drive(dir: &Utf8Path) -> bool {
    dir.as_str().strip_prefix("/mnt/").is_some_and(|rest| rest.find('/') == Some(1))
}

impl Finder<'_> {
    /// Whether `dir` holds a version manager's shims, which are then dealt with.
    fn add_shims(&mut self, dir: &Utf8Path) -> bool {
        let Some(root) = dir.parent() else { return false };
        match name_of(dir) {
            "shims" if root.join("versions").is_dir() => self.add_working_shims(root),
            "shims" if root.join("installs").is_dir() => self.bypass_shims(&root.join("installs")),
            "bin" if dir.join("volta-shim").exists() => {
                self.bypass_shims(&root.join("tools/image"))
            }
            _ => return false,
        }
        true
    }

    /// These shims work in a guest, where they honour the tree's own pin.
    fn add_working_shims(&mut self, root: &Utf8Path) {
        if !self.shares.bind(&root.join("shims")) {
            return;
        }
        for part in SHIM_PARTS {
            self.shares.bind(&root.join(part));
        }
        for version in children(&root.join("versions")) {
            if version.is_symlink() {
                self.add_linked_installation(&version);
            }
            self.withhold_settings(&version);
            for env in children(&version.join("envs")) {
                self.withhold_settings(&env);
            }
        }
        for manager in SHIM_MANAGERS.iter().filter(|manager| name_of(root).contains(**manager)) {
            self.shares.bind(&root.join(format!("{manager}.d")));
            let prefix = manager.to_uppercase();
            self.set(&format!("{prefix}_ROOT"), root);
            let chosen = format!("{prefix}_VERSION");
            if let Some(version) = self.host.var(&chosen) {
                self.set(&chosen, version);
            }
        }
        self.path.push(root.join("shims"));
    }

    /// The shims of asdf, mise and Volta need the user's home, so the real programs go on PATH.
    fn bypass_shims(&mut self, installs: &Utf8Path) {
        let files =
            [Some(self.checkout.join(".tool-versions")), self.host.in_home(".tool-versions")];
        let pins: Vec<String> = files.iter().flatten().filter_map(|file| read(file)).collect();
        for tool in children(installs) {
            let pinned = pins.iter().flat_map(|text| text.lines()).find_map(|line| {
                let mut words = line.split_whitespace();
                if words.next()? == name_of(&tool) { words.next() } else { None }
            });
            let versions = children(&tool);
            let chosen = versions.iter().find(|version| Some(name_of(version)) == pinned);
            let Some(version) = chosen.or(versions.iter().max_by_key(|path| numbers_in(path)))
            else {
                continue;
            };
            let dirs = [version.join("bin"), version.join("go/bin"), version.clone()];
            if let Some(dir) = dirs.iter().find(|dir| dir.is_dir()) {
                self.add_path_entry(dir);
            }
        }
    }
}

fn numbers_in(version: &Utf8Path) -> Vec<u32> {
    name_of(version).split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect()
}
