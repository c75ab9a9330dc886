//! A report in each of its forms.

pub mod actions;
pub mod comment;
pub mod json;
pub mod junit;
mod markdown;
pub mod markers;
pub mod merge;
pub mod saved;
pub mod screen;
pub mod terminal;

use crate::model::{Classification, Report};
use crate::text::{inert, masked, one_line};

/// One line of at most `limit` bytes. Secrets are masked first, since a cut would disguise them.
fn safe_line(text: &str, limit: usize) -> String {
    one_line(&masked(&inert(text)), limit)
}

/// The change's own failures first, then by the verdict's rank.
fn by_urgency(report: &Report) -> Vec<&Classification> {
    let mut entries: Vec<_> = report.classifications.iter().collect();
    entries.sort_by_key(|entry| (!entry.in_scope, entry.verdict));
    entries
}

/// The leading pieces that fit in `budget` bytes.
fn within(mut budget: usize, pieces: impl Iterator<Item = String>) -> Vec<String> {
    let fits = |piece: &String| budget.checked_sub(piece.len()).map(|left| budget = left).is_some();
    pieces.take_while(fits).collect()
}

/// Text built from whatever means something to Markdown, HTML, JSON, XML or a CI runner.
#[cfg(test)]
fn hostile_text() -> impl proptest::strategy::Strategy<Value = String> {
    use proptest::prelude::*;

    const PIECES: &[&str] = &[
        "@someone",
        "![a](b)",
        "<img src=x>",
        "|",
        "\\",
        "`",
        "```",
        "\n",
        "\r",
        "\"",
        "'",
        "&",
        "#1",
        "&#64;",
        "]]>",
        "::error::",
        "##[group]",
        "%0A",
        ",",
        "\x1b[31m",
        "\0",
        "\u{9b}",
        "\u{ffff}",
        "\u{2028}",
        "_",
        "*",
        " ",
        "word",
        markers::BEGIN,
        markers::END,
        "<<<AI_REVIEW_RESULT:X>>>",
    ];
    let piece =
        prop_oneof![3 => proptest::sample::select(PIECES).prop_map(String::from), 1 => ".{0,3}"];
    proptest::collection::vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}
