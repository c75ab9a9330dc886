//! Splits code and prose into names, values and word stems that can be compared.

use std::collections::BTreeSet;

const COMMON_WORDS: &[&str] = &[
    "the", "and", "for", "with", "not", "test", "self", "thi", "that", "from", "return", "none",
    "null", "tru", "fals", "let", "var", "const", "def", "pub", "mut", "els", "str", "string",
    "int", "new", "get", "set", "valu", "should", "when", "src", "lib", "index", "main", "mod",
    "init", "function", "clas", "use", "impl", "some", "are", "has", "assert", "len", "all", "can",
];

pub fn is_common(word: &str) -> bool {
    COMMON_WORDS.contains(&stem(word).as_str())
}

/// The name that a line declares, in lower case.
pub fn declared_name(line: &str) -> Option<String> {
    const KEYWORDS: &[&str] = &[
        "fn", "def", "class", "function", "func", "struct", "enum", "const", "static", "impl",
        "let", "var",
    ];
    const NOT_NAMES: &[&str] = &[
        "if", "for", "while", "switch", "match", "else", "elif", "return", "with", "try", "catch",
        "except",
    ];
    // A Go method with a common name, such as `String`, is known by its receiver.
    if let Some((receiver, rest)) = line.strip_prefix("func (").and_then(|it| it.split_once(") ")) {
        let method = rest.split('(').next().filter(|name| !is_common(name));
        return method.or(receiver.rsplit([' ', '*']).next()).map(str::to_lowercase);
    }
    let head = line.split(['=', '{']).next()?;
    let words: Vec<&str> =
        head.split(|c| !is_word_character(c)).filter(|word| !word.is_empty()).collect();
    let after_keyword = words
        .iter()
        .position(|word| KEYWORDS.contains(word))
        .and_then(|at| words[at..].iter().find(|word| !KEYWORDS.contains(word)));
    // A method, a property that holds a function, or a constant at the top level.
    let is_method = line.trim_end().ends_with('{') && line.contains('(');
    let is_constant = !line.starts_with([' ', '\t']) && line.contains('=');
    let plain = head
        .split(['(', ':'])
        .next()?
        .rsplit(|c| !is_word_character(c))
        .find(|word| !word.is_empty());
    let plain = plain.filter(|name| {
        (is_method || is_constant)
            && !words.first().is_some_and(|first| NOT_NAMES.contains(first))
            && !KEYWORDS.contains(name)
    });
    after_keyword.copied().or(plain).filter(|name| name.len() > 2).map(str::to_lowercase)
}

pub fn is_doc_comment(line: &str) -> bool {
    ["///", "//!", "/**", "* ", "\"\"\""].iter().any(|mark| line.trim_start().starts_with(mark))
}

pub fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub fn is_literal(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_digit())
}

pub fn tokens(text: &str) -> BTreeSet<String> {
    text.split(|c| !is_word_character(c))
        .filter(|word| !word.is_empty())
        .map(str::to_lowercase)
        .collect()
}

/// Names such as `TypeError` and `max_retries`, which prose does not use by chance. In lower case.
pub fn compound_names(code: &str) -> BTreeSet<String> {
    let is_compound = |name: &&str| {
        let has_hump = name
            .chars()
            .zip(name.chars().skip(1))
            .any(|(one, next)| one.is_lowercase() && next.is_uppercase());
        has_hump || name.trim_matches('_').contains('_')
    };
    code.split(|c| !is_word_character(c)).filter(is_compound).map(str::to_lowercase).collect()
}

/// Numbers of two digits or more, and the words and phrases in string literals.
pub fn values(code: &str) -> BTreeSet<String> {
    let numbers = tokens(code).into_iter().filter(|token| is_literal(token) && token.len() > 1);
    let strings = code.lines().flat_map(|line| {
        ['"', '\'', '`']
            .into_iter()
            .filter(|&quote| line.matches(quote).count() % 2 == 0)
            .flat_map(|quote| line.split(quote).skip(1).step_by(2))
    });
    let words =
        strings.flat_map(|string| tokens(string).into_iter().chain([string.trim().to_lowercase()]));
    numbers.chain(words.filter(|word| word.len() > 1 && !is_common(word))).collect()
}

/// The telling words of prose or of names such as `parseURL` and `max_retries`.
pub fn stems(text: &str) -> BTreeSet<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for c in text.chars() {
        spaced.extend((c.is_uppercase() && previous.is_lowercase()).then_some(' '));
        spaced.push(c);
        previous = c;
    }
    let words = spaced.split(|c: char| !c.is_alphabetic()).filter(|word| word.len() > 2);
    words.map(stem).filter(|stem| !COMMON_WORDS.contains(&stem.as_str())).collect()
}

fn stem(word: &str) -> String {
    let word = word.to_lowercase();
    let cut = ["ing", "ed", "es", "s", "e"]
        .iter()
        .find_map(|end| word.strip_suffix(end).filter(|rest| rest.len() > 2));
    cut.unwrap_or(&word).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_are_read_in_each_language() {
        for (line, name) in [
            ("pub const fn total(a: u8) -> u8 {", Some("total")),
            ("    def to_json(self):", Some("to_json")),
            ("exports.parse = function (text) {", Some("parse")),
            ("  render(props) {", Some("render")),
            ("func (c *Cart) Total() int {", Some("total")),
            ("func (c *Cart) String() string {", Some("cart")),
            ("MAX_RETRIES = 3", Some("max_retries")),
            ("    if (ready) {", None),
        ] {
            assert_eq!(declared_name(line).as_deref(), name, "{line}");
        }
    }
}
