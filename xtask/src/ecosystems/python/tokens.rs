//! Python source as statements of tokens.

use crate::ecosystems::declared::UNKNOWN;
use crate::text::pattern;
use regex_lite::Regex;
use std::sync::LazyLock;

const MAX_BYTES: usize = 128 << 10;

#[derive(PartialEq)]
pub enum Token {
    /// Also a keyword or a number.
    Name(String),
    /// The value of a string. What an f-string fills in is [`UNKNOWN`].
    Text(String),
    Mark(char),
}

impl Token {
    /// What it adds to the depth of brackets.
    pub fn nesting(&self) -> i32 {
        match self {
            Self::Mark('(' | '[' | '{') => 1,
            Self::Mark(')' | ']' | '}') => -1,
            _ => 0,
        }
    }
}

/// Each with its indentation.
pub fn statements(source: &str) -> Vec<(usize, Vec<Token>)> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&[
            r"#.*|\\\r?\n|\n[ \t]*",
            r#"[rfbuRFBU]{0,2}(?s:"""(?:\\.|.)*?"""|'''(?:\\.|.)*?''')"#,
            r#"[rfbuRFBU]{0,2}(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"#,
            r"\w+|\S",
        ])
    });
    let (mut all, mut depth) = (vec![(0, Vec::new())], 0);
    for found in TOKEN.find_iter(if source.len() > MAX_BYTES { "" } else { source }) {
        let text = found.as_str();
        let token = match (text.chars().next().unwrap_or('#'), text.find(['"', '\''])) {
            ('\n', _) if depth <= 0 => {
                all.push((text.len() - 1, Vec::new()));
                continue;
            }
            ('#' | '\\' | '\n', _) => continue,
            (_, Some(at)) => Token::Text(value(&text[..at], &text[at..])),
            (first, _) if first.is_alphanumeric() || first == '_' => Token::Name(text.into()),
            (mark, _) => Token::Mark(mark),
        };
        depth += token.nesting();
        if let Some((_, tokens)) = all.last_mut() {
            tokens.push(token);
        }
    }
    all.retain(|(_, tokens)| !tokens.is_empty());
    all
}

fn value(prefix: &str, quoted: &str) -> String {
    let inner = quoted.trim_matches(if quoted.starts_with('"') { '"' } else { '\'' });
    if prefix.contains(['f', 'F']) {
        inner.replace('{', &format!("{UNKNOWN}{{"))
    } else {
        inner.into()
    }
}
