//! Everything that one guest is given. What is not named here does not cross the boundary.

use super::layout::{Layers, Layout};
use super::pty::Pty;
use super::teardown::RunDir;
use crate::change::LOCAL_VARIABLES;
use crate::config::{Allowlist, Settings, is_our_credential};
use crate::model::Incidents;
use camino::Utf8PathBuf;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::time::Duration;
use zeroize::Zeroizing;

pub struct Launch<'a> {
    /// The limits, and the variables that the user forwards.
    pub settings: &'a Settings,
    pub run_dir: &'a RunDir,
    /// With the tree staged in it.
    pub layout: Layout,
    pub layers: Layers,
    pub hosts: Allowlist,
    pub shares: Shares,
    pub secrets: Secrets,
    /// Only a microVM has one.
    pub image: Option<BootImage>,
    /// Lines of `sh` for the end of its boot, such as exports. They hold no secret.
    pub prelude: String,
    /// The one script to run on its streams. Without it, the guest takes steps.
    pub once: Option<String>,
    /// A person will work in it, on a terminal, for as long as they like.
    pub has_terminal: bool,
}

/// What a guest may read of the host. None of it holds a credential.
#[derive(Default)]
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Shares {
    /// Files for a sandbox's HOME, by their path under it.
    pub home_files: BTreeMap<String, String>,
    /// Directories that it finds at `$OBSERVE_TOOLS/NAME`, by name.
    pub tools: Vec<(String, Utf8PathBuf)>,
    /// Each appears at its host path. A microVM takes only directories.
    pub read_only: Vec<Utf8PathBuf>,
    /// For the namespace backend: links to make, as path and target.
    pub links: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    /// For the namespace backend: files to cover, since they lie under something that is shared.
    pub hidden: Vec<Utf8PathBuf>,
    /// For the namespace backend: the same for the checkout, in case it lies under `/usr`.
    pub checkout: Vec<Utf8PathBuf>,
    /// For the namespace backend: files of the system, each with the guest's file that covers it.
    pub replaced: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    /// For the namespace backend: the whole environment, PATH included.
    pub env: BTreeMap<String, String>,
}

#[derive(Clone, Default)]
pub struct Secrets {
    /// These cross in the env-file, with the forwarded variables.
    pub env: Vec<(String, Zeroizing<String>)>,
    /// Files by their path under the guest's HOME.
    pub logins: Vec<(String, Zeroizing<Vec<u8>>)>,
    /// These do not cross. Only a microVM has any.
    pub held: Vec<HeldKey>,
}

/// A key that smolvm keeps on the host, and adds to the guest's HTTPS requests to `hosts`.
#[derive(Clone)]
pub struct HeldKey {
    pub value: Zeroizing<String>,
    pub hosts: Vec<String>,
    /// It becomes this header of every request.
    pub header: Option<String>,
    /// Or it takes the place of the placeholder that the guest finds in this variable.
    pub variable: Option<String>,
}

/// The variable in which smolvm gets the held key at `index`, and the guest a placeholder for it.
pub fn held_variable(index: usize) -> String {
    format!("OBSERVE_HELD_{index}")
}

pub struct BootImage {
    pub name: String,
    /// The archive or directory.
    pub path: Utf8PathBuf,
    /// For smolvm's unpacked copy.
    pub dir: Utf8PathBuf,
    /// A directory whose `files.tar` the guest unpacks over the image.
    pub packages: Option<Utf8PathBuf>,
}

/// A backend's answer to a [`Launch`].
pub struct Started {
    pub command: duct::Expression,
    /// Reads the backend's record. It gets what the backend printed while booting.
    pub incidents: Box<dyn Fn(&str) -> Incidents>,
    /// The directories on the host's disk that the guest's writes fill.
    pub disk: Vec<Utf8PathBuf>,
    pub entrance: Entrance,
}

/// How a session gets its streams.
#[derive(Default)]
pub enum Entrance {
    /// The guest opens pipes that the host makes in its inbox.
    #[default]
    Pipes,
    /// It opens this terminal, by this path.
    Terminal(Pty, Utf8PathBuf),
    /// A program of the backend's runs the session in the guest.
    Carried(Box<Carrier>),
}

/// From what the backend printed while booting, a script, and whether that needs a terminal.
pub type Carrier = dyn Fn(&str, &str, bool) -> anyhow::Result<duct::Expression>;

/// Then a forgotten shell ends.
pub const LONGEST_SESSION: Duration = Duration::from_secs(7 * 24 * 3600);

impl Launch<'_> {
    pub fn first_process(&self) -> [String; 4] {
        let inbox = &self.layout.guest.inbox;
        let mode = if self.once.is_some() { "once" } else { "steps" };
        ["/bin/sh".into(), format!("{inbox}/boot.sh"), inbox.to_string(), mode.into()]
    }
}

/// Our environment, less our credentials and git's hook variables.
pub fn child_environment() -> impl Iterator<Item = (OsString, OsString)> {
    let is_dropped = |name: &str| is_our_credential(name) || LOCAL_VARIABLES.contains(&name);
    std::env::vars_os().filter(move |(name, _)| !is_dropped(&name.to_string_lossy()))
}
