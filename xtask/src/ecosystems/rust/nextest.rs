//! `cargo nextest run`, read through its JUnit report.

use super::cargo::find_function;
use super::install::workspace_root;
use super::nextest_reader::NextestReader;
use crate::change::Tree;
use crate::ecosystems::project::{Paths, Project, file_name, lookup, parent};
use crate::ecosystems::shell::Command;
use crate::ecosystems::{Kind, Reader, Runner, Selection};
use crate::model::{Location, Shard, TestCase};
use crate::text::quote;

pub const KIND: Kind = Kind {
    name: "nextest",
    is_used: |project| project.has(".config/nextest.toml"),
    command: |_| "cargo nextest run --workspace".into(),
    recognise,
};

/// A project's own settings win over these, so its report may have another name.
const FILES: &[(&str, &str)] =
    &[("nextest.toml", "[profile.default.junit]\npath = \"junit.xml\"\n")];

struct Nextest {
    command: Command,
    workspace: Project,
}

fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    let at = 1 + usize::from(command.word(1).starts_with('+'));
    if command.program() != "cargo"
        || command.word(at) != "nextest"
        || !["run", "r"].contains(&command.word(at + 1))
    {
        return None;
    }
    let command =
        command.without(&["--fail-fast", "--no-fail-fast"], &["--max-fail", "--no-tests"]);
    Some(Box::new(Nextest { command, workspace: workspace_root(project) }))
}

impl Runner for Nextest {
    fn name(&self) -> &str {
        KIND.name
    }

    fn script(&self, selection: Selection) -> String {
        let mut command = self.command.clone();
        let narrowing = match selection {
            Selection::All => String::new(),
            Selection::Shard(Shard { index, count }) => format!("--partition hash:{index}/{count}"),
            Selection::Only(cases) => {
                command = command.without(&[], &["-E", "--filterset", "--filter-expr"]);
                // By name alone: nextest refuses a binary that this version lacks.
                let filter = |case: &&TestCase| {
                    let name = case.key.rsplit('\t').next().unwrap_or_default();
                    let name = name.replace(')', "\\)").replace(',', "\\,");
                    format!("-E {}", quote(&format!("test(={name})")))
                };
                cases.iter().map(filter).collect::<Vec<_>>().join(" ")
            }
        };
        let flags = "--no-fail-fast --tool-config-file \"observe:$OBSERVE_FILES/nextest.toml\"";
        let line = command.line_ending(&format!("{flags} {narrowing}"));
        // As a variable, since the nextest of an old Rust would refuse the flag.
        format!("export NEXTEST_NO_TESTS=pass\n{line} 2>&1")
    }

    fn can_select(&self) -> bool {
        true
    }

    fn can_shard(&self) -> bool {
        !self.command.has(&["--partition"])
    }

    fn files(&self) -> &[(&'static str, &'static str)] {
        FILES
    }

    fn reports(&self) -> Vec<String> {
        let config = self.workspace.toml(".config/nextest.toml");
        let store = lookup(&config, &["store", "dir"]).and_then(toml::Value::as_str);
        vec![format!(
            "{}/{}/*/*.xml",
            self.workspace.in_guest(),
            quote(store.unwrap_or("target/nextest"))
        )]
    }

    fn reader(&self, root: &str) -> Box<dyn Reader> {
        Box::new(NextestReader::new(Paths::new(root, &self.workspace.dir)))
    }

    /// A binary is `package`, `package::test` or `package::bin/name`.
    fn locate(&self, tree: &Tree, case: &TestCase) -> Option<Location> {
        let (binary, test) = case.key.split_once('\t')?;
        let (package, target) = binary.split_once("::").unwrap_or((binary, ""));
        let workspace = Project::new(tree, &self.workspace.dir);
        let is_its_manifest = |path: &&str| {
            file_name(path) == "Cargo.toml"
                && lookup(&workspace.toml(path), &["package", "name"]).and_then(toml::Value::as_str)
                    == Some(package)
        };
        let dir = workspace.path(parent(workspace.files().find(is_its_manifest)?));
        let package = Project::new(tree, &dir);
        let sources = match target.strip_prefix("bin/") {
            _ if target.is_empty() => vec!["src/lib.rs".into()],
            Some(name) => vec![
                format!("src/bin/{name}.rs"),
                format!("src/bin/{name}/main.rs"),
                "src/main.rs".into(),
            ],
            None => vec![format!("tests/{target}.rs"), format!("tests/{target}/main.rs")],
        };
        let source = sources.iter().find(|source| package.has(source));
        find_function(tree, &package.path(source.map_or("Cargo.toml", |source| source)), test)
    }
}
