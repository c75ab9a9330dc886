//! What the JavaScript runners share: our event writer, and patterns that choose tests.

use crate::ecosystems::readers::events::file_and_test;
use crate::model::TestCase;
use crate::text::escape_pattern;
use std::collections::BTreeSet;

pub const NODE_EVENTS: (&str, &str) = ("events.cjs", include_str!("guest/events.cjs"));

/// Well under what Linux allows for one argument.
const MAX_PATTERN: usize = 60_000;

/// The files that hold `cases`.
pub fn files_of<'a>(cases: &[&'a TestCase]) -> BTreeSet<&'a str> {
    cases.iter().map(|case| file_and_test(case).0).collect()
}

/// A regular expression for the ends of the cases' full titles, unless whole files must run.
pub fn title_pattern(cases: &[&TestCase]) -> Option<String> {
    let mut titles = BTreeSet::new();
    for (_, test) in cases.iter().map(|case| file_and_test(case)) {
        if test.is_empty() {
            return None;
        }
        // Runners join titles with a space or with ` > `, and a title may have a line break itself.
        titles.insert(escape_pattern(test).replace(['\n', '\r'], r"[\s\S]*"));
    }
    let pattern = format!("({})", Vec::from_iter(titles).join("|"));
    (pattern.len() < MAX_PATTERN).then_some(pattern)
}
