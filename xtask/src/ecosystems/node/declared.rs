//! The scripts of a package that its CI runs.

use super::package::Package;
use super::scripts::{called_script, expand};
use crate::ecosystems::{Command, Project, declared};

pub fn script_calls(project: &Project) -> Vec<String> {
    let mut lines = Vec::new();
    for line in calls_by_job(project).iter().flatten().map(Command::line) {
        if !lines.contains(&line) {
            lines.push(line);
        }
    }
    lines
}

/// Whether every job that runs `test` builds the package first. `None` if no job runs it.
pub fn builds_before(project: &Project, test: &str) -> Option<bool> {
    let runs_it = |call: &Command| {
        expand(project, call).is_some_and(|it| it.kept.iter().any(|step| step.bare_line() == test))
    };
    let is_build =
        |call: &Command| ["build", "compile"].iter().any(|it| call.bare_line().contains(it));
    let jobs = calls_by_job(project);
    let before = jobs.iter().filter_map(|calls| Some(&calls[..calls.iter().position(runs_it)?]));
    before.map(|calls| calls.iter().any(is_build)).reduce(|a, b| a && b)
}

/// A job that installs a browser has a machine unlike ours.
fn calls_by_job(project: &Project) -> Vec<Vec<Command>> {
    let package = Package::of(project);
    let is_call = |it: &Command| called_script(&package, it).is_some() && declared::is_settled(it);
    let needs_browser =
        |it: &Command| ["playwright", "cypress"].iter().any(|name| it.line().contains(name));
    let jobs = declared::of_workflows(project, &[]).into_iter().map(|job| job.steps.concat());
    let jobs = jobs.filter(|commands| !commands.iter().any(needs_browser));
    jobs.map(|commands| commands.into_iter().filter(is_call).collect()).collect()
}
