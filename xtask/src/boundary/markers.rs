//! Finds the guest's end-of-step markers in an output stream.

/// No marker's word is longer.
const MAX_WORD: usize = 8;
const MAX_HELD: usize = 16 << 20;

pub struct Scanner {
    /// The record separator, the run's random name and a colon. A word and a newline follow.
    prefix: Vec<u8>,
    held: Vec<u8>,
}

impl Scanner {
    pub fn new(marker: &str) -> Self {
        Self { prefix: format!("\x1e{marker}:").into_bytes(), held: Vec::new() }
    }

    /// Keeps `chunk` for the next scan, unless a guest floods us in between.
    pub fn hold(&mut self, chunk: &[u8]) {
        if self.held.len() < MAX_HELD {
            self.held.extend_from_slice(chunk);
        }
    }

    /// Returns the output up to the first marker, and that marker's word. What follows it, or
    /// may be the start of one, is held for the next call.
    pub fn scan(&mut self, chunk: Vec<u8>) -> (Vec<u8>, Option<String>) {
        let mut bytes = if self.held.is_empty() {
            chunk
        } else {
            [std::mem::take(&mut self.held), chunk].concat()
        };
        if !bytes.contains(&self.prefix[0]) {
            return (bytes, None);
        }
        for at in 0..bytes.len() {
            let rest = &bytes[at..];
            if !rest.iter().zip(&self.prefix).all(|(byte, expected)| byte == expected) {
                continue;
            }
            let after = rest.get(self.prefix.len()..).unwrap_or_default();
            if let Some(end) = after.iter().take(MAX_WORD).position(|&byte| byte == b'\n') {
                let word = String::from_utf8_lossy(&after[..end]).into_owned();
                self.held = after[end + 1..].to_vec();
                bytes.truncate(at);
                return (bytes, Some(word));
            }
            if after.len() < MAX_WORD {
                self.held = bytes.split_off(at);
                break;
            }
        }
        (bytes, None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_found_wherever_chunks_end_and_lookalikes_pass() {
        let stream = b"a\x1eb\x1eab:\x1eabc:far too long\n\x1eabc:17\n";
        for size in 1..=stream.len() {
            let (mut scanner, mut output, mut words) =
                (Scanner::new("abc"), Vec::new(), Vec::new());
            for chunk in stream.chunks(size) {
                let (bytes, word) = scanner.scan(chunk.to_vec());
                output.extend(bytes);
                words.extend(word);
            }
            assert_eq!(output, b"a\x1eb\x1eab:\x1eabc:far too long\n");
            assert_eq!(words, ["17"]);
        }
    }
}
