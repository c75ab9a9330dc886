//! One experiment: clean sources of some version, set-up if it needs it, then tests.

use super::{Sandbox, Workspace};
use crate::boundary::{Ended, artifacts};
use crate::change::Tree;
use crate::ecosystems::{Selection, Suite};
use crate::model::{Breakage, Failure, Limit, Results, Stage, event};
use crate::text::{Excerpt, Lines, quote};
use anyhow::Result;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

const LOG_BYTES: usize = 32 << 10;
const TICK_EVERY: Duration = Duration::from_millis(100);

/// Finds the same suite in another version of the tree, whose set-up may differ.
pub type Redetect<'a> = &'a dyn Fn(&Tree, &str) -> Option<Suite>;

pub struct Lab<'a, 'g> {
    pub workspace: &'a mut Workspace<'g>,
    pub suite: &'a Suite,
    redetect: Redetect<'a>,
    head: &'a Tree,
    /// The version whose set-up the guest holds.
    pub set_up_for: Option<Tree>,
    state: String,
    /// Show all of the guest's output.
    verbose: bool,
    /// Runs before the tests, for a probe.
    pub extra: String,
}

pub struct Trial {
    pub results: Results,
    pub log: String,
    pub elapsed: Duration,
}

impl Trial {
    pub fn stage(&self) -> Option<Stage> {
        self.results.breakage.as_ref().map(|breakage| breakage.stage)
    }
}

impl<'a, 'g> Lab<'a, 'g> {
    pub fn new(
        workspace: &'a mut Workspace<'g>,
        suite: &'a Suite,
        redetect: Redetect<'a>,
        sandbox: &Sandbox<'a>,
    ) -> Self {
        let (head, verbose) = (&sandbox.change.head.tree, sandbox.settings.verbose);
        Self {
            workspace,
            suite,
            redetect,
            head,
            set_up_for: None,
            state: state_name(suite),
            verbose,
            extra: String::new(),
        }
    }

    pub fn run(&mut self, tree: &Tree, selection: Selection, deadline: Instant) -> Result<Trial> {
        let started = Instant::now();
        let other = (tree.id() != self.head.id() && self.setup_inputs_differ(self.head, tree)?)
            .then(|| (self.redetect)(tree, &self.suite.name));
        let other = other.flatten().filter(|other| other.runner.name() == self.suite.runner.name());
        let suite = other.as_ref().unwrap_or(self.suite);
        let (results, log) = match self.prepare(suite, tree, deadline)? {
            Some(breakage) => (
                Results { cases: Vec::new(), breakage: Some(breakage.clone()) },
                breakage.failure.output,
            ),
            None => self.test(suite, selection, deadline)?,
        };
        Ok(Trial { results, log, elapsed: started.elapsed() })
    }

    pub fn is_setup_input(&self, path: &str) -> bool {
        self.suite.setup.iter().any(|step| step.sharing.as_ref().is_none_or(|it| it.reads(path)))
    }

    fn setup_inputs_differ(&self, one: &Tree, other: &Tree) -> Result<bool> {
        let differences = one.store().differences(one.id(), other.id())?;
        Ok(differences
            .iter()
            .any(|file| self.is_setup_input(&String::from_utf8_lossy(&file.new.path))))
    }

    /// Everything up to the tests. Returns the step that failed.
    fn prepare(
        &mut self,
        suite: &Suite,
        tree: &Tree,
        deadline: Instant,
    ) -> Result<Option<Breakage>> {
        let is_outdated = self
            .set_up_for
            .as_ref()
            .map(|done| self.setup_inputs_differ(done, tree))
            .transpose()?;
        let setup =
            suite.setup.first().map(|step| &step.script).filter(|_| is_outdated != Some(false));
        self.workspace
            .reset(tree, (setup.is_some() && is_outdated.is_some()).then_some(&suite.dir))?;
        for (name, content) in suite.runner.files() {
            self.workspace.guest.send(&format!("files/{name}"), content)?;
        }
        if let Some(setup) = setup {
            self.set_up_for = None;
            let failed = self.step(suite, Stage::Setup, setup, deadline)?;
            if failed.is_some() {
                self.workspace.keep_as_is(false)?;
                return Ok(failed);
            }
            self.set_up_for = Some(tree.clone());
        }
        self.workspace.keep_as_is(setup.is_some())?;
        let start = |command: &String| {
            (Stage::Service, format!("exec sh \"$OBSERVE_INBOX/service.sh\" {}", quote(command)))
        };
        let steps = suite
            .build
            .iter()
            .map(|script| (Stage::Build, script.clone()))
            .chain(suite.services.iter().map(start));
        for (stage, script) in steps {
            if let failed @ Some(_) = self.step(suite, stage, &script, deadline)? {
                return Ok(failed);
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
        let (ended, log) = self.script(suite, script, deadline, &mut |_| {})?;
        let stage = match ended {
            Ended::Exited(0) => return Ok(None),
            Ended::Exited(_) => stage,
            Ended::TimedOut => self.why_stopped(deadline, stage),
        };
        Ok(Some(breakage(stage, &log)))
    }

    fn test(
        &mut self,
        suite: &Suite,
        selection: Selection,
        deadline: Instant,
    ) -> Result<(Results, String)> {
        let reports = suite.runner.reports().join(" ");
        let mut reader = suite.runner.reader(self.workspace.guest.root());
        let clear =
            format!("rm -rf \"$OBSERVE_REPORTS\"; rm -f {reports}; mkdir \"$OBSERVE_REPORTS\"");
        let script = format!("{clear}\n{}\n{}", self.extra, suite.runner.script(selection));
        let (ended, log) = self.script(suite, &script, deadline, &mut |line| reader.line(line))?;
        let send = format!("{}\nsend {reports}", preamble(&self.state, suite));
        let are_whole = reports.is_empty()
            || artifacts::fetch(&mut self.workspace.guest, &send, &mut |_, file| {
                reader.report(file);
                Ok(())
            })?;
        let mut results = reader
            .finish(if let Ended::Exited(status) = ended { Some(status) } else { None }, &log);
        if ended == Ended::TimedOut {
            let stage = self.why_stopped(deadline, Stage::Crash);
            results.breakage.get_or_insert_with(|| breakage(stage, &log)).stage = stage;
        } else if !are_whole {
            results.breakage = Some(breakage(
                Stage::Report,
                "the test reports are over the limit of 256 MiB or 20,000 files",
            ));
        }
        Ok((results, log))
    }

    /// We stop a script at its deadline, or earlier at the disk limit.
    fn why_stopped(&self, deadline: Instant, otherwise: Stage) -> Stage {
        let is_disk = Instant::now() < deadline
            && self.workspace.guest.incidents().limits.contains_key(&Limit::Disk);
        if is_disk { otherwise } else { Stage::Hang }
    }

    fn script(
        &mut self,
        suite: &Suite,
        script: &str,
        deadline: Instant,
        each: &mut dyn FnMut(&str),
    ) -> Result<(Ended, String)> {
        let (mut log, mut lines, verbose) =
            (Excerpt::new(LOG_BYTES), Lines::default(), self.verbose);
        let mut next_tick = Instant::now();
        let mut take = |line: &str| {
            each(line);
            if verbose {
                event::emit(event::Event::GuestLine(line));
            }
        };
        let ended = self.workspace.guest.run(
            &format!("{}\n{script}", preamble(&self.state, suite)),
            deadline,
            &mut |bytes| {
                log.push(bytes);
                lines.push(bytes, &mut take);
                if !verbose && Instant::now() >= next_tick {
                    next_tick = Instant::now() + TICK_EVERY;
                    event::tick(
                        String::from_utf8_lossy(bytes)
                            .trim_end()
                            .lines()
                            .next_back()
                            .unwrap_or_default(),
                    );
                }
                ControlFlow::Continue(())
            },
        )?;
        lines.finish(take);
        Ok((ended, log.text()))
    }

    /// The output of a script of ours, in the suite's own environment.
    pub fn probe(&mut self, script: &str) -> Result<String> {
        let output = self.workspace.guest.chore(&format!(
            "{}\n{{ {script}\n}} 2>/dev/null; true",
            preamble(&self.state, self.suite)
        ))?;
        Ok(String::from_utf8_lossy(&output).into())
    }
}

/// Names a suite's dependencies and build output. A test command that the user types shares them
/// with the detected suite, and so shares its warm cache.
pub fn state_name(suite: &Suite) -> String {
    suite.state.clone()
}

fn preamble(state: &str, suite: &Suite) -> String {
    let dir = quote(&format!("./{}", suite.dir));
    format!(
        "export OBSERVE_STATE=\"$OBSERVE_HOME/{state}\" OBSERVE_FILES=\"$OBSERVE_INBOX/files\"\n\
         export OBSERVE_REPORTS=\"$OBSERVE_STATE/reports\"\n\
         [ -d \"$OBSERVE_STATE\" ] || mkdir -p \"$OBSERVE_STATE\"\ncd {dir} || exit\n{}",
        suite.prelude
    )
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
