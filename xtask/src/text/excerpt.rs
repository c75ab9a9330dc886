//! The start and the end of an output of any length.

use super::inert::inert;

pub struct Excerpt {
    half: usize,
    head: Vec<u8>,
    tail: Vec<u8>,
    seen: u64,
}

impl Excerpt {
    /// Keeps about `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self { half: limit / 2, head: Vec::new(), tail: Vec::new(), seen: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.seen += bytes.len() as u64;
        let (head, rest) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(&rest[rest.len().saturating_sub(self.half)..]);
        if self.tail.len() > 2 * self.half {
            self.tail.drain(..self.tail.len() - self.half);
        }
    }

    /// What was kept, made inert.
    pub fn text(&self) -> String {
        let tail = &self.tail[self.tail.len().saturating_sub(self.half)..];
        let dropped = self.seen - (self.head.len() + tail.len()) as u64;
        let gap = match dropped {
            0 => String::new(),
            _ => format!("\n[… {dropped} bytes left out …]\n"),
        };
        inert(&String::from_utf8_lossy(&[&self.head, gap.as_bytes(), tail].concat()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_middle_of_a_long_output_goes() {
        let mut excerpt = Excerpt::new(8);
        excerpt.push(b"abcdef");
        assert_eq!(excerpt.text(), "abcdef");
        (0..10).for_each(|_| excerpt.push(b"0123456789"));
        assert_eq!(excerpt.text(), "abcd\n[… 98 bytes left out …]\n6789");
    }
}
