//! Which package manager a project uses.

use super::package::Package;
use super::yaml;
use crate::ecosystems::project::Project;

#[derive(Clone, Copy, PartialEq)]
pub enum Manager {
    Npm,
    Pnpm,
    YarnClassic,
    YarnBerry,
}

/// The line that makes sure of the package manager, and its command to install.
pub fn manager(root: &Project) -> (Manager, String, &'static str) {
    let package = Package::of(root);
    let pinned = package.field("packageManager").as_str().and_then(|pin| pin.split_once('@'));
    let (name, version) = pinned.unwrap_or_default();
    let version = version.split('+').next().filter(|version| {
        !version.is_empty() && version.chars().all(|c| c.is_ascii_digit() || c == '.')
    });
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
        return (Manager::Pnpm, need("pnpm", "pnpm", pnpm_that_wrote(&lock)), command);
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
    (Manager::Npm, String::new(), command)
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
