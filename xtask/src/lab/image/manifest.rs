//! From a tag to the parts of the image for this machine, each vouched for by the one before it.

use super::reference::{Reference, is_digest};
use super::registry::{Fault, Registry};
use crate::text::{digest, one_line};
use anyhow::{Error, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;

const KINDS: &str = "application/vnd.oci.image.index.v1+json, \
    application/vnd.oci.image.manifest.v1+json, \
    application/vnd.docker.distribution.manifest.list.v2+json, \
    application/vnd.docker.distribution.manifest.v2+json";
const MAX_NESTING: usize = 3;
const MAX_DOCUMENT: u64 = 16 << 20;

pub struct Manifest {
    /// What the tag points to, as `docker pull` shows it.
    pub digest: String,
    /// The image's settings, with its ENV.
    pub config: Vec<u8>,
    pub layers: Vec<Part>,
}

#[derive(Deserialize)]
pub struct Part {
    pub digest: String,
    pub size: u64,
    platform: Option<Platform>,
}

#[derive(Deserialize)]
struct Platform {
    os: String,
    architecture: String,
    variant: Option<String>,
}

impl Platform {
    fn is_ours(&self) -> bool {
        self.os == "linux" && self.architecture == architecture()
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Document {
    Index { manifests: Vec<Part> },
    Image { config: Part, layers: Vec<Part> },
}

pub fn resolve(registry: &mut Registry, reference: &Reference) -> Result<Manifest> {
    let top = fetch(registry, "manifests", &reference.version)?;
    let mut document = parse(registry, &top)?;
    for _ in 0..MAX_NESTING {
        let Document::Index { manifests } = &document else { break };
        let offered = || manifests.iter().flat_map(|part| &part.platform);
        let part = choose(manifests).ok_or_else(|| wrong_platform(registry, offered()))?;
        let chosen = fetch_part(registry, "manifests", part)?;
        document = parse(registry, &chosen)?;
    }
    let Document::Image { config, layers } = document else { return Err(no_image(registry)) };
    if layers.is_empty() || !layers.iter().all(|layer| is_digest(&layer.digest)) {
        return Err(no_image(registry));
    }
    let config = fetch_part(registry, "blobs", &config)?;
    let platform: Platform = parse(registry, &config)?;
    if !platform.is_ours() {
        return Err(wrong_platform(registry, [&platform].into_iter()));
    }
    Ok(Manifest { digest: format!("sha256:{}", digest(top)), config, layers })
}

/// The variant that asks least of the processor, or else an entry that names no platform.
fn choose(parts: &[Part]) -> Option<&Part> {
    let ours = parts.iter().filter(|part| part.platform.as_ref().is_some_and(Platform::is_ours));
    let plainest = ours.min_by_key(|part| part.platform.as_ref().map(|it| &it.variant));
    plainest.or_else(|| parts.iter().find(|part| part.platform.is_none()))
}

/// As registries name it. A guest has the host's.
pub fn architecture() -> &'static str {
    match std::env::consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    }
}

fn fetch_part(registry: &mut Registry, kind: &str, part: &Part) -> Result<Vec<u8>> {
    if !is_digest(&part.digest) {
        return Err(no_image(registry));
    }
    fetch(registry, kind, &part.digest)
}

/// Checks the document against the digest that we asked for, or for a tag the one that it claims.
fn fetch(registry: &mut Registry, kind: &str, version: &str) -> Result<Vec<u8>> {
    registry.fetch(&format!("{kind}/{version}"), KINDS, |response| {
        let (head, body) = response.into_parts();
        let claimed = head.headers.get("Docker-Content-Digest").and_then(|it| it.to_str().ok());
        let expected = [Some(version), claimed].into_iter().flatten().find(|text| is_digest(text));
        let bytes = body.into_with_config().limit(MAX_DOCUMENT).read_to_vec();
        let bytes =
            bytes.map_err(|why| Fault::Passing(format!("the download broke off ({why})")))?;
        match expected {
            Some(expected) if expected != format!("sha256:{}", digest(&bytes)) => {
                Err(Fault::Passing("the image's description does not match its digest".into()))
            }
            _ => Ok(bytes),
        }
    })
}

fn parse<T: DeserializeOwned>(registry: &Registry, document: &[u8]) -> Result<T> {
    serde_json::from_slice(document).map_err(|_| no_image(registry))
}

fn no_image(registry: &Registry) -> Error {
    registry.refusal(
        "the answer is not an OCI or Docker image with SHA-256 digests",
        "check that the name is a container image's, and that no sign-in page of your network answered for the registry",
    )
}

fn wrong_platform<'a>(registry: &Registry, offered: impl Iterator<Item = &'a Platform>) -> Error {
    let name = |platform: &Platform| format!("{}/{}", platform.os, platform.architecture);
    // Attestations are listed as images for the platform `unknown`.
    let mut offered: Vec<_> = offered.filter(|it| it.os != "unknown").map(name).collect();
    offered.dedup();
    let offered = one_line(&offered.join(", "), 300);
    let ours = architecture();
    let why = format!("it is not built for this architecture, linux/{ours} (it has: {offered})");
    registry.refusal(&why, "choose another tag or image, with `image` under [sandbox] or --image")
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn the_plainest_variant_of_our_platform_is_chosen() {
        let ours =
            |variant| json!({"os": "linux", "architecture": architecture(), "variant": variant});
        let windows = json!({"os": "windows", "architecture": architecture()});
        for (platforms, expected) in [
            (vec![windows.clone(), ours(Some("v4")), json!(null), ours(None)], Some(3)),
            (vec![ours(Some("v3")), ours(Some("v1"))], Some(1)),
            (vec![windows.clone(), json!(null)], Some(1)),
            (vec![windows], None),
        ] {
            let part = |(at, platform)| json!({"digest": "", "size": at, "platform": platform});
            let parts: Vec<Part> =
                serde_json::from_value(platforms.iter().enumerate().map(part).collect()).unwrap();
            assert_eq!(choose(&parts).map(|part| part.size), expected, "{platforms:?}");
        }
    }
}
