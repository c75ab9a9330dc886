//! Go: modules and `go test`.

mod install;
pub mod reader;
mod registries;
mod runner;
mod toolchain;

use super::description::{Commands, Description};

pub const DESCRIPTION: Description = Description {
    version_command: "go version",
    toolchain: toolchain::TOOLCHAIN,
    image: toolchain::IMAGE,
    boot: "",
    registries: registries::SOURCE,
    layout: install::LAYOUT,
    needs_manifest: true,
    programs: &["go", "gotestsum"],
    install: install::install,
    plain_install: install::plain_install,
    caches: install::caches,
    runners: &[runner::KIND],
    commands: Commands::DIRECT,
};
