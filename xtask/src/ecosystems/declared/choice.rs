//! Sorts the test commands that a project declares into those that run and those that are named.

use super::jobs::{self, Job};
use super::script::{self, Located, with_variables_in_use};
use super::terms::{Breadth, Declarations, Role};
use crate::ecosystems::project::below;
use crate::ecosystems::shell::Word;
use crate::ecosystems::{Command, Project};

/// Of one project's commands, those past this many are only named.
const MAX_SUITES: usize = 4;

#[derive(Default)]
pub struct Declared {
    /// The file of the job that runs the tests, and all its commands.
    pub source: String,
    pub commands: Vec<Command>,
    /// Each is a suite: the steps that build, and then its test command. With none, the usual
    /// command is the suite.
    pub lines: Vec<String>,
    /// More commands, which may run the same tests again.
    pub wider: Vec<String>,
    /// Test commands for directories below the project's.
    pub elsewhere: Vec<(String, String)>,
    /// The other test commands, and the other steps of the tasks that were chosen.
    pub omitted: Vec<String>,
}

struct Candidate<'a> {
    job: &'a Job,
    /// Which of the job's steps it came from, and its place among what that step runs.
    step: usize,
    place: usize,
    command: Command,
    breadth: Breadth,
    /// Two commands that agree in this run the same tests in the same way.
    gist: String,
}

/// From the first kind of file that names a test command that we can run.
pub fn find(project: &Project, declarations: &Declarations) -> Declared {
    let mut omitted = Vec::new();
    for jobs in jobs::by_source(project, declarations.tasks) {
        let mut found = choose(project, declarations, &jobs);
        omitted.append(&mut found.omitted);
        if !found.source.is_empty() {
            let runs = |line: &String| found.lines.iter().any(|it| it.ends_with(line));
            omitted.retain(|line| !runs(line));
            return Declared { omitted, ..found };
        }
    }
    Declared { omitted, ..Declared::default() }
}

fn choose(project: &Project, declarations: &Declarations, jobs: &[Job]) -> Declared {
    let all = candidates(project, declarations, jobs);
    let can_run = |it: &&Candidate| !it.job.needs_services && script::is_settled(&it.command);
    let (main, wider) = select(all.iter().filter(can_run).collect(), declarations.keeps_to_a_job);
    let mut found = Declared::default();
    let chosen = || main.iter().chain(&wider);
    for (index, candidate) in chosen().enumerate() {
        let line = with_builds(project, declarations, candidate, &mut found.omitted);
        if index < main.len() { &mut found.lines } else { &mut found.wider }.push(line);
    }
    let mut told: Vec<&str> = chosen().map(|it| it.gist.as_str()).collect();
    for candidate in &all {
        if !told.contains(&candidate.gist.as_str()) {
            told.push(&candidate.gist);
            found.omitted.push(with_variables_in_use(project, &candidate.command).line());
        }
    }
    if let Some(Candidate { job, .. }) = chosen().next() {
        (found.source, found.commands) = (job.source.clone(), job.steps.concat());
    }
    let elsewhere = jobs.iter().filter(|job| !job.needs_services).flat_map(|job| &job.elsewhere);
    for Located { dir, command } in elsewhere.filter(|it| below(&project.dir, &it.dir).is_some()) {
        let adopted = (declarations.adopt)(&Project::new(&project.tree, dir), command);
        let adopted = adopted.filter(|(command, _)| script::is_settled(command));
        found.elsewhere.extend(adopted.map(|(command, _)| (dir.clone(), command.line())));
    }
    found
}

fn candidates<'a>(
    project: &Project,
    declarations: &Declarations,
    jobs: &'a [Job],
) -> Vec<Candidate<'a>> {
    let mut all = Vec::new();
    for job in jobs {
        for (step, commands) in job.steps.iter().enumerate() {
            for (place, command) in commands.iter().enumerate() {
                let Some((command, breadth)) = (declarations.adopt)(project, command) else {
                    continue;
                };
                let mut gist = with_variables_in_use(project, &command);
                if let Breadth::Part(words) = &breadth {
                    gist.words = vec![Word::literal(words)];
                }
                all.push(Candidate { job, step, place, command, breadth, gist: gist.line() });
            }
        }
    }
    all
}

/// The commands that are suites in their own right, and those that add to them.
fn select<'c, 'a>(
    mut all: Vec<&'c Candidate<'a>>,
    keeps_to_a_job: bool,
) -> (Vec<&'c Candidate<'a>>, Vec<&'c Candidate<'a>>) {
    let rank = |it: &&Candidate| match it.breadth {
        Breadth::Default(width) => (0, usize::MAX - width),
        Breadth::Whole(width) => (1, usize::MAX - width),
        Breadth::Part(_) => (2, 0),
    };
    all.sort_by_key(rank);
    let whole = all.first().copied().filter(|it| !matches!(it.breadth, Breadth::Part(_)));
    if let Some(whole) = whole.filter(|_| keeps_to_a_job) {
        all.retain(|it| (&it.job.source, &it.job.name) == (&whole.job.source, &whole.job.name));
    }
    // Another way to build the same tests adds the least.
    let main = usize::from(whole.is_some());
    all[main..].sort_by_key(|it| matches!(it.breadth, Breadth::Default(_)));
    let mut distinct: Vec<&Candidate> = Vec::new();
    for candidate in all {
        if distinct.len() < MAX_SUITES && distinct.iter().all(|it| it.gist != candidate.gist) {
            distinct.push(candidate);
        }
    }
    let wider =
        distinct.split_off(if whole.is_none() && keeps_to_a_job { distinct.len() } else { main });
    (distinct, wider)
}

/// The steps of its own task have to succeed. Of the job's earlier steps we know less.
fn with_builds(
    project: &Project,
    declarations: &Declarations,
    test: &Candidate,
    omitted: &mut Vec<String>,
) -> String {
    let mut line = String::new();
    for earlier in test.job.steps[..test.step].iter().flat_map(|step| step.first()) {
        if let Role::Build(build) = (declarations.role)(project, earlier)
            && (declarations.adopt)(project, earlier).is_none()
        {
            line += &format!("{} || true && ", build.line());
        }
    }
    for (place, other) in test.job.steps[test.step].iter().enumerate().skip(1) {
        match (declarations.role)(project, other) {
            _ if (declarations.adopt)(project, other).is_some() || script::is_chore(other) => {}
            Role::Provision => {}
            Role::Build(build) if place < test.place => line += &format!("{} && ", build.line()),
            _ if omitted.contains(&other.line()) => {}
            _ => omitted.push(other.line()),
        }
    }
    line + &test.command.line()
}
