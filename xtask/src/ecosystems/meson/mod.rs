//! Meson and `meson test`.

mod reader;
mod runner;

use super::description::Description;
use super::layout::Layout;
use super::system::{SYSTEM, TOOLCHAIN, build_dir, configure_and_build, is_left_to_us};
use super::toolchains::Toolchain;
use super::{Install, Project, Purpose};
use crate::text::pattern;
use regex_lite::Regex;
use std::sync::LazyLock;

pub const DESCRIPTION: Description = Description {
    version_command: "printf 'meson ' && meson --version",
    toolchain: Toolchain { program: "meson", tools: &["meson", "ninja"], ..TOOLCHAIN },
    layout: Layout { manifests: &["meson.build"], ..SYSTEM.layout },
    install,
    runners: &[runner::KIND],
    ..SYSTEM
};

fn install(project: &Project, purpose: Purpose) -> Install {
    if purpose.mentions("-C") || !is_left_to_us(purpose, runner::KIND.name) {
        return Install::default();
    }
    let dir = build_dir(project);
    let options = test_options(&project.read_all(&["meson.options", "meson_options.txt"]));
    let configure = format!("need meson meson\nmeson setup {dir}{options}");
    configure_and_build(
        include_str!("guest/functions.sh"),
        &configure,
        &format!("ninja_with_tests {dir}"),
    )
}

/// Flags that turn on the project's ordinary tests.
fn test_options(text: &str) -> String {
    static OPTION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[concat!(
            r"(?m)^option\s*\(\s*'((?:(?:build|enable|with|unit)[-_])?test(?:s|ing)?)'",
            r"[^)]*?type\s*:\s*'(boolean|feature)'"
        )])
    });
    let flag = |found: regex_lite::Captures| {
        format!(" -D{}={}", &found[1], if &found[2] == "boolean" { "true" } else { "enabled" })
    };
    OPTION.captures_iter(text).map(flag).collect()
}
