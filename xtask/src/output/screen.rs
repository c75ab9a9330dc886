//! The report for a person at a terminal: a screen or two, however much has failed.

use super::causes::{self, Cause, Causes, names};
use super::decision::{self, Decision};
use super::entry::{self, Room};
use super::layout::{Row, USUAL_WIDTH, height, listed, squeezed};
use super::terminal::{BOLD, DIM, GREEN, PLAIN, RED, YELLOW};
use crate::model::{Mode, Outcome, Problem, Report, label};
use crate::text::{count, safe_line};

/// In lines of the usual width. The change's own failures get what the other sections leave.
const HEIGHT: usize = 96;
const PROBLEMS_HEIGHT: usize = 16;
const OUTSIDE_HEIGHT: usize = 14;
const NOTES_HEIGHT: usize = 12;
/// How much more those sections get when the change's own failures leave room.
const SPARE_FACTOR: usize = 2;
const MAX_ONE_LINERS: usize = 10;
const MAX_NEW_TESTS: usize = 8;

/// `is_whole` folds nothing, at any length.
pub fn rows(report: &Report, is_whole: bool) -> Vec<Row> {
    let causes = Causes::of(report);
    if is_whole {
        let own = causes.own.iter().flat_map(|it| entry::rows(it, Room::ALL));
        return own.chain(rest(report, &causes, usize::MAX)).collect();
    }
    let in_full = causes.own.iter().take(HEIGHT).flat_map(|it| entry::rows(it, Room::FULL));
    let roomy = Vec::from_iter(in_full.chain(rest(report, &causes, SPARE_FACTOR)));
    if causes.own.is_empty() || height(&roomy) <= HEIGHT {
        return roomy;
    }
    let rest = rest(report, &causes, 1);
    [own(&causes.own, HEIGHT.saturating_sub(height(&rest))), rest].concat()
}

/// All but the change's own failures, in so many times the least room.
fn rest(report: &Report, causes: &Causes, scale: usize) -> Vec<Row> {
    let is_whole = scale == usize::MAX;
    let mut rest = Vec::new();
    if is_whole {
        rest.extend(
            causes.outside.iter().chain(&causes.old).flat_map(|it| entry::rows(it, Room::ALL)),
        );
    } else {
        let outside = causes.outside.iter().map(entry::short);
        rest.extend(fitted(outside, OUTSIDE_HEIGHT * scale, "more outside cause"));
        rest.extend(old(causes));
    }
    let problems = report.problems.iter().map(|it| problem(it, scale.saturating_mul(12)));
    rest.extend(fitted(problems, PROBLEMS_HEIGHT.saturating_mul(scale), "more problem"));
    rest.push(Row::blank());
    rest.extend(remarks(report, scale));
    rest.extend(closing(report, is_whole));
    rest
}

/// As much detail as there is room for, and the most for the first cause.
fn own(causes: &[Cause], room: usize) -> Vec<Row> {
    let with = |(full, shown): (usize, usize)| {
        let detail = |at| if at < full { Room::FULL } else { Room::TIGHT };
        let (shown, folded) = causes.split_at(shown);
        let mut rows: Vec<Row> =
            shown.iter().zip(0..).flat_map(|(it, at)| entry::rows(it, detail(at))).collect();
        rows.extend((!folded.is_empty()).then(Row::blank));
        rows.extend(folded.iter().take(MAX_ONE_LINERS).map(entry::one_line));
        if let Some(rest @ [_, ..]) = folded.get(MAX_ONE_LINERS..) {
            let failures = count(rest.iter().map(|cause| cause.all.len()).sum(), "more failure");
            let text =
                format!("… and {failures} of this change, with {}.", count(rest.len(), "cause"));
            rows.push(Row::text(PLAIN, &text));
        }
        rows
    };
    // No entry has fewer lines than this.
    let most = causes.len().min(HEIGHT / 6);
    let all_shown = (0..=most).rev().map(|full| (full, most)).filter(|_| most == causes.len());
    let some_folded = (1..most).rev().map(|shown| (1, shown));
    let fitting = all_shown.chain(some_folded).map(with).find(|rows| height(rows) <= room);
    fitting.unwrap_or_else(|| with((0, most.min(1))))
}

fn old(causes: &Causes) -> Vec<Row> {
    let failures = causes.old_failures();
    if failures.is_empty() {
        return Vec::new();
    }
    let what = format!("{}, not this change: ", count(failures.len(), "old failure"));
    let names = listed(names(&failures), USUAL_WIDTH - what.len());
    vec![Row::blank(), Row::new(&[(YELLOW, &what), (PLAIN, &names)])]
}

fn problem(problem: &Problem, output_lines: usize) -> Vec<Row> {
    let cause = safe_line(&problem.cause, 1200);
    let heading = Row::new(&[(YELLOW, "COULD NOT OBSERVE"), (PLAIN, "  "), (BOLD, &cause)]);
    let mut rows = vec![Row::blank(), heading];
    rows.extend(entry::field("next", &problem.hint, 1200));
    let lines = output_lines.min(2000);
    rows.extend(entry::quoted(&causes::ends(&problem.output, lines, lines / 2), lines));
    rows
}

/// The first block, those after it that fit in so many lines, and the number of the rest.
fn fitted(blocks: impl ExactSizeIterator<Item = Vec<Row>>, room: usize, noun: &str) -> Vec<Row> {
    let (total, mut rows, mut used) = (blocks.len(), Vec::new(), 0);
    for (at, block) in blocks.enumerate() {
        used += height(&block);
        if at > 0 && used > room {
            rows.push(Row::text(PLAIN, &format!("… and {}.", count(total - at, noun))));
            break;
        }
        rows.extend(block);
    }
    rows
}

fn remarks(report: &Report, scale: usize) -> Vec<Row> {
    let image = |image| Row::text(DIM, &format!("image: {}", safe_line(&format!("{image}"), 300)));
    let mut rows: Vec<Row> =
        report.images.iter().take(scale.saturating_mul(3)).map(image).collect();
    if !report.denied_hosts.is_empty() {
        let hosts = safe_line(&report.denied_hosts.join(", "), scale.saturating_mul(300));
        rows.push(Row::new(&[(YELLOW, "denied hosts: "), (PLAIN, &hosts)]));
    }
    let note = |text: &str| Row::labelled("note: ", &[(PLAIN, &safe_line(text, 1200))]);
    let notes = report.notes.iter().map(|text| vec![note(text)]);
    let notes = fitted(notes, NOTES_HEIGHT.saturating_mul(scale), "more note");
    let is_cut = notes.len() < report.notes.len() && report.classifications.is_empty();
    rows.extend(notes);
    rows.extend((is_cut && report.is_kept).then(|| Row::text(DIM, "`show --all` has every note.")));
    if let Some((sentence, passing)) = causes::new_tests(report) {
        rows.push(note(&sentence));
        let name =
            |test: &str| Row::labelled("      ", &[(BOLD, &squeezed(&safe_line(test, 2000), 148))]);
        let names = passing.iter().map(|it| vec![name(&it.test)]);
        rows.extend(fitted(names, MAX_NEW_TESTS.saturating_mul(scale), "more new test"));
    }
    if report.tests.blocked > 0 {
        let blocked = count(report.tests.blocked, "test");
        let text = format!("{blocked} could not run here, so this run does not cover them.");
        rows.push(Row::text(YELLOW, &text));
    }
    rows
}

fn closing(report: &Report, is_whole: bool) -> Vec<Row> {
    let mut rows = Vec::new();
    let has_failures = !report.classifications.is_empty();
    if report.classifications.len() > MAX_ONE_LINERS && !report.is_kept {
        rows.push(Row::text(DIM, "--json-only lists every failure."));
    } else if has_failures && report.is_kept {
        let tool = &report.tool;
        let all = if is_whole { "" } else { ", and `show --all` every failure" };
        rows.push(Row::text(DIM, &format!("`{tool} show TEST` has a test's whole output{all}.")));
    }
    let has_own_failure = report.classifications.iter().any(|entry| entry.in_scope);
    let (style, word) = match report.result {
        Outcome::Inconclusive => (YELLOW, "INCONCLUSIVE"),
        _ if report.mode == Mode::Inferred => (YELLOW, "PREDICTION"),
        Outcome::NoAction => (GREEN, "PASSED"),
        Outcome::Classified if has_own_failure => (RED, "FAILED"),
        Outcome::Classified => (YELLOW, "FAILED"),
    };
    let boundary = match report.mode {
        Mode::Observed => format!("  [isolation: {}]", label(report.isolation)),
        Mode::Inferred => "  [INFERRED: nothing was run]".to_owned(),
    };
    let summary = safe_line(&report.summary, 600);
    rows.push(Row::new(&[(style, word), (PLAIN, "  "), (BOLD, &summary), (DIM, &boundary)]));

    let is_of_pull = report.asked.as_ref().is_some_and(|asked| asked.pr.is_some());
    let (decision, text) = decision::of(report, is_of_pull);
    if decision == Decision::Go && has_failures {
        let gates = "The hook and --gate=change let these pass; a plain --gate does not.";
        rows.push(Row::text(DIM, gates));
    }
    let style = match decision {
        Decision::Go => GREEN,
        Decision::Stop => RED,
        Decision::Unknown => YELLOW,
    };
    rows.push(Row::text(style.bold(), &text));
    rows
}
