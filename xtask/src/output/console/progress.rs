//! How far a run has come, in words: as the rows of a live area, or as one line for a log.

use crate::model::event::{Counts, Phase};
use crate::output::terminal::{BOLD, DIM, GREEN, PLAIN, RED, YELLOW};
use anstyle::Style;
use std::time::Duration;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Labels end at this column, as Cargo's do.
const GUTTER: usize = 12;
/// Fewer columns leave no room for the gutter.
const NARROW: usize = 50;
const MAX_BAR: usize = 24;
const MIN_BAR: usize = 8;
/// A test that is quicker is shown without its time.
const NOTICEABLE: Duration = Duration::from_secs(2);

/// Its text is masked, inert and on one line.
#[derive(Default)]
pub struct Progress {
    pub phase: Phase,
    pub subject: String,
    /// Why the inquiry runs this trial.
    pub purpose: String,
    pub counts: Option<Counts>,
    pub total: Option<usize>,
    pub running: Option<(String, Duration)>,
    pub last_line: String,
}

pub type Row = Vec<(Style, String)>;

impl Progress {
    /// No row is wider than `width`.
    pub fn rows(&self, elapsed: Duration, width: usize) -> Vec<Row> {
        let indent = " ".repeat(if width < NARROW { 1 } else { GUTTER + 1 });
        let room = width.saturating_sub(indent.len());
        let mut rows = vec![vec![
            (GREEN.bold(), label(verb(self.phase), width)),
            (DIM, format!("[{}] ", clock(elapsed))),
            (PLAIN, self.subject.clone()),
        ]];
        let mut add = |row: Row| rows.push([vec![(PLAIN, indent.clone())], row].concat());
        if !self.purpose.is_empty() {
            add(vec![(BOLD, self.purpose.clone())]);
        }
        if let Some(counts) = self.counts {
            let words = self.count_words(counts);
            let left = room.saturating_sub(words.iter().map(|(_, text)| text.width()).sum());
            let bar = self.total(counts).and_then(|total| bar(counts.ended(), total, left));
            add(bar.map(|bar| (PLAIN, bar)).into_iter().chain(words).collect());
        }
        if let Some(doing) = self.doing(room) {
            add(vec![(DIM, doing)]);
        }
        rows.into_iter().map(|row| cut(row, width)).collect()
    }

    pub fn line(&self, elapsed: Duration) -> String {
        let words = |it| self.count_words(it).into_iter().map(|(_, text)| text).collect();
        let parts = [
            self.subject.clone(),
            self.purpose.clone(),
            self.counts.map(words).unwrap_or_default(),
            self.doing(160).unwrap_or_default(),
        ];
        let parts = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty()));
        format!("[{}] {}: {}", clock(elapsed), verb(self.phase).to_lowercase(), parts.join("; "))
    }

    /// The base's count says nothing once the change has outrun it.
    fn total(&self, counts: Counts) -> Option<usize> {
        self.total.filter(|&total| total >= counts.ended().max(1))
    }

    fn count_words(&self, counts: Counts) -> Row {
        let share =
            self.total(counts).map(|total| (PLAIN, format!("{}/{total}: ", counts.ended())));
        let mut row = Vec::from_iter(share);
        row.push((GREEN, format!("{} passed", counts.passed)));
        for (style, count, word) in
            [(RED, counts.failed, "failed"), (YELLOW, counts.skipped, "skipped")]
        {
            if count > 0 {
                row.extend([(PLAIN, ", ".into()), (style, format!("{count} {word}"))]);
            }
        }
        row
    }

    /// The test that is running or, without counts, the last line of output.
    fn doing(&self, room: usize) -> Option<String> {
        match &self.running {
            Some((name, time)) if *time < NOTICEABLE => Some(shortened(name, room)),
            Some((name, time)) => {
                let time = format!(" ({} s)", time.as_secs());
                Some(shortened(name, room.saturating_sub(time.len())) + &time)
            }
            None if self.counts.is_some() || self.last_line.is_empty() => None,
            None => Some(shortened(&self.last_line, room)),
        }
    }
}

/// A row that stays, such as `FAIL name`.
pub fn lasting(style: Style, word: &str, aside: &str, name: &str, width: usize) -> Row {
    let word = label(word, width);
    let name = shortened(name, width.saturating_sub(word.len() + aside.len()));
    cut(vec![(style.bold(), word), (PLAIN, aside.into()), (PLAIN, name)], width)
}

fn label(word: &str, width: usize) -> String {
    if width < NARROW { format!(" {word} ") } else { format!("{word:>GUTTER$} ") }
}

fn verb(phase: Phase) -> &'static str {
    match phase {
        Phase::Other => "Working",
        Phase::Image => "Fetching",
        Phase::Sandbox => "Preparing",
        Phase::Restore => "Resetting",
        Phase::SetUp => "Setting up",
        Phase::Build => "Building",
        Phase::Services => "Starting",
        Phase::Tests => "Testing",
    }
}

fn clock(elapsed: Duration) -> String {
    format!("{}:{:02}", elapsed.as_secs() / 60, elapsed.as_secs() % 60)
}

/// With its brackets and a space, if it fits in `room`.
fn bar(ended: usize, total: usize, room: usize) -> Option<String> {
    let cells = Some(room.saturating_sub(3).min(MAX_BAR)).filter(|&cells| cells >= MIN_BAR)?;
    let done = "=".repeat(ended.saturating_mul(cells) / total);
    Some(format!("[{:cells$.cells$}] ", done + ">"))
}

/// Terminals disagree on joined characters, so each counts by itself, and one that asks for an
/// emoji's look counts for the column that it may add.
fn columns(c: char) -> usize {
    if c == '\u{fe0f}' { 1 } else { c.width().unwrap_or(0) }
}

fn width_of(text: &str) -> usize {
    text.chars().map(columns).sum()
}

/// The bytes of as many characters as fit.
fn fitting(chars: impl Iterator<Item = char>, mut room: usize) -> usize {
    let fits = |c: &char| room.checked_sub(columns(*c)).map(|left| room = left).is_some();
    chars.take_while(fits).map(char::len_utf8).sum()
}

/// Loses its middle, since names differ at their ends.
fn shortened(text: &str, room: usize) -> String {
    if width_of(text) <= room {
        return text.into();
    }
    let Some(room) = room.checked_sub(1) else { return String::new() };
    let (start, end) =
        (fitting(text.chars(), room / 3), fitting(text.chars().rev(), room - room / 3));
    format!("{}…{}", &text[..start], &text[text.len() - end..])
}

fn cut(mut row: Row, width: usize) -> Row {
    if row.iter().map(|(_, text)| width_of(text)).sum::<usize>() <= width {
        return row;
    }
    let mut room = width.saturating_sub(1);
    for (_, text) in &mut row {
        let end = fitting(text.chars(), room);
        room = if end < text.len() { 0 } else { room - width_of(text) };
        text.truncate(end);
    }
    row.extend((width > 0).then(|| (PLAIN, "…".into())));
    row
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const ELAPSED: Duration = Duration::from_secs(83);

    fn testing() -> Progress {
        Progress {
            phase: Phase::Tests,
            subject: "pytest, on HEAD".into(),
            counts: Some(Counts { passed: 42, failed: 2, skipped: 1 }),
            total: Some(120),
            running: Some(("tests/test_cart.py::test_数量[large]".into(), Duration::from_secs(4))),
            last_line: "....F..".into(),
            ..Progress::default()
        }
    }

    fn text(row: Row) -> String {
        row.into_iter().map(|(_, text)| text).collect()
    }

    fn drawn(progress: &Progress, width: usize) -> String {
        progress.rows(ELAPSED, width).into_iter().map(|row| format!("|{}\n", text(row))).collect()
    }

    #[test]
    fn the_area_gives_way_as_the_terminal_narrows() {
        insta::assert_snapshot!([79, 55, 29, 9].map(|width| drawn(&testing(), width)).concat(), @"
        |     Testing [1:23] pytest, on HEAD
        |             [=========>              ] 45/120: 42 passed, 2 failed, 1 skipped
        |             tests/test_cart.py::test_数量[large] (4 s)
        |     Testing [1:23] pytest, on HEAD
        |             45/120: 42 passed, 2 failed, 1 skipped
        |             tests/test_cart.py::test_数量[large] (4 s)
        | Testing [1:23] pytest, on H…
        | 45/120: 42 passed, 2 failed…
        | tests/t…st_数量[large] (4 s)
        | Testing…
        | 45/120:…
        | …] (4 s)
        ");
    }

    #[test]
    fn only_what_is_known_is_shown() {
        let outrun = Progress { total: Some(44), running: None, ..testing() };
        let purpose = "looking for the culprit, step 3".into();
        let uncounted = Progress { counts: None, running: None, purpose, ..testing() };
        insta::assert_snapshot!(drawn(&outrun, 79) + &drawn(&uncounted, 79), @"
        |     Testing [1:23] pytest, on HEAD
        |             42 passed, 2 failed, 1 skipped
        |     Testing [1:23] pytest, on HEAD
        |             looking for the culprit, step 3
        |             ....F..
        ");
        let lines = [testing(), outrun, uncounted].map(|it| it.line(ELAPSED));
        insta::assert_snapshot!(lines.join("\n"), @"
        [1:23] testing: pytest, on HEAD; 45/120: 42 passed, 2 failed, 1 skipped; tests/test_cart.py::test_数量[large] (4 s)
        [1:23] testing: pytest, on HEAD; 42 passed, 2 failed, 1 skipped
        [1:23] testing: pytest, on HEAD; looking for the culprit, step 3; ....F..
        ");
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(500))]

        #[test]
        fn no_row_is_wider_than_the_terminal(
            name in "(a|数|e\u{301}|❤\u{fe0f}|🦀| ){0,60}",
            width in 0usize..100,
            passed: usize,
            total: Option<usize>,
        ) {
            let progress = Progress {
                subject: name.clone(),
                purpose: name.clone(),
                counts: Some(Counts { passed, failed: 1, skipped: 0 }),
                total,
                running: Some((name.clone(), ELAPSED)),
                ..testing()
            };
            let slow = lasting(YELLOW, "SLOW", "[> 10s] ", &name, width);
            for row in progress.rows(ELAPSED, width).into_iter().chain([slow]) {
                prop_assert!(text(row).width() <= width);
            }
        }
    }
}
