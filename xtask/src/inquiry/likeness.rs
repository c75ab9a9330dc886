//! Whether two messages say the same thing, which is how a search knows its failure again.

use crate::text::pattern;
use regex_lite::Regex;
use std::sync::LazyLock;

/// Whether `message` is one of `known`, apart from what moves with the code or varies by itself.
pub fn is_alike(known: &[&str], message: &str) -> bool {
    if known.contains(&message) {
        return true;
    }
    let (known, words): (Vec<_>, _) =
        (known.iter().map(|known| steady_words(known)).collect(), steady_words(message));
    let fits_at = |at: usize| {
        known.iter().any(|other| other[at] != known[0][at]) || words[at] == known[0][at]
    };
    known.contains(&words)
        || (known.iter().all(|other| other.len() == words.len()) && (0..words.len()).all(fits_at))
}

fn steady_words(message: &str) -> Vec<String> {
    static UNSTEADY: LazyLock<Regex> = LazyLock::new(|| {
        let parts = [
            r"(\.[a-z]{1,4}):\d+(:\d+)?", // a line and column
            r"\bline \d+",
            r"(?m)^ *\d+ \|",               // a compiler's gutter
            r"0x[0-9a-f]{8,}",              // an address
            r"' \(\d+\)",                   // a thread's id
            r"\d+\.\d+ ?m?s\b|\(\d+ ?ms\)", // a duration
            r"/tmp/[\w./-]+",
        ];
        pattern(&parts)
    });
    let steady = UNSTEADY.replace_all(message, "$1");
    let is_break = |c: char| c.is_whitespace() || ",=()[]{}'\"".contains(c);
    steady
        .split_inclusive(is_break)
        .map(str::trim)
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_tell_failures_apart_and_positions_do_not() {
        for (known, message, alike) in [
            (&["at src/a.rs:10:5 left: 3"][..], "at src/a.rs:14:9 left: 3", true),
            (&["<A at 0x7f00aa11bb22> in 0.12s"], "<A at 0x7f99cc00dd33> in 0.31s", true),
            (&["left: 3 right: 4"], "left: 5 right: 4", false),
            (&["assert -1 == 4"], "assert 1 == 4", false),
            (&["got 0x10"], "got 0x20", false),
            (&["id 17 != 4", "id 93 != 4"], "id 55 != 4", true),
            (&["id 17 != 4", "id 93 != 4"], "id 55 != 5", false),
            (&["KeyError: a"], "TypeError: a", false),
        ] {
            assert_eq!(is_alike(known, message), alike, "{known:?} {message}");
        }
    }
}
