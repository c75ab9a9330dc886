//! The scripts of a project's own packages that a package manager runs during an install.

use super::manager::Manager;
use super::package::Package;
use super::scripts::steps_of;
use crate::ecosystems::install::OwnScripts;
use crate::ecosystems::project::Project;
use crate::text::quote;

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
