//! The scripts of a package that its CI runs.

use super::package::Package;
use super::scripts::called_script;
use crate::ecosystems::{Command, Project, declared};

/// A job that installs a browser has a machine unlike ours.
pub fn script_calls(project: &Project) -> Vec<String> {
    let package = Package::of(project);
    let mut lines = Vec::new();
    for job in declared::of_workflows(project, &[]) {
        let commands = || job.steps.iter().flatten();
        if !commands().any(|it| it.line().contains("playwright") || it.line().contains("cypress")) {
            let is_call =
                |it: &&Command| called_script(&package, it).is_some() && declared::is_settled(it);
            for line in commands().filter(is_call).map(Command::line) {
                if !lines.contains(&line) {
                    lines.push(line);
                }
            }
        }
    }
    lines
}
