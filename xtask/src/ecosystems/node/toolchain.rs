//! Where Node comes from: an image of the pinned version, or the host's installation.

use crate::ecosystems::image::{Image, Read, Version, first_in_range, first_word, version};
use crate::ecosystems::toolchains::{Finder, Toolchain};

pub const IMAGE: Image = Image { name: "node", default: NODES[0], pins: &[node_pin, engines] };

pub const TOOLCHAIN: Toolchain = Toolchain {
    program: "node",
    tools: &["node", "npm", "npx", "pnpm", "pnpx", "yarn", "corepack"],
    markers: &[("include/node", &[]), ("lib/node_modules", &[]), ("bin/yarn.js", &[])],
    settings: &["etc/npmrc", ".npmrc"],
    add_rest: add_browsers,
};

/// In order of preference, for a project that only gives a range.
const NODES: &[&[u32]] = &[&[22], &[24], &[20], &[26], &[18], &[16], &[14], &[25], &[23], &[21]];

fn node_pin(read: Read) -> Option<Version> {
    let text = read(".nvmrc").or_else(|| read(".node-version"))?;
    let word = first_word(&text)?.to_lowercase();
    let releases = [("gallium", 16), ("hydrogen", 18), ("iron", 20), ("jod", 22), ("krypton", 24)];
    let named = releases.iter().find(|(name, _)| word.strip_prefix("lts/") == Some(name));
    named.map(|&(_, major)| vec![major]).or_else(|| version(&word))
}

fn engines(read: Read) -> Option<Version> {
    let manifest: serde_json::Value = serde_json::from_str(&read("package.json")?).ok()?;
    let range = manifest["engines"]["node"].as_str()?;
    version(range).or_else(|| first_in_range(NODES, range))
}

fn add_browsers(finder: &mut Finder) {
    let cache = finder.host.place("XDG_CACHE_HOME", ".cache");
    finder.add_downloads("PLAYWRIGHT_BROWSERS_PATH", cache.map(|dir| dir.join("ms-playwright")));
}
