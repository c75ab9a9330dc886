//! All that a failing test printed with the change, and on the base whether it passes there or not.

use super::docket::Docket;
use super::subject::Subject;
use crate::model::{Entry, Failure, Outputs, Printed, Tests, Version};
use crate::text::count;

/// A log of more tests than this says little of any one.
const MAX_TESTS_IN_LOG: usize = 10;
const LINES_AROUND: usize = 20;

pub fn of(docket: &Docket, subject: &Subject) -> Outputs {
    let entries = docket.ledger.entries().iter().rev();
    let mut on_base = entries.filter(|entry| entry.is_plain_run_of(&Version::Base));
    let on_base = on_base.find_map(|entry| entry.case(&subject.test)?.failure.as_deref());
    let side = |failure: Option<&Failure>, version| {
        let parts =
            [failure.map_or("", Failure::longest_text), &printed(docket, subject, &version)];
        Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n")
    };
    Outputs {
        with_change: side(Some(&subject.failure), Version::Change),
        on_base: side(on_base, Version::Base),
    }
}

/// What the test printed that no failure of it has: its own output, or else the log of the run
/// that had the fewest other tests.
fn printed(docket: &Docket, subject: &Subject, version: &Version) -> String {
    let runs = || docket.ledger.entries().iter().rev().filter(|it| it.is_plain_run_of(version));
    let own = runs().find_map(|entry| match &entry.case(&subject.test)?.printed {
        Printed::Text(text) => Some(text.clone()),
        _ => None,
    });
    let size = |entry: &Entry| match &entry.experiment.tests {
        Tests::Only(chosen) if entry.case(&subject.test)?.printed == Printed::InLog => {
            Some(chosen.len()).filter(|_| !entry.trial.log.trim().is_empty())
        }
        _ => None,
    };
    let logged = || {
        let logs = runs().filter_map(|entry| Some((size(entry)?, &entry.trial.log)));
        let (size, log) = logs.min_by_key(|it| it.0).filter(|it| it.0 <= MAX_TESTS_IN_LOG)?;
        let run = match size {
            1 => "this test alone".into(),
            _ => format!("this test and {}", count(size - 1, "other")),
        };
        Some(format!("--- The log of a run of {run} ---\n{}", log.trim_matches('\n')))
    };
    // A command that only names its tests does not say which printed what.
    let nearby = || {
        let mut logs =
            runs().filter(|it| !docket.brief.can_select && !it.trial.results.is_nameless);
        let lines = logs.find_map(|entry| around(&entry.trial.log, &subject.test))?;
        Some(format!("--- The run's log around this test ---\n{lines}"))
    };
    own.or_else(logged).or_else(nearby).unwrap_or_default()
}

fn around(log: &str, name: &str) -> Option<String> {
    let lines = Vec::from_iter(log.lines());
    let ends_with_it = lines.iter().position(|line| line.trim_end().ends_with(name));
    let at = ends_with_it.or_else(|| lines.iter().position(|line| line.contains(name)))?;
    Some(lines[at.saturating_sub(LINES_AROUND)..lines.len().min(at + LINES_AROUND + 1)].join("\n"))
}
