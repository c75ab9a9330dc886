//! Which side, suite and test a session is about.

use crate::change::{Change, Side};
use crate::ecosystems::Suite;
use crate::exit::{NOT_OBSERVED, cannot_observe, status_of, usage};
use crate::lab::{Finder, Sandbox, Site, Station, Wishes};
use crate::model::{
    Evidence, Experiment, Isolation, OnBase, Stage, TestCase, Tests, Version, event, pick_tests,
};
use crate::pipeline::boots::Boot;
use crate::pipeline::last::{LastReport, Picked, not_one_test};
use crate::pipeline::request::Debugging;
use crate::text::one_line;
use anyhow::{Context, Result};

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
            None => match remembered(part, asked, sandbox, &Vec::from_iter(all()))? {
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

/// From the last report, which spares a run of the whole suite.
fn remembered<'b>(
    part: &str,
    asked: &Debugging,
    sandbox: &Sandbox,
    suites: &[&'b Suite],
) -> Result<Option<Subject<'b>>> {
    let Some(last) = LastReport::of(&sandbox.change.repo).ok().flatten() else { return Ok(None) };
    let is_current = last.report.commit == sandbox.change.commit;
    let is_foreign =
        last.report.asked.as_ref().is_none_or(|it| it.pr.is_some() || it.rev.is_some());
    let has_failed_there =
        || last.pick(part, asked.suite.as_deref()).iter().any(|it| it.entry.is_some());
    if is_foreign && !is_current && has_failed_there() {
        event::warn(
            "the last report is of another commit; `show TEST` has the command for that one",
        );
    }
    // Its tests have chosen their own keys, which become a runner's arguments.
    if sandbox.backend.isolation() == Isolation::None || is_foreign && !is_current {
        return Ok(None);
    }
    let picked = last.pick(part, asked.suite.as_deref());
    let suite_of = |it: &Picked| suites.iter().copied().find(|suite| suite.name == it.suite);
    let Some(of) = picked.iter().map(suite_of).collect::<Option<Vec<_>>>() else { return Ok(None) };
    let (Picked { case, entry, .. }, suite) = match (&picked[..], &of[..]) {
        ([one], [suite]) => (one, *suite),
        ([_, ..], _) if is_current => {
            return Err(not_one_test(part, picked.iter().map(|it| (it.suite, &*it.case.name))));
        }
        _ => return Ok(None),
    };
    let evidence = entry.map(|entry| &entry.evidence);
    let is_gone = case.location.as_ref().is_some_and(|at| !sandbox.change.head.tree.has(&at.path));
    let has_run_on_base = |it: &Evidence| !matches!(it.base, OnBase::Absent | OnBase::NoBase);
    if is_gone && !is_current || asked.is_on_base && !evidence.is_some_and(has_run_on_base) {
        return Ok(None);
    }
    let needs_suite = evidence.is_some_and(|it| it.order_dependent);
    if needs_suite {
        event::status("that test fails only among the others, so `rerun` runs its suite");
    }
    // A failure that is no single test's has no key.
    let case = (!needs_suite && !case.key.is_empty()).then(|| case.clone());
    Ok(Some(Subject { suite, case }))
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
        (several, _) => Err(not_one_test(
            part,
            several.iter().map(|&at| (&*known[at].0.name, &*known[at].1.name)),
        )),
    }
}

fn names<'a>(suites: impl Iterator<Item = &'a Suite>) -> String {
    Vec::from_iter(suites.map(|suite| &*suite.name)).join(", ")
}
