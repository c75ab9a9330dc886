//! A person's session in the guest, in the state in which a test runs.

mod patch;
mod subject;

pub use patch::check_destination;
pub use subject::suites;

use super::request::Debugging;
use super::{boots, command};
use crate::boundary::{Ended, LONGEST_SESSION, Reprieve, session};
use crate::ecosystems::Suite;
use crate::exit::{self, cannot_observe};
use crate::lab::{Agenda, Bench, Counterpart, Finder, GuestSpec, Sandbox, Site, Workspace};
use crate::model::event::{self, Event};
use crate::model::{Breakage, Limit, TestCase};
use crate::output::attendant::{self, AtTerminal, OnStreams};
use crate::text::{Excerpt, one_line};
use anyhow::Result;
use std::time::Instant;
use subject::Subject;

/// Of the output of a step that failed.
const SHOWN_BYTES: usize = 4 << 10;
/// What a shell reports when its terminal goes.
const HUNG_UP: u8 = 128 + libc::SIGHUP as u8;

/// Returns the exit status of the shell or the command.
pub fn run(asked: &Debugging, sandbox: &Sandbox) -> Result<u8> {
    let Sandbox { change, settings, backend, .. } = sandbox;
    let finder = Finder::new(change, settings, &asked.test_command, backend.isolation());
    let (side, has_terminal) = (subject::side(asked, change)?, attendant::has_terminal());
    let mut boots =
        boots::group(suites(asked, &finder, change)?, change, settings, backend.isolation());
    boots.iter_mut().for_each(|(spec, _): &mut (GuestSpec, _)| spec.has_terminal = has_terminal);
    let (Subject { suite: ours, case }, mut site) = subject::find(asked, sandbox, &finder, &boots)?;
    let counterpart = asked.is_on_base.then(|| finder.counterpart(change, ours, &side.tree));
    let suite = match &counterpart {
        Some(Counterpart::Own(suite)) => suite,
        Some(Counterpart::Absent) => {
            let cause = format!("the base has no suite {}", ours.name);
            return Err(exit::usage(cause, "leave out --base, or name another with --suite"));
        }
        _ => ours,
    };
    if let Some(lack) = &suite.toolchain.lack {
        return Err(cannot_observe(&lack.cause, &lack.hint));
    }

    let mut bench = Bench::new(Site::workspace(&mut site)?, ours);
    bench.workspace.missing_content().iter().for_each(|note| event::warn(note));
    let version = if asked.is_on_base { "the base" } else { "the change" };
    let failed = bench.ready(suite, (&side.tree, version), Instant::now() + settings.timeout)?;
    let agenda = Agenda {
        case: case.as_ref(),
        reruns_first: asked.test.is_some() && failed.is_none(),
        status: failed.as_ref().filter(|_| asked.test.is_some()).map_or(0, |_| 1),
        command: (!asked.command.is_empty()).then(|| command::line(&asked.command)),
        has_terminal,
        welcome: welcome(asked, suite, case.as_ref()),
    };
    let script = bench.session_script(suite, &side.tree, &agenda)?;
    let workspace = bench.workspace;
    let outset = (has_terminal || asked.patch.is_some()).then(|| workspace.mark_outset());
    let outset = outset.transpose()?;
    event::end_progress();
    failed.iter().for_each(tell_of);
    if let Some(path) = asked.patch.as_ref().filter(|path| path.is_file()) {
        event::warn(&format!("{path} exists, and this session's edits will take its place"));
    }

    let _reprieve = asked.patch.is_some().then(Reprieve::begin);
    let status = attend(workspace, &script, &agenda, sandbox);
    // However the session ended, what was done in it is worth having.
    let saved = outset.map_or(Ok(()), |it| patch::deliver(workspace, &it, asked, &side.tree));
    let status = status?;
    saved.map(|()| status)
}

fn tell_of(failed: &Breakage) {
    for line in Excerpt::of(&failed.failure.output, SHOWN_BYTES).lines() {
        event::emit(Event::GuestLine(line));
    }
    event::warn(&format!("the {} failed; `rerun` tries it again", failed.stage.noun()));
}

fn welcome(asked: &Debugging, suite: &Suite, case: Option<&TestCase>) -> Vec<String> {
    let rerun = case.filter(|_| suite.runner.can_select()).map_or(&suite.line, |case| &case.name);
    let edits = match asked.patch {
        Some(_) => "saves your edits as the patch",
        None => "discards your edits; `debug --patch FILE` would save them",
    };
    vec![
        format!("`rerun [FLAG...]` runs {}", one_line(rerun, 200)),
        format!("`exit` leaves, and {edits}"),
    ]
}

fn attend(
    workspace: &mut Workspace,
    script: &str,
    agenda: &Agenda,
    sandbox: &Sandbox,
) -> Result<u8> {
    let (guest, timeout) = (&mut workspace.guest, sandbox.settings.timeout);
    let (ended, has_left) = if agenda.has_terminal {
        let mut user = AtTerminal::lend()?;
        (
            session::run(guest, script, LONGEST_SESSION, &mut user)?,
            user.was_left().then_some(HUNG_UP),
        )
    } else {
        // A shell that is given nothing to do ends as the test did.
        let opening = if agenda.command.is_none() { "(exit \"$OBSERVE_STATUS\")\n" } else { "" };
        let mut user = OnStreams { opening, ..OnStreams::default() };
        let ended = session::run(guest, script, timeout, &mut user)?;
        user.output.finish();
        (ended, user.is_unread.then_some(command::BROKEN_PIPE))
    };
    let incidents = guest.incidents();
    command::warn_of_denials(&Vec::from_iter(incidents.denied.into_keys()));
    incidents.limits.keys().for_each(|limit| event::warn(&limit.describe()));
    match (ended, Reprieve::status().or(has_left)) {
        (Ended::Exited(status), _) | (_, Some(status)) => Ok(status),
        _ if incidents.limits.contains_key(&Limit::Disk) => {
            Err(cannot_observe(Limit::Disk.describe(), "free some space, or raise `disk_mib`"))
        }
        _ => Err(command::timed_out(if agenda.has_terminal { LONGEST_SESSION } else { timeout })),
    }
}
