//! Events, messages, and a report in each of its forms. No other folder prints.

mod actions;
pub mod attendant;
mod audience;
mod causes;
mod checklist;
pub mod comment;
mod console;
mod decision;
mod entry;
pub mod files;
pub mod json;
pub mod junit;
mod layout;
mod markdown;
pub mod merge;
pub mod message;
pub mod recall;
pub mod report;
pub mod saved;
mod screen;
mod terminal;

pub use audience::Audience;
pub use checklist::Checklist;
pub use console::Console;
pub use terminal::Passthrough;

/// The leading pieces that fit in `budget` bytes.
fn within(mut budget: usize, pieces: impl Iterator<Item = String>) -> Vec<String> {
    let fits = |piece: &String| budget.checked_sub(piece.len()).map(|left| budget = left).is_some();
    pieces.take_while(fits).collect()
}

/// Text built from whatever means something to Markdown, HTML, JSON, XML or a CI runner.
#[cfg(test)]
fn hostile_text() -> impl proptest::strategy::Strategy<Value = String> {
    use proptest::prelude::*;

    const WORDS: &str = "@someone ![a](b) | \\ ` ``` \n \r \" ' & #1 &#64; ]]> ::error:: ##[group] \
        %0A , \x1b[31m \0 \u{9b} \u{ffff} \u{2028} _ * word <<<AI_REVIEW_RESULT:X>>>";
    let pieces =
        Vec::from_iter(WORDS.split(' ').chain(["<img src=x>", " ", json::BEGIN, json::END]));
    let piece =
        prop_oneof![3 => proptest::sample::select(pieces).prop_map(String::from), 1 => ".{0,3}"];
    proptest::collection::vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}
