//! The report as Markdown: a pull request's comment, and a CI job's summary.

use super::markdown::{code, prose};
use super::{by_urgency, json, within};
use crate::github::Comment;
use crate::model::{Classification, Isolation, Mode, Outcome, Problem, Report, label};
use crate::text::{count, digest};

const MAX_IMAGES: usize = 5;
/// The harvesters look for comments that start with this.
const LABEL: &str = "test-classifier: AI triage of failing tests";
/// GitHub refuses more than 65,536 characters, and no character is shorter than a byte.
const MAX_COMMENT: usize = 64_000;
const MAX_ROWS: usize = 100;

/// The bytes that each section may take. In a comment, the JSON block gets what is left.
const TABLE_BUDGET: usize = 12_000;
const REASONS_BUDGET: usize = 14_000;
const PROBLEMS_BUDGET: usize = 8_000;
const NOTES_BUDGET: usize = 3_000;

/// `pull_head` is the pull request's newest commit.
pub fn comment(report: &Report, pull_head: &str, asks_for_reactions: bool) -> Comment {
    let mut body = format!("{LABEL}\n\n{}", summary(report));
    let subject = report.commit.as_deref().unwrap_or(pull_head);
    let identity = digest([&body, subject, &json::block(report, usize::MAX)].concat());
    let stamp = format!("<!-- observe-report: {} -->", &identity[..32]);
    if subject != pull_head {
        body += &format!("This pull request's head is another commit, {}.\n\n", short(pull_head));
    }
    if asks_for_reactions {
        body += "Was this helpful? React with 👍 or 👎, and reply with the reason for a 👎.\n\n";
    }
    body += "<details><summary>JSON</summary>\n\n```\n";
    let end = format!("```\n\n</details>\n\n{stamp}\n");
    body += &json::block(report, MAX_COMMENT.saturating_sub(body.len() + end.len()));
    Comment { body: body + &end, stamp }
}

/// The part for people, in bounded size.
pub fn summary(report: &Report) -> String {
    let entries = by_urgency(report);
    let sections = [
        format!("## {}\n", heading(report)),
        format!("> {}\n", banner(report)),
        prose(&report.summary, 600) + "\n",
        list(PROBLEMS_BUDGET, "problem", report.problems.iter().map(problem)),
        table(&entries),
        reasons(&entries),
        list(NOTES_BUDGET, "note", notes(report).into_iter()),
    ];
    let filled = sections.iter().filter(|section| !section.trim().is_empty());
    filled.map(|section| format!("{section}\n")).collect()
}

fn heading(report: &Report) -> String {
    let failures = report.classifications.len();
    let own = report.classifications.iter().filter(|entry| entry.in_scope).count();
    match (report.result, report.mode) {
        (Outcome::Inconclusive, _) => "Inconclusive: the tests could not all be observed".into(),
        (Outcome::NoAction, Mode::Observed) => "No test failed".into(),
        (Outcome::NoAction, Mode::Inferred) => "No failure predicted".into(),
        (Outcome::Classified, Mode::Observed) => {
            format!("{}, {own} from this change", count(failures, "failure"))
        }
        (Outcome::Classified, Mode::Inferred) => count(failures, "predicted failure"),
    }
}

fn banner(report: &Report) -> String {
    let mut subject = match &report.commit {
        Some(commit) => format!("commit {}", short(commit)),
        None => "an unrecorded commit".into(),
    };
    if report.uncommitted {
        subject += " plus uncommitted edits";
    }
    if let Some(base) = &report.base {
        subject += &format!(" against {}", short(base));
    }
    if let Some(shard) = &report.shard {
        subject += &format!(" (shard {})", prose(shard, 24));
    }
    let boundary = match report.isolation {
        // The Bash dispatcher's reports have no version, and do not say where they ran.
        _ if report.schema_version == 0 => "in an unrecorded boundary",
        Isolation::Microvm => "in a microVM (isolation: microvm)",
        Isolation::Namespace => "in a sandbox with a shared kernel (isolation: namespace)",
        Isolation::None => "without a sandbox (isolation: none)",
    };
    let images = report.images.iter().take(MAX_IMAGES);
    let images: String =
        images.map(|image| format!(" Image: {}.", code(&image.to_string(), 200))).collect();
    match report.mode {
        Mode::Observed => format!("**OBSERVED**: tested {subject}, {boundary}.{images}"),
        Mode::Inferred => format!("**INFERRED**: no test was run. This is about {subject}."),
    }
}

fn short(commit: &str) -> String {
    let is_hash = commit.bytes().all(|byte| byte.is_ascii_hexdigit());
    code(if is_hash { commit.get(..12).unwrap_or(commit) } else { commit }, 80)
}

fn problem(problem: &Problem) -> String {
    let next = match problem.hint.as_str() {
        "" => String::new(),
        hint => format!("<br>Next: {}", prose(hint, 400)),
    };
    format!("**Could not observe:** {}{next}", prose(&problem.cause, 600))
}

fn notes(report: &Report) -> Vec<String> {
    let mut notes = Vec::new();
    if report.tests.blocked > 0 {
        let blocked = count(report.tests.blocked, "test");
        notes.push(format!("{blocked} could not run here, so this run does not cover them."));
    }
    if !report.denied_hosts.is_empty() {
        notes.push(format!("Denied hosts: {}", code(&report.denied_hosts.join(", "), 300)));
    }
    notes.extend(report.notes.iter().map(|note| prose(note, 400)));
    notes
}

fn list(budget: usize, noun: &str, items: impl ExactSizeIterator<Item = String>) -> String {
    let total = items.len();
    let shown = within(budget, items.map(|item| format!("- {item}\n")));
    match total - shown.len() {
        0 => shown.concat(),
        more => format!("{}- … and {}\n", shown.concat(), count(more, &format!("more {noun}"))),
    }
}

fn table(entries: &[&Classification]) -> String {
    if entries.is_empty() {
        return String::new();
    }
    let row = |entry: &&Classification| {
        let scope = if entry.in_scope { "change" } else { "pre-existing" };
        let (verdict, confidence) = (label(entry.verdict), label(entry.confidence));
        format!("| {verdict} | {} | {confidence} | {scope} |\n", code(&entry.test, 200))
    };
    let rows = within(TABLE_BUDGET, entries.iter().take(MAX_ROWS).map(row));
    let rest = match entries.len() - rows.len() {
        0 => String::new(),
        more => format!("\n… and {more} more; `--json-out FILE` has them all.\n"),
    };
    format!("| Verdict | Test | Confidence | Scope |\n|---|---|---|---|\n{}{rest}", rows.concat())
}

fn reasons(entries: &[&Classification]) -> String {
    if entries.is_empty() {
        return String::new();
    }
    let place = |path: &str, line: u32| match line {
        0 => code(path, 200),
        _ => code(&format!("{path}:{line}"), 200),
    };
    let reason = |entry: &&Classification| {
        let mut text = code(&entry.test, 200);
        if !entry.path.is_empty() {
            text += &format!(" in {}", place(&entry.path, entry.line));
        }
        text += &format!("<br>{}", prose(&entry.rationale, 700));
        if let Some(culprit) = &entry.culprit {
            text += &format!("<br>Culprit: {}", place(&culprit.path, culprit.line));
        }
        if !entry.advice.is_empty() {
            text += &format!("<br>Next: {}", prose(&entry.advice, 400));
        }
        text
    };
    let list = list(REASONS_BUDGET, "failure", entries.iter().map(reason));
    format!("<details><summary>Why</summary>\n\n{list}\n</details>\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Verdict;
    use crate::output::json::{BEGIN, END, last_block};
    use proptest::prelude::*;

    fn filled_with(text: &str, entries: usize) -> Report {
        let text = || text.to_owned();
        let entry = Classification {
            test: text(),
            path: text(),
            rationale: text(),
            advice: text(),
            verdict: Verdict::FlakyFailure,
            ..Default::default()
        };
        Report {
            summary: text(),
            commit: Some(text()),
            base: Some(text()),
            shard: Some(text()),
            classifications: vec![entry; entries],
            denied_hosts: vec![text(); entries],
            notes: vec![text(); entries],
            problems: vec![Problem { cause: text(), hint: text(), ..Default::default() }; entries],
            ..Default::default()
        }
    }

    #[test]
    fn the_limit_holds_and_the_top_verdict_survives() {
        for (text, entries) in [("a".into(), 5000), ("@".repeat(800), 60), ("é<".repeat(300), 60)]
        {
            let mut report = filled_with(&text, entries);
            report.classifications[entries - 1].verdict = Verdict::ApplicationBug;
            let body = comment(&report, "abc", true).body;
            assert!(body.len() <= MAX_COMMENT, "{} bytes", body.len());
            let block: serde_json::Value =
                serde_json::from_str(last_block(&body).unwrap()).unwrap();
            let kept = block["classifications"].as_array().unwrap();
            assert_eq!(kept[0]["verdict"], "APPLICATION_BUG");
            assert_eq!(block["omitted"], entries - kept.len());
        }
    }

    #[test]
    fn the_stamp_follows_the_report_and_its_commit() {
        let stamp = |report: &Report, head, asks| comment(report, head, asks).stamp;
        let (ours, old) = (filled_with("a", 1), Report::default());
        assert_eq!(stamp(&ours, "1", true), stamp(&ours, "2", false));
        assert_ne!(stamp(&ours, "1", true), stamp(&filled_with("b", 1), "1", true));
        assert_ne!(stamp(&old, "1", true), stamp(&old, "2", true));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(128))]

        #[test]
        fn no_text_changes_the_structure(text in crate::output::hostile_text()) {
            let body = comment(&filled_with(&text, 2), "abc", true).body;
            for (piece, times) in [(BEGIN, 1), (END, 1), ("```", 2), ("<img", 0), ("@someone", 0)] {
                prop_assert_eq!(body.matches(piece).count(), times, "{}", piece);
            }
            let rows = body.lines().filter(|line| line.starts_with('|'));
            prop_assert_eq!(rows.map(|row| row.matches('|').count()).collect::<Vec<_>>(), [5; 4]);
        }
    }
}
