//! Which tests a part of a name stands for.

use crate::text::one_line;

/// A name as a report shows it, and so as a person copies it.
pub fn shown_name(name: &str) -> String {
    one_line(name, usize::MAX)
}

/// The positions of the tests that `part` picks. Each test is its name, and whether it failed.
///
/// A whole name wins, then a part of a failure's name, then a part of any. At each step the same
/// letter case wins, and no blank or control character counts for more than a space.
pub fn pick_tests<'a>(part: &str, tests: impl IntoIterator<Item = (&'a str, bool)>) -> Vec<usize> {
    let shown = shown_name(part);
    let lower = shown.to_lowercase();
    let distance = |name: &str, has_failed: bool| {
        if name == part {
            return Some(0);
        }
        let name = shown_name(name);
        let (lower_name, rank) = (name.to_lowercase(), if has_failed { 3 } else { 5 });
        match () {
            _ if name == shown => Some(1),
            _ if lower_name == lower => Some(2),
            _ if shown.is_empty() => None,
            _ if name.contains(&shown) => Some(rank),
            _ => lower_name.contains(&lower).then_some(rank + 1),
        }
    };
    // Of one name in several suites, the failure is the one that is meant.
    let rank = |(at, (name, has_failed))| Some(((distance(name, has_failed)?, !has_failed), at));
    let ranked: Vec<_> = tests.into_iter().enumerate().filter_map(rank).collect();
    let best = ranked.iter().map(|(rank, _)| *rank).min();
    ranked.into_iter().filter(|(rank, _)| Some(*rank) == best).map(|(_, at)| at).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_names_are_picked() {
        let tests = [
            ("adds", false),
            ("adds_tax", true),
            ("adds_Tip", true),
            ("adds_tips", false),
            ("-two\nlines", false),
            ("twice", false),
            ("twice", true),
        ];
        for (part, picked) in [
            ("adds", &[0][..]),
            ("ADDS", &[0]),
            ("add", &[1, 2]),
            ("tip", &[2]),
            ("TIPS", &[3]),
            (" -two lines", &[4]),
            ("twice", &[6]),
            ("none", &[]),
            (" ", &[]),
        ] {
            assert_eq!(pick_tests(part, tests), picked, "{part}");
        }
    }
}
