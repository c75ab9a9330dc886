//! Follows each step of a job into the tasks, Makefile targets and scripts that it starts.

use super::script::{self, Located};
use super::workflow::{self, Cell};
use crate::ecosystems::makefile::Makefile;
use crate::ecosystems::{Command, Project, shell};

/// Real jobs stay far below both. One that calls itself does not.
const MAX_DEPTH: usize = 4;
const MAX_CALLS: usize = 300;

/// A program that runs commands which a file of the project lists.
pub struct Task {
    pub program: &'static str,
    /// That file, and the script that a command of this program runs.
    pub script: fn(&Project, &Command) -> Option<(&'static str, String)>,
}

#[derive(Default)]
pub struct Job {
    /// The file that has it, from the top of the tree.
    pub source: String,
    /// For each step, the command as it is written and then all that it starts. Only those are
    /// here that run in the project's directory.
    pub steps: Vec<Vec<Command>>,
    /// The commands that run in other directories.
    pub elsewhere: Vec<Located>,
    /// The cells of one matrix share it.
    pub name: String,
    pub needs_services: bool,
}

/// The jobs of the workflows, then of each task runner, then of the Makefile.
pub fn by_source<'a>(project: &'a Project, tasks: &'a [Task]) -> impl Iterator<Item = Vec<Job>> {
    let lines = tasks.iter().map(|task| task.program).chain(["make test", "make check"]);
    let of_files = lines.filter_map(move |line| {
        let (dir, command) = (project.dir.clone(), shell::last_step(line)?);
        let (mut walk, step) = (Walk { project, tasks, calls: 0 }, Located { dir, command });
        let source = project.path(&walk.started_by(&step)?.0);
        Some(vec![Job { source, ..walk.job(vec![step]) }])
    });
    std::iter::once_with(|| of_workflows(project, tasks)).chain(of_files)
}

pub fn of_workflows(project: &Project, tasks: &[Task]) -> Vec<Job> {
    let mut walk = Walk { project, tasks, calls: 0 };
    let jobs = workflow::jobs(&project.tree).into_iter();
    let follow = |Cell { source, name, needs_services, steps }| Job {
        source,
        name,
        needs_services,
        ..walk.job(steps)
    };
    jobs.map(follow).collect()
}

struct Walk<'a> {
    project: &'a Project,
    tasks: &'a [Task],
    calls: usize,
}

impl Walk<'_> {
    fn job(&mut self, steps: Vec<Located>) -> Job {
        let mut job = Job::default();
        for step in steps {
            let mut commands = Vec::new();
            self.follow(step, MAX_DEPTH, &mut commands, &mut job.elsewhere);
            job.steps.push(commands);
        }
        job
    }

    fn follow(
        &mut self,
        step: Located,
        depth: usize,
        to: &mut Vec<Command>,
        elsewhere: &mut Vec<Located>,
    ) {
        let inner = if depth > 0 && self.calls < MAX_CALLS { self.started_by(&step) } else { None };
        self.calls += usize::from(inner.is_some());
        if step.dir != self.project.dir && inner.is_none() {
            elsewhere.push(step.clone());
        }
        // The first place is always that of the step as it is written.
        if step.dir == self.project.dir && (inner.is_none() || to.is_empty() || self.is_task(&step))
        {
            to.push(step.command.clone());
        } else if to.is_empty() {
            to.push(Command::default());
        }
        for mut next in inner.into_iter().flat_map(|(_, steps)| steps) {
            next.command.prefix.splice(..0, step.command.prefix.iter().cloned());
            self.follow(next, depth - 1, to, elsewhere);
        }
    }

    fn is_task(&self, step: &Located) -> bool {
        self.tasks.iter().any(|task| step.command.has(&[task.program]))
    }

    /// The file that says what `step` runs, and those steps.
    fn started_by(&self, Located { dir, command }: &Located) -> Option<(String, Vec<Located>)> {
        let here = Project::new(&self.project.tree, dir);
        if let Some((file, text)) = self.tasks.iter().find_map(|task| (task.script)(&here, command))
        {
            return Some((file.into(), script::steps(&text, dir)));
        }
        if command.program() == "make" && !command.has(&["-f", "--file"]) {
            let here = here.at(command.values(&["-C"]).pop().unwrap_or_default());
            let (makefile, command) = (Makefile::of(&here)?, command.without(&[], &["-C"]));
            let mut targets: Vec<_> = command.words[1..].iter().map(|word| &*word.text).collect();
            targets.retain(|target| makefile.has_target(target));
            targets.first()?;
            let recipes: String = targets.iter().map(|target| makefile.recipe(target)).collect();
            // Make gives each line a shell of its own.
            let lines = recipes.replace("\\\n", " ");
            let steps = lines.lines().flat_map(|line| script::steps(line, &here.dir));
            return Some(("Makefile".into(), steps.collect()));
        }
        let is_given = matches!(command.program(), "sh" | "bash");
        let file = command.word(usize::from(is_given));
        let is_shell = |text: &String| {
            let first = text.lines().next().unwrap_or_default();
            is_given || first.starts_with("#!") && first.contains("sh")
        };
        let text = here.read(file).filter(|_| is_given || file.contains('/')).filter(is_shell)?;
        Some((file.into(), script::steps(&text, dir)))
    }
}
