//! The steps of the GitHub Actions jobs that test a pull request on an ordinary Linux machine.

use super::expression::{Context, filled, holds};
use super::script::{self, Located};
use crate::change::Tree;
use crate::config::is_variable_name;
use crate::ecosystems::image::{Version, version};
use crate::ecosystems::project::{file_name, join, parent};
use crate::ecosystems::{shell, yaml};
use crate::text::{pattern, quote};
use regex_lite::Regex;
use serde_json::Value;
use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::LazyLock;

const DIR: &str = ".github/workflows";
const MAX_FILES: usize = 40;
const MAX_JOBS: usize = 100;
/// Of one job's matrix.
const MAX_CELLS: usize = 16;

/// In a matrix or a toolchain's name, these mean a machine that is not like the user's.
static UNUSUAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[concat!(
        r"(?i)(?:^|[^a-z])(?:windows|win|macos|darwin|osx|nightly|beta|pypy|graalpy|dev|main|master",
        r"|tip|wasm|wasi|min|minimal|minimum|msrv|oldest|lowest|postgres|postgresql|mysql|mariadb)",
        r"(?:$|[^a-z])"
    )])
});
static OTHER_WORK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[concat!(
        r"(?i)bench|fuzz|miri|msrv|minimal|nightly|downstream|e2e|wasm|cross|sanitiz|valgrind|loom",
        r"|codspeed|mutant|release|publish|deploy|docs|lint|oldest|lowest"
    )])
});

/// One job, for one cell of its matrix.
#[derive(Clone)]
pub struct Cell {
    pub source: String,
    pub name: String,
    pub needs_services: bool,
    pub steps: Vec<Located>,
}

/// A tree's workflows that run for a change.
struct Workflows {
    by_path: Vec<(String, Value)>,
    jobs: OnceCell<Vec<Cell>>,
}

/// Each has its path and its text.
type Files = Vec<(String, String)>;

/// The cells of each job, from the last to the first.
pub fn jobs(tree: &Tree) -> Vec<Cell> {
    let workflows = workflows(tree);
    workflows.jobs.get_or_init(|| jobs_in(&workflows.by_path)).clone()
}

fn jobs_in(workflows: &[(String, Value)]) -> Vec<Cell> {
    let mut found = Vec::new();
    for (path, workflow) in workflows {
        for (id, job) in entries(&workflow["jobs"]).filter(|(id, _)| !is_other_work(id)) {
            let needs_services = !job["services"].is_null();
            for context in
                cells(&job["strategy"]["matrix"]).into_iter().take(MAX_JOBS - found.len())
            {
                let cell =
                    |steps| Cell { source: path.into(), name: id.into(), needs_services, steps };
                found.extend(steps(workflow, job, context).map(cell));
            }
        }
    }
    found
}

/// The oldest that any job gives to a set-up action's input, such as `python-version`.
pub fn oldest_version(tree: &Tree, input: &str) -> Option<Version> {
    let mut versions = Vec::new();
    for (_, workflow) in &workflows(tree).by_path {
        for (_, job) in entries(&workflow["jobs"]) {
            let matrix = &job["strategy"]["matrix"];
            for given in items(&job["steps"]).iter().filter_map(|it| it["with"][input].as_str()) {
                let Some((_, rest)) = given.split_once("matrix.") else {
                    versions.push(version(given));
                    continue;
                };
                let key = rest.split([' ', '}']).next().unwrap_or_default();
                let included = items(&matrix["include"]).iter().map(|cell| &cell[key]);
                let listed: Vec<_> = items(&matrix[key])
                    .iter()
                    .chain(included)
                    .filter_map(|it| version(text(it)))
                    .collect();
                versions.push(listed.into_iter().min());
            }
        }
    }
    // One that we cannot read may be older than the rest.
    versions.into_iter().min().flatten()
}

/// Detection asks many times, and most versions of a tree have the same files. So they are parsed once.
fn workflows(tree: &Tree) -> Rc<Workflows> {
    thread_local!(static KNOWN: RefCell<BTreeMap<Files, Rc<Workflows>>> = RefCell::default());
    let is_workflow = |path: &&str| {
        parent(path) == DIR
            && (path.ends_with(".yml") || path.ends_with(".yaml"))
            && !is_other_work(file_name(path))
    };
    let paths = tree.paths_in(DIR).filter(is_workflow).take(MAX_FILES);
    let files = paths.map(|it| (it.into(), tree.read(it).unwrap_or_default())).collect();
    let parse = |files: &Files| {
        let parsed = files.iter().map(|(path, text)| (path.clone(), yaml::parse(text)));
        let by_path = parsed.filter(|(_, workflow)| runs_for_a_change(workflow)).collect();
        Rc::new(Workflows { by_path, jobs: OnceCell::new() })
    };
    KNOWN.with_borrow_mut(|known| known.entry(files).or_insert_with_key(parse).clone())
}

fn runs_for_a_change(workflow: &Value) -> bool {
    let events = workflow["on"].to_string();
    ["pull_request", "merge_group", "workflow_call"].iter().any(|it| events.contains(it))
        || events.contains("push") && (events.contains("branches") || !events.contains("tags"))
}

/// A name such as `lint-and-test` is of both kinds.
fn is_other_work(name: &str) -> bool {
    OTHER_WORK.is_match(name) && !(name.contains("lint") && name.contains("test"))
}

fn entries(mapping: &Value) -> impl Iterator<Item = (&str, &Value)> {
    mapping.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

fn items(sequence: &Value) -> &[Value] {
    sequence.as_array().map_or(&[], Vec::as_slice)
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The ordinary cells. Projects list their newest versions last, and those are likeliest to work.
fn cells(matrix: &Value) -> Vec<Context> {
    let is_ordinary = |value: &&Value| match value {
        Value::Object(fields) => !fields.values().any(|field| UNUSUAL.is_match(text(field))),
        _ => !UNUSUAL.is_match(text(value)),
    };
    let axes = || entries(matrix).filter(|(key, _)| !["include", "exclude"].contains(key));
    let mut cells = vec![Context::new()];
    for (key, values) in axes().filter(|(_, values)| values.is_array()) {
        let values = || items(values).iter().rev().filter(is_ordinary);
        let key = format!("matrix.{key}");
        let grown = cells.iter().flat_map(|cell| values().map(|value| with(cell, &key, value)));
        cells = grown.take(MAX_CELLS).collect();
    }
    if axes().next().is_none() && matrix["include"].is_array() {
        let included = items(&matrix["include"]).iter().filter(is_ordinary).take(MAX_CELLS);
        cells = included.map(|cell| with(&Context::new(), "matrix", cell)).collect();
    }
    cells
}

fn with(context: &Context, name: &str, value: &Value) -> Context {
    let mut context = context.clone();
    context.insert(name.into(), text(value).into());
    context
        .extend(entries(value).map(|(key, field)| (format!("{name}.{key}"), text(field).into())));
    context
}

/// `None` if this cell of the job needs another kind of machine, or is allowed to fail.
fn steps(workflow: &Value, job: &Value, mut context: Context) -> Option<Vec<Located>> {
    let may_fail = |owner: &Value, context: &Context| {
        holds(text(&owner["continue-on-error"]), context).unwrap_or(false)
    };
    let runs_on = filled(&job["runs-on"].to_string(), &context);
    let is_off = job["if"].is_string() && holds(text(&job["if"]), &context) == Some(false);
    if UNUSUAL.is_match(&runs_on) || is_off || may_fail(job, &context) {
        return None;
    }
    let mut shared = exports(&workflow["env"], &mut context) + &exports(&job["env"], &mut context);
    let mut steps = Vec::new();
    for step in items(&job["steps"]) {
        let is_off = step["if"].is_string() && holds(text(&step["if"]), &context) == Some(false);
        if is_off || may_fail(step, &context) {
            continue;
        }
        let (action, given) = (text(&step["uses"]), &step["with"]);
        let toolchain = [action, text(&given["toolchain"]), text(&given["rust-version"])].join(" ");
        let mut run = filled(text(&step["run"]), &context);
        if action.starts_with("actions-rs/cargo@") {
            let words = ["cargo", text(&given["command"]), text(&given["args"])];
            run = filled(&words.join(" "), &context);
        }
        let is_preview = |text: &str| text.contains("nightly") || text.contains("beta");
        if is_preview(&filled(&toolchain, &context)) || run.contains("rustup") && is_preview(&run) {
            return None;
        }
        let dirs = [step, &job["defaults"]["run"], &workflow["defaults"]["run"]];
        let dir = dirs.iter().find_map(|it| it["working-directory"].as_str()).unwrap_or_default();
        let own = exports(&step["env"], &mut context.clone());
        let script = format!("{shared}{own}{run}");
        steps.extend(script::steps(&script, &join("", &filled(dir, &context))));
        shared.extend(run.lines().filter_map(exported_for_later));
    }
    Some(steps)
}

/// For a line such as `echo "A=b" >> $GITHUB_ENV`.
fn exported_for_later(line: &str) -> Option<String> {
    let (echo, _) = line.split_once(">>").filter(|(_, file)| file.contains("GITHUB_ENV"))?;
    let echo = shell::last_step(echo).filter(|it| it.program() == "echo")?;
    let (name, value) = echo.word(1).split_once('=').filter(|(name, _)| is_variable_name(name))?;
    Some(format!("export {name}={}\n", quote(value)))
}

/// Lines of `sh`. Later expressions can use the values too.
fn exports(env: &Value, context: &mut Context) -> String {
    let mut lines = String::new();
    for (name, value) in entries(env).filter(|(name, _)| is_variable_name(name)) {
        let value = filled(text(value), context);
        lines += &format!("export {name}={}\n", quote(&value));
        context.insert(format!("env.{name}"), value);
    }
    lines
}
