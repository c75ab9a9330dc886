//! Python: pip, uv and Poetry, with pytest and unittest.

mod by_path;
mod install;
mod modules;
mod projects;
mod pytest;
mod registries;
mod toolchain;
mod unittest;

use super::description::{Commands, Description};

pub const DESCRIPTION: Description = Description {
    version_command: "python3 --version",
    toolchain: toolchain::TOOLCHAIN,
    image: toolchain::IMAGE,
    boot: "",
    registries: registries::SOURCE,
    layout: projects::LAYOUT,
    needs_manifest: false,
    programs: &["python", "python3", "pytest", "pip", "pip3", "uv", "poetry", "tox", "PYTHON"],
    install: install::install,
    plain_install: install::plain_install,
    caches: install::caches,
    runners: &[unittest::KIND, pytest::KIND],
    commands: Commands { launchers: &["uv"], unwrap: install::without_run, ..Commands::DIRECT },
};
