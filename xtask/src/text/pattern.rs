//! Regular expressions that are written in our source, or given to a runner.

use regex_lite::Regex;

/// One that matches any of `alternatives`.
pub fn pattern(alternatives: &[&str]) -> Regex {
    Regex::new(&alternatives.join("|")).expect("the pattern is fixed")
}

/// `text` as a regular expression.
pub fn escape_pattern(text: &str) -> String {
    let one = |c: char| if r"\^$.|?*+()[]{}/".contains(c) { format!("\\{c}") } else { c.into() };
    text.chars().map(one).collect()
}
