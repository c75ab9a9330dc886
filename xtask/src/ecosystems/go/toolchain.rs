//! Where Go comes from: an image of the pinned version, or the host's installation.

use crate::ecosystems::image::{Image, Read, Version, first_word, version};
use crate::ecosystems::toolchains::Toolchain;

pub const IMAGE: Image = Image { name: "golang", default: &[1], pins: &[go_pin] };

pub const TOOLCHAIN: Toolchain = Toolchain {
    program: "go",
    tools: &["go"],
    markers: &[("pkg/tool", &["pkg", "src", "api", "misc", "go.env", "VERSION"])],
    settings: &[],
    add_rest: |_| {},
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
