//! An exception that another one led to: which lines are its own, and what the first cause was.

use super::frames::is_frame;
use super::thrown::{self, is_panic};

pub struct Cause<'t> {
    /// How it bears on the failure.
    pub link: &'static str,
    pub said: String,
    pub trace: &'t [&'t str],
}

const CAUSED_BY: &str = "caused by";

pub fn split<'t>(lines: &'t [&'t str]) -> (&'t [&'t str], Option<Cause<'t>>) {
    // What the test itself printed may have exceptions too.
    let end = lines.iter().position(|line| line.starts_with("--- Captured "));
    let lines = &lines[..end.unwrap_or(lines.len())];
    let found = of_python(lines).or_else(|| of_panics(lines)).or_else(|| causes_last(lines));
    found.unwrap_or((lines, None))
}

type Split<'t> = Option<(&'t [&'t str], Option<Cause<'t>>)>;

fn of_python<'t>(lines: &'t [&'t str]) -> Split<'t> {
    let link = |line: &&str| match line.trim_start() {
        line if line.starts_with("The above exception was the direct cause") => Some(CAUSED_BY),
        line if line.starts_with("During handling of the above exception") => {
            Some("while handling")
        }
        _ => None,
    };
    let (first, kind) = lines.iter().enumerate().find_map(|(at, it)| Some((at, link(it)?)))?;
    let last = lines.iter().rposition(|line| link(line).is_some())?;
    Some((&lines[last + 1..], thrown_in(&lines[..first], kind)))
}

/// A panic in another thread may be why the test's own thread panics.
fn of_panics<'t>(lines: &'t [&'t str]) -> Split<'t> {
    let last = lines.iter().rposition(|line| is_panic(line))?;
    let other = lines[..last].iter().position(|line| is_panic(line) && *line != lines[last]);
    let cause = other.and_then(|start| {
        let length = lines[start + 1..].iter().position(|line| is_panic(line))?;
        thrown_in(&lines[start..=start + length], "after an earlier panic:")
    });
    Some((&lines[last..], cause))
}

fn thrown_in<'t>(trace: &'t [&'t str], link: &'static str) -> Option<Cause<'t>> {
    Some(Cause { link, said: thrown::find(trace)?.said.into_iter().next()?, trace })
}

/// As Java, Node and Ruby print them.
fn causes_last<'t>(lines: &'t [&'t str]) -> Split<'t> {
    let start = lines.iter().position(|line| is_frame(line))? + 1;
    let heading = |at: usize| {
        let line = lines[at].trim();
        let labelled = ["Caused by: ", "[cause]: "].iter().find_map(|it| line.strip_prefix(it));
        let said = match labelled.or_else(|| thrown::of_ruby(line)) {
            Some(said) => said.into(),
            None if line == "--- Caused by: ---" => {
                let said = lines[at + 1..].iter().take(2).take_while(|line| !is_frame(line));
                said.map(|line| line.trim()).collect::<Vec<_>>().join(" ")
            }
            None => return None,
        };
        Some((at, said))
    };
    let (first, _) = (start..lines.len()).find_map(heading)?;
    let (last, said) = (first..lines.len()).rev().find_map(heading)?;
    let said = said.replacen(" [Error]", "", 1);
    Some((&lines[..first], Some(Cause { link: CAUSED_BY, said, trace: &lines[last..] })))
}
