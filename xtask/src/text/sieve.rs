//! What an interactive guest may do to the user's terminal: draw on it, and nothing more.
//!
//! Only listed sequences pass. So it cannot reach the clipboard, the title, a link, a file transfer
//! or the scrollback, or have the terminal type back text of its choosing.

use encoding_rs::{Decoder, UTF_8};
use std::collections::BTreeSet;

/// Cursor movement, erasing, scrolling and colours, and the questions that have fixed answers.
const CSI_FINALS: &str = "@ABCDEFGHIJKLMPSTXZ`abdefgmrsucn";
const ESCAPES: [&str; 12] = ["7", "8", "=", ">", "D", "E", "H", "M", "(B", "(0", ")B", ")0"];
/// Cursor keys, blinking, the second screen, the mouse, focus, pasting and synchronised drawing.
const MODES_OFF: [u16; 12] = [1, 12, 47, 1000, 1002, 1003, 1004, 1006, 1047, 1049, 2004, 2026];
/// Wrapping, and the cursor.
const MODES_ON: [u16; 2] = [7, 25];
/// Margins (which move the cursor), insertion, colours, the character set and the keypad.
const RESET: &str = "\x1b7\x1b[r\x1b8\x1b[4l\x1b[0m\x1b(B\x0f\x1b>";
const LONGEST_SEQUENCE: usize = 128;

pub struct Sieve {
    decoder: Decoder,
    state: State,
    /// The modes that are not as a shell expects them.
    altered: BTreeSet<u16>,
}

enum State {
    Text,
    /// With what has followed the escape character.
    Sequence(String),
    /// A string for the terminal itself.
    Payload,
}

impl Default for Sieve {
    fn default() -> Self {
        let decoder = UTF_8.new_decoder_without_bom_handling();
        Self { decoder, state: State::Text, altered: BTreeSet::new() }
    }
}

impl Sieve {
    pub fn pass(&mut self, chunk: &[u8]) -> String {
        let mut text = String::with_capacity(3 * chunk.len() + 16);
        let _ = self.decoder.decode_to_string(chunk, &mut text, false);
        let mut shown = String::with_capacity(text.len());
        for c in text.chars() {
            self.state = match (std::mem::replace(&mut self.state, State::Text), c) {
                (_, '\x1b') => State::Sequence(String::new()),
                (State::Payload, '\x07' | '\n') => State::Text,
                (State::Payload, _) => State::Payload,
                (State::Sequence(so_far), ' '..='~') => self.extend(so_far, c, &mut shown),
                _ => {
                    shown.extend((!c.is_control() || ('\x07'..='\x0f').contains(&c)).then_some(c));
                    State::Text
                }
            };
        }
        shown
    }

    /// Takes back whatever the guest has left set.
    pub fn undo(&self) -> String {
        let undo =
            |mode| format!("\x1b[?{mode}{}", if MODES_ON.contains(mode) { 'h' } else { 'l' });
        self.altered.iter().map(undo).collect::<String>() + RESET
    }

    fn extend(&mut self, mut sequence: String, c: char, shown: &mut String) -> State {
        sequence.push(c);
        let is_whole = match sequence.strip_prefix('[') {
            _ if ["]", "P", "X", "^", "_", "k"].contains(&&*sequence) => return State::Payload,
            _ if sequence.len() > LONGEST_SEQUENCE => return State::Text,
            Some(rest) => !rest.is_empty() && c >= '@',
            None => c >= '0',
        };
        if !is_whole {
            return State::Sequence(sequence);
        }
        match sequence.strip_prefix('[').map(|rest| &rest[..rest.len() - 1]) {
            Some(modes) if modes.starts_with('?') && matches!(c, 'h' | 'l') => {
                for mode in modes[1..].split(';').filter_map(|it| it.parse().ok()) {
                    shown.extend(self.switch(mode, c));
                }
            }
            Some(numbers) if !is_for_drawing(numbers, c) => {}
            None if !ESCAPES.contains(&&*sequence) => {}
            _ => shown.extend(["\x1b", &sequence]),
        }
        State::Text
    }

    fn switch(&mut self, mode: u16, way: char) -> Option<String> {
        let is_usually_on = MODES_ON.contains(&mode);
        if !is_usually_on && !MODES_OFF.contains(&mode) {
            return None;
        } else if is_usually_on == (way == 'h') {
            self.altered.remove(&mode);
        } else {
            self.altered.insert(mode);
        }
        Some(format!("\x1b[?{mode}{way}"))
    }
}

fn is_for_drawing(numbers: &str, action: char) -> bool {
    let are_numbers = numbers.chars().all(|c| matches!(c, '0'..=';'));
    match action {
        // 3 erases the scrollback.
        'J' => matches!(numbers, "" | "0" | "1" | "2"),
        'h' | 'l' => numbers == "4",
        _ => are_numbers && CSI_FINALS.contains(action),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn sieved(bytes: &[u8], size: usize) -> String {
        let mut sieve = Sieve::default();
        bytes.chunks(size).map(|chunk| sieve.pass(chunk)).collect()
    }

    #[test]
    fn drawing_passes_and_the_rest_does_not() {
        let drawing = "é\x1b[1;38:5:9m✜\x1b[0m\r\n\x1b[2J\x1b[3;4H\x1b(B\x1b[?1049h\x08\x1b[6n";
        for (sent, shown) in [
            (drawing, drawing),
            ("a\x1b]52;c;aGk=\x07b\x1b]0;title\x1b\\c\x1bP$qm\x1b\\d", "abcd"),
            ("a\x1b[21t\x1b[3J\x1b[03J\x1b[5i\x1bc\x05\x1b[>1u\x1b%@b", "ab"),
            ("a\u{9d}52;c;?\u{9c}\u{9b}21t", "a52;c;?21t"),
            ("\x1b[?3;25l", "\x1b[?25l"),
            ("\x1b[21\x1b[5it", "t"),
        ] {
            (1..4).for_each(|size| assert_eq!(sieved(sent.as_bytes(), size), shown));
        }
        assert_eq!(sieved(b"\x9d52", 1), "\u{fffd}52");
    }

    #[test]
    fn modes_that_are_left_set_are_taken_back() {
        let mut sieve = Sieve::default();
        sieve.pass(b"\x1b[?1049;1000h\x1b[?25l\x1b[?2004h\x1b[?2004l");
        assert_eq!(sieve.undo(), format!("\x1b[?25h\x1b[?1000l\x1b[?1049l{RESET}"));
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(1000))]

        #[test]
        fn dropping_one_sequence_never_makes_another(text in "(\\x1b|\\[|\\]|\\x07|\\n|\\?|;|2|t|m|h|P|\\(|\\x9b|.){0,30}") {
            let shown = sieved(text.as_bytes(), 3);
            prop_assert_eq!(&sieved(shown.as_bytes(), 99), &shown);
            prop_assert!(!shown.contains("\x1b]") && !shown.contains("\x1bP"));
        }
    }
}
