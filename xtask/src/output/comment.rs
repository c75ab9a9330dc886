//! The report as Markdown: a pull request's comment, and a CI job's summary.

use super::audience::{self, Audience};
use super::causes::{self, Cause, Causes, excerpt, names, origin, place};
use super::layout::listed;
use super::markdown::{block, code, prose};
use super::{decision, json, within};
use crate::github::Comment;
use crate::model::{Classification, Isolation, Mode, Outcome, Problem, Report, label};
use crate::text::{count, digest};

const MAX_IMAGES: usize = 5;
/// The harvesters look for comments that start with this.
const LABEL: &str = "test-classifier: AI triage of failing tests";
/// GitHub refuses more than 65,536 characters, and no character is shorter than a byte.
const MAX_COMMENT: usize = 64_000;
const MAX_ROWS: usize = 30;
const MAX_TESTS_OF_CAUSE: usize = 5;
const MAX_EXCERPT_LINES: usize = 16;
const MAX_DIFF_LINES: usize = 30;
/// The causes after these are folded.
const MAX_UNFOLDED: usize = 3;
/// In columns, of a list of names.
const NAMES_WIDTH: usize = 300;

/// The bytes that each section may take. In a comment, the JSON block gets what is left.
const TABLE_BUDGET: usize = 6_000;
const REASONS_BUDGET: usize = 20_000;
const PROBLEMS_BUDGET: usize = 8_000;
const OUTSIDE_BUDGET: usize = 4_000;
const NOTES_BUDGET: usize = 3_000;

/// `pull_head` is the pull request's newest commit.
pub fn comment(
    report: &Report,
    to: &Audience,
    pull_head: &str,
    asks_for_reactions: bool,
) -> Comment {
    let mut body = format!("{LABEL}\n\n{}", summary(report, to));
    let subject = report.commit.as_deref().unwrap_or(pull_head);
    // Without the commands, which differ when the same report is posted from a file.
    let said = summary(report, &Audience::default());
    let identity = digest([&said, subject, &json::block(report, usize::MAX)].concat());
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
pub fn summary(report: &Report, to: &Audience) -> String {
    let causes = Causes::of(report);
    let sections = [
        format!("## {}\n", heading(report)),
        format!("> {}\n", banner(report)),
        prose(&report.summary, 600) + "\n",
        list(PROBLEMS_BUDGET, "problem", report.problems.iter().map(problem)),
        table(&Vec::from_iter(causes.own.iter().chain(&causes.outside))),
        reasons(&causes.own, to),
        list(OUTSIDE_BUDGET, "outside cause", causes.outside.iter().map(outside)),
        old(&causes),
        new_tests(report),
        list(NOTES_BUDGET, "note", notes(report).into_iter()),
        format!("**{}**\n", prose(&decision::of(report, to.pull.is_some()).1, 200)),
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

fn table(causes: &[&Cause]) -> String {
    if causes.is_empty() {
        return String::new();
    }
    let row = |Cause { first, all }: &Cause| {
        let scope = if first.in_scope { "change" } else { "pre-existing" };
        let (verdict, confidence) = (label(first.verdict), label(first.confidence));
        let tests = code(&first.test, 200) + &and_more(all.len() - 1);
        format!("| {verdict} | {tests} | {confidence} | {scope} |\n")
    };
    let rows = within(TABLE_BUDGET, causes.iter().take(MAX_ROWS).map(|it| row(it)));
    let rest = match causes[rows.len()..].iter().map(|cause| cause.all.len()).sum() {
        0usize => String::new(),
        more => format!("\n… and {more} more; `--json-out FILE` has them all.\n"),
    };
    format!("| Verdict | Test | Confidence | Scope |\n|---|---|---|---|\n{}{rest}", rows.concat())
}

fn and_more(more: usize) -> String {
    if more == 0 { String::new() } else { format!(" and {more} more") }
}

fn reasons(causes: &[Cause], to: &Audience) -> String {
    let shown = within(REASONS_BUDGET, causes.iter().map(|cause| reason(cause, to)));
    let (open, folded) = shown.split_at(shown.len().min(MAX_UNFOLDED));
    let mut text = open.concat();
    if !folded.is_empty() {
        let title = count(folded.len(), "more cause");
        text +=
            &format!("<details><summary>{title}</summary>\n\n{}</details>\n\n", folded.concat());
    }
    if causes.len() > shown.len() {
        text += &format!("… and {}.\n", count(causes.len() - shown.len(), "more cause"));
    }
    text.trim_end().to_owned() + "\n"
}

fn reason(Cause { first, all }: &Cause, to: &Audience) -> String {
    let test = |entry: &&Classification| match place(&entry.path, entry.line).as_str() {
        "" => code(&entry.test, 200),
        at => format!("{} in {}", code(&entry.test, 200), code(at, 220)),
    };
    let tests = within(REASONS_BUDGET / 5, all.iter().take(MAX_TESTS_OF_CAUSE).map(test));
    let verdict = label(first.verdict);
    let mut paragraphs =
        vec![format!("**{verdict}**: {}{}", tests.join(", "), and_more(all.len() - tests.len()))];
    // So that one cause alone always fits.
    let quote = |language, lines: Vec<String>| {
        let cuts = (1..=lines.len()).rev().map(|kept| block(language, &lines[..kept]));
        cuts.into_iter().find(|html| html.len() <= REASONS_BUDGET / 5)
    };
    paragraphs.extend(quote("text", excerpt(first, MAX_EXCERPT_LINES)));
    if let Some(culprit) = &first.culprit {
        let commit = origin(culprit).map(|it| format!("<br>Commit: {}", code(&it, 300)));
        let at = code(&place(&culprit.path, culprit.line), 220);
        paragraphs.push(format!("Culprit: {at}{}", commit.unwrap_or_default()));
        paragraphs.extend(quote("diff", audience::diff(first, MAX_DIFF_LINES)));
    }
    paragraphs.push(why_and_next(first));
    paragraphs.extend(quote("sh", Vec::from_iter(to.command(first))));
    paragraphs.iter().map(|text| format!("{text}\n\n")).collect()
}

fn why_and_next(entry: &Classification) -> String {
    let why = prose(&entry.rationale, 700);
    match entry.advice.as_str() {
        "" => why,
        advice => format!("{why}<br>Next: {}", prose(advice, 400)),
    }
}

fn outside(Cause { first, all }: &Cause) -> String {
    format!("{}{}<br>{}", code(&first.test, 200), and_more(all.len() - 1), why_and_next(first))
}

fn old(causes: &Causes) -> String {
    let failures = causes.old_failures();
    if failures.is_empty() {
        return String::new();
    }
    let names = code(&listed(names(&failures), NAMES_WIDTH), 2 * NAMES_WIDTH);
    format!("{}, not this change: {names}\n", count(failures.len(), "old failure"))
}

fn new_tests(report: &Report) -> String {
    let Some((sentence, passing)) = causes::new_tests(report) else { return String::new() };
    let names = list(NOTES_BUDGET, "new test", passing.iter().map(|it| code(&it.test, 200)));
    // The comment ends the list, so that the notes do not join it.
    format!(
        "{sentence}\n{}",
        if passing.is_empty() { names } else { format!("\n{names}\n<!-- -->\n") }
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Asked, Culprit, NewTest, Verdict};
    use crate::output::json::{BEGIN, END, last_block};
    use proptest::prelude::*;

    fn comment(report: &Report, head: &str, asks: bool) -> Comment {
        super::comment(report, &Audience::of(report, Some(7), false), head, asks)
    }

    fn filled_with(text: &str, entries: usize) -> Report {
        let text = || text.to_owned();
        let entry = Classification {
            test: text(),
            path: text(),
            rationale: text(),
            advice: text(),
            excerpt: text(),
            part_of_name: text(),
            culprit: Some(Culprit {
                path: text(),
                commit: Some(text()),
                subject: text(),
                diff: text(),
                ..Default::default()
            }),
            verdict: Verdict::FlakyFailure,
            ..Default::default()
        };
        let numbered = |at: usize| {
            let culprit = entry.culprit.clone().map(|it| Culprit { line: at as u32, ..it });
            let verdict = if at % 4 == 3 { Verdict::TestBug } else { entry.verdict };
            Classification { culprit, verdict, in_scope: at.is_multiple_of(2), ..entry.clone() }
        };
        Report {
            summary: text(),
            commit: Some(text()),
            base: Some(text()),
            shard: Some(text()),
            asked: Some(Asked { test_command: Some(text()), ..Default::default() }),
            classifications: (0..entries).map(numbered).collect(),
            new_tests: vec![NewTest { test: text(), ..Default::default() }; entries],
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
