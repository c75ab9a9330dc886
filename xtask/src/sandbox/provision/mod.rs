//! What a guest needs to build a project: toolchains or an image, and its registries.

use crate::change::Tree;
use crate::config::Allowlist;
use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ecosystem {
    Rust,
    Python,
    Node,
    Go,
}

/// The host's toolchains, for the namespace backend. `/usr` and the like are always there.
#[derive(Debug, Default)]
pub struct Toolchains {
    /// Directories and files to bind read-only, each at its host path. None holds a credential.
    pub read_only: Vec<Utf8PathBuf>,
    /// Links to make in the guest, as path and target, for programs whose directory is not bound.
    pub links: Vec<(Utf8PathBuf, Utf8PathBuf)>,
    /// The guest's whole PATH.
    pub path: Vec<Utf8PathBuf>,
    pub env: BTreeMap<String, String>,
}

/// Nothing inside `checkout`, or that contains it, is ever bound.
pub fn toolchains(_checkout: &Utf8Path) -> Toolchains {
    Toolchains {
        path: vec!["/usr/local/bin".into(), "/usr/bin".into(), "/bin".into()],
        ..Default::default()
    }
}

/// How a guest reaches the registries that the user's own tools use. It holds no credential.
#[derive(Debug, Default)]
pub struct Registries {
    pub hosts: Allowlist,
    pub env: BTreeMap<String, String>,
    /// Files by their path under the guest's HOME, such as `.cargo/config.toml`.
    pub home_files: BTreeMap<String, String>,
    /// Certificates in PEM form, and the variables that name the guest's copy of them.
    pub certificates: Option<(Vec<u8>, Vec<String>)>,
    /// Local package directories to bind read-only, each at its host path.
    pub read_only: Vec<Utf8PathBuf>,
}

/// Runs a script in a short boot of the image, with none of the change in it, and returns its output.
pub type AskImage<'a> = &'a dyn Fn(&str) -> Result<String>;

/// `scratch` is an empty private directory outside any repository. `image` is set for a microVM.
pub fn registries(
    _ecosystems: &[Ecosystem],
    _scratch: &Utf8Path,
    _image: Option<(&str, AskImage)>,
) -> Result<Registries> {
    Ok(Registries::default())
}

/// The image for a project in `dir`. A toolchain pin in the tree chooses only its version.
pub fn default_image(_ecosystem: Option<Ecosystem>, _tree: &Tree, _dir: &str) -> String {
    String::new()
}
