//! What a run would do, found without booting anything.

use super::boots::{self, Boot};
use super::delivery::Publisher;
use super::task::Task;
use super::work::Work;
use crate::ai;
use crate::boundary::{Backend, RunDir};
use crate::change::Change;
use crate::config::{BackendName, Route, Settings};
use crate::ecosystems::HostToolchain;
use crate::exit;
use crate::lab::Sandbox;
use crate::model::Isolation;
use crate::output::message::{describe, prompt};
use crate::text::count;
use anyhow::Result;

/// A label and its text.
type Row = (&'static str, String);

pub fn rows(
    work: &Work,
    publisher: &Publisher,
    run_dir: &RunDir,
    settings: &Settings,
    change: &Change,
) -> Result<Vec<Row>> {
    let changed = format!("{}: {}", count(change.files.len(), "file"), list(&change.files));
    let mut rows = vec![("range", change.describe()), ("changed", changed)];
    let mut notes = Vec::new();
    if let Work::Execute(route, task) = work {
        let previewed = preview(*route, settings);
        let isolation = isolation_of(&previewed);
        let boots;
        (boots, notes) = match task.boots(change, settings, isolation) {
            Err(error) if exit::status_of(&error) == exit::NOT_OBSERVED => {
                let spec = boots::spec_for_any_command(change, settings);
                (vec![(spec, Vec::new())], vec![describe(&error)])
            }
            planned => planned?,
        };
        let described = match &previewed {
            Ok(backend) => backend.describe(),
            Err(why) => format!("smolvm (microVM), but the run would stop: {why}"),
        };
        rows.push(("backend", described));
        // Where smolvm is missing, the host's own tools can still name their registries.
        let backend = previewed.or_else(|_| Backend::preflight(BackendName::Namespace));
        let backend = &backend.unwrap_or(Backend::Host);
        for boot in &boots {
            rows.extend(guest(&Sandbox { backend, run_dir, settings, change }, isolation, boot)?);
        }
        rows.push(("limits", limits(settings)));
    } else {
        rows.push(("backend", "none: nothing is executed".into()));
    }
    rows.extend(assistant(work, settings));
    rows.extend(publisher.plan());
    rows.extend(notes.iter().chain(&change.notes).map(|note| ("note", note.clone())));
    Ok(rows)
}

fn assistant(work: &Work, settings: &Settings) -> Vec<Row> {
    let mut rows = Vec::new();
    let (cli, duty, grant) = match work {
        Work::Infer(cli) => (Some(cli), "predicts on this machine, with no tools", None),
        Work::Execute(_, Task::Suites(_, cli)) => {
            (cli.as_ref(), "judges failures on this machine, with no tools", None)
        }
        Work::Execute(_, Task::Agent(cli, grant)) => {
            (Some(cli), "runs the suite as an agent", Some(grant))
        }
        Work::Execute(_, Task::Dispatcher(it)) => {
            rows.push(("dispatcher", it.describe()));
            (it.cli.as_ref(), "is run by the dispatcher", Some(&it.grant))
        }
        _ => return rows,
    };
    rows.extend(cli.map(|cli| ("tool", format!("{cli} {duty}"))));
    if let (Some(grant), Work::Execute(route, _)) = (grant, work) {
        rows.extend(grant.plan(isolation(*route, settings)));
    }
    rows
}

/// What a model would be sent. The judge's prompt is whole only once there are failures.
pub fn show_prompt(work: &Work, settings: &Settings, change: &Change) -> Result<()> {
    match work {
        Work::Infer(cli) if change.compared_base().is_some() => {
            prompt(
                &format!("{cli} would be sent exactly this"),
                &ai::prediction_prompt(change, settings)?,
            );
        }
        Work::Execute(_, Task::Suites(_, Some(cli))) => {
            let heading = format!(
                "If tests fail, {cli} is sent this. To see it filled in, save a run with --json-out \
                 FILE and no AI_REVIEW_TOOL, then pass --json-in FILE here"
            );
            prompt(&heading, &ai::judge_s_outline());
        }
        _ => {}
    }
    Ok(())
}

pub fn isolation(route: Route, settings: &Settings) -> Isolation {
    isolation_of(&preview(route, settings))
}

fn isolation_of(previewed: &Result<Backend>) -> Isolation {
    previewed.as_ref().map_or(Isolation::Microvm, Backend::isolation)
}

/// The backend that a run would try, or why there is none.
fn preview(route: Route, settings: &Settings) -> Result<Backend> {
    if !route.is_sandboxed() {
        return Ok(Backend::Host);
    }
    let mut first_refusal = None;
    for &name in settings.backends_for(route) {
        match Backend::preflight(name) {
            Ok(backend) => return Ok(backend),
            Err(why) => first_refusal = first_refusal.or(Some(why)),
        }
    }
    Err(first_refusal.unwrap_or_else(|| anyhow::anyhow!("no backend")))
}

fn guest(sandbox: &Sandbox, isolation: Isolation, (spec, suites): &Boot) -> Result<Vec<Row>> {
    let mut rows = Vec::new();
    for suite in suites {
        let dir = if suite.dir.is_empty() { "." } else { &suite.dir };
        rows.push(("suite", format!("{} ({} in {dir})", suite.name, suite.runner.name())));
        let lines = |script: &str| -> Vec<String> {
            let is_shown = |line: &&str| !["", "set -e"].contains(line);
            script.lines().filter(is_shown).map(|it| it.replace("\"$OBSERVE_ROOT\"/", "")).collect()
        };
        rows.extend(lines(&suite.setup_lines).into_iter().map(|line| ("  set-up", line)));
        rows.extend(lines(&suite.build_lines).into_iter().map(|line| ("  build", line)));
        rows.extend(suite.services.iter().map(|line| ("  service", line.clone())));
        let source = suite.source.as_ref().map(|file| format!("  (from {file})"));
        rows.push(("  test", suite.line.clone() + &source.unwrap_or_default()));
        rows.extend(suite.omitted.iter().map(|line| ("  not run", line.clone())));
        let HostToolchain { programs, notes, lack } = &suite.toolchain;
        rows.extend(programs.first().map(|program| ("  with", program.to_string())));
        let missing = notes.iter().chain(lack.iter().map(|lack| &lack.cause));
        rows.extend(missing.map(|text| ("  missing", text.clone())));
    }
    let image = match isolation {
        Isolation::Microvm if spec.packages.is_empty() => spec.image.clone(),
        Isolation::Microvm => format!("{}, with {}", spec.image, spec.packages.join(", ")),
        _ => "none: this machine's toolchains".into(),
    };
    let hosts = match isolation {
        Isolation::None => "any".into(),
        _ => list(&sandbox.network(spec, false)?.0.names()),
    };
    let mut variables = sandbox.settings.forwarded.clone();
    variables.extend(spec.env.iter().map(|(name, _)| name.clone()));
    rows.extend([("image", image), ("hosts", hosts), ("variables", list(&variables))]);
    Ok(rows)
}

fn limits(settings: &Settings) -> String {
    let [cpus, memory] = [settings.cpus, settings.memory_mib]
        .map(|limit| limit.map_or("default".to_owned(), |value| value.to_string()));
    format!("cpus {cpus}, memory (MiB) {memory}, timeout {} s", settings.timeout.as_secs())
}

fn list(items: &[String]) -> String {
    if items.is_empty() { "none".into() } else { items.join(", ") }
}
