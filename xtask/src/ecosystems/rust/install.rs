//! Cargo packages and workspaces.

use crate::ecosystems::install::{Caches, Install, Purpose, Sharing};
use crate::ecosystems::layout::Layout;
use crate::ecosystems::project::{Project, file_name, join, parent};
use crate::ecosystems::shell::Command;
use crate::text::quote;

pub const LAYOUT: Layout = Layout { manifests: &["Cargo.toml"], settings: &[], covers };

pub fn plain_install(_: &Project, command: &Command) -> Option<Sharing> {
    let is_here = !command.has(&["--manifest-path"]);
    if is_here && command.is_with_flags(&["cargo", "fetch"]) {
        Some(Sharing::default())
    } else {
        None
    }
}

pub fn caches() -> Caches {
    Caches {
        downloads: vec![".cargo/registry", ".cargo/git"],
        built: vec![
            // Not whole directories, since tests write beside their own executables.
            "target/*/deps/*-????????????????",
            "target/*/deps/lib*",
            "target/*/deps/*.[do]",
            "target/*/build",
            "target/*/incremental",
            "target/*/.fingerprint",
            "target/*/examples/*-????????????????",
            "target/.rustc_info.json",
            "cargo-tools",
        ],
        trusts_file_times: true,
        ..Caches::default()
    }
}

const BUILD_SCRIPTS: &str = include_str!("guest/build-scripts.sh");
const NEXTEST: &str = include_str!("guest/nextest-install.sh");

/// A package inside another, with no workspace, is a suite only if it keeps its own lock file.
fn covers(outer: &Project, inner: &Project) -> bool {
    outer.toml("Cargo.toml").contains_key("workspace") || !inner.has("Cargo.lock")
}

/// The directory that Cargo's messages are relative to.
pub fn workspace_root(project: &Project) -> Project {
    let is_workspace = |project: &Project| project.toml("Cargo.toml").contains_key("workspace");
    let package = || project.ancestors().find(|project| project.has("Cargo.toml"));
    project.ancestors().find(is_workspace).or_else(package).unwrap_or_else(|| project.clone())
}

pub fn install(project: &Project, purpose: Purpose) -> Install {
    let root = workspace_root(project);
    let downloads = has_outside_dependencies(&root);
    let mut install = Install {
        downloads,
        prelude: "export CARGO_TARGET_DIR=\"$OBSERVE_STATE/target\" CARGO_TERM_COLOR=never\n"
            .into(),
        sharing: root
            .sharing(&["**/Cargo.toml", "Cargo.lock", ".cargo/config*", "rust-toolchain*"], &[]),
        // Cargo makes this directory for tests only when it compiles them.
        build: "mkdir -p \"$CARGO_TARGET_DIR/tmp\"\n".into(),
        ..Install::default()
    };
    if downloads && project.has("Cargo.toml") {
        install.setup = "cargo fetch\n".into();
    }
    let scripted = with_build_scripts(&root);
    if !scripted.is_empty() {
        install.prelude += &format!("packages={}\n{BUILD_SCRIPTS}", quote(&scripted.join(" ")));
    }
    if purpose.runner == "nextest" {
        install.prelude += "export PATH=\"$OBSERVE_STATE/cargo-tools/bin:$PATH\"\n";
        install.tools = NEXTEST.into();
        install.downloads = true;
    }
    if purpose.runner == "command" {
        // Scripts look for what they built in the usual place.
        let link = format!("{}/target", root.in_guest());
        install.build += &format!("[ -e {link} ] || ln -sf \"$CARGO_TARGET_DIR\" {link}\n");
    }
    install
}

/// The names of the packages that have one.
fn with_build_scripts(root: &Project) -> Vec<String> {
    let name = |path: &str| {
        let manifest = root.toml(path);
        let package = manifest.get("package")?;
        let has_script =
            package.get("build").is_some() || root.has(&join(parent(path), "build.rs"));
        if has_script { Some(package.get("name")?.as_str()?.to_owned()) } else { None }
    };
    root.files().filter(|path| file_name(path) == "Cargo.toml").filter_map(name).collect()
}

fn has_outside_dependencies(root: &Project) -> bool {
    let mut manifests = root.files().filter(|path| file_name(path) == "Cargo.toml");
    root.read("Cargo.lock").is_some_and(|lock| lock.contains("\nsource = "))
        || manifests.any(|path| names_outside_dependency(&root.toml(path)))
}

fn names_outside_dependency(table: &toml::Table) -> bool {
    let is_outside = |entry: &toml::Value| entry.get("path").or(entry.get("workspace")).is_none();
    table.iter().any(|(key, value)| match value.as_table() {
        Some(entries) if key.ends_with("dependencies") => entries.values().any(is_outside),
        Some(inner) => key != "metadata" && names_outside_dependency(inner),
        None => false,
    })
}
