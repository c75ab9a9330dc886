//! Splits a stream into lines of bounded length.

/// The rest of a longer line is dropped.
const MAX_LINE: usize = 256 * 1024;

#[derive(Default)]
pub struct Lines {
    partial: Vec<u8>,
}

impl Lines {
    /// Calls `each` with every line that `chunk` completes, without its line ending.
    pub fn push(&mut self, chunk: &[u8], mut each: impl FnMut(&str)) {
        // Decoding first lets the search for line ends use the standard library's fast scan.
        let complete = chunk.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        if complete > 0 {
            let first = chunk.iter().position(|&byte| byte == b'\n').unwrap_or(0);
            self.keep(&chunk[..first]);
            self.emit(&mut each);
            String::from_utf8_lossy(&chunk[first + 1..complete]).lines().for_each(each);
        }
        self.keep(&chunk[complete..]);
    }

    /// Calls `each` with a last line that has no line ending.
    pub fn finish(&mut self, mut each: impl FnMut(&str)) {
        if !self.partial.is_empty() {
            self.emit(&mut each);
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        let room = MAX_LINE - self.partial.len();
        self.partial.extend_from_slice(&bytes[..bytes.len().min(room)]);
    }

    fn emit(&mut self, each: &mut impl FnMut(&str)) {
        let line = String::from_utf8_lossy(&self.partial);
        each(line.strip_suffix('\r').unwrap_or(&line));
        self.partial.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_do_not_depend_on_where_chunks_end() {
        let text = "one\r\n\ntwö\nlast".as_bytes();
        for size in 1..=text.len() {
            let (mut lines, mut seen) = (Lines::default(), Vec::new());
            text.chunks(size)
                .for_each(|chunk| lines.push(chunk, |line| seen.push(line.to_owned())));
            lines.finish(|line| seen.push(line.to_owned()));
            assert_eq!(seen, ["one", "", "twö", "last"], "chunks of {size}");
        }
    }

    #[test]
    fn an_endless_line_is_cut() {
        let mut lines = Lines::default();
        (0..100).for_each(|_| lines.push(&[b'x'; 10_000], |_| panic!("no line has ended")));
        assert_eq!(lines.partial.len(), MAX_LINE);
    }
}
