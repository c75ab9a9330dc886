//! Go: modules and `go test`.

pub mod reader;
mod registries;
mod runner;

use super::description::{Commands, Description};
use super::image::{Image, Read, Version, first_word, version};
use super::layout::Layout;
use super::toolchains::Toolchain;
use super::{Caches, Command, Install, Project, Purpose, Sharing};

pub const DESCRIPTION: Description = Description {
    version_command: "go version",
    toolchain: Toolchain {
        program: "go",
        tools: &["go"],
        markers: &[("pkg/tool", &["pkg", "src", "api", "misc", "go.env", "VERSION"])],
        settings: &[],
        add_rest: |_| {},
    },
    image: Image { name: "golang", default: &[1], pins: &[go_pin] },
    boot: "",
    registries: registries::SOURCE,
    // `./...` stops at the edge of a module, so none covers another.
    layout: Layout { manifests: &["go.mod"], settings: &[], covers: |_, _| false },
    needs_manifest: true,
    programs: &["go", "gotestsum"],
    install,
    plain_install,
    caches: || Caches { downloads: vec!["go/pkg"], built: vec!["go-build"], ..Caches::default() },
    runners: &[runner::KIND],
    commands: Commands::DIRECT,
};

/// Before this release, the `go` line of go.mod names a language level and no toolchain.
const FIRST_PINNING_GO: &[u32] = &[1, 21];

fn go_pin(read: Read) -> Option<Version> {
    let text = read("go.work").or_else(|| read("go.mod"))?;
    let directive = |name: &str| {
        let rest = text.lines().find_map(|line| line.trim().strip_prefix(name))?;
        version(first_word(rest)?)
    };
    let mut pinned = directive("toolchain go").or_else(|| directive("go "))?;
    // Both lines give a minimum, and the short tag is the newest patch release.
    pinned.truncate(2);
    (pinned.as_slice() >= FIRST_PINNING_GO).then_some(pinned)
}

fn install(project: &Project, _: Purpose) -> Install {
    let requires = project.read_all(&["go.mod"]).lines().any(|line| line.starts_with("require"));
    let downloads = requires && !project.has("vendor/modules.txt");
    let top = Project::new(&project.tree, "");
    Install {
        downloads,
        prelude: include_str!("guest/go-path.sh").into(),
        setup: if downloads { "go mod download\n".into() } else { String::new() },
        sharing: top.sharing(&["**/go.mod", "**/go.sum", "**/go.work"], &["**/go.work.sum"]),
        ..Install::default()
    }
}

fn plain_install(_: &Project, command: &Command) -> Option<Sharing> {
    if command.is_with_flags(&["go", "mod", "download"]) { Some(Sharing::default()) } else { None }
}
