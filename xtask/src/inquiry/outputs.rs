//! All that a failing test printed with the change, and on the base whether it passes there or not.

use super::docket::Docket;
use super::subject::Subject;
use crate::model::{Entry, Failure, Outputs, Printed, Tests, Version};
use crate::text::count;

/// A log of more tests than this says little of any one.
const MAX_TESTS_IN_LOG: usize = 10;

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
    own.or_else(logged).unwrap_or_default()
}
