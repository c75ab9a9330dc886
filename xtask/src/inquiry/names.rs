//! The parts of a test's name, in any runner's spelling.

use crate::text::pattern;
use regex_lite::Regex;
use std::collections::BTreeSet;
use std::sync::LazyLock;

#[derive(Debug, PartialEq)]
pub struct Name<'a> {
    /// The file, modules and groups around the test.
    pub group: &'a str,
    /// What its definition calls it.
    pub leaf: &'a str,
    /// Its parameters, or its subtest.
    pub variant: &'a str,
}

impl<'a> Name<'a> {
    pub fn of(name: &'a str) -> Self {
        static SUBTEST: LazyLock<Regex> =
            LazyLock::new(|| pattern(&[r"^((?:[^\s:]*?\.)?(?:Test|Fuzz)\w*)/(\S*)$"]));
        let name = undoubled(name);
        if let Some((group, leaf)) = name.rsplit_once(" > ") {
            return Self { group, leaf, variant: "" };
        }
        let subtest = name.contains('/').then(|| SUBTEST.captures(name)?.get(1)).flatten();
        let (name, variant) = match subtest {
            Some(parent) => (parent.as_str(), &name[parent.end() + 1..]),
            None => name.strip_suffix(']').and_then(|it| it.split_once('[')).unwrap_or((name, "")),
        };
        let dotted = || name.rsplit_once('.').filter(|_| !name.contains(' '));
        let (group, leaf) = name.rsplit_once("::").or_else(dotted).unwrap_or(("", name));
        Self { group, leaf, variant }
    }

    /// What the tests that one definition generates have in common. A title may hold the values.
    pub fn family(&self) -> String {
        let is_title = self.leaf.contains(' ');
        let is_value = |word: &&str| is_title && word.contains(|c: char| c.is_ascii_digit());
        let leaf: Vec<&str> = self.leaf.split(' ').filter(|word| !is_value(word)).collect();
        format!("{}\n{}", self.group, leaf.join(" "))
    }
}

/// Without the number that tells tests of one name apart, or TAP's tests that have none.
pub fn undoubled(name: &str) -> &str {
    let Some((start, last)) = name.rsplit_once(' ') else { return name };
    let is_untitled = start == "test" || start.ends_with(" > test");
    let number = last.strip_prefix('#').or(is_untitled.then_some(last));
    if number.is_some_and(|it| it.parse::<u32>().is_ok()) { start } else { name }
}

/// The names of the groups or parent tests that `name` may be in.
pub fn ancestors(name: &str) -> impl Iterator<Item = &str> {
    [" > ", "::", "/", ".", "["]
        .into_iter()
        .flat_map(|mark| name.match_indices(mark).map(|(at, _)| &name[..at]))
}

pub fn words(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|it| !it.is_empty()).collect()
}

/// Whether `line` holds `phrase`, and not as part of a longer word.
pub fn mentions(line: &str, phrase: &str) -> bool {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    !phrase.is_empty()
        && line.match_indices(phrase).any(|(at, _)| {
            !line[..at].ends_with(is_word) && !line[at + phrase.len()..].starts_with(is_word)
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_come_apart_in_each_runner_s_spelling() {
        for (name, group, leaf, variant) in [
            ("t/test_a.py::Cart::test_sum[1.5-a::b]", "t/test_a.py::Cart", "test_sum", "1.5-a::b"),
            ("t.test_a.Cart.test_sum", "t.test_a.Cart", "test_sum", ""),
            ("a.test.js > cart > sums [1] #2", "a.test.js > cart", "sums [1]", ""),
            ("tests/a.rs::cart::sums", "tests/a.rs::cart", "sums", ""),
            ("pkg/cart.TestSum/1.5/b", "pkg/cart", "TestSum", "1.5/b"),
            ("TestSum", "", "TestSum", ""),
            ("sums 1.5 and 2", "", "sums 1.5 and 2", ""),
        ] {
            assert_eq!(Name::of(name), Name { group, leaf, variant });
        }
    }
}
