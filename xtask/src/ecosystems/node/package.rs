//! What a `package.json` says.

use crate::ecosystems::project::{Project, join};
use crate::ecosystems::shell;
use serde_json::Value;

const DEPENDENCIES: &[&str] =
    &["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"];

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
        let scripts = self.0["scripts"].as_object();
        scripts.into_iter().flat_map(|scripts| scripts.keys().cloned()).collect()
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

    pub fn delegates_tests(&self) -> bool {
        self.script("test").is_some_and(delegates)
    }

    pub fn depends_on(&self, name: &str) -> bool {
        DEPENDENCIES.iter().any(|kind| !self.0[kind][name].is_null())
    }

    pub fn uses(&self, other: &Self) -> bool {
        other.0["name"].as_str().is_some_and(|name| self.depends_on(name))
    }

    /// For a package with no test script. A workspace's root may only lend the runner to its members.
    pub fn is_tested_with(&self, runner: &str) -> bool {
        self.depends_on(runner) && !self.delegates_tests()
    }

    /// The directories and archives that it depends on, and that a manager may copy or build.
    pub fn local_paths(&self) -> Vec<&str> {
        let tables =
            DEPENDENCIES.iter().chain(&["overrides", "resolutions"]).map(|key| &self.0[key]);
        let tables = tables.chain([&self.0["pnpm"]["overrides"]]).filter_map(Value::as_object);
        let ranges = tables.flat_map(|table| table.values()).filter_map(Value::as_str);
        let local = ranges.filter(|range| {
            ["file:", "portal:", "./", "../"].iter().any(|start| range.starts_with(start))
        });
        local.map(|range| range.split_once(':').map_or(range, |(_, path)| path)).collect()
    }

    pub fn has_dependencies(&self) -> bool {
        DEPENDENCIES.iter().any(|kind| self.0[kind].as_object().is_some_and(|all| !all.is_empty()))
    }

    /// The file that importing the package loads, if only a build makes it.
    pub fn unbuilt_entry(&self, project: &Project) -> Option<String> {
        let exports = &self.0["exports"];
        let main = [&exports["."], exports].into_iter().flat_map(|export| {
            [export, &export["import"], &export["import"]["default"], &export["default"]]
        });
        let entry = main.chain([&self.0["main"]]).find_map(Value::as_str)?;
        let exists =
            ["", ".js", "/index.js"].iter().any(|end| project.has(&format!("{entry}{end}")));
        if exists { None } else { Some(join("", entry)) }
    }
}

/// Whether a script only runs the scripts of a workspace's members, each of which is a suite.
fn delegates(line: &str) -> bool {
    let signs =
        ["--workspaces", "-ws", "--ws", "workspaces", "lerna", "turbo", "nx", "--recursive"];
    let has = |sign: &str| line.split_whitespace().any(|word| word == sign);
    signs.into_iter().any(has) && !has("mocha") || has("pnpm") && (has("-r") || has("--filter"))
}
