//! Handling of text that we did not write: making it inert, bounding it, masking secrets in it.

mod excerpt;
mod inert;
mod lines;
mod mask;
mod pattern;
mod secrets;
mod sieve;
mod url;

pub use excerpt::Excerpt;
pub use inert::{clip, inert, one_line};
pub use lines::Lines;
pub use mask::{Masker, hide, holds_secret, masked};
pub use pattern::{escape_pattern, pattern};
pub use secrets::{path_tokens, secrets_in, without_anything_opaque, without_credentials};
pub use sieve::Sieve;
pub use url::{parse_url, url_login, url_logins, without_login};

use sha2::{Digest, Sha256};

/// One line of at most `limit` bytes. Secrets are masked after escapes are gone, since one could
/// have split a secret, and before the cut, which would disguise them.
pub fn safe_line(text: &str, limit: usize) -> String {
    one_line(&masked(&inert(text)), limit)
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
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if !text.contains('\r') {
        return text.into();
    }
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

    #[test]
    fn files_read_alike_however_they_were_saved() {
        for saved in [&b"a\nb"[..], b"a\rb", b"\xef\xbb\xbfa\r\nb", b"\xff\xfea\0\r\0\n\0b\0"] {
            assert_eq!(decode(saved), "a\nb");
        }
    }
}
