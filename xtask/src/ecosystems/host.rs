//! The user's environment and files, as a value that tests can make up.

use crate::config::cache;
use crate::text::decode;
use camino::{Utf8Path, Utf8PathBuf};
use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

/// The guest has its own of these, so nothing of the host's is mounted in them.
const GUEST_OWNED: &[&str] = &["/workspace", "/state", "/observe", "/proc", "/sys", "/dev", "/etc"];

pub struct Host {
    pub env: BTreeMap<String, String>,
    /// Real paths that no guest may see any part of.
    private: Vec<Utf8PathBuf>,
    real_home: Option<Utf8PathBuf>,
}

impl Host {
    pub fn current(checkout: Option<&Utf8Path>) -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        let private = checkout.map(Utf8Path::to_owned).into_iter().chain(cache::root().ok());
        Self::new(std::env::vars_os().filter_map(text).collect(), private.collect())
    }

    pub fn new(env: BTreeMap<String, String>, private: Vec<Utf8PathBuf>) -> Self {
        let real = |path: Utf8PathBuf| path.canonicalize_utf8().unwrap_or(path);
        let private = private.into_iter().map(real).collect();
        let host = Self { env, private, real_home: None };
        Self { real_home: host.path_in("HOME").map(real), ..host }
    }

    /// Empty counts as unset.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// The absolute path that a variable holds.
    pub fn path_in(&self, name: &str) -> Option<Utf8PathBuf> {
        self.var(name).map(Utf8PathBuf::from).filter(|path| path.is_absolute())
    }

    pub fn in_home(&self, relative: &str) -> Option<Utf8PathBuf> {
        Some(self.path_in("HOME")?.join(relative))
    }

    /// The path in `variable`, or its default under the home directory.
    pub fn place(&self, variable: &str, default: &str) -> Option<Utf8PathBuf> {
        self.path_in(variable).or_else(|| self.in_home(default))
    }

    pub fn in_config(&self, relative: &str) -> Option<Utf8PathBuf> {
        Some(self.place("XDG_CONFIG_HOME", ".config")?.join(relative))
    }

    /// Relative entries would name the checkout, so they are left out.
    pub fn search_path(&self) -> impl Iterator<Item = &Utf8Path> {
        let entries = self.var("PATH").unwrap_or_default().split(':').map(Utf8Path::new);
        entries.filter(|entry| entry.is_absolute())
    }

    pub fn program(&self, name: &str) -> Option<Utf8PathBuf> {
        self.search_path().map(|dir| dir.join(name)).find(|path| is_program(path))
    }

    /// HOME can be a temporary directory, so the usual places for homes count as well.
    pub fn is_home(&self, real: &Utf8Path) -> bool {
        let holds_homes = |parent: &Utf8Path| matches!(parent.as_str(), "/home" | "/var/home");
        self.real_home.as_deref() == Some(real)
            || real == "/root"
            || real.parent().is_some_and(holds_homes)
    }

    pub fn is_in_a_home(&self, real: &Utf8Path) -> bool {
        real.ancestors().any(|dir| self.is_home(dir))
    }

    /// Whether a guest may have this path: it is no home, and overlaps nothing private.
    pub fn may_share(&self, real: &Utf8Path) -> bool {
        let overlaps = |other: &Utf8Path| inside(real, other) || inside(other, real);
        !self.is_home(real)
            && !matches!(real.as_str(), "/home" | "/var" | "/var/home" | "/tmp" | "/run")
            && !self.real_home.as_deref().is_some_and(|home| inside(home, real))
            && !self.private.iter().any(|path| overlaps(path))
            && !GUEST_OWNED.iter().any(|path| overlaps(Utf8Path::new(path)))
    }
}

/// `starts_with` for paths in normal form. That one is too slow in an unoptimised build.
pub fn inside(path: &Utf8Path, dir: &Utf8Path) -> bool {
    let rest = path.as_str().strip_prefix(dir.as_str().trim_end_matches('/'));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

pub fn is_program(path: &Utf8Path) -> bool {
    path.metadata().is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0)
}

/// A directory's entries in order, or none if it cannot be read.
pub fn children(dir: &Utf8Path) -> Vec<Utf8PathBuf> {
    let entries = dir.read_dir_utf8().into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.into_path()).collect();
    paths.sort_by(|a, b| a.as_str().cmp(b.as_str()));
    paths
}

pub fn read(path: &Utf8Path) -> Option<String> {
    if path.is_file() { Some(decode(&std::fs::read(path).ok()?)) } else { None }
}

/// A made-up machine in a temporary directory, with a `home` and a `checkout` in it.
#[cfg(test)]
pub struct Fixture {
    pub root: Utf8PathBuf,
    _guard: tempfile::TempDir,
}

#[cfg(test)]
impl Fixture {
    /// Content `-> TARGET` makes a link, and a program is executable. `@/` stands for the root.
    pub fn new(files: &[(&str, &str)]) -> Self {
        // Not TMPDIR, which inside a guest may lie in a directory that is never shared.
        let guard = tempfile::tempdir_in("/tmp").unwrap();
        let root = Utf8PathBuf::try_from(guard.path().canonicalize().unwrap()).unwrap();
        let fixture = Self { root, _guard: guard };
        for (path, content) in [("home/.profile", ""), ("checkout/file", "")].iter().chain(files) {
            fixture.write(path, content);
        }
        fixture
    }

    pub fn write(&self, path: &str, content: &str) {
        let (path, content) = (self.root.join(path), self.expand(content));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        if let Some(target) = content.strip_prefix("-> ") {
            return std::os::unix::fs::symlink(target, path).unwrap();
        }
        // By a child, so that no other test's fork inherits a descriptor and keeps the file busy.
        duct::cmd!("/bin/sh", "-c", r#"printf %s "$1" > "$0""#, &path, &content).run().unwrap();
        if content.starts_with("#!") || content.starts_with("\x7fELF") {
            std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
        }
    }

    pub fn expand(&self, text: &str) -> String {
        text.replace("@/", &format!("{}/", self.root))
    }

    pub fn host(&self, env: &[(&str, &str)]) -> Host {
        let env = [("HOME", "@/home")].iter().chain(env);
        let env = env.map(|(name, value)| (name.to_string(), self.expand(value))).collect();
        Host::new(env, vec![self.root.join("checkout"), self.root.join("home/.cache/ours")])
    }
}
