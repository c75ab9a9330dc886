//! The report for a person at a terminal.

use super::terminal::{BOLD, DIM, GREEN, OUT, PLAIN, RED, YELLOW};
use crate::model::{Classification, Mode, Outcome, Problem, Report, Verdict, label};
use crate::text::{clip, count, one_line};

const MAX_GROUPS: usize = 20;
const MAX_TESTS_IN_GROUP: usize = 8;
const MAX_OUTPUT_LINES: usize = 12;

pub fn print(report: &Report) {
    let groups = grouped(&report.classifications);
    for group in groups.iter().take(MAX_GROUPS) {
        print_group(group);
    }
    let unshown: usize = groups.iter().skip(MAX_GROUPS).map(Vec::len).sum();
    if unshown > 0 {
        let more = count(unshown, "failure");
        OUT.line(&format!("\n… and {more} more; --json-out FILE has them all."));
    }
    for problem in &report.problems {
        print_problem(problem);
    }

    OUT.line("");
    for image in &report.images {
        OUT.styled(&[(DIM, &format!("image: {}", one_line(&image.to_string(), 300)))]);
    }
    if !report.denied_hosts.is_empty() {
        let hosts = one_line(&report.denied_hosts.join(", "), 600);
        OUT.styled(&[(YELLOW, "denied hosts: "), (PLAIN, &hosts)]);
    }
    for note in &report.notes {
        OUT.styled(&[(DIM, "note: "), (PLAIN, note)]);
    }
    if report.tests.blocked > 0 {
        let blocked = count(report.tests.blocked, "test");
        let text = format!("{blocked} could not run here, so this run does not cover them.");
        OUT.styled(&[(YELLOW, &text)]);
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
    let summary = one_line(&report.summary, 600);
    OUT.styled(&[(style, word), (PLAIN, "  "), (BOLD, &summary), (DIM, &boundary)]);
}

/// Failures that share a culprit or an outside cause go together, and the change's own come first.
fn grouped(entries: &[Classification]) -> Vec<Vec<&Classification>> {
    let mut groups: Vec<Vec<&Classification>> = Vec::new();
    let mut positions = std::collections::HashMap::new();
    for (index, entry) in entries.iter().enumerate() {
        let shared = match (&entry.culprit, &entry.evidence.outside_cause) {
            (_, Some(cause)) => format!("{cause:?}"),
            (Some(culprit), _) => format!("{culprit:?}"),
            _ => index.to_string(),
        };
        let position = *positions
            .entry((entry.in_scope, label(entry.verdict), shared))
            .or_insert(groups.len());
        groups.resize_with(groups.len().max(position + 1), Vec::new);
        groups[position].push(entry);
    }
    groups.sort_by_key(|group| (!group[0].in_scope, group[0].verdict));
    groups
}

fn print_group(group: &[&Classification]) {
    let first = group[0];
    let style = match first.verdict {
        Verdict::ApplicationBug | Verdict::TestBug if first.in_scope => RED,
        _ => YELLOW,
    };
    let scope = if first.in_scope { "this change" } else { "not this change" };
    OUT.line("");
    let remark = format!("  {scope}, {} confidence", label(first.confidence));
    OUT.styled(&[(style, &label(first.verdict)), (PLAIN, &remark)]);
    for entry in group.iter().take(MAX_TESTS_IN_GROUP) {
        let at = match (entry.path.as_str(), entry.line) {
            ("", _) => String::new(),
            (path, 0) => format!("  {}", one_line(path, 200)),
            (path, line) => format!("  {}:{line}", one_line(path, 200)),
        };
        OUT.styled(&[(DIM, "  test     "), (BOLD, &one_line(&entry.test, 200)), (PLAIN, &at)]);
    }
    if group.len() > MAX_TESTS_IN_GROUP {
        field("", &format!("and {} more", group.len() - MAX_TESTS_IN_GROUP));
    }
    if let Some(culprit) = &first.culprit {
        field("culprit", &format!("{}:{}", culprit.path, culprit.line));
    }
    field("why", &first.rationale);
    field("next", &first.advice);
    print_output(&first.output, MAX_OUTPUT_LINES);
}

fn print_problem(problem: &Problem) {
    OUT.line("");
    let cause = one_line(&problem.cause, 1200);
    OUT.styled(&[(YELLOW, "COULD NOT OBSERVE"), (PLAIN, "  "), (BOLD, &cause)]);
    field("next", &problem.hint);
    print_output(&problem.output, 2 * MAX_OUTPUT_LINES);
}

fn field(name: &str, text: &str) {
    if !text.is_empty() {
        OUT.styled(&[(DIM, &format!("  {name:<9}")), (PLAIN, &one_line(text, 1200))]);
    }
}

/// The start and the end, since runners put the reason at one or the other.
fn print_output(output: &str, limit: usize) {
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let (head, tail) = (limit / 2, lines.len().saturating_sub(limit / 2));
    for (index, line) in lines.iter().enumerate() {
        if index < head || index >= tail {
            OUT.styled(&[(DIM, "  | "), (PLAIN, &clip(line, 200))]);
        } else if index == head {
            OUT.styled(&[(DIM, &format!("  | … {}", count(tail - head, "more line")))]);
        }
    }
}
