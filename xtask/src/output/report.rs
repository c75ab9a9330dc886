//! Chooses the form in which a report is printed.

use super::terminal::{OUT, Sink};
use super::{actions, comment, files, json, markers, message, screen};
use crate::config::var;
use crate::exit::{UNDELIVERED, stop};
use crate::model::{Report, event};
use anyhow::Result;

pub fn print_json(report: &Report) -> Result<()> {
    for_scripts(&json::whole(report)?)
}

pub fn print_for_people(report: &Report) {
    screen::print(report);
}

/// Where stdout is no terminal, the markers that scripts read follow the text.
pub fn print(report: &Report) -> Result<()> {
    if OUT.is_terminal() {
        screen::print(report);
        return Ok(());
    }
    screen::print(&markers::without_forgeries(report)?);
    for_scripts(&markers::trailer(report))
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

fn for_scripts(text: &str) -> Result<()> {
    message::for_a_program(text.as_bytes()).map_err(|error| {
        stop(UNDELIVERED, format!("cannot print the report: {error}"), "check where stdout goes")
    })
}
