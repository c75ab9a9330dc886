//! Takes out the test code that does not build or load on the base, so that the rest can run.
//!
//! Whatever needed that code then fails in its turn, unless it expects an error.

use super::draft::{Draft, head, indent, item_around};
use super::faults;
use crate::inquiry::names::mentions;
use crate::text::{escape_pattern, pattern};
use regex_lite::Regex;
use std::ops::Range;
use std::sync::LazyLock;

/// What was taken out, by the numbers of its lines with the change.
#[derive(Debug, PartialEq)]
pub enum Cut {
    /// With the lines of the rest of the file that use what it brought in.
    Import(Vec<usize>),
    Item(Vec<u32>),
    /// One line of a table, in the item that has these.
    Row(Vec<u32>),
}

/// Takes out what the line at `index` is part of, for this `error`. The other lines keep their
/// numbers. `holds_several` tells whether an item is more than one new test.
pub fn cut(
    (path, draft): (&str, &mut Draft),
    index: usize,
    error: &str,
    holds_several: &dyn Fn(&[u32]) -> bool,
) -> Option<Cut> {
    let line = draft.0.get(index).filter(|it| it.origin.is_some() && !it.text.trim().is_empty())?;
    let (file, text) = (draft.source(), line.text.trim().to_owned());
    let item = item_around(&file, index)?;
    let first = head(&file, &item);
    let origins: Vec<u32> = draft.0[item.clone()].iter().filter_map(|line| line.origin).collect();
    // A block of Python cannot be empty, and a program has to have a start.
    let filler = match path.rsplit('.').next() {
        Some("py") => "pass",
        Some("c" | "cc" | "cpp") if file[first].contains("int main(") => "int main() { return 1; }",
        _ => "",
    };
    if is_import(&file[first]) {
        let code = |at: usize| file[at].split(" #").next()?.split(" //").next().map(str::trim);
        let statement = Vec::from_iter((first..item.end).filter_map(code)).join(" ");
        let rest = without_packages(&statement, error).filter(|_| path.ends_with(".go"));
        let rest = rest.or_else(|| without_names(&statement, &faults::names(error)));
        let is_unchanged = rest.as_ref() == Some(&statement);
        // Another of its names may be all that a test needs.
        if is_unchanged && imported_names(&statement).len() > 1 && faults::modules(error).is_empty()
        {
            return None;
        }
        let rest = rest.filter(|_| !is_unchanged);
        let kept = rest.as_deref().map(imported_names).unwrap_or_default();
        let mut lost = bound_names(&statement);
        lost.retain(|name| !kept.contains(name));
        let constant = required_constant(&statement);
        lost.extend(constant.as_deref());
        let uses =
            (item.end..draft.0.len()).filter(|&at| lost.iter().any(|it| is_used(&file[at], it)));
        let uses = Vec::from_iter(uses);
        replace(
            draft,
            if rest.is_some() { first..item.end } else { item },
            rest.as_deref().unwrap_or(filler),
        );
        return Some(Cut::Import(uses));
    }
    let is_balanced =
        text.matches(['(', '{', '[']).count() == text.matches([')', '}', ']']).count();
    let is_row = is_balanced && ["},", "),", "],", ")]"].iter().any(|end| text.ends_with(end));
    if is_row && index != first && holds_several(&origins) {
        replace(draft, index..index + 1, "");
        return Some(Cut::Row(origins));
    }
    let above = (0..item.start).rev().take_while(|&at| file[at].trim_start().starts_with("///"));
    replace(draft, item.start - above.count()..item.end, filler);
    Some(Cut::Item(origins))
}

fn replace(draft: &mut Draft, lines: Range<usize>, text: &str) {
    let first = &draft.0[lines.start].text;
    let first = format!("{}{text}", &first[..indent(first)]);
    draft.0[lines.clone()].iter_mut().for_each(|line| line.text.clear());
    draft.0[lines.start].text = first;
}

pub fn is_import(line: &str) -> bool {
    static IMPORT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[
            r"^\s*(?:#\[.*\] )?(?:pub\S* )?(?:use|import|from|#include|require\w*) ",
            r"^\s*(?:const|let|var) .*= require\(",
            r#"^\s+(?:[\w.]+ )?"[^"]+"$"#,
        ])
    });
    IMPORT.is_match(line)
}

/// Where an import lists its names.
fn list_in(statement: &str) -> Option<Range<usize>> {
    if let Some((open, close)) = statement.find('{').zip(statement.rfind('}')) {
        return Some(open + 1..close).filter(|list| list.start <= list.end);
    }
    let start = match statement.find(" import ") {
        Some(at) => at + " import ".len(),
        None => statement.rfind("::")? + 2,
    };
    let start = start + usize::from(statement[start..].starts_with('('));
    Some(start..statement.trim_end_matches([')', ';']).len().max(start))
}

pub fn imported_names(statement: &str) -> Vec<&str> {
    let list = list_in(statement).map_or("", |list| &statement[list]);
    let last = |entry| str::rsplit(entry, [':', ' ', '{']).next();
    list.split([',', '}']).map(str::trim).filter_map(last).filter(|it| !it.is_empty()).collect()
}

/// Also the one name of `import a from …`, `const a = require(…)` and `import a`.
fn bound_names(statement: &str) -> Vec<&str> {
    static WHOLE: LazyLock<Regex> =
        LazyLock::new(|| pattern(&[r"^(?:import|const|let|var) (?:\S+ as )?(\w+)(?: from | =|$)"]));
    let whole = WHOLE.captures(statement).and_then(|found| found.get(1));
    whole.map_or_else(|| imported_names(statement), |name| vec![name.as_str()])
}

/// Ruby's `require` lists no names, but by custom `shop/gift_card` defines `Shop::GiftCard`.
fn required_constant(statement: &str) -> Option<String> {
    static REQUIRE: LazyLock<Regex> =
        LazyLock::new(|| pattern(&[r#"^require(?:_relative)? ["'](?:.*/)?(\w+)(?:\.rb)?["']$"#]));
    let capitalised = |word: &str| Some(word.get(..1)?.to_uppercase() + &word[1..]);
    Some(REQUIRE.captures(statement)?[1].split('_').filter_map(capitalised).collect())
}

/// Whether the line calls `name`, or something of it, outside quotes and comments.
fn is_used(line: &str, name: &str) -> bool {
    line.match_indices(name).any(|(at, _)| {
        let before = &line[..at];
        let is_text = ["\"", "'", "`"].iter().any(|quote| before.matches(quote).count() % 2 == 1)
            || before.contains("//")
            || before.contains('#');
        let is_constant = before.ends_with("::") && name.starts_with(char::is_uppercase);
        let is_whole =
            is_constant || !before.ends_with(|c: char| c.is_alphanumeric() || "_.:".contains(c));
        !is_text && is_whole && line[at + name.len()..].starts_with(['(', '.'])
    })
}

/// Go's `import ("a"; "b")`, less the packages that the error quotes.
fn without_packages(statement: &str, error: &str) -> Option<String> {
    let entries = statement.strip_prefix("import (")?.strip_suffix(')')?.split(';').map(str::trim);
    let is_quoted = |entry: &&str| entry.find('"').is_some_and(|at| error.contains(&entry[at..]));
    let (gone, kept): (Vec<_>, Vec<_>) = entries.partition(is_quoted);
    (!gone.is_empty() && !kept.is_empty()).then(|| format!("import ({})", kept.join("; ")))
}

/// An import on one line, less these names. `None` if nothing is left of it.
pub fn without_names(statement: &str, names: &[&str]) -> Option<String> {
    let list = list_in(statement)?;
    let mut entries = statement[list.clone()].to_owned();
    for name in names.iter().filter(|name| mentions(&statement[list.clone()], name)) {
        let (name, below) = (escape_pattern(name), r"(?:::(?:\w+|\*|\{[^{}]*\}))*");
        let entry =
            format!(r"(?:^|([{{,]))\s*(?:\w+::|\w+ as )*{name}{below}(?: as \w+)?\s*(?:,|$|(\}}))");
        entries = Regex::new(&entry).ok()?.replace(&entries, "${1}${2}").into();
    }
    if entries == statement[list.clone()] {
        return Some(statement.into());
    }
    let entries = entries.trim().trim_end_matches(',');
    let rest = [&statement[..list.start], entries, &statement[list.end..]].concat();
    (!imported_names(&rest).is_empty()).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_used_only_in_code() {
        assert_eq!(bound_names("import * as parse from './a.js';"), ["parse"]);
        assert_eq!(bound_names("from a import b, parse"), ["b", "parse"]);
        assert!(is_used("expect(() => parse('')).toThrow()", "parse"));
        for line in ["it('parse() works', f)", "JSON.parse(a)", "reparse(a)", "# parse(a)"] {
            assert!(!is_used(line, "parse"), "{line}");
        }
    }

    #[test]
    fn an_import_loses_only_the_name_that_is_missing() {
        for (statement, rest) in [
            ("from a import b, new", Some("from a import b")),
            ("from a import ( new as n, b, )", Some("from a import (b)")),
            ("from new import new", None),
            ("import { b, new, renew } from './a.js';", Some("import {b, renew} from './a.js';")),
            ("use a::{b::{C, new}, D};", Some("use a::{b::{C,}, D};")),
            ("use a::{new::{D, E}, F};", Some("use a::{F};")),
            ("use a::new;", None),
        ] {
            assert_eq!(without_names(statement, &["new"]).as_deref(), rest);
        }
        let rest = without_packages(r#"import (s "a"; "b")"#, r#""a" imported and not used"#);
        assert_eq!(rest.unwrap(), r#"import ("b")"#);
    }
}
