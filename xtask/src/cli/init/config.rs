//! The config file that a repository starts with.

use super::files::{create, string};
use crate::boundary::RunDir;
use crate::change::{Base, Repo, Selector, Target, trust};
use crate::config::{BackendName, CONFIG_PATH, SandboxFlags, Settings};
use crate::ecosystems::{self, Ecosystem, Suite};
use crate::model::event;
use crate::pipeline;
use crate::text::one_line;
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};

const NO_SUITE: &str = "
# No suite was detected. Say how the tests run:
# [[suite]]
# setup = \"./install-dependencies\"
# test = \"./run-tests\"
";

/// `allowed` is a host that the guest needs besides the registries.
pub fn write(repo: &Repo, backend: Option<BackendName>, allowed: Option<&str>) -> Result<()> {
    let run_dir = RunDir::create(false)?;
    let suites = detected(repo, &run_dir).unwrap_or_else(|error| {
        event::warn(&format!("{error}: fill in the [[suite]] of {CONFIG_PATH}"));
        Vec::new()
    });
    let hosts = registry_hosts(&suites, &run_dir).unwrap_or_else(|error| {
        event::warn(&format!("cannot tell which registries the suites use: {error}"));
        Vec::new()
    });
    create(repo, CONFIG_PATH, &(sandbox_table(backend, &hosts, allowed) + &suite_tables(&suites)))?;
    // Committing this file edits the sandbox's settings, which whoever asked for it accepts.
    if let Ok(settings) = Settings::load(&repo.root, &SandboxFlags::default()) {
        trust::approve(repo, &settings);
    }
    Ok(())
}

fn detected(repo: &Repo, run_dir: &RunDir) -> Result<Vec<Suite>> {
    let everything = Selector { target: Target::Worktree, base: Base::None };
    let change = pipeline::resolve(repo, run_dir, None, everything)?;
    ecosystems::detect(&change.head.tree, &[], &[], "")
}

fn registry_hosts(suites: &[Suite], run_dir: &RunDir) -> Result<Vec<String>> {
    let downloading = suites.iter().filter(|suite| suite.downloads);
    let ecosystems: BTreeSet<Ecosystem> =
        downloading.flat_map(|it| it.ecosystems.clone()).collect();
    let scratch = run_dir.subdir("registries")?;
    Ok(ecosystems::registries(&Vec::from_iter(ecosystems), &scratch, None)?.hosts.names())
}

fn sandbox_table(backend: Option<BackendName>, hosts: &[String], allowed: Option<&str>) -> String {
    let backends = match backend {
        Some(BackendName::Namespace) => {
            "# A microVM where there is one; otherwise a sandbox that shares the host's kernel.\n\
             backends = [\"smolvm\", \"namespace\"]"
        }
        _ => "backends = [\"smolvm\"]",
    };
    let registries = match hosts {
        [] => "# The tests can reach only the registries that set-up needs: none so far.".into(),
        _ => format!(
            "# The tests can reach only the registries that each machine's own tools use. Here:\n#   {}",
            hosts.join(", ")
        ),
    };
    let more = match allowed {
        Some(host) => {
            format!("# Cargo fetches this tool from here.\nallow_hosts = [{}]", string(host))
        }
        None => "# allow_hosts = [\"assets.example.com\"]".into(),
    };
    format!(
        "# How `observe` runs this repository's tests. Every key is optional.\n\n\
         [sandbox]\nenabled = true\n{backends}\n{registries}\n{more}\n"
    )
}

/// Only the directories are fixed, so detection keeps up with what is in them.
fn suite_tables(suites: &[Suite]) -> String {
    let mut runners: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for suite in suites {
        let dir = if suite.dir.is_empty() { "." } else { &suite.dir };
        runners.entry(dir).or_default().push(suite.runner.name());
    }
    if runners.is_empty() {
        return NO_SUITE.into();
    }
    let table = |(dir, runners): (&str, Vec<&str>)| {
        let runners = one_line(&runners.join(", "), 200);
        format!("\n[[suite]]\ndir = {} # detected: {runners}\n", string(dir))
    };
    let tables: String = runners.into_iter().map(table).collect();
    format!(
        "\n# Only these suites run. Each also takes name, setup, test, paths, services and env.{tables}"
    )
}
