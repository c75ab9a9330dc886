//! Chooses the form in which a report is printed.

use super::terminal::{OUT, Sink};
use super::{Audience, actions, comment, files, json, layout, message, screen};
use crate::config::var;
use crate::model::{Report, event};
use anyhow::Result;

/// Where stdout is no terminal, the markers that scripts read follow the text.
pub fn print(report: &Report, json_only: bool, for_people: bool) -> Result<()> {
    let for_scripts = if json_only {
        json::printed(report)?
    } else if for_people || OUT.is_terminal() {
        layout::print(&screen::rows(report, false));
        return Ok(());
    } else {
        let rows = screen::rows(report, false).into_iter();
        layout::print(&Vec::from_iter(rows.map(|row| row.map_text(json::without_markers))));
        json::trailer(report)
    };
    message::for_a_program(for_scripts.as_bytes());
    Ok(())
}

/// For whoever watches stderr while the JSON goes to a program.
pub fn warn_of_problems(report: &Report) {
    for problem in &report.problems {
        event::warn(&format!("{} {}", problem.cause, problem.hint));
    }
}

/// Annotations and a job summary, if this is a job of GitHub Actions.
pub fn tell_actions(report: &Report, to: &Audience, after_json: bool) {
    if var("GITHUB_ACTIONS").as_deref() != Some("true") {
        return;
    }
    let _ = Sink::beside_report(after_json).write_raw(actions::annotations(report, to).as_bytes());
    if let Some(path) = var("GITHUB_STEP_SUMMARY")
        && let Err(error) = files::append(&path, comment::summary(report, to))
    {
        event::warn(&format!("cannot write the job summary to {path}: {error}"));
    }
}
