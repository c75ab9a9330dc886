//! The few lines of a failure that a person needs first: what went wrong, and where in the project.

mod chain;
mod diagnostic;
mod frames;
mod log;
mod message;
mod places;
mod shorten;
#[cfg(test)]
mod tests;
mod thrown;
mod values;

use super::docket::Docket;
use super::names::undoubled;
use super::subject::Subject;
use crate::model::{Failure, Stage};
use crate::text::{clip, inert, masked, without_credentials};
use frames::Frame;
use places::Places;

const MAX_LINES: usize = 12;
/// In bytes.
const MAX_WIDTH: usize = 240;

pub fn of(docket: &Docket, subject: &Subject) -> String {
    let places = Places {
        read: &|path| docket.sources.read(path),
        root: &docket.brief.root,
        dir: &docket.brief.dir,
        test_file: subject.location.as_ref().map_or("", |at| &at.path),
        is_doc_test: undoubled(&subject.test).ends_with("(doc)"),
    };
    excerpt(&subject.failure, subject.stage(), &places)
}

fn excerpt(failure: &Failure, stage: Option<Stage>, places: &Places) -> String {
    let [message, output] = [&failure.message, failure.text()].map(safe_to_cut);
    let [message, output] = [&message, &output].map(|text| Vec::from_iter(text.lines()));
    let (said, trace) = match stage {
        Some(Stage::Report) => (message::tidy(message), Vec::new()),
        Some(Stage::Hang) => of_hang(&message, &output, places),
        _ => {
            // A runner's reporter may have told of its own crash.
            let is_log = stage.is_some_and(|it| it != Stage::Crash) || log::is_summary(&message);
            let starts_with_error = message.first().is_some_and(|it| it.starts_with("error"));
            let may_not_compile = is_log || failure.is_load_error || starts_with_error;
            let compiled = may_not_compile.then(|| diagnostic::first(&output, places)).flatten();
            compiled.unwrap_or_else(|| of_failure(&message, &output, is_log, places))
        }
    };
    let shown = |line: &String| match places.relative(line) {
        long if long.len() > MAX_WIDTH / 2 => without_credentials(&long),
        short => short,
    };
    let said = said.iter().map(shown).collect();
    let lines = shorten::to(MAX_LINES - trace.len(), MAX_WIDTH, said).into_iter();
    let lines = lines.chain(trace.iter().map(shown));
    lines.map(|line| clip(line.trim_end(), MAX_WIDTH)).collect::<Vec<_>>().join("\n")
}

/// What went wrong, which may be shortened, and the lines that say where.
type Parts = (Vec<String>, Vec<String>);

fn of_failure(message: &[&str], output: &[&str], is_log: bool, places: &Places) -> Parts {
    let (own, cause) = chain::split(output);
    let (mut said, frames, ending) = match is_log.then(|| thrown::find(own)) {
        None => (message::statement(message, output), frames::of(own, places), None),
        Some(None) => (log::statement(message, own), frames::of(own, places), None),
        // The exception may not be what ended the run.
        Some(Some(it)) => (it.said, frames::of(it.trace, places), log::early_end(message)),
    };
    said.extend(unsaid_assertion(&said, frames.first(), places));
    let mut trace = frames::lines(&frames);
    if let Some(cause) = cause.filter(|cause| !said.contains(&cause.said)) {
        trace.push(format!("{} {}", cause.link, cause.said));
        trace.extend(frames::of(cause.trace, places).first().map(Frame::line));
    }
    trace.extend(ending);
    (said, trace)
}

/// Only a runner that has stopped a test itself knows where that was waiting.
fn of_hang(message: &[&str], log: &[&str], places: &Places) -> Parts {
    match thrown::find(log).filter(|thrown| thrown.said[0].contains("timed out")) {
        Some(thrown) => (thrown.said, frames::lines(&frames::of(thrown.trace, places))),
        None => (log::last_words(message, log), Vec::new()),
    }
}

/// A secret can no longer be told by its look once it is cut. The same goes for a long line.
fn safe_to_cut(text: &str) -> String {
    let text = masked(&inert(text));
    if text.contains("PRIVATE KEY-----") { without_credentials(&text) } else { text }
}

/// The line of code, for a failure that says no more than `AssertionError`.
fn unsaid_assertion(said: &[String], frame: Option<&Frame>, places: &Places) -> Option<String> {
    let frame = frame.filter(|_| matches!(said, [only] if !only.contains(' ')))?;
    let file = (places.read)(&frame.path);
    Some(format!("  {}", safe_to_cut(file.line(frame.number as usize - 1)?.trim())))
}
