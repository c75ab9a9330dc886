//! `make test` or `make check`, for a project in which nothing else finds a suite.

use super::command::Plain;
use super::description::Description;
use super::makefile::Makefile;
use super::system::{SYSTEM, is_native_source};
use super::{Command, Kind, Project, Runner};

pub const DESCRIPTION: Description =
    Description { needs_manifest: false, runners: &[KIND], ..SYSTEM };

const KIND: Kind =
    Kind { name: "make", is_used: |project| target(project).is_some(), command, recognise };

fn target(project: &Project) -> Option<&'static str> {
    let makefile = Makefile::of(project)?;
    ["test", "check", "tests"].into_iter().find(|target| makefile.has_target(target))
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
