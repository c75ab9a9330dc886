//! How an ecosystem judges the commands that a project declares.

use super::jobs::Task;
use crate::ecosystems::{Command, Project};

/// What an ecosystem makes of the commands that a project declares.
pub struct Declarations {
    /// In the order in which they are believed, after the workflow and before the Makefile.
    pub tasks: &'static [Task],
    /// The command as we would run it, if it runs this ecosystem's tests for this machine.
    pub adopt: fn(&Project, &Command) -> Option<(Command, Breadth)>,
    /// Each job installs its own dependencies and names its own tests. So we keep to one job, and
    /// commands that test a part take the place of the usual one.
    pub keeps_to_a_job: bool,
    /// For any other step of the same job.
    pub role: fn(&Project, &Command) -> Role,
}

pub enum Breadth {
    /// Every test. Of two such commands, the one with the higher number builds more.
    Whole(usize),
    /// The same, built as users get it. A wider command adds to this one, and cannot replace it.
    Default(usize),
    /// The tests that these words choose.
    Part(String),
}

pub enum Role {
    /// It installs or tidies, which is our job here.
    Provision,
    /// The tests need it to run first, in this form.
    Build(Command),
    Other,
}
