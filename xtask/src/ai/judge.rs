//! The judge: a model settles what the experiments left open, and explains it.

use super::answer::{self, Answer, Opinion};
use super::ask::ask;
use super::choice::Cli;
use super::dossier;
use crate::change::Change;
use crate::config::Settings;
use crate::inquiry::advise;
use crate::lab::Sandbox;
use crate::model::event::status;
use crate::model::{Classification, Confidence, OnBase, Problem, Report, Verdict};
use crate::text::count;
use anyhow::Result;
use serde_json::Value;
use std::collections::{HashMap, HashSet};

const MAX_FAILURES: usize = 20;

/// Refines the rules' verdicts, after the sandbox is gone. A failure becomes a note.
pub fn refine(cli: &Cli, sandbox: &Sandbox, report: &mut Report) {
    let Sandbox { run_dir, change, settings, .. } = sandbox;
    let entries = &mut report.classifications;
    if entries.is_empty() {
        return;
    }
    let shown = most_open(entries);
    status(&format!("asking {cli} about {}", count(shown.len(), "failure")));
    let judged =
        prompt(change, settings, entries).and_then(|prompt| ask(cli, run_dir, &prompt)).and_then(
            |reply| apply(&reply, entries, &shown).map_err(|why| answer::unusable(cli.tool, &why)),
        );
    entries.sort_by_key(|entry| (!entry.in_scope, entry.verdict));
    let all = count(entries.len(), "failure");
    report.notes.push(match judged {
        Ok(judged) if judged == entries.len() => format!("{cli} judged {all} from the evidence."),
        Ok(judged) => {
            format!("{cli} judged {judged} of {all}. The rules' verdicts stand for the rest.")
        }
        Err(error) => {
            let Problem { cause, hint, .. } = answer::problem_of(&error);
            let cause = cause.trim_end_matches('.');
            format!("The judge failed, so the rules' verdicts stand: {cause}. Next: {hint}.")
        }
    });
}

/// All that the model is sent about these failures.
pub fn prompt(change: &Change, settings: &Settings, entries: &[Classification]) -> Result<String> {
    let case = |at: usize| dossier::Case {
        id: at + 1,
        entry: &entries[at],
        allowed: allowed(&entries[at]),
    };
    dossier::prompt(change, settings, &Vec::from_iter(most_open(entries).into_iter().map(case)))
}

/// The verdicts that the evidence leaves open.
fn allowed(entry: &Classification) -> Vec<Verdict> {
    use Verdict::*;
    let is_old = entry.evidence.base == OnBase::FailsTheSameWay || !entry.in_scope;
    match entry.verdict {
        FlakyFailure => vec![FlakyFailure],
        settled if entry.evidence.outside_cause.is_some() => vec![settled],
        _ if is_old => vec![ApplicationBug, TestBug, EnvironmentIssue],
        EnvironmentIssue => vec![EnvironmentIssue],
        ApplicationBug | TestBug => vec![ApplicationBug, TestBug],
    }
}

/// The positions of the failures that the model sees. Its id for each is the position plus one.
fn most_open(entries: &[Classification]) -> Vec<usize> {
    let mut seen = HashSet::new();
    let mut rank = |(at, entry): (usize, &Classification)| {
        let is_repeat = kinship(entry).is_some_and(|kin| !seen.insert(kin));
        (is_repeat, allowed(entry).len() == 1, !entry.in_scope, at)
    };
    let mut ranks: Vec<_> = entries.iter().enumerate().map(&mut rank).collect();
    ranks.sort_unstable();
    ranks.into_iter().take(MAX_FAILURES).map(|(.., at)| at).collect()
}

/// The same for the cases of one parametrised test that fail on the same evidence.
fn kinship(entry: &Classification) -> Option<String> {
    let Classification { path, line: line @ 1.., culprit: Some(culprit), in_scope, .. } = entry
    else {
        return None;
    };
    Some(format!("{path}:{line} {culprit:?} {in_scope} {:?}", allowed(entry)))
}

/// Returns how many failures were judged. An entry that oversteps changes nothing.
fn apply(reply: &str, entries: &mut [Classification], shown: &[usize]) -> Result<usize, String> {
    let answer = Answer::find(reply)?;
    let (mut judged, mut fault) = (0, "it covers none of the failures".to_owned());
    let mut by_kin = HashMap::new();
    for &at in shown {
        let is_about_it = |said: &&Value| match &said["id"] {
            Value::Null => said["test"] == entries[at].test.as_str(),
            id => *id == at + 1 || id.as_str().is_some_and(|id| id.parse() == Ok(at + 1)),
        };
        let Some(said) = answer.entries().iter().find(is_about_it) else { continue };
        match Opinion::of(said) {
            Ok(opinion) if allowed(&entries[at]).contains(&opinion.verdict) => {
                by_kin.extend(kinship(&entries[at]).map(|kin| (kin, opinion.clone())));
                adopt(&mut entries[at], opinion);
                judged += 1;
            }
            Ok(_) => fault = "it contradicts the evidence".into(),
            Err(why) => fault = why,
        }
    }
    for (_, entry) in entries.iter_mut().enumerate().filter(|(at, _)| !shown.contains(at)) {
        if let Some(opinion) = kinship(entry).and_then(|kin| by_kin.get(&kin)) {
            adopt(entry, opinion.clone());
            judged += 1;
        }
    }
    if judged > 0 { Ok(judged) } else { Err(fault) }
}

fn adopt(entry: &mut Classification, opinion: Opinion) {
    if allowed(entry).len() == 1 {
        // The rules' sentence holds the proof, so the model's only follows it.
        entry.rationale = format!("{} {}", entry.rationale, opinion.rationale).trim().to_owned();
        return;
    }
    entry.verdict = opinion.verdict;
    entry.category = opinion.category.unwrap_or(entry.category);
    entry.confidence = if entry.in_scope { opinion.confidence } else { Confidence::Low };
    entry.rationale = opinion.rationale;
    entry.advice = advise(entry);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::OutsideCause;
    use serde_json::json;

    fn failure(verdict: Verdict, in_scope: bool) -> Classification {
        let (test, rationale) = ("t".into(), "rules".into());
        Classification { test, verdict, in_scope, rationale, ..Default::default() }
    }

    fn judged(mut entry: Classification, verdict: &str) -> Classification {
        let said = json!({
            "id": 1, "verdict": verdict, "confidence": "high", "rationale": "model",
            "in_scope": !entry.in_scope, "test": "renamed",
        });
        let reply = json!({"classifications": [said]}).to_string();
        let _ = apply(&reply, std::slice::from_mut(&mut entry), &[0]);
        entry
    }

    #[test]
    fn the_model_decides_only_what_is_open() {
        use Verdict::*;
        let mut proven = failure(EnvironmentIssue, false);
        proven.evidence.outside_cause = Some(OutsideCause::NoRoute);
        for (entry, said, verdict, rationale) in [
            (failure(ApplicationBug, true), "TEST_BUG", TestBug, "model"),
            (failure(ApplicationBug, true), "FLAKY_FAILURE", ApplicationBug, "rules"),
            (failure(ApplicationBug, true), "ENVIRONMENT_ISSUE", ApplicationBug, "rules"),
            (failure(ApplicationBug, false), "ENVIRONMENT_ISSUE", EnvironmentIssue, "model"),
            (failure(FlakyFailure, true), "TEST_BUG", FlakyFailure, "rules"),
            (failure(FlakyFailure, false), "FLAKY_FAILURE", FlakyFailure, "rules model"),
            (proven, "APPLICATION_BUG", EnvironmentIssue, "rules"),
        ] {
            let in_scope = entry.in_scope;
            let after = judged(entry, said);
            assert_eq!((after.verdict, after.rationale.as_str()), (verdict, rationale), "{said}");
            assert_eq!((after.in_scope, after.test.as_str()), (in_scope, "t"));
            assert!(in_scope || after.confidence == Confidence::Low);
        }
    }

    #[test]
    fn many_cases_of_one_test_share_a_verdict_and_leave_room_for_others() {
        let culprit = Some(crate::model::Location { path: "code".into(), line: 1 }.into());
        let case = |line| Classification { line, culprit: culprit.clone(), ..Default::default() };
        let mut entries = vec![case(1); 2 * MAX_FAILURES];
        entries.push(case(9));
        let shown = most_open(&entries);
        assert_eq!(shown[..2], [0, 2 * MAX_FAILURES]);

        let reply =
            json!({"classifications": [{"id": 1, "verdict": "TEST_BUG", "rationale": "r"}]});
        apply(&reply.to_string(), &mut entries, &shown).unwrap();
        let verdicts = [MAX_FAILURES, 2 * MAX_FAILURES].map(|at| entries[at].verdict);
        assert_eq!(verdicts, [Verdict::TestBug, Verdict::ApplicationBug]);
    }

    #[test]
    fn open_failures_are_the_last_to_be_left_out() {
        let mut entries = vec![failure(Verdict::FlakyFailure, true); 2 * MAX_FAILURES];
        entries.push(failure(Verdict::TestBug, true));
        let shown = most_open(&entries);
        assert_eq!((shown.len(), shown[0]), (MAX_FAILURES, 2 * MAX_FAILURES));
    }
}
