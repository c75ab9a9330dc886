//! Says why, by citing the evidence, and what to do next.

use super::rules::Rule;
use crate::model::{
    Classification, Confidence, Evidence, OnBase, OutsideCause, Rates, Slip, Stage, Symptom,
    Verdict,
};
use crate::text::count;

pub fn rationale(rule: Rule, evidence: &Evidence) -> String {
    let mut sentences = vec![what_happened(evidence)];
    if rule == Rule::Environment {
        sentences.extend(evidence.outside_cause.as_ref().map(outside_cause));
    }
    sentences.push(if rule == Rule::Flaky {
        flaky_scope(evidence)
    } else {
        on_base(evidence).into()
    });
    sentences.extend(culprit(evidence));
    if evidence.has_flaked_before && rule != Rule::Flaky {
        sentences.push("It was flaky in an earlier run.".into());
    }
    if rule == Rule::StaleTest {
        sentences.push(match &evidence.breaking_release {
            Some(version) if evidence.intent.is_empty() => format!("Nothing describes the new behaviour, but version {version} announces breaking changes."),
            _ => format!("The new behaviour looks deliberate: see {}.", evidence.intent.join(", ")),
        });
    }
    if rule == Rule::Regression && evidence.slip == Some(Slip::ClaimsNoChange) {
        sentences.push("The change says that it keeps the behaviour.".into());
    }
    sentences.join(" ")
}

pub fn what_happened(evidence: &Evidence) -> String {
    let (passed, failed) = (evidence.reruns.passed, evidence.reruns.failed + 1);
    match evidence.stage {
        None if evidence.symptom == Symptom::Hangs && (passed > 0 || evidence.passed_on_retry) => {
            "On the same code it hangs only sometimes.".into()
        }
        None if evidence.symptom == Symptom::Hangs => {
            "It hangs: it was stopped at its time limit, and again at a longer one.".into()
        }
        _ if evidence.passed_on_retry => "It failed, then passed in the runner's own retry.".into(),
        _ if passed > 0 && evidence.symptom != Symptom::Fails => {
            "On the same code it runs and passes only sometimes.".into()
        }
        _ if passed > 0 => format!(
            "On the same code it failed {} and passed {}.",
            count(failed as usize, "time"),
            count(passed as usize, "time")
        ),
        Some(Stage::Setup) => "Set-up fails.".into(),
        Some(Stage::Service) => "A service does not start.".into(),
        Some(Stage::Build) => "The code does not build.".into(),
        Some(Stage::Crash) => {
            "The test run died, or failed without naming a test, so some tests may not have run."
                .into()
        }
        Some(Stage::Hang) => "The run did not finish within the time limit.".into(),
        Some(Stage::Report) => "The test report is cut short or malformed.".into(),
        None if evidence.symptom == Symptom::Missing => {
            "It no longer runs, though the change does not delete or rename it.".into()
        }
        None if evidence.symptom == Symptom::Skipped => {
            "It is now skipped, though the change does not mark it.".into()
        }
        None if evidence.symptom == Symptom::Unexplained => {
            "The run has an exit status or an error that no named test explains.".into()
        }
        None if evidence.order_dependent => {
            "It is order-dependent: it passes alone and fails in the suite.".into()
        }
        None if failed == 1 => "It failed, and was not rerun.".into(),
        None if failed == 2 => "It failed in both runs.".into(),
        None => format!("It failed in all {failed} runs."),
    }
}

pub fn outside_cause(cause: &OutsideCause) -> String {
    match cause {
        OutsideCause::DeniedHost(host) => format!("It asked for {host}, which the sandbox denied."),
        OutsideCause::NoRoute => {
            "It connected straight to an address, and the sandbox has no route there.".into()
        }
        OutsideCause::MissingProgram(name) => {
            format!("It starts `{name}`, which is not installed.")
        }
        OutsideCause::MissingService(address) => {
            format!("It connected to {address}, where nothing listens.")
        }
        OutsideCause::MissingContent(path) => {
            format!("It needs {path}, a submodule or LFS file that is not on this machine.")
        }
        OutsideCause::OutOfMemory => "It ran out of memory and was stopped.".into(),
        OutsideCause::OutOfDisk => "It ran out of disk space.".into(),
        OutsideCause::TooManyProcesses => "It started too many processes and was stopped.".into(),
    }
}

pub fn on_base(evidence: &Evidence) -> &'static str {
    match (evidence.base, evidence.stage) {
        (OnBase::NoBase, _) => "There is nothing to compare it with.",
        (OnBase::Unknown, Some(Stage::Hang)) => "The base gave no result in time either.",
        (OnBase::Unknown, _) => "The base gave no result for it.",
        (OnBase::Passes, stage) if stage.is_some() || evidence.symptom == Symptom::Unexplained => {
            "That does not happen on the base."
        }
        (OnBase::Passes, _) if evidence.base_reruns.failed > 0 => {
            "On the base it fails only sometimes."
        }
        (OnBase::Passes, _) => "It passes on the base.",
        (OnBase::Absent, _) => "The base does not run this test.",
        (OnBase::FailsTheSameWay, _) => "It fails the same way on the base.",
        (OnBase::FailsDifferently, Some(_)) => "The base is broken too, in another way.",
        (OnBase::FailsDifferently, None) => {
            "It fails on the base too, but differently, so that is no excuse."
        }
    }
}

fn flaky_scope(evidence: &Evidence) -> String {
    let failed = evidence.base_reruns.failed + u32::from(evidence.base != OnBase::Passes);
    let runs = count(evidence.base_reruns.runs() as usize + 1, "run");
    let there = match failed {
        0 => format!("On the base it never failed in {runs}"),
        _ => format!("On the base it failed in {failed} of {runs}"),
    };
    match evidence.rates {
        _ if evidence.test_edited => "The change adds or edits this test.".into(),
        Some(Rates::Higher) => format!("{there}, so the change causes this."),
        Some(Rates::NotHigher) if evidence.reruns.failed == 0 && failed == 0 => {
            "It passes on the base, and fails too seldom to point at the change.".into()
        }
        Some(Rates::NotHigher) => format!("{there}, which does not point at the change."),
        Some(Rates::Unfinished) => format!("{there}, which is too few to clear the change."),
        None if evidence.base == OnBase::Passes => "Its failure rates were not compared.".into(),
        None => on_base(evidence).into(),
    }
}

fn culprit(evidence: &Evidence) -> Option<String> {
    let hunks = &evidence.culprit_hunks;
    let places: Vec<String> =
        hunks.iter().take(4).map(|hunk| format!("{}:{}", hunk.at.path, hunk.at.line)).collect();
    let kind = if hunks.iter().all(|hunk| hunk.is_test_code) { ", in test code," } else { "" };
    Some(match hunks.len() {
        0 => return None,
        1 => format!("The edit at {}{kind} is enough to cause it.", places[0]),
        _ if evidence.culprit_has_several_causes => {
            format!("More than one edit{kind} causes it: {}.", places.join(", "))
        }
        many if evidence.culprit_is_minimal => {
            format!("It takes {many} edits together{kind} to cause it: {}.", places.join(", "))
        }
        many => format!("The search stopped at {many} edits: {}.", places.join(", ")),
    })
}

pub fn remedy(cause: &OutsideCause) -> String {
    match cause {
        OutsideCause::DeniedHost(host) => {
            format!("If you trust it, pass --allow-host {host} or add it to `allow_hosts`.")
        }
        OutsideCause::NoRoute => "Have it use a name, and list that host in `allow_hosts`.".into(),
        OutsideCause::MissingProgram(name) => format!(
            "Install `{name}`: on this machine, or for a microVM with `packages` or `image`."
        ),
        OutsideCause::MissingService(_) => {
            "Start the service in the guest with `services` under [[suite]].".into()
        }
        OutsideCause::MissingContent(_) => {
            "Run `git submodule update --init --recursive` or `git lfs fetch`.".into()
        }
        OutsideCause::OutOfMemory => "Look for a leak, or raise --mem.".into(),
        OutsideCause::OutOfDisk => {
            "Look for runaway writes, free some space, or raise `disk_mib`.".into()
        }
        OutsideCause::TooManyProcesses => {
            "Look for a loop that starts processes or threads.".into()
        }
    }
}

/// What to do about a classification, whoever made it.
pub fn advise(entry: &Classification) -> String {
    let in_test_code = entry.evidence.culprit_hunks.first().is_some_and(|hunk| hunk.is_test_code);
    let at = entry.culprit.as_ref().map(|at| format!("{}:{}", at.path, at.line));
    let is_sure = entry.confidence == Confidence::High;
    let is_assertion = entry.evidence.stage.is_none() && entry.evidence.symptom == Symptom::Fails;
    match (entry.verdict, &entry.evidence.outside_cause, at) {
        (Verdict::EnvironmentIssue, Some(cause), _) => remedy(cause),
        (Verdict::EnvironmentIssue, None, _) => {
            "Give the tests what they need, then run again.".into()
        }
        (Verdict::FlakyFailure, ..) if entry.evidence.rates == Some(Rates::Unfinished) => {
            "Remove what varies between runs, or raise `budget_secs` under [evidence].".into()
        }
        (Verdict::FlakyFailure, ..) if entry.in_scope => {
            "Remove what varies between runs: timing, order or randomness.".into()
        }
        _ if !entry.in_scope => "Nothing in this change. It is worth fixing separately.".into(),
        (_, _, at)
            if entry.evidence.symptom == Symptom::Hangs
                || entry.evidence.stage == Some(Stage::Hang) =>
        {
            let place = at.map(|at| format!(" at {at}")).unwrap_or_default();
            format!("Fix the code{place}. If it is only slow, raise `hang_secs` under [evidence].")
        }
        (_, _, at) if matches!(entry.evidence.symptom, Symptom::Missing | Symptom::Skipped) => {
            let place = at.map(|at| format!(" (see {at})")).unwrap_or_default();
            format!("Make it run again{place}, or delete it or mark it as skipped.")
        }
        (Verdict::TestBug, _, Some(at)) if in_test_code && is_sure => {
            format!("Correct the test at {at}.")
        }
        (Verdict::TestBug, _, Some(at)) if in_test_code => {
            format!("Correct the test at {at}. If the test is right, fix the code that it calls.")
        }
        (Verdict::TestBug, _, at) => {
            let place = at.map(|at| format!(" at {at}")).unwrap_or_default();
            format!(
                "If the new behaviour is right, update the test to expect it. If not, fix the code{place}."
            )
        }
        (_, _, Some(at)) if is_sure || !is_assertion => format!("Fix the code at {at}."),
        (_, _, Some(at)) => {
            format!("Fix the code at {at}. If the new behaviour is meant, update the test instead.")
        }
        _ => "Fix the code, or the test if it is the one that is wrong.".into(),
    }
}
