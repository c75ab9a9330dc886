//! The rules. The first that applies decides; docs/verdicts.md shows the same list.

use crate::model::{Confidence, Evidence, OnBase, Rates, Stage, Symptom, Verdict};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    Flaky,
    Environment,
    PreExisting,
    BrokenTest,
    StaleTest,
    Regression,
}

#[derive(Debug, PartialEq)]
pub struct Ruling {
    pub rule: Rule,
    pub verdict: Verdict,
    pub in_scope: bool,
    pub confidence: Confidence,
}

pub fn rule_on(evidence: &Evidence) -> Ruling {
    use Confidence::{High, Low, Medium};

    let ruling =
        |rule, verdict, in_scope, confidence| Ruling { rule, verdict, in_scope, confidence };
    let is_old = evidence.base == OnBase::FailsTheSameWay;
    let culprit = &evidence.culprit_hunks;
    let in_test_code = culprit.iter().filter(|hunk| hunk.is_test_code).count();
    let is_meant = !evidence.intent.is_empty() || evidence.breaking_release.is_some();
    // A failure that was seen only once may yet be a flake.
    let is_certain =
        evidence.culprit_is_minimal && evidence.reruns.failed > 0 && !evidence.has_flaked_before;

    if evidence.reruns.passed > 0 || evidence.passed_on_retry {
        let is_cleared = evidence.rates == Some(Rates::NotHigher) && !evidence.test_edited;
        ruling(Rule::Flaky, Verdict::FlakyFailure, !is_cleared, High)
    } else if evidence.outside_cause.is_some() {
        ruling(
            Rule::Environment,
            Verdict::EnvironmentIssue,
            !is_old,
            if is_old { High } else { Medium },
        )
    } else if is_old {
        ruling(
            Rule::PreExisting,
            if evidence.order_dependent { Verdict::TestBug } else { Verdict::ApplicationBug },
            false,
            Low,
        )
    } else if in_test_code > 0 && in_test_code == culprit.len() {
        // A new test may also have found an old bug.
        ruling(
            Rule::BrokenTest,
            Verdict::TestBug,
            true,
            if is_certain && evidence.base == OnBase::Passes { High } else { Medium },
        )
    } else if is_meant && in_test_code == 0 && evidence.base != OnBase::Absent {
        ruling(
            Rule::StaleTest,
            Verdict::TestBug,
            true,
            if evidence.intent.is_empty() { Low } else { Medium },
        )
    } else {
        // An edit that breaks a test may be meant, though nothing says so.
        let is_slip = evidence.slip.is_some()
            || [Symptom::Skipped, Symptom::Hangs].contains(&evidence.symptom);
        let confidence = match evidence.base {
            OnBase::Passes if is_certain && is_slip && in_test_code == 0 => High,
            _ if evidence.has_flaked_before => Low,
            OnBase::Passes | OnBase::FailsDifferently => Medium,
            _ => Low,
        };
        ruling(Rule::Regression, Verdict::ApplicationBug, true, confidence)
    }
}

/// Whether a suite that broke as a whole tells us nothing about the change.
pub fn is_inconclusive(evidence: &Evidence) -> bool {
    match (evidence.stage, evidence.base) {
        (None, _) | (_, OnBase::Passes) => false,
        _ if evidence.reruns.passed > 0 => false,
        (Some(Stage::Build | Stage::Crash), OnBase::NoBase | OnBase::Unknown) => false,
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Location;
    use crate::model::{CulpritHunk, OutsideCause, Tally};
    use Verdict::*;
    use proptest::prelude::*;

    fn regression(test_code: &[bool]) -> Evidence {
        let hunk = |&is_test_code| CulpritHunk {
            at: Location { path: "a".into(), line: 1 },
            is_test_code,
        };
        let culprit_hunks = test_code.iter().map(hunk).collect();
        Evidence {
            reruns: tally(0, 3),
            base: OnBase::Passes,
            culprit_hunks,
            culprit_is_minimal: true,
            ..Evidence::default()
        }
    }

    fn tally(passed: u32, failed: u32) -> Tally {
        Tally { passed, failed }
    }

    #[test]
    fn the_table() {
        let plain = || regression(&[]);
        let flaky = |rates| Evidence { reruns: tally(1, 1), rates, ..plain() };
        let denied = || Some(OutsideCause::DeniedHost("a.test".into()));
        let intent = || vec!["CHANGELOG.md:3".to_owned()];
        for (evidence, verdict, in_scope) in [
            (flaky(None), FlakyFailure, true),
            (flaky(Some(Rates::Unfinished)), FlakyFailure, true),
            (flaky(Some(Rates::Higher)), FlakyFailure, true),
            (flaky(Some(Rates::NotHigher)), FlakyFailure, false),
            (Evidence { test_edited: true, ..flaky(Some(Rates::NotHigher)) }, FlakyFailure, true),
            (Evidence { outside_cause: denied(), ..plain() }, EnvironmentIssue, true),
            (
                Evidence { outside_cause: denied(), base: OnBase::FailsTheSameWay, ..plain() },
                EnvironmentIssue,
                false,
            ),
            (Evidence { base: OnBase::FailsTheSameWay, ..plain() }, ApplicationBug, false),
            (Evidence { base: OnBase::FailsDifferently, ..plain() }, ApplicationBug, true),
            (Evidence { base: OnBase::NoBase, ..plain() }, ApplicationBug, true),
            (regression(&[true]), TestBug, true),
            (
                Evidence { breaking_release: Some("2.0.0".into()), ..regression(&[false]) },
                TestBug,
                true,
            ),
            (regression(&[false, true]), ApplicationBug, true),
            (Evidence { intent: intent(), ..regression(&[false]) }, TestBug, true),
            (Evidence { intent: intent(), ..regression(&[false, true]) }, ApplicationBug, true),
        ] {
            let ruling = rule_on(&evidence);
            assert_eq!((ruling.verdict, ruling.in_scope), (verdict, in_scope), "{evidence:?}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn a_steady_failure_is_excused_only_by_the_same_failure_on_the_base(
            base in prop::sample::select(vec![OnBase::Unknown, OnBase::NoBase, OnBase::Passes, OnBase::Absent, OnBase::FailsDifferently]),
            test_code in prop::collection::vec(any::<bool>(), 0..3),
            (order_dependent, is_outside, is_meant) in any::<(bool, bool, bool)>(),
        ) {
            let outside_cause = is_outside.then_some(OutsideCause::OutOfMemory);
            let intent = is_meant.then(|| "README.md:1".to_owned()).into_iter().collect();
            let evidence = Evidence { base, order_dependent, outside_cause, intent, ..regression(&test_code) };
            prop_assert!(rule_on(&evidence).in_scope);
        }
    }
}
