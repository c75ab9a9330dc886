//! Chooses the form in which a report is printed.

use super::terminal::{OUT, Sink};
use super::{actions, comment, files, json, message, screen};
use crate::config::var;
use crate::model::{Report, event};
use crate::text::inert;
use anyhow::Result;
use serde_json::Value;

/// Where stdout is no terminal, the markers that scripts read follow the text.
pub fn print(report: &Report, json_only: bool, for_people: bool) -> Result<()> {
    let for_scripts = if json_only {
        json::whole(report)?
    } else if for_people || OUT.is_terminal() {
        screen::print(report);
        return Ok(());
    } else {
        screen::print(&without_forgeries(report)?);
        json::trailer(report)
    };
    message::for_a_program(for_scripts.as_bytes());
    Ok(())
}

/// The report for printing above the trailer, where a test's output must not pass for a marker.
fn without_forgeries(report: &Report) -> serde_json::Result<Report> {
    let mut value = serde_json::to_value(report)?;
    break_markers(&mut value);
    serde_json::from_value(value)
}

fn break_markers(value: &mut Value) {
    match value {
        Value::String(text) => {
            *text = inert(text)
                .replace("AI_REVIEW_RESULT:", "AI_REVIEW_RESULT :")
                .replace("AI_CLASSIFIER_JSON_", "AI_CLASSIFIER_JSON ");
        }
        Value::Array(items) => items.iter_mut().for_each(break_markers),
        Value::Object(fields) => fields.values_mut().for_each(break_markers),
        _ => {}
    }
}

/// For whoever watches stderr while the JSON goes to a program.
pub fn warn_of_problems(report: &Report) {
    for problem in &report.problems {
        event::warn(&format!("{} {}", problem.cause, problem.hint));
    }
}

/// Annotations and a job summary, if this is a job of GitHub Actions.
pub fn tell_actions(report: &Report, after_json: bool) {
    if var("GITHUB_ACTIONS").as_deref() != Some("true") {
        return;
    }
    let _ = Sink::beside_report(after_json).write_raw(actions::annotations(report).as_bytes());
    if let Some(path) = var("GITHUB_STEP_SUMMARY")
        && let Err(error) = files::append(&path, &comment::summary(report))
    {
        event::warn(&format!("cannot write the job summary to {path}: {error}"));
    }
}
