//! The lines of test code, and the names, that a compiler's or a loader's errors are about.

use crate::text::pattern;
use regex_lite::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;

/// The files among `paths` that the errors point into, each with the index of a line, in order.
/// `dir` is the suite's, from which tools may give a path.
pub fn places<'p>(text: &str, paths: &BTreeSet<&'p str>, dir: &str) -> Vec<(&'p str, usize)> {
    static PLACE: LazyLock<Regex> =
        LazyLock::new(|| pattern(&[r#"([\w./@+-]+\.\w+)(?::\[?|", line |\()(\d+)"#]));
    let (mut found, mut is_aside) = (Vec::new(), false);
    for line in text.lines() {
        // rustc gives a place of its own to each note on an error.
        if ["error", "warning", "note", "help"].iter().any(|it| line.starts_with(it)) {
            is_aside = !line.starts_with("error");
        }
        let is_rust_aside =
            line.trim_start().starts_with(":::") || is_aside && line.contains("--> ");
        let is_error = !is_rust_aside && !line.contains(": warning") && !line.contains(": note");
        let place = PLACE.captures(line).filter(|_| is_error).and_then(|it| {
            Some((resolve(&it[1], paths, dir)?, it[2].parse::<usize>().ok()?.checked_sub(1)?))
        });
        found.extend(place);
    }
    found
}

fn resolve<'p>(written: &str, paths: &BTreeSet<&'p str>, dir: &str) -> Option<&'p str> {
    let relative = written.trim_start_matches("../").trim_start_matches("./");
    let ends_in =
        |long: &str, short: &str| long.strip_suffix(short).is_some_and(|it| it.ends_with('/'));
    if written.starts_with('/') {
        return paths.iter().copied().filter(|it| ends_in(written, it)).max_by_key(|it| it.len());
    }
    let exact = paths.get(&*format!("{dir}/{relative}")).or_else(|| paths.get(relative));
    // Go gives a file by its name alone.
    let mut namesakes = paths.iter().filter(|it| written.ends_with(".go") && ends_in(it, relative));
    exact.or_else(|| namesakes.next().filter(|_| namesakes.next().is_none())).copied()
}

/// The names that an import asks for in vain, or that nothing uses any more.
pub fn names(text: &str) -> Vec<&str> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[
            r#"(?:import name|export named|Named export|exported member(?: named)?|\bno|could not find) [`'"](?:\w+::)*(\w+)[`'"]"#,
            r"`(\w+)` is private",
        ])
    });
    let unused = text.lines().filter(|line| line.starts_with("error: unused import"));
    let unused = unused.flat_map(|line| line.split('`').skip(1).step_by(2));
    captured(&NAME, text).into_iter().chain(unused.filter_map(|it| it.rsplit(':').next())).collect()
}

/// The modules, packages and headers that cannot be found.
pub fn modules(text: &str) -> Vec<&str> {
    static MODULE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[
            r#"(?:No module named|Cannot find (?:module|package)|unresolved import|crate or module|unlinked crate|Failed to (?:resolve import|load url)) [`'"]?([\w./@-]+)"#,
            r"(?:provides package|cannot load such file --) (\S+)",
            r"(\S+): no non-test Go files",
        ])
    });
    captured(&MODULE, text)
}

/// What the linker cannot find.
pub fn symbols(text: &str) -> Vec<&str> {
    static SYMBOL: LazyLock<Regex> =
        LazyLock::new(|| pattern(&[r"undefined (?:reference to|symbol:) [`']?(?:\w+::)*(\w+)"]));
    captured(&SYMBOL, text)
}

/// Whether a file does not parse, which is no sign of what the base's code lacks.
pub fn is_of_syntax(text: &str) -> bool {
    static SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[
            r"IndentationError|syntax error|(?:unclosed|closing) delimiter",
            r"SyntaxError: (?i:invalid|unexpected|unterminated|unmatched|missing|expected)",
        ])
    });
    SYNTAX.is_match(text)
}

fn captured<'t>(regex: &Regex, text: &'t str) -> Vec<&'t str> {
    let first = |it: regex_lite::Captures<'t>| Some(it.iter().skip(1).flatten().next()?.as_str());
    regex.captures_iter(text).filter_map(first).collect()
}
