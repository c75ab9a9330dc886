//! Values in the user's cache, each under a checksum, so that a damaged one counts as absent.

use crate::config::cache;
use crate::text::{digest, masked};
use serde::Serialize;
use serde::de::DeserializeOwned;

const MAX_NOTES: usize = 300;
const MAX_BYTES: u64 = 256 << 20;

pub fn recall<T: DeserializeOwned>(kind: &str, key: &str) -> Option<T> {
    let note = cache::recall(kind, key)?;
    let (sum, json) = note.split_once('\n')?;
    serde_json::from_str(json).ok().filter(|_| sum == checksum(key, json))
}

/// One that holds a secret is not stored. Returns whether this one is.
pub fn remember(kind: &str, key: &str, value: &impl Serialize) -> bool {
    let Some(json) = serde_json::to_string(value).ok().filter(|json| masked(json) == *json) else {
        return false;
    };
    cache::remember(kind, key, &format!("{}\n{json}", checksum(key, &json)));
    cache::keep_newest(kind, MAX_NOTES, MAX_BYTES);
    true
}

/// Of the key too, so that a note under another's name is not believed.
fn checksum(key: &str, json: &str) -> String {
    digest([key, json].join("\n"))
}
