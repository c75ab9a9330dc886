//! Which lines of a long statement to keep: its start, the values, and what differs.

use super::values::{self, is_legend, is_value, sign};

/// At most `room` lines, with `…` where some are left out. `width` is where the caller cuts a line.
pub fn to(room: usize, width: usize, mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > room {
        values::as_diff(&mut lines);
    }
    values::align(&mut lines, width);
    if lines.len() <= room {
        return lines;
    }
    let mut order =
        Vec::from_iter(ranks(&lines).into_iter().zip(0..).filter_map(|(it, at)| Some((it?, at))));
    order.sort();
    // The marks of the gaps take room too.
    let mut choices = (1..=room.min(order.len())).rev().map(|number| {
        let mut kept = Vec::from_iter(order[..number].iter().map(|(_, at)| *at));
        kept.sort();
        with_gaps(&lines, &kept)
    });
    choices.find(|shown| shown.len() <= room).unwrap_or_default()
}

/// The lower, the sooner a line is kept. A diff's unchanged lines have none, but for the nearest.
fn ranks(lines: &[String]) -> Vec<Option<usize>> {
    const CONTEXT: usize = 1 << 20;
    let signs = Vec::from_iter(lines.iter().map(|line| sign(line)));
    let is_diff = signs.contains(&Some('+')) && signs.contains(&Some('-'));
    // Go's failures follow its logs, each with its place.
    let is_placed = |line: &str| line.contains("_test.go:");
    let last_placed = lines.iter().rposition(|line| is_placed(line)).unwrap_or(0);
    let (mut removed, mut added) = (0, 0);
    let rank = |(at, line): (usize, &String)| {
        // The two sides of a diff take turns, so that neither crowds out the other.
        let turns = match signs[at] {
            _ if at == last_placed => return Some(0),
            _ if is_value(line) || line.trim_start().starts_with("exited with ") => return Some(1),
            Some('-') => &mut removed,
            Some(_) => &mut added,
            None if !is_diff => return Some(CONTEXT + at.wrapping_sub(last_placed).min(CONTEXT)),
            None => {
                let is_beside = |it: usize| {
                    signs.get(it).is_some_and(Option::is_some) && !is_legend(&lines[it])
                };
                let is_heading = line.ends_with(':') || line.contains("(-");
                let is_near = is_beside(at + 1) || is_beside(at.wrapping_sub(1));
                return if is_heading { Some(3) } else { is_near.then_some(CONTEXT) };
            }
        };
        *turns += 1;
        Some(*turns)
    };
    lines.iter().enumerate().map(rank).collect()
}

fn with_gaps(lines: &[String], kept: &[usize]) -> Vec<String> {
    let (mut shown, mut next) = (Vec::new(), 0);
    for &at in kept.iter().chain([&lines.len()]) {
        match &lines[next..at] {
            [] => {}
            [only] => shown.push(only.clone()),
            _ => shown.push("  …".into()),
        }
        shown.extend(lines.get(at).cloned());
        next = at + 1;
    }
    shown
}
