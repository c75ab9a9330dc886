//! An image's name, by Docker's rules: `[HOST/]PATH[:TAG][@DIGEST]`.

use crate::config::HostRule;
use crate::exit::usage;
use anyhow::Result;

/// The registry of a name that has none.
pub const HUB: &str = "docker.io";
const HUB_SERVER: &str = "registry-1.docker.io";

pub struct Reference {
    /// As the user wrote it.
    pub name: String,
    pub registry: String,
    pub repository: String,
    /// A tag or a digest.
    pub version: String,
}

/// One place that may have an image: its own registry, or a mirror.
pub struct Location {
    /// With any port. Logins are filed under this.
    pub host: String,
    /// What precedes `/v2/`. Without a scheme, `Registry` chooses one.
    pub base: String,
    pub repository: String,
}

impl Reference {
    pub fn parse(name: &str, default_registry: &str) -> Result<Self> {
        Self::split(name, default_registry).ok_or_else(|| {
            // What precedes an `@` may be a login that was put in the wrong place.
            let name = name.rsplit_once('@').map_or(name.into(), |(_, rest)| format!("…@{rest}"));
            usage(
                format!("`{name}` is not an image's name"),
                "write [HOST/]NAME[:TAG][@sha256:DIGEST], or a path that starts with / or .",
            )
        })
    }

    fn split(given: &str, default_registry: &str) -> Option<Self> {
        let (name, digest) = match given.split_once('@') {
            Some((name, digest)) => (name, Some(digest.to_lowercase())),
            None => (given, None),
        };
        let (registry, rest) = match name.split_once('/') {
            Some((host, rest)) if host.contains(['.', ':']) || host == "localhost" => (host, rest),
            _ => (default_registry, name),
        };
        let (path, tag) = rest.split_once(':').unwrap_or((rest, "latest"));
        let is_valid = HostRule::of_one_server(registry).is_some()
            && path.split('/').chain([tag]).all(is_word)
            && digest.as_deref().is_none_or(is_digest);
        if !is_valid {
            return None;
        }
        let registry = match registry.to_lowercase() {
            alias if alias == HUB_SERVER || alias == "index.docker.io" => HUB.into(),
            other => other,
        };
        let official = if registry == HUB && !path.contains('/') { "library/" } else { "" };
        let repository = format!("{official}{}", path.to_lowercase());
        Some(Self {
            name: given.into(),
            registry,
            repository,
            version: digest.unwrap_or(tag.into()),
        })
    }

    pub fn origin(&self) -> Location {
        let base = if self.registry == HUB { HUB_SERVER } else { &self.registry };
        Location {
            host: self.registry.clone(),
            base: base.into(),
            repository: self.repository.clone(),
        }
    }
}

impl std::fmt::Display for Reference {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let sign = if is_digest(&self.version) { '@' } else { ':' };
        write!(formatter, "{}/{}{sign}{}", self.registry, self.repository, self.version)
    }
}

fn is_word(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

/// A digest goes into URLs and file names, so nothing else passes for one.
pub fn is_digest(text: &str) -> bool {
    let hex = text.strip_prefix("sha256:").unwrap_or_default();
    hex.len() == 64 && hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn short_names_are_completed() {
        let digest = format!("sha256:{}", "ab".repeat(32));
        for (name, whole) in [
            ("rust", "docker.io/library/rust:latest".to_owned()),
            ("Rust:1-Slim", "docker.io/library/rust:1-Slim".into()),
            ("index.docker.io/acme/app:2", "docker.io/acme/app:2".into()),
            ("localhost/app", "localhost/app:latest".into()),
            ("Images.Test:5000/a/b/c:1.2", "images.test:5000/a/b/c:1.2".into()),
            (&format!("node:22@{digest}"), format!("docker.io/library/node@{digest}")),
        ] {
            assert_eq!(Reference::parse(name, HUB).unwrap().to_string(), whole);
        }
        assert_eq!(Reference::parse("a:1", "own.test").unwrap().to_string(), "own.test/a:1");
    }

    #[test]
    fn malformed_names_are_refused() {
        for name in ["", "-", "--net", "a:", "a:1:2", "a b", "a/../b", "a@sha256:12", "https://a/b"]
        {
            assert!(Reference::parse(name, HUB).is_err(), "{name}");
        }
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        #[test]
        fn no_name_escapes_its_place_in_a_url(name in "[a-c./:@?#%_ -]{0,14}") {
            if let Ok(Reference { registry, repository, version, .. }) = Reference::parse(&name, HUB) {
                let path = format!("{repository}/{version}");
                prop_assert!(!(registry + &path).contains(['@', '?', '#', '%', ' ']));
                prop_assert!(path.split('/').all(|part| !matches!(part, "" | "." | "..")));
            }
        }
    }
}
