//! Reads a stream as UTF-8, whether it was saved as that, as UTF-16 with a mark, or as Latin-1.

use std::io::{self, BufRead, Read};

const CHUNK: u64 = 64 << 10;

pub struct Utf8<'a> {
    file: &'a mut dyn BufRead,
    utf16: Option<fn([u8; 2]) -> u16>,
    /// The start of a character that the last chunk cut.
    raw: Vec<u8>,
    text: String,
    taken: usize,
}

impl<'a> Utf8<'a> {
    pub fn new(file: &'a mut dyn BufRead) -> Self {
        let utf16: Option<fn([u8; 2]) -> u16> = match file.fill_buf() {
            Ok([0xff, 0xfe, ..]) => Some(u16::from_le_bytes),
            Ok([0xfe, 0xff, ..]) => Some(u16::from_be_bytes),
            _ => None,
        };
        Self { file, utf16, raw: Vec::new(), text: String::new(), taken: 0 }
    }

    fn decode_utf16(&mut self, unit: fn([u8; 2]) -> u16) {
        let mut units: Vec<u16> =
            self.raw.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect();
        units.pop_if(|last| (0xd800..0xdc00).contains(last));
        self.text = String::from_utf16_lossy(&units);
        self.raw.drain(..2 * units.len());
    }

    fn decode_bytes(&mut self) {
        let mut used = 0;
        for chunk in self.raw.utf8_chunks() {
            self.text.push_str(chunk.valid());
            used += chunk.valid().len();
            if used + chunk.invalid().len() < self.raw.len() {
                self.text.extend(chunk.invalid().iter().map(|&byte| char::from(byte)));
                used += chunk.invalid().len();
            }
        }
        self.raw.drain(..used);
    }
}

impl BufRead for Utf8<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        while self.taken == self.text.len() && self.file.take(CHUNK).read_to_end(&mut self.raw)? > 0
        {
            self.text.clear();
            self.taken = 0;
            match self.utf16 {
                Some(unit) => self.decode_utf16(unit),
                None => self.decode_bytes(),
            }
        }
        Ok(&self.text.as_bytes()[self.taken..])
    }

    fn consume(&mut self, length: usize) {
        self.taken += length;
    }
}

impl Read for Utf8<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn characters_survive_the_edges_of_chunks() {
        let text = format!("\u{feff}{}", "é😀x€".repeat(CHUNK as usize / 2));
        let utf16 = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for (bytes, expected) in
            [(text.clone().into_bytes(), &*text), (utf16, &text), (b"caf\xe9!".into(), "café!")]
        {
            assert!(io::read_to_string(Utf8::new(&mut &bytes[..])).unwrap() == expected);
        }
    }
}
