//! Regular expressions that are written in our source.

use regex_lite::Regex;

/// One that matches any of `alternatives`.
pub fn pattern(alternatives: &[&str]) -> Regex {
    Regex::new(&alternatives.join("|")).expect("the pattern is fixed")
}
