//! Where Node comes from: an image of the pinned version, or the host's installation.

use super::manager::{PNPM_NEEDS_NODE, pins_a_pnpm_that_needs_node};
use crate::ecosystems::Project;
use crate::ecosystems::host::{Host, read};
use crate::ecosystems::image::{Image, Read, Version, first_in_range, first_word, version};
use crate::ecosystems::toolchains::{Finder, Toolchain, Versions, Want, first_on_path, managed};
use camino::{Utf8Path, Utf8PathBuf};

pub const IMAGE: Image = Image { name: "node", default: NODES[0], pins: &[node_pin, engines] };

pub const TOOLCHAIN: Toolchain = Toolchain {
    program: "node",
    tools: &["node", "npm", "npx", "pnpm", "pnpx", "yarn", "corepack"],
    markers: &[("include/node", &[]), ("lib/node_modules", &[]), ("bin/yarn.js", &[])],
    settings: &["etc/npmrc", ".npmrc"],
    add_rest: add_browsers,
};

pub const VERSIONS: Versions = Versions {
    name: "Node",
    wants: &[pinned, supported, for_pnpm, |it| Want::as_in_ci(it, "node-version", 1)],
    programs,
    version_of,
    select: first_on_path,
    fetches_itself: false,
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
    let range = range(read)?;
    version(&range).or_else(|| first_in_range(NODES, &range))
}

fn range(read: Read) -> Option<String> {
    let manifest: serde_json::Value = serde_json::from_str(&read("package.json")?).ok()?;
    Some(manifest["engines"]["node"].as_str()?.into())
}

fn pinned(project: &Project) -> Option<Want> {
    let file = if project.has(".nvmrc") { ".nvmrc" } else { ".node-version" };
    Some(Want::pinned(file, node_pin(&|it| project.read(it))?, 1))
}

/// Not required, since npm only warns of it.
fn supported(project: &Project) -> Option<Want> {
    let range = range(&|it| project.read(it))?;
    Some(Want { file: "package.json", range, pin: None, is_required: false })
}

fn for_pnpm(project: &Project) -> Option<Want> {
    let (file, range) = ("packageManager in package.json", format!(">={}", PNPM_NEEDS_NODE.1));
    pins_a_pnpm_that_needs_node(project).then_some(Want {
        file,
        range,
        pin: None,
        is_required: false,
    })
}

fn programs(host: &Host) -> Vec<Utf8PathBuf> {
    let under = |root: Option<Utf8PathBuf>, path: &str| root.map(|root| root.join(path));
    let fnm = host.path_in("FNM_DIR").or(under(host.place("XDG_DATA_HOME", ".local/share"), "fnm"));
    let homes = [
        under(host.place("NVM_DIR", ".nvm"), "versions/node"),
        under(host.place("NODENV_ROOT", ".nodenv"), "versions"),
        under(host.place("VOLTA_HOME", ".volta"), "tools/image/node"),
        under(host.path_in("N_PREFIX").or(Some("/usr/local".into())), "n/versions/node"),
        under(fnm, "node-versions"),
    ];
    let mut found =
        managed(host, &["node", "nodejs"], homes, &["bin/node", "installation/bin/node"]);
    found.extend(host.search_path().map(|dir| dir.join("node")));
    found
}

fn version_of(program: &Utf8Path) -> Option<Version> {
    let header = read(&program.parent()?.with_file_name("include/node/node_version.h"))?;
    let number = |part| {
        first_word(header.split_once(&format!("#define NODE_{part}_VERSION "))?.1)?.parse().ok()
    };
    ["MAJOR", "MINOR", "PATCH"].into_iter().map(number).collect()
}

fn add_browsers(finder: &mut Finder) {
    let cache = finder.host.place("XDG_CACHE_HOME", ".cache");
    finder.add_downloads("PLAYWRIGHT_BROWSERS_PATH", cache.map(|dir| dir.join("ms-playwright")));
}
