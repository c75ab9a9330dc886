//! What a guest needs to build a project: toolchains or an image, and its registries.

mod host;
mod image;
mod registries;
mod toolchains;

#[cfg(test)]
pub(super) use host::Fixture;
pub(super) use host::{Host, read};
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
