//! Where Go comes from: an image of the pinned version, or the host's installations.

use crate::ecosystems::host::{Host, children, read};
use crate::ecosystems::image::{Image, Read, Version, first_word, version};
use crate::ecosystems::project::Project;
use crate::ecosystems::toolchains::{Toolchain, Versions, Want, first_on_path, managed};
use camino::{Utf8Path, Utf8PathBuf};

pub const IMAGE: Image = Image { name: "golang", default: &[1], pins: &[go_pin] };

pub const TOOLCHAIN: Toolchain = Toolchain {
    program: "go",
    tools: &["go"],
    markers: &[("pkg/tool", &["pkg", "src", "api", "misc", "go.env", "VERSION"])],
    settings: &[],
    add_rest: |_| {},
};

pub const VERSIONS: Versions = Versions {
    name: "Go",
    wants: &[minimum],
    programs,
    version_of,
    select: first_on_path,
    fetches_itself: true,
};

/// Before this release, the `go` line of go.mod names a language level and no toolchain.
const FIRST_PINNING_GO: &[u32] = &[1, 21];

fn go_pin(read: Read) -> Option<Version> {
    let text = read("go.work").or_else(|| read("go.mod"))?;
    let mut pinned = directive(&text, "toolchain go").or_else(|| directive(&text, "go "))?;
    // Both lines give a minimum, and the short tag is the newest patch release.
    pinned.truncate(2);
    (pinned.as_slice() >= FIRST_PINNING_GO).then_some(pinned)
}

fn directive(text: &str, name: &str) -> Option<Version> {
    version(first_word(text.lines().find_map(|line| line.trim().strip_prefix(name))?)?)
}

/// Not required, since Go fetches a newer release by itself where it reaches a registry.
fn minimum(project: &Project) -> Option<Want> {
    let numbers = directive(&project.read("go.mod")?, "go ")?;
    let range = format!(">={}", Want::pinned("go.mod", numbers, 3).range);
    Some(Want { file: "go.mod", range, pin: None, is_required: false })
}

fn programs(host: &Host) -> Vec<Utf8PathBuf> {
    let homes =
        [host.in_home("sdk"), host.place("GOENV_ROOT", ".goenv").map(|it| it.join("versions"))];
    let mut found = managed(host, &["go", "golang"], homes, &["bin/go", "go/bin/go"]);
    let is_go = |dir: &Utf8PathBuf| dir.file_name().is_some_and(|name| name.starts_with("go-"));
    let of_system =
        children("/usr/lib".into()).into_iter().filter(is_go).chain(["/usr/local/go".into()]);
    found.extend(of_system.map(|dir| dir.join("bin/go")));
    found
}

fn version_of(program: &Utf8Path) -> Option<Version> {
    let prefix = program.parent()?.parent()?;
    let text = read(&prefix.join("VERSION")).or_else(|| read(&prefix.join("go/VERSION")))?;
    version(first_word(&text)?.strip_prefix("go")?)
}
