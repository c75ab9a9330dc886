//! The last report of each work tree, which `show` and `debug` go back to.

use super::commands;
use crate::change::{Change, Repo};
use crate::config::cache;
use crate::exit::usage;
use crate::model::{
    Classification, Isolation, Location, Outputs, Report, Status, TestCase, pick_tests,
};
use crate::output::files;
use crate::text::{
    Excerpt, count, digest, holds_secret, inert, masked, safe_line, without_credentials,
};
use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::io::{ErrorKind, Read};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const KIND: &str = "reports-v1";
const MAX_REPOSITORIES: usize = 20;
const MAX_TOTAL_BYTES: u64 = 256 << 20;
const MAX_FILE_BYTES: usize = 96 << 20;
/// Of one report: its entries, their outputs, and the names of all its tests.
const MAX_ENTRY_BYTES: usize = 16 << 20;
const MAX_OUTPUT_BYTES: usize = 16 << 20;
const MAX_NAME_BYTES: usize = 40 << 20;

/// A test's name, its key unless that is the same, its status and its place.
type Case<'a> = (Cow<'a, str>, Option<Cow<'a, str>>, Status, Option<Cow<'a, Location>>);

#[derive(Serialize, Deserialize)]
struct Stored<'a> {
    seconds: u32,
    subject: String,
    head: Option<String>,
    /// Where the user was.
    dir: Option<String>,
    no_sandbox: bool,
    report: Report,
    /// One for each of the report's failures.
    outputs: Vec<Outputs>,
    cases: Vec<(String, Vec<Case<'a>>)>,
}

pub struct LastReport {
    pub report: Report,
    pub time: SystemTime,
    /// What was tested, and against what.
    pub subject: String,
    /// The checkout's HEAD at that time.
    pub head: Option<String>,
}

/// A test of the last report. For a failure that is no single test, `case` has only its name.
pub struct Picked<'a> {
    pub suite: &'a str,
    pub case: TestCase,
    pub entry: Option<&'a Classification>,
}

/// Returns whether it worked. A cache that cannot be written is no reason to fail a run.
pub fn keep(report: &mut Report, change: &Change) -> bool {
    let repo = &change.repo;
    let mut write = || -> Result<()> {
        let json = serde_json::to_string(&stored(report, change))?;
        let json = if holds_secret(&json) { masked(&json) } else { json };
        ensure!(json.len() <= MAX_FILE_BYTES);
        let path = cache::dir(KIND)?.join(digest(repo.root.as_str()));
        files::draft(&path, &json, 0o600)?.persist(&path)?;
        Ok(())
    };
    let is_kept = write().is_ok();
    match is_kept {
        true => cache::keep_newest(KIND, MAX_REPOSITORIES, MAX_TOTAL_BYTES),
        // An older one must not pass for the last.
        false => cache::forget(KIND, repo.root.as_str()),
    }
    is_kept
}

fn stored<'a>(report: &'a mut Report, change: &Change) -> Stored<'a> {
    // The two long lists are set aside, so that the rest can be copied.
    let lists = (std::mem::take(&mut report.cases), std::mem::take(&mut report.classifications));
    let mut copy = report.clone();
    (report.cases, report.classifications) = lists;
    let report = &*report;

    let mut room = MAX_ENTRY_BYTES;
    let bare = |entry: &Classification| {
        let entry = Classification { output: String::new(), ..entry.clone() };
        room = room.checked_sub(serde_json::to_string(&entry).ok()?.len())?;
        Some(entry)
    };
    copy.classifications = report.classifications.iter().map_while(bare).collect();
    let outputs = outputs(&report.classifications[..copy.classifications.len()], report.isolation);

    let mut room = MAX_NAME_BYTES;
    let mut compact = |case: &'a TestCase| -> Option<Case<'a>> {
        let key = (case.key != case.name).then_some(&*case.key);
        let path = case.location.as_ref().map_or(0, |at| at.path.len() + 24);
        room = room.checked_sub(case.name.len() + key.map_or(0, str::len) + path + 24)?;
        let location = case.location.as_ref().map(Cow::Borrowed);
        Some((Cow::Borrowed(&*case.name), key.map(Cow::Borrowed), case.status, location))
    };
    let mut cases: Vec<_> = report.cases.iter().map(|it| (it.0.clone(), Vec::new())).collect();
    // The failed ones first, should there be no room for all.
    for has_failed in [true, false] {
        for ((_, kept), (_, all)) in cases.iter_mut().zip(&report.cases) {
            let some = all.iter().filter(|case| case.status.has_failed() == has_failed);
            kept.extend(some.filter_map(&mut compact));
        }
    }
    let lost = report.classifications.len() - copy.classifications.len();
    if lost > 0 {
        copy.notes.insert(0, format!("There was no room to keep {}.", count(lost, "more failure")));
    }
    let head =
        if change.is_checked_out { change.commit.clone() } else { change.repo.commit("HEAD") };
    Stored {
        seconds: UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as u32,
        subject: change.describe(),
        head,
        dir: current_dir(),
        no_sandbox: report.asked.as_ref().is_some_and(|asked| asked.no_sandbox),
        report: copy,
        outputs,
        cases,
    }
}

fn current_dir() -> Option<String> {
    std::env::current_dir().ok()?.into_os_string().into_string().ok()
}

/// The longest lose their middle until all fit.
fn outputs(entries: &[Classification], isolation: Isolation) -> Vec<Outputs> {
    let lengths = || {
        let all = entries.iter().map(|entry| &entry.whole_output);
        all.flat_map(|it| [it.with_change.len(), it.on_base.len()])
    };
    let mut limit = MAX_OUTPUT_BYTES;
    while lengths().map(|length| length.min(limit)).sum::<usize>() > MAX_OUTPUT_BYTES {
        limit /= 2;
    }
    let kept = |text: &str| {
        let text = masked(&inert(text));
        // On the host a test can print the user's files, whose secrets we know only by their look.
        let text = if isolation == Isolation::None { without_credentials(&text) } else { text };
        Excerpt::of(&text, limit)
    };
    let both = |Classification { whole_output: it, .. }: &Classification| Outputs {
        with_change: kept(&it.with_change),
        on_base: kept(&it.on_base),
    };
    entries.iter().map(both).collect()
}

impl LastReport {
    /// `None` if no run in this work tree has left one.
    pub fn of(repo: &Repo) -> Result<Option<Self>> {
        let path = cache::root()?.join(KIND).join(digest(repo.root.as_str()));
        let mut bytes = Vec::new();
        let read = |file: std::fs::File| file.take(MAX_FILE_BYTES as u64).read_to_end(&mut bytes);
        let stored = match std::fs::File::open(&path).and_then(read) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => Err(error.to_string()),
            Ok(_) => serde_json::from_slice(&bytes).map_err(|_| "it is damaged".to_owned()),
        };
        stored.map(Self::from_stored).map(Some).map_err(|why| {
            let hint = format!("run `{} observe` to make a new one", commands::tool());
            usage(format!("cannot read the last report, {path}: {why}"), hint)
        })
    }

    fn from_stored(stored: Stored) -> Self {
        let Stored { seconds, subject, head, dir, no_sandbox, mut report, outputs, cases } = stored;
        for (entry, outputs) in report.classifications.iter_mut().zip(outputs) {
            entry.output = Excerpt::of(&outputs.with_change, 8 << 10);
            entry.whole_output = outputs;
        }
        let case = |(name, key, status, location): Case| TestCase {
            key: key.unwrap_or_else(|| name.clone()).into(),
            name: name.into(),
            status,
            location: location.map(Cow::into_owned),
            ..TestCase::default()
        };
        let suite = |(name, all): (String, Vec<Case>)| (name, all.into_iter().map(case).collect());
        report.cases = cases.into_iter().map(suite).collect();
        if let Some(asked) = &mut report.asked {
            asked.no_sandbox = no_sandbox;
            let has_left = asked.test_command.is_some() && current_dir() != dir;
            asked.dir = dir.filter(|_| has_left);
        }
        report.is_kept = true;
        commands::write(&mut report);
        Self { report, time: UNIX_EPOCH + Duration::from_secs(seconds.into()), subject, head }
    }

    /// The tests that a part of a name stands for, by the rule of [`pick_tests`].
    pub fn pick<'r>(&'r self, part: &str, only_suite: Option<&str>) -> Vec<Picked<'r>> {
        let is_wanted = |suite: &str| only_suite.is_none_or(|wanted| wanted == suite);
        // A test that takes its run down with it may have two entries.
        let mut listed = HashSet::new();
        let is_first = |it: &&'r Classification| listed.insert((&*it.suite, &*it.test));
        let entries = self.report.classifications.iter().filter(|it| is_wanted(&it.suite));
        let entries = Vec::from_iter(entries.filter(is_first));
        let suites = self.report.cases.iter().filter(|(suite, _)| is_wanted(suite));
        let cases = suites.flat_map(|(suite, cases)| cases.iter().map(move |it| (&**suite, it)));
        let (of_entries, others): (Vec<_>, Vec<_>) =
            cases.partition(|(suite, case)| listed.contains(&(*suite, &*case.name)));
        let names = entries.iter().map(|entry| (&*entry.test, true));
        let names = names.chain(others.iter().map(|(_, it)| (&*it.name, it.status.has_failed())));
        let by_name: HashMap<_, _> =
            of_entries.into_iter().map(|(suite, case)| ((suite, &*case.name), case)).collect();
        let picked = |at: usize| match entries.get(at) {
            Some(&entry) => {
                let name = entry.test.clone();
                let unnamed = || TestCase { name, status: Status::Failed, ..TestCase::default() };
                let case = by_name.get(&(&*entry.suite, &*entry.test)).map(|&it| it.clone());
                Picked {
                    suite: &entry.suite,
                    case: case.unwrap_or_else(unnamed),
                    entry: Some(entry),
                }
            }
            None => {
                let (suite, case) = others[at - entries.len()];
                Picked { suite, case: case.clone(), entry: None }
            }
        };
        pick_tests(part, names).into_iter().map(picked).collect()
    }
}

/// For a part that fits several tests, each given as its suite and its name.
pub fn not_one_test<'a>(
    part: &str,
    tests: impl Iterator<Item = (&'a str, &'a str)>,
) -> anyhow::Error {
    const MAX_LISTED: usize = 20;
    let tests = Vec::from_iter(tests);
    let has_suites = tests.windows(2).any(|pair| pair[0].0 != pair[1].0);
    let mut cause = format!("`{}` fits {}:", safe_line(part, 200), count(tests.len(), "test"));
    for (suite, name) in tests.iter().take(MAX_LISTED) {
        let suite = if has_suites { format!("  (in {})", safe_line(suite, 80)) } else { "".into() };
        cause += &format!("\n    {}{suite}", safe_line(name, 300));
    }
    if tests.len() > MAX_LISTED {
        cause += &format!("\n    … and {} more", tests.len() - MAX_LISTED);
    }
    let hint =
        format!("give more of the name{}", if has_suites { ", or --suite NAME" } else { "" });
    usage(cause, hint)
}
