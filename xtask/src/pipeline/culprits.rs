//! Gives each culprit of a report its diff, and the commit that brought it.

use crate::ai::is_private_file;
use crate::change::{Change, History};
use crate::model::{Culprit, Fate, Hunk, Report, SourceFile, Sources};
use crate::text::{clip, count, inert, masked, safe_line, without_credentials};
use std::cell::OnceCell;
use std::collections::HashMap;
use std::time::{Duration, Instant};

const MAX_HUNKS: usize = 4;
const CONTEXT: usize = 2;
/// Of one hunk's removed lines, and of its added ones.
const MAX_LINES: usize = 8;
const MAX_LINE_BYTES: usize = 240;
const MAX_OTHER_COMMITS: usize = 5;
/// After this, no further commit is looked for.
const MAX_TIME: Duration = Duration::from_secs(10);

struct Lookup<'a> {
    change: &'a Change,
    hunks: Vec<Hunk>,
    history: History<'a>,
    renames: OnceCell<HashMap<String, String>>,
    started: Instant,
}

pub fn describe(report: &mut Report, change: &Change) {
    if report.classifications.iter().all(|entry| entry.culprit.is_none()) {
        return;
    }
    let (Ok(hunks), Some(history)) = (change.hunks(), History::of(change)) else { return };
    let mut lookup =
        Lookup { change, hunks, history, renames: OnceCell::new(), started: Instant::now() };
    let mut known = HashMap::new();
    for entry in &mut report.classifications {
        let Some(culprit) = &mut entry.culprit else { continue };
        let places = entry.evidence.culprit_hunks.iter().take(MAX_HUNKS);
        let places: Vec<_> = places.map(|it| (it.at.path.clone(), it.at.line)).collect();
        let described = known.entry(places).or_insert_with_key(|it| lookup.culprit(culprit, it));
        *culprit = described.clone();
    }
}

impl Lookup<'_> {
    fn culprit(&mut self, bare: &Culprit, places: &[(String, u32)]) -> Culprit {
        let find = |(path, line): &(String, u32)| {
            self.hunks.iter().find(|hunk| hunk.path == *path && hunk.line == *line)
        };
        let hunks: Vec<&Hunk> = places.iter().filter_map(find).collect();
        let diff = hunks.iter().map(|hunk| self.diff(hunk, &hunks)).collect();
        let mut culprit = Culprit { diff, ..bare.clone() };
        let mut commits: Vec<String> = Vec::new();
        for hunk in hunks.into_iter().take_while(|_| self.started.elapsed() < MAX_TIME) {
            let mut found = self.history.commits_behind(hunk, is_in_place(self.change, hunk));
            // Another hunk's commit must not pass for that of the first.
            if found.is_empty() {
                break;
            }
            found.retain(|commit| !commits.contains(commit));
            commits.extend(found);
        }
        let change = self.change;
        let is_real = |id: &String| *id != change.head.commit || change.commit.as_ref() == Some(id);
        culprit.uncommitted = !commits.iter().all(is_real);
        culprit.commit = commits.first().cloned().filter(is_real);
        culprit.subject = culprit.commit.iter().map(|id| self.history.subject(id)).collect();
        let others = commits.into_iter().skip(1).filter(is_real);
        culprit.other_commits = others.take(MAX_OTHER_COMMITS).collect();
        culprit
    }

    /// `together` are all the hunks that are shown.
    fn diff(&self, hunk: &Hunk, together: &[&Hunk]) -> String {
        let renames = || self.renames.get_or_init(|| self.change.renames());
        let is_its_move = |new: &&Hunk| renames().get(&new.path) == Some(&hunk.path);
        let old_path = match hunk.fate {
            Fate::Added => renames().get(&hunk.path),
            Fate::Deleted if together.iter().any(is_its_move) => return String::new(),
            _ => None,
        };
        let Some(old_path) = old_path else {
            let remark = match hunk.fate {
                Fate::Added => " (new file)",
                Fate::Deleted => " (deleted)",
                Fate::Edited => "",
            };
            return unified(self.change, hunk, &self.hunks, remark);
        };
        let remark = format!(" (moved from {})", safe_line(old_path, 200));
        let mut edits = self.change.edits_in_moved(old_path, &hunk.path);
        if edits.is_empty() || is_private_file(old_path) {
            edits = vec![Hunk { added: Vec::new(), ..hunk.clone() }];
        }
        let shown = edits.iter().take(MAX_HUNKS);
        shown.map(|edit| unified(self.change, edit, &edits, &remark)).collect()
    }
}

/// Whether the hunk's lines are where it says. One that stands for a whole file has them anywhere.
fn is_in_place(change: &Change, hunk: &Hunk) -> bool {
    let holds = |file: SourceFile, first: u32, lines: &[String]| {
        let mut numbered = (first as usize - 1..).zip(lines);
        numbered.all(|(at, line)| file.line(at).is_some_and(|it| it.trim_end() == line.trim_end()))
    };
    match (&hunk.added[..], &hunk.removed[..]) {
        ([], []) => false,
        ([], removed) => holds(change.read_base(&hunk.path), hunk.old_line, removed),
        (added, _) => holds(change.read(&hunk.path), hunk.line, added),
    }
}

/// The hunk as [`Culprit::diff`] has it. Its context stops short of the other hunks in `all`.
fn unified(change: &Change, hunk: &Hunk, all: &[Hunk], remark: &str) -> String {
    let is_private = is_private_file(&hunk.path);
    let file = change.read(&hunk.path);
    // The lines with the change, from 0. Removed lines come after the line that their hunk names.
    let span = |hunk: &Hunk| {
        let is_after = hunk.added.is_empty() && hunk.old_line > 1;
        let start = hunk.line as usize - usize::from(!is_after);
        start..start + hunk.added.len()
    };
    let own = span(hunk);
    let (mut from, mut to) = (own.start, own.end);
    if !is_private && is_in_place(change, hunk) && own.end <= file.line_count() {
        (from, to) = (from.saturating_sub(CONTEXT), file.line_count().min(to + CONTEXT));
        for other in all.iter().filter(|it| it.path == hunk.path && it.old_line != hunk.old_line) {
            match other.old_line < hunk.old_line {
                true => from = from.max(span(other).end).min(own.start),
                false => to = to.min(span(other).start).max(own.end),
            }
        }
    }
    let has_text = |at: &usize| file.line(*at).is_some_and(|line| !line.trim().is_empty());
    let from = (from..own.start).find(has_text).unwrap_or(own.start);
    let last = (own.end..to).rfind(has_text).filter(|_| hunk.added.len() <= MAX_LINES);
    let to = last.map_or(own.end, |last| last + 1);
    let (before, around) = (own.start - from, own.start - from + to - own.end);
    let mut text = format!(
        "@@ -{},{} +{},{} @@ {}{remark}\n",
        (hunk.old_line as usize).saturating_sub(before),
        around + hunk.removed.len(),
        from + 1,
        to - from,
        safe_line(&hunk.path, 200),
    );
    if is_private {
        return text + "\\ not shown, since such a file holds secrets\n";
    }
    let context = |at| file.line(at).map(|line| marked(' ', line));
    text.extend((from..own.start).filter_map(context));
    for (sign, lines, noun) in [('-', &hunk.removed, "removed"), ('+', &hunk.added, "added")] {
        text.extend(lines.iter().take(MAX_LINES).map(|line| marked(sign, line)));
        if lines.len() > MAX_LINES {
            text +=
                &format!("\\ {}\n", count(lines.len() - MAX_LINES, &format!("more {noun} line")));
        }
    }
    text.extend((own.end..to).filter_map(context));
    text
}

fn marked(sign: char, line: &str) -> String {
    // With room to spare, since a secret that is cut in two is no longer recognised.
    let mut line = clip(&masked(&inert(line)), 8 * MAX_LINE_BYTES);
    // In code, `token = next_token` is no secret.
    if line.contains(|c: char| c.is_ascii_digit() || "\"'@".contains(c)) {
        line = without_credentials(&line);
    }
    format!("{sign}{}\n", clip(&line, MAX_LINE_BYTES))
}
