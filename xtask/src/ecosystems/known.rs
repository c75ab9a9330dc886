//! The list of ecosystems, and what is asked of all of them together.

use super::description::Description;
use super::image::GENERAL;
use super::project::file_name;
use super::shell::words;
use super::toolchains::{self, Toolchains};
use super::{
    Caches, Host, autotools, bats, cmake, go, make, maven, meson, node, python, ruby, rust,
};
use crate::change::Tree;
use camino::{Utf8Path, Utf8PathBuf};

/// The primary ones come first, and the last resort last. See [`super::precedence`].
pub const ALL: &[Description] = &[
    rust::DESCRIPTION,
    python::DESCRIPTION,
    node::DESCRIPTION,
    go::DESCRIPTION,
    ruby::DESCRIPTION,
    maven::DESCRIPTION,
    cmake::DESCRIPTION,
    meson::DESCRIPTION,
    autotools::DESCRIPTION,
    bats::DESCRIPTION,
    make::DESCRIPTION,
];

/// A place in [`ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ecosystem(usize);

impl Ecosystem {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        (0..ALL.len()).map(Self)
    }

    pub(super) fn description(self) -> &'static Description {
        &ALL[self.0]
    }

    /// Those that have a manifest anywhere in the tree.
    pub fn all_in(tree: &Tree) -> Vec<Self> {
        let is_in_tree = |ecosystem: &Self| {
            let manifests = ecosystem.description().layout.manifests;
            tree.paths().any(|path| manifests.contains(&file_name(path)))
        };
        Self::all().filter(is_in_tree).collect()
    }

    pub fn trusts_file_times(self) -> bool {
        (self.description().caches)().trusts_file_times
    }

    /// The toolchain's main program.
    pub fn program(self) -> &'static str {
        self.description().toolchain.program
    }

    /// A line of `sh` that prints the toolchain's name and version.
    pub fn version_command(self) -> &'static str {
        self.description().version_command
    }
}

/// The image for a project in `dir`. A toolchain pin in the tree chooses only its version.
pub fn default_image(ecosystem: Option<Ecosystem>, tree: &Tree, dir: &str) -> String {
    match ecosystem {
        Some(ecosystem) => ecosystem.description().image.pinned(&|path| tree.read(path), dir),
        None => GENERAL.into(),
    }
}

/// Nothing inside `checkout`, or that contains it, is ever bound.
pub fn toolchains(checkout: &Utf8Path, chosen: &[Utf8PathBuf]) -> Toolchains {
    let known = ALL.iter().map(|it| &it.toolchain);
    toolchains::find(&Host::current(Some(checkout)), checkout, known, chosen)
}

/// What every sandbox runs as it boots. Only a microVM has an image.
pub fn boot_script(image: &str) -> String {
    let scripts: String = ALL.iter().map(|ecosystem| ecosystem.boot).collect();
    format!("image={}\n{scripts}", crate::text::quote(image))
}

/// Downloads of tools that no ecosystem here knows.
const OTHER_DOWNLOADS: &str = ".gradle/caches/modules-* .gradle/wrapper \
    .nuget/packages .ccache .cache/ccache Library/Caches/ccache";

pub fn caches() -> Caches {
    let mut all = Caches { downloads: words(OTHER_DOWNLOADS), ..Caches::default() };
    for own in ALL.iter().map(|ecosystem| (ecosystem.caches)()) {
        all.downloads.extend(own.downloads);
        all.built.extend(own.built);
        all.beside_sources.extend(own.beside_sources);
        all.installed.extend(own.installed);
        all.signs_of_installing.extend(own.signs_of_installing);
    }
    all
}
