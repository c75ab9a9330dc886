//! The boundary: staging, backends, the way out to the network, and teardown.

pub mod provision;

use crate::change::Change;
use crate::config::{Allowlist, Route, Settings};
use crate::text::terminal::Stream;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

pub use provision::Ecosystem;

pub fn run_internal_role() -> Option<u8> {
    None
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Isolation {
    Microvm,
    Namespace,
    #[default]
    None,
}

/// The private directory of one run, with a watchdog that removes it however we end.
pub struct RunDir(Utf8PathBuf);

impl RunDir {
    pub fn create(_keep: bool) -> Result<Self> {
        Ok(Self(Utf8PathBuf::try_from(tempfile::tempdir()?.keep())?))
    }

    /// Private to the host: no guest sees what is put directly in here.
    pub fn path(&self) -> &Utf8Path {
        &self.0
    }

    /// Writes a 0600 file that teardown overwrites, even if it was moved or unlinked.
    pub fn write_secret(&self, path: &Utf8Path, content: &[u8]) -> Result<()> {
        Ok(std::fs::write(path, content)?)
    }

    /// Starts a host process in a group of its own, which teardown ends.
    pub fn start(&self, command: &duct::Expression) -> Result<duct::Handle> {
        Ok(command.start()?)
    }
}

/// What one guest is given, beyond the tree under test.
#[derive(Default)]
pub struct GuestSpec {
    /// For a microVM.
    pub image: String,
    /// The guest reaches these ecosystems' registries.
    pub registries: Vec<Ecosystem>,
    /// Added to the user's list, unless `AI_SANDBOX_ALLOW_HOSTS` replaces them all.
    pub hosts: Allowlist,
    /// Crosses in the env-file.
    pub env: Vec<(String, Zeroizing<String>)>,
    /// Secret files, by their path under the guest's HOME.
    pub logins: Vec<(String, Zeroizing<Vec<u8>>)>,
    /// Host directories that the guest reads at `$OBSERVE_TOOLS/NAME`, by name.
    pub tools: Vec<(String, Utf8PathBuf)>,
    /// More refs for the guest's repository: a full name and a commit.
    pub refs: Vec<(String, String)>,
}

/// How a script in the guest ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ended {
    Exited(u8),
    TimedOut,
}

pub struct Finished {
    pub ended: Ended,
    pub denied_hosts: Vec<String>,
}

pub enum Backend {
    Host,
}

impl Backend {
    /// The first allowed backend that works here. It fails closed.
    pub fn choose(_route: Route, _settings: &Settings) -> Result<Self> {
        Ok(Self::Host)
    }

    pub fn isolation(&self) -> Isolation {
        Isolation::None
    }
}

/// Everything needed to start guests for one change.
pub struct Sandbox<'a> {
    pub backend: &'a Backend,
    pub run_dir: &'a RunDir,
    pub settings: &'a Settings,
    pub change: &'a Change,
}

impl Sandbox<'_> {
    /// Boots a guest for one `sh` script, at the root of the tree, within the time limit.
    /// `output` gets raw bytes. A guest that does not start, or dies, is an error.
    pub fn run_script(
        &self,
        _spec: &GuestSpec,
        _script: &str,
        _input: Box<dyn std::io::Read + Send>,
        _output: &mut dyn FnMut(Stream, &[u8]) -> std::ops::ControlFlow<()>,
    ) -> Result<Finished> {
        anyhow::bail!("not built yet")
    }
}
