//! How `init` ends: with the number of tests that pass, or with the one thing in the way.

use super::hosts;
use crate::config::Settings;
use crate::exit::{self, NOT_OBSERVED, TIMED_OUT};
use crate::model::{Classification, Isolation, Problem, Report, Verdict};
use crate::output::message::say;
use crate::text::{Excerpt, count, one_line};
use anyhow::Result;

const MAX_NAMED: usize = 5;
const OUTPUT_BYTES: usize = 2000;
const MEND: &str =
    "Mend that, or say how the tests run under [[suite]] in the config. Then run this again.";

/// `tool` is how the user starts this program.
pub fn tell(report: &Report, settings: &Settings, tool: &str) -> Result<()> {
    let denied = hosts::denied_in(report, settings);
    let names = Vec::from_iter(denied.iter().map(ToString::to_string)).join(", ");
    let way = hosts::way_to_allow(&denied, settings);
    let allowing = format!("The sandbox denied {names}. If you trust that, {way}");
    if let Some(Problem { cause, mut hint, output, timed_out }) = obstacle(report) {
        if !output.trim().is_empty() {
            say(&format!("\n{}\n", Excerpt::of(&output, OUTPUT_BYTES).trim_end()));
        }
        // Such advice is for `observe`.
        if hint.contains("--allow-host") || hint.contains("`--`") {
            hint = if denied.is_empty() { MEND.into() } else { String::new() };
        }
        if !denied.is_empty() {
            hint = format!("{hint} {allowing}").trim_start().into();
        }
        return Err(exit::stop(if timed_out { TIMED_OUT } else { NOT_OBSERVED }, cause, hint));
    }

    say(&format!("\nNext, commit what is new and run:\n  {tool} observe\n  {tool} hook install\n"));
    if report.isolation == Isolation::Namespace && settings.backends.is_none() {
        say(&format!(
            "The hook and --sandbox need a microVM, and there is none here. To let them share this \
             machine's kernel, run `{tool} init --backend namespace`."
        ));
    }
    if !denied.is_empty() {
        say(&allowing);
    }
    let mut untested = Vec::new();
    report.untested.tell(&mut untested);
    untested.iter().for_each(|note| say(note));
    let failures = &report.classifications;
    if !failures.is_empty() {
        let names = failures.iter().take(MAX_NAMED).map(|it| one_line(&it.test, 120));
        let more = if failures.len() > MAX_NAMED { " and more" } else { "" };
        say(&format!("Failing already: {}{more}.", Vec::from_iter(names).join(", ")));
    }
    let verb = if report.tests.passed == 1 { "passes" } else { "pass" };
    say(&format!("{} {verb} here.", count(report.tests.passed, "test")));
    Ok(())
}

/// A test that simply fails is the project's own affair, as long as others pass.
fn obstacle(report: &Report) -> Option<Problem> {
    let of = |entry: &Classification, cause: String| Problem {
        cause: format!("{cause} {}", entry.rationale),
        hint: entry.advice.clone(),
        output: entry.output.clone(),
        timed_out: false,
    };
    let entries = &report.classifications;
    let blocked = entries
        .iter()
        .find(|it| it.verdict == Verdict::EnvironmentIssue)
        .map(|it| of(it, format!("{} cannot run here.", one_line(&it.test, 120))));
    let broken = entries.iter().find(|it| it.evidence.stage.is_some() || report.tests.passed == 0);
    let broken = broken.map(|it| Problem {
        hint: MEND.into(),
        ..of(it, format!("{}: the suite does not work here.", it.suite))
    });
    blocked.or(report.problems.first().cloned()).or(broken)
}
