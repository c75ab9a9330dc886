//! Where Rust comes from: an image of the pinned version, or the host's rustup.

use crate::ecosystems::Project;
use crate::ecosystems::host::{Host, children, read};
use crate::ecosystems::image::{Image, Read, Version, toml_string, version};
use crate::ecosystems::toolchains::{Finder, Toolchain, Versions, Want};
use crate::text::quote;
use camino::{Utf8Path, Utf8PathBuf};

pub const IMAGE: Image = Image { name: "rust", default: &[1], pins: &[rust_pin] };

pub const TOOLCHAIN: Toolchain = Toolchain {
    program: "cargo",
    tools: &["cargo", "rustc"],
    markers: &[("lib/rustlib", &[])],
    settings: &[],
    add_rest: add_rustup,
};

pub const VERSIONS: Versions =
    Versions { name: "Rust", wants: &[pinned], programs, version_of, select, fetches_itself: true };

/// Through rustup, so that `cargo +other` still works.
fn select(cargo: &Utf8Path, _: &str) -> String {
    format!("export RUSTUP_TOOLCHAIN={}\n", quote(cargo.iter().nth_back(2).unwrap_or_default()))
}

/// rustup itself acts on a channel's name, and says if it lacks one.
fn pinned(project: &Project) -> Option<Want> {
    let file = if project.has("rust-toolchain") { "rust-toolchain" } else { "rust-toolchain.toml" };
    Some(Want { is_required: true, ..Want::pinned(file, rust_pin(&|it| project.read(it))?, 2) })
}

fn programs(host: &Host) -> Vec<Utf8PathBuf> {
    let toolchains = rustup_home(host).map(|home| children(&home.join("toolchains")));
    toolchains.into_iter().flatten().map(|dir| dir.join("bin/cargo")).collect()
}

/// Of a release. A nightly's version has a suffix, and so reads as none.
fn version_of(cargo: &Utf8Path) -> Option<Version> {
    let prefix = cargo.parent()?.parent()?;
    let in_manifest = || {
        let manifest = read(&prefix.join("lib/rustlib/multirust-channel-manifest.toml"))?;
        version(manifest.split_once("[pkg.rustc]")?.1.split('"').nth(1)?.split(' ').next()?)
    };
    version(prefix.file_name()?.split('-').next()?).or_else(in_manifest)
}

fn rust_pin(read: Read) -> Option<Version> {
    let text = read("rust-toolchain").or_else(|| read("rust-toolchain.toml"))?;
    let channel = toml_string(&text, &["toolchain", "channel"]).unwrap_or(text);
    version(channel.trim().split('-').next()?).filter(|version| version[0] == 1)
}

/// The directory above the `bin` that holds the real cargo, or rustup's proxy for it.
fn cargo_prefix(host: &Host) -> Option<Utf8PathBuf> {
    Some(host.program("cargo")?.canonicalize_utf8().ok()?.parent()?.parent()?.to_owned())
}

/// Under a temporary HOME, rustup's toolchains are still beside the cargo on PATH.
pub fn rustup_home(host: &Host) -> Option<Utf8PathBuf> {
    let beside = |prefix: Utf8PathBuf| [".rustup", "rustup"].map(|n| prefix.with_file_name(n));
    let homes = host.place("RUSTUP_HOME", ".rustup").into_iter();
    let mut homes = homes.chain(cargo_prefix(host).into_iter().flat_map(beside));
    homes.find(|home| !children(&home.join("toolchains")).is_empty())
}

fn add_rustup(finder: &mut Finder) {
    let cargo_home = cargo_prefix(finder.host);
    for home in cargo_home.iter().chain(&finder.host.place("CARGO_HOME", ".cargo")) {
        for name in ["credentials.toml", "credentials", "config.toml", "config"] {
            finder.shares.withhold(&home.join(name));
        }
    }
    let Some(home) = rustup_home(finder.host) else { return };
    if !finder.shares.bind(&home.join("toolchains")) {
        return;
    }
    finder.shares.bind(&home.join("settings.toml"));
    for linked in children(&home.join("toolchains")).iter().filter(|path| path.is_symlink()) {
        finder.add_linked_installation(linked);
    }
    finder.set("RUSTUP_HOME", &home);
    finder.set("RUSTUP_AUTO_INSTALL", 0);

    // `cargo xtask` always sets this, and in the guest it would beat the tree's own pin.
    let Some(active) = finder.host.var("RUSTUP_TOOLCHAIN") else { return };
    let settings = read(&home.join("settings.toml")).unwrap_or_default();
    let is_default = settings.contains(&format!("default_toolchain = \"{active}\""));
    let pins = ["rust-toolchain", "rust-toolchain.toml"];
    if !is_default && !pins.iter().any(|pin| finder.checkout.join(pin).exists()) {
        finder.set("RUSTUP_TOOLCHAIN", active);
    }
}
