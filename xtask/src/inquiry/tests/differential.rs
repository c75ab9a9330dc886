//! The gate against an oracle that reads each made-up project's true behaviour.

use super::made_up::{Dice, Effect, Nature, Project, Truth};
use super::simulated::observe;
use crate::model::{Classification, Outcome, Report, Subset};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Gate {
    Passes,
    Blocks,
    CannotTell,
}

fn gate_of(report: &Report) -> Gate {
    match report.result {
        Outcome::Inconclusive => Gate::CannotTell,
        _ if report.classifications.iter().any(|entry| entry.in_scope) => Gate::Blocks,
        _ => Gate::Passes,
    }
}

fn truths(project: &Project, subset: &Subset) -> Vec<Truth> {
    let mut has_stopped = false;
    let truth = |test| {
        let truth = if has_stopped { Truth::Absent } else { project.truth(subset, test, true) };
        has_stopped |= project.stops_early && matches!(truth, Truth::Fails(..));
        truth
    };
    (0..project.tests.len()).map(truth).collect()
}

/// Whether the change does steady harm: it compares the base with the change, test by test.
fn is_regression(project: &Project) -> bool {
    let (all, old) = (project.all(), truths(project, &Subset::new()));
    let is_harmed = |(test, new): (usize, Truth)| match new {
        Truth::Fails(..) => new != old[test],
        Truth::Absent | Truth::Skipped => {
            let retiring = [Effect::Deletes(test), Effect::Marks(test), Effect::Renames(test)];
            old[test] == Truth::Passes && !retiring.iter().any(|&it| project.has(&all, it))
        }
        _ => false,
    };
    project.has(&all, Effect::BreaksLaterStep)
        || truths(project, &all).into_iter().enumerate().any(is_harmed)
}

fn cannot_tell(project: &Project) -> bool {
    let new = truths(project, &project.all());
    !new.contains(&Truth::Passes)
        || project.stops_early && new.iter().any(|it| matches!(it, Truth::Fails(..)))
}

fn check_culprit(project: &Project, entry: &Classification) -> Result<(), &'static str> {
    let is_named = |at: &usize| {
        let hunk = &project.edits[*at].hunk;
        entry
            .evidence
            .culprit_hunks
            .iter()
            .any(|it| (&it.at.path, it.at.line) == (&hunk.path, hunk.line))
    };
    let (culprit, rest): (Subset, Subset) = project.all().into_iter().partition(is_named);
    let number = entry.test.split('[').next().and_then(|it| it.rsplit('_').next()?.parse().ok());
    let behaviour = |subset: &Subset| {
        let truth = |test| match project.truth(subset, test, true) {
            Truth::Skipped => Truth::Absent,
            truth => truth,
        };
        (number.map(truth), number.is_none() && project.has(subset, Effect::BreaksLaterStep))
    };
    let (old, new) = (behaviour(&Subset::new()), behaviour(&project.all()));
    // A runner that stops at a failure shows only the first of several.
    let is_hidden = project.stops_early
        && truths(project, &rest).iter().any(|it| matches!(it, Truth::Fails(..)));
    if culprit.is_empty() {
        Ok(())
    } else if !project.builds(&culprit) || behaviour(&culprit) == old && old != new {
        Err("the base passes with the culprit")
    } else if project.builds(&rest) && behaviour(&rest) == new && old != new && !is_hidden {
        Err("the change fails the same way without the culprit")
    } else {
        Ok(())
    }
}

fn check(seed: u64) -> Result<(), String> {
    let mut dice = Dice::seeded(seed);
    let project = Project::drawn(&mut dice);
    let (report, trials) = observe(&project, &mut dice, seed.is_multiple_of(2));
    let effects: Vec<Effect> = project.edits.iter().map(|edit| edit.effect).collect();
    let said =
        || report.classifications.iter().map(|it| format!("\n  {}: {}", it.test, it.rationale));
    let wrong = |why: &str| {
        let (tests, stops, said) =
            (&project.tests, project.stops_early, said().collect::<String>());
        format!(
            "seed {seed}: {why}\n  {tests:?} {effects:?} stops: {stops}\n  {}{said}",
            report.summary
        )
    };
    let is_flaky = |nature: &Nature| matches!(nature, Nature::Flaky(_));
    let is_steady = !project.tests.iter().any(is_flaky);
    let gate = gate_of(&report);
    if is_regression(&project) {
        if gate == Gate::Passes {
            return Err(wrong("a regression passes"));
        }
    } else if is_steady {
        let expected = if cannot_tell(&project) { Gate::CannotTell } else { Gate::Passes };
        if gate != expected {
            return Err(wrong("a harmless change gets the wrong answer"));
        }
        let is_plain =
            |nature: &Nature| [Nature::Passes, Nature::NeedsHome, Nature::Skipped].contains(nature);
        if project.tests.iter().all(is_plain) && gate == Gate::Passes && trials != 1 {
            return Err(wrong("a green run costs more than one"));
        }
    }
    let mut entries = report.classifications.iter().filter(|_| is_steady);
    entries.try_for_each(|entry| check_culprit(&project, entry)).map_err(wrong)
}

fn check_all(seeds: std::ops::Range<u64>) {
    let wrong: Vec<String> = seeds.filter_map(|seed| check(seed).err()).collect();
    assert!(
        wrong.is_empty(),
        "{} are wrong:\n{}",
        wrong.len(),
        wrong[..wrong.len().min(20)].join("\n")
    );
}

#[test]
fn the_gate_agrees_with_the_oracle_on_the_first_5000() {
    check_all(0..5000);
}

#[test]
fn the_gate_agrees_with_the_oracle_on_the_next_5000() {
    check_all(5000..10_000);
}

/// In percent: of the runs in which the test fails at first, those that block.
fn blocked(base: u32, change: u32, runs: u64) -> f64 {
    let effects = [Effect::Nothing, Effect::SetsRate(1, change)];
    let project = Project::with(vec![Nature::Passes, Nature::Flaky(base)], &effects);
    let mut dice = Dice::seeded(u64::from(base * 1000 + change));
    let reports = std::iter::repeat_with(|| observe(&project, &mut dice, false).0);
    let seen = reports.filter(|report| report.tests.failed > 0).take(runs as usize);
    100.0 * seen.filter(|report| gate_of(report) != Gate::Passes).count() as f64 / runs as f64
}

#[test]
fn flakes_are_judged_within_the_documented_bounds() {
    for rate in [10, 50, 90] {
        assert!(blocked(rate, rate, 100) <= 3.0, "an old flake of {rate}%");
    }
    assert!(blocked(0, 30, 100) >= 95.0 && blocked(0, 70, 100) == 100.0);
    assert!(blocked(30, 100, 100) >= 97.0);
}

/// `cargo test --lib flake_table -- --ignored --nocapture`
#[test]
#[ignore = "a benchmark: it prints the table in docs/verdicts.md"]
fn flake_table() {
    for rate in [2, 5, 10, 20, 30, 50, 70, 90] {
        let (old, new) = (blocked(rate, rate, 1000), 100.0 - blocked(0, rate, 1000));
        let (doubled, steady) =
            (100.0 - blocked(rate / 2, rate, 1000), 100.0 - blocked(rate, 100, 1000));
        println!("| {rate}% | {old:.1}% | {new:.1}% | {doubled:.0}% | {steady:.1}% |");
    }
}
