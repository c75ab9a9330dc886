//! JavaScript: npm, pnpm and Yarn, and their runners.

mod ava;
mod ava_reader;
mod builds;
mod declared;
mod install;
mod jest;
mod manager;
mod mocha;
mod node_test;
mod package;
mod playwright;
mod registries;
mod reporters;
mod scripts;
mod toolchain;
mod types;
mod units;
mod vitest;
mod workspace;

use super::description::{Commands, Description, Precedence, Scripts};
use package::Package;

pub const DESCRIPTION: Description = Description {
    version_command: "printf 'node ' && node --version",
    toolchain: toolchain::TOOLCHAIN,
    versions: Some(toolchain::VERSIONS),
    image: toolchain::IMAGE,
    boot: "",
    registries: registries::SOURCE,
    layout: workspace::LAYOUT,
    needs_manifest: false,
    precedence: Precedence::Primary,
    programs: &["node", "npm", "npx", "pnpm", "yarn"],
    install: install::install,
    plain_install: install::plain_install,
    caches: install::caches,
    runners: &[
        vitest::KIND,
        jest::KIND,
        mocha::KIND,
        playwright::KIND,
        ava::KIND,
        node_test::KIND,
        types::KIND,
    ],
    commands: Commands {
        launchers: &["c8", "env-cmd", "node", "nyc"],
        unwrap: scripts::unwrapped,
        scripts: Some(Scripts {
            test_line: |project| Some(format!("npm run {}", Package::of(project).test_script()?)),
            other_lines: declared::script_calls,
            expand: scripts::expand,
            is_test: scripts::is_test,
            plain_line: scripts::speaking_tap,
        }),
        delegates_to: workspace::delegates_to,
        ..Commands::DIRECT
    },
};
