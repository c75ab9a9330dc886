//! The inquiry against a scripted lab: a made-up project, and no guest, git or clock.

use super::{Brief, Prior, add_observation, conclude, investigate};
use crate::lab::Lab;
use crate::model::*;
use anyhow::Result;
use proptest::prelude::*;
use std::collections::BTreeMap;
use std::time::Duration;

mod differential;
mod made_up;
mod new_tests;
mod simulated;

const HUNKS: usize = 8;
const TRIAL: Duration = Duration::from_secs(1);

/// One run, as the project's script sees it.
struct Run<'a> {
    experiment: &'a Experiment,
    /// How many runs of this version came before.
    number: usize,
}

impl Run<'_> {
    fn has(&self, hunk: usize) -> bool {
        match &self.experiment.version {
            Version::Change => true,
            Version::Base => false,
            Version::Partial(subset) | Version::Grafted(subset, _) => subset.contains(&hunk),
        }
    }

    fn is(&self, version: Version) -> bool {
        self.experiment.version == version
    }

    /// A run of the tests `green` and `subject`, in which the second fails with `message`.
    fn failing(&self, message: Option<&str>) -> Result<Trial> {
        let failure = message.map(|it| Failure { message: it.into(), ..Failure::default() }.into());
        let status = if failure.is_some() { Status::Failed } else { Status::Passed };
        let mut cases =
            vec![TestCase { name: "subject".into(), status, failure, ..TestCase::default() }];
        if self.experiment.is_whole() {
            cases.push(TestCase { name: "green".into(), ..TestCase::default() });
        }
        Ok(Trial { results: Results { cases, ..Results::default() }, ..Trial::default() })
    }

    fn fails_if(&self, fails: bool) -> Result<Trial> {
        self.failing(fails.then_some("wrong"))
    }

    fn breaks(&self, stage: Stage) -> Result<Trial> {
        let breakage = Breakage { stage, failure: Failure::default(), location: None, test: None };
        let results = Results { breakage: Some(breakage), ..Results::default() };
        Ok(Trial { results, ..Trial::default() })
    }
}

struct Scripted<F> {
    script: F,
    /// Every experiment, with whether `subject` failed in it.
    log: Vec<(Experiment, bool)>,
}

impl<F: Fn(Run) -> Result<Trial>> Lab for Scripted<F> {
    fn run(&mut self, experiment: &Experiment, _: Duration) -> Result<Trial> {
        let number = self.log.iter().filter(|(it, _)| it.version == experiment.version).count();
        let trial = (self.script)(Run { experiment, number })?;
        let failed = trial.results.cases.iter().any(|case| case.status == Status::Failed);
        self.log.push((experiment.clone(), failed));
        Ok(Trial { elapsed: TRIAL, ..trial })
    }

    fn inspect(&mut self, question: &Question) -> Result<bool> {
        Ok(*question == Question::LacksProgram("convert".into()))
    }

    fn locate(&self, _: &TestCase, _: &Version) -> Option<Location> {
        None
    }

    fn is_installed_from(&self, _: &str) -> bool {
        false
    }
}

/// Hunk N is on line N + 1 of one file.
struct Edits;

impl Sources for Edits {
    fn is_compared(&self) -> bool {
        true
    }

    fn hunks(&self) -> Result<Vec<Hunk>> {
        let hunk = |line| Hunk { path: "app.sh".into(), line, old_line: line, ..Hunk::default() };
        Ok((1..=HUNKS as u32).map(hunk).collect())
    }

    fn read(&self, _: &str) -> SourceFile {
        SourceFile::default()
    }

    fn read_base(&self, _: &str) -> SourceFile {
        SourceFile::default()
    }

    fn lines_with(&self, _: &str, _: &str, _: usize) -> Vec<String> {
        Vec::new()
    }

    fn commit_messages(&self) -> Vec<String> {
        Vec::new()
    }
}

struct Told {
    report: Report,
    log: Vec<(Experiment, bool)>,
}

impl Told {
    #[track_caller]
    fn blames(&self, verdict: Verdict, in_scope: bool) -> &Classification {
        let [entry] = &self.report.classifications[..] else { panic!("{:#?}", self.report) };
        assert_eq!((entry.verdict, entry.in_scope), (verdict, in_scope), "{entry:#?}");
        entry
    }

    fn tally(&self, version: Version) -> Tally {
        let runs = self.log.iter().filter(|(experiment, _)| experiment.version == version);
        let failed = runs.clone().filter(|(_, failed)| *failed).count() as u32;
        Tally { passed: runs.count() as u32 - failed, failed }
    }
}

fn observe(script: impl Fn(Run) -> Result<Trial>) -> Told {
    observe_within(1000, Tests::All, script)
}

fn observe_within(trials: u32, tests: Tests, script: impl Fn(Run) -> Result<Trial>) -> Told {
    observe_after(Prior::Nothing, trials, tests, script)
}

fn observe_after(
    prior: Prior,
    trials: u32,
    tests: Tests,
    script: impl Fn(Run) -> Result<Trial>,
) -> Told {
    let mut lab = Scripted { script, log: Vec::new() };
    let first = Experiment::new(Version::Change, tests);
    let trial = lab.run(&first, TRIAL).unwrap();
    let brief = Brief {
        suite: "suite".into(),
        runner: "made-up".into(),
        can_select: true,
        reruns: 3,
        budget: trials * TRIAL,
        ..Brief::default()
    };
    let mut report = Report::new(Mode::Observed, Isolation::None);
    add_observation(
        &mut report,
        investigate(&mut lab, &Edits, &brief, prior, Ledger::begin(first, trial)),
    );
    conclude(&mut report, true, "");
    Told { report, log: lab.log }
}

fn lines(entry: &Classification) -> Vec<u32> {
    entry.evidence.culprit_hunks.iter().map(|hunk| hunk.at.line).collect()
}

#[test]
fn a_green_run_asks_for_nothing_more() {
    let told = observe(|run| run.fails_if(false));
    assert_eq!((told.report.result, told.log.len()), (Outcome::NoAction, 1));
}

#[test]
fn a_regression_is_rerun_alone_compared_whole_and_narrowed_to_its_hunks() {
    let told = observe(|run| run.fails_if(run.has(2) && run.has(6)));
    let entry = told.blames(Verdict::ApplicationBug, true);
    assert_eq!((lines(entry), entry.confidence), (vec![3, 7], Confidence::Medium));
    assert!(entry.advice.starts_with("Fix the code") && entry.advice.contains("update the test"));
    assert!(entry.rationale.starts_with("It failed in all 4 runs. It passes on the base."));
    let whole: Vec<_> =
        told.log.iter().filter(|(it, _)| it.is_whole()).map(|(it, _)| &it.version).collect();
    assert_eq!(whole, [&Version::Change, &Version::Base]);
}

#[test]
fn an_old_failure_is_excused_only_if_it_is_the_same_and_steady() {
    let told = observe(|run| run.fails_if(true));
    let entry = told.blames(Verdict::ApplicationBug, false);
    assert_eq!(entry.evidence.base_reruns, Tally { passed: 0, failed: 3 });

    let told = observe(|run| run.failing(Some(if run.has(4) { "got 2" } else { "got 1" })));
    assert_eq!(lines(told.blames(Verdict::ApplicationBug, true)), [5]);

    let told = observe(|run| run.fails_if(run.has(0) || run.is(Version::Base) && run.number < 2));
    let entry = told.blames(Verdict::ApplicationBug, true);
    assert_eq!((entry.evidence.base_reruns.failed, entry.evidence.rates), (2, Some(Rates::Higher)));
    assert!(entry.rationale.contains("On the base it fails only sometimes."));
}

#[test]
fn what_varies_between_reruns_does_not_make_an_old_failure_new() {
    let id = |run: &Run| run.number + if run.has(0) { 10 } else { 20 };
    observe(|run| run.failing(Some(&format!("no order {}", id(&run)))))
        .blames(Verdict::ApplicationBug, false);
}

#[test]
fn a_flake_is_in_scope_unless_the_rates_clear_it() {
    observe(|run| run.fails_if(run.number % 2 == 0)).blames(Verdict::FlakyFailure, false);
    let told = observe(|run| run.fails_if(run.has(0) && run.number % 2 == 0));
    let entry = told.blames(Verdict::FlakyFailure, true);
    assert!(
        entry
            .rationale
            .contains(&format!("never failed in {} runs", told.tally(Version::Base).passed))
    );
    let told =
        observe_within(12, Tests::All, |run| run.fails_if(run.has(0) && run.number % 2 == 0));
    assert_eq!(told.blames(Verdict::FlakyFailure, true).evidence.rates, Some(Rates::Unfinished));
}

#[test]
fn a_test_that_fails_only_in_its_suite_is_no_flake_and_is_narrowed_there() {
    let told = observe(|run| run.fails_if(run.has(5) && run.experiment.is_whole()));
    let entry = told.blames(Verdict::ApplicationBug, true);
    assert!(entry.evidence.order_dependent && lines(entry) == [6]);
}

#[test]
fn a_test_that_always_fails_alone_is_narrowed_in_its_suite() {
    let told = observe(|run| run.fails_if(run.has(5) || !run.experiment.is_whole()));
    assert_eq!(lines(told.blames(Verdict::ApplicationBug, true)), [6]);
}

#[test]
fn a_broken_build_is_the_change_s_unless_the_base_has_it_too() {
    let told =
        observe(|run| if run.has(1) { run.breaks(Stage::Build) } else { run.fails_if(false) });
    assert_eq!(lines(told.blames(Verdict::ApplicationBug, true)), [2]);
    assert_eq!(observe(|run| run.breaks(Stage::Build)).report.result, Outcome::Inconclusive);
}

#[test]
fn the_run_that_gets_past_a_hiccup_is_the_one_that_counts() {
    let told = observe(|run| match (run.is(Version::Change), run.number) {
        (true, 0) => run.breaks(Stage::Setup),
        _ => run.fails_if(run.has(3)),
    });
    assert_eq!(lines(told.blames(Verdict::ApplicationBug, true)), [4]);
    assert_eq!(told.report.notes, ["suite: the set-up failed once and then worked."]);
    assert_eq!(told.report.tests.passed, 1);
}

#[test]
fn a_hang_is_blamed_only_if_the_base_finishes() {
    let told =
        observe(|run| if run.has(7) { run.breaks(Stage::Hang) } else { run.fails_if(false) });
    assert_eq!(lines(told.blames(Verdict::ApplicationBug, true)), [8]);
    let told = observe(|run| run.breaks(Stage::Hang));
    assert!(told.report.problems[0].timed_out && told.log.len() == 2);
}

#[test]
fn a_missing_program_counts_only_if_the_test_starts_its_decoy() {
    for (starts, verdict) in [(true, Verdict::EnvironmentIssue), (false, Verdict::ApplicationBug)] {
        let told = observe(|run| {
            let started_decoys = if starts { run.experiment.decoys.clone() } else { Vec::new() };
            Ok(Trial { started_decoys, ..run.failing(Some("convert: not found"))? })
        });
        told.blames(verdict, false);
    }
}

#[test]
fn a_denied_host_that_the_passing_base_meets_too_is_no_cause() {
    for (base_meets_it, verdict) in
        [(false, Verdict::EnvironmentIssue), (true, Verdict::ApplicationBug)]
    {
        let told = observe(|run| {
            let mut trial = run.failing(run.has(0).then_some("convert: not found"))?;
            if run.has(0) || base_meets_it {
                trial.signs.incidents.denied = BTreeMap::from([("rates.test".into(), 1)]);
            }
            Ok(trial)
        });
        told.blames(verdict, true);
    }
}

#[test]
fn a_test_that_the_base_has_on_another_shard_is_looked_for_there() {
    let told = observe_within(1000, Tests::Shard(Shard { index: 1, count: 2 }), |run| {
        match (&run.experiment.version, &run.experiment.tests) {
            (Version::Base, Tests::Shard(_)) => Ok(Trial::default()),
            _ => run.fails_if(true),
        }
    });
    told.blames(Verdict::ApplicationBug, false);
}

#[test]
fn without_time_or_a_guest_a_failure_stays_in_scope_and_the_report_says_why() {
    let told = observe_within(2, Tests::All, |run| run.fails_if(true));
    assert_eq!(told.blames(Verdict::ApplicationBug, true).evidence.base, OnBase::Unknown);
    assert!(told.log.len() == 3 && told.report.notes[0].contains("time for evidence ran out"));

    let told =
        observe(|run| if run.has(0) { run.fails_if(true) } else { anyhow::bail!("it died") });
    assert_eq!(told.blames(Verdict::ApplicationBug, true).evidence.reruns.failed, 3);
    assert_eq!(told.report.notes, ["The evidence is incomplete: it died."]);
}

#[test]
fn a_remembered_test_that_is_missing_stays_in_scope_unless_the_base_clears_it() {
    let roll = || {
        let cases = vec![TestCase { name: "lost".into(), ..TestCase::default() }];
        let results = Results { cases, ..Results::default() };
        Prior::Remembered(Trial { results, ..Trial::default() }.into())
    };
    let dies = |run: Run| if run.has(0) { run.fails_if(false) } else { anyhow::bail!("it died") };
    for trials in [0, 1000] {
        let told = observe_after(roll(), trials, Tests::All, dies);
        assert_eq!(told.blames(Verdict::ApplicationBug, true).evidence.symptom, Symptom::Missing);
    }
    let told = observe_after(roll(), 1000, Tests::All, |run| run.fails_if(false));
    assert_eq!((told.report.result, told.log.len()), (Outcome::NoAction, 2));
}

#[test]
fn a_remembered_base_counts_only_as_far_as_fresh_runs_bear_it_out() {
    let experiment = Experiment::new(Version::Base, Tests::All);
    for (failed_then, fails_now) in [(false, false), (true, true), (true, false), (false, true)] {
        let then = Run { experiment: &experiment, number: 0 }.fails_if(failed_then).unwrap();
        let script = |run: Run| run.fails_if(run.has(3) || fails_now);
        let told = observe_after(Prior::Remembered(then.into()), 1000, Tests::All, script);
        told.blames(Verdict::ApplicationBug, !fails_now);
        let is_whole_base =
            |(it, _): &(Experiment, _)| it.version == Version::Base && it.is_whole();
        assert_eq!(told.log.iter().any(is_whole_base), failed_then != fails_now);
    }
}

proptest! {
    #![proptest_config(crate::testing::seeded(256))]

    #[test]
    fn every_tally_is_of_trials_that_ran(on_change: u64, on_base: u64, budget in 0u32..60) {
        let told = observe_within(budget, Tests::All, |run| {
            let rolls = if run.is(Version::Base) { on_base } else { on_change | 1 };
            run.fails_if(rolls >> run.number & 1 == 1)
        });
        let evidence = &told.report.classifications[0].evidence;
        let (mut change, mut base) = (evidence.reruns, evidence.base_reruns);
        change.failed += 1;
        base.passed += u32::from(evidence.base == OnBase::Passes);
        base.failed += u32::from(evidence.base == OnBase::FailsTheSameWay);
        // Runs alone are left out where they do not stand for runs in the suite.
        let sides = [Version::Change, Version::Base];
        let all = sides.clone().map(|it| told.tally(it));
        let log = told.log.iter().filter(|(it, _)| it.is_whole()).cloned().collect();
        let whole = Told { report: Report::default(), log };
        prop_assert!([all, sides.map(|it| whole.tally(it))].contains(&[change, base]));
    }
}
