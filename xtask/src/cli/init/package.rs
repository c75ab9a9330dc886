//! The few-line `xtask` package, or the lines for one that exists.

use super::files::{ALIAS, Edit, create};
use super::source::{CRATE, Source};
use crate::change::Repo;
use crate::cli::manifests::{has_alias, read_toml};
use crate::output::message::say;
use anyhow::Result;

const DIR: &str = "xtask";

const MANIFEST: &str = r#"[package]
name = "xtask"
version = "0.0.0"
edition = "2021"
publish = false

# A workspace of its own, so that the project's builds, tests and lock file never involve the tool.
[workspace]

[profile.dev]
debug = false

# It checks every byte of a microVM's image.
[profile.dev.package.sha2]
opt-level = 3

[dependencies]
"#;
/// Libraries often ignore every lock file, and this one pins the tool's version.
const IGNORED: &str = "/target\n!/Cargo.lock\n";
const MAIN: &str = "fn main() -> std::process::ExitCode {\n    xtask_observe::main()\n}\n";

pub struct Adoption<'a> {
    repo: &'a Repo,
    source: &'a Source,
    state: State,
}

enum State {
    Done,
    /// The repository has an xtask of its own.
    Taken,
    Free(Vec<Edit>),
}

fn has_the_tool(repo: &Repo) -> bool {
    let manifest = read_toml(&repo.root.join(DIR).join("Cargo.toml")).unwrap_or_default();
    manifest.get("dependencies").is_some_and(|all| all.get(CRATE).is_some())
        || manifest.get("package").and_then(|it| it.get("name")?.as_str()) == Some(CRATE)
}

impl<'a> Adoption<'a> {
    pub fn plan(repo: &'a Repo, source: &'a Source) -> Result<Self> {
        let root = &repo.root;
        let state = if has_the_tool(repo) && has_alias(root) {
            State::Done
        } else if has_alias(root) || root.join(DIR).symlink_metadata().is_ok() {
            State::Taken
        } else {
            let edits = [Some(Edit::adding_alias(root)?), Edit::excluding(root, DIR)?];
            State::Free(edits.into_iter().flatten().collect())
        };
        Ok(Self { repo, source, state })
    }

    /// An xtask inside the workspace makes cargo fetch the tool in the guest too.
    pub fn host_to_allow(&self) -> Option<&str> {
        match (&self.state, self.source) {
            (State::Taken, Source::Git { host, .. }) if self.is_member() => host.as_deref(),
            _ => None,
        }
    }

    pub fn carry_out(&self, cli: &clap::Command) -> Result<()> {
        match &self.state {
            State::Done => say(&format!("kept     {DIR}/, which has the tool already")),
            State::Taken => say(&self.lines_to_add(cli)),
            State::Free(edits) => {
                let manifest = format!("{MANIFEST}{}\n", self.source.dependency(&self.repo.root));
                create(self.repo, &format!("{DIR}/Cargo.toml"), &manifest)?;
                create(self.repo, &format!("{DIR}/src/main.rs"), MAIN)?;
                create(self.repo, &format!("{DIR}/.gitignore"), IGNORED)?;
                for edit in edits {
                    edit.save(self.repo)?;
                }
            }
        }
        Ok(())
    }

    pub fn preview(&self, cli: &clap::Command) -> Result<()> {
        let State::Free(edits) = &self.state else { return self.carry_out(cli) };
        say(&format!("would create {DIR}/"));
        edits.iter().for_each(|edit| say(&format!("would edit   {}", edit.path)));
        Ok(())
    }

    fn is_member(&self) -> bool {
        let manifest = read_toml(&self.repo.root.join(DIR).join("Cargo.toml")).unwrap_or_default();
        !manifest.contains_key("workspace")
    }

    fn lines_to_add(&self, cli: &clap::Command) -> String {
        let names = cli.get_subcommands().map(|command| format!("{:?}", command.get_name()));
        let mut text = format!(
            "\nThis repository has an xtask already, so it was left alone.\n\
             Add this under [dependencies] in its Cargo.toml:\n\n    {}\n\n\
             Rename its `main` to `own_main`, and add this one. If it has commands with these\n\
             names, take them off the list, but keep \"observe\" and \"hook\".\n\n    \
             fn main() -> std::process::ExitCode {{\n        \
             match std::env::args().nth(1).as_deref() {{\n            \
             Some(\"-C\" | {}) => xtask_observe::main(),\n            \
             _ => std::process::Termination::report(own_main()),\n        }}\n    }}",
            self.source.dependency(&self.repo.root),
            names.collect::<Vec<_>>().join(" | "),
        );
        if !has_alias(&self.repo.root) {
            text += &format!(
                "\n\nAdd this under [alias] in .cargo/config.toml:\n\n    xtask = {ALIAS:?}"
            );
        }
        text + &self.advice_on_the_guest().map_or(String::new(), |advice| format!("\n\n{advice}"))
    }

    /// Cargo reads every member's dependencies, even to test one package.
    fn advice_on_the_guest(&self) -> Option<String> {
        if !self.is_member() {
            return None;
        }
        let inside = |dir: &'a camino::Utf8Path| dir.strip_prefix(&self.repo.root).ok();
        Some(match self.source {
            Source::Git { host: Some(host), .. } => format!(
                "The xtask is a member of the workspace, so the sandbox fetches the tool too:\n\
                 `allow_hosts` in .cargo/observe.toml needs {host}."
            ),
            Source::Path(dir) if inside(dir).is_some() => format!(
                "Add this under [workspace] in Cargo.toml, or the tool's tests run with yours:\n\n    \
                 exclude = [{:?}]",
                inside(dir)?.as_str()
            ),
            _ => format!(
                "The sandbox cannot reach that source, and cargo would need it there while the xtask\n\
                 is a member of the workspace. So take the xtask off `members`, end its Cargo.toml\n\
                 with a line `[workspace]`, ignore {DIR}/target, and change the alias to:\n\n    \
                 xtask = {ALIAS:?}\n\n\
                 Or copy the tool's package into this repository, and pass that with --path."
            ),
        })
    }
}
