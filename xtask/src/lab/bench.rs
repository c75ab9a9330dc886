//! One trial in a guest: set-up, the build, the services and the tests.

use super::commentary::Commentary;
use super::layer::StepId;
use super::recording::Recording;
use super::signs;
use super::steps::{Bench, Heard, breakage, shown};
use super::uses;
use super::vigil::Vigil;
use super::watch::Watch;
use crate::boundary::{Ended, artifacts};
use crate::change::Tree;
use crate::ecosystems::{Selection, Suite, Used};
use crate::model::event::Phase;
use crate::model::{Breakage, Experiment, Results, Stage, TestCase, Tests, Trial};
use crate::text::{digest, masked, quote, quote_all};
use anyhow::Result;
use camino::Utf8Path;
use std::ops::ControlFlow;
use std::time::Instant;

const SERVICE: (&str, &str) = ("service.sh", include_str!("guest/service.sh"));
const ARTIFACTS: &str = include_str!("guest/artifacts.sh");

/// What follows a trial as it goes.
pub struct Gauges<'a> {
    /// Of the suite's trials, from 1.
    pub number: u32,
    pub vigil: Vigil<'a>,
    pub commentary: Commentary<'a>,
    pub watch: Option<&'a mut Watch>,
    pub recording: Option<Recording>,
}

impl Bench<'_, '_> {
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

    /// `suite` is as `tree` has it.
    pub(super) fn run(
        &mut self,
        suite: &Suite,
        tree: &Tree,
        experiment: &Experiment,
        deadline: Instant,
        gauges: &mut Gauges,
    ) -> Result<Trial> {
        let is_watched = experiment.is_watched || gauges.recording.is_some();
        let signs = |bench: &mut Self| {
            if is_watched {
                signs::so_far(&mut bench.workspace.guest)
            } else {
                Ok(Default::default())
            }
        };
        let ids = StepId::all_of(suite, &self.suite.state);
        let is_new_guest = self.workspace.has_run_only(&[]);
        gauges.commentary.enter(Phase::Restore);
        self.workspace.restore(tree, &self.suite.state, &ids)?;
        self.send_files(suite)?;
        let needs_set_up = !ids.iter().all(|id| self.workspace.has_done(id));
        let before = if is_new_guest { Default::default() } else { signs(self)? };
        if let Some(recording) = &mut gauges.recording {
            recording.begin(self, tree)?;
        }
        gauges.commentary.enter(Phase::SetUp);
        let mut failed = self.set_up(suite, ids, deadline)?;
        let after_set_up = if needs_set_up { signs(self)? } else { before.clone() };
        if needs_set_up && gauges.recording.is_some() {
            self.probe(&uses::start(uses::PREPARING))?;
        }
        if let Some(watch) = &mut gauges.watch {
            self.begin_watch(watch)?;
        }
        for stage in [Stage::Build, Stage::Service] {
            if failed.is_none() {
                failed = self.bring_up(suite, stage, deadline, &mut gauges.commentary)?;
            }
        }
        let trial = match failed {
            Some(breakage) => broken(breakage),
            None => self.test(suite, experiment, deadline, gauges)?,
        };
        let now = signs(self)?;
        let mut read = Default::default();
        if let Some(recording) = &mut gauges.recording {
            read = recording.end(self, suite, tree, &trial.results)?;
        }
        if let Some(watch) = &mut gauges.watch {
            self.end_watch(watch, tree, read)?;
        }
        // What set-up downloads is not the tests' use of the network.
        let mut signs = now.since(&before);
        signs.outbound = now.since(&after_set_up).outbound;
        Ok(Trial { signs, ..trial })
    }

    pub(super) fn send_files(&self, suite: &Suite) -> Result<()> {
        let layout = &self.workspace.guest.layout;
        let mut files = suite.runner.files().iter().chain([&SERVICE, &uses::FILE]);
        files.try_for_each(|(name, content)| layout.send_program(&format!("files/{name}"), content))
    }

    fn begin_watch(&mut self, watch: &mut Watch) -> Result<()> {
        if !watch.unread.is_empty() {
            let read = self.ask_about(watch, "begin_watch")?;
            watch.after_set_up(self.suite, &self.guest_root(), &read);
        }
        Ok(())
    }

    /// `earlier` has what a recording saw set-up and the rest read, and then dated back.
    fn end_watch(&mut self, watch: &mut Watch, tree: &Tree, earlier: [Used; 2]) -> Result<()> {
        let root = self.guest_root();
        let [set_up, rest] = earlier.map(|files| {
            let watched = watch.unread.iter().filter(|path| files.contains(*path));
            watched.map(|path| format!("{root}/{path}\0")).collect::<String>()
        });
        watch.after_set_up(self.suite, &root, &set_up);
        if !watch.unread.is_empty() {
            let (read, script) = (self.ask_about(watch, "end_watch")?, self.suite.unbuilt.trim());
            let unbuilt = if script.is_empty() { String::new() } else { self.probe(script)? };
            watch.after_tests(&root, &(rest + &read), &unbuilt);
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
    pub(super) fn set_up(
        &mut self,
        suite: &Suite,
        ids: Vec<StepId>,
        deadline: Instant,
    ) -> Result<Option<Breakage>> {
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

    /// Runs the build or starts the services. Returns the step that failed.
    pub(super) fn bring_up(
        &mut self,
        suite: &Suite,
        stage: Stage,
        deadline: Instant,
        commentary: &mut Commentary,
    ) -> Result<Option<Breakage>> {
        let start = |it: &String| format!("exec sh \"$OBSERVE_FILES/service.sh\" {}", quote(it));
        let (phase, scripts) = match stage {
            Stage::Build => (Phase::Build, Vec::from_iter(suite.build.clone())),
            _ => (Phase::Services, suite.services.iter().map(start).collect()),
        };
        for script in scripts {
            commentary.enter(phase);
            if let Some(failed) = self.step(suite, stage, &script, deadline)? {
                return Ok(Some(failed));
            }
        }
        Ok(None)
    }

    fn test(
        &mut self,
        suite: &Suite,
        experiment: &Experiment,
        deadline: Instant,
        gauges: &mut Gauges,
    ) -> Result<Trial> {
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
        script += &format!("echo {} >\"$OBSERVE_STATE/trial\"\n", gauges.number);
        if !experiment.decoys.is_empty() {
            script += &format!("plant_decoys {}\n", quote_all(&experiment.decoys));
        }
        let recording = gauges.recording.as_mut().filter(|_| matches!(selection, Selection::All));
        script += &recording.and_then(|it| it.script(suite)).unwrap_or_else(|| match selection {
            Selection::Only(cases) => {
                let hung = gauges.vigil.hung.iter().map(String::as_str);
                let hung = hung.filter(|name| cases.iter().all(|case| case.name != *name));
                runner.script_around(cases, &Vec::from_iter(hung))
            }
            _ => runner.script(selection),
        });

        let mut reader = runner.reader(self.workspace.guest.layout.guest.workspace.as_str());
        let (Gauges { vigil, commentary, .. }, began) = (gauges, Instant::now());
        commentary.follow(&reader.activity(), None, began);
        vigil.begin();
        let (ended, log) =
            self.script(suite, [&script, reader.peek()], deadline, &mut |heard| {
                match heard {
                    Heard::Tick => {
                        let activity = reader.activity();
                        commentary.follow(&activity, reader.score(), Instant::now());
                        return vigil.tick(&activity);
                    }
                    Heard::Glimpse(line) => reader.glimpse(line),
                    Heard::Line(line) => {
                        vigil.hear_output();
                        reader.line(line);
                    }
                }
                ControlFlow::Continue(())
            })?;
        vigil.elapsed = began.elapsed();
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
        commentary.conclude(&results);
        let mut started_decoys = Vec::new();
        for name in &experiment.decoys {
            if !self.fails(&format!("[ -f \"$OBSERVE_STATE\"/decoys/{}.started ]", quote(name)))? {
                started_decoys.push(name.clone());
            }
        }
        Ok(Trial { results, log, started_decoys, ..Trial::default() })
    }
}

fn broken(breakage: Breakage) -> Trial {
    let log = breakage.failure.output.clone();
    Trial {
        results: Results { breakage: Some(breakage), ..Results::default() },
        log,
        ..Trial::default()
    }
}
