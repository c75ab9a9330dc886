//! What the judge is sent: each failing test, its output and its culprit, and nothing else.

use super::prompt::{Material, is_private_file, shared_out};
use crate::change::Change;
use crate::config::Settings;
use crate::inquiry::test_body;
use crate::model::{Classification, Hunk, Location, Sources, Verdict};
use crate::text::{Excerpt, clip};
use anyhow::Result;
use serde_json::json;

const PROMPT: &str = include_str!("../../prompts/judge.md");
const FAILURES_BYTES: usize = 44_000;
const TESTS_BYTES: usize = 24_000;
const CULPRITS_BYTES: usize = 24_000;
const TITLES: [&str; 3] = ["failure", "failing tests", "culprits"];

pub struct Case<'a> {
    pub id: usize,
    pub entry: &'a Classification,
    pub allowed: Vec<Verdict>,
}

pub fn prompt(change: &Change, settings: &Settings, cases: &[Case]) -> Result<String> {
    let mut material = Material::new(settings);
    let share = FAILURES_BYTES / cases.len().max(1);
    for case in cases {
        material.add(TITLES[0], &describe(case, &material, share), share);
    }
    let mut tests: Vec<(&String, u32)> =
        cases.iter().map(|it| (&it.entry.path, it.entry.line)).collect();
    tests.sort_unstable();
    tests.dedup();
    let tests = tests.into_iter().filter_map(|(path, line)| source_of(change, path, line));
    let tests: Vec<String> = tests.map(|text| material.masked(&text)).collect();
    material.add(TITLES[1], &shared_out(&tests, TESTS_BYTES), TESTS_BYTES);

    let mut hunks = change.hunks()?;
    hunks.retain(|hunk| cases.iter().any(|case| is_culprit(hunk, case.entry)));
    let culprits: Vec<String> = hunks.iter().map(|hunk| material.masked(&edit_of(hunk))).collect();
    material.add(TITLES[2], &shared_out(&culprits, CULPRITS_BYTES), CULPRITS_BYTES);
    Ok(material.after(PROMPT))
}

/// The prompt before any test has run, with a description in the place of each part.
pub fn outline() -> String {
    let descriptions = [
        "(for each failure: its name, place, evidence and output)",
        "(the source of each failing test, and no other line of its file)",
        "(the lines that each culprit removes and adds, and no other part of the change)",
    ];
    let mut material = Material::default();
    for (title, description) in TITLES.into_iter().zip(descriptions) {
        material.add(title, description, FAILURES_BYTES);
    }
    material.after(PROMPT)
}

fn describe(Case { id, entry, allowed }: &Case, material: &Material, limit: usize) -> String {
    let facts = format!(
        "id: {id}\nallowed_verdicts: {}\ntest: {}\nat: {}:{}\nin_scope: {}\nevidence: {}",
        json!(allowed),
        clip(&material.masked(&entry.test), 300),
        entry.path,
        entry.line,
        entry.in_scope,
        json!(entry.evidence),
    );
    let facts = clip(&material.masked(&facts), limit / 2);
    let room = (limit - facts.len()).min(8_000).saturating_sub(100);
    format!("{facts}\noutput:\n{}", Excerpt::of(&material.masked(&entry.output), room))
}

fn source_of(change: &Change, path: &str, line: u32) -> Option<String> {
    let body = test_body(change, &Location { path: path.into(), line });
    (!body.is_empty() && !is_private_file(path)).then(|| format!("{path}:{line}\n{body}\n"))
}

/// A search that ran out of time leaves bystanders among its hunks.
fn is_culprit(hunk: &Hunk, entry: &Classification) -> bool {
    let others = entry.evidence.culprit_hunks.iter().filter(|_| entry.evidence.culprit_is_minimal);
    let lines = hunk.line..hunk.line + (hunk.added.len() as u32).max(1);
    let first = entry.culprit.iter().map(|it| (&it.path, it.line));
    let mut places = first.chain(others.map(|it| (&it.at.path, it.at.line)));
    entry.culprit.is_some()
        && places.any(|(path, line)| *path == hunk.path && lines.contains(&line))
}

fn edit_of(hunk: &Hunk) -> String {
    let marked = |sign: char, lines: &[String]| -> String {
        lines.iter().map(|line| format!("{sign}{line}\n")).collect()
    };
    let lines = match is_private_file(&hunk.path) {
        true => "***\n".into(),
        false => marked('-', &hunk.removed) + &marked('+', &hunk.added),
    };
    format!("{}:{}\n{lines}", hunk.path, hunk.line)
}
