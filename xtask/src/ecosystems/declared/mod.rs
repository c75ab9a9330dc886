//! How a project says that it is tested: in its CI workflow, a task runner's file or its Makefile.

mod expression;
mod jobs;
mod script;
mod workflow;

pub use jobs::{Job, Task, of_workflows};
pub use script::{UNKNOWN, is_settled};

use super::project::Project;
use super::shell::Command;

/// More test commands than this in one project are left out, and named in the report.
const MAX_SUITES: usize = 4;

/// What an ecosystem makes of the commands that a project declares.
pub struct Declarations {
    /// In the order in which they are believed, after the workflow and before the Makefile.
    pub tasks: &'static [Task],
    /// The command as we would run it, if it runs this ecosystem's tests and could do so here.
    pub adopt: fn(&Project, &Command) -> Option<(Command, Breadth)>,
    /// For any other step of the same task.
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

pub struct Declared {
    /// The job that runs the tests.
    pub job: Job,
    /// Each is a suite: the steps that build, and then its test command.
    pub lines: Vec<String>,
    /// The widest command, if the first line is not.
    pub wider: Option<String>,
    /// The other test commands, and the other steps of the tasks that were chosen.
    pub omitted: Vec<String>,
}

struct Candidate {
    job: usize,
    /// Which of the job's steps it came from, and its place among what that step runs.
    step: usize,
    place: usize,
    command: Command,
    breadth: Breadth,
}

/// From the first kind of file that names a test command that we can run.
pub fn find(project: &Project, declarations: &Declarations) -> Option<Declared> {
    jobs::by_source(project, declarations.tasks)
        .find_map(|jobs| choose(project, declarations, jobs))
}

fn choose(project: &Project, declarations: &Declarations, mut jobs: Vec<Job>) -> Option<Declared> {
    let all = candidates(project, declarations, &jobs);
    let (chosen, wider) = select(&all);
    let first_job = chosen.first()?.job;
    let (mut lines, mut omitted) = (Vec::new(), Vec::new());
    for &Candidate { job, step, place, command, .. } in &chosen {
        let mut line = String::new();
        let is_test = |at| all.iter().any(|it| (it.job, it.step, it.place) == (*job, *step, at));
        for (at, other) in jobs[*job].steps[*step].iter().enumerate().skip(1) {
            match (declarations.role)(project, other) {
                _ if is_test(at) || script::is_chore(other) => {}
                Role::Provision => {}
                Role::Build(build) if at < *place => line += &format!("{} && ", build.line()),
                _ => omitted.push(other.line()),
            }
        }
        lines.push(line + &command.line());
    }
    let mut told: Vec<_> = chosen.iter().chain(&wider).map(|it| it.command.bare_line()).collect();
    for line in all.iter().map(|it| it.command.bare_line()) {
        if !told.contains(&line) {
            omitted.push(line.clone());
            told.push(line);
        }
    }
    let wider = wider.map(|it| it.command.line());
    Some(Declared { job: jobs.swap_remove(first_job), lines, wider, omitted })
}

fn candidates(project: &Project, declarations: &Declarations, jobs: &[Job]) -> Vec<Candidate> {
    let mut all = Vec::new();
    for (job, Job { steps, .. }) in jobs.iter().enumerate() {
        for (step, commands) in steps.iter().enumerate() {
            for (place, command) in commands.iter().enumerate() {
                if let Some((command, breadth)) = (declarations.adopt)(project, command)
                    && script::is_settled(&command)
                {
                    all.push(Candidate { job, step, place, command, breadth });
                }
            }
        }
    }
    all
}

/// A whole command with the parts beside it, or else every different part. Then any wider one.
fn select(all: &[Candidate]) -> (Vec<&Candidate>, Option<&Candidate>) {
    let width = |it: &&Candidate| match it.breadth {
        Breadth::Whole(width) | Breadth::Default(width) => Some(width),
        Breadth::Part(_) => None,
    };
    let wholes = || all.iter().rev().filter(|it| width(it).is_some());
    let widest = wholes().max_by_key(width);
    let default = wholes().filter(|it| matches!(it.breadth, Breadth::Default(_))).max_by_key(width);
    let whole = default.or(widest);
    let (mut chosen, mut seen) = (Vec::from_iter(whole), Vec::new());
    for candidate in all.iter().filter(|it| whole.is_none_or(|whole| whole.job == it.job)) {
        if let Breadth::Part(words) = &candidate.breadth
            && !seen.contains(&words)
            && chosen.len() < MAX_SUITES
        {
            seen.push(words);
            chosen.push(candidate);
        }
    }
    (chosen, widest.filter(|it| Some(width(it)) > whole.as_ref().map(width)))
}
