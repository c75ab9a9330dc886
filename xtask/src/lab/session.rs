//! Readies a guest for a person: the state in which a trial's tests start, and `rerun`.

use super::authorities;
use super::commentary::Commentary;
use super::layer::StepId;
use super::steps::Bench;
use crate::change::Tree;
use crate::config::var;
use crate::ecosystems::{Selection, Suite};
use crate::model::event::Phase;
use crate::model::{Breakage, Stage, TestCase};
use crate::text::{quote, quote_all};
use anyhow::Result;
use std::time::{Duration, Instant};

const RERUN: &str = include_str!("guest/rerun.sh");
const LEAVINGS: &str = include_str!("guest/leavings.sh");
const FUNCTIONS: &str = include_str!("guest/shell.sh");
const STARTUP: &str = include_str!("guest/shellrc.sh");
const SPARE_EDITOR: &str = "#!/bin/sh\nexec \"$OBSERVE_INBOX/editor/loader\" \"$OBSERVE_INBOX/editor/busybox\" vi \"$@\"\n";

/// What a session does.
pub struct Agenda<'a> {
    /// What `rerun` runs, if not the whole suite.
    pub case: Option<&'a TestCase>,
    pub reruns_first: bool,
    /// What a shell that is given nothing to do ends with, unless the test has run.
    pub status: u8,
    /// In place of a shell.
    pub command: Option<String>,
    pub has_terminal: bool,
    /// Lines for above an interactive shell's first prompt.
    pub welcome: Vec<String>,
}

impl Bench<'_, '_> {
    /// `suite` is as `tree` has it. Returns the step that failed, which `rerun` then begins with.
    pub fn ready(
        &mut self,
        suite: &Suite,
        (tree, version): (&Tree, &str),
        deadline: Instant,
    ) -> Result<Option<Breakage>> {
        let ids = StepId::all_of(suite, &self.suite.state);
        let mut commentary = Commentary::new(&self.suite.name, version, None, None);
        commentary.enter(Phase::Restore);
        self.workspace.restore(tree, &self.suite.state, &ids)?;
        let next_second = Instant::now() + Duration::from_secs(1);
        self.send_files(suite)?;
        commentary.enter(Phase::SetUp);
        let mut failed = self.set_up(suite, ids, deadline)?;
        let is_set_up = failed.is_none();
        if is_set_up {
            failed = self.bring_up(suite, Stage::Build, deadline, &mut commentary)?;
        }
        self.mark(if is_set_up { "set-up" } else { "" })?;
        if !self.is_on_host() {
            let layout = &self.workspace.guest.layout;
            let temporary = Vec::from_iter(layout.temporary.iter().map(|dir| format!("/{dir}")));
            layout.send(
                "session/leavings",
                format!("temporary='{}'\n{LEAVINGS}", temporary.join(" ")),
            )?;
        }
        if failed.is_none() && !suite.services.is_empty() {
            self.take_stock("before")?;
            failed = self.bring_up(suite, Stage::Service, deadline, &mut commentary)?;
            self.take_stock("after")?;
            self.mark(if failed.is_none() { "services" } else { "" })?;
        }
        // Python takes a source of the same size and second for the one that it has compiled.
        std::thread::sleep(next_second.saturating_duration_since(Instant::now()));
        Ok(failed)
    }

    /// Tells `rerun` that a step is done.
    fn mark(&mut self, step: &str) -> Result<()> {
        let marks = "mkdir -p \"$OBSERVE_HOME/session\" && cd \"$OBSERVE_HOME/session\"";
        self.workspace.guest.chore(&format!("{marks} && touch seen {step}")).map(drop)
    }

    fn take_stock(&mut self, when: &str) -> Result<()> {
        if !self.is_on_host() {
            self.workspace
                .guest
                .chore(&format!("sh \"$OBSERVE_INBOX/session/leavings\" {when} services"))?;
        }
        Ok(())
    }

    /// Sends what a session needs, and returns its script.
    pub fn session_script(
        &mut self,
        suite: &Suite,
        tree: &Tree,
        agenda: &Agenda,
    ) -> Result<String> {
        let (layout, preamble) = (&self.workspace.guest.layout, self.preamble(suite));
        let enter = format!("cd \"$OBSERVE_ROOT\" || exit\n{preamble}\n");
        for (name, script) in steps(suite, agenda.case).iter().filter(|(_, it)| !it.is_empty()) {
            layout.send(&format!("session/{name}"), format!("{enter}{script}\n"))?;
        }
        let tracked = tree.raw_paths().flat_map(|path| [b"./", path, b"\0"].concat());
        layout.send("session/tracked", Vec::from_iter(tracked))?;
        layout.send("session/rc", STARTUP)?;
        layout.send_program("session/bin/rerun", RERUN)?;
        layout.send_program("session/spare/vi", SPARE_EDITOR)?;
        Ok(format!("{enter}{FUNCTIONS}{}", ending(agenda)))
    }
}

/// The scripts of `rerun`, by name.
fn steps(suite: &Suite, case: Option<&TestCase>) -> [(&'static str, String); 5] {
    let in_turn = |scripts: Vec<&String>| {
        let trust = authorities::for_every_tool();
        scripts
            .iter()
            .map(|script| format!("({trust}{script}\n)\n[ $? = 0 ] || exit 1\n"))
            .collect()
    };
    let set_up = |is_shared| {
        let steps = suite.setup.iter().filter(|step| step.sharing.is_some() == is_shared);
        in_turn(steps.map(|step| &step.script).collect())
    };
    // A service leads a process group, as in a trial, and so Ctrl-C spares it. Only in `wait`
    // does a shell heed Ctrl-C before its child ends, which that of a stuck service never does.
    let start = |command: &String| {
        format!(
            "$(command -v setsid) sh \"$OBSERVE_FILES/service.sh\" {} &\nwait $! || exit\n",
            quote(command)
        )
    };
    let case = case.filter(|_| suite.runner.can_select());
    let test = suite.runner.script_by_hand(case).unwrap_or_else(|| {
        let refusal = quote(&format!(
            "rerun: this suite takes no flags here; its command is: {}",
            suite.line
        ));
        let script = suite.runner.script(Selection::one_or_all(&case));
        format!("[ $# = 0 ] || {{ echo {refusal} >&2; exit 2; }}\n{script}")
    });
    [
        ("shared-set-up", set_up(true)),
        ("own-set-up", set_up(false)),
        ("build", in_turn(suite.build.iter().collect())),
        ("services", suite.services.iter().map(start).collect()),
        ("test", format!("rm -f -- {}\n{test}", suite.runner.reports().join(" "))),
    ]
}

fn ending(agenda: &Agenda) -> String {
    let mut script = format!("export OBSERVE_STATUS={}\n", agenda.status);
    if agenda.has_terminal {
        script += &format!("use_terminal {}\n", quote(&var("TERM").unwrap_or_default()));
        script.extend(var("NO_COLOR").map(|_| "export NO_COLOR=1\n"));
    }
    if agenda.reruns_first {
        // What comes on a pipe is for the shell or the command, and stdout is the command's alone.
        let streams = match (agenda.has_terminal, &agenda.command) {
            (true, _) => "",
            (false, None) => "</dev/null",
            (false, Some(_)) => "</dev/null >&2",
        };
        // The build and the services are fresh. Ctrl-C ends the test, and not the session.
        script += &format!(
            "true >\"$OBSERVE_HOME/session/fresh\"\ntrap : INT QUIT\nrerun {streams}\n\
             OBSERVE_STATUS=$?\ntrap - INT QUIT\n"
        );
    }
    match &agenda.command {
        Some(command) => script + &format!("exec sh -c {}", quote(command)),
        None if agenda.has_terminal => {
            script + &format!("start_shell {}", quote_all(&agenda.welcome))
        }
        None => script + "exec sh",
    }
}
