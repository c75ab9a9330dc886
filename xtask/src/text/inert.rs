//! Text that a terminal shows and does not obey, in bounded length.

use anstyle_parse::state::{State, state_change};

/// Drops escape sequences, control characters and direction overrides. Newlines and tabs stay.
pub fn inert(text: &str) -> String {
    let mut pieces = text.split('\x1b');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    plain.extend(pieces.map(after_sequence));
    plain.retain(|c| match c {
        ' '..='~' | '\n' | '\t' => true,
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => false,
        _ => !c.is_control(),
    });
    plain
}

/// `rest` follows an escape character. A sequence that never ends swallows only its own line.
fn after_sequence(rest: &str) -> &str {
    let mut state = State::Escape;
    for (at, byte) in rest.bytes().enumerate() {
        match state_change(state, byte).0 {
            _ if byte == b'\n' => return &rest[at..],
            // A byte inside a character is no control code, though the table takes some for one.
            _ if !byte.is_ascii() => {}
            State::Ground => return &rest[at + 1..],
            State::Anywhere => {}
            next => state = next,
        }
    }
    ""
}

/// Inert text on a single line of at most `limit` bytes.
pub fn one_line(text: &str, limit: usize) -> String {
    clip(&inert(text).split_whitespace().collect::<Vec<_>>().join(" "), limit)
}

/// At most `limit` bytes, ending in an ellipsis where something was cut.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    let room = limit.saturating_sub('…'.len_utf8());
    let end = (0..=room).rev().find(|&at| text.is_char_boundary(at)).unwrap_or(0);
    format!("{}…", &text[..end])
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn escapes_go_and_their_text_stays() {
        for (hostile, plain) in [
            ("\x1b[1;31mred\x1b[0m\t✜", "red\t✜"),
            ("\x1b]52;c;Y2xpcA==\x07after", "after"),
            ("\x1b]8;;link\x1b\\text", "text"),
            ("\x1b(B\x1b[mé\x1b]0;✜✜\x07", "é"),
            ("\x1bPunterminated\n\x1b\n\x1b[1\nnext", "\n\n\nnext"),
            ("a\rb\x08\u{9b}c\u{202e}", "abc"),
            ("\x1b]unterminated\nnext\tline", "\nnext\tline"),
        ] {
            assert_eq!(inert(hostile), plain);
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(2000))]

        #[test]
        fn inert_text_has_every_line_and_no_control_characters(text in "(\\x1b|\\[|\\]|\\x07|\\r|\\x9b|✜|P|\\n|.){0,40}") {
            prop_assert_eq!(inert(&text).matches('\n').count(), text.matches('\n').count());
            prop_assert!(inert(&text).chars().all(|c| !c.is_control() || c == '\n' || c == '\t'));
        }

        #[test]
        fn clipping_keeps_the_limit(text in ".{0,40}", limit in 3usize..50) {
            prop_assert!(clip(&text, limit).len() <= limit);
        }
    }
}
