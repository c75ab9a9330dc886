//! Installs a package's dependencies, or its workspace's.

use super::builds::builds;
use super::manager::{manager, own_scripts, pins_a_pnpm_that_needs_node};
use super::package::Package;
use super::workspace::{in_dependency_order, members, workspace_root};
use crate::ecosystems::shell::{Command, words};
use crate::ecosystems::{Caches, Install, Project, Purpose, Sharing};
use std::collections::BTreeSet;

/// Of Yarn's caches, only what came from a registry: it may find a local package by its name.
const DOWNLOADS: &str = ".npm/_cacache .local/share/pnpm/store .cache/pnpm/metadata* \
    .cache/yarn/v6/npm-*-integrity .yarn/berry/cache/*-npm-*.zip .yarn/berry/metadata \
    .cache/node/corepack .cache/node-gyp Library/pnpm/store Library/Caches/pnpm/metadata* \
    Library/Caches/Yarn/v6/npm-*-integrity Library/Caches/node-gyp";

pub fn caches() -> Caches {
    Caches {
        downloads: words(DOWNLOADS),
        built: vec!["node-tools", "jest", "browsers"],
        installed: vec!["node_modules"],
        signs_of_installing: vec!["node_modules/"],
        ..Caches::default()
    }
}

const FUNCTIONS: &str = include_str!("guest/node-install.sh");
const PRELUDE: &str = include_str!("guest/node-env.sh");
const LOCKS: &str = "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock";
const INPUTS: &str = "**/package.json .npmrc .yarnrc* pnpm-workspace.yaml .pnpmfile.* **/*.patch";
/// Native addons are built by set-up.
const ADDONS: &str = "**/*.gyp **/*.c **/*.cc **/*.cpp **/*.h";
const OUTPUTS: &[&str] = &[".yarn/**", ".pnp.*"];

/// Jest's cache, and ts-jest's, trust the times of the files that a module imports.
const JEST_SOURCES: &str = r#"find "$OBSERVE_ROOT" -name node_modules -prune -o -type f \
    \( -name '*.[jt]s' -o -name '*.[jt]sx' -o -name '*.[cm][jt]s' -o -name '*.json' \) -print"#;

pub fn install(project: &Project, purpose: Purpose) -> Install {
    let root = workspace_root(project);
    let members = members(&root);
    let (manager, tool, command) = manager(&root);
    let has_dependencies =
        members.iter().chain([&root]).any(|each| Package::of(each).has_dependencies());
    let mut packages = in_dependency_order(&members, members.iter());
    packages.push(&root);
    let (here, top) = (project.in_guest(), root.in_guest());
    let mut install = Install {
        downloads: has_dependencies || !tool.is_empty(),
        prelude: format!(
            "export PATH={here}/node_modules/.bin:{top}/node_modules/.bin:\"$OBSERVE_STATE/node-tools/bin:$PATH\"\n{PRELUDE}"
        ),
        sharing: sharing(&root, &packages),
        own_scripts: own_scripts(manager, &root, &packages),
        built_from: if purpose.runner == "jest" { JEST_SOURCES.into() } else { String::new() },
        build: builds(project, &root, &members, purpose),
        ..Install::default()
    };
    if pins_a_pnpm_that_needs_node(&root) {
        // An older pnpm would hand over to the pinned one.
        install.prelude += "export npm_config_manage_package_manager_versions=false\n";
    }
    if install.downloads || !members.is_empty() || root.has("binding.gyp") {
        install.functions = FUNCTIONS;
        install.tools = tool;
        install.setup = format!("(cd {top}; install_once {command})\n");
        install.shown = command.replace("npm_install", "npm") + "\n";
    }
    install
}

fn sharing(root: &Project, packages: &[&Project]) -> Sharing {
    let mut sharing = root.sharing(&[INPUTS, ADDONS, LOCKS].map(words).concat(), OUTPUTS);
    // pnpm keeps its store here when HOME is on another file system.
    sharing.outputs.push("**/.pnpm-store/**".into());
    let injects = |it| Package::of(it).field("dependenciesMeta").to_string().contains("injected");
    let copies_members = root.read_all(&[".npmrc", "pnpm-workspace.yaml"]).contains("inject")
        || packages.iter().any(|it| injects(it));
    let mut copied = BTreeSet::new();
    let mut pending: Vec<Project> = Vec::new();
    for &package in packages {
        if package.has("binding.gyp") {
            sharing.extend(package.sharing(&[], &["build/**"]));
        }
        if copies_members && package.dir != root.dir {
            pending.push(package.clone());
        }
        pending.extend(Package::of(package).local_paths().iter().map(|path| package.at(path)));
    }
    while let Some(local) = pending.pop() {
        if copied.insert(local.dir.clone()) {
            sharing.extend(local.sharing(&[".", "**"], &[]));
            pending.extend(Package::of(&local).local_paths().iter().map(|path| local.at(path)));
        }
    }
    sharing
}

pub fn plain_install(_: &Project, command: &Command) -> Option<Sharing> {
    let installs = ["npm ci", "npm install", "pnpm install", "pnpm i", "yarn install", "yarn"];
    // With these, it installs other packages than the ones whose scripts we hold back.
    let elsewhere =
        ["--prefix", "--cwd", "--dir", "--filter", "--workspace", "--mode", "--version"];
    let is_plain = installs.iter().any(|install| command.is_with_flags(&words(install)));
    if is_plain && !command.has(&elsewhere) { Some(Sharing::default()) } else { None }
}
