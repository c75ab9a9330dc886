//! Runs scripts in a suite's directory and environment: the project's, and our own.

use super::authorities;
use super::workspace::Workspace;
use crate::boundary::{Ended, News};
use crate::ecosystems::Suite;
use crate::model::event::{self, Event};
use crate::model::{Breakage, Failure, Isolation, Limit, Stage};
use crate::text::{Excerpt, Lines, quote, without_credentials};
use anyhow::Result;
use std::ops::ControlFlow;
use std::time::Instant;

const PREAMBLE: &str = include_str!("guest/suite.sh");
const LOG_BYTES: usize = 32 << 10;
const MAX_SHOWN_LINE: usize = 16 << 10;

/// One suite's place in a guest.
pub struct Bench<'a, 'w> {
    pub workspace: &'a mut Workspace<'w>,
    /// As the change has it.
    pub(super) suite: &'a Suite,
}

/// From a script of the project's.
pub(super) enum Heard<'a> {
    Line(&'a str),
    /// A line of the peek's output.
    Glimpse(&'a str),
    Tick,
}

impl<'a, 'w> Bench<'a, 'w> {
    pub fn new(workspace: &'a mut Workspace<'w>, suite: &'a Suite) -> Self {
        Self { workspace, suite }
    }

    pub(super) fn guest_root(&self) -> String {
        self.workspace.guest.layout.guest.workspace.to_string()
    }

    /// Returns why it failed, if it did.
    pub(super) fn step(
        &mut self,
        suite: &Suite,
        stage: Stage,
        script: &str,
        deadline: Instant,
    ) -> Result<Option<Breakage>> {
        let trust = if stage == Stage::Service { "".into() } else { authorities::for_every_tool() };
        let unheard = &mut |_: Heard| ControlFlow::Continue(());
        let (ended, log) = self.script(suite, [&(trust + script), ""], deadline, unheard)?;
        let stage = match ended {
            Ended::Exited(0) => return Ok(None),
            Ended::Exited(_) => stage,
            Ended::TimedOut => self.why_stopped(deadline, stage),
        };
        Ok(Some(breakage(stage, &log)))
    }

    /// We stop a script at its deadline, or earlier at the disk limit.
    pub(super) fn why_stopped(&self, deadline: Instant, otherwise: Stage) -> Stage {
        let is_disk = Instant::now() < deadline
            && self.workspace.guest.incidents().limits.contains_key(&Limit::Disk);
        if is_disk { otherwise } else { Stage::Hang }
    }

    /// Runs the project's code, and returns the start and end of its output. A tick may stop it.
    pub(super) fn script(
        &mut self,
        suite: &Suite,
        [script, peek]: [&str; 2],
        deadline: Instant,
        hear: &mut dyn FnMut(Heard) -> ControlFlow<()>,
    ) -> Result<(Ended, String)> {
        let mut log = Excerpt::new(LOG_BYTES);
        let (mut lines, mut glimpses) = (Lines::default(), Lines::default());
        let verbose = self.workspace.sandbox.settings.verbose;
        let is_on_host = self.is_on_host();
        let mut last_line = String::new();
        let take = |line: &str, hear: &mut dyn FnMut(Heard) -> ControlFlow<()>| {
            let _ = hear(Heard::Line(line));
            if verbose {
                event::emit(Event::GuestLine(&shown(line, is_on_host)));
            }
        };
        let script = format!("{}\n{script}", self.preamble(suite));
        let peek = if peek.is_empty() { String::new() } else { self.directories() + peek };
        let guest = self.workspace.for_project_code();
        let ended = guest.run_peeking(&script, &peek, deadline, &mut |news| {
            match news {
                News::Tick => {
                    if !verbose {
                        // A progress bar starts its line again and again.
                        let latest = last_line.trim_end().rsplit('\r').next().unwrap_or_default();
                        event::tick(&shown(latest, is_on_host));
                    }
                    return hear(Heard::Tick);
                }
                News::Peeked(bytes) => glimpses.push(bytes, |line| {
                    let _ = hear(Heard::Glimpse(line));
                }),
                News::Output(bytes) => {
                    log.push(bytes);
                    lines.push(bytes, |line| {
                        take(line, hear);
                        if !line.trim_ascii().is_empty() && line.len() <= MAX_SHOWN_LINE {
                            line.clone_into(&mut last_line);
                        }
                    });
                }
            }
            ControlFlow::Continue(())
        })?;
        lines.finish(|line| take(line, hear));
        Ok((ended, log.text()))
    }

    /// The output of a script of ours, in the suite's own environment.
    pub(super) fn probe(&mut self, script: &str) -> Result<String> {
        self.probe_as(self.suite, script)
    }

    pub(super) fn probe_as(&mut self, suite: &Suite, script: &str) -> Result<String> {
        let script = format!("{}\n{{ {script}\n}} 2>/dev/null; true", self.preamble(suite));
        Ok(String::from_utf8_lossy(&self.workspace.guest.chore(&script)?).into())
    }

    pub(super) fn fails(&mut self, command: &str) -> Result<bool> {
        Ok(self.probe(&format!("{command} >/dev/null || echo failed"))?.ends_with("failed\n"))
    }

    pub(super) fn is_on_host(&self) -> bool {
        self.workspace.guest.layout.isolation == Isolation::None
    }

    fn directories(&self) -> String {
        format!("export OBSERVE_STATE=\"$OBSERVE_HOME/{}\"\n{PREAMBLE}", self.suite.state)
    }

    pub(super) fn preamble(&self, suite: &Suite) -> String {
        let (state, dir) = (&self.suite.state, quote(&format!("./{}", suite.dir)));
        let prelude = &suite.prelude;
        format!(
            "export OBSERVE_STATE=\"$OBSERVE_HOME/{state}\"\n{PREAMBLE}cd {dir} || exit\n{prelude}"
        )
    }
}

/// On the host a test can print the user's files, whose secrets we know only by their look.
pub(super) fn shown(output: &str, is_on_host: bool) -> String {
    if is_on_host { without_credentials(output) } else { output.into() }
}

pub(super) fn breakage(stage: Stage, log: &str) -> Breakage {
    let lines: Vec<&str> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let errors: Vec<&str> = lines
        .iter()
        .copied()
        .filter(|line| line.to_lowercase().contains("error"))
        .take(4)
        .collect();
    let message = if errors.is_empty() { &lines[lines.len().saturating_sub(4)..] } else { &errors }
        .join("\n");
    let failure = Failure { message, output: log.into(), ..Failure::default() };
    Breakage { stage, failure, location: None, test: None }
}
