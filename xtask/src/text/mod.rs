//! Handling of text that we did not write: making it inert, bounding it, masking secrets in it.

mod excerpt;
mod lines;
mod mask;

pub use excerpt::Excerpt;
pub use lines::Lines;
pub use mask::{Masker, hide, masked};

use sha2::{Digest, Sha256};

/// Drops escape sequences, control characters and direction overrides. Newlines and tabs stay.
pub fn inert(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\x1b' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|c| (' '..='?').contains(c)).is_some() {}
                chars.next_if(|c| ('@'..='~').contains(c));
            }
            '\x1b' if chars.next_if_eq(&']').is_some() => {
                while chars.next_if(|c| !matches!(c, '\x07' | '\x1b' | '\n')).is_some() {}
            }
            '\x1b' => drop(chars.next_if_eq(&'\\')),
            '\n' | '\t' => plain.push(c),
            '\u{2028}' | '\u{2029}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {}
            c if c.is_control() => {}
            c => plain.push(c),
        }
    }
    plain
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

/// One word for POSIX `sh`, whatever it holds.
pub fn quote(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-./:+,@".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// A command line for POSIX `sh`.
pub fn quote_all<S: AsRef<str>>(words: impl IntoIterator<Item = S>) -> String {
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// A file's text as editors really save it: a byte-order mark (UTF-16 too) and CRLF go.
pub fn decode(bytes: &[u8]) -> String {
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect();
        String::from_utf16_lossy(&units)
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest).into_owned(),
    };
    if text.contains('\n') { text.replace("\r\n", "\n") } else { text.replace('\r', "\n") }
}

/// "1 test", "2 tests".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "12 KiB", "3.4 MiB".
pub fn size(bytes: u64) -> String {
    match bytes {
        0..0x10_0000 => format!("{} KiB", bytes.div_ceil(1024)),
        _ => format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20)),
    }
}

/// SHA-256 in hexadecimal.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex(&Sha256::digest(bytes))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn escapes_go_and_their_text_stays() {
        for (hostile, plain) in [
            ("\x1b[1;31mred\x1b[0m", "red"),
            ("\x1b]52;c;Y2xpcA==\x07after", "after"),
            ("\x1b]8;;link\x1b\\text", "text"),
            ("a\rb\x08\u{9b}c\u{202e}", "abc"),
            ("\x1b]unterminated\nnext\tline", "\nnext\tline"),
        ] {
            assert_eq!(inert(hostile), plain);
        }
    }

    #[test]
    fn files_read_alike_however_they_were_saved() {
        for saved in [&b"a\nb"[..], b"a\rb", b"\xef\xbb\xbfa\r\nb", b"\xff\xfea\0\r\0\n\0b\0"] {
            assert_eq!(decode(saved), "a\nb");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn inert_text_has_no_control_characters(text in "(\\x1b|\\[|\\]|\\x07|\\r|\\x9b|.){0,40}") {
            prop_assert!(inert(&text).chars().all(|c| !c.is_control() || c == '\n' || c == '\t'));
        }

        #[test]
        fn clipping_keeps_the_limit(text in ".{0,40}", limit in 3usize..50) {
            prop_assert!(clip(&text, limit).len() <= limit);
        }
    }
}
