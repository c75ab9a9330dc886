//! The real lab: one suite, in a guest.

use super::authorities;
use super::contract::Lab;
use super::finder::{Counterpart, Finder};
use super::layer::StepId;
use super::signs;
use super::watch::Watch;
use super::workspace::Workspace;
use crate::boundary::{Ended, artifacts};
use crate::change::Tree;
use crate::ecosystems::{Selection, Suite};
use crate::model::event::{self, Event};
use crate::model::{
    Breakage, Experiment, Failure, Isolation, Limit, Location, Question, Results, Stage, TestCase,
    Tests, Trial, Version,
};
use crate::text::{Excerpt, Lines, digest, masked, quote, quote_all, without_credentials};
use anyhow::{Context, Result};
use camino::Utf8Path;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

const PREAMBLE: &str = include_str!("guest/suite.sh");
const SERVICE: &str = include_str!("guest/service.sh");
const ARTIFACTS: &str = include_str!("guest/artifacts.sh");
const LOG_BYTES: usize = 32 << 10;

pub struct Bench<'a, 'w> {
    pub workspace: &'a mut Workspace<'w>,
    /// As the change has it. Every version uses its directory for state, and so its compiler output.
    suite: &'a Suite,
    finder: &'a Finder<'a>,
    /// Only the base has the suite, so with the change it runs no tests.
    is_lost: bool,
    trials: u32,
    /// For the trial in hand.
    watch: Option<Watch>,
}

impl Lab for Bench<'_, '_> {
    fn run(&mut self, experiment: &Experiment, limit: Duration) -> Result<Trial> {
        let (started, change) = (Instant::now(), self.workspace.sandbox.change);
        let tree = match &experiment.version {
            Version::Change => Ok(change.head.tree.clone()),
            Version::Base => Ok(change.base.as_ref().context("there is no base")?.tree.clone()),
            Version::Partial(subset) => change.partial(subset),
        };
        let trial = match tree {
            Ok(tree) => self.run_on(&tree, experiment, started + limit)?,
            // Some subsets are no tree at all, as when a file and a directory share a name.
            Err(error) => broken(breakage(Stage::Build, &error.to_string())),
        };
        Ok(Trial { elapsed: started.elapsed(), ..trial })
    }

    fn inspect(&mut self, question: &Question) -> Result<bool> {
        Ok(match question {
            Question::HasSeenTrouble => signs::so_far(&mut self.workspace.guest)?.show_trouble(),
            Question::HasFullDisk => {
                let table = self.probe(r#"df -Pk . "$TMPDIR" "$OBSERVE_STATE""#)?;
                let free_kib = |row: &str| row.split_whitespace().nth(3)?.parse::<u64>().ok();
                table.lines().filter_map(free_kib).any(|free| free < 1024)
            }
            Question::LacksProgram(name) => self.fails(&format!("command -v {}", quote(name)))?,
            Question::LacksSocket(path) => self.fails(&format!("[ -S {} ]", quote(path)))?,
        })
    }

    fn locate(&self, case: &TestCase, version: &Version) -> Option<Location> {
        let change = self.workspace.sandbox.change;
        let side = if *version == Version::Base { change.base.as_ref()? } else { &change.head };
        self.suite.runner.locate(&side.tree, case)
    }

    fn is_installed_from(&self, path: &str) -> bool {
        self.suite.is_installed_from(path)
    }
}

impl<'a, 'w> Bench<'a, 'w> {
    pub fn new(workspace: &'a mut Workspace<'w>, suite: &'a Suite, finder: &'a Finder) -> Self {
        Self { workspace, suite, finder, is_lost: false, trials: 0, watch: None }
    }

    pub fn lost_if(self, is_lost: bool) -> Self {
        Self { is_lost, ..self }
    }

    /// A trial that also tells `watch` which files it uses.
    pub fn run_watching(
        &mut self,
        experiment: &Experiment,
        limit: Duration,
        watch: &mut Watch,
    ) -> Result<Trial> {
        self.watch = Some(std::mem::take(watch));
        let trial = self.run(experiment, limit);
        *watch = self.watch.take().unwrap_or_default();
        trial
    }

    pub fn guest_root(&self) -> String {
        self.workspace.guest.layout.guest.workspace.to_string()
    }

    /// Copies the last trial's log, screenshots and traces into `dir`. Returns whether all fitted.
    pub fn save_artifacts(&mut self, trial: &Trial, dir: &Utf8Path) -> Result<bool> {
        let name = format!("{}.log", self.suite.name.replace(['/', '.'], "_"));
        artifacts::write_file(
            dir,
            &name,
            &mut masked(&shown(&trial.log, self.is_on_host())).as_bytes(),
        )?;
        artifacts::save(&mut self.workspace.guest, ARTIFACTS, dir)
    }

    fn run_on(&mut self, tree: &Tree, experiment: &Experiment, deadline: Instant) -> Result<Trial> {
        let counterpart = match experiment.version {
            Version::Change => Counterpart::AsInTheChange,
            _ => self.finder.counterpart(self.workspace.sandbox.change, self.suite, tree),
        };
        let suite = match &counterpart {
            Counterpart::Own(suite) => suite,
            Counterpart::AsInTheChange if !self.is_lost => self.suite,
            Counterpart::AsInTheChange if experiment.version == Version::Base => self.suite,
            _ => return Ok(Trial::default()),
        };
        let watch = |bench: &mut Self| {
            let guest = &mut bench.workspace.guest;
            if experiment.is_watched { signs::so_far(guest) } else { Ok(Default::default()) }
        };
        let before = watch(self)?;
        let mut reads = self.watch.take();
        let mut failed = self.set_up(suite, tree, deadline)?;
        if let Some(reads) = &mut reads {
            self.begin_watch(reads)?;
        }
        if failed.is_none() {
            failed = self.build(suite, deadline)?;
        }
        let trial = match failed {
            Some(breakage) => broken(breakage),
            None => self.test(suite, experiment, deadline)?,
        };
        if let Some(reads) = &mut reads {
            self.end_watch(reads, tree)?;
        }
        self.watch = reads;
        Ok(Trial { signs: watch(self)?.since(&before), ..trial })
    }

    fn begin_watch(&mut self, watch: &mut Watch) -> Result<()> {
        if !watch.unread.is_empty() {
            let read = self.ask_about(watch, "begin_watch")?;
            watch.after_set_up(self.suite, &self.guest_root(), &read);
        }
        Ok(())
    }

    fn end_watch(&mut self, watch: &mut Watch, tree: &Tree) -> Result<()> {
        if !watch.unread.is_empty() {
            let (read, script) = (self.ask_about(watch, "end_watch")?, self.suite.unbuilt.trim());
            let unbuilt = if script.is_empty() { String::new() } else { self.probe(script)? };
            watch.after_tests(&self.guest_root(), &read, &unbuilt);
        }
        for (path, text) in self.suite.locks.iter().filter_map(|it| Some((it, tree.read(it)?))) {
            let now = self.probe(&format!("cat \"$OBSERVE_ROOT\"/{}", quote(path)))?;
            if !now.is_empty() && !now.lines().eq(text.lines()) {
                watch.stale_locks.insert(path.clone());
            }
        }
        Ok(())
    }

    fn ask_about(&mut self, watch: &Watch, function: &str) -> Result<String> {
        let list = watch.list(&self.guest_root());
        // A new name each time, since a microVM may remember the inbox's files.
        let sent =
            self.workspace.guest.layout.send(&format!("watched-{}", digest(&list)), &list)?;
        self.probe(&Watch::script(sent.as_str(), function))
    }

    /// Returns the step that failed.
    fn set_up(
        &mut self,
        suite: &Suite,
        tree: &Tree,
        deadline: Instant,
    ) -> Result<Option<Breakage>> {
        let ids = StepId::all_of(suite, &self.suite.state);
        self.workspace.restore(tree, &self.suite.state, &ids)?;
        let layout = &self.workspace.guest.layout;
        for (name, content) in suite.runner.files().iter().chain([&("service.sh", SERVICE)]) {
            layout.send(&format!("files/{name}"), content)?;
        }
        for (step, id) in suite.setup.iter().zip(ids) {
            if !self.workspace.has_done(&id) {
                if let Some(failed) = self.step(suite, Stage::Setup, &step.script, deadline)? {
                    return Ok(Some(failed));
                }
                let renews_times = suite.ecosystems.iter().any(|it| it.trusts_file_times());
                self.workspace.snapshot(id, step.sharing.clone(), renews_times)?;
            }
        }
        Ok(None)
    }

    /// Also starts the services. Returns the step that failed.
    fn build(&mut self, suite: &Suite, deadline: Instant) -> Result<Option<Breakage>> {
        let start = |command| format!("exec sh \"$OBSERVE_FILES/service.sh\" {}", quote(command));
        let build = suite.build.iter().map(|script| (Stage::Build, script.clone()));
        let services = suite.services.iter().map(|command| (Stage::Service, start(command)));
        for (stage, script) in build.chain(services) {
            if let Some(failed) = self.step(suite, stage, &script, deadline)? {
                return Ok(Some(failed));
            }
        }
        Ok(None)
    }

    fn step(
        &mut self,
        suite: &Suite,
        stage: Stage,
        script: &str,
        deadline: Instant,
    ) -> Result<Option<Breakage>> {
        let trust = if stage == Stage::Service { "".into() } else { authorities::for_every_tool() };
        let (ended, log) = self.script(suite, &(trust + script), deadline, &mut |_| {})?;
        let stage = match ended {
            Ended::Exited(0) => return Ok(None),
            Ended::Exited(_) => stage,
            Ended::TimedOut => self.why_stopped(deadline, stage),
        };
        Ok(Some(breakage(stage, &log)))
    }

    fn test(&mut self, suite: &Suite, experiment: &Experiment, deadline: Instant) -> Result<Trial> {
        let runner = &suite.runner;
        let chosen: Vec<&TestCase>;
        let selection = match &experiment.tests {
            Tests::Shard(shard) if runner.can_shard() => Selection::Shard(*shard),
            Tests::Only(cases) if runner.can_select() => {
                chosen = cases.iter().collect();
                Selection::Only(&chosen)
            }
            _ => Selection::All,
        };
        let (reports, mut script) = (runner.reports().join(" "), String::new());
        if !reports.is_empty() {
            // A report that the tree or its set-up brought along is not this trial's.
            script += &format!("rm -f {reports}\n");
        }
        // A seed for the demo's flaky test, which has to flake alike on every run.
        self.trials += 1;
        script += &format!("echo {} >\"$OBSERVE_STATE/trial\"\n", self.trials);
        if !experiment.decoys.is_empty() {
            script += &format!("plant_decoys {}\n", quote_all(&experiment.decoys));
        }
        script += &runner.script(selection);

        let mut reader = runner.reader(self.workspace.guest.layout.guest.workspace.as_str());
        let (ended, log) = self.script(suite, &script, deadline, &mut |line| reader.line(line))?;
        let send = format!("{}\nsend {reports}", self.preamble(suite));
        let are_whole = reports.is_empty()
            || artifacts::fetch(&mut self.workspace.guest, &send, &mut |_, file| {
                reader.report(file);
                Ok(())
            })?;
        let status = if let Ended::Exited(status) = ended { Some(status) } else { None };
        let mut results = reader.finish(status, &log);
        if ended == Ended::TimedOut {
            let stage = self.why_stopped(deadline, Stage::Crash);
            results.breakage.get_or_insert_with(|| breakage(stage, &log)).stage = stage;
        } else if !are_whole {
            let cause = "the test reports are over the limit of 256 MiB or 20,000 files";
            results.breakage = Some(breakage(Stage::Report, cause));
        }
        let mut started_decoys = Vec::new();
        for name in &experiment.decoys {
            if !self.fails(&format!("[ -f \"$OBSERVE_STATE\"/decoys/{}.started ]", quote(name)))? {
                started_decoys.push(name.clone());
            }
        }
        Ok(Trial { results, log, started_decoys, ..Trial::default() })
    }

    /// We stop a script at its deadline, or earlier at the disk limit.
    fn why_stopped(&self, deadline: Instant, otherwise: Stage) -> Stage {
        let is_disk = Instant::now() < deadline
            && self.workspace.guest.incidents().limits.contains_key(&Limit::Disk);
        if is_disk { otherwise } else { Stage::Hang }
    }

    /// Runs the project's code, hands `each` its lines, and returns the start and end of them.
    fn script(
        &mut self,
        suite: &Suite,
        script: &str,
        deadline: Instant,
        each: &mut dyn FnMut(&str),
    ) -> Result<(Ended, String)> {
        let (mut log, mut lines) = (Excerpt::new(LOG_BYTES), Lines::default());
        let verbose = self.workspace.sandbox.settings.verbose;
        let is_on_host = self.is_on_host();
        let mut take = |line: &str| {
            each(line);
            if verbose {
                event::emit(Event::GuestLine(&shown(line, is_on_host)));
            }
        };
        let script = format!("{}\n{script}", self.preamble(suite));
        let ended = self.workspace.for_project_code().run(&script, deadline, &mut |bytes| {
            log.push(bytes);
            lines.push(bytes, &mut take);
            if !verbose {
                let last = bytes.trim_ascii_end().rsplit(|&byte| byte == b'\n').next();
                event::tick(&String::from_utf8_lossy(last.unwrap_or_default()));
            }
            ControlFlow::Continue(())
        })?;
        lines.finish(take);
        Ok((ended, log.text()))
    }

    /// The output of a script of ours, in the suite's own environment.
    fn probe(&mut self, script: &str) -> Result<String> {
        let script = format!("{}\n{{ {script}\n}} 2>/dev/null; true", self.preamble(self.suite));
        Ok(String::from_utf8_lossy(&self.workspace.guest.chore(&script)?).into())
    }

    fn fails(&mut self, command: &str) -> Result<bool> {
        Ok(self.probe(&format!("{command} >/dev/null || echo failed"))?.ends_with("failed\n"))
    }

    fn is_on_host(&self) -> bool {
        self.workspace.guest.layout.isolation == Isolation::None
    }

    fn preamble(&self, suite: &Suite) -> String {
        let (state, dir) = (&self.suite.state, quote(&format!("./{}", suite.dir)));
        let prelude = &suite.prelude;
        format!(
            "export OBSERVE_STATE=\"$OBSERVE_HOME/{state}\"\n{PREAMBLE}cd {dir} || exit\n{prelude}"
        )
    }
}

/// On the host a test can print the user's files, whose secrets we know only by their look.
fn shown(output: &str, is_on_host: bool) -> String {
    if is_on_host { without_credentials(output) } else { output.into() }
}

fn broken(breakage: Breakage) -> Trial {
    let log = breakage.failure.output.clone();
    Trial {
        results: Results { breakage: Some(breakage), ..Results::default() },
        log,
        ..Trial::default()
    }
}

fn breakage(stage: Stage, log: &str) -> Breakage {
    let lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let errors: Vec<&str> = lines
        .iter()
        .copied()
        .filter(|line| line.to_lowercase().contains("error"))
        .take(4)
        .collect();
    let message = if errors.is_empty() { &lines[lines.len().saturating_sub(4)..] } else { &errors }
        .join("\n");
    let failure = Failure { message, output: log.into(), is_load_error: false };
    Breakage { stage, failure, location: None, test: None }
}
