//! The images in the user's cache, which all repositories share: an entry for each, and a note
//! for each tag that says which entry it led to.

use super::manifest::architecture;
use super::reference::{Reference, is_digest};
use crate::boundary::{RunDir, entries};
use crate::config::{cache, var};
use crate::model::{ImageId, event};
use crate::text::{digest, hex};
use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::MetadataExt;

pub const ENTRIES: &str = "images-v1";
const TAGS: &str = "image-tags-v1";
const ARCHIVE: &str = "image.tar";

/// An image that is on this machine. `clean` spares it while this value lives.
pub struct Image {
    pub id: ImageId,
    /// The archive or directory that smolvm boots.
    pub path: Utf8PathBuf,
    /// For what is made from the image: smolvm's unpacked copy, and installed packages.
    pub dir: Utf8PathBuf,
    _lock: File,
}

#[derive(Serialize, Deserialize)]
struct Record {
    /// As it was first asked for.
    image: ImageId,
    /// Of our archive. A local image has neither.
    stamp: String,
    checksum: String,
}

/// What `clean` calls an entry.
pub fn label_of(entry: &Utf8Path) -> Option<String> {
    let ImageId { name, digest } = entries::manifest_of::<Record>(entry)?.image;
    Some(match digest {
        Some(digest) => format!("image {name} ({})", digest.get(..19)?),
        None => format!("what was made from the image {name}"),
    })
}

/// On macOS smolvm keeps a link to our archive in a directory of its own, under its checksum.
pub fn smolvm_s_link_to(entry: &Utf8Path) -> Option<Utf8PathBuf> {
    let checksum = entries::manifest_of::<Record>(entry)?.checksum;
    let home = Utf8PathBuf::from(var("HOME")?);
    if !cfg!(target_os = "macos") || !is_digest(&format!("sha256:{checksum}")) {
        return None;
    }
    Some(home.join("Library/Caches/smolvm-image-archives").join(checksum))
}

/// One download at a time, so that two runs never fetch the same image.
pub fn take_turn() -> Result<File> {
    let lock = File::open(cache::dir(ENTRIES)?)?;
    if lock.try_lock().is_err() {
        event::status("waiting for another run, which is fetching an image");
        lock.lock()?;
    }
    Ok(lock)
}

pub fn find(reference: &Reference) -> Option<Image> {
    open(&reference.name, &known_digest(reference)?)
}

/// For an image that [`find`] has passed over.
pub fn discard(reference: &Reference) {
    if let Some(entry) = known_digest(reference).and_then(|digest| entry_of(&digest).ok()) {
        entries::remove_if_unused(&entry);
    }
}

fn known_digest(reference: &Reference) -> Option<String> {
    if is_digest(&reference.version) {
        return Some(reference.version.clone());
    }
    cache::recall(TAGS, &reference.to_string())
}

/// Unless another tag has brought this digest already, `write` makes its archive.
pub fn add(
    reference: &Reference,
    digest: &str,
    run_dir: &RunDir,
    write: impl FnOnce(&mut File) -> Result<()>,
) -> Result<Image> {
    let name = &reference.name;
    let image = match open(name, digest) {
        Some(image) => image,
        None => {
            let draft = entries::Draft::begin(ENTRIES, run_dir)?;
            let archive = draft.dir.join(ARCHIVE);
            write(&mut File::create_new(&archive)?)?;
            let image = ImageId { name: name.into(), digest: Some(digest.into()) };
            let record = Record { image, stamp: stamp(&archive)?, checksum: checksum(&archive)? };
            let entry = entry_of(digest)?;
            // Moved, not removed: a run may still be reading the damaged copy.
            let damaged = entries::Draft::begin(ENTRIES, run_dir)?;
            let _ = fs::rename(&entry, damaged.dir.join("damaged"));
            draft.publish(&record, &entry)?;
            open(name, digest).with_context(|| format!("{entry} vanished as it was made"))?
        }
    };
    cache::remember(TAGS, &reference.to_string(), digest);
    Ok(image)
}

fn entry_of(digest: &str) -> Result<Utf8PathBuf> {
    let key = crate::text::digest(format!("{digest} {}", architecture()));
    Ok(cache::root()?.join(ENTRIES).join(&key[..32]))
}

/// An archive that was touched since its download is read again, and a damaged one passed over.
fn open(name: &str, digest: &str) -> Option<Image> {
    let dir = entry_of(digest).ok()?;
    let lock = entries::hold(&dir)?;
    let (record, path) = (entries::manifest_of::<Record>(&dir)?, dir.join(ARCHIVE));
    let now = stamp(&path).ok()?;
    if now != record.stamp {
        if checksum(&path).ok()? != record.checksum {
            return None;
        }
        let _ = entries::write_manifest(&dir, &Record { stamp: now, ..record });
    }
    let id = ImageId { name: name.into(), digest: Some(digest.into()) };
    Some(Image { id, path, dir, _lock: lock })
}

/// The user's own archive or directory stays where it is. Its entry holds what is made from it,
/// and gives way to a new one when it changes.
pub fn local(name: &str, path: Utf8PathBuf, run_dir: &RunDir) -> Result<Image> {
    let family = format!("local-{}", &digest(path.as_str())[..16]);
    let dir = cache::dir(ENTRIES)?.join(format!("{family}-{}", &digest(stamp(&path)?)[..16]));
    let id = ImageId { name: name.into(), digest: None };
    if !dir.exists() {
        for outdated in entries::list(ENTRIES) {
            if outdated != dir && entries::has_prefix(&outdated, &family) {
                entries::remove_if_unused(&outdated);
            }
        }
        let record = Record { image: id.clone(), stamp: String::new(), checksum: String::new() };
        // Another run may get there first, which is as good.
        let _ = entries::Draft::begin(ENTRIES, run_dir)?.publish(&record, &dir);
    }
    let lock = entries::hold(&dir).with_context(|| format!("cannot open {dir}"))?;
    Ok(Image { id, path, dir, _lock: lock })
}

fn stamp(path: &Utf8Path) -> io::Result<String> {
    let found = path.metadata()?;
    Ok(format!("{} {}.{}", found.size(), found.mtime(), found.mtime_nsec()))
}

fn checksum(path: &Utf8Path) -> io::Result<String> {
    let (mut file, mut hasher) =
        (BufReader::with_capacity(1 << 20, File::open(path)?), Sha256::new());
    while let chunk @ [_, ..] = file.fill_buf()? {
        hasher.update(chunk);
        let count = chunk.len();
        file.consume(count);
    }
    Ok(hex(&hasher.finalize()))
}
