//! The trials of the new tests on the base's code, and what each shows of each test.

use super::draft::item_around;
use super::faults;
use super::graft::Graft;
use super::newcomers::{self, Newcomer, is_numbered};
use super::pruning::{self, Cut};
use super::session::{Session, Sitting};
use crate::ecosystems::file_name;
use crate::inquiry::diff::Diff;
use crate::inquiry::names::{Name, ancestors, mentions};
use crate::inquiry::source::is_test_path;
use crate::lab::Lab;
use crate::model::{
    Failure, Fate, NewTest, Results, Sources, Stage, Status, TestCase, Tests, Version, event,
};
use crate::text::{count, one_line};
use anyhow::Result;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::time::Duration;

const UNBUILT: &str = "the tests do not build or load, and the error singles none out";
const UNSTEADY: &str = "the result differs from run to run";
const UNINSTALLED: &str = "a package is missing that the change adds for its code too";

#[derive(Default)]
pub struct Checked {
    pub tests: Vec<NewTest>,
    /// On the tests of which it cannot tell.
    pub notes: Vec<String>,
    pub spent: Duration,
}

#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Untried,
    FailedOnce,
    /// It ran and failed, which it may do whenever it runs apart from its suite.
    Failed,
    Fails,
    Passes,
    Unknown(&'static str),
}

struct Check<'a> {
    graft: Graft<'a>,
    tests: Vec<Newcomer>,
    standings: Vec<Standing>,
    /// The tests whose tables have lost a row.
    shortened: BTreeSet<usize>,
    /// Those that have lost an import which they use, and may take the error for one that they expect.
    unbound: BTreeSet<usize>,
}

/// `is_wanted` tells by its name whether a test is this suite's to answer for.
pub fn check_new_tests(
    lab: &mut dyn Lab,
    sources: &dyn Sources,
    sitting: &Sitting,
    is_wanted: &dyn Fn(&str) -> bool,
) -> Checked {
    let (diff, suite) = (Diff::of(sources), &sitting.brief.suite);
    let unchecked = |why: &str| vec![format!("{suite}: no new test was checked, since {why}.")];
    if sitting.is_nameless {
        let edits_tests = diff.hunks().iter().any(|hunk| is_test_path(&hunk.path));
        let notes = if edits_tests { unchecked("its command names no tests") } else { Vec::new() };
        return Checked { notes, ..Checked::default() };
    }
    let mut session = Session::new(lab, sitting);
    let mut tests = match newcomers::find(&mut session, &diff) {
        Ok(tests) if tests.is_empty() || !diff.hunks().is_empty() => tests,
        found => {
            let error = found.as_ref().err().or(diff.error()).map(|it| format!("{it:#}"));
            let notes = unchecked(&one_line(&error.unwrap_or_default(), 200));
            return Checked { notes, spent: session.spent, ..Checked::default() };
        }
    };
    tests.retain(|test| is_wanted(&test.case.name));
    if tests.is_empty() {
        return Checked { spent: session.spent, ..Checked::default() };
    }
    let mut check = Check::new(Graft::of(&diff, &tests), tests);
    let error = check.conduct(&mut session).err().map(|it| one_line(&format!("{it:#}"), 200));
    Checked { spent: session.spent, ..check.told(suite, error.as_deref().unwrap_or_default()) }
}

impl<'a> Check<'a> {
    fn new(graft: Graft<'a>, tests: Vec<Newcomer>) -> Self {
        let is_all = graft.is_all();
        let at_first = |test| match test {
            &Newcomer { is_in_doubt: true, .. } => Standing::Unknown("the base may have them too"),
            _ if is_all => Standing::Passes,
            _ if graft.is_gone(test) => Standing::Fails,
            _ if graft.may_lack_text_of(test) => {
                Standing::Unknown("they cannot be parted from the code")
            }
            _ => Standing::Untried,
        };
        let standings = tests.iter().map(at_first).collect();
        Self { graft, tests, standings, shortened: BTreeSet::new(), unbound: BTreeSet::new() }
    }

    fn with(&self, standing: Standing) -> Vec<usize> {
        (0..self.tests.len()).filter(|&at| self.standings[at] == standing).collect()
    }

    fn alone(&self, session: &Session, chosen: &[usize]) -> Tests {
        session.alone(chosen.iter().map(|&at| &self.tests[at].case))
    }

    fn conduct(&mut self, session: &mut Session) -> Result<()> {
        let brief = &session.sitting.brief;
        let untried = self.with(Standing::Untried).into_iter();
        if let untried @ 1.. = untried.filter(|&at| !self.tests[at].is_stand_in).count() {
            let tests = count(untried, "new test");
            event::status(&format!("{}: running {tests} without the change", brief.suite));
        }
        self.try_all(session, false)?;
        let failed = self.with(Standing::Failed);
        let tests = self.alone(session, &failed);
        if failed.is_empty() || matches!(tests, Tests::All) {
            failed.into_iter().for_each(|at| self.standings[at] = Standing::Fails);
            return Ok(());
        }
        // A test that needs an earlier one's work fails alone with the change too.
        let control = session.run(Version::Change, tests)?;
        for at in failed {
            let passes =
                find(&control, &self.tests[at].case).is_some_and(|it| it.status == Status::Passed);
            self.standings[at] = if passes { Standing::Fails } else { Standing::Untried };
        }
        self.try_all(session, true)?;
        self.with(Standing::Failed).into_iter().for_each(|at| self.standings[at] = Standing::Fails);
        Ok(())
    }

    fn try_all(&mut self, session: &mut Session, needs_suite: bool) -> Result<()> {
        for standing in [Standing::Untried, Standing::FailedOnce] {
            let mut batches = vec![self.with(standing)];
            while let Some(mut batch) = batches.pop() {
                batch.retain(|&at| self.standings[at] == standing);
                let is_second = standing == Standing::FailedOnce;
                if is_second && (session.sitting.brief.reruns == 0 || !session.can_go_on()) {
                    batch.drain(..).for_each(|at| self.standings[at] = Standing::Failed);
                }
                if batch.is_empty() {
                    continue;
                }
                let tests = if needs_suite { Tests::All } else { self.alone(session, &batch) };
                let (can_halve, version) = (matches!(tests, Tests::Only(_)), self.graft.version());
                let results = session.run(version.clone(), tests)?;
                batch.iter().for_each(|&at| self.read(at, &results));
                let before = batch.len();
                batch.retain(|&at| self.standings[at] == standing);
                self.prune(&results, &batch, &session.sitting.brief.dir);
                let has_stopped = results.may_have_stopped
                    || matches!(
                        results.breakage.as_ref().map(|it| it.stage),
                        Some(Stage::Crash | Stage::Hang)
                    );
                let is_blocked = has_stopped || results.breakage.is_some();
                if self.graft.version() != version
                    || can_halve && is_blocked && batch.len() < before
                {
                    batches.push(batch);
                } else if can_halve && is_blocked && batch.len() > 1 && !is_set_up(&results) {
                    batches.extend(self.divided(batch, has_stopped));
                } else {
                    batch.into_iter().for_each(|at| self.give_up(at, &results));
                }
            }
        }
        Ok(())
    }

    /// By file, since another file's tests may build. What stops a run may also be one test.
    fn divided(&mut self, batch: Vec<usize>, has_stopped: bool) -> Vec<Vec<usize>> {
        let mut by_file: BTreeMap<Option<&str>, Vec<usize>> = BTreeMap::new();
        for &at in &batch {
            by_file.entry(self.tests[at].at.as_ref().map(|it| &*it.path)).or_default().push(at);
        }
        if by_file.len() > 1 {
            return by_file.into_values().collect();
        }
        if has_stopped {
            return batch.chunks(batch.len().div_ceil(2)).map(<[_]>::to_vec).collect();
        }
        batch.into_iter().for_each(|at| self.standings[at] = Standing::Unknown(UNBUILT));
        Vec::new()
    }

    /// Takes in the test's own result, if it has one.
    fn read(&mut self, at: usize, results: &Results) {
        let (case, is_first) = (&self.tests[at].case, self.standings[at] == Standing::Untried);
        let failed = if is_first { Standing::FailedOnce } else { Standing::Failed };
        let is_own = |name: &str| name == case.name || ancestors(name).any(|it| it == case.name);
        let has_failed = |it: &&TestCase| it.status == Status::Failed && !is_load_error(it);
        let failure = results.cases.iter().filter(has_failed).find(|it| is_own(&it.name));
        let stopped = results.breakage.as_ref().filter(|it| it.test.as_deref().is_some_and(is_own));
        self.standings[at] = match (failure.map(|it| it.failure.as_deref()), stopped) {
            // The lab has tried a hang twice already.
            (Some(Some(failure)), _) if failure.is_hang() => Standing::Failed,
            (Some(Some(failure)), _) if self.lacks_package(failure) => {
                Standing::Unknown(UNINSTALLED)
            }
            (None, Some(breakage)) if breakage.stage == Stage::Hang => Standing::Failed,
            (Some(_), _) | (_, Some(_)) => failed,
            _ => match find(results, case).map(|it| it.status) {
                Some(Status::Passed) if self.unbound.contains(&at) => Standing::Fails,
                Some(Status::Passed) if is_first => Standing::Passes,
                Some(Status::Passed | Status::Flaky) => Standing::Unknown(UNSTEADY),
                Some(Status::Skipped) => Standing::Unknown("they are skipped there"),
                _ => return,
            },
        };
    }

    fn lacks_package(&self, failure: &Failure) -> bool {
        let text = [&*failure.message, &failure.output].join("\n");
        faults::modules(&text).into_iter().any(|module| {
            let package = module.split(['.', '/']).next().unwrap_or(module);
            self.graft.lacks_package(module) || self.graft.lacks_package(package)
        })
    }

    /// Takes out what keeps the tests of `batch` from building or loading.
    fn prune(&mut self, results: &Results, batch: &[usize], dir: &str) {
        let mut errors: Vec<(&Failure, Option<&str>, Vec<usize>)> = Vec::new();
        for file in results.cases.iter().filter(|case| is_load_error(case)) {
            let is_in = |&at: &usize| file.is_load_error_of(&self.tests[at].case);
            let (path, held) = (file.location.as_ref().map(|it| &*it.path), batch.iter().copied());
            errors
                .extend(file.failure.as_deref().map(|it| (it, path, held.filter(is_in).collect())));
        }
        if let Some(breakage) = &results.breakage
            && (breakage.stage == Stage::Build
                || breakage.test.is_none() && results.cases.is_empty())
        {
            errors.push((&breakage.failure, None, batch.to_vec()));
        }
        let ran = self.graft.version();
        let is_compiled = results.breakage.as_ref().is_some_and(|it| it.stage == Stage::Build);
        for (failure, path, held) in errors.into_iter().filter(|(.., held)| !held.is_empty()) {
            let text = [&*failure.output, &failure.message].join("\n");
            if self.lacks_package(failure) {
                held.into_iter().for_each(|at| self.standings[at] = Standing::Unknown(UNINSTALLED));
            } else if !faults::is_of_syntax(&text) {
                let mut places = faults::places(failure.text(), &self.graft.paths(), dir);
                // A trace has the one error, which Python tells last.
                if !is_compiled && !places.is_empty() {
                    let last = places[places.len() - 1];
                    places = vec![if last.0.ends_with(".py") { last } else { places[0] }];
                }
                let named = self.lines_that_name(&text, path);
                for (path, index) in
                    if named.is_empty() || is_compiled { [places, named].concat() } else { named }
                {
                    // Several errors may be about one import, which the first has mended.
                    let [then, now] =
                        [&ran, &self.graft.version()].map(|it| self.graft.diff.text_in(it, path));
                    if then.line(index) == now.line(index) {
                        self.cut(path, index, &text);
                    }
                }
            }
        }
    }

    /// For errors that give no line: the uses of a missing symbol, or the import of a missing file.
    fn lines_that_name(&self, text: &str, file: Option<&str>) -> Vec<(&'a str, usize)> {
        let stem = |it| file_name(it).split('.').next().unwrap_or_default();
        let (mut modules, symbols) = (faults::modules(text), faults::symbols(text));
        modules.retain(|module| module.contains('/'));
        let names_it = |path: &str, line: &str| {
            let is_meant = file.map_or_else(|| text.contains(file_name(path)), |it| it == path);
            let imports = |module| {
                line.contains(&format!("\"{module}\""))
                    || is_meant && line.contains('/') && mentions(line, stem(module))
            };
            is_meant && symbols.iter().any(|symbol| mentions(line, symbol))
                || (pruning::is_import(line) || line.starts_with("} from "))
                    && modules.iter().copied().any(imports)
        };
        let version = self.graft.version();
        let lines_in = |path| {
            let text = self.graft.diff.text_in(&version, path);
            let lines = text.lines().zip(0..).filter(|(line, _)| names_it(path, line));
            lines.map(|(_, index)| (path, index)).collect::<Vec<_>>()
        };
        self.graft.paths().into_iter().flat_map(lines_in).collect()
    }

    fn cut(&mut self, path: &'a str, index: usize, error: &str) {
        let tests = &self.tests;
        let inside = |lines: &[u32]| -> Vec<usize> {
            let is_in = |&at: &usize| {
                tests[at].at.as_ref().is_some_and(|it| it.path == path && lines.contains(&it.line))
            };
            (0..tests.len()).filter(is_in).collect()
        };
        let Some(draft) = self.graft.open(path) else { return };
        match pruning::cut((path, draft), index, error, &|lines| inside(lines).len() > 1) {
            Some(Cut::Row(lines)) => self.shortened.extend(inside(&lines)),
            Some(Cut::Item(lines)) => {
                let lost = inside(&lines);
                // Tests with lines of their own, as in a macro, need not all be at fault.
                let is_one = lost.iter().all(|&at| tests[at].at == tests[lost[0]].at);
                for at in lost {
                    if matches!(self.standings[at], Standing::Untried | Standing::FailedOnce) {
                        self.standings[at] =
                            if is_one { Standing::Fails } else { Standing::Unknown(UNBUILT) };
                    }
                }
            }
            Some(Cut::Import(uses)) => {
                let file = draft.source();
                for (at, test) in tests.iter().enumerate() {
                    let own = test.at.as_ref().filter(|it| it.path == path).map(|it| Some(it.line));
                    let index = draft.0.iter().position(|line| Some(line.origin) == own);
                    let item = index.and_then(|index| item_around(&file, index));
                    let is_one = |item: &Range<usize>| {
                        let lines = draft.0[item.clone()].iter().filter_map(|line| line.origin);
                        inside(&Vec::from_iter(lines)) == [at]
                    };
                    if item
                        .is_some_and(|it| uses.iter().any(|line| it.contains(line)) && is_one(&it))
                    {
                        self.unbound.insert(at);
                    }
                }
            }
            None => {}
        }
    }

    /// For a test that has no result, and that no further trial would give one.
    fn give_up(&mut self, at: usize, results: &Results) {
        let test = &self.tests[at];
        let is_unloaded = results.cases.iter().any(|file| file.is_load_error_of(&test.case));
        let path = |test: &'_ Newcomer| test.at.as_ref().map(|it| it.path.clone());
        let is_alone_in_new_file = path(test).is_some_and(|own| {
            self.graft.diff.in_file(&own).any(|hunk| hunk.fate == Fate::Added)
                && self.tests.iter().filter(|it| path(it).as_ref() == Some(&own)).count() == 1
        });
        self.standings[at] = match results.breakage.as_ref().map(|it| it.stage) {
            _ if self.standings[at] == Standing::FailedOnce => Standing::Unknown(UNSTEADY),
            _ if !matches!(self.standings[at], Standing::Untried) => return,
            _ if is_unloaded && is_alone_in_new_file => Standing::Fails,
            _ if is_unloaded => Standing::Unknown(UNBUILT),
            Some(Stage::Build) => Standing::Unknown(UNBUILT),
            Some(Stage::Setup | Stage::Service) => Standing::Unknown("the set-up fails there"),
            Some(_) => Standing::Unknown("the run broke off there"),
            None if self.shortened.contains(&at) => Standing::Fails,
            None => Standing::Unknown("they did not run there"),
        };
    }

    /// Of rows that only a number tells apart, one that fails is the new one before one that passes.
    fn renumber(&mut self) {
        for failing in self.with(Standing::Fails) {
            let family = Name::of(&self.tests[failing].case.name).family();
            let takes_its_place = |&at: &usize| {
                let test = &self.tests[at];
                !test.is_stand_in
                    && is_numbered(&test.case)
                    && Name::of(&test.case.name).family() == family
            };
            if self.tests[failing].is_stand_in
                && let Some(passing) = self.with(Standing::Passes).into_iter().find(takes_its_place)
            {
                (self.tests[failing].is_stand_in, self.tests[passing].is_stand_in) = (false, true);
            }
        }
    }

    /// `error` is why the trials ended early.
    fn told(mut self, suite: &str, error: &str) -> Checked {
        self.renumber();
        let (mut checked, mut unknown) = (Checked::default(), BTreeMap::<_, Vec<_>>::new());
        let tests = self.tests.into_iter().zip(self.standings).filter(|(it, _)| !it.is_stand_in);
        for (Newcomer { case, .. }, standing) in tests {
            match standing {
                Standing::Passes | Standing::Fails => checked.tests.push(NewTest {
                    test: case.name,
                    suite: suite.into(),
                    fails_without_change: standing == Standing::Fails,
                }),
                Standing::Unknown(why) => unknown.entry(why).or_default().push(case.name),
                _ => unknown.entry(error).or_default().push(case.name),
            }
        }
        for (why, names) in unknown {
            let (tests, names) = (count(names.len(), "new test"), one_line(&names.join(", "), 400));
            checked.notes.push(format!(
                "{suite}: could not tell for {tests} what happens without the change ({why}): {names}."
            ));
        }
        checked
    }
}

fn find<'r>(results: &'r Results, case: &TestCase) -> Option<&'r TestCase> {
    results.cases.iter().find(|it| it.name == case.name && !is_load_error(it))
}

fn is_load_error(case: &TestCase) -> bool {
    case.failure.as_ref().is_some_and(|failure| failure.is_load_error)
}

fn is_set_up(results: &Results) -> bool {
    results.breakage.as_ref().is_some_and(|it| matches!(it.stage, Stage::Setup | Stage::Service))
}
