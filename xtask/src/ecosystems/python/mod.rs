//! Python: pip, uv and Poetry, with pytest, unittest and Django's runner.

mod by_path;
mod declared;
mod django;
mod hopeful;
mod install;
mod loose;
mod modules;
mod needs;
mod nox;
mod projects;
mod pytest;
mod registries;
mod tokens;
mod toolchain;
mod tox;
mod tox_names;
mod unittest;

use super::description::{Commands, Description, Precedence};

pub const DESCRIPTION: Description = Description {
    version_command: "python3 --version",
    toolchain: toolchain::TOOLCHAIN,
    versions: Some(toolchain::VERSIONS),
    image: toolchain::IMAGE,
    boot: "",
    registries: registries::SOURCE,
    layout: projects::LAYOUT,
    needs_manifest: false,
    precedence: Precedence::Primary,
    programs: &["python", "python3", "pytest", "pip", "pip3", "uv", "poetry", "tox", "PYTHON"],
    install: install::install,
    plain_install: install::plain_install,
    caches: install::caches,
    runners: &[django::KIND, unittest::KIND, pytest::KIND],
    commands: Commands {
        launchers: &["uv"],
        unwrap: install::without_run,
        declarations: Some(declared::DECLARATIONS),
        loose_projects: loose::projects,
        ..Commands::DIRECT
    },
};
