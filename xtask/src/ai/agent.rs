//! The agent: the CLI finds and runs the suite itself, in the guest.

use super::answer::{Answer, problem_of, report_on, unusable};
use super::ask::silence;
use super::choice::Cli;
use super::tool::Tool;
use super::transcript::{Step, Transcript};
use super::{install, invocation, prompt};
use crate::boundary::Ended;
use crate::config::switch;
use crate::exit::cannot_observe;
use crate::inquiry;
use crate::lab::{GuestSpec, Sandbox};
use crate::model::event::{self, Event, Phase, status};
use crate::model::{Classification, Counts, Mode, Problem, Report, Stream, Verdict};
use crate::text::{count, one_line, quote_all};
use anyhow::Result;
use std::ops::ControlFlow;
use std::time::Instant;

const PROMPT: &str = include_str!("../../prompts/agent.md");
const SCRIPT: &str = include_str!("guest/agent.sh");

pub fn run(cli: &Cli, sandbox: &Sandbox, mut spec: GuestSpec) -> Result<Report> {
    let shows_steps = switch("AI_REVIEW_STREAM")?.unwrap_or(event::is_watched());
    let mut script = install::provide(cli.tool, sandbox, &mut spec)?;
    let command = quote_all([cli.tool.name().to_owned()].into_iter().chain(invocation::agent(cli)));
    if cli.tool == Tool::Claude {
        // Claude would stop a suite after two minutes.
        let millis = sandbox.settings.timeout.as_millis();
        script +=
            &format!("export BASH_DEFAULT_TIMEOUT_MS={millis} BASH_MAX_TIMEOUT_MS={millis}\n");
    }
    script += &format!("set -- {command}\n{SCRIPT}");
    let turns = count(cli.max_turns as usize, "turn");
    status(&format!("{cli} is running the suite, in at most {turns}"));

    let mut transcript = Transcript::new(cli.tool);
    // The clock starts with the guest's first output, so that a slow boot is no stall.
    let (mut last_event, mut has_stalled) = (None, false);
    let mut watch = |stream, chunk: &[u8]| {
        let steps = transcript.push(stream, chunk);
        if shows_steps {
            steps.iter().for_each(show);
        }
        if last_event.is_none() {
            event::phase(Phase::Other, &format!("{cli} is running the suite"));
        }
        let since = last_event.get_or_insert_with(Instant::now);
        if stream == Stream::Out || transcript.running > 0 {
            *since = Instant::now();
        }
        has_stalled |= since.elapsed() > cli.patience;
        transcript.is_out_of_turns |= transcript.turns > cli.max_turns;
        if has_stalled || transcript.is_out_of_turns || transcript.is_refused_for_good() {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    };
    let input = Box::new(std::io::Cursor::new(briefing(cli, sandbox)));
    let finished = sandbox.run_script(&spec, &script, input, &mut watch)?;

    let mut report = report_on(sandbox.change, Mode::Observed, sandbox.backend.isolation());
    report.denied_hosts = finished.denied_hosts;
    report.images.extend(finished.image);
    let was_stopped = has_stalled || transcript.is_out_of_turns || transcript.is_refused_for_good();
    let timed_out = finished.ended == Ended::TimedOut && !was_stopped;
    let outcome = if transcript.is_out_of_turns {
        let cause = format!("{} ran out of turns ({})", cli.tool, cli.max_turns);
        Err(cannot_observe(cause, "raise AI_SUITE_MAX_TURNS"))
    } else if timed_out {
        let cause =
            format!("{} ran out of time ({} s)", cli.tool, sandbox.settings.timeout.as_secs());
        Err(cannot_observe(cause, "raise --timeout or AI_SUITE_TIMEOUT_SECS"))
    } else if has_stalled {
        Err(silence(cli))
    } else {
        let reply = transcript.finish(finished.ended == Ended::Exited(0));
        reply.and_then(|reply| conclude(cli, &reply, transcript.commands, sandbox, &mut report))
    };
    if let Err(error) = outcome {
        let problem = problem_of(&error);
        let hint = denied_model(cli, &report.denied_hosts).unwrap_or(problem.hint);
        report.summary = "The agent did not finish.".into();
        report.problems.push(Problem { hint, timed_out, ..problem });
    }
    report.settle();
    Ok(report)
}

/// A local gateway is admitted only when the user lists it, and a replaced allowlist may lack it.
fn denied_model(cli: &Cli, denied: &[String]) -> Option<String> {
    let is_models = |host: &&String| {
        cli.provider.hosts.iter().any(|rule| rule.covers(host) || rule.to_string() == **host)
    };
    let host = denied.iter().find(is_models)?;
    Some(format!("let the guest reach the model with --allow-host {host}"))
}

/// Holds none of the change's text: the agent reads that with its own tools.
fn briefing(cli: &Cli, sandbox: &Sandbox) -> String {
    let base = match sandbox.change.compared_base() {
        Some(_) => {
            "Its base is the ref `BASE`: `git diff BASE HEAD` shows the change, and \
                    `git worktree add DIR BASE` gives you the code before it."
        }
        None => "There is no base to compare with.",
    };
    prompt::instructions(PROMPT)
        .replace("{{base}}", base)
        .replace("{{reruns}}", &sandbox.settings.reruns.to_string())
        .replace("{{turns}}", &cli.max_turns.to_string())
        .replace("{{seconds}}", &sandbox.settings.timeout.as_secs().to_string())
}

fn show(step: &Step) {
    let (mark, text) = match step {
        Step::Ran(command) => ("$ ", command.as_str()),
        // The answer's JSON follows as the report.
        Step::Said(text) => {
            ("", text.split('{').next().unwrap_or_default().trim_end_matches("```json\n"))
        }
    };
    if !text.trim().is_empty() {
        event::emit(Event::Detail(&format!("{mark}{}", one_line(text, 200))));
    }
}

/// Takes the agent's account into the report, if it is of a run that took place.
fn conclude(
    cli: &Cli,
    reply: &str,
    commands: u32,
    sandbox: &Sandbox,
    report: &mut Report,
) -> Result<()> {
    let tool = cli.tool;
    let answer = Answer::find(reply).map_err(|why| unusable(tool, &why))?;
    let entries =
        answer.classifications(&sandbox.change.head.tree).map_err(|why| unusable(tool, &why))?;
    let counts = &answer.0["tests"];
    let number = |key: &str| counts[key].as_u64().unwrap_or(0).min(u32::MAX.into()) as usize;
    let failed = number("failed").max(entries.len());
    let (passed, skipped) = (number("passed"), number("skipped"));
    let tests = Counts { passed, failed, skipped, ..Counts::default() };
    let claims_a_run = match answer.0["mode"].as_str() {
        Some(mode) => mode.eq_ignore_ascii_case("OBSERVED"),
        None => counts.is_object(),
    };
    if commands == 0 || !claims_a_run || (counts.is_object() && tests.passed + failed == 0) {
        return Err(cannot_observe(
            format!("{tool} ran no test. It says: {}", answer.summary()),
            "allow the hosts that the project needs, or describe its suite in the config",
        ));
    }
    if entries.is_empty() && (failed > 0 || reply.contains("AI_REVIEW_RESULT:CLASSIFIED")) {
        return Err(unusable(tool, "it reports failures and classifies none"));
    }
    let is_blocked = |entry: &&Classification| entry.verdict == Verdict::EnvironmentIssue;
    report.tests = Counts { blocked: entries.iter().filter(is_blocked).count(), ..tests };
    report.classifications = entries;
    inquiry::conclude(report, false, "");
    if !counts.is_object() && report.problems.is_empty() {
        report.summary = format!("{tool} gave no counts. {}", answer.summary());
    }
    report.notes.push(format!("{cli} ran the suite. The counts and verdicts are its own account."));
    Ok(())
}
