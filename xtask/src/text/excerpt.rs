//! The start and the end of an output of any length.

use super::inert::inert;
use std::hash::{DefaultHasher, Hasher};

pub struct Excerpt {
    half: usize,
    head: Vec<u8>,
    tail: Vec<u8>,
    seen: u64,
    /// Of what is left out, so that outputs which differ only there still differ.
    gap: DefaultHasher,
}

impl Excerpt {
    /// Keeps about `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self {
            half: limit / 2,
            head: Vec::new(),
            tail: Vec::new(),
            seen: 0,
            gap: DefaultHasher::new(),
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.seen += bytes.len() as u64;
        let (head, rest) = bytes.split_at(bytes.len().min(self.half - self.head.len()));
        self.head.extend_from_slice(head);
        self.tail.extend_from_slice(rest);
        if self.tail.len() > 2 * self.half {
            self.gap.write(self.tail.drain(..self.tail.len() - self.half).as_slice());
        }
    }

    pub fn of(text: &str, limit: usize) -> String {
        let mut excerpt = Self::new(limit);
        excerpt.push(text.as_bytes());
        excerpt.text()
    }

    /// What was kept, made inert.
    pub fn text(&self) -> String {
        let (over, tail) = self.tail.split_at(self.tail.len().saturating_sub(self.half));
        let mut hasher = self.gap.clone();
        hasher.write(over);
        let dropped = self.seen - (self.head.len() + tail.len()) as u64;
        let gap = match dropped {
            0 => String::new(),
            _ => {
                format!("\n[… {dropped} bytes left out, digest {:08x} …]\n", hasher.finish() as u32)
            }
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
        let text = excerpt.text();
        assert!(text.starts_with("abcd\n[… 98 bytes left out, ") && text.ends_with(" …]\n6789"));
        assert_eq!(text, Excerpt::of(&format!("abcdef{}", "0123456789".repeat(10)), 8));
    }

    #[test]
    fn outputs_that_differ_only_in_the_middle_still_differ() {
        assert_ne!(Excerpt::of("abcd got 1 wxyz", 8), Excerpt::of("abcd got 2 wxyz", 8));
    }
}
