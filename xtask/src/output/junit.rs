//! The report as JUnit XML, for a CI service's test view.

use crate::model::{Classification, Problem, Report, Status, TestCase, label};
use crate::text::{inert, masked};
use std::collections::{BTreeMap, HashMap};

/// For problems, and for failures of a report that names no suite.
const DEFAULT_SUITE: &str = "observe";

/// Every test that ran, with each verdict as its failure's type. A problem becomes an error, so
/// an unfinished run never reads as a pass.
pub fn xml(report: &Report) -> String {
    let mut unplaced: HashMap<(&str, &str), usize> = HashMap::new();
    for (index, entry) in report.classifications.iter().enumerate() {
        unplaced.insert((&entry.suite, &entry.test), index);
    }
    let mut is_placed = vec![false; report.classifications.len()];
    let mut suites: BTreeMap<&str, Cases> = BTreeMap::new();
    for (suite, cases) in &report.cases {
        let written = suites.entry(suite).or_default();
        for case in cases {
            match unplaced.remove(&(suite.as_str(), case.name.as_str())) {
                Some(index) => {
                    is_placed[index] = true;
                    written.classified(suite, &report.classifications[index]);
                }
                None => written.unclassified(suite, case),
            }
        }
    }
    for (entry, _) in report.classifications.iter().zip(is_placed).filter(|(_, placed)| !placed) {
        let suite = if entry.suite.is_empty() { DEFAULT_SUITE } else { &entry.suite };
        suites.entry(suite).or_default().classified(suite, entry);
    }
    for problem in &report.problems {
        suites.entry(DEFAULT_SUITE).or_default().problem(problem);
    }

    let all: Vec<&Cases> = suites.values().collect();
    let mut xml = String::from("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n");
    xml += &format!("<testsuites name=\"{DEFAULT_SUITE}\" {}>\n", totals(&all));
    for (name, cases) in &suites {
        let (name, totals) = (escaped(name), totals(&[cases]));
        xml += &format!("  <testsuite name=\"{name}\" {totals}>\n{}  </testsuite>\n", cases.xml);
    }
    xml + "</testsuites>\n"
}

#[derive(Default)]
struct Cases {
    xml: String,
    tests: usize,
    failures: usize,
    errors: usize,
    skipped: usize,
}

impl Cases {
    fn classified(&mut self, suite: &str, entry: &Classification) {
        let scope = if entry.in_scope { "this change" } else { "not this change" };
        let verdict = label(entry.verdict);
        let message = format!("{verdict} ({scope}): {}", entry.rationale);
        let culprit = entry.culprit.as_ref().map(|at| format!("Culprit: {}:{}", at.path, at.line));
        let text = [&culprit.unwrap_or_default(), &entry.advice, &entry.output];
        self.failures += 1;
        let failure = outcome("failure", &verdict, &message, &text);
        self.add(suite, &entry.test, (&entry.path, entry.line), &failure);
    }

    fn unclassified(&mut self, suite: &str, case: &TestCase) {
        let inside = match case.status {
            Status::Passed | Status::Flaky => String::new(),
            Status::Skipped => {
                self.skipped += 1;
                "<skipped/>".into()
            }
            Status::Failed => {
                self.failures += 1;
                let failure = case.failure.clone().unwrap_or_default();
                outcome("failure", "UNCLASSIFIED", &failure.message, &[&failure.output])
            }
        };
        let at = case.location.as_ref().map_or(("", 0), |at| (&at.path, at.line));
        self.add(suite, &case.name, at, &inside);
    }

    fn problem(&mut self, problem: &Problem) {
        self.errors += 1;
        let text = [&problem.hint, &problem.output];
        let error = outcome("error", "INCONCLUSIVE", &problem.cause, &text);
        self.add(DEFAULT_SUITE, &format!("could not observe ({})", self.errors), ("", 0), &error);
    }

    fn add(&mut self, suite: &str, name: &str, (path, line): (&str, u32), inside: &str) {
        self.tests += 1;
        self.xml +=
            &format!("    <testcase classname=\"{}\" name=\"{}\"", escaped(suite), escaped(name));
        if !path.is_empty() {
            self.xml += &format!(" file=\"{}\"", escaped(path));
        }
        if line > 0 {
            self.xml += &format!(" line=\"{line}\"");
        }
        self.xml += &match inside {
            "" => "/>\n".into(),
            _ => format!(">{inside}</testcase>\n"),
        };
    }
}

fn outcome(element: &str, kind: &str, message: &str, paragraphs: &[&String]) -> String {
    let text: Vec<String> =
        paragraphs.iter().filter(|text| !text.is_empty()).map(|text| escaped(text)).collect();
    let (message, text) = (escaped(message), text.join("\n\n"));
    format!("<{element} type=\"{kind}\" message=\"{message}\">{text}</{element}>")
}

fn totals(suites: &[&Cases]) -> String {
    let sum = |field: fn(&Cases) -> usize| suites.iter().map(|cases| field(cases)).sum::<usize>();
    let (tests, failures) = (sum(|cases| cases.tests), sum(|cases| cases.failures));
    let (errors, skipped) = (sum(|cases| cases.errors), sum(|cases| cases.skipped));
    format!(r#"tests="{tests}" failures="{failures}" errors="{errors}" skipped="{skipped}""#)
}

/// For text and attributes alike. What XML 1.0 cannot hold even as a reference is dropped.
fn escaped(text: &str) -> String {
    let plain = masked(&inert(text)).replace(['\u{fffe}', '\u{ffff}'], "");
    quick_xml::escape::escape(plain).replace('\n', "&#10;").replace('\t', "&#9;")
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn each_test_appears_once_and_a_problem_is_an_error() {
        let case =
            |name: &str, status| TestCase { name: name.into(), status, ..Default::default() };
        let entry = |test: &str| Classification {
            suite: "s".into(),
            test: test.into(),
            ..Default::default()
        };
        let cases =
            vec![case("a", Status::Passed), case("b", Status::Failed), case("c", Status::Skipped)];
        let xml = xml(&Report {
            cases: vec![("s".into(), cases)],
            classifications: vec![entry("b"), entry("build")],
            problems: vec![Problem::default()],
            ..Default::default()
        });
        assert!(xml.contains(r#"tests="5" failures="2" errors="1" skipped="1""#), "{xml}");
        assert!(xml.contains(r#"name="b"><failure type="APPLICATION_BUG""#), "{xml}");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn any_text_is_valid_character_data(text in crate::output::hostile_text()) {
            let xml = escaped(&text);
            prop_assert!(!xml.contains(['<', '>', '"']) && !xml.contains(char::is_control));
            let expected = inert(&text).replace(['\u{fffe}', '\u{ffff}'], "");
            prop_assert_eq!(quick_xml::escape::unescape(&xml).unwrap(), expected);
        }
    }
}
