//! Replaces known secrets wherever they turn up in output.

use std::sync::{PoisonError, RwLock};
use zeroize::Zeroizing;

pub const STAND_IN: &str = "***";
/// Masking something shorter would shred ordinary words, and show where the value is.
const SHORTEST: usize = 6;

/// Longest first, so that a secret that contains another goes whole.
static SECRETS: RwLock<Vec<Zeroizing<Vec<u8>>>> = RwLock::new(Vec::new());

/// Masks `secret` in all output from now on: as it is, line by line, and as JSON spells it.
pub fn hide(secret: &str) {
    let json = Zeroizing::new(serde_json::to_string(secret).unwrap_or_default());
    let in_json = json.get(1..json.len().saturating_sub(1)).unwrap_or_default();
    let mut secrets = SECRETS.write().unwrap_or_else(PoisonError::into_inner);
    for form in secret.lines().map(str::trim).chain([secret, in_json]) {
        if form.len() >= SHORTEST && !secrets.iter().any(|known| **known == form.as_bytes()) {
            secrets.push(Zeroizing::new(form.into()));
        }
    }
    secrets.sort_by_key(|known| std::cmp::Reverse(known.len()));
}

pub fn masked(text: &str) -> String {
    String::from_utf8_lossy(&Masker::default().mask(text.as_bytes(), true)).into_owned()
}

/// Whether [`masked`] would change it. It copies nothing, so it suits a large text.
pub fn holds_secret(text: &str) -> bool {
    let secrets = SECRETS.read().unwrap_or_else(PoisonError::into_inner);
    secrets.iter().any(|secret| text.contains(&*String::from_utf8_lossy(secret)))
}

/// Masks a stream, in which a secret may straddle two chunks.
#[derive(Default)]
pub struct Masker {
    held: Zeroizing<Vec<u8>>,
}

impl Masker {
    /// What is safe to show so far. A possible start of a secret is held back until `last`.
    pub fn mask(&mut self, chunk: &[u8], last: bool) -> Vec<u8> {
        let secrets = SECRETS.read().unwrap_or_else(PoisonError::into_inner);
        if secrets.is_empty() {
            return chunk.to_vec();
        }
        let mut starts_one = [false; 256];
        for secret in secrets.iter() {
            starts_one[usize::from(secret[0])] = true;
        }

        self.held.extend_from_slice(chunk);
        let mut shown = Vec::with_capacity(self.held.len());
        let mut at = 0;
        while let Some(&byte) = self.held.get(at) {
            let rest = &self.held[at..];
            if starts_one[usize::from(byte)] {
                if !last && secrets.iter().any(|s| s.len() > rest.len() && s.starts_with(rest)) {
                    break;
                }
                if let Some(secret) = secrets.iter().find(|secret| rest.starts_with(secret)) {
                    shown.extend_from_slice(STAND_IN.as_bytes());
                    at += secret.len();
                    continue;
                }
            }
            shown.push(byte);
            at += 1;
        }
        self.held.drain(..at);
        shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_across_chunks_and_in_json() {
        hide("pretend-\"mask\"-key");
        let text = r#"a pretend-"mask"-key b pretend-\"mask\"-key pretend"#;
        for size in 1..text.len() {
            let mut masker = Masker::default();
            let mut shown: Vec<u8> =
                text.as_bytes().chunks(size).flat_map(|chunk| masker.mask(chunk, false)).collect();
            shown.extend(masker.mask(b"", true));
            assert_eq!(String::from_utf8(shown).unwrap(), "a *** b *** pretend");
        }
        assert!(text.split(" b ").all(holds_secret) && !holds_secret(&masked(text)));
    }
}
