//! Annotations for GitHub Actions: the only workflow commands that we ever print.

use super::by_urgency;
use crate::model::{Classification, Report, label};
use crate::text::safe_line;

/// GitHub shows this many of each level for one step, and drops the rest.
const MAX_PER_LEVEL: usize = 10;

/// An error for each problem and each of the change's failures, a warning for the other failures.
pub fn annotations(report: &Report) -> String {
    let problems = report.problems.iter().map(|problem| {
        let message = format!("{} {}", problem.cause, problem.hint);
        command("error", &[("title", "Could not observe")], &message)
    });
    let (own, others): (Vec<_>, Vec<_>) =
        by_urgency(report).into_iter().partition(|entry| entry.in_scope);
    let errors = problems.chain(own.iter().map(|entry| annotation("error", entry)));
    let warnings = others.iter().map(|entry| annotation("warning", entry));
    errors.take(MAX_PER_LEVEL).chain(warnings.take(MAX_PER_LEVEL)).collect()
}

/// It goes on the culprit if there is one, since that line is in the pull request's diff.
fn annotation(level: &str, entry: &Classification) -> String {
    let (path, line) = match &entry.culprit {
        Some(culprit) => (&culprit.path, culprit.line),
        None => (&entry.path, entry.line),
    };
    let line = if path.is_empty() || line == 0 { String::new() } else { line.to_string() };
    let title = format!("{}: {}", label(entry.verdict), entry.test);
    let message = format!("{} {}", entry.rationale, entry.advice);
    command(level, &[("file", path), ("line", &line), ("title", &title)], &message)
}

fn command(level: &str, properties: &[(&str, &str)], message: &str) -> String {
    // Runners also obey the older `##[name]`, anywhere in a line.
    let data = |text, limit| safe_line(text, limit).replace('%', "%25").replace("##[", "## [");
    let property = |&(name, value)| {
        format!("{name}={}", data(value, 250).replace(':', "%3A").replace(',', "%2C"))
    };
    let properties: Vec<String> =
        properties.iter().filter(|(_, value)| !value.is_empty()).map(property).collect();
    format!("::{level} {}::{}\n", properties.join(","), data(message, 2000))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn each_level_stops_at_what_github_shows() {
        let entry = |index| Classification { in_scope: index % 2 == 0, ..Default::default() };
        let report = Report { classifications: (0..50).map(entry).collect(), ..Default::default() };
        let text = annotations(&report);
        assert_eq!(["::error ", "::warning "].map(|level| text.matches(level).count()), [10, 10]);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn no_text_adds_a_command_or_a_property(text in crate::output::hostile_text()) {
            let line = command("error", &[("title", &format!("t{text}"))], &text);
            let line = line.strip_suffix('\n').unwrap();
            prop_assert!(!line.contains(char::is_control) && !line.contains("##["));
            prop_assert!(!line.contains("%0A"));
            let (properties, message) = line["::error ".len()..].split_once("::").unwrap();
            prop_assert!(!properties.contains([',', ':']));
            prop_assert_eq!(message.replace("%25", "%"), safe_line(&text, 2000).replace("##[", "## ["));
        }
    }
}
