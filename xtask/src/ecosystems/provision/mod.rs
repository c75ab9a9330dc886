//! What a guest needs to build a project: toolchains or an image, and its registries.

mod host;
mod image;
mod registries;
mod toolchains;
pub mod web;

#[cfg(test)]
pub use host::Fixture;
pub use host::{Host, read};
pub use image::default_image;
pub use registries::{Registries, registries, trusted_certificates};
pub use toolchains::toolchains;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ecosystem {
    Rust,
    Python,
    Node,
    Go,
}

impl Ecosystem {
    /// Those that have a manifest anywhere in the tree.
    pub fn all_in(tree: &crate::change::Tree) -> Vec<Self> {
        let of_manifest = |path: &str| match path.rsplit('/').next()? {
            "Cargo.toml" => Some(Self::Rust),
            "package.json" => Some(Self::Node),
            "go.mod" => Some(Self::Go),
            "pyproject.toml" | "setup.py" | "requirements.txt" => Some(Self::Python),
            _ => None,
        };
        let found: std::collections::BTreeSet<_> = tree.paths().filter_map(of_manifest).collect();
        found.into_iter().collect()
    }

    /// The toolchain's main program.
    pub fn program(self) -> &'static str {
        match self {
            Self::Rust => "cargo",
            Self::Python => "python3",
            Self::Node => "node",
            Self::Go => "go",
        }
    }

    /// A line of `sh` that prints the toolchain's name and version.
    pub fn version_command(self) -> &'static str {
        match self {
            Self::Rust => "cargo --version",
            Self::Python => "python3 --version",
            Self::Node => "printf 'node ' && node --version",
            Self::Go => "go version",
        }
    }
}
