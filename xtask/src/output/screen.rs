//! The report for a person at a terminal.

use super::terminal::Style;
use crate::model::{Classification, Mode, Outcome, Problem, Report, Stream, Verdict, label};
use crate::text::{count, one_line};

const MAX_GROUPS: usize = 20;
const MAX_TESTS_IN_GROUP: usize = 8;
const MAX_OUTPUT_LINES: usize = 12;

pub fn print(report: &Report) {
    let out = Stream::Out;
    let groups = grouped(&report.classifications);
    groups.iter().take(MAX_GROUPS).for_each(|group| print_group(group));
    let unshown: usize = groups.iter().skip(MAX_GROUPS).map(Vec::len).sum();
    if unshown > 0 {
        out.line(&format!(
            "\n… and {} more; --json-out FILE has them all.",
            count(unshown, "failure")
        ));
    }
    report.problems.iter().for_each(print_problem);

    out.line("");
    for image in &report.images {
        out.styled(&[(Style::Dim, &format!("image: {}", one_line(&image.to_string(), 300)))]);
    }
    if !report.denied_hosts.is_empty() {
        let hosts = one_line(&report.denied_hosts.join(", "), 600);
        out.styled(&[(Style::Yellow, "denied hosts: "), (Style::Plain, &hosts)]);
    }
    report
        .notes
        .iter()
        .for_each(|note| out.styled(&[(Style::Dim, "note: "), (Style::Plain, note)]));
    if report.tests.blocked > 0 {
        let blocked = count(report.tests.blocked, "test");
        out.styled(&[(
            Style::Yellow,
            &format!("{blocked} could not run here, so this run does not cover them."),
        )]);
    }
    let (style, word) = match report.result {
        Outcome::Inconclusive => (Style::Yellow, "INCONCLUSIVE"),
        _ if report.mode == Mode::Inferred => (Style::Yellow, "PREDICTION"),
        Outcome::NoAction => (Style::Green, "PASSED"),
        Outcome::Classified if report.classifications.iter().any(|entry| entry.in_scope) => {
            (Style::Red, "FAILED")
        }
        Outcome::Classified => (Style::Yellow, "FAILED"),
    };
    let boundary = match report.mode {
        Mode::Observed => format!("  [isolation: {}]", label(report.isolation)),
        Mode::Inferred => "  [INFERRED: nothing was run]".to_owned(),
    };
    out.styled(&[
        (style, word),
        (Style::Plain, "  "),
        (Style::Bold, &one_line(&report.summary, 600)),
        (Style::Dim, &boundary),
    ]);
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
    let (out, first) = (Stream::Out, group[0]);
    let style = match first.verdict {
        Verdict::ApplicationBug | Verdict::TestBug if first.in_scope => Style::Red,
        _ => Style::Yellow,
    };
    let scope = if first.in_scope { "this change" } else { "not this change" };
    out.line("");
    out.styled(&[
        (style, &label(first.verdict)),
        (Style::Plain, &format!("  {scope}, {} confidence", label(first.confidence))),
    ]);
    for entry in group.iter().take(MAX_TESTS_IN_GROUP) {
        let at = match (entry.path.as_str(), entry.line) {
            ("", _) => String::new(),
            (path, 0) => format!("  {}", one_line(path, 200)),
            (path, line) => format!("  {}:{line}", one_line(path, 200)),
        };
        out.styled(&[
            (Style::Dim, "  test     "),
            (Style::Bold, &one_line(&entry.test, 200)),
            (Style::Plain, &at),
        ]);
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
    Stream::Out.line("");
    Stream::Out.styled(&[
        (Style::Yellow, "COULD NOT OBSERVE"),
        (Style::Plain, "  "),
        (Style::Bold, &one_line(&problem.cause, 1200)),
    ]);
    field("next", &problem.hint);
    print_output(&problem.output, 2 * MAX_OUTPUT_LINES);
}

fn field(name: &str, text: &str) {
    if !text.is_empty() {
        Stream::Out.styled(&[
            (Style::Dim, &format!("  {name:<9}")),
            (Style::Plain, &one_line(text, 1200)),
        ]);
    }
}

/// The start and the end, since runners put the reason at one or the other.
fn print_output(output: &str, limit: usize) {
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let (head, tail) = (limit / 2, lines.len().saturating_sub(limit / 2));
    for (index, line) in lines.iter().enumerate() {
        if index < head || index >= tail {
            Stream::Out
                .styled(&[(Style::Dim, "  | "), (Style::Plain, &crate::text::clip(line, 200))]);
        } else if index == head {
            Stream::Out
                .styled(&[(Style::Dim, &format!("  | … {}", count(tail - head, "more line")))]);
        }
    }
}
