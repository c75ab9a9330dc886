//! Annotations for GitHub Actions: the only workflow commands that we ever print.

use super::audience::{self, Audience};
use super::causes::{self, Cause, Causes, excerpt, names, origin};
use super::json::without_markers;
use super::layout::listed;
use super::within;
use crate::model::{Report, label};
use crate::text::{count, inert, masked, safe_line};

/// GitHub shows this many of each level for one step, and drops the rest.
const MAX_PER_LEVEL: usize = 10;
/// It cuts a longer message.
const MAX_MESSAGE: usize = 4000;
const MAX_QUOTED_LINES: usize = 16;
const MAX_QUOTED_BYTES: usize = 1000;
/// In columns.
const NAMES_WIDTH: usize = 400;

/// An error for each problem and each of the change's causes, warnings for the other failures, and
/// a notice on the new tests.
pub fn annotations(report: &Report, to: &Audience) -> String {
    let problems = report.problems.iter().map(|problem| {
        let message = safe_line(&format!("{} {}", problem.cause, problem.hint), 2000);
        command("error", &[("title", "Could not observe")], &message)
    });
    let causes = Causes::of(report);
    let errors = problems.chain(causes.own.iter().map(|cause| annotation("error", cause, to)));
    let old = Some(causes.old_failures()).filter(|old| !old.is_empty()).map(|old| {
        let title = format!("{}, not this change", count(old.len(), "old failure"));
        command("warning", &[("title", &title)], &listed(names(&old), NAMES_WIDTH))
    });
    let outside = causes.outside.iter().map(|cause| annotation("warning", cause, to));
    let warnings = outside.take(MAX_PER_LEVEL - old.iter().len()).chain(old);
    let notice = causes::new_tests(report).map(|(sentence, passing)| {
        let names = listed(passing.iter().map(|it| safe_line(&it.test, 300)), 2 * NAMES_WIDTH);
        command("notice", &[("title", "New tests")], format!("{sentence} {names}").trim_end())
    });
    errors.take(MAX_PER_LEVEL).chain(warnings).chain(notice).collect()
}

/// It goes on the culprit if there is one, since that line is in the pull request's diff.
fn annotation(level: &str, Cause { first, all }: &Cause, to: &Audience) -> String {
    let (path, line) = match &first.culprit {
        Some(culprit) => (&culprit.path, culprit.line),
        None => (&first.path, first.line),
    };
    let line = if path.is_empty() || line == 0 { String::new() } else { line.to_string() };
    let title = format!("{}: {}", label(first.verdict), listed(names(all), 200));
    let mut paragraphs = vec![safe_line(&format!("{} {}", first.rationale, first.advice), 1000)];
    if first.in_scope {
        let quoted = |lines: Vec<String>| {
            within(MAX_QUOTED_BYTES, lines.into_iter().map(|line| line + "\n")).concat()
        };
        paragraphs.push(quoted(excerpt(first, MAX_QUOTED_LINES)));
        let commit = first.culprit.as_ref().and_then(origin).map(|it| format!("Commit: {it}\n"));
        paragraphs
            .push(commit.unwrap_or_default() + &quoted(audience::diff(first, MAX_QUOTED_LINES)));
        paragraphs.extend(to.command(first));
    }
    let filled = paragraphs.iter().map(|text| text.trim_end()).filter(|text| !text.is_empty());
    // A command is whole or absent.
    let message = within(MAX_MESSAGE, filled.map(|text| format!("{text}\n\n"))).concat();
    command(level, &[("file", path), ("line", &line), ("title", &title)], message.trim_end())
}

fn command(level: &str, properties: &[(&str, &str)], message: &str) -> String {
    // Runners also obey the older `##[name]`, anywhere in a line.
    let data = |text: &str| without_markers(&text.replace('%', "%25").replace("##[", "## ["));
    let property = |&(name, value)| {
        format!("{name}={}", data(&safe_line(value, 250)).replace(':', "%3A").replace(',', "%2C"))
    };
    let properties: Vec<String> =
        properties.iter().filter(|(_, value)| !value.is_empty()).map(property).collect();
    let message = data(&masked(&inert(message))).replace('\n', "%0A").replace('\t', "    ");
    format!("::{level} {}::{message}\n", properties.join(","))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Classification, Verdict};
    use proptest::prelude::*;

    #[test]
    fn each_level_stops_at_what_github_shows() {
        let entry = |index| Classification {
            in_scope: index % 2 == 0,
            verdict: Verdict::EnvironmentIssue,
            output: format!("{index}"),
            ..Default::default()
        };
        let report = Report { classifications: (0..50).map(entry).collect(), ..Default::default() };
        let text = annotations(&report, &Audience::default());
        assert_eq!(["::error ", "::warning "].map(|level| text.matches(level).count()), [10, 10]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn no_text_adds_a_command_or_a_property(text in crate::output::hostile_text()) {
            let line = command("error", &[("title", &format!("t{text}"))], &text);
            let line = line.strip_suffix('\n').unwrap();
            prop_assert!(!line.contains(char::is_control) && !line.contains("##["));
            let (properties, message) = line["::error ".len()..].split_once("::").unwrap();
            prop_assert!(!properties.contains([',', ':']));
            let shown = without_markers(&inert(&text).replace("##[", "## [").replace('\t', "    "));
            prop_assert_eq!(message.replace("%0A", "\n").replace("%25", "%"), shown);
        }
    }
}
