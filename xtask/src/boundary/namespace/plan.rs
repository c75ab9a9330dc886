//! What the host tells the launcher.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub const PROXY_SOCKET: &str = "/observe/proxy.sock";

/// Everything that the launcher is told. It holds no secret.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Plan {
    pub parent: u32,
    /// An empty directory that becomes `/`.
    pub root: Utf8PathBuf,
    pub spare_id: Option<u32>,
    /// Each is a host path and its place in the guest.
    pub read_only: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    pub writable: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    pub overlays: Vec<Overlay>,
    pub links: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    /// Private files and directories that lie under a read-only bind.
    pub hidden: Vec<Utf8PathBuf>,
    /// Files under a read-only bind, each with the guest's file that covers it.
    pub replaced: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    pub env: BTreeMap<String, String>,
    pub hosts: Vec<String>,
    pub memory_bytes: u64,
    pub cpus: Option<u32>,
    pub command: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Overlay {
    /// Lets a test rename a directory of the lower layer, which takes real root.
    pub redirects: bool,
    pub lower: Utf8PathBuf,
    pub upper: Utf8PathBuf,
    pub work: Utf8PathBuf,
    pub target: Utf8PathBuf,
}
