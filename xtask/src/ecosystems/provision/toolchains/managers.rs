//! Version managers, whose programs on PATH only lead to the real ones.

use super::Finder;
use super::programs::name_of;
use crate::ecosystems::provision::host::{children, read};
use camino::Utf8Path;

/// The parts of pyenv and its relatives that a shim needs.
const SHIM_PARTS: &[&str] = &["bin", "libexec", "plugins", "shims", "version", "versions"];
/// Managers with pyenv's layout.
const SHIM_MANAGERS: &[&str] = &["pyenv", "nodenv", "goenv", "rbenv"];

impl Finder<'_> {
    pub(super) fn add_rustup(&mut self) {
        let cargo_home = self.host.cargo_prefix();
        for home in cargo_home.iter().chain(&self.host.place("CARGO_HOME", ".cargo")) {
            for name in ["credentials.toml", "credentials", "config.toml", "config"] {
                self.shares.withhold(&home.join(name));
            }
        }
        let Some(home) = self.host.rustup_home() else { return };
        if !self.shares.bind(&home.join("toolchains")) {
            return;
        }
        self.shares.bind(&home.join("settings.toml"));
        for linked in children(&home.join("toolchains")).iter().filter(|path| path.is_symlink()) {
            self.add_linked_installation(linked);
        }
        self.set("RUSTUP_HOME", &home);
        self.set("RUSTUP_AUTO_INSTALL", 0);

        // `cargo xtask` always sets this, and in the guest it would beat the tree's own pin.
        let Some(active) = self.host.var("RUSTUP_TOOLCHAIN") else { return };
        let settings = read(&home.join("settings.toml")).unwrap_or_default();
        let is_default = settings.contains(&format!("default_toolchain = \"{active}\""));
        let pins = ["rust-toolchain", "rust-toolchain.toml"];
        if !is_default && !pins.iter().any(|pin| self.checkout.join(pin).exists()) {
            self.set("RUSTUP_TOOLCHAIN", active);
        }
    }

    /// Interpreters and browsers that tools have downloaded, and that a guest could not.
    pub(super) fn add_downloads(&mut self) {
        let under = |variable, default, name| Some(self.host.place(variable, default)?.join(name));
        for (variable, default) in [
            ("UV_PYTHON_INSTALL_DIR", under("XDG_DATA_HOME", ".local/share", "uv/python")),
            ("PLAYWRIGHT_BROWSERS_PATH", under("XDG_CACHE_HOME", ".cache", "ms-playwright")),
        ] {
            let Some(dir) = self.host.path_in(variable).or(default) else { continue };
            if self.shares.bind(&dir) {
                children(&dir).iter().for_each(|prefix| self.withhold_settings(prefix));
                self.set(variable, dir);
            }
        }
        self.set("UV_PYTHON_DOWNLOADS", "never");
    }

    /// Whether `dir` holds a version manager's shims, which are then dealt with.
    pub(super) fn add_shims(&mut self, dir: &Utf8Path) -> bool {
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
            children(&version.join("envs")).iter().for_each(|env| self.withhold_settings(env));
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
                (words.next()? == name_of(&tool)).then(|| words.next())?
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

    fn add_linked_installation(&mut self, link: &Utf8Path) {
        if let Some(route) = self.shares.route(link)
            && self.add_installation(&route.real)
        {
            self.shares.keep_links(route);
        }
    }
}

fn numbers_in(version: &Utf8Path) -> Vec<u32> {
    name_of(version).split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect()
}
