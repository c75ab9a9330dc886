//! JavaScript packages and workspaces, installed by npm, pnpm or Yarn.

use super::lifecycle::own_scripts;
use super::{Install, Installer, Purpose};
use crate::ecosystems::project::{Project, below, file_name, join, parent};
use crate::ecosystems::{Caches, Ecosystem, Sharing, scripts, shell};
use serde_json::Value;

pub const INSTALLER: Installer = Installer {
    ecosystem: Ecosystem::Node,
    manifests: &["package.json"],
    programs: &["node", "npm", "npx", "pnpm", "yarn"],
    covers,
    install,
    plain_install,
    caches,
};

/// Of Yarn's caches, only what came from a registry: it may find a local package by its name.
fn caches() -> Caches {
    Caches {
        downloads: vec![
            ".npm/_cacache",
            ".local/share/pnpm/store",
            ".cache/pnpm/metadata*",
            ".cache/yarn/v6/npm-*-integrity",
            ".yarn/berry/cache/*-npm-*.zip",
            ".yarn/berry/metadata",
            ".cache/node/corepack",
            ".cache/node-gyp",
            "Library/pnpm/store",
            "Library/Caches/pnpm/metadata*",
            "Library/Caches/Yarn/v6/npm-*-integrity",
            "Library/Caches/node-gyp",
        ],
        built: vec!["node-tools", "jest", "browsers"],
        beside_sources: Vec::new(),
        installed: vec!["node_modules"],
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Manager {
    Npm,
    Pnpm,
    YarnClassic,
    YarnBerry,
}

const FUNCTIONS: &str = include_str!("../../../guest/runners/node-install.sh");
const HEADERS: &str = include_str!("../../../guest/runners/node-headers.sh");
const LOCKS: &[&str] = &["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock"];
const DEPENDENCIES: &[&str] =
    &["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];
const INPUTS: &[&str] = &[
    "**/package.json",
    ".npmrc",
    ".yarnrc*",
    "pnpm-workspace.yaml",
    ".pnpmfile.*",
    "**/*.patch",
    // Native addons are built by set-up.
    "**/*.gyp",
    "**/*.c",
    "**/*.cc",
    "**/*.cpp",
    "**/*.h",
];
const OUTPUTS: &[&str] = &[".yarn/**", ".pnp.*"];

/// A `package.json`. One that is absent or malformed has nothing in it.
pub struct Package(Value);

impl Package {
    pub fn of(project: &Project) -> Self {
        let text = project.read("package.json").unwrap_or_default();
        Self(serde_json::from_str(&text).unwrap_or_default())
    }

    pub fn field(&self, name: &str) -> &Value {
        &self.0[name]
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.0["scripts"][name].as_str()
    }

    pub fn script_names(&self) -> Vec<String> {
        self.0["scripts"]
            .as_object()
            .into_iter()
            .flat_map(|scripts| scripts.keys().cloned())
            .collect()
    }

    /// The script that runs this package's own tests.
    pub fn test_script(&self) -> Option<&'static str> {
        let is_real = |line: &str| {
            let only_talks =
                |step: &shell::Command| matches!(step.program(), "echo" | "exit" | "true");
            !shell::parse(line).is_some_and(|steps| steps.iter().all(only_talks))
                && !delegates(line)
        };
        ["test", "test:unit"].into_iter().find(|name| self.script(name).is_some_and(is_real))
    }

    pub fn depends_on(&self, name: &str) -> bool {
        DEPENDENCIES.iter().any(|kind| !self.0[kind][name].is_null())
    }

    fn uses(&self, other: &Self) -> bool {
        other.0["name"].as_str().is_some_and(|name| self.depends_on(name))
    }

    /// For a package with no test script. A workspace's root may only lend the runner to its members.
    pub fn is_tested_with(&self, runner: &str) -> bool {
        self.depends_on(runner) && !self.script("test").is_some_and(delegates)
    }

    /// The directories and archives that it depends on, and that a manager may copy or build.
    fn local_paths(&self) -> Vec<&str> {
        let tables =
            DEPENDENCIES.iter().chain(&["overrides", "resolutions"]).map(|key| &self.0[key]);
        let tables = tables.chain([&self.0["pnpm"]["overrides"]]).filter_map(Value::as_object);
        let ranges = tables.flat_map(|table| table.values()).filter_map(Value::as_str);
        let local = ranges.filter(|range| {
            ["file:", "portal:", "./", "../"].iter().any(|start| range.starts_with(start))
        });
        local.map(|range| range.split_once(':').map_or(range, |(_, path)| path)).collect()
    }

    fn has_dependencies(&self) -> bool {
        DEPENDENCIES.iter().any(|kind| self.0[kind].as_object().is_some_and(|all| !all.is_empty()))
    }

    /// The file that importing the package loads, if only a build makes it.
    fn unbuilt_entry(&self, project: &Project) -> Option<String> {
        let exports = &self.0["exports"];
        let main = [&exports["."], exports].into_iter().flat_map(|export| {
            [export, &export["import"], &export["import"]["default"], &export["default"]]
        });
        let entry = main.chain([&self.0["main"]]).find_map(Value::as_str)?;
        let exists =
            ["", ".js", "/index.js"].iter().any(|end| project.has(&format!("{entry}{end}")));
        (!exists).then(|| join("", entry))
    }
}

/// Whether a script only runs the scripts of a workspace's members, each of which is a suite.
fn delegates(line: &str) -> bool {
    let signs =
        ["--workspaces", "-ws", "--ws", "workspaces", "lerna", "turbo", "nx", "--recursive"];
    let has = |sign: &str| line.split_whitespace().any(|word| word == sign);
    signs.into_iter().any(has) && !has("mocha") || has("pnpm") && (has("-r") || has("--filter"))
}

/// The globs of a workspace's members.
fn member_globs(root: &Project) -> Vec<String> {
    let package = Package::of(root);
    let listed = package.field("workspaces");
    let listed = listed.as_array().or(listed["packages"].as_array()).into_iter().flatten();
    let yaml = root.read("pnpm-workspace.yaml").unwrap_or_default();
    let items = yaml.lines().skip_while(|line| !line.starts_with("packages:")).skip(1);
    let items = items.take_while(|line| !line.starts_with(char::is_alphabetic));
    let items = items.filter_map(|line| line.trim().strip_prefix('-')?.split(" #").next());
    let globs = listed.filter_map(Value::as_str).chain(items);
    globs.map(|glob| join("", glob.trim().trim_matches(['"', '\'']))).collect()
}

fn is_member(root: &Project, project: &Project) -> bool {
    let matches = |glob: &String| {
        let dir = below(&root.dir, &project.dir).unwrap_or_default();
        glob::Pattern::new(glob).is_ok_and(|pattern| pattern.matches(dir))
    };
    root.dir != project.dir && member_globs(root).iter().any(matches)
}

pub fn workspace_root(project: &Project) -> Project {
    project.ancestors().find(|root| is_member(root, project)).unwrap_or_else(|| project.clone())
}

pub fn members(root: &Project) -> Vec<Project> {
    let manifests = root
        .files()
        .filter(|path| file_name(path) == "package.json" && !path.contains("node_modules/"));
    let projects = manifests.map(|path| Project::new(&root.tree, &root.path(parent(path))));
    projects.filter(|project| is_member(root, project)).collect()
}

/// A root script that searches the whole workspace runs its members' tests too.
fn covers(outer: &Project, inner: &Project) -> bool {
    let package = Package::of(outer);
    let Some(line) = package.test_script().and_then(|name| package.script(name)) else {
        return false;
    };
    if !is_member(outer, inner) {
        return Package::of(inner).test_script().is_none();
    }
    let top =
        below(&outer.dir, &inner.dir).and_then(|dir| dir.split('/').next()).unwrap_or_default();
    let has_own_tests =
        outer.files().any(|path| path.starts_with("test/") || path.starts_with("tests/"));
    line.contains(top) || !has_own_tests || Package::of(inner).test_script().is_none()
}

fn install(project: &Project, purpose: Purpose) -> Install {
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
            "export PATH={here}/node_modules/.bin:{top}/node_modules/.bin:\"$OBSERVE_STATE/node-tools/bin:$PATH\"\n\
             export npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false HUSKY=0\n\
             export YARN_NODE_LINKER=node-modules YARN_ENABLE_TELEMETRY=0 PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD=1\n\
             {HEADERS}"
        ),
        sharing: sharing(&root, &packages),
        own_scripts: own_scripts(manager, &root, &packages),
        build: builds(project, &root, &members, purpose),
        ..Install::default()
    };
    if install.downloads || !members.is_empty() || root.has("binding.gyp") {
        install.functions = FUNCTIONS;
        install.tools = tool;
        install.setup = format!("(cd {top}; install_once {command})\n");
    }
    install
}

fn sharing(root: &Project, packages: &[&Project]) -> Sharing {
    let mut sharing = root.sharing(&[INPUTS, LOCKS].concat(), OUTPUTS);
    // pnpm keeps its store here when HOME is on another file system.
    sharing.outputs.push("**/.pnpm-store/**".into());
    let settings: String =
        [".npmrc", "pnpm-workspace.yaml"].iter().filter_map(|file| root.read(file)).collect();
    let copies_members = settings.contains("inject")
        || packages
            .iter()
            .any(|it| Package::of(it).field("dependenciesMeta").to_string().contains("injected"));
    let mut copied: Vec<Project> = Vec::new();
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
        if copied.iter().all(|known| known.dir != local.dir) {
            sharing.extend(local.sharing(&[".", "**"], &[]));
            pending.extend(Package::of(&local).local_paths().iter().map(|path| local.at(path)));
            copied.push(local);
        }
    }
    sharing
}

fn plain_install(_: &Project, command: &shell::Command) -> Option<Sharing> {
    let installs: [&[&str]; 6] = [
        &["npm", "ci"],
        &["npm", "install"],
        &["pnpm", "install"],
        &["pnpm", "i"],
        &["yarn", "install"],
        &["yarn"],
    ];
    // With these, it installs other packages than the ones whose scripts we hold back.
    let elsewhere =
        ["--prefix", "--cwd", "--dir", "--filter", "--workspace", "--mode", "--version"];
    let is_plain = installs.iter().any(|words| command.is_with_flags(words));
    (is_plain && !command.has(&elsewhere)).then(Sharing::default)
}

/// The line that makes sure of the package manager, and its command to install.
fn manager(root: &Project) -> (Manager, String, &'static str) {
    let package = Package::of(root);
    let pinned = package.field("packageManager").as_str().and_then(|pin| pin.split_once('@'));
    let (name, version) = pinned.unwrap_or_default();
    let version = version.split('+').next().filter(|version| {
        !version.is_empty() && version.chars().all(|c| c.is_ascii_digit() || c == '.')
    });
    let need = |program: &str, package: &str, usual: &str| {
        let version = version.filter(|_| name == program).unwrap_or(usual);
        let major = version.split('.').next().unwrap_or(version);
        format!("need {program} {major} {package}@{version}\n")
    };
    let has_npm_lock = root.has(LOCKS[0]) || root.has(LOCKS[1]);
    let is = |manager: &str, file: &str| {
        name == manager || name.is_empty() && !has_npm_lock && root.has(file)
    };
    if is("pnpm", "pnpm-lock.yaml") || is("pnpm", "pnpm-workspace.yaml") {
        let lock = root.read("pnpm-lock.yaml").unwrap_or_default().replace('\'', "");
        let usual = match lock.strip_prefix("lockfileVersion: ").and_then(|rest| rest.get(..2)) {
            Some("5.") => "7",
            Some("6.") => "8",
            _ => "10",
        };
        let command = match lock.is_empty() {
            true => "pnpm install --no-frozen-lockfile",
            false => "pnpm install --frozen-lockfile",
        };
        return (Manager::Pnpm, need("pnpm", "pnpm", usual), command);
    }
    if is("yarn", "yarn.lock") {
        let lock = root.read("yarn.lock").unwrap_or_default();
        let is_berry = lock.contains("\n__metadata:")
            || version.is_some_and(|version| !version.starts_with("1."));
        return match (is_berry, lock.is_empty()) {
            (true, true) => (
                Manager::YarnBerry,
                need("yarn", "@yarnpkg/cli-dist", "4"),
                "yarn install --no-immutable",
            ),
            (true, false) => {
                (Manager::YarnBerry, need("yarn", "@yarnpkg/cli-dist", "4"), "yarn install")
            }
            (false, _) => (
                Manager::YarnClassic,
                need("yarn", "yarn", "1"),
                "yarn install --pure-lockfile --non-interactive --ignore-engines",
            ),
        };
    }
    (
        Manager::Npm,
        String::new(),
        if has_npm_lock { "npm_install ci" } else { "npm_install install --no-package-lock" },
    )
}

/// Builds the packages whose output the tests load, each after those that it depends on.
fn builds(project: &Project, root: &Project, members: &[Project], purpose: Purpose) -> String {
    let own = Package::of(project);
    let mut users = vec![Package::of(project)];
    if project.dir == root.dir {
        users.extend(members.iter().map(Package::of));
    }
    let is_needed = |member: &&Project| {
        let package = Package::of(member);
        users.iter().any(|user| user.uses(&package))
    };
    let mut needed = in_dependency_order(members, members.iter().filter(is_needed));
    needed.retain(|member| Package::of(member).unbuilt_entry(member).is_some());
    if own.unbuilt_entry(project).is_some_and(|entry| tests_load(project, &own, &entry, purpose)) {
        needed.push(project);
    }
    needed.into_iter().filter_map(build_of).collect()
}

/// Without those that only check.
pub fn steps_of(project: &Project, script: &str) -> Option<Vec<shell::Command>> {
    let call = ["npm", "run", script].map(shell::Word::literal);
    scripts::expand(project, &shell::Command::of(call.into()))
}

/// `wanted`, each after the members that it depends on.
fn in_dependency_order<'a>(
    members: &'a [Project],
    wanted: impl Iterator<Item = &'a Project>,
) -> Vec<&'a Project> {
    fn visit<'a>(
        dir: &str,
        unseen: &mut Vec<(&'a Project, Package)>,
        order: &mut Vec<&'a Project>,
    ) {
        let Some(index) = unseen.iter().position(|(member, _)| member.dir == dir) else { return };
        let (member, package) = unseen.remove(index);
        while let Some(&(next, _)) = unseen.iter().find(|(_, other)| package.uses(other)) {
            visit(&next.dir, unseen, order);
        }
        order.push(member);
    }
    let mut unseen = members.iter().map(|member| (member, Package::of(member))).collect();
    let mut order = Vec::new();
    for member in wanted {
        visit(&member.dir, &mut unseen, &mut order);
    }
    order
}

fn build_of(project: &Project) -> Option<String> {
    let package = Package::of(project);
    let name = ["build", "compile", "prepare", "prepack", "prepublish"]
        .into_iter()
        .find(|name| package.script(name).is_some())?;
    Some(format!("(cd {} && npm run --silent {name})\n", project.in_guest()))
}

/// Whether tests import the built package rather than its sources, with no step that builds it.
fn tests_load(project: &Project, package: &Package, entry: &str, purpose: Purpose) -> bool {
    let steps = steps_of(project, "test").unwrap_or_default();
    if steps.iter().position(|step| step.line() == purpose.line).is_some_and(|index| index > 0) {
        return false;
    }
    let output = entry.split('/').next().unwrap_or(entry);
    let name = package.field("name").as_str().unwrap_or(output);
    let globs = ["*test*", "*spec*"].map(|glob| project.path(glob));
    let globs = globs.each_ref().map(String::as_str);
    let quoted = [name, "..", "../", "../.."]
        .into_iter()
        .flat_map(|target| [format!("'{target}'"), format!("\"{target}\"")]);
    let mut needles = quoted
        .flat_map(|target| [format!("from {target}"), format!("require({target}")])
        .chain([format!("./{output}")]);
    purpose.line.contains(output)
        || needles.any(|needle| !project.tree.grep(&needle, &globs).is_empty())
}
