//! Cargo packages and workspaces.

use crate::ecosystems::install::{Caches, Install, Purpose, Sharing};
use crate::ecosystems::layout::Layout;
use crate::ecosystems::project::{Project, below, file_name, join, lookup, parent};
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
const BUILT_FROM: &str = include_str!("guest/built-from.sh");
const EMPTY_OUT_DIRS: &str = include_str!("guest/empty-out-dirs.sh");
const LINK_PROFILES: &str = include_str!("guest/link-profiles.sh");
const TIDY_TESTS: &str = include_str!("guest/tidy-tests.sh");
const NEXTEST: &str = include_str!("guest/nextest-install.sh");

/// A package that no workspace builds is a suite of its own, if it has tests.
fn covers(outer: &Project, inner: &Project) -> bool {
    let has_tests = || {
        inner.files().any(|path| path.starts_with("tests/"))
            || ["test]", "```"].iter().any(|sign| inner.mentions(sign, &["*.rs"]))
    };
    is_member(outer, inner) || !has_tests()
}

/// Cargo refuses to build a package under a workspace that neither lists nor excludes it.
pub fn is_member(root: &Project, package: &Project) -> bool {
    let manifest = root.toml("Cargo.toml");
    let Some(dir) = below(&root.dir, &package.dir) else { return false };
    let is_listed_in = |key, holds: fn(&str, &str) -> bool| {
        let entries = lookup(&manifest, &["workspace", key]).and_then(toml::Value::as_array);
        entries
            .into_iter()
            .flatten()
            .flat_map(toml::Value::as_str)
            .any(|it| holds(&join("", it), dir))
    };
    let is_excluded = is_listed_in("exclude", |entry, dir| below(entry, dir).is_some())
        && !is_listed_in("members", |entry, dir| entry == dir);
    let mut between = package.ancestors().take_while(|it| it.dir != root.dir);
    manifest.contains_key("workspace")
        && !is_excluded
        && !between.any(|it| it.toml("Cargo.toml").contains_key("workspace"))
}

/// The other members may well not build on this machine.
pub fn has_default_members(project: &Project) -> bool {
    lookup(&project.toml("Cargo.toml"), &["workspace", "default-members"]).is_some()
}

/// The directory that Cargo's messages are relative to.
pub fn workspace_root(project: &Project) -> Project {
    let package = project.ancestors().find(|project| project.has("Cargo.toml"));
    let package = package.unwrap_or_else(|| project.clone());
    package.ancestors().find(|root| is_member(root, &package)).unwrap_or(package.clone())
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
        arrange: format!("mkdir -p \"$CARGO_TARGET_DIR/tmp\"\n{TIDY_TESTS}"),
        locks: vec![root.path("Cargo.lock")],
        ..Install::default()
    };
    if downloads && project.has("Cargo.toml") {
        // A plain fetch would mend the lock file that the command is there to check.
        let is_strict = purpose.mentions("--locked") || purpose.mentions("--frozen");
        install.setup = if is_strict { "cargo fetch --locked\n" } else { "cargo fetch\n" }.into();
    }
    let scripted = with_build_scripts(&root);
    if !scripted.is_empty() {
        let names: Vec<&str> = scripted.iter().map(|(name, _)| &**name).collect();
        install.prelude += &format!("packages={}\n{BUILD_SCRIPTS}", quote(&names.join(" ")));
    }
    let member = |(name, dir): &(String, String)| {
        format!("{}{}'\n'", quote(&format!("{name}\t")), root.at(dir).in_guest())
    };
    let members: String = scripted.iter().map(member).collect();
    let places = format!("workspace={} members={members}\n", root.in_guest());
    install.built_from = format!("{places}{BUILT_FROM}");
    if !scripted.is_empty() {
        install.arrange += &format!("{places}{EMPTY_OUT_DIRS}");
    }
    if purpose.runner == "nextest" {
        install.prelude += "export PATH=\"$OBSERVE_STATE/cargo-tools/bin:$PATH\"\n";
        install.tools = NEXTEST.into();
        install.downloads = true;
    }
    // Tests and scripts look for what was built in the usual place.
    let link = format!("{}/target", root.in_guest());
    install.arrange += &match purpose.runner {
        "command" => format!("[ -e {link} ] || ln -sf \"$CARGO_TARGET_DIR\" {link}\n"),
        _ => format!("target={link}\n{LINK_PROFILES}"),
    };
    install
}

/// The name and directory of each package that has one.
fn with_build_scripts(root: &Project) -> Vec<(String, String)> {
    let name = |path: &str| {
        let manifest = root.toml(path);
        let package = manifest.get("package")?;
        let has_script =
            package.get("build").is_some() || root.has(&join(parent(path), "build.rs"));
        let name = package.get("name").filter(|_| has_script)?.as_str()?;
        Some((name.to_owned(), parent(path).to_owned()))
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
