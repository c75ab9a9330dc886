//! One cause of failures, as rows for a terminal.

use super::causes::{Cause, excerpt, names, origin, place};
use super::layout::{Row, USUAL_WIDTH, height, listed, squeezed};
use super::terminal::{BOLD, DIM, GREEN, PLAIN, RED, YELLOW};
use crate::model::{Classification, Verdict, label};
use crate::text::{count, safe_line};
use anstyle::Style;

const LABEL_WIDTH: usize = 11;
const TEXT_WIDTH: usize = USUAL_WIDTH - LABEL_WIDTH;

/// How many lines each part of an entry may take.
#[derive(Clone, Copy)]
pub struct Room {
    pub tests: usize,
    pub diff: usize,
    pub excerpt: usize,
    /// In bytes.
    pub why: usize,
    pub next: usize,
}

impl Room {
    pub const ALL: Self = Self { tests: usize::MAX, diff: 200, excerpt: 60, why: 1200, next: 1200 };
    pub const FULL: Self = Self { tests: 5, diff: 24, excerpt: 16, ..Self::ALL };
    pub const TIGHT: Self = Self { tests: 1, diff: 5, excerpt: 3, why: 0, next: 2 * TEXT_WIDTH };
}

pub fn rows(cause: &Cause, room: Room) -> Vec<Row> {
    let first = cause.first;
    let mut rows = vec![Row::blank(), heading(cause)];
    rows.extend(tests(cause, room.tests));
    rows.extend(quoted(&excerpt(first, room.excerpt), room.excerpt + 1));
    if let Some(culprit) = &first.culprit {
        rows.extend(field("culprit", &place(&culprit.path, culprit.line), 300));
        rows.extend(field("commit", &origin(culprit).unwrap_or_default(), 300));
        rows.extend(diff(&culprit.diff, &culprit.path, room.diff));
    }
    rows.extend(field("why", &first.rationale, room.why));
    rows.extend(field("next", &first.advice, room.next));
    if !first.command.is_empty() {
        rows.push(Row::verbatim(&padded("debug"), &[(BOLD, &first.command)]));
    }
    rows
}

/// For a failure that is not the change's: what it is, and its remedy.
pub fn short(cause: &Cause) -> Vec<Row> {
    let mut rows = vec![Row::blank(), heading(cause)];
    rows.extend(tests(cause, 1));
    rows.extend(field("why", &cause.first.rationale, 400));
    rows.extend(field("next", &cause.first.advice, 400));
    rows
}

pub fn one_line(cause: &Cause) -> Row {
    let first = cause.first;
    let at =
        first.culprit.as_ref().map(|it| format!("  {}", squeezed(&place(&it.path, it.line), 30)));
    let (verdict, at) = (format!("{:<17}", label(first.verdict)), at.unwrap_or_default());
    let tests = listed(names(&cause.all), USUAL_WIDTH - verdict.len() - 1 - at.chars().count());
    Row::new(&[(style(first), &verdict), (PLAIN, " "), (BOLD, &tests), (PLAIN, &at)])
}

pub fn field(name: &str, text: &str, limit: usize) -> Option<Row> {
    let text = Some(safe_line(text, limit)).filter(|text| limit > 0 && !text.is_empty())?;
    Some(Row::labelled(&padded(name), &[(PLAIN, &text)]))
}

/// Lines of output. Long ones are cut short if that is what it takes to stay near `limit` lines.
pub fn quoted(lines: &[String], limit: usize) -> Vec<Row> {
    let row = |line: &str| Row::quoted("  | ", PLAIN, line);
    let whole: Vec<Row> = lines.iter().map(|line| row(line)).collect();
    if height(&whole) <= limit + limit / 2 {
        return whole;
    }
    lines.iter().map(|line| row(&squeezed(line, USUAL_WIDTH - 4))).collect()
}

fn padded(name: &str) -> String {
    format!("  {name:<0$}", LABEL_WIDTH - 2)
}

fn style(entry: &Classification) -> Style {
    match entry.verdict {
        Verdict::ApplicationBug | Verdict::TestBug if entry.in_scope => RED,
        _ => YELLOW,
    }
}

fn heading(Cause { first, all }: &Cause) -> Row {
    let scope = if first.in_scope { "this change" } else { "not this change" };
    let number = if all.len() > 1 { format!(", {} tests", all.len()) } else { String::new() };
    let remark = format!("  {scope}, {} confidence{number}", label(first.confidence));
    Row::new(&[(style(first), &label(first.verdict)), (PLAIN, &remark)])
}

/// The test whose excerpt follows comes first.
fn tests(Cause { all, .. }: &Cause, limit: usize) -> Vec<Row> {
    if limit == 1 && all.len() > 1 {
        return vec![Row::labelled(&padded("test"), &[(BOLD, &listed(names(all), TEXT_WIDTH))])];
    }
    let (own_rows, rest) = all.split_at(if all.len() > limit { limit - 1 } else { all.len() });
    let row = |(index, entry): (usize, &&Classification)| {
        let at = Some(place(&entry.path, entry.line)).filter(|at| !at.is_empty());
        let (name, at) = (safe_line(&entry.test, 2000), at.map(|at| format!("  {at}")));
        // The others are only named, on a line each.
        let is_whole = index == 0 || limit == Room::ALL.tests;
        let at = at.filter(|at| is_whole || name.len() + at.len() <= TEXT_WIDTH);
        let name = squeezed(&name, if is_whole { 2 * TEXT_WIDTH } else { TEXT_WIDTH });
        Row::labelled(&padded("test"), &[(BOLD, &name), (PLAIN, &at.unwrap_or_default())])
    };
    let more = (!rest.is_empty()).then(|| field("", &format!("and {} more", rest.len()), 40));
    own_rows.iter().enumerate().map(row).chain(more.flatten()).collect()
}

/// The lines that the change has are numbered.
fn diff(unified: &str, culprit_path: &str, limit: usize) -> Vec<Row> {
    let has_room_for_context = unified.lines().count() <= limit + 1;
    let (mut rows, mut number) = (Vec::new(), 0u32);
    let gutter = |number: &str| format!("  {number:>6} | ");
    let remark = |text: &str| Row::quoted(&gutter(""), DIM, &safe_line(text, 450));
    for line in unified.lines() {
        match (line.split_at_checked(1), header(line)) {
            (_, Some((first, title))) => {
                number = first;
                let is_known = rows.is_empty() && title == safe_line(culprit_path, 200);
                rows.extend((!is_known).then(|| remark(title)));
            }
            (Some(("-", code)), _) => {
                rows.push(Row::quoted(&gutter(""), RED, &format!("- {code}")))
            }
            (Some((sign @ ("+" | " "), code)), _) => {
                let (style, text) =
                    (if sign == "+" { GREEN } else { PLAIN }, format!("{sign} {code}"));
                let row = Row::quoted(&gutter(&number.to_string()), style, text.trim_end());
                rows.extend((sign == "+" || has_room_for_context).then_some(row));
                number = number.saturating_add(1);
            }
            _ => rows.push(remark(&format!("… {}", line.trim_start_matches('\\')))),
        }
    }
    let mut used = 0;
    let fits = |row: &&Row| {
        used += height(std::slice::from_ref(row));
        used <= limit
    };
    let shown = rows.iter().take_while(fits).count().max(2);
    if let Some(more @ 2..) = rows.len().checked_sub(shown) {
        rows.truncate(shown);
        rows.push(remark(&format!("… {}", count(more, "more line"))));
    }
    rows
}

/// The 3 and the title of `@@ -1,2 +3,4 @@ TITLE`.
fn header(line: &str) -> Option<(u32, &str)> {
    let (ranges, title) = line.strip_prefix("@@ -")?.split_once(" @@ ")?;
    Some((ranges.split_once(" +")?.1.split(',').next()?.parse().ok()?, title))
}
