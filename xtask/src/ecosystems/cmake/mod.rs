//! CMake and ctest.

mod reader;
mod runner;

use super::description::Description;
use super::layout::Layout;
use super::system::{SYSTEM, TOOLCHAIN, build_dir, configure_and_build, is_left_to_us};
use super::toolchains::Toolchain;
use super::{Install, Project, Purpose};
use crate::text::pattern;
use regex_lite::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;

pub const DESCRIPTION: Description = Description {
    version_command: "cmake --version",
    toolchain: Toolchain { program: "cmake", tools: &["cmake", "ctest"], ..TOOLCHAIN },
    layout: Layout { manifests: &["CMakeLists.txt"], ..SYSTEM.layout },
    install,
    runners: &[runner::KIND],
    ..SYSTEM
};

fn install(project: &Project, purpose: Purpose) -> Install {
    let has_own_build = runner::OWN_BUILD.iter().any(|flag| purpose.line.contains(flag));
    if has_own_build || !is_left_to_us(purpose, runner::KIND.name) {
        return Install::default();
    }
    let dir = build_dir(project);
    let text = project.read_all(&["CMakeLists.txt"]);
    let options: String = test_options(&text).iter().map(|name| format!(" -D{name}=ON")).collect();
    configure_and_build(
        concat!(include_str!("guest/ccache.sh"), include_str!("guest/tests.sh")),
        &format!("need cmake cmake\ncmake -S . -B {dir}{options}"),
        &format!("cmake --build {dir} --parallel \"$(cores)\"\nbuild_tests {dir}"),
    )
}

/// The options that turn on the project's ordinary tests.
fn test_options(text: &str) -> BTreeSet<&str> {
    static OPTION: LazyLock<Regex> =
        LazyLock::new(|| pattern(&[r"(?im)^\s*(?:\w*option|if)\s*\(\s*(\w*test\w*)[\s)]"]));
    static TURNS_ON: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[
            r"(?i)(?:^|_)(?:build|enable|with)_?(?:unit_?)?test(?:s|ing)?$",
            r"(?i)^(?:[a-z0-9]+_)?(?:unit_?)?test(?:s|ing)?$",
        ])
    });
    static OTHER: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[
            r"(?i)^(?:no|skip|disable|without|install|fuzz|perf|slow|long|network|online|run)_",
            r"^TEST$",
        ])
    });
    let names = OPTION.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str()));
    names.filter(|name| TURNS_ON.is_match(name) && !OTHER.is_match(name)).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_options_for_ordinary_tests_are_turned_on() {
        let text = "option(A_BUILD_TESTS \"\" OFF)\nOPTION(\n  B_TEST \"\")\nif (BUILD_TESTING)\n\
            option(DISABLE_TESTS \"\")\noption(A_BUILD_FUZZ_TESTS \"\")\noption(A_DISABLE_TESTS \"\")\n\
            # option(ENABLE_TESTS \"\")\noption(USE_GTEST \"\")\nif(TEST a)";
        let found = Vec::from_iter(super::test_options(text));
        assert_eq!(found, ["A_BUILD_TESTS", "BUILD_TESTING", "B_TEST"]);
    }
}
