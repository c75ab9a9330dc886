//! Which side, suite and test a session is about.

use crate::change::{Change, Side};
use crate::ecosystems::Suite;
use crate::exit::{NOT_OBSERVED, cannot_observe, status_of, usage};
use crate::lab::{Finder, Sandbox, Site, Station, Wishes};
use crate::model::{Experiment, Stage, TestCase, Tests, Version, event, pick_tests};
use crate::pipeline::boots::Boot;
use crate::pipeline::request::Debugging;
use crate::text::{count, one_line};
use anyhow::{Context, Error, Result};

const MAX_LISTED: usize = 10;
const WITHOUT_A_SUITE: &str =
    "name the test command with --test-command, or use `exec` for a shell without set-up";

pub struct Subject<'b> {
    /// As the change has it.
    pub suite: &'b Suite,
    /// `None` for the whole suite.
    pub case: Option<TestCase>,
}

pub fn side<'c>(asked: &Debugging, change: &'c Change) -> Result<&'c Side> {
    let side = if asked.is_on_base { change.base.as_ref() } else { Some(&change.head) };
    side.ok_or_else(|| usage("there is no base", "name one with --against REF"))
}

/// Those that the session may be about.
pub fn suites(asked: &Debugging, finder: &Finder, change: &Change) -> Result<Vec<Suite>> {
    let mut suites = finder.all_in(&change.head.tree).map_err(|error| match status_of(&error) {
        NOT_OBSERVED => cannot_observe(error.to_string(), WITHOUT_A_SUITE),
        _ => error,
    })?;
    if asked.is_on_base {
        suites.extend(finder.lost(change, &suites));
    }
    let Some(name) = &asked.suite else { return Ok(suites) };
    let hint = format!("choose from: {}", names(suites.iter()));
    suites.retain(|suite| suite.name == *name);
    if suites.is_empty() {
        return Err(usage(format!("there is no suite named `{name}`"), hint));
    }
    Ok(suites)
}

/// With the place for its session, whose guest may have booted already.
pub fn find<'b>(
    asked: &Debugging,
    sandbox: &'b Sandbox,
    finder: &Finder,
    boots: &'b [Boot],
) -> Result<(Subject<'b>, Site<'b>)> {
    let all = || boots.iter().flat_map(|(_, suites)| suites);
    let mut booted = None;
    let subject = match &asked.test {
        None => Subject { suite: nearest(all().collect(), finder)?, case: None },
        Some(part) => match all().find(|suite| stands_for_a_step(part, suite)) {
            Some(suite) => Subject { suite, case: None },
            None => match remembered(part, sandbox.change, &Vec::from_iter(all()))? {
                Some(subject) => subject,
                None => by_running(part, asked, sandbox, finder, boots, &mut booted)?,
            },
        },
    };
    let has_it = |(_, suites): &Boot| suites.iter().any(|it| std::ptr::eq(it, subject.suite));
    let at = boots.iter().position(has_it).context("the suite has no guest")?;
    let site = booted.filter(|(of, _)| *of == at).map(|(_, site)| site);
    Ok((subject, site.unwrap_or_else(|| Site::new(sandbox, &boots[at].0, None))))
}

/// The one that the user is in, or else the first.
fn nearest<'b>(suites: Vec<&'b Suite>, finder: &Finder) -> Result<&'b Suite> {
    let holds_user = |suite: &&&Suite| camino::Utf8Path::new(finder.dir()).starts_with(&suite.dir);
    let inner = suites.iter().rev().filter(holds_user).max_by_key(|suite| suite.dir.len());
    let suite = *inner.or(suites.first()).context("there is no suite")?;
    if suites.len() > 1 {
        let all = names(suites.iter().copied());
        event::status(&format!("working in the suite {}; --suite picks from: {all}", suite.name));
    }
    Ok(suite)
}

/// A report names a failure that is no test's after its suite and its step.
fn stands_for_a_step(part: &str, suite: &Suite) -> bool {
    let stages = [Stage::Setup, Stage::Service, Stage::Build, Stage::Crash, Stage::Report];
    stages.iter().any(|stage| part.trim() == format!("{} ({})", suite.name, stage.noun()))
}

fn remembered<'b>(
    _part: &str,
    _change: &Change,
    _suites: &[&'b Suite],
) -> Result<Option<Subject<'b>>> {
    Ok(None)
}

/// `booted` gets the last guest, with the index of its boot.
fn by_running<'b>(
    part: &str,
    asked: &Debugging,
    sandbox: &'b Sandbox,
    finder: &Finder,
    boots: &'b [Boot],
    booted: &mut Option<(usize, Site<'b>)>,
) -> Result<Subject<'b>> {
    let version = if asked.is_on_base { Version::Base } else { Version::Change };
    let (experiment, limit) = (Experiment::new(version, Tests::All), sandbox.settings.timeout);
    let (mut known, mut broken) = (Vec::new(), Vec::new());
    for (at, (spec, suites)) in boots.iter().enumerate() {
        let (_, site) = booted.insert((at, Site::new(sandbox, spec, None)));
        for suite in suites.iter().filter(|it| !it.is_spare && it.toolchain.lack.is_none()) {
            event::status(&format!("{}: running the tests, to learn their names", suite.name));
            let first = Station::new(site, suite, finder).run_first(
                &experiment,
                limit,
                Wishes::default(),
            )?;
            let results = first.trial.results;
            let has_load_error =
                results.cases.iter().flat_map(|it| &it.failure).any(|it| it.is_load_error);
            broken.extend((results.breakage.is_some() || has_load_error).then_some(suite));
            known.extend(results.cases.into_iter().map(|case| (suite, case)));
        }
    }
    let tests = known.iter().map(|(_, case)| (&*case.name, case.status.has_failed()));
    match (&pick_tests(part, tests)[..], broken.first()) {
        ([], Some(&suite)) => {
            event::warn(
                "no test that ran has such a name, but not all ran, so `rerun` runs the suite",
            );
            Ok(Subject { suite, case: None })
        }
        ([], None) => {
            let side = if asked.is_on_base { " on the base" } else { "" };
            let cause = format!("no test{side} has `{}` in its name", one_line(part, 200));
            Err(usage(cause, "give a part of the name as the report has it, or leave it out"))
        }
        (&[at], _) => {
            let (suite, case) = known.swap_remove(at);
            Ok(Subject { suite, case: Some(case) })
        }
        (several, _) => {
            Err(ambiguous(part, several.iter().map(|&at| (known[at].0, &*known[at].1.name))))
        }
    }
}

fn ambiguous<'a>(part: &str, tests: impl ExactSizeIterator<Item = (&'a Suite, &'a str)>) -> Error {
    let mut cause = format!("`{}` fits {}:", one_line(part, 200), count(tests.len(), "test"));
    for (suite, name) in tests.take(MAX_LISTED) {
        cause += &format!("\n  {}  ({})", one_line(name, 200), suite.name);
    }
    usage(cause, "give more of the name, or --suite")
}

fn names<'a>(suites: impl Iterator<Item = &'a Suite>) -> String {
    Vec::from_iter(suites.map(|suite| &*suite.name)).join(", ")
}
