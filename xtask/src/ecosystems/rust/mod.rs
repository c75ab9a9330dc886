//! Rust: Cargo, nextest and rustup.

mod cargo;
pub mod cargo_reader;
mod companions;
mod declared;
mod errors;
mod features;
mod install;
mod libtest;
pub mod nextest;
mod registries;
mod toolchain;
mod units;

use super::description::{Commands, Description, Precedence};

pub const DESCRIPTION: Description = Description {
    version_command: "cargo --version",
    toolchain: toolchain::TOOLCHAIN,
    versions: Some(toolchain::VERSIONS),
    image: toolchain::IMAGE,
    boot: include_str!("guest/boot.sh"),
    registries: registries::SOURCE,
    layout: install::LAYOUT,
    needs_manifest: true,
    precedence: Precedence::Primary,
    programs: &["cargo", "CARGO"],
    install: install::install,
    plain_install: install::plain_install,
    caches: install::caches,
    runners: &[nextest::KIND, cargo::KIND],
    commands: Commands {
        output_reader: Some(|paths| Box::new(cargo_reader::CargoReader::new(paths))),
        declarations: Some(declared::DECLARATIONS),
        companions: companions::companions,
        is_left_out: |package| package.ancestors().skip(1).any(|outer| outer.has("Cargo.toml")),
        ..Commands::DIRECT
    },
};
