//! What `show` prints of the last report.

use super::causes::Cause;
use super::entry::{self, Room};
use super::layout::{Row, print};
use super::screen;
use super::terminal::{BOLD, DIM, OUT, PLAIN, YELLOW};
use crate::model::{Classification, OnBase, Report, Status, Symptom};
use crate::text::{count, safe_line};
use std::time::{Duration, SystemTime};

/// When a report was made, and of what.
pub struct Occasion<'a> {
    pub time: SystemTime,
    pub subject: &'a str,
    /// What HEAD was then and is now, if they differ.
    pub moved: Option<[&'a str; 2]>,
    pub has_uncommitted_edits: bool,
}

pub fn report(report: &Report, occasion: &Occasion, is_whole: bool) {
    print(&[opening(occasion)]);
    print(&screen::rows(report, is_whole));
    print(&staleness(occasion));
}

/// The failure's entry, and all that it printed on each side.
pub fn failure(failure: &Classification, occasion: &Occasion) {
    print(&[opening(occasion)]);
    print(&entry::rows(&Cause { first: failure, all: vec![failure] }, Room::ALL));
    let nothing = match failure.evidence.symptom {
        Symptom::Missing => "It did not run.",
        Symptom::Skipped => "It was skipped.",
        _ => "It printed nothing.",
    };
    side("With the change", &failure.whole_output.with_change, nothing);
    let (base, output) = (failure.evidence.base, &failure.whole_output.on_base);
    let passes = base == OnBase::Passes && !output.trim().is_empty();
    side(
        if passes { "On the base, where it passes" } else { "On the base" },
        output,
        without_output(base),
    );
    print(&staleness(occasion));
}

/// Of a test that has no entry.
pub fn other_test(name: &str, status: Status, occasion: &Occasion) {
    let outcome = match status {
        Status::Passed => " passed, so no output of it is kept.",
        Status::Skipped => " was skipped.",
        Status::Failed | Status::Flaky => " failed, and the report has no entry for it.",
    };
    let row = Row::new(&[(BOLD, &safe_line(name, 2000)), (PLAIN, outcome)]);
    print(&[opening(occasion), Row::blank(), row]);
    print(&staleness(occasion));
}

fn side(title: &str, output: &str, for_want_of_it: &str) {
    print(&[Row::blank(), Row::text(BOLD, &format!("--- {title} ---"))]);
    match output.trim() {
        "" => print(&[Row::text(PLAIN, for_want_of_it)]),
        _ => OUT.line(output.trim_matches('\n')),
    }
}

fn without_output(base: OnBase) -> &'static str {
    match base {
        OnBase::Passes => "It passes there, and nothing that it printed was kept.",
        OnBase::Absent => "The base does not run it: it is new, or skipped there.",
        OnBase::NoBase => "There was no base to compare with.",
        OnBase::Unknown => "The base gave no result for it.",
        OnBase::FailsTheSameWay => "It fails the same way there.",
        OnBase::FailsDifferently => "It fails there too, in another way, and no output was kept.",
    }
}

fn opening(Occasion { time, subject, .. }: &Occasion) -> Row {
    let age = ago(time.elapsed().unwrap_or_default());
    let (time, subject) = (humantime::format_rfc3339_seconds(*time), safe_line(subject, 600));
    Row::text(DIM, &format!("The last report, from {age} ({time}), is of {subject}."))
}

fn ago(age: Duration) -> String {
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let unit = units.into_iter().find(|(seconds, _)| age.as_secs() >= *seconds);
    let (seconds, name) = unit.unwrap_or((1, "second"));
    format!("{} ago", count((age.as_secs() / seconds) as usize, name))
}

/// It comes last, since an old report's last line says nothing of what would be pushed now.
fn staleness(occasion: &Occasion) -> Vec<Row> {
    let short = |id: &str| safe_line(id.get(..9).unwrap_or(id), 20);
    let text = match occasion.moved.map(|commits| commits.map(short)) {
        Some([then, now]) => {
            format!("HEAD has moved since, from {then} to {now}. Test again before you push.")
        }
        None if occasion.has_uncommitted_edits => {
            "That is of the uncommitted edits as they were then. Test again if they have changed."
                .into()
        }
        None => return Vec::new(),
    };
    vec![Row::blank(), Row::text(YELLOW.bold(), &text)]
}
