//! What the ecosystems share whose tools and libraries come with the system, not from a registry.

use super::declared::of_workflows;
use super::description::{Commands, Description, Precedence};
use super::discovery::{Found, Source};
use super::image::{GENERAL, Image};
use super::layout::Layout;
use super::project::{Project, file_name};
use super::toolchains::Toolchain;
use super::{Caches, Install, OwnScripts, Purpose};

/// The start of such an ecosystem's description.
pub const SYSTEM: Description = Description {
    version_command: "make --version",
    toolchain: TOOLCHAIN,
    versions: None,
    image: Image { name: GENERAL, default: &[], pins: &[] },
    boot: "",
    registries: Source {
        discover: |_| Found::default(),
        programs: &[],
        variables: &[],
        files: |_| Vec::new(),
    },
    layout: Layout { manifests: &[], settings: &[], covers: |_, _| true },
    needs_manifest: true,
    precedence: Precedence::Secondary { is_main: |_| false },
    programs: &[],
    install: |_, _| Install::default(),
    plain_install: |_, _| None,
    caches: Caches::default,
    runners: &[],
    commands: Commands::DIRECT,
};

pub const TOOLCHAIN: Toolchain =
    Toolchain { program: "make", tools: &[], markers: &[], settings: &[], add_rest: |_| {} };

/// Defines `need` and `cores`.
pub const FUNCTIONS: &str = include_str!("guest/system.sh");

/// Whether the command counts on us to configure and build, as the user has no steps for that.
pub fn is_left_to_us(purpose: Purpose, runner: &str) -> bool {
    purpose.runner == runner && purpose.setup.is_empty() && purpose.build.is_empty()
}

/// Tests write among the compiler's output, so that cannot carry over. A first build in set-up puts
/// it in the tree's snapshot. If that fails, the second fails again, and as a build.
pub fn configure_and_build(prelude: &str, configure: &str, build: &str) -> Install {
    let ahead = Vec::from_iter(build.lines()).join(" && ");
    let run = format!("{configure}\n{ahead} || true\n");
    Install {
        own_scripts: OwnScripts { run, ..OwnScripts::default() },
        prelude: format!("{FUNCTIONS}{prelude}"),
        build: format!("{build}\n"),
        ..Install::default()
    }
}

/// Tests often reach their data through `..`, so it lies in the project, as people have it.
pub fn build_dir(project: &Project) -> &'static str {
    let is_taken =
        |path: &str| path.split('/').next().is_some_and(|it| it.eq_ignore_ascii_case("build"));
    if project.files().any(is_taken) { "observe-build" } else { "build" }
}

/// Whether Automake is the project's main build, beside one for CMake or Meson:
/// its `configure` is committed, or CI runs only its tests.
pub fn is_mainly_automake(project: &Project) -> bool {
    let is_so_in_ci = || {
        let jobs = of_workflows(project, &[]);
        let commands = || jobs.iter().flat_map(|job| job.steps.iter().flatten());
        commands().any(|it| it.program() == "make" && it.has(&["check", "distcheck"]))
            && !commands().any(|it| matches!(it.program(), "cmake" | "meson"))
    };
    project.has("Makefile.am")
        && project.has("configure.ac")
        && project.mentions("TESTS", &["*.am"])
        && (project.has("configure") || is_so_in_ci())
}

pub fn is_native_source(path: &str) -> bool {
    [".c", ".cc", ".cpp", ".cxx", ".f90"].iter().any(|ending| path.ends_with(ending))
}

/// The one source or script of the project's that a test program called `name` comes from.
pub fn source_named(project: &Project, name: &str) -> Option<String> {
    let is_it = |path: &&str| {
        let stem = file_name(path).rsplit_once('.').map(|(stem, _)| stem);
        stem == Some(name) && (is_native_source(path) || path.ends_with(".sh"))
    };
    let mut sources: Vec<&str> = project.files().filter(is_it).collect();
    sources.retain(|path| path.to_lowercase().contains("test"));
    if let [path] = sources[..] { Some(project.path(path)) } else { None }
}
