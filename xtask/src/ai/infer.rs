//! INFERRED: a prediction from the diff and the related tests. Nothing is executed.

use super::answer::{Answer, problem_of, report_on, unusable};
use super::ask::ask;
use super::choice::Cli;
use super::prompt::{Material, is_private_file, numbered, shared_out};
use crate::boundary::RunDir;
use crate::change::Change;
use crate::config::Settings;
use crate::exit::usage;
use crate::inquiry::is_test_path;
use crate::model::event::status;
use crate::model::{Isolation, Mode, Report};
use crate::text::count;
use anyhow::Result;
use camino::Utf8Path;
use std::collections::BTreeMap;

const PROMPT: &str = include_str!("../../prompts/infer.md");
const TESTS_BYTES: usize = 56_000;
const MAX_TEST_FILES: usize = 12;
const MAX_SEARCHES: usize = 12;

pub fn predict(cli: &Cli, run_dir: &RunDir, change: &Change, settings: &Settings) -> Report {
    let mut report = report_on(change, Mode::Inferred, Isolation::None);
    report.summary =
        ask_model(cli, run_dir, change, settings, &mut report).unwrap_or_else(|error| {
            report.problems.push(problem_of(&error));
            "No prediction was made.".into()
        });
    report.settle();
    report
}

/// Fills in the classifications and returns the summary.
fn ask_model(
    cli: &Cli,
    run_dir: &RunDir,
    change: &Change,
    settings: &Settings,
    report: &mut Report,
) -> Result<String> {
    if change.base.is_none() {
        return Err(usage("there is no diff to predict from", "name a base with --against REF"));
    }
    if change.files.is_empty() {
        return Ok("Nothing changed, so there is nothing to predict.".into());
    }
    status(&format!("asking {cli} for a prediction on {}", change.describe()));
    let reply = ask(cli, run_dir, &prompt(change, settings)?)?;
    let answer = Answer::find(&reply).map_err(|why| unusable(cli.tool, &why))?;
    report.classifications =
        answer.classifications(&change.head.tree).map_err(|why| unusable(cli.tool, &why))?;
    report.notes.push(format!("This is {cli}'s prediction from the diff. No test was run."));
    let predicted = match report.classifications.len() {
        0 => "No failure is predicted.".to_owned(),
        number => format!("{} predicted.", count(number, "failure")),
    };
    Ok(format!("{predicted} {}", answer.summary()).trim_end().to_owned())
}

/// All that the model is sent.
pub fn prompt(change: &Change, settings: &Settings) -> Result<String> {
    let mut material = Material::new(settings);
    material.add_change(change)?;
    material.add("related tests", &shared_out(&related_tests(change), TESTS_BYTES), TESTS_BYTES);
    Ok(material.after(PROMPT))
}

/// The test files that the change edits, that are named after a changed file, or that use one.
fn related_tests(change: &Change) -> Vec<String> {
    let tree = &change.head.tree;
    let changed: Vec<&str> = change.files.iter().map(String::as_str).collect();
    let code = changed.iter().copied().filter(|path| !is_test_path(path));
    let mut names: Vec<&str> = code.filter_map(module_name).collect();
    names.dedup();
    names.truncate(MAX_SEARCHES);

    // Each file's score, and the first line in it that is of interest.
    let mut found: BTreeMap<String, (u32, u32)> = BTreeMap::new();
    let mut credit = |path: &str, points: u32, line: u32| {
        let (score, first) = found.entry(path.into()).or_insert((0, line));
        (*score, *first) = (*score + points, line.min(*first));
    };
    for path in changed.iter().take(200).filter(|path| tree.has(path)) {
        let inline = || tree.read(path)?.lines().position(|line| line.contains("#[cfg(test)]"));
        if is_test_path(path) {
            credit(path, 4, 1);
        } else if path.ends_with(".rs")
            && let Some(line) = inline()
        {
            credit(path, 4, line as u32 + 1);
        }
    }
    for path in tree.paths().filter(|path| is_test_path(path)) {
        let file = Utf8Path::new(path).file_name().unwrap_or_default();
        if names.iter().any(|name| file.contains(name)) {
            credit(path, 4, u32::MAX);
        }
    }
    let symbols = edited_symbols(&change.diff(1 << 20).unwrap_or_default());
    let searches =
        symbols.iter().map(|name| (name.as_str(), 3)).chain(names.iter().map(|&name| (name, 1)));
    for (needle, points) in searches {
        let mut hits = tree.grep(needle, &[":(icase)*test*", ":(icase)*spec*"]);
        hits.dedup_by(|later, earlier| later.0 == earlier.0);
        for (path, line) in hits.iter().filter(|(path, _)| is_test_path(path)) {
            credit(path, points, *line);
        }
    }

    let mut ranked: Vec<_> = found.into_iter().collect();
    ranked.sort_by_key(|(_, (score, _))| std::cmp::Reverse(*score));
    let show = |(path, (_, line)): &(String, (u32, u32))| {
        let text = tree.read(path).filter(|_| !is_private_file(path))?;
        let is_short = text.len() < TESTS_BYTES / MAX_TEST_FILES || *line == u32::MAX;
        let first = if is_short { 1 } else { line.saturating_sub(10) as usize };
        Some(numbered(path, &text, first, 2000))
    };
    ranked.iter().take(MAX_TEST_FILES).filter_map(show).collect()
}

/// The functions and classes in which, or just before which, the diff edits a line.
fn edited_symbols(diff: &str) -> Vec<String> {
    const KEYWORDS: &[&str] = &["fn", "def", "func", "function", "class"];
    let (mut symbols, mut enclosing): (Vec<String>, Option<&str>) = (Vec::new(), None);
    for line in diff.lines().filter(|line| !line.starts_with("+++") && !line.starts_with("---")) {
        let mut words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
        let defined = words.find(|word| KEYWORDS.contains(word)).and_then(|_| words.next());
        if defined.is_some() || line.starts_with("@@") {
            enclosing = defined;
        }
        if let Some(name) = enclosing.filter(|name| line.starts_with(['+', '-']) && name.len() > 2)
            && symbols.len() < MAX_SEARCHES
            && !symbols.iter().any(|known| known == name)
        {
            symbols.push(name.into());
        }
    }
    symbols
}

/// What other code calls a file: its stem, or its directory where the stem is a convention.
fn module_name(path: &str) -> Option<&str> {
    let path = Utf8Path::new(path);
    match path.file_stem()? {
        "mod" | "index" | "__init__" | "lib" | "main" => path.parent()?.file_name(),
        stem => Some(stem.trim_start_matches('_')),
    }
    .filter(|name| name.len() > 2 && *name != "src")
}
