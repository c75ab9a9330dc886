//! Downloads an image into one archive, in the form of `docker save`. The host unpacks no layer.

use super::manifest::{Manifest, Part};
use super::registry::{Fault, Registry, Response};
use crate::exit::cannot_observe;
use crate::model::event;
use crate::text::{hex, size};
use anyhow::Result;
use sha2::{Digest, Sha256};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

const BLOCK: u64 = 512;

pub fn write(registry: &mut Registry, manifest: &Manifest, file: &mut File) -> Result<()> {
    let name_of = |layer: &Part| layer.digest.replace(':', "-");
    let names: Vec<String> = manifest.layers.iter().map(name_of).collect();
    let index = serde_json::json!([{ "Config": "config.json", "RepoTags": [], "Layers": names }]);
    let documents =
        [("manifest.json", &serde_json::to_vec(&index)?), ("config.json", &manifest.config)];
    for (name, content) in documents {
        begin_member(file, name, content.len() as u64).map_err(cannot_save)?;
        file.write_all(content).map_err(cannot_save)?;
    }

    // An image may use one layer twice.
    let mut layers: Vec<&Part> = manifest.layers.iter().collect();
    layers.sort_by_key(|layer| &layer.digest);
    layers.dedup_by_key(|layer| &layer.digest);
    let total = size(layers.iter().fold(0, |sum, layer| layer.size.saturating_add(sum)));
    let mut done = 0;
    for layer in layers {
        let start = begin_member(file, &name_of(layer), layer.size).map_err(cannot_save)?;
        registry.fetch(&format!("blobs/{}", layer.digest), "*/*", |response| {
            file.seek(SeekFrom::Start(start))
                .map_err(|error| Fault::Lasting(cannot_save(error)))?;
            copy_layer(response, layer, file, |bytes| {
                event::progress(&format!("fetched {} of {total}", size(done + bytes)))
            })
        })?;
        done += layer.size;
    }
    let end = file.stream_position()?.next_multiple_of(BLOCK) + 2 * BLOCK;
    file.set_len(end).and_then(|()| file.sync_all()).map_err(cannot_save)?;
    event::status(&format!("fetched {total}, and checked it against its digest"));
    Ok(())
}

/// Writes a header and returns where its content goes. Unlike with `tar::Builder`, a failed
/// download can go back to there.
fn begin_member(file: &mut File, name: &str, size: u64) -> io::Result<u64> {
    let mut header = tar::Header::new_ustar();
    header.set_path(name)?;
    header.set_size(size);
    header.set_mode(0o644);
    header.set_cksum();
    let start = file.stream_position()?.next_multiple_of(BLOCK);
    file.seek(SeekFrom::Start(start))?;
    file.write_all(header.as_bytes())?;
    Ok(start + BLOCK)
}

fn copy_layer(
    response: Response,
    layer: &Part,
    file: &mut File,
    mut on_progress: impl FnMut(u64),
) -> Result<(), Fault> {
    let mut body = response.into_body().into_reader().take(layer.size);
    let (mut buffer, mut hasher, mut copied) = (vec![0; 1 << 17], Sha256::new(), 0);
    loop {
        let chunk = match body.read(&mut buffer) {
            Ok(0) => break,
            Ok(count) => &buffer[..count],
            Err(why) => return Err(Fault::Passing(format!("the download broke off ({why})"))),
        };
        hasher.update(chunk);
        file.write_all(chunk).map_err(|error| Fault::Lasting(cannot_save(error)))?;
        copied += chunk.len() as u64;
        on_progress(copied);
    }
    if copied != layer.size || layer.digest != format!("sha256:{}", hex(&hasher.finalize())) {
        return Err(Fault::Passing("a layer does not match its digest".into()));
    }
    Ok(())
}

fn cannot_save(error: io::Error) -> anyhow::Error {
    cannot_observe(
        format!("cannot save the image: {error}"),
        "free some disk space, as with `cargo xtask clean`, or point XDG_CACHE_HOME at a larger disk",
    )
}
