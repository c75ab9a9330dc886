//! Values in the user's cache, each under a checksum, so that a damaged one counts as absent.

use crate::config::cache;
use crate::text::{digest, holds_secret};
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
    let Some(mut note) = serde_json::to_string(value).ok().filter(|json| !holds_secret(json))
    else {
        return false;
    };
    // In place, since a large suite's takes tens of megabytes.
    note.insert_str(0, &(checksum(key, &note) + "\n"));
    cache::remember(kind, key, &note);
    cache::keep_newest(kind, MAX_NOTES, MAX_BYTES);
    true
}

/// Of the key too, so that a note under another's name is not believed.
fn checksum(key: &str, json: &str) -> String {
    digest([key, &digest(json)].join("\n"))
}
