//! `make test` or `make check`, for a project that has no manifest.

use super::command::Plain;
use super::declared;
use super::description::{Commands, Description};
use super::makefile::Makefile;
use super::system::{SYSTEM, is_native_source};
use super::{Command, Kind, Project, Runner, shell};

pub const DESCRIPTION: Description = Description {
    needs_manifest: false,
    runners: &[KIND],
    commands: Commands { adds_to, ..SYSTEM.commands },
    ..SYSTEM
};

const KIND: Kind =
    Kind { name: "make", is_used: |project| target(project).is_some(), command, recognise };

/// The one that CI makes, if it makes one.
fn target(project: &Project) -> Option<&'static str> {
    let makefile = Makefile::of(project)?;
    let mut targets = vec!["test", "check", "tests"];
    targets.retain(|target| makefile.has_target(target));
    if targets.len() > 1 {
        let jobs = declared::of_workflows(project, &[]);
        let steps = || jobs.iter().flat_map(|job| &job.steps).flat_map(|step| step.first());
        targets
            .sort_by_key(|target| !steps().any(|it| it.program() == "make" && it.has(&[target])));
    }
    targets.first().copied()
}

/// Its recipe starts something that none of `programs` is.
fn adds_to(project: &Project, programs: &[&str]) -> bool {
    let recipe = || shell::parse(&Makefile::of(project)?.recipe(target(project)?));
    let is_covered = |step: &Command| programs.iter().any(|it| step.line().contains(it));
    let is_own = |step: &Command| {
        let runs_a_file =
            step.word(0).starts_with("./") || ["sh", "bash"].contains(&step.program());
        runs_a_file && !is_covered(step)
    };
    recipe().unwrap_or_default().iter().any(is_own)
}

fn command(project: &Project) -> String {
    // Many a Makefile takes for granted that the program was built first.
    let build = if project.files().any(is_native_source) { "make && " } else { "" };
    format!("{build}make --keep-going {}", target(project).unwrap_or("test"))
}

/// Only our own line: we read no more of it than of any other command.
fn recognise(project: &Project, command: &Command) -> Option<Box<dyn Runner>> {
    let is_ours = command.program() == "make" && command.word(1) == "--keep-going";
    let runner = || Plain::new(project, &command.line(), None).named(KIND.name);
    if is_ours { Some(Box::new(runner())) } else { None }
}
