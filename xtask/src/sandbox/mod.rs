//! The boundary: staging, backends, the way out to the network, and teardown.
//!
//! The host writes a guest's directories before the guest starts. From then on it writes only
//! to the read-only inbox, reads only the guest's output streams, and finally removes it all.

pub mod artifacts;
mod backend;
mod boot;
mod clean;
#[cfg(target_os = "linux")]
mod egress;
mod entries;
mod guest;
mod http;
mod image;
mod layout;
mod markers;
#[cfg(target_os = "linux")]
mod namespace;
mod packages;
mod pipes;
pub mod provision;
mod smolvm;
mod stage;
mod teardown;
pub mod warm;
mod workspace;

pub use backend::{Backend, Isolation};
pub use boot::Sandbox;
pub use clean::clean;
pub use guest::{Ended, Guest, WarmCacheUnusable};
pub use image::ImageId;
pub use pipes::forward;
pub use provision::Ecosystem;
pub use teardown::{RunDir, catch_signals, sweep};
pub use workspace::Workspace;

use crate::config::Allowlist;
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use zeroize::Zeroizing;

const ROLE_FLAG: &str = "--internal-role";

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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Limit {
    Memory,
    Processes,
    Disk,
}

impl Limit {
    pub fn describe(self) -> String {
        match self {
            Self::Memory => "the guest ran out of memory",
            Self::Processes => "the guest started too many processes",
            Self::Disk => "the guest ran out of disk space",
        }
        .into()
    }
}

/// How often the boundary has stepped in since the guest started.
#[derive(Clone, Debug, Default)]
pub struct Incidents {
    pub denied: BTreeMap<String, u64>,
    pub limits: BTreeMap<Limit, u64>,
}

impl Incidents {
    /// Counts a denial. A guest chooses these names, so their number and length are bounded.
    fn deny(&mut self, host: &str) {
        let host = crate::text::one_line(host, 260);
        if self.denied.len() < 200 || self.denied.contains_key(&host) {
            *self.denied.entry(host).or_default() += 1;
        }
    }

    pub fn since(&self, earlier: &Self) -> Self {
        fn grown<K: Ord + Clone>(
            now: &BTreeMap<K, u64>,
            then: &BTreeMap<K, u64>,
        ) -> BTreeMap<K, u64> {
            let growth = now.iter().map(|(key, count)| {
                (key.clone(), count.saturating_sub(*then.get(key).unwrap_or(&0)))
            });
            growth.filter(|(_, count)| *count > 0).collect()
        }
        Self {
            denied: grown(&self.denied, &earlier.denied),
            limits: grown(&self.limits, &earlier.limits),
        }
    }
}

/// If this process was started as one of our own helpers, plays that part and returns its status.
pub fn run_internal_role() -> Option<u8> {
    let args: Vec<_> = std::env::args_os().skip(1).take(4).collect();
    match args.iter().map(|arg| arg.to_str()).collect::<Option<Vec<_>>>()?[..] {
        ["observe", ROLE_FLAG, "watchdog"] => Some(teardown::watch()),
        #[cfg(target_os = "linux")]
        ["observe", ROLE_FLAG, "launcher", plan] => Some(namespace::launch(plan)),
        _ => None,
    }
}

/// The program and arguments that start this executable in a helper's role.
fn role_command(role: &str) -> std::io::Result<(std::path::PathBuf, [&str; 3])> {
    // A rebuild during a run replaces the file, but this link still leads to what is running.
    let link = std::path::Path::new("/proc/self/exe");
    let program = if link.exists() { link.into() } else { std::env::current_exe()? };
    Ok((program, ["observe", ROLE_FLAG, role]))
}
