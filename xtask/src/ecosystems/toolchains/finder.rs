//! What to share for one entry of PATH: an installation's code, or single programs.

use super::shares::{Shares, is_system};
use crate::ecosystems::host::{Host, children, inside, is_program, read};
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;

/// What an ecosystem knows of its toolchain on a host.
pub struct Toolchain {
    pub program: &'static str,
    /// A script in a home directory often has a token written in it, so only these are shared.
    pub tools: &'static [&'static str],
    /// A path that marks a prefix as a toolchain's own, and what holds code there besides [`CODE`].
    pub markers: &'static [(&'static str, &'static [&'static str])],
    /// Where package managers keep settings, and so logins, inside a prefix.
    pub settings: &'static [&'static str],
    /// Shares what PATH does not lead to.
    pub add_rest: fn(&mut Finder),
}

/// Java, conda and Homebrew, which any command may use.
const OTHERS: Toolchain = Toolchain {
    program: "java",
    tools: &["java"],
    markers: &[
        ("conda-meta", &["ssl", "go", "compiler_compat", "x86_64-conda-linux-gnu"]),
        ("conda-meta", &["aarch64-conda-linux-gnu"]),
        ("Cellar", &["Cellar", "opt"]),
        ("lib/jvm.cfg", &["conf", "release"]),
    ],
    settings: &[".condarc"],
    add_rest: |_| {},
};
/// The parts of an installation that hold code. `etc`, `var` and dot files are not among them.
const CODE: &[&str] =
    &["bin", "sbin", "lib", "lib64", "libexec", "include", "share", "pyvenv.cfg", "package.json"];
/// Each loose program costs a mount.
const MAX_LOOSE_PROGRAMS: usize = 200;

pub struct Finder<'a> {
    pub host: &'a Host,
    pub checkout: &'a Utf8Path,
    pub shares: Shares<'a>,
    pub(super) path: Vec<Utf8PathBuf>,
    pub(super) env: BTreeMap<String, String>,
    known: Vec<&'a Toolchain>,
    /// Whether each prefix that was looked at is an installation.
    prefixes: BTreeMap<String, bool>,
}

impl<'a> Finder<'a> {
    pub(super) fn new(host: &'a Host, checkout: &'a Utf8Path, known: Vec<&'a Toolchain>) -> Self {
        let (shares, path, env) = (Shares::new(host), Vec::new(), BTreeMap::new());
        Self { host, checkout, shares, path, env, known, prefixes: BTreeMap::new() }
    }

    pub fn set(&mut self, name: &str, value: impl ToString) {
        self.env.insert(name.into(), value.to_string());
    }

    fn toolchains(&self) -> impl Iterator<Item = &'a Toolchain> + use<'a> {
        self.known.clone().into_iter().chain([&OTHERS])
    }

    /// What a tool has downloaded, and a guest could not. `variable` names the directory.
    pub fn add_downloads(&mut self, variable: &str, default: Option<Utf8PathBuf>) {
        let Some(dir) = self.host.path_in(variable).or(default) else { return };
        if self.shares.bind(&dir) {
            for prefix in children(&dir) {
                self.withhold_settings(&prefix);
            }
            self.set(variable, dir);
        }
    }

    pub fn add_linked_installation(&mut self, link: &Utf8Path) {
        if let Some(route) = self.shares.route(link)
            && self.add_installation(&route.real)
        {
            self.shares.keep_links(route);
        }
    }

    pub(super) fn add_path_entry(&mut self, dir: &Utf8Path) {
        let Some(route) = self.shares.route(dir) else { return };
        let real = route.real.clone();
        let usable = if is_system(&real) {
            self.follow_system_links(&real);
            true
        } else {
            self.shares.has(&real) || self.add_owner(&real) || self.add_loose_programs(&real)
        };
        if usable {
            self.shares.keep_links(route);
            self.path.push(dir.to_owned());
        }
    }

    /// A program in a system directory can be a link to an installation elsewhere.
    fn follow_system_links(&mut self, dir: &Utf8Path) {
        let programs = match dir.as_str() {
            "/usr/local/bin" => children(dir),
            "/usr/bin" => self.known.iter().map(|known| dir.join(known.program)).collect(),
            _ => Vec::new(),
        };
        for program in programs.iter().filter(|program| program.is_symlink()) {
            if program.canonicalize_utf8().is_ok_and(|real| !is_system(&real)) {
                self.add_program(program);
            }
        }
        if dir.ends_with("bin")
            && let Some(prefix) = dir.parent()
        {
            self.withhold_settings(prefix);
        }
    }

    /// Shares the installation that the real directory `dir` is part of, if there is one.
    fn add_owner(&mut self, dir: &Utf8Path) -> bool {
        if inside(dir, Utf8Path::new("/nix/store")) {
            return self.shares.bind(Utf8Path::new("/nix/store"));
        }
        if let Some((above, _)) = format!("{dir}/").split_once("/node_modules/") {
            return self.shares.bind(&Utf8Path::new(above).join("node_modules"));
        }
        dir.parent().is_some_and(|prefix| self.add_installation(prefix)) && self.shares.has(dir)
    }

    /// Shares the code under a real prefix, if it is a toolchain's own.
    fn add_installation(&mut self, prefix: &Utf8Path) -> bool {
        if let Some(&known) = self.prefixes.get(prefix.as_str()) {
            return known;
        }
        let is_own = self.host.may_share(prefix) && !prefix.ends_with(".local");
        let markers = self.toolchains().flat_map(|toolchain| toolchain.markers);
        let marked: Vec<_> = markers.filter(|(marker, _)| prefix.join(marker).exists()).collect();
        let found = is_own && (!marked.is_empty() || is_unmarked_installation(prefix));
        self.prefixes.insert(prefix.to_string(), found);
        if !found {
            return false;
        }
        for part in CODE.iter().chain(marked.iter().flat_map(|(_, parts)| *parts)) {
            self.shares.bind(&prefix.join(part));
        }
        self.withhold_settings(prefix);
        self.add_base_python(prefix);
        true
    }

    pub(super) fn withhold_settings(&mut self, prefix: &Utf8Path) {
        for name in self.toolchains().flat_map(|toolchain| toolchain.settings) {
            self.shares.withhold(&prefix.join(name));
        }
    }

    /// A virtual environment runs on the Python that made it.
    fn add_base_python(&mut self, prefix: &Utf8Path) {
        let Some(config) = read(&prefix.join("pyvenv.cfg")) else { return };
        self.add_program(&prefix.join("bin/python"));
        let mut pairs = config.lines().filter_map(|line| line.split_once('='));
        let home = pairs.find(|(key, _)| key.trim() == "home").map(|(_, dir)| dir.trim());
        if let Some(route) = home.and_then(|dir| self.shares.route(dir.as_ref()))
            && !is_system(&route.real)
            && self.add_owner(&route.real)
        {
            self.shares.keep_links(route);
        }
    }

    /// A directory such as `~/.local/bin` holds anything, so its programs are judged one by one.
    fn add_loose_programs(&mut self, dir: &Utf8Path) -> bool {
        if !self.host.may_share(&dir.join("-")) {
            return false;
        }
        let mut entries = children(dir);
        let total = entries.len();
        if total > MAX_LOOSE_PROGRAMS {
            entries.retain(|entry| self.is_known_tool(entry));
        }
        let shared = entries.iter().filter(|entry| self.add_program(entry)).count();
        if shared > 0 && shared == total {
            self.shares.bind(dir);
        }
        if shared > 0 {
            self.add_neighbours(dir);
        }
        shared > 0
    }

    /// Where installers put the code of programs that they drop in a shared directory.
    fn add_neighbours(&mut self, dir: &Utf8Path) {
        if dir.ends_with("pnpm") {
            for part in [".tools", "global"] {
                self.shares.bind(&dir.join(part));
            }
        }
        let Some(prefix) = dir.parent() else { return };
        let is_python = |path: &Utf8PathBuf| name_of(path).starts_with("python3");
        for library in children(&prefix.join("lib")) {
            let is_code = is_python(&library)
                || name_of(&library) == "rustlib"
                || name_of(&library).contains(".so");
            if is_code && self.shares.bind(&library) && is_python(&library) {
                self.env.entry("PYTHONUSERBASE".into()).or_insert(prefix.to_string());
            }
        }
    }

    /// Whether the guest will find this program.
    pub(super) fn add_program(&mut self, program: &Utf8Path) -> bool {
        let Some(route) = self.shares.route(program) else { return false };
        let real = route.real.clone();
        let shared = is_program(&real)
            && (self.shares.has(&real)
                || real.parent().is_some_and(|dir| self.add_owner(dir))
                || self.add_single_file(&real, self.is_known_tool(program)));
        if shared {
            self.shares.keep_links(route);
        }
        shared
    }

    fn is_known_tool(&self, program: &Utf8Path) -> bool {
        self.toolchains().any(|toolchain| toolchain.tools.contains(&name_of(program)))
    }

    fn add_single_file(&mut self, real: &Utf8Path, is_known: bool) -> bool {
        let mut start = [0; 256];
        let length = std::fs::File::open(real).and_then(|mut file| file.read(&mut start));
        let start = &start[..length.unwrap_or(0)];
        if start.starts_with(b"\x7fELF") {
            return self.shares.bind(real);
        }
        let Some(line) = start.strip_prefix(b"#!") else { return false };
        let is_public = real.metadata().is_ok_and(|meta| meta.permissions().mode() & 0o004 != 0);
        let is_safe = is_known || (is_public && !self.host.is_in_a_home(real));
        if !(is_safe && self.shares.bind(real)) {
            return false;
        }
        if let Some(interpreter) = String::from_utf8_lossy(line).split_whitespace().next() {
            self.add_program(interpreter.as_ref());
        }
        true
    }
}

fn is_unmarked_installation(prefix: &Utf8Path) -> bool {
    let is_python = |library: &Utf8PathBuf| library.join("os.py").exists();
    (inside(prefix, Utf8Path::new("/opt")) && prefix != "/opt")
        || children(&prefix.join("lib")).iter().any(is_python)
}

pub(super) fn name_of(path: &Utf8Path) -> &str {
    path.file_name().unwrap_or_default()
}
