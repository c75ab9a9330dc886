//! A Rust source file with the base's code and the change's tests.
//!
//! It goes by items, since a hunk may hold both code and tests, or pair a brace of each.

use super::draft::{Draft, Line, head, indent, span};
use super::pruning::{imported_names, without_names};
use crate::inquiry::names::mentions;
use crate::inquiry::source::inline_tests;
use crate::model::SourceFile;
use std::ops::Range;

/// `holds_tests` tells of a module by its name whether the change adds it, with tests.
pub fn graft(draft: &mut Draft, new: &SourceFile, holds_tests: &dyn Fn(&str) -> bool) {
    let old = draft.source();
    let (mut removed, mut added) = (test_items(&old), Vec::new());
    let tests = test_items(new);
    for item in &tests {
        let mut lines = Draft::taken(new, item.clone()).0;
        let is_same = |it: &Range<usize>| {
            old[head(&old, it)] == new[head(new, item)] && parent(&old, it) == parent(new, item)
        };
        let place = match (removed.iter().position(is_same), parent(new, item)) {
            (Some(at), _) => Some(removed.remove(at)),
            (None, None) => Some(old.line_count()..old.line_count()),
            (None, Some(parent)) => (0..old.line_count())
                .find(|&at| old[at] == *parent)
                .map(|at| span(&old, at).end - 1)
                .map(|close| close..close)
                .or_else(|| {
                    lines = in_own_impl(new, item, parent)?;
                    Some(old.line_count()..old.line_count())
                }),
        };
        added.extend(place.map(|place| (place, lines)));
    }
    let outside = (0..new.line_count()).filter(|at| !tests.iter().any(|it| it.contains(at)));
    added.extend(test_attributes(&old, new, outside.clone()));
    let end = old.line_count()..old.line_count();
    let code: String =
        tests.iter().flat_map(Range::clone).flat_map(|at| [&new[at], "\n"]).collect();
    for at in outside.filter(|&at| indent(&new[at]) == 0) {
        let lines = match declared_module(&new[at]) {
            Some(name) if holds_tests(name) => {
                let is_there = old.lines().any(|line| declared_module(line) == Some(name));
                (!is_there).then(|| Draft::taken(new, span(new, at)).0)
            }
            _ if new[at].starts_with("use ") && !code.is_empty() => import(&old, new, at, &code),
            _ => None,
        };
        added.extend(lines.map(|lines| (end.clone(), lines)));
    }
    added.extend(removed.into_iter().map(|place| (place, Vec::new())));
    added.sort_by_key(|(place, _)| (place.start, place.end));
    for (place, lines) in added.into_iter().rev() {
        draft.0.splice(place, lines);
    }
}

/// A helper of the tests, inside the plain `impl` that the change opens for it.
fn in_own_impl(new: &SourceFile, item: &Range<usize>, parent: &str) -> Option<Vec<Line>> {
    let is_plain = parent.starts_with("impl") && parent.ends_with('{') && !parent.contains(" for ");
    let start = (0..item.start).rfind(|&at| new[at] == *parent).filter(|_| is_plain)?;
    let [opening, helper] = [start..start + 1, item.clone()].map(|it| Draft::taken(new, it).0);
    Some([opening, helper, vec![Line { text: "}".into(), origin: None }]].concat())
}

/// Each `#[cfg_attr(test, …)]` of an item that the base has too, in place of any that it has there.
fn test_attributes(
    old: &SourceFile,
    new: &SourceFile,
    outside: impl Iterator<Item = usize>,
) -> Vec<(Range<usize>, Vec<Line>)> {
    let is_it = |line: &str| line.starts_with("#[cfg_attr(test,") && line.ends_with(")]");
    let place = |at: usize| {
        let item = &new[head(new, &span(new, at))];
        let there = (0..old.line_count()).find(|&at| old[at] == *item)?;
        let own = Vec::from_iter((0..there).rev().take_while(|&at| old[at].starts_with("#[")));
        let is_new = own.iter().all(|&it| old[it] != new[at]);
        let replaced = own
            .into_iter()
            .find(|&it| is_it(&old[it]) && !new.lines().any(|line| *line == old[it]));
        is_new.then(|| {
            (replaced.map_or(there..there, |it| it..it + 1), Draft::taken(new, at..at + 1).0)
        })
    };
    let mut places = Vec::from_iter(outside.filter(|&at| is_it(&new[at])).filter_map(place));
    places.dedup_by_key(|(place, _)| place.clone());
    places
}

pub fn has_tests(file: &SourceFile) -> bool {
    !file.inline_tests(inline_tests).is_empty()
}

/// With their comments. A field or a statement under `#[cfg(test)]` belongs to the code around it.
fn test_items(file: &SourceFile) -> Vec<Range<usize>> {
    let items = file.inline_tests(inline_tests).iter().map(|lines| {
        let above = (0..*lines.start() as usize - 1).rev();
        let comments = above.take_while(|&at| file[at].trim_start().starts_with("///"));
        *lines.start() as usize - 1 - comments.count()..file.line_count().min(*lines.end() as usize)
    });
    let holds_items = |line: &str| ["mod", "impl"].iter().any(|word| mentions(line, word));
    let is_item = |it: &Range<usize>| {
        indent(&file[it.start]) == 0
            || parent(file, it).is_some_and(|it| holds_items(it) && !mentions(it, "fn"))
    };
    items.filter(is_item).collect()
}

/// The line that opens the block around an item.
fn parent<'f>(file: &'f SourceFile, item: &Range<usize>) -> Option<&'f str> {
    let depth = indent(&file[item.start]);
    let mut above = (0..item.start).rev().map(|at| &file[at]);
    above.find(|line| !line.trim().is_empty() && indent(line) < depth)
}

fn declared_module(line: &str) -> Option<&str> {
    let (before, name) = line.trim_end().strip_suffix(';')?.rsplit_once("mod ")?;
    (before.is_empty() || before.starts_with("pub")).then_some(name)
}

/// What a `use` brings that is new, and that the tests may take from the module around them.
fn import(old: &SourceFile, new: &SourceFile, at: usize, tests: &str) -> Option<Vec<Line>> {
    let item = span(new, at);
    let statement = Vec::from_iter((at..item.end).map(|at| new[at].trim())).join(" ");
    // A trait is used without being named.
    let is_standard = ["use std::", "use core::"].iter().any(|it| statement.starts_with(it));
    let is_known = |name: &str| {
        let code = old.lines().map(str::trim).filter(|line| !line.starts_with("//"));
        code.into_iter().any(|line| mentions(line, name))
    };
    let is_spare = |name: &&str| is_known(name) || !is_standard && !mentions(tests, name);
    let spare: Vec<&str> = imported_names(&statement).into_iter().filter(is_spare).collect();
    let statement = without_names(&statement, &spare).filter(|_| item.start == at)?;
    let text = format!("#[allow(unused_imports)] {statement}");
    Some(vec![Line { text, origin: Some(at as u32 + 1) }])
}
