//! A guest's directories.

use super::stage::Owner;
use super::teardown::RunDir;
use crate::model::Isolation;
use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use std::fs;
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};

/// What a guest's tree and state start from. Each directory holds `workspace` and `state`.
#[derive(Clone)]
pub enum Layers {
    Cold,
    /// They are written here, to become a warm cache.
    Building(Utf8PathBuf),
    /// A warm cache, which the guest only reads. A microVM may copy the tree to its own disk.
    Over {
        old: Utf8PathBuf,
        copies_tree: bool,
    },
    /// They start as the warm cache `old`, and become `new`. Where those are the same directory,
    /// the guest works in it.
    Advancing {
        old: Utf8PathBuf,
        new: Utf8PathBuf,
    },
}

impl Layers {
    /// The warm cache that the guest's own layer lies over.
    pub fn below(&self) -> Option<&Utf8PathBuf> {
        match self {
            Self::Over { old, .. } => Some(old),
            Self::Advancing { old, new } if old != new => Some(old),
            _ => None,
        }
    }

    /// Whether a microVM's tree is an overlay, and not on its own disk alone.
    pub fn overlays_tree(&self) -> bool {
        matches!(self, Self::Over { copies_tree: false, .. })
    }

    /// Where they are to be kept.
    pub fn draft(&self) -> Option<&Utf8PathBuf> {
        match self {
            Self::Building(new) | Self::Advancing { new, .. } => Some(new),
            _ => None,
        }
    }

    /// Whether the guest has a tree without being given one.
    pub fn is_warm(&self) -> bool {
        matches!(self, Self::Over { .. } | Self::Advancing { .. })
    }
}

/// The same four places, as the host or as the guest names them.
#[derive(Clone, Debug)]
pub struct Places {
    /// The tree under test.
    pub workspace: Utf8PathBuf,
    /// HOME, dependencies and build output.
    pub state: Utf8PathBuf,
    /// Read-only for the guest: scripts and later input.
    pub inbox: Utf8PathBuf,
    /// The env-file and copied logins. Removed even under `--keep`.
    pub secrets: Utf8PathBuf,
}

#[derive(Clone)]
pub struct Layout {
    /// Holds the places, and what a backend keeps for itself.
    pub dir: Utf8PathBuf,
    pub host: Places,
    pub guest: Places,
    /// The directory that holds `workspace`, `state` and the temporary directories in the guest.
    pub top: Utf8PathBuf,
    /// By their paths from `top`. The first is TMPDIR.
    pub temporary: &'static [&'static str],
    pub isolation: Isolation,
    pub owner: Owner,
    /// Random, so that no output looks like the end of a step by accident.
    pub marker: String,
}

pub const GUEST_ROOT: &str = "/workspace";
pub const GUEST_TOOLS: &str = "/observe-tools";
pub const GUEST_WARM: &str = "/observe-warm";
pub const GUEST_PACKAGES: &str = "/observe-packages";
/// Where a microVM copies what is to outlive it.
pub const GUEST_OUT: &str = "/observe-out";

impl Layout {
    pub fn create(
        run_dir: &RunDir,
        isolation: Isolation,
        owner: Owner,
        layers: &Layers,
    ) -> Result<Self> {
        let dir = run_dir.subdir("guest")?;
        let writable = layers.draft().unwrap_or(&dir);
        let host = Places {
            workspace: writable.join("workspace"),
            state: writable.join("state"),
            inbox: dir.join("inbox"),
            secrets: dir.join("secrets"),
        };
        run_dir.remove_at_end(&host.secrets)?;
        for path in
            [&host.workspace, &host.state, &host.inbox, &host.inbox.join("steps"), &host.secrets]
        {
            if layers.is_warm() && path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
                continue;
            }
            let mode = if *path == host.secrets { 0o700 } else { 0o755 };
            fs::DirBuilder::new()
                .mode(mode)
                .create(path)
                .with_context(|| format!("cannot create {path}"))?;
            owner.give(path)?;
        }
        let guest = match isolation {
            Isolation::None => host.clone(),
            _ => Places {
                workspace: GUEST_ROOT.into(),
                state: "/state".into(),
                inbox: "/observe".into(),
                secrets: "/secrets".into(),
            },
        };
        let (top, temporary): (_, &[_]) = match isolation {
            Isolation::None => (dir.clone(), &["tmp"]),
            _ => ("/".into(), &["tmp", "var/tmp", "run", "dev/shm"]),
        };
        let marker = crate::text::digest(dir.as_str())[..24].to_owned();
        Ok(Self { dir, host, guest, top, temporary, isolation, owner, marker })
    }

    /// What HOME holds at first, in the shape of `top`. It stays in the inbox, so that HOME can be
    /// put back.
    pub fn seed(&self) -> Utf8PathBuf {
        self.host.inbox.join("seed")
    }

    /// Writes a file into the inbox and returns the guest's path for it.
    pub fn send(&self, name: &str, content: impl AsRef<[u8]>) -> Result<Utf8PathBuf> {
        self.write(&self.host.inbox.join(name), content)?;
        Ok(self.guest.inbox.join(name))
    }

    /// The same, for a file that the guest can start if it begins with `#!`.
    pub fn send_program(&self, name: &str, content: &str) -> Result<()> {
        let path = self.host.inbox.join(name);
        if fs::read(&path).is_ok_and(|sent| sent == content.as_bytes()) {
            return Ok(());
        }
        self.write(&path, content)?;
        if content.starts_with("#!") {
            fs::set_permissions(&path, fs::Permissions::from_mode(0o755))?;
        }
        Ok(())
    }

    /// The same, for a file of the host's, with its permissions.
    pub(super) fn send_file(&self, name: &str, original: &std::path::Path) -> Result<()> {
        let path = self.host.inbox.join(name);
        self.make_parents(&path)?;
        fs::copy(original, &path).map(drop).with_context(|| format!("cannot write {path}"))
    }

    pub(super) fn write(&self, path: &Utf8Path, content: impl AsRef<[u8]>) -> Result<()> {
        self.make_parents(path)?;
        fs::write(path, content).with_context(|| format!("cannot write {path}"))?;
        Ok(self.owner.give(path)?)
    }

    pub(super) fn make_parents(&self, path: &Utf8Path) -> Result<()> {
        let missing: Vec<&Utf8Path> =
            path.ancestors().skip(1).take_while(|dir| !dir.exists()).collect();
        anyhow::ensure!(!missing.contains(&self.dir.as_path()), "the staging directory is gone");
        Ok(missing
            .into_iter()
            .rev()
            .try_for_each(|dir| fs::create_dir(dir).and_then(|()| self.owner.give(dir)))?)
    }

    pub fn has_secrets(&self) -> Result<bool> {
        Ok(self.host.secrets.read_dir()?.next().is_some())
    }
}
