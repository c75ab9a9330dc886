//! What is known of a guest from outside it.

use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Isolation {
    Microvm,
    Namespace,
    #[default]
    None,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

/// What a report says of an image.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default)]
pub struct ImageId {
    /// As the user or the defaults name it.
    pub name: String,
    /// What the registry's tag pointed to. A local archive or directory has none.
    pub digest: Option<String>,
}

impl std::fmt::Display for ImageId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.digest {
            Some(digest) if !self.name.contains('@') => write!(formatter, "{}@{digest}", self.name),
            _ => formatter.write_str(&self.name),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Limit {
    Memory,
    Processes,
    Disk,
}

impl Limit {
    pub fn describe(self) -> String {
        match self {
            Self::Memory => "the guest ran out of memory",
            Self::Processes => "the guest started too many processes",
            Self::Disk => "the guest ran out of disk space",
        }
        .into()
    }
}

/// How often the boundary has stepped in since the guest started.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Incidents {
    /// The connections that it has let through, where it counts them.
    pub admitted: u64,
    pub denied: BTreeMap<String, u64>,
    pub limits: BTreeMap<Limit, u64>,
}

impl Incidents {
    /// Counts a denial. A guest chooses these names, so their number and length are bounded.
    pub fn deny(&mut self, host: &str) {
        let host = crate::text::one_line(host, 260);
        if self.denied.len() < 200 || self.denied.contains_key(&host) {
            *self.denied.entry(host).or_default() += 1;
        }
    }

    pub fn since(&self, earlier: &Self) -> Self {
        fn grown<K: Ord + Clone>(
            now: &BTreeMap<K, u64>,
            then: &BTreeMap<K, u64>,
        ) -> BTreeMap<K, u64> {
            let growth = now.iter().map(|(key, count)| {
                (key.clone(), count.saturating_sub(*then.get(key).unwrap_or(&0)))
            });
            growth.filter(|(_, count)| *count > 0).collect()
        }
        Self {
            admitted: self.admitted.saturating_sub(earlier.admitted),
            denied: grown(&self.denied, &earlier.denied),
            limits: grown(&self.limits, &earlier.limits),
        }
    }
}
