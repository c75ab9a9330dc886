//! Which package manager a project uses, and which of the project's scripts its install runs.

use super::package::Package;
use super::scripts::steps_of;
use crate::ecosystems::yaml;
use crate::ecosystems::{OwnScripts, Project};
use crate::text::quote;

#[derive(Clone, Copy, PartialEq)]
pub enum Manager {
    Npm,
    Pnpm,
    YarnClassic,
    YarnBerry,
}

/// The first major release of pnpm that needs this one of Node.
pub const PNPM_NEEDS_NODE: (u32, u32) = (11, 22);

/// The name in `packageManager`, and the version if it is a plain one.
fn pinned(package: &Package) -> (&str, Option<&str>) {
    let pin = package.field("packageManager").as_str().and_then(|pin| pin.split_once('@'));
    let (name, version) = pin.unwrap_or_default();
    let is_plain = |it: &&str| !it.is_empty() && it.chars().all(|c| c.is_ascii_digit() || c == '.');
    (name, version.split('+').next().filter(is_plain))
}

pub fn pins_a_pnpm_that_needs_node(root: &Project) -> bool {
    let package = Package::of(root);
    let (name, version) = pinned(&package);
    let major = version.and_then(|it| it.split('.').next()?.parse().ok());
    name == "pnpm" && major >= Some(PNPM_NEEDS_NODE.0)
}

/// The line that makes sure of the package manager, and its command to install.
pub fn manager(root: &Project) -> (Manager, String, &'static str) {
    let package = Package::of(root);
    let (name, version) = pinned(&package);
    let need = |program: &str, package: &str, usual: &str| {
        let version = if name == program { version.unwrap_or(usual) } else { usual };
        let major = version.split('.').next().unwrap_or(version);
        format!("need {program} {major} {package}@{version}\n")
    };
    let has_npm_lock = root.has("package-lock.json") || root.has("npm-shrinkwrap.json");
    let is = |manager: &str, file: &str| {
        name == manager || name.is_empty() && !has_npm_lock && root.has(file)
    };
    if is("pnpm", "pnpm-lock.yaml") || is("pnpm", "pnpm-workspace.yaml") {
        let lock = root.read_all(&["pnpm-lock.yaml"]);
        let command = match lock.as_str() {
            "" => "pnpm install --no-frozen-lockfile",
            _ => "pnpm install --frozen-lockfile",
        };
        let mut tool = need("pnpm", "pnpm", pnpm_that_wrote(&lock));
        if pins_a_pnpm_that_needs_node(root) {
            // The release before it reads the same lock file.
            let (older, node) = (PNPM_NEEDS_NODE.0 - 1, PNPM_NEEDS_NODE.1);
            tool = format!(
                "if [ \"$(node -p 'parseInt(process.versions.node)')\" -lt {node} ]\n\
                 then need pnpm {older} pnpm@{older}\nelse {tool}fi\n"
            );
        }
        return (Manager::Pnpm, tool, command);
    }
    if is("yarn", "yarn.lock") {
        let lock = root.read_all(&["yarn.lock"]);
        if lock.contains("\n__metadata:") || version.is_some_and(|it| !it.starts_with("1.")) {
            let command =
                if lock.is_empty() { "yarn install --no-immutable" } else { "yarn install" };
            return (Manager::YarnBerry, need("yarn", "@yarnpkg/cli-dist", "4"), command);
        }
        let command = "yarn install --pure-lockfile --non-interactive --ignore-engines";
        return (Manager::YarnClassic, need("yarn", "yarn", "1"), command);
    }
    let command =
        if has_npm_lock { "npm_install ci" } else { "npm_install install --no-package-lock" };
    let tool = version.filter(|_| name == "npm").map(|pin| need("npm", "npm", pin));
    (Manager::Npm, tool.unwrap_or_default(), command)
}

/// A lock file can be megabytes long, and its first line names its format.
fn pnpm_that_wrote(lock: &str) -> &'static str {
    let mut major = "10";
    yaml::for_each_value(lock.lines().next().unwrap_or_default(), |keys, format| {
        match format.split('.').next() {
            Some("5") if keys == ["lockfileVersion"] => major = "7",
            Some("6") if keys == ["lockfileVersion"] => major = "8",
            _ => {}
        }
    });
    major
}

const DEFER: &str = include_str!("guest/node-defer.sh");

/// These read only what the shared install counts among its inputs, so they stay in it.
const SHAREABLE: &str = "exit is-ci lefthook node-gyp node-gyp-build only-allow patch-package \
    prebuild-install true";

/// `packages` are in the order in which their scripts run.
pub fn own_scripts(manager: Manager, root: &Project, packages: &[&Project]) -> OwnScripts {
    let mut own = OwnScripts::default();
    if root.read_all(&[".npmrc"]).replace(' ', "").contains("ignore-scripts=true") {
        return own;
    }
    for project in packages {
        let package = Package::of(project);
        let (dir, mut deferred) = (project.in_guest(), Vec::new());
        for event in events(manager, project.dir == root.dir) {
            let mut names = vec![format!("pre{event}"), event.to_string(), format!("post{event}")];
            names.retain(|name| package.script(name).is_some());
            if names.iter().all(|name| is_shareable(project, name)) {
                continue;
            }
            deferred.extend(names.clone());
            // The others run a script's `pre` and `post` along with it.
            if manager != Manager::YarnBerry && package.script(event).is_some() {
                names = vec![event.to_string()];
            }
            for name in names {
                own.run += &format!("(cd {dir} && {} {name})\n", run_command(manager));
            }
        }
        if deferred.is_empty() {
            continue;
        }
        own.hold_back += &format!("defer {dir} {}\n", deferred.join(" "));
        // npm links a member's programs only once they exist.
        let is_linked = project.dir != root.dir && !package.field("bin").is_null();
        if manager == Manager::Npm
            && is_linked
            && let Some(name) = package.field("name").as_str()
        {
            let (top, name) = (root.in_guest(), quote(name));
            own.run += &format!("(cd {top} && npm rebuild --ignore-scripts -- {name})\n");
        }
    }
    if !own.hold_back.is_empty() {
        own.hold_back.insert_str(0, DEFER);
    }
    own
}

fn events(manager: Manager, is_root: bool) -> &'static [&'static str] {
    match (manager, is_root) {
        (Manager::Npm | Manager::YarnClassic, true) => &["install", "prepublish", "prepare"],
        (Manager::Npm, false) => &["prepare", "install"],
        (Manager::Pnpm, _) | (Manager::YarnClassic, false) => &["install", "prepare"],
        (Manager::YarnBerry, _) => &["install"],
    }
}

fn run_command(manager: Manager) -> &'static str {
    match manager {
        Manager::Npm => "npm run",
        Manager::Pnpm => "pnpm --config.enable-pre-post-scripts=true run",
        Manager::YarnClassic => "yarn --ignore-engines run",
        Manager::YarnBerry => "yarn run",
    }
}

fn is_shareable(project: &Project, script: &str) -> bool {
    let Some(steps) = steps_of(project, script) else { return false };
    steps.iter().all(|step| SHAREABLE.split_whitespace().any(|name| name == step.program()))
}
